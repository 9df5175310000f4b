"""How good vectors are: agreement with people on similarity, and analogies, by gensim's rules."""

import csv
import re
import unicodedata
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from paddle_course.data.streams import read_text
from paddle_course.data.text.vectors import WordVectors
from paddle_course.errors import CourseError
from paddle_course.files import visible_files
from paddle_course.report.results import Result, table

if TYPE_CHECKING:
    from paddle_course.report.figures import Figure

MAX_WORDS = 300_000  # only the most frequent take part
NUMBER = re.compile(r"[+-]?([0-9]{1,20}[.,]?[0-9]*|[.,][0-9]+)(E[+-]?[0-9]{1,2})?")
Pair = tuple[str, str, float]


@dataclass(frozen=True)
class Section:
    name: str
    right: int
    covered: int
    questions: int


@dataclass(frozen=True, repr=False)
class Report(Result):
    vocabulary: int
    pairs: int = 0
    points: np.ndarray = field(default_factory=lambda: np.zeros((0, 2)))
    """(people's score, cosine) for each pair whose words are both known."""
    sections: list[Section] = field(default_factory=list)
    title: str = "your tests"

    @property
    def similarity(self) -> float | None:
        """Spearman's correlation: that of the ranks."""
        if len(self.points) < 2 or not np.ptp(self.points, axis=0).all():
            return None
        return float(np.corrcoef([_ranks(column) for column in self.points.T])[0, 1])

    @property
    def analogy(self) -> float | None:
        """The share that is right, of the questions whose four words are all known."""
        return self.total.right / self.total.covered if self.total.covered else None

    @property
    def total(self) -> Section:
        counts = [(s.right, s.covered, s.questions) for s in self.sections]
        return Section("all", *(sum(count[k] for count in counts) for k in range(3)))

    def __str__(self) -> str:
        lines = [f"{self.vocabulary:,} words, on {self.title}"]
        if self.pairs:
            value = "not measurable" if self.similarity is None else f"{self.similarity:.3f}"
            lines += [
                f"Similarity (Spearman): {value}, on {len(self.points)} of {self.pairs} pairs"
            ]
        if self.sections:
            rows = [
                [s.name, f"{s.right / s.covered:.1%}" if s.covered else "-", s.covered, s.questions]
                for s in [*self.sections, self.total]
            ]
            lines += ["", table(["analogies", "right", "covered", "of"], rows)]
        return "\n".join(lines)

    def headline(self) -> tuple[str, str]:
        """The main result, and something to judge it by."""
        return f"word pairs {self.similarity or 0:.3f}", "chance 0, full agreement with people 1"

    def to_json(self) -> dict[str, Any]:
        total = self.total
        return {
            "vocabulary": self.vocabulary,
            "similarity": self.similarity,
            "similarity_coverage": len(self.points) / self.pairs if self.pairs else None,
            "analogy": self.analogy,
            "analogy_coverage": total.covered / total.questions if self.sections else None,
            "sections": [vars(section) for section in self.sections],
        }

    def figures(self) -> dict[str, "Figure"]:
        from paddle_course.report.figures import BLUE, Figure

        if self.similarity is None:
            return {}
        figure = Figure(figsize=(4.6, 4), layout="tight")
        axes = figure.add_subplot(xlabel="people's score", ylabel="cosine")
        axes.plot(*self.points.T, "o", color=BLUE, markersize=4, alpha=0.6, markeredgewidth=0)
        axes.set_title(f"Word pairs: Spearman {self.similarity:.2f}")
        return {"similarity": figure}


def score(vectors: WordVectors, source: Path) -> Report:
    """On a file of pairs, a file of analogy questions, or a folder of them."""
    pairs, questions = list[Pair](), dict[str, list[list[str]]]()
    for path in visible_files(source) if source.is_dir() else [source]:
        _read_tests(path, pairs, questions)
    if not pairs and not questions:
        raise CourseError(f"{source}: there are no files in this folder.")
    unit, words = vectors.unit[:MAX_WORDS], [_folded(word) for word in vectors.words[:MAX_WORDS]]
    index = {word: row for row, word in reversed(list(enumerate(words)))}  # the most frequent form
    same_word = np.array([index[word] for word in words])
    known = [(index[a], index[b], people) for a, b, people in pairs if a in index and b in index]
    points = np.array([(people, unit[a] @ unit[b]) for a, b, people in known]).reshape(-1, 2)
    sections = []
    for name, asked in questions.items():
        covered = [question for question in asked if all(word in index for word in question)]
        rows = np.array([[index[word] for word in question] for question in covered])
        sections.append(Section(name, _count_right(unit, same_word, rows), len(rows), len(asked)))
    return Report(len(vectors.words), len(pairs), points, sections)


def _count_right(unit: np.ndarray, same_word: np.ndarray, questions: np.ndarray) -> int:
    """a is to b as c is to the word nearest b - a + c, other than those three."""
    right, at_once = 0, 1 + 8_000_000 // len(unit)
    for start in range(0, len(questions), at_once):
        batch = questions[start : start + at_once]
        cosines = (unit[batch[:, 1]] - unit[batch[:, 0]] + unit[batch[:, 2]]) @ unit.T
        np.put_along_axis(cosines, batch[:, :3], -np.inf, axis=1)
        best = cosines.argmax(axis=1)
        for row in np.flatnonzero((same_word[best, None] == batch[:, :3]).any(axis=1)):
            cosines[row, np.isin(same_word, batch[row, :3])] = -np.inf  # "King" for "king"
            best[row] = cosines[row].argmax()
        right += int((same_word[best] == batch[:, 3]).sum())
    return right


def _folded(word: str) -> str:
    """Without the differences of case, and with one spelling for each accent."""
    return unicodedata.normalize("NFKC", word).upper()


def _ranks(values: np.ndarray) -> np.ndarray:
    """Equal values share the mean of their ranks."""
    _, which, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(counts) - (counts - 1) / 2)[which]


def _read_tests(path: Path, pairs: list[Pair], questions: dict[str, list[list[str]]]) -> None:
    """Lines of `word word score`, or of four words under `: section` lines."""
    section, found, bad_lines, is_past_header = path.stem, 0, [], False
    for number, line in enumerate(read_text(path).splitlines(), 1):
        separator = next((mark for mark in "\t;," if line.count(mark) >= 2), None)
        fields = next(csv.reader([line[:1000]], delimiter=separator)) if separator else line.split()
        fields = [_folded(field.strip()) for field in fields if field.strip()]
        if not fields or line.startswith("#"):
            continue
        starts_section = line.lstrip().startswith(":")
        if starts_section:
            section = line.strip(": \t")
        elif len(fields) == 3 and NUMBER.fullmatch(fields[2]):
            pairs.append((fields[0], fields[1], float(fields[2].replace(",", "."))))
            found += 1
        elif len(fields) == 4 and not any(map(NUMBER.fullmatch, fields[2:])):
            questions.setdefault(section, []).append(fields)
            found += 1
        elif is_past_header:
            bad_lines.append(number)
        is_past_header |= bool(found or starts_section or (separator and len(fields) == 3))
    if bad_lines or not found:
        place = f"{path}, line {bad_lines[0]}" if bad_lines else path
        raise CourseError(f"{place}: expected two words and a score, or an analogy's four words.")
