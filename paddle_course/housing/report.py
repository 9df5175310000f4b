"""How good a regression is, beside two baselines."""

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from paddle_course import nn
from paddle_course.data.tables.inputs import Columns
from paddle_course.data.tables.notes import warned
from paddle_course.data.tables.regression import Details, Prepared
from paddle_course.housing.model import Regressor
from paddle_course.regressor import predict
from paddle_course.report.results import Result, table

if TYPE_CHECKING:
    from paddle_course.report.figures import Figure

ROW_NAMES = {
    "model": "this model",
    "least_squares": "exact least squares",
    "mean": "always the mean",
}
MAX_POINTS, MAX_BARS = 3000, 25


@dataclass(frozen=True)
class Errors:
    rmse: float
    mae: float
    r2: float | None
    """1 is perfect, and 0 is as good as the mean of these rows. None if they are all equal."""

    @classmethod
    def of(cls, predicted: np.ndarray, true: np.ndarray) -> "Errors":
        squared = float(np.mean((predicted - true) ** 2))
        r2 = 1 - squared / float(true.var()) if np.ptp(true) else None
        return cls(squared**0.5, float(np.abs(predicted - true).mean()), r2)


@dataclass(frozen=True, repr=False)
class Report(Result):
    target: str
    test: dict[str, Errors]
    """For "model", "least_squares" and "mean"."""
    training: dict[str, Errors] | None
    weights: dict[str, float] | None
    """In the table's own units. Only a line has them."""
    bias: float | None
    effects: np.ndarray
    """How far each input moves the prediction, from its least value to its greatest."""
    true: np.ndarray
    predicted: np.ndarray
    notes: list[str]

    @property
    def rmse(self) -> float:
        return self.test["model"].rmse

    @property
    def mae(self) -> float:
        return self.test["model"].mae

    @property
    def r2(self) -> float | None:
        return self.test["model"].r2

    def __str__(self) -> str:
        rows = []
        for key, errors in self.test.items():
            r2 = "-" if errors.r2 is None else f"{errors.r2:.3f}"
            training = _rounded(self.training[key].rmse) if self.training else "-"
            rows.append([ROW_NAMES[key], _rounded(errors.rmse), _rounded(errors.mae), r2, training])
        title = f"Predicting {self.target} for {len(self.true):,} test rows"
        figures = table(["", "RMSE", "MAE", "R2", "training RMSE"], rows)
        return "\n\n".join(part for part in (title, figures, "\n".join(self.notes)) if part)

    def headline(self) -> tuple[str, str]:
        """The main result, and something to judge it by."""
        exact, mean = self.test["least_squares"].rmse, self.test["mean"].rmse
        return f"RMSE {self.rmse:.4g}", f"least squares {exact:.4g}, the mean {mean:.4g}"

    def warning(self) -> str | None:
        if self.rmse < self.test["mean"].rmse or not self.rmse:
            return None
        return "The model is no better than chance: always predicting the mean does as well."

    def to_json(self) -> dict[str, Any]:
        def listed(part: dict[str, Errors]) -> dict[str, Any]:
            baselines = {key: asdict(errors) for key, errors in part.items() if key != "model"}
            return asdict(part["model"]) | {"yardsticks": baselines}

        return listed(self.test) | {
            "training": self.training and listed(self.training),
            "target": self.target,
            "weights": self.weights,
            "bias": self.bias,
            "notes": self.notes,
        }

    def figures(self) -> dict[str, "Figure"]:
        from paddle_course.report.figures import BLUE, GREY, ORANGE, Figure, shortened, verbatim

        step = 1 + len(self.true) // MAX_POINTS
        true, predicted, name = (
            self.true[::step],
            self.predicted[::step],
            shortened(self.target, 30),
        )
        figures = {}
        for key, x, y, x_label, y_label, slope in (
            ("predicted", true, predicted, f"true {name}", f"predicted {name}", 1),
            ("residuals", predicted, true - predicted, f"predicted {name}", "true - predicted", 0),
        ):
            figures[key] = Figure(figsize=(4.6, 4), layout="tight")
            axes = figures[key].add_subplot(title=f"{key.capitalize()}, on the test rows")
            axes.plot(x, y, "o", color=BLUE, markersize=4, alpha=0.6, markeredgewidth=0)
            axes.axline((x.mean(), slope * x.mean()), slope=slope, color=GREY)
            axes.set_xlabel(x_label, **verbatim())
            axes.set_ylabel(y_label, **verbatim())
        if not self.weights:
            return figures

        largest = np.argsort(np.abs(self.effects))[-MAX_BARS:]
        names, effects = np.array([*self.weights], object)[largest], self.effects[largest]
        figures["weights"] = Figure(figsize=(5.5, 1.4 + 0.22 * len(names)), layout="tight")
        axes = figures["weights"].add_subplot(title="Weights")
        axes.barh(range(len(names)), effects, color=np.where(effects > 0, BLUE, ORANGE))
        axes.set_yticks(range(len(names)), [shortened(name, 24) for name in names], **verbatim())
        axes.set_xlabel(f"change in {name} over the column's range", **verbatim())
        return figures


