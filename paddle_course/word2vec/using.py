"""Test word vectors, and ask them about words. This needs no Paddle, and so answers at once."""

import warnings
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from paddle_course import speed
from paddle_course.data.text.vectors import WordVectors, read_vectors
from paddle_course.errors import CourseError, file_errors
from paddle_course.files import BUNDLED, PathLike, fingerprint, user_path
from paddle_course.report.results import Failure, Results, is_csv
from paddle_course.runs.model_file import SavedModel, check_weights, header_errors
from paddle_course.runs.trained import ModelSource, Trained, find_model
from paddle_course.word2vec import queries
from paddle_course.word2vec.config import InferOptions, MapOptions
from paddle_course.word2vec.maps import WordMap, make_map
from paddle_course.word2vec.scoring import Report, score

VectorSource = ModelSource | WordVectors


def evaluate(
    model: VectorSource = None,
    data: PathLike | None = None,
    out: PathLike | None = None,
    encoding: str | None = None,
    *,
    accelerate: bool = True,
    threads: int | None = None,
) -> Report:
    """On WordSim-353 and Google's analogy questions, or on files of one's own in those forms."""
    with speed.configure_speed(accelerate, threads):
        vectors = load_vectors(model, encoding)
        report = score(vectors, user_path(data) if data else BUNDLED / "word-tests")
        if not data:
            report = replace(report, title="the bundled tests, which are English")
            if len(report.points) < report.pairs / 4:
                warnings.warn(
                    f"The bundled tests are English, and these vectors know only "
                    f"{len(report.points)} of their {report.pairs} word pairs, so the scores say "
                    "little. For another language, give its own pairs or analogies with --data.",
                    stacklevel=2,
                )
        return report.drawn(out)


def infer(
    inputs: str | Iterable[str],
    model: VectorSource = None,
    top: int = InferOptions.top,
    out: PathLike | None = None,
    encoding: str | None = None,
    *,
    accelerate: bool = True,
    threads: int | None = None,
) -> queries.Neighbours | Results:
    """The neighbours of a word, or of a sum such as "king - man + woman". A list gives a list.

    `out` names a CSV file, which gets a row for each neighbour.
    """
    with speed.configure_speed(accelerate, threads):
        InferOptions(inputs=[], top=top)  # refuses a `top` that is out of range
        if out and not is_csv(out):
            raise CourseError(f"--out {out}: the neighbours are a table, so name a FILE.csv.")
        vectors = load_vectors(model, encoding)
        if isinstance(inputs, str) or not isinstance(inputs, Iterable):
            return queries.neighbours(vectors, str(inputs), top).drawn(out)
        results = Results()
        for query in queries.split_queries(inputs):
            try:
                results.append(queries.neighbours(vectors, query, top))
            except CourseError as error:
                results.append(Failure(query, str(error)))
        return results.drawn(out)


def similarity(
    first: str, second: str, model: VectorSource = None, encoding: str | None = None
) -> queries.Similarity:
    """The cosine of two words: 1 for the same direction, and about 0 for unrelated ones."""
    vectors = load_vectors(model, encoding)
    a, b = (vectors.unit[queries.row_of(vectors, word)] for word in (first, second))
    return queries.Similarity((first, second), float(a @ b))


def word_map(
    words: list[str] | str,
    model: VectorSource = None,
    out: PathLike | None = None,
    show: bool = False,
    top: int | None = None,
    encoding: str | None = None,
) -> WordMap:
    """Place words, or the words of a sum, on a plane, with the `top` neighbours of each.

    By default, only one or two words get neighbours. `out` saves the picture, and `show` shows it.
    """
    MapOptions(words=[], top=top)  # refuses a `top` that is out of range
    asked = queries.split_queries(words.split() if isinstance(words, str) else words)
    return make_map(load_vectors(model, encoding), asked, top).drawn(out, show)


def example() -> list[str]:
    """Something to try `infer` on after training on the bundled corpus."""
    return ["france", "wheat", "his - he + she"]


def load_vectors(model: VectorSource = None, encoding: str | None = None) -> WordVectors:
    """From a run, or from anyone's file: word2vec's text or binary form, GloVe's or fastText's."""
    if isinstance(model, WordVectors):
        return model
    if isinstance(model, str | Path) and not (path := user_path(model)).is_dir():
        with file_errors(path), path.open("rb") as file:
            is_a_run = file.read(10)[7:] == b'\0{"'  # how safetensors starts
        if not is_a_run:
            return _read_once(path, fingerprint(path), encoding)
    found = find_model(model, "word2vec")
    return _of_run(found) if isinstance(found, Trained) else _of_file(found, fingerprint(found))


@lru_cache(maxsize=1)
def _read_once(path: Path, version: tuple[int, ...], encoding: str | None) -> WordVectors:
    return read_vectors(path, encoding)


@lru_cache(maxsize=1)
def _of_run(trained: Trained) -> WordVectors:
    return WordVectors(trained.details["words"], trained.model.vectors())


@lru_cache(maxsize=4)
def _of_file(path: Path, version: tuple[int, ...]) -> WordVectors:
    saved = SavedModel.read(path, "word2vec")
    words = checked_words(saved, path)
    return WordVectors(words, np.add(*saved.tensors.values()))  # as `Word2Vec.vectors` does


def checked_words(saved: SavedModel, source: PathLike) -> list[str]:
    """A saved model's words, once it is sure that its tables have a row for each."""
    with header_errors(Path(source)):
        words, dim = list(map(str, saved.details["words"])), saved.details["dim"]
    names = ("embedding.weight", "output.weight")
    check_weights(saved.tensors, dict.fromkeys(names, (len(words), dim)), source)
    return words
