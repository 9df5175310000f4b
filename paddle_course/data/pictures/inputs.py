"""What `infer` may be given: one picture, or any mix of pictures and folders."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from PIL import Image

from paddle_course.data.pictures.images import PictureSource, picture_files, pillow_silenced
from paddle_course.errors import CourseError
from paddle_course.files import user_path
from paddle_course.report.results import Failure, Result, Results
from paddle_course.speed.parallel import parallel_map

Prepared = TypeVar("Prepared")
Output = TypeVar("Output")
MAX_PICTURES_IN_MEMORY = 1024


def answer_in_batches(
    inputs: Any,
    prepare: Callable[[str, PictureSource], Prepared],
    predict: Callable[[list[Prepared]], Iterable[Output]],
    answer: Callable[[str, PictureSource, Output], Result],
) -> Result:
    """One result for one image. Several give a list, in which a bad image fails alone.

    `prepare` runs on several threads. `predict` gets many prepared images, in the calling thread.
    """
    is_one = _is_one_picture(inputs)
    sources = [inputs] if is_one or _is_folder(inputs) else inputs
    named, results = (
        iter([(_name(inputs, "picture"), inputs)]) if is_one else _unfolded(sources),
        Results(),
    )
    with pillow_silenced():
        while group := list(itertools.islice(named, MAX_PICTURES_IN_MEMORY)):
            prepared = parallel_map(lambda item: _attempt(prepare, *item), group)
            good = [item for item in prepared if not isinstance(item, Failure)]
            outputs = iter(predict(good) if good else ())
            for (name, source), item in zip(group, prepared, strict=True):
                is_bad = isinstance(item, Failure)
                results.append(item if is_bad else answer(name, source, next(outputs)))
    if is_one and isinstance(results[0], Failure):
        raise CourseError(results[0].error)
    return results[0] if is_one else results


def _attempt(
    work: Callable[[str, PictureSource], Output], name: str, source: PictureSource
) -> Output | Failure:
    try:
        if _is_folder(source):
            raise CourseError(f"{name}: there are no pictures in this folder.")
        return work(name, source)
    except CourseError as error:
        return Failure(name, str(error))


def _is_folder(source: PictureSource) -> bool:
    with suppress(CourseError):  # reading it will say what is wrong
        return isinstance(source, str | Path) and user_path(source).is_dir()
    return False


def _is_one_picture(source: object) -> bool:
    if isinstance(source, str | Path | Image.Image):
        return not _is_folder(source)
    if hasattr(source, "shape"):  # an array or a tensor: is it a batch?
        shape = [size for size in source.shape if size != 1]
        if len(shape) == 3:  # [3,28,28] could be a colour picture, but is three of MNIST's
            return shape[2] <= 4 or (shape[0] in (3, 4) and shape[1:] != [28, 28])
        return len(shape) < 3
    return not isinstance(source, Iterable)


def _name(source: PictureSource, otherwise: str) -> str:
    return str(source) if isinstance(source, str | Path) else otherwise


def _unfolded(sources: Iterable[PictureSource]) -> Iterator[tuple[str, PictureSource]]:
    for number, source in enumerate(sources, 1):
        files: Sequence[PictureSource]
        files = picture_files(user_path(source)) if _is_folder(source) else []
        for item in files or [source]:
            yield _name(item, f"picture {number}"), item
