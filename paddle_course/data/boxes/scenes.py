"""A data set of boxes, decoded once at about the size that is needed."""

import warnings
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from paddle_course.data.boxes.annotations import CROWD, ORDINARY
from paddle_course.data.boxes.dataset import Dataset, Labelled, read_dataset
from paddle_course.data.pictures.copies import LENGTH, fingerprint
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


@dataclass(frozen=True)
class Scene:
    picture: np.ndarray
    """[H,W,3] uint8."""
    boxes: np.ndarray
    """[M,4] xyxy in its pixels."""
    labels: np.ndarray
    ignored: np.ndarray = field(default_factory=lambda: np.zeros((0, 6)))
    """Crowds and difficult objects, neither required nor wrong: xyxy, label, 1 for a crowd."""


def read_and_warn(source: PathLike, encoding: str | None = None) -> Dataset:
    """`read_dataset`, with a warning for what `yolo check` would report."""
    dataset = read_dataset(source, encoding)
    if counts := Counter(repair.kind for repair in dataset.repairs):
        repairs = ", ".join(f"{count} {kind}" for kind, count in counts.items())
        warnings.warn(f"boxes were repaired ({repairs}): `yolo check` names them", stacklevel=2)
    for note in dataset.notes[:10]:
        warnings.warn(note, stacklevel=2)
    return dataset


def decode_parts(
    dataset: Dataset, size: int, seed: int, earlier: SetAside | None = None
) -> Parts[list[Scene]]:
    """The training, validation and test scenes, each with its longer side at most `size`.

    `earlier` is the `set_aside` of the run that training starts from.
    """
    rows, role = training_roles(
        [p.file for p in dataset.pictures], [p.split for p in dataset.pictures]
    )
    pictures = [dataset.pictures[row] for row in rows]
    scenes, prints, good = decode_pictures(pictures, dataset.classes, size)
    files = [pictures[index].file for index in good]
    # Pictures with boxes are split apart from those without, so that both parts have boxes.
    has_boxes = np.array([len(scene.boxes) > 0 for scene in scenes], int)
    parts, set_aside = hold_out(
        files, prints, role[good], has_boxes, seed, earlier, trim_validation=True
    )
    train, valid, test = ([scenes[row] for row in part] for part in parts)
    _require_boxes(dataset.root, train, "training")
    _require_boxes(dataset.root, test, "test")
    names = {split: [files[row] for row in part] for split, part in zip(SPLITS, parts, strict=True)}
    broken = {picture.file for picture in pictures} - {*files}
    return Parts(train, valid, test, names, set_aside, broken)


def decode_test(
    dataset: Dataset,
    classes: list[str],
    size: int,
    set_aside: SetAside,
    trained_on: PathLike | None = None,
) -> list[Scene]:
    """The data set's test part, or else all of it, without what the model was trained on.

    `trained_on`, the path of the model's data, matters only for models of format 1.
    """
    if unknown := [name for name in dataset.classes if name not in classes]:
        names = ", ".join(unknown[:9])
        raise CourseError(f"{dataset.root}: the model does not know the classes {names}.")
    rows = rows_to_test([picture.split for picture in dataset.pictures])
    pictures = [dataset.pictures[row] for row in rows]
    scenes, prints, good = decode_pictures(pictures, classes, size)
    files = [pictures[index].file for index in good]
    return [scenes[row] for row in unseen(dataset.root, files, prints, set_aside, trained_on)]


def decode_pictures(
    pictures: list[Labelled], classes: list[str], size: int
) -> tuple[list[Scene], np.ndarray, np.ndarray]:
    """The scenes, their fingerprints, and their places in `pictures`. Broken ones are left out."""
    store = scratch_array((len(pictures), size, size, 3), np.uint8)
    prints = np.zeros((len(pictures), LENGTH), np.float16)
    numbers = {name: number for number, name in enumerate(classes)}
    scenes: dict[int, Scene] = {}

    def keep(index: int, picture: np.ndarray) -> None:
        own, stored = pictures[index], store[index, : picture.shape[0], : picture.shape[1]]
        stored[:], prints[index] = picture, fingerprint(picture)
        boxes = own.boxes * np.tile(np.divide(picture.shape[1::-1], own.size), 2)
        labels = np.array([numbers[name] for name in own.names], int)
        is_ordinary = own.kinds == ORDINARY
        ignored = np.column_stack([boxes, labels, own.kinds == CROWD])[~is_ordinary]
        scenes[index] = Scene(stored, boxes[is_ordinary], labels[is_ordinary], ignored)

    good = np.flatnonzero(read_each([picture.file for picture in pictures], keep, size))
    if not len(good):
        raise CourseError(f"{pictures[0].file.parent}: none of the pictures could be read.")
    return [scenes[index] for index in good.tolist()], prints[good], good


def _require_boxes(root: Path, scenes: list[Scene], part: str) -> None:
    if not any(len(scene.boxes) for scene in scenes):
        raise CourseError(
            f"{root}: its {part} pictures hold no box. Label at least two different pictures, "
            "one to train on and one to test."
        )
