"""The fitted line, and pictures of how SGD gets there."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from paddle_course.data.tables.regression import Prepared
from paddle_course.linear.data import TRUE_B, TRUE_W, synthetic_data
from paddle_course.linear.model import LinearNet, train_by_hand
from paddle_course.regressor import predict
from paddle_course.report.results import Result, table

if TYPE_CHECKING:
    from paddle_course.report.figures import Figure


@dataclass(frozen=True, repr=False)
class Report(Result):
    weights: list[float]
    bias: float
    loss: float
    """The mean of ½ (ŷ - y)² over the test points."""
    by_hand: list[float]
    """The weights and then the bias, as the loop written by hand found them."""
    truth: list[float] | None
    names: list[str]
    points: np.ndarray
    """[N, D + 1], the target last."""
    notes: list[str]

    def __str__(self) -> str:
        lines = {"by hand": self.by_hand, "with layers": [*self.weights, self.bias]}
        lines |= {"true": self.truth} if self.truth else {}
        names = [*(f"weight of {name}" for name in self.names[:-1]), "bias"]
        rows = [
            [name, *(f"{line[k]:.5g}" for line in lines.values())] for k, name in enumerate(names)
        ]
        loss = f"Loss {self.loss:.3g} on {len(self.points):,} test points"
        return "\n".join([loss, "", table(["", *lines], rows), *self.notes])

    def headline(self) -> tuple[str, str]:
        """The main result, and something to judge it by."""
        lines = [*self.weights, self.bias], self.truth or self.by_hand
        found, other = (" ".join(f"{x:.3f}" for x in line) for line in lines)
        return f"w, b = {found}", f"{'true' if self.truth else 'by hand'}: {other}"

    def warning(self) -> str | None:
        if self.loss <= self.points[:, -1].var() / 2 or len(self.points) < 5:
            return None
        return "The line is no better than chance: one constant answer does as well."

    def to_json(self) -> dict[str, Any]:
        by_hand = {"weights": self.by_hand[:-1], "bias": self.by_hand[-1]}
        line = {"weights": self.weights, "bias": self.bias, "loss": self.loss}
        return line | {"by_hand": by_hand, "inputs": self.names[:-1], "notes": self.notes}

    def figures(self) -> dict[str, "Figure"]:
        return {"fit": self._fit()} | ({"descent": descent()} if self.truth else {})

    def _fit(self) -> "Figure":
        from paddle_course.report.figures import BLUE, ORANGE, Figure, shortened, verbatim

        x, y = self.points[:2000, :-1], self.points[:2000, -1]
        shown = np.sort(np.argsort(-np.abs(self.weights) * x.std(axis=0))[:3])
        figure = Figure(figsize=(1 + 3.6 * len(shown), 3.6), layout="tight")
        figure.suptitle("The fit" + ", with the other inputs at their means" * (x.shape[1] > 1))
        for axes, k in zip(figure.subplots(1, len(shown), squeeze=False)[0], shown, strict=True):
            centre = x[:, k].mean(), x.mean(axis=0) @ self.weights + self.bias
            axes.plot(x[:, k], y, "o", color=BLUE, markersize=3, alpha=0.6, markeredgewidth=0)
            axes.axline(centre, slope=self.weights[k], color=ORANGE)
            axes.set_xlabel(shortened(self.names[k], 30), **verbatim())
            axes.set_ylabel(shortened(self.names[-1], 30), **verbatim())
        return figure


def report_on(model: LinearNet, data: Prepared, by_hand: list[float], is_course: bool) -> Report:
    columns, scaler = data.encoder.columns, data.encoder.scaler
    points = data.test * scaler.span + scaler.mean
    predicted = scaler.in_target_units(predict(model, data.test[:, :-1]))
    loss = float(np.mean((predicted - points[:, -1]) ** 2) / 2)
    weights, bias = scaler.raw_line(model.linear.weight.numpy()[:, 0], model.linear.bias.item())
    names, truth = [*columns.inputs, columns.target], [*TRUE_W, TRUE_B] if is_course else None
    return Report(weights.tolist(), bias, loss, by_hand, truth, names, points, data.notes)


def descent(learning_rates: tuple[float, ...] = (0.01, 0.1, 1.2)) -> "Figure":
    """The first 40 steps of SGD over the loss surface of the course's task."""
    from paddle_course.report.figures import BLUE, GREY, ORANGE, Figure

    x, y = synthetic_data(count=400)
    w1, w2 = np.meshgrid(np.linspace(-2, 6, 50), np.linspace(-7, 1, 50))
    surface = np.mean((np.stack([w1, w2], axis=-1) @ x.T + TRUE_B - y.T) ** 2, axis=-1) / 2
    figure = Figure(figsize=(3.2 * len(learning_rates), 3.5), layout="tight")
    panels = figure.subplots(1, len(learning_rates), squeeze=False)[0]
    for axes, rate in zip(panels, learning_rates, strict=True):
        path = train_by_hand(x, y, rate, epochs=1)
        axes.contour(w1, w2, surface, np.arange(1, 8) ** 2 / 4, colors=GREY, linewidths=0.7)
        axes.plot(path[:, 0], path[:, 1], ".-", color=BLUE, linewidth=1)
        axes.plot(*TRUE_W, "*", color=ORANGE, markersize=12)
        axes.set(xlim=(-2, 6), ylim=(-7, 1), xlabel="w1", ylabel="w2", aspect=1)
        axes.set_title(f"learning rate {rate:g}")
    return figure
