"""A word2vec run on disk: saving it, loading it, and starting from it."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from paddle_course.data.text.vectors import WordVectors, write_vectors
from paddle_course.errors import CourseError
from paddle_course.report.history import History
from paddle_course.report.results import Result
from paddle_course.runs.job import Job
from paddle_course.runs.model_file import SavedModel
from paddle_course.runs.trained import ModelSource, Run, find_model
from paddle_course.runs.weights import load_run
from paddle_course.word2vec.model import NETWORKS, Word2Vec
from paddle_course.word2vec.using import checked_words


@dataclass(frozen=True, repr=False)
class Summary(Result):
    vocabulary: int
    tokens: int
    columns: tuple[str, ...]
    """Those that were read, of CSV and JSON files."""
    is_chance: bool

    def __str__(self) -> str:
        source = f" in the column {' and '.join(map(repr, self.columns))}" if self.columns else ""
        return f"Vectors for {self.vocabulary:,} words, from {self.tokens:,} tokens{source}"

    def to_json(self) -> dict[str, object]:
        return {"vocabulary": self.vocabulary, "tokens": self.tokens, "columns": [*self.columns]}

    def warning(self) -> str | None:
        if self.is_chance:
            return "The vectors tell right words from wrong ones no better than chance."
        return None


def finish(
    job: Job,
    model: Word2Vec,
    history: History,
    words: list[str],
    tokens: int,
    columns: tuple[str, ...],
) -> Run:
    """Save vectors.txt, and all that every run has."""
    config, k = job.config, job.config.negatives
    if job.folder:
        write_vectors(WordVectors(words, model.vectors()), job.folder / "vectors.txt")
    guessing = math.log(k + 1) + k * math.log(1 + 1 / k)  # the loss if every answer is 1 / (K + 1)
    is_chance = not config.loss and history.epochs[-1]["loss"] >= guessing
    summary = Summary(len(words), tokens, columns, is_chance)
    return job.finish(model, history, summary, arch=config.arch, dim=config.dim, words=words)


def load(model: ModelSource = None) -> Run:
    """A saved run again, with its `SkipGram` or `CBOW` layer; by default the newest."""
    found = find_model(model, "word2vec")
    if isinstance(found, Path):  # before a table is made of the size that the header claims
        checked_words(SavedModel.read(found, "word2vec"), found)
    return load_run(found, "word2vec", _build)


def _build(details: dict[str, Any]) -> Word2Vec:
    return NETWORKS[details["arch"]](len(details["words"]), details["dim"])


def with_earlier_words(words: list[str], job: Job) -> list[str]:
    """With --start-from, the words that only the earlier run knew follow those of this text."""
    if not job.earlier:
        return words
    earlier_words = checked_words(job.earlier, "--start-from")
    if (dim := job.earlier.details["dim"]) != job.config.dim:
        raise CourseError(f"--start-from: that run has --dim {dim}, not {job.config.dim}.")
    return list(dict.fromkeys(words + earlier_words))


def copy_earlier_vectors(model: Word2Vec, words: list[str], job: Job) -> None:
    """With --start-from, every word that the earlier run knew starts with its vectors."""
    if job.earlier:
        row_of = {word: row for row, word in enumerate(words)}
        rows = [row_of[word] for word in checked_words(job.earlier, "--start-from")]
        for name, table in model.state_dict().items():
            vectors = table.numpy()
            vectors[rows] = job.earlier.tensors[name]
            table.set_value(vectors)
