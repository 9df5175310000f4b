"""A price model as a file that other programs can run, on raw numbers."""

import numpy as np

from paddle_course import Tensor, nn, paddle
from paddle_course.data.tables.regression import Encoder
from paddle_course.data.tables.scaling import Scaler
from paddle_course.files import PathLike
from paddle_course.housing.lesson import build
from paddle_course.options import Net
from paddle_course.runs.export import Exported, export_model
from paddle_course.runs.trained import ModelSource
from paddle_course.runs.weights import open_model


class WithScaler(nn.Layer):
    """From raw rows [N,D] to the target [N,1] in its own units."""

    def __init__(self, net: nn.Layer, scaler: Scaler) -> None:
        super().__init__()
        self.net, self.precision = net, net.parameters()[0].dtype
        self.register_buffer("mean", paddle.to_tensor(scaler.mean[:-1]))
        self.register_buffer("span", paddle.to_tensor(scaler.span[:-1]))
        self.target_mean, self.target_span = float(scaler.mean[-1]), float(scaler.span[-1])

    def forward(self, x: Tensor) -> Tensor:
        scaled = (x.astype("float64") - self.mean) / self.span
        scaled = paddle.where(paddle.isnan(x), paddle.zeros_like(scaled), scaled)  # 0 is the mean
        y = self.net(scaled.astype(self.precision)).astype("float32")
        return y * self.target_span + self.target_mean


def export(model: ModelSource = None, out: PathLike | None = None, net: Net = None) -> Exported:
    """Write `out` as ONNX if it ends in .onnx, and otherwise in Paddle's inference format."""
    run = open_model(model, "housing", build, net)
    encoder = Encoder.from_json(run.details)
    columns, scaler = encoder.columns, encoder.scaler
    about = {
        "lesson": "housing",
        "input": f"float32 [N,{len(columns.inputs)}]: the columns' raw numbers, NaN if missing",
        "outputs": {"prediction": f"[N,1]: {columns.target}"},
        "columns": columns.inputs,
        "units": columns.units,
        "target": columns.target,
    }
    examples = np.stack([scaler.low, scaler.high, scaler.mean + np.nan])[:, :-1].astype(np.float32)
    return export_model(WithScaler(run.model, scaler), examples, out, about)
