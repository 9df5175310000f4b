"""A folder of classes, decoded once into arrays of equal pictures."""

from typing import Protocol

import numpy as np

from paddle_course.data.digits.mnist_files import Examples
from paddle_course.data.pictures.copies import LENGTH, fingerprint
from paddle_course.data.pictures.folders import ClassFolder
from paddle_course.data.pictures.holdout import (
    Parts,
    SetAside,
    hold_out,
    rows_to_test,
    training_roles,
    unseen,
)
from paddle_course.data.pictures.reading import read_each
from paddle_course.data.pictures.scratch import scratch_array
from paddle_course.data.splits import SPLITS
from paddle_course.errors import CourseError
from paddle_course.files import PathLike


class Prepare(Protocol):
    """From a picture [H,W,3] of at most `reading_side` to [side,side,channels] uint8."""

    @property
    def side(self) -> int: ...
    @property
    def channels(self) -> int: ...
    @property
    def reading_side(self) -> int: ...
    def __call__(self, picture: np.ndarray, name: str, /) -> np.ndarray: ...


def decode_parts(
    folder: ClassFolder,
    prepare: Prepare,
    seed: int,
    earlier: SetAside | None = None,
) -> Parts[Examples]:
    """The training, validation and test examples. Labels are places in `folder.classes`.

    `earlier` is the `set_aside` of the run that training starts from.
    """
    if len(folder.classes) < 2:
        raise CourseError(
            f"{folder.root}: training needs two classes or more, each in its own folder."
        )
    rows, role = training_roles(folder.files, folder.splits)
    labels = _labels(folder, rows, folder.classes)
    images, prints, good = _decode(folder, rows, prepare)
    files = [folder.files[row] for row in rows[good]]
    parts, set_aside = hold_out(files, prints[good], role[good], labels[good], seed, earlier)
    order = good[np.concatenate(parts)]
    examples = Examples(_reordered(images, order), labels[order])
    first, second = np.cumsum([len(part) for part in parts[:2]])
    names = {split: [files[row] for row in part] for split, part in zip(SPLITS, parts, strict=True)}
    return Parts(examples[:first], examples[first:second], examples[second:], names, set_aside)


def decode_test(
    folder: ClassFolder,
    classes: list[str],
    prepare: Prepare,
    set_aside: SetAside,
    trained_on: PathLike | None = None,
) -> Examples:
    """The folder's test part, or else all of it, without what the model was trained on.

    `trained_on`, the path of the model's data, matters only for models of format 1.
    """
    rows = rows_to_test(folder.splits)
    labels = _labels(folder, rows, classes)
    images, prints, good = _decode(folder, rows, prepare)
    files = [folder.files[row] for row in rows[good]]
    order = good[unseen(folder.root, files, prints[good], set_aside, trained_on)]
    return Examples(_reordered(images, order), labels[order])


def _labels(folder: ClassFolder, rows: np.ndarray, classes: list[str]) -> np.ndarray:
    numbers = {name: number for number, name in enumerate(classes)}
    for row in rows:
        if (name := folder.labels[row]) not in numbers:
            raise CourseError(
                f"{folder.files[row]}: there is no class {name} among those of training."
            )
    return np.array([numbers[folder.labels[row]] for row in rows], np.int64)


def _decode(
    folder: ClassFolder, rows: np.ndarray, prepare: Prepare
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The prepared pictures, their fingerprints, and the places of those that could be read."""
    files = [folder.files[row] for row in rows]
    images = scratch_array((len(files), prepare.side, prepare.side, prepare.channels), np.uint8)
    prints = np.zeros((len(files), LENGTH), np.float16)

    def store(index: int, picture: np.ndarray) -> None:
        images[index], prints[index] = prepare(picture, str(files[index])), fingerprint(picture)

    good = np.flatnonzero(read_each(files, store, prepare.reading_side))
    if not len(good):
        raise CourseError(f"{folder.root}: none of its pictures could be read.")
    return images, prints, good


def _reordered(images: np.ndarray, order: np.ndarray) -> np.ndarray:
    """`images[order]` without a second copy, since the array may be larger than memory."""
    place_of, held_at = np.arange(len(images)), np.arange(len(images))
    for place, wanted in enumerate(order):
        source, displaced = place_of[wanted], held_at[place]
        if source != place:
            images[[place, source]] = images[[source, place]]
            place_of[displaced], held_at[source] = source, displaced
    return images[: len(order)]