def report_on(model: nn.Layer, data: Prepared, details: Details, config: Details) -> Report:
    """`details` and `config` are those that are saved with the model."""
    columns, scaler = data.encoder.columns, data.encoder.scaler
    unscale, count = scaler.in_target_units, len(columns.inputs)
    exact = np.append(details["least_squares"], 0)[: count + 1]  # format 1 has no bias in it

    def errors(rows: np.ndarray, predicted: np.ndarray) -> dict[str, Errors]:
        true = unscale(rows[:, -1])
        return {
            "model": Errors.of(predicted, true),
            "least_squares": Errors.of(unscale(rows[:, :-1] @ exact[:-1] + exact[-1]), true),
            "mean": Errors.of(scaler.mean[-1], true),
        }

    predicted = unscale(predict(model, data.test[:, :-1]))
    test, training, notes = errors(data.test, predicted), None, list(data.notes)
    if len(data.training):
        training = errors(data.training, unscale(predict(model, data.training[:, :-1])))
        raw = data.training[:2000] * scaler.span + scaler.mean
        weights_of_sum = scaler.raw_line(exact[:-1], 0)[0]
        if formula := _as_a_sum(raw, columns, weights_of_sum) or _as_a_product(raw, columns):
            leak = "these inputs give the answer away. Remove those that you would not know."
            notes.append(warned(f"{columns.target} {formula}: {leak}"))
    weights, bias, effects = None, None, np.zeros(0)
    if isinstance(model, Regressor):
        raw, bias = scaler.raw_line(model.fc.weight.numpy()[:, 0], model.fc.bias.item())
        weights = dict(zip(columns.inputs, raw.tolist(), strict=True))
        effects = raw * (scaler.high - scaler.low)[:-1]
        if config.get("weight_decay"):
            notes.append(f"A weight decay of {config['weight_decay']:g} keeps the weights small.")
    if (test["model"].r2 or 0) < 0 and training and config["split"] == "ordered":
        notes.append(
            "R2 is below 0 because the last fifth of this ordered file is unlike the rest: "
            "try --split shuffled."
        )
    true = unscale(data.test[:, -1])
    return Report(columns.target, test, training, weights, bias, effects, true, predicted, notes)


def _as_a_sum(raw: np.ndarray, columns: Columns, weights: np.ndarray) -> str:
    """A formula, if the target is the sum of some inputs. Their `weights` are then 1 or -1."""
    signs = np.sign(weights) * (np.abs(np.abs(weights) - 1) < 0.1) * columns.are_numbers
    differences = np.abs(raw[:, :-1] @ signs - raw[:, -1])
    if not signs.any() or np.quantile(differences, 0.75) > 0.005 * raw[:, -1].std():
        return ""
    terms = [
        f"{'+' if s > 0 else '-'} {name}"
        for name, s in zip(columns.inputs, signs, strict=True)
        if s
    ]
    return f"= {' '.join(terms).removeprefix('+ ')}"


def _as_a_product(raw: np.ndarray, columns: Columns) -> str:
    """As a flat's price is its area times its price per square metre, in whatever units."""
    raw = raw[raw[:, -1] > 0][:200]
    if len(raw) < 20:
        return ""
    positive = [k for k in range(len(columns.numeric)) if (raw[:, k] > 0).all()][:40]
    names = [columns.numeric[k] for k in positive]
    logs, y = np.log(raw[:, positive]), np.log(raw[:, -1:])

    def spread(rests: np.ndarray) -> np.ndarray:
        return np.quantile(np.abs(rests - np.median(rests, axis=0)), 0.75, axis=0)

    for sign, word in ((1, "times"), (-1, "divided by")):
        without_a, without_b = y - sign * logs, y - logs  # what is left of log y: [N,K]
        left = spread(without_b[:, :, None] - sign * logs[:, None])  # [K,K]
        with_one = np.minimum.outer(spread(without_b), spread(without_a))
        np.fill_diagonal(left, np.inf)
        for a, b in np.argwhere(left < np.minimum(0.01, with_one / 20)):
            return f"is in proportion to {names[a]} {word} {names[b]}"
    return ""


def _rounded(value: float) -> str:
    return f"{value:,.0f}" if 1e4 <= value < 1e12 else f"{value:,.4g}"
