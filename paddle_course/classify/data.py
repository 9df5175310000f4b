"""From a folder of pictures, or from IDX files, to the classifier's batches."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeGuard

import numpy as np

from paddle_course import nn
from paddle_course.classify.config import Config
from paddle_course.classify.pictures import Preparation, augment, course_transform, transformed
from paddle_course.classify.planning import SETTINGS, choose
from paddle_course.data.digits.mnist_files import (
    Examples,
    idx_files,
    read_mnist,
    read_mnist_test,
    spare_for_training,
)
from paddle_course.data.downloads import download
from paddle_course.data.pictures import transforms
from paddle_course.data.pictures.examples import decode_parts, decode_test
from paddle_course.data.pictures.folders import read_classes
from paddle_course.data.pictures.holdout import SetAside
from paddle_course.data.pictures.image_folder import ImageFolder
from paddle_course.data.pictures.images import as_input
from paddle_course.errors import CourseError
from paddle_course.files import PathLike, user_path
from paddle_course.runs import Job
from paddle_course.runs.networks import build_network

__all__ = ["ImageFolder", "transforms"]

FASHION = ["t-shirt", "trouser", "pullover", "dress", "coat"]
FASHION += ["sandal", "shirt", "sneaker", "bag", "ankle boot"]
LoadInputs = Callable[[np.ndarray, np.random.Generator], np.ndarray]
"""load(rows, rng) gives the network's input for those training examples."""


@dataclass(frozen=True)
class Data:
    net: str | nn.Layer
    classes: list[str]
    preparation: Preparation
    training: Examples
    """The images are [N,S,S,C] uint8."""
    valid: Examples
    test: Examples
    set_aside: SetAside
    training_files: list[Path]
    """Empty for IDX files."""


def load_data(job: Job) -> Data:
    """Every picture is decoded once, to the size that suits the network."""
    config, earlier = job.config, job.earlier.details if job.earlier else {}
    if not is_folder_of_pictures(config.data):
        return _load_idx(config)
    folder = read_classes(config.data, config.encoding)
    own = None
    if config.net is not None and config.net not in list(SETTINGS):
        own = build_network(config.net, {}, num_classes=len(folder.classes))
    net, preparation = choose(config, own, folder.files, len(folder.classes))
    if earlier and not config.size:
        preparation = Preparation(**earlier["preparation"])
    parts = decode_parts(folder, preparation, config.seed, earlier.get("set_aside"))
    examples = parts.train, parts.valid, parts.test
    return Data(net, folder.classes, preparation, *examples, parts.set_aside, parts.files["train"])


def augmented_loader(data: Data, config: Config) -> LoadInputs | None:
    """The training pictures, changed a little each time. None if they are to stay as they are."""
    if data.preparation.style == "crop":  # the course's way: ImageFolder and its transforms
        files, labels = data.training_files, data.training.labels
        folder = ImageFolder.of(files, labels, data.classes, course_transform(data.preparation))
        return partial(transformed, folder)
    # A network without convolutions cannot recognise a picture that has been moved.
    zoom = bool(data.training_files) and data.net not in ("softmax", "mlp")
    if not zoom and not config.flip:
        return None
    return lambda rows, rng: as_input(augment(data.training.images[rows], rng, zoom, config.flip))


def is_folder_of_pictures(data: PathLike | None) -> TypeGuard[PathLike]:
    return data is not None and (path := user_path(data)).is_dir() and not idx_files(path)


def load_test(
    data: PathLike | None,
    trained_on: PathLike | None,
    details: dict[str, Any],
    encoding: str | None,
) -> Examples:
    """A data set's test part, or else all of it, without what the model was trained on."""
    classes, preparation = details["classes"], Preparation(**details["preparation"])
    data = data or trained_on
    if is_folder_of_pictures(data):
        folder = read_classes(data, encoding)
        return decode_test(folder, classes, preparation, details["set_aside"], trained_on)
    test = _with_channel(read_mnist_test(_idx_source(data)))
    if not test:
        raise CourseError(f"{data}: its test part is empty.")
    if test.labels.max() >= len(classes) or preparation.style in ("photo", "crop"):
        raise CourseError(f"{data or 'MNIST'}: the model was trained on other classes.")
    return test


def _idx_source(data: PathLike | None) -> PathLike | None:
    return download("fashion-mnist") if data == "fashion-mnist" else data


def _with_channel(part: Examples) -> Examples:
    return Examples(part.images[..., None], part.labels)


def _load_idx(config: Config) -> Data:
    if config.size not in (None, 28):
        raise CourseError("--size is for a folder of pictures: IDX files stay at 28x28.")
    training, valid, test = map(_with_channel, vars(read_mnist(_idx_source(config.data))).values())
    if not training or not test:
        raise CourseError(f"{config.data}: its training part or its test part is empty.")
    if config.recipe == "course":  # it trains on them all
        training, valid = training + valid, valid[:0]
    training, valid = spare_for_training(training, valid)
    count = 1 + max(part.labels.max(initial=0) for part in (training, valid, test))
    is_fashion = "fashion" in Path(config.data or "").name.lower() and count == 10
    classes = FASHION if is_fashion else [str(label) for label in range(count)]
    preparation = Preparation(28, 1, "digit" if config.data in (None, "mnist") else "on black")
    net = config.net or "mlp"
    if net not in list(SETTINGS):
        net = build_network(net, {}, num_classes=len(classes))
    return Data(net, classes, preparation, training, valid, test, [], [])
