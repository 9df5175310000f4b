"""Asking vectors about words: neighbours, sums and similarity."""

import difflib
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from paddle_course.data.text.corpus import normal_form
from paddle_course.data.text.vectors import WordVectors
from paddle_course.errors import CourseError
from paddle_course.report.results import Result


@dataclass(frozen=True)
class Neighbour:
    word: str
    similarity: float


@dataclass(frozen=True, repr=False)
class Neighbours(Result):
    query: str
    neighbours: list[Neighbour]

    def __str__(self) -> str:
        return f"{self.query}: " + ", ".join(
            f"{n.word} {n.similarity:.2f}" for n in self.neighbours
        )

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


@dataclass(frozen=True, repr=False)
class Similarity(Result):
    words: tuple[str, str]
    similarity: float

    def __float__(self) -> float:
        return self.similarity

    def __str__(self) -> str:
        return f"{' and '.join(self.words)}: {self.similarity:.3f}"

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


def row_of(vectors: WordVectors, word: str) -> int:
    """As it is written, or else as training would have written it."""
    for form in (word, normal_form(word).strip()):
        if form in vectors.index:
            return vectors.index[form]
    near = difflib.get_close_matches(normal_form(word)[:100], vectors.words[:100_000], cutoff=0.65)
    hint = f" Near spellings: {', '.join(near)}." if near else ""
    raise CourseError(f'"{word}" is not in the vocabulary.{hint}')


def split_queries(arguments: Iterable[object]) -> list[str]:
    """Each argument is one query, unless they are the parts of a sum typed without quotes."""
    queries = [str(argument) for argument in arguments]
    return [" ".join(queries)] if {"+", "-"} & set(queries) else queries


def terms_of(vectors: WordVectors, query: str) -> list[tuple[int, int]]:
    """(sign, row) for each word. In a sum, a hyphen is a minus unless it is in a known word."""
    if query in vectors.index or normal_form(query) in vectors.index:
        return [(1, row_of(vectors, query))]
    terms, sign = [], 1
    text = re.sub("[\N{MINUS SIGN}\N{EN DASH}]", " - ", unicodedata.normalize("NFKC", query))
    for part in re.findall(r"\+|[^\s+]+", text):
        is_known = part in vectors.index or normal_form(part) in vectors.index
        for token in [part] if is_known or part == text.strip() else re.findall("-|[^-]+", part):
            if token in ("+", "-"):
                sign = 1 if token == "+" else -1
            else:
                terms.append((sign, row_of(vectors, token)))
                sign = 1
    if not terms:
        raise CourseError(f'"{query}" has no word in it. Try one, or "king - man + woman".')
    return terms


def neighbours(vectors: WordVectors, query: str, top: int) -> Neighbours:
    """The words with the greatest cosine to the sum, leaving out those of the query."""
    signs, rows = map(list, zip(*terms_of(vectors, query), strict=True))
    direction = np.array(signs, np.float32) @ vectors.unit[rows]
    if (length := np.linalg.norm(direction)) < 1e-6:
        raise CourseError(f'"{query}" adds up to nothing.')
    cosines = vectors.unit @ (direction / length)
    cosines[rows] = -np.inf
    top = min(top, len(cosines) - len(set(rows)))
    best = sorted(np.argpartition(-cosines, top)[:top], key=lambda row: -cosines[row])
    return Neighbours(query, [Neighbour(vectors.words[row], float(cosines[row])) for row in best])
