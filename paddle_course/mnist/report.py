"""The answer for one picture."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from paddle_course.report.results import Result

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from paddle_course.report.figures import Figure

SURE = 0.6  # below this confidence, an answer says that it is unsure
CLEARLY_A_DIGIT = 0.8


@dataclass(frozen=True, repr=False, eq=False)
class Digit:
    """One digit of a picture."""

    probabilities: np.ndarray
    """[10]: the softmax of the network's logits."""
    plausibility: float
    """The probability that the mark is one digit at all."""
    xyxy: tuple[int, ...]
    """Its box, in the pixels of the upright picture."""
    seen: np.ndarray
    """[28,28] in 0-1: what the network was given."""
    after_sign: bool
    """Whether a decimal point or a minus sign seems to stand before it. Neither is read."""

    @property
    def digit(self) -> int:
        return int(self.probabilities.argmax())

    @property
    def confidence(self) -> float:
        """The network's probability for the digit, or less if the mark itself is in doubt."""
        confidence = float(self.probabilities.max())
        if self.plausibility < CLEARLY_A_DIGIT:
            confidence = min(confidence, self.plausibility)
        return min(confidence, 0.5) if self.after_sign else confidence

    def doubt(self) -> str:
        if self.after_sign:
            return "seems to follow a point or a sign, which is not read"
        if self.plausibility < self.probabilities.max():
            return "may be something else"
        return f"may be {np.argsort(self.probabilities)[-2]}"

    def to_json(self) -> dict[str, Any]:
        return {"digit": self.digit, "confidence": self.confidence, "xyxy": list(self.xyxy)}

    def __repr__(self) -> str:
        return f"Digit(digit={self.digit}, confidence={self.confidence:.3f}, xyxy={self.xyxy})"


@dataclass(frozen=True, repr=False)
class Reading(Result):
    """The digits of one picture. `digit`, `probabilities` and `seen` are None if it has several."""

    file: str
    rows: list[list[Digit]]
    """From top to bottom, and each from left to right."""
    size: tuple[int, int]
    """The picture's width and height."""
    thumbnail: np.ndarray

    @property
    def digits(self) -> list[Digit]:
        return [digit for row in self.rows for digit in row]

    @property
    def text(self) -> str:
        return "\n".join("".join(str(digit.digit) for digit in row) for row in self.rows)

    @property
    def confidence(self) -> float:
        return min(digit.confidence for digit in self.digits)

    @property
    def unsure(self) -> bool:
        return self.confidence < SURE

    @property
    def digit(self) -> int | None:
        return self.digits[0].digit if len(self.digits) == 1 else None

    @property
    def probabilities(self) -> np.ndarray | None:
        return self.digits[0].probabilities if len(self.digits) == 1 else None

    @property
    def seen(self) -> np.ndarray | None:
        return self.digits[0].seen if len(self.digits) == 1 else None

    def __str__(self) -> str:
        remark = f"{self.confidence:.1%}"
        if self.unsure:
            remark += f"; unsure, {self._doubt()}"
        if len(self.rows) == 1:
            return f"{self.file}: {self.text} ({remark})"
        count = f"{len(self.digits)} digits in {len(self.rows)} rows"
        return f"{self.file}: {count} ({remark})\n{self.text}"

    def _doubt(self) -> str:
        """What is wrong with the least certain digit."""
        weakest = min(self.digits, key=lambda digit: digit.confidence)
        if len(self.digits) == 1:
            return f"it {weakest.doubt()}"
        row = next(row for row in self.rows if weakest in row)
        place = f"place {row.index(weakest) + 1}"
        if len(self.rows) > 1:
            place += f" of row {self.rows.index(row) + 1}"
        return f"the {weakest.digit} in {place} {weakest.doubt()}"

    def to_json(self) -> dict[str, Any]:
        return {
            "file": self.file,
            "digit": self.digit,
            "confidence": self.confidence,
            "probabilities": None if self.probabilities is None else self.probabilities.tolist(),
            "text": self.text,
            "digits": [digit.to_json() for digit in self.digits],
        }

    def figures(self) -> dict[str, "Figure"]:
        from paddle_course.report.figures import BLUE, GREY, Figure, shortened, verbatim

        if self.probabilities is None:
            height = 4.8 * min(max(self.size[1] / self.size[0], 0.3), 1.3) + 0.7
            figure = Figure(figsize=(10, height), layout="constrained")
            photo, seen = figure.subplots(1, 2)
        else:
            figure = Figure(figsize=(8, 2.8), layout="tight")
            photo, seen, bars = figure.subplots(1, 3)
            colours = [BLUE if digit == self.digit else GREY for digit in range(10)]
            bars.bar(range(10), self.probabilities, color=colours)
            bars.set(xticks=range(10), ylim=(0, 1), title=f"{self.digit} ({self.confidence:.1%})")
        self._draw_boxes(photo)
        photo.set_title(shortened(Path(self.file).name, 26), **verbatim())
        seen.imshow(self._all_seen(), cmap="gray", vmin=0, vmax=1)
        seen.set_title("what the network saw")
        for axes in (photo, seen):
            axes.set(xticks=[], yticks=[])
        return {f"{Path(self.file).stem}-seen": figure}

    def _draw_boxes(self, axes: "Axes") -> None:
        """The picture, with a box and a label for each digit. An unsure one is red, with a "?"."""
        from matplotlib.patches import Rectangle

        from paddle_course.report.figures import BLUE

        axes.imshow(self.thumbnail, extent=(0, self.size[0], self.size[1], 0))
        font_size = min(max(65 / math.sqrt(len(self.digits)), 4), 10)
        for digit in self.digits:
            left, top, right, bottom = digit.xyxy
            is_sure = digit.confidence >= SURE
            label, colour = (f"{digit.digit}", BLUE) if is_sure else (f"{digit.digit}?", "crimson")
            box = Rectangle((left, top), right - left, bottom - top, fill=False, color=colour)
            axes.add_patch(box)
            tag = {"color": colour, "pad": 0.5}
            side = "bottom" if top > 0.06 * max(self.size) else "top"  # stay inside the picture
            axes.text(
                left, top, label, va=side, bbox=tag, in_layout=False, color="w", size=font_size
            )

    def _all_seen(self) -> np.ndarray:
        """Every digit's 28x28, laid out in the picture's rows, with grey between them."""
        sheet = np.full((len(self.rows), 30, max(map(len, self.rows)), 30), 0.6)
        for y, row in enumerate(self.rows):
            for x, digit in enumerate(row):
                sheet[y, 1:-1, x, 1:-1] = digit.seen
        return sheet.reshape(30 * len(self.rows), -1)[1:-1, 1:-1]
