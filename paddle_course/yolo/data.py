"""From a folder of labelled pictures, or from MNIST's digits, to batches of inputs and targets."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from paddle_course.data.batches import checksum
from paddle_course.data.boxes.scenes import Scene, decode_parts, decode_test, read_and_warn
from paddle_course.data.digits.mnist_files import DIGITS, read_mnist, read_mnist_test
from paddle_course.data.pictures.holdout import SetAside
from paddle_course.data.pictures.images import as_input
from paddle_course.errors import CourseError
from paddle_course.files import PathLike
from paddle_course.yolo.augment import augment_scene, letterbox, mosaic
from paddle_course.yolo.config import Config
from paddle_course.yolo.planning import (
    digit_settings,
    fast_settings,
    input_shape,
    suitable_anchors,
    suitable_size,
)
from paddle_course.yolo.scenes import digit_scenes
from paddle_course.yolo.targets import Targets, encode_targets

Batch = tuple[np.ndarray, list[Targets], list[np.ndarray], list[list[float]]]
"""The pictures [N,3,H,W], and what the loss needs: targets, true boxes and anchors."""


@dataclass(frozen=True)
class Data:
    config: Config
    """With the options that depend on the data filled in."""
    classes: list[str]
    shape: tuple[int, int]
    """The (height, width) of the network's input."""
    anchors: list[list[float]]
    training: list[Scene]
    valid: list[Scene]
    test: list[Scene]
    set_aside: SetAside

    @property
    def checksum(self) -> int:
        scenes = self.training + self.valid + self.test
        return checksum(*(array for scene in scenes for array in vars(scene).values()))

    def training_batch(self, rows: np.ndarray, rng: np.random.Generator) -> Batch:
        scenes, flip = [], self.config.flip == "yes"
        for row in rows:
            if self.has_large_objects and rng.random() < 0.25:
                four = [self.training[k] for k in (row, *rng.integers(len(self.training), size=3))]
                scenes.append(mosaic(four, self.shape, rng, flip))
            else:
                zoom = 1.6 if self.has_large_objects else 1.25
                scenes.append(augment_scene(self.training[row], self.shape, rng, flip, zoom))
        return self.batch(scenes)

    @cached_property
    def has_large_objects(self) -> bool:
        """Whether nearly all objects, and most of each class, could be seen at half their size."""
        boxes = np.concatenate([scene.boxes for scene in self.training])
        labels = np.concatenate([scene.labels for scene in self.training])
        sides = (boxes[:, 2:] - boxes[:, :2]).max(axis=1)
        medians = [np.median(sides[labels == label]) for label in np.unique(labels)]
        return bool(min(np.percentile(sides, 10), *medians) > 48)

    def letterboxed(self, scene: Scene) -> Scene:
        picture, scale, shift = letterbox(scene.picture, self.shape)
        ignored = np.hstack([scene.ignored[:, :4] * scale + shift, scene.ignored[:, 4:]])
        return Scene(picture, scene.boxes * scale + shift, scene.labels, ignored)

    def batch(self, scenes: Sequence[Scene]) -> Batch:
        pictures = as_input(np.array([scene.picture for scene in scenes]))  # [N,3,H,W] in 0-1
        boxes, labels = [scene.boxes for scene in scenes], [scene.labels for scene in scenes]
        # A short run learns more from each box if every anchor that fits it well takes part.
        also_above = None if self.config.recipe == "course" else 0.4
        anchors = self.anchors
        targets = encode_targets(boxes, labels, self.shape, len(self.classes), anchors, also_above)
        # Finding a crowd or a difficult object is no mistake either.
        true_boxes = [np.vstack([scene.boxes, scene.ignored[:, :4]]) for scene in scenes]
        return pictures, targets, true_boxes, anchors


def load_data(config: Config, earlier: Mapping[str, Any]) -> Data:
    """`earlier` has the details of the run that training starts from, if there is one."""
    if config.data is None:
        config, digits = config.with_recipe(digit_settings(config.backbone)), read_mnist()
        # A crowded scene teaches more in the same time.
        training = digit_scenes(digits.train, 1500, config.seed, tries=20)
        valid = digit_scenes(digits.valid, 64, seed=0, tries=20)
        assert config.size  # the settings have filled it in
        shape = config.size, config.size
        anchors = suitable_anchors(config.size, DIGITS, earlier, are_digit_scenes=True)
        return Data(config, DIGITS, shape, anchors, training, valid, test_digits(), [])

    dataset = read_and_warn(config.data, config.encoding)
    size = config.size or suitable_size(dataset.outside_test, config.backbone)
    shape = (size, size) if config.recipe == "course" else input_shape(dataset.outside_test, size)
    anchors = suitable_anchors(max(shape), dataset.classes, earlier)
    parts = decode_parts(dataset, size, config.seed, earlier.get("set_aside"))
    settings = fast_settings(config.backbone, shape, parts.train, dataset.classes)
    config = config.with_recipe({"size": size, **settings})
    scenes = parts.train, parts.valid, parts.test
    return Data(config, dataset.classes, shape, anchors, *scenes, parts.set_aside)


def load_test(
    data: PathLike | None, config: dict[str, Any], details: dict[str, Any], encoding: str | None
) -> list[Scene]:
    """The test part of `data`, or of the run's own data, without what the run was trained on."""
    classes, trained_on = details["classes"], config.get("data")
    if not (source := data or trained_on):
        if classes != DIGITS:
            raise CourseError("This model was not trained here, so give --data to test it on.")
        return test_digits()
    dataset = read_and_warn(source, encoding or (None if data else config.get("encoding")))
    return decode_test(dataset, classes, max(details["shape"]), details["set_aside"], trained_on)


def test_digits() -> list[Scene]:
    return digit_scenes(read_mnist_test(), 300, seed=0)
