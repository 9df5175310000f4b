"""Predict one column of a table from the others: train, evaluate, infer."""

from typing import Any

import numpy as np

from paddle_course import F, nn, runs, speed
from paddle_course.data.batches import Batches, checksum
from paddle_course.data.tables.reading import TableSource
from paddle_course.data.tables.regression import Details, Encoder, prepare, prepare_test
from paddle_course.data.tables.rows import Prediction
from paddle_course.files import PathLike
from paddle_course.housing.config import Config
from paddle_course.housing.data import read, validation_split
from paddle_course.housing.model import NETWORKS, WhitenedSGD
from paddle_course.housing.report import Report, report_on
from paddle_course.optimizers import constant, make_optimizer, warm_up_and_decay
from paddle_course.options import Net, describe
from paddle_course.regressor import answers, as_batch, check_shapes
from paddle_course.report.history import History
from paddle_course.report.results import Results
from paddle_course.ridge import Ridge
from paddle_course.runs.networks import build_network
from paddle_course.runs.trained import ModelSource
from paddle_course.runs.weights import load_run, open_model
from paddle_course.training import fit


def train(config: Config | None = None, **options: Any) -> runs.Run:
    """Fit a table and test the fit. The options are those of `Config`; `out=` saves the run."""
    with runs.start((config or Config()).with_options(**options)) as job:
        # The data: scaled rows [N, D + 1], with the target last
        table, is_course_table = read(job.config.data, job.config.encoding)
        job = job.with_defaults({"split": job.config.default_split(is_course_table)})
        config = job.config
        data = prepare(table, config.target, config.shuffle_seed, config.standardizes, job.earlier)
        rows, inputs = data.training, len(data.encoder.columns.inputs)
        ridge = Ridge(rows, data.encoder.columns.are_numbers, data.copies)
        job = job.with_defaults(config.settings_for(ridge))

        # An eighth of the training rows validate. The test rows have no part in training.
        learn, valid = validation_split(data, config.seed)
        content = checksum(data.identities, data.details["set_aside"])

        # The model, and its training
        model = job.network(NETWORKS, inputs, inputs=inputs)
        check_shapes(model, inputs)
        if config.net == "linear":  # It learns from all the rows. A rehearsal gives the curve.
            twin, part = job.network(NETWORKS, inputs), ridge.of_rows(learn)
            rehearsal = _fit(twin, job.config, part.rows, rows[valid], part)
            del part
            history = _fit(model, job.config, rows, rows[:0], ridge, job, content)
            for epoch, rehearsed in zip(history.epochs, rehearsal.epochs, strict=True):
                epoch.update(rehearsed | epoch)
        else:
            others = rows[~np.isin(data.identities, data.identities[valid])]
            history = _fit(model, job.config, others, rows[valid], ridge, job, content)

        details = data.details | {"net": describe(config.net)}
        details["least_squares"] = ridge.least_squares().tolist()
        report = report_on(model, data, details, job.config.settings())
        return job.finish(model, history, report, **details)


def _fit(
    model: nn.Layer,
    config: Config,
    rows: np.ndarray,
    valid: np.ndarray,
    ridge: Ridge,
    job: runs.Job | None = None,
    content: int = 0,
) -> History:
    """Batches, the loss and the optimizer, and then the loop."""
    size, epochs = config.batch_size or len(rows), config.epochs or 1
    whole = as_batch(model, rows) if size >= len(rows) else None  # the same in every epoch

    def load_batch(chosen: np.ndarray, _: np.random.Generator) -> tuple[object, object]:
        return whole if whole and len(chosen) == len(rows) else as_batch(model, rows[chosen])

    batches = Batches(len(rows), size, load_batch, config.seed, content)
    if config.whitens:
        optimizer = WhitenedSGD(model, ridge, config.learning_rate or 0, config.weight_decay or 0)
    else:
        schedule = constant if config.recipe == "course" else warm_up_and_decay
        optimizer = make_optimizer(config, model, len(batches), schedule)
    validate = [as_batch(model, valid)] if len(valid) else None
    return fit(model, config.loss or F.mse_loss, optimizer, batches, epochs, validate, job)


def evaluate(
    model: ModelSource = None,
    data: PathLike | None = None,
    out: PathLike | None = None,
    net: Net = None,
    encoding: str | None = None,
    *,
    accelerate: bool = True,
    threads: int | None = None,
) -> Report:
    """Test on every row that the model was not trained on: of its own table, or of `data`."""
    with speed.configure_speed(accelerate, threads):
        trained = open_model(model, "housing", build, net)
        if is_own := data is None:
            data, encoding = trained.config["data"], encoding or trained.config.get("encoding")
        prepared = prepare_test(read(data, encoding)[0], trained, is_own)
        return report_on(trained.model, prepared, trained.details, trained.config).drawn(out)


def infer(
    inputs: TableSource,
    model: ModelSource = None,
    out: PathLike | None = None,
    net: Net = None,
    encoding: str | None = None,
    *,
    accelerate: bool = True,
    threads: int | None = None,
) -> Prediction | Results:
    """Predict for raw rows: a file, a dict, an array or a DataFrame. One row gives one answer."""
    with speed.configure_speed(accelerate, threads):
        return answers(open_model(model, "housing", build, net), inputs, encoding, out)


def load(model: ModelSource = None, net: Net = None) -> runs.Run:
    """A saved run again. `net` is its network, if that was your own."""
    return load_run(model, "housing", build, net)


def example() -> list[dict[str, float]]:
    """Something to try `infer` on: the last three towns of the course's table, unpriced."""
    *columns, _ = read(None)[0].columns.items()
    return [{name: column.numbers()[row] for name, column in columns} for row in (-3, -2, -1)]


def build(details: Details, net: Net = None) -> nn.Layer:
    inputs = len(Encoder.from_json(details).columns.inputs)
    net = details.get("net", "linear") if net is None else net
    return build_network(net, NETWORKS, inputs, inputs=inputs)
