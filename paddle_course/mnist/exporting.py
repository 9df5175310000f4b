"""A digit classifier as a file that other programs can run."""

from paddle_course import nn
from paddle_course.data.digits.mnist_files import DIGITS
from paddle_course.files import PathLike
from paddle_course.mnist.data import load_digits, norm_img
from paddle_course.mnist.lesson import open_classifier
from paddle_course.options import Net
from paddle_course.runs.export import Exported, export_model
from paddle_course.runs.trained import ModelSource


def export(
    model: ModelSource | nn.Layer = None,
    out: PathLike | None = None,
    net: Net = None,
    pixels: str | None = None,
) -> Exported:
    """Write `out` as ONNX if it ends in .onnx, and otherwise in Paddle's inference format."""
    about = {
        "lesson": "mnist",
        "input": "float32 [N,1,28,28] in 0-1",
        "preprocessing": "light ink on black, fitted into 20x20 and centred by its mass",
        "size": 28,
        "outputs": {"logits": "[N,K]: the ten digits first; any others mean no digit"},
        "classes": list(DIGITS),
    }
    examples = norm_img(load_digits("eval").images[:4])
    return export_model(open_classifier(model, net, pixels)[0], examples, out, about)
