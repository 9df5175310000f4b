"""The record of a training run: its losses, and what validation found."""

import csv
import io
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from paddle_course.report.results import Result, table

if TYPE_CHECKING:
    from paddle_course.report.figures import Figure


@dataclass(repr=False)
class History(Result):
    losses: list[float] = field(default_factory=list)
    """One for each step. A run that is loaded from its file has their means, at most 100."""
    epochs: list[dict[str, float]] = field(default_factory=list)
    """One for each finished epoch: its number, its mean loss, and `valid_...` figures."""
    epoch_loss: float = 0.0
    """The summed loss of the examples of the epoch under way."""
    epoch_examples: float = 0

    @property
    def steps(self) -> int:
        return len(self.losses)

    def add_step(self, mean_loss: float, examples: float) -> None:
        self.losses.append(mean_loss)
        self.epoch_loss += mean_loss * examples  # the last batch is short, and must count for less
        self.epoch_examples += examples

    def end_epoch(self, validation: Mapping[str, float]) -> None:
        row = {"epoch": len(self.epochs) + 1, "loss": self.epoch_loss / (self.epoch_examples or 1)}
        self.epochs.append(
            row | {f"valid_{name}": float(value) for name, value in validation.items()}
        )
        self.epoch_loss, self.epoch_examples = 0.0, 0

    def latest(self) -> str:
        """A line for the progress bar."""
        recent = self.losses[-20:]
        line = f"loss {sum(recent) / max(len(recent), 1):.4f}"
        if self.epochs and "valid_accuracy" in self.epochs[-1]:
            line += f", validation {self.epochs[-1]['valid_accuracy']:.2%}"
        return line

    def likely_cause(self) -> str:
        """Why a model may have learnt nothing."""
        has_settled = self.steps > 2 and math.isclose(*self.losses[-2:], rel_tol=1e-4)
        if self.steps < 50 and has_settled:
            return "Its loss has settled, so the inputs may say nothing about the target."
        if self.steps < 50:
            return f"It took only {self.steps} steps: give it more data or more --epochs."
        _, losses = self.smoothed(20)
        if losses[-1] < 0.6 * losses[0] and losses[-1] < 0.6 * self.epochs[-1].get("valid_loss", 0):
            return (
                "It has learnt the training examples by heart: there may be too few, or their "
                "labels may have nothing to do with them."
            )
        return (
            "The learning rate may be too high or too low (try --learning-rate at a tenth, and at "
            "ten times), or the labels may have nothing to do with the inputs."
        )

    def smoothed(self, points: int = 100) -> tuple[np.ndarray, np.ndarray]:
        """The steps' losses, averaged down to some points: their times in epochs, and means."""
        losses = np.array(self.losses or [row["loss"] for row in self.epochs])
        stretches = np.array_split(np.arange(len(losses)), min(len(losses), points))
        times = [(steps.mean() + 1) / len(losses) * len(self.epochs) for steps in stretches]
        return np.array(times), np.array([losses[steps].mean() for steps in stretches])

    def to_csv(self) -> str:
        text = io.StringIO()
        writer = csv.DictWriter(text, list(self.epochs[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(self.epochs)
        return text.getvalue()

    def to_json(self) -> list[dict[str, float]]:
        return self.epochs

    def __str__(self) -> str:
        rows = [[f"{value:.5g}" for value in row.values()] for row in self.epochs]
        return table(list(self.epochs[0]), rows) if rows else "no finished epoch"

    def figures(self) -> dict[str, "Figure"]:
        from paddle_course.report.curves import curves

        return {"curves": curves({"": self})} if self.epochs else {}
