"""Fit the line both ways, test it, and predict with it."""

from typing import Any

import numpy as np

from paddle_course import F, runs, speed
from paddle_course.data.tables.reading import TableSource, read_table
from paddle_course.data.tables.regression import Details, Encoder, prepare, prepare_test
from paddle_course.data.tables.rows import Prediction
from paddle_course.files import PathLike
from paddle_course.linear.config import Config
from paddle_course.linear.data import course_task
from paddle_course.linear.model import LinearNet, train_by_hand, train_with_layers
from paddle_course.linear.report import Report, report_on
from paddle_course.optimizers import OPTIMIZERS
from paddle_course.regressor import answers
from paddle_course.report.results import Results
from paddle_course.ridge import Ridge
from paddle_course.runs.trained import ModelSource
from paddle_course.runs.weights import load_run, open_model


def train(config: Config | None = None, **options: Any) -> runs.Run:
    """Fit by hand and with layers, and keep the latter. The options are those of `Config`."""
    with runs.start((config or Config()).with_options(**options)) as job:
        config, is_course_task = job.config, job.config.data is None
        if is_course_task:
            data = course_task(config.seed)
        else:
            data = prepare(read_table(config.data, config.encoding), config.target, config.seed)
        ridge = Ridge(data.training, data.encoder.columns.are_numbers, data.copies)
        job = job.with_defaults(config.settings_for(ridge))
        config = job.config

        # Real columns are correlated. On whitened ones, X P, one rate suits every direction.
        rows = ridge.rows_with_decay(config.weight_decay)
        basis = (
            np.eye(2, dtype=rows.dtype) if is_course_task else ridge.whitening(config.weight_decay)
        )
        features, labels = rows[:, :-1] @ basis, rows[:, -1:]

        loop = config.learning_rate, config.batch_size or len(rows), config.epochs
        *w, b = train_by_hand(features, labels, *loop)[-1]
        optimizer_class = OPTIMIZERS.get(config.optimizer, config.optimizer)
        net, history = train_with_layers(
            features, labels, *loop, config.loss or F.mse_loss, optimizer_class
        )

        model = LinearNet(len(basis), str(features.dtype))  # the same line on X itself: w = P v
        model.linear.weight.set_value(basis @ net.linear.weight.numpy())
        model.linear.bias.set_value(net.linear.bias)
        weights, bias = data.encoder.scaler.raw_line(basis @ w, b)
        by_hand = [*weights.tolist(), bias]
        details = data.details | {"by_hand": by_hand, "dtype": str(rows.dtype)}
        report = report_on(model, data, by_hand, is_course_task)
        return job.finish(model, history, report, **details)


def evaluate(
    model: ModelSource = None,
    data: PathLike | None = None,
    out: PathLike | None = None,
    encoding: str | None = None,
    *,
    accelerate: bool = True,
    threads: int | None = None,
) -> Report:
    """Test on every point that the model was not trained on: of its own data, or of `data`."""
    with speed.configure_speed(accelerate, threads):
        trained = open_model(model, "linear", _build)
        if is_own := data is None:
            data, encoding = trained.config["data"], encoding or trained.config.get("encoding")
        if data is None:
            points = course_task(trained.config["seed"])
        else:
            points = prepare_test(read_table(data, encoding), trained, is_own)
        is_course_task = trained.config["data"] is None
        return report_on(trained.model, points, trained.details["by_hand"], is_course_task).drawn(
            out
        )


def infer(
    inputs: TableSource,
    model: ModelSource = None,
    out: PathLike | None = None,
    encoding: str | None = None,
    *,
    accelerate: bool = True,
    threads: int | None = None,
) -> Prediction | Results:
    """Predict for one point, such as [1.5, -2], or for an array or a table of them."""
    with speed.configure_speed(accelerate, threads):
        return answers(open_model(model, "linear", _build), inputs, encoding, out)


def load(model: ModelSource = None) -> runs.Run:
    """A saved run again."""
    return load_run(model, "linear", _build)


def example() -> list[list[float]]:
    """Something to try `infer` on. The true answers are 4.2, 6.2 and 0.8."""
    return [[0, 0], [1, 0], [0, 1]]


def _build(details: Details) -> LinearNet:
    return LinearNet(len(Encoder.from_json(details).columns.inputs), details["dtype"])
