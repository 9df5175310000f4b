"""From a text to training examples: subsampling, windows and negatives.

`ids` is the text as word numbers, with END (-1) between sentences.
"""

import numpy as np

from paddle_course.data.batches import Batches, checksum
from paddle_course.data.downloads import download
from paddle_course.data.text.corpus import END, read_corpus
from paddle_course.data.text.vocabulary import Vocabulary, build_vocabulary
from paddle_course.errors import CourseError
from paddle_course.files import BUNDLED
from paddle_course.word2vec.config import Config

BUNDLED_CORPUS = BUNDLED / "state-of-the-union.txt.xz"


def read_text(config: Config) -> tuple[Vocabulary, np.ndarray, tuple[str, ...]]:
    """The vocabulary, the text as `ids`, and the columns that it came from, if it is a table's."""
    path = download("text8") if config.data == "text8" else config.data or BUNDLED_CORPUS
    corpus = read_corpus(path, config.encoding, config.column)
    return *build_vocabulary(corpus, config.min_count), corpus.columns


def keep_probabilities(counts: np.ndarray, sample: float = 1e-3) -> np.ndarray:
    """√(t/f) + t/f for a word of frequency f: "the" is mostly dropped, and rare words never."""
    ratio = sample * counts.sum() / counts  # t/f
    return np.minimum(np.sqrt(ratio) + ratio, 1) if sample else np.ones(len(counts))


def subsample(ids: np.ndarray, keep: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Keep each token with its word's probability. The ends of sentences stay."""
    return ids[(random.random(len(ids), np.float32) < keep[ids]) | (ids == END)]


def dynamic_windows(
    ids: np.ndarray, window: int, random: np.random.Generator, places: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Centres [N] and contexts [N, 2·window], for the words at `places` (by default, for all).

    Each centre draws a reach of 1 to `window`, so near words are its context more often. Beyond
    that reach, and beyond its sentence, the context is END.
    """
    ids = np.asarray(ids)
    places = np.arange(len(ids)) if places is None else places
    distances = np.arange(1, window + 1)
    in_reach = distances <= random.integers(1, window + 1, (len(places), 1))  # [N,W]
    sides = []
    for at in (places[:, None] - distances, places[:, None] + distances):
        words = np.where(in_reach & (at >= 0) & (at < len(ids)), ids.take(at, mode="clip"), END)
        past_the_end = np.logical_or.accumulate(words == END, axis=1)
        sides.append(np.where(past_the_end, END, words))
    centres, contexts = ids[places], np.hstack([sides[0][:, ::-1], sides[1]])
    has_context = (centres != END) & (contexts != END).any(axis=1)
    return centres[has_context], contexts[has_context]


def negative_table(counts: np.ndarray, power: float = 0.75) -> np.ndarray:
    """Word numbers, each repeated in proportion to count^power, which favours the rarer words."""
    shares = np.cumsum(np.asarray(counts, float) ** power)
    ends = np.rint(shares / shares[-1] * max(20 * len(shares), 100_000)).astype(int)
    return np.repeat(np.arange(len(shares), dtype=np.int32), np.diff(ends, prepend=0))


def draw_negatives(
    table: np.ndarray, shape: tuple[int, ...], random: np.random.Generator
) -> np.ndarray:
    return table[random.integers(len(table), size=shape)]


def example_batches(ids: np.ndarray, counts: np.ndarray, config: Config) -> Batches:
    """Each example is a row of word numbers: the centre, its context, and K negatives."""
    keep, table = keep_probabilities(counts, config.sample), negative_table(counts)
    text = subsample(ids, keep, np.random.default_rng(config.seed))
    is_word = np.pad(text != END, 1)
    places = np.flatnonzero(is_word[1:-1] & (is_word[:-2] | is_word[2:]))  # words with a neighbour
    if not len(places):
        raise nothing_to_learn(config)

    def load(rows: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        centres, contexts = dynamic_windows(text, config.window, rng, places[rows])
        if config.arch == "skipgram":  # one example for each word of the context
            which, column = np.nonzero(contexts != END)
            centres, contexts = centres[which], contexts[which, column]
        negatives = draw_negatives(table, (len(centres), config.negatives), rng)
        labels = np.zeros((len(centres), 1 + config.negatives), np.float32)
        labels[:, 0] = 1
        return np.column_stack([centres, contexts, negatives]).astype(np.int64), labels

    examples_per_centre = config.window + 1 if config.arch == "skipgram" else 1  # on average
    assert config.batch_size  # the recipe has set it
    size = max(1, config.batch_size // examples_per_centre)
    return Batches(len(places), size, load, config.seed, checksum(ids))


def nothing_to_learn(config: Config) -> CourseError:
    return CourseError(
        f"{config.data}: no sentence has two words left to learn from. Give more text, or try "
        "--sample 0 --min-count 1."
    )
