"""What the linear and housing lessons share: using a network that predicts one number a row."""

from functools import partial

import numpy as np

from paddle_course import Tensor, nn, paddle
from paddle_course.backend.setup import without_copy
from paddle_course.data.tables.reading import TableSource
from paddle_course.data.tables.regression import Encoder
from paddle_course.data.tables.rows import Prediction, predict_rows
from paddle_course.errors import CourseError
from paddle_course.files import PathLike
from paddle_course.inference import batches
from paddle_course.report.results import Results, is_csv
from paddle_course.runs.networks import in_brief, warn_if_random
from paddle_course.runs.trained import Trained


def as_input(model: nn.Layer, rows: np.ndarray) -> np.ndarray:
    """A copy, in the model's own precision."""
    is_double = any(parameter.dtype == paddle.float64 for parameter in model.parameters())
    return np.array(rows, np.float64 if is_double else np.float32, order="C")


def as_batch(model: nn.Layer, rows: np.ndarray) -> tuple[Tensor, Tensor]:
    """The target is [N,1], like the output. Against [N], the loss would broadcast to [N,N]."""
    x, y = as_input(model, rows[:, :-1]), as_input(model, rows[:, -1:])
    return without_copy(x), without_copy(y)


def predict(model: nn.Layer, inputs: np.ndarray) -> np.ndarray:
    """Scaled inputs [N,D] to the scaled target [N]."""

    def load(rows: np.ndarray) -> np.ndarray:
        return as_input(model, inputs[rows[0] : rows[-1] + 1])

    return batches.predict(model, load, len(inputs), 8192).reshape(-1).astype(np.float64)


def check_shapes(model: nn.Layer, inputs: int) -> None:
    """A learner's network must take [N,D] to [N,1]."""
    wanted = f"This table gives rows of [N,{inputs}], and the network must answer with [N,1]."
    model.eval()
    x, _ = as_batch(model, np.ones((2, inputs + 1)))
    try:
        outputs, again = model(x).numpy(), model(x).numpy()
    except Exception as error:
        raise CourseError(f"{wanted} It fails with {in_brief(error)}.") from error
    if outputs.shape != (2, 1):
        raise CourseError(f"{wanted} For [2,{inputs}] it gives {list(outputs.shape)}.")
    warn_if_random(model, outputs, again)


def answers(
    trained: Trained, inputs: TableSource, encoding: str | None, out: PathLike | None = None
) -> Prediction | Results:
    """Raw rows, through the model's own encoder and scaler, to the target in its own unit."""
    if out and not is_csv(out):
        raise CourseError(f"{out}: the predictions are a table, so --out must end in .csv.")
    encoder = Encoder.from_json(trained.details)
    return predict_rows(inputs, encoder, partial(predict, trained.model), encoding).drawn(out)
