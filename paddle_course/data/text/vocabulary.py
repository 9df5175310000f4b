"""Counting a corpus's words, and numbering them from the most frequent down."""

from dataclasses import dataclass

import numpy as np

from paddle_course.data.text.corpus import END, Corpus
from paddle_course.errors import CourseError

BLOCK = 1 << 18  # tokens at a time, since NumPy would copy a whole corpus at twice its size
RARE = -2


@dataclass(frozen=True)
class Vocabulary:
    words: list[str]
    """Most frequent first."""
    counts: np.ndarray


def build_vocabulary(corpus: Corpus, min_count: int = 5) -> tuple[Vocabulary, np.ndarray]:
    """The words that occur `min_count` times or more, and the corpus in their numbers."""
    blocks = np.split(corpus.ids, range(BLOCK, len(corpus.ids), BLOCK))
    counts = np.zeros(len(corpus.words), np.int64)
    for block in blocks:
        counts += np.bincount(block[block != END], minlength=len(counts))
    is_rare = counts < min_count
    order = np.argsort(-counts, kind="stable")[: np.count_nonzero(~is_rare)]
    if len(order) < 2:
        raise CourseError(
            f"Of the text's {counts.sum():,} tokens, fewer than two different words occur "
            f"{min_count} times. Give more text, or lower --min-count."
        )

    new_number = np.full(len(counts) + 1, RARE, np.int32)
    new_number[order] = np.arange(len(order))
    new_number[END] = END  # the extra entry, at the end
    ids, filled = np.empty(len(corpus.ids) - counts[is_rare].sum(), np.int32), 0
    for block in blocks:
        renumbered = new_number[block]
        kept = renumbered[renumbered != RARE]
        ids[filled : filled + len(kept)] = kept
        filled += len(kept)
    return Vocabulary([corpus.words[k] for k in order], counts[order]), ids
