"""The answer for one picture, and the figures that only this lesson draws."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from paddle_course import nn
from paddle_course.classify.data import Data, LoadInputs
from paddle_course.classify.model import Shape, SoftmaxRegression
from paddle_course.report.classification import ClassificationReport, Sheet
from paddle_course.report.results import Result

if TYPE_CHECKING:
    from paddle_course.report.figures import Figure

MAX_WEIGHT_PICTURES = 48


@dataclass(frozen=True, repr=False)
class Label(Result):
    file: str
    label: str
    confidence: float
    probabilities: dict[str, float]
    preview: Callable[[], np.ndarray] = field(compare=False)
    """Reads the picture again, since a thousand answers should not hold a thousand pictures."""

    def __str__(self) -> str:
        return f"{self.file}: {self.label} ({self.confidence:.1%})"

    def to_json(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "preview"}

    def figures(self) -> dict[str, "Figure"]:
        from paddle_course.report.figures import BLUE, GREY, Figure, shortened, verbatim

        best = sorted(self.probabilities.items(), key=lambda item: -item[1])[:5]
        figure = Figure(figsize=(6.4, 2.8))
        picture = figure.add_axes((0.02, 0.04, 0.4, 0.84), xticks=[], yticks=[])
        picture.imshow(self.preview())
        picture.set_title(shortened(Path(self.file).name, 26), **verbatim())
        bars = figure.add_axes((0.46, 0.04, 0.52, 0.84), xlim=(0, 1), ylim=(4.7, -0.7))
        bars.barh(range(len(best)), [p for _, p in best], 0.25, color=[BLUE, *[GREY] * 4])
        for place, (name, probability) in enumerate(best):
            bars.text(0, place - 0.2, f"{shortened(name, 24)}  {probability:.1%}", **verbatim())
        bars.set_axis_off()
        return {f"{Path(self.file).stem}-label": figure}


def with_weights(report: ClassificationReport, net: nn.Layer, shape: Shape) -> ClassificationReport:
    """In softmax regression, a class's weights are a picture: light counts for it, dark against."""
    if not isinstance(net, SoftmaxRegression):
        return report
    weights = net.fc.weight.numpy().T.reshape(-1, *shape).transpose(0, 2, 3, 1)  # [classes,S,S,C]
    weights, names = weights[:MAX_WEIGHT_PICTURES], report.classes[:MAX_WEIGHT_PICTURES]
    shades = np.clip(128 + 127 * weights / np.percentile(np.abs(weights), 99), 0, 255)
    sheet = Sheet(shades.astype(np.uint8), names, "Weights: light for, dark against")
    return replace(report, sheets=report.sheets | {"weights": sheet})


def with_augmented(
    report: ClassificationReport, data: Data, load: LoadInputs | None
) -> ClassificationReport:
    """Three training pictures, each in eight of the ways that the network may see it."""
    if load is None:
        return report
    rows = np.linspace(0, len(data.training) - 1, 3).astype(int).repeat(8)
    pictures = np.rint(255 * load(rows, np.random.default_rng(0))).astype(np.uint8)
    names = [data.classes[label] for label in data.training.labels[rows]]
    sheet = Sheet(pictures.transpose(0, 2, 3, 1), names, "Augmented samples")
    return replace(report, sheets=report.sheets | {"augmented": sheet})
