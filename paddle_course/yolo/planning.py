"""The default recipe's choices: a size to suit the boxes, and a run to suit a laptop."""

import math
import re
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np

from paddle_course.data.boxes.dataset import Labelled
from paddle_course.data.boxes.scenes import Scene
from paddle_course.yolo.anchors import ANCHORS
from paddle_course.yolo.scenes import SIDE

SMALLEST_OBJECT = 20  # pixels of input; below this, objects are easily missed
FAMILIAR_OBJECT = 180  # about the size of the objects that a backbone saw on ImageNet
MIN_EPOCHS, MAX_EPOCHS = 5, 150
# The pixels of input that a run trains on. MobileNetV4 needs about a minute for them on two cores,
# and the others about five.
PIXEL_BUDGET, SMALL_BACKBONE_BUDGET = 380e6, 1500e6
LEARNING_RATE = 0.004
MANY_BOXES = 8  # in a picture


def suitable_size(pictures: list[Labelled], backbone: object) -> int:
    """The least size at which the smallest class is still seen well."""
    shares = defaultdict(list)
    for picture in pictures:
        sides = np.sqrt((picture.boxes[:, 2:] - picture.boxes[:, :2]).prod(axis=1))
        for name, side in zip(picture.names, sides, strict=True):
            shares[name].append(side / max(picture.size))
    smallest = min((float(np.median(own)) for own in shares.values()), default=1)
    size = SMALLEST_OBJECT / smallest
    if backbone == "mobilenetv4":  # it is cheap enough to be shown more
        size = max(size, min(FAMILIAR_OBJECT / smallest, 320))
    return int(np.clip(32 * round(size / 32), 224, 512))


def input_shape(pictures: list[Labelled], size: int) -> tuple[int, int]:
    """(height, width). If most pictures are wide, or tall, no time goes into grey bars."""
    shares = [np.array(picture.size[::-1]) / max(picture.size) for picture in pictures]
    height, width = (
        32 * math.ceil(size * share / 32) for share in np.quantile(shares, 0.75, axis=0)
    )
    return max(height, 64), max(width, 64)


def suitable_anchors(
    side: int, classes: list[str], earlier: Mapping[str, Any], are_digit_scenes: bool = False
) -> list[list[float]]:
    """For an input whose longer side is `side`. `earlier` is the run that training starts from."""
    if earlier.get("classes") == classes:  # its last layers stay, and they predict from its anchors
        return (np.array(earlier["anchors"]) * side / max(earlier["shape"])).tolist()
    # The paper's are for photos of 416 pixels. Among the digit scenes, they send nearly all boxes
    # to the finest grid, and one head learns to read digits sooner than three would.
    scale = side / SIDE if are_digit_scenes else max(side, 224) / 416
    return (np.array(ANCHORS) * scale).tolist()


def digit_settings(backbone: object) -> dict[str, Any]:
    epochs, rate = (3, 0.016) if backbone == "small" else (8, LEARNING_RATE)
    return {"size": SIDE, "epochs": epochs, "learning_rate": rate, "flip": "no"}


def fast_settings(
    backbone: object, shape: tuple[int, int], scenes: list[Scene], classes: list[str]
) -> dict[str, Any]:
    budget = SMALL_BACKBONE_BUDGET if backbone == "small" else PIXEL_BUDGET
    pictures, rate = budget / math.prod(shape), LEARNING_RATE
    if backbone == "mobilenetv4" and np.mean([len(s.boxes) for s in scenes]) >= MANY_BOXES:
        pictures, rate = 0.75 * pictures, 0.01  # each step teaches more, and is more reliable
    epochs = int(np.clip(pictures / len(scenes), MIN_EPOCHS, MAX_EPOCHS))
    # The mirror image of a letter, a digit or a left hand is not of the same class.
    is_handed = any(
        re.search(r"^\w$|^\d+$|left|right|[左右]", name, re.I | re.A) for name in classes
    )
    return {"epochs": epochs, "learning_rate": rate, "flip": "no" if is_handed else "yes"}
