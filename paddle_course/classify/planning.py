"""The defaults that depend on the data: the network, the pictures' size, the length of a run."""

import contextlib
import math
from pathlib import Path
from typing import Any

import numpy as np

from paddle_course import nn
from paddle_course.classifier import try_network
from paddle_course.classify.config import PRETRAINED, Config
from paddle_course.classify.pictures import Preparation
from paddle_course.data.pictures.images import read_picture
from paddle_course.errors import CourseError

# For each network: epochs, batch size and learning rate. A small data set gets more epochs, so
# that a run has at least the last number of steps.
SETTINGS = {
    "softmax": (20, 256, 0.01, 600),
    "mlp": (14, 256, 0.004, 600),
    "cnn": (4, 64, 0.005, 400),
    "mobilenetv4": (10, 64, 0.005, 300),
    "resnet18": (10, 64, 0.002, 600),
}
OWN_SETTINGS = (4, 64, 0.001, 300)
MAX_SIDE = {"softmax": 32, "mlp": 32, "cnn": 56, "mobilenetv4": 224, "resnet18": 160}
THUMBNAIL_SIDE = 40
USUAL_SIDES = (64, 32, 28, 96, 128, 224, 227, 256, 299)


def choose(
    config: Config, own: nn.Layer | None, files: list[Path], class_count: int
) -> tuple[str | nn.Layer, Preparation]:
    """The network and the size, from a look at a few of the pictures."""
    sample = []
    for file in files[:: max(1, len(files) // 12)]:
        with contextlib.suppress(CourseError):  # it is named when all are read
            sample.append(read_picture(file, 64))
    side = int(np.median([max(picture.shape[:2]) for picture in sample] or [64]))
    is_small = side <= THUMBNAIL_SIDE
    is_grey = is_small and all((picture == picture[..., :1]).all() for picture in sample)
    style = "crop" if config.recipe == "course" else "photo"
    if own is not None:
        sides = [config.size] if config.size else [min(side, 64), *USUAL_SIDES]
        channels = (1, 3) if is_grey else (3, 1)
        return own, _first_that_fits(
            own, [Preparation(s, c, style) for s in sides for c in channels], class_count
        )

    # Thousands of thumbnails are enough to learn from scratch, and far quicker so.
    net = str(config.net or ("cnn" if is_small and len(files) >= 5000 else "mobilenetv4"))
    if net in PRETRAINED:
        usual = 128 if is_small else MAX_SIDE[net]
        return net, Preparation(config.size or (224 if style == "crop" else usual), 3, style)
    usual = min(max(side, 8), MAX_SIDE[net])
    return net, Preparation(config.size or usual, 1 if is_grey else 3, style)


def _first_that_fits(net: nn.Layer, choices: list[Preparation], class_count: int) -> Preparation:
    """A learner's network may be built for one size, as LeNet is for grey 28x28."""
    problems = []
    for preparation in choices:
        try:
            try_network(net, preparation.shape, class_count)
            return preparation
        except CourseError as error:
            problems.append(error)
    for problem in problems:
        if " it gives " in str(problem):  # it took these pictures
            raise CourseError(f"{problem}\nYour pictures have {class_count} classes.")
    raise CourseError(f"{problems[0]}\nIf it is built for pictures of another size, give --size.")


def settings(
    config: Config, net: str | nn.Layer, preparation: Preparation, count: int
) -> dict[str, Any]:
    """The options that are still open, for `count` training pictures."""
    epochs, batch_size, rate, steps = SETTINGS[net] if isinstance(net, str) else OWN_SETTINGS
    batch_size = config.batch_size or min(batch_size, max(32, count // 16))
    epochs = max(epochs, math.ceil(steps / math.ceil(count / batch_size)))
    chosen = {"net": net, "epochs": epochs, "batch_size": batch_size, "learning_rate": rate}
    if preparation.style == "crop" and preparation.channels == 3 and net not in PRETRAINED:
        chosen["pixels"] = "imagenet"  # a pretrained backbone normalises its input itself
    return chosen
