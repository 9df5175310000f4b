"""A detector as a file that other programs can run."""

import numpy as np

from paddle_course import Tensor, nn
from paddle_course.files import PathLike
from paddle_course.options import Net
from paddle_course.runs.export import Exported, export_model
from paddle_course.runs.trained import ModelSource
from paddle_course.yolo.augment import GREY
from paddle_course.yolo.decoding import decode_tensors
from paddle_course.yolo.detector import Detector
from paddle_course.yolo.lesson import open_detector


class Decoded(nn.Layer):
    def __init__(self, detector: Detector) -> None:
        super().__init__()
        self.model, self.anchors = detector.model, detector.anchors

    def forward(self, pictures: Tensor) -> tuple[Tensor, Tensor]:
        return decode_tensors(self.model(pictures), self.anchors)


def export(
    model: ModelSource = None, out: PathLike | None = None, backbone: Net = None
) -> Exported:
    """Write `out` as ONNX if it ends in .onnx, and otherwise in Paddle's inference format."""
    detector = open_detector(model, backbone)
    height, width = detector.shape
    about = {
        "lesson": "yolo",
        "input": f"float32 [N,3,{height},{width}] in 0-1, RGB",
        "preprocessing": (
            f"turn it upright, resize it to fit a height of {height} and a width of {width} "
            f"without distorting it, and fill the rest with grey ({GREY})"
        ),
        "size": [height, width],
        "outputs": {
            "boxes": "[N,B,4]: x1, y1, x2, y2 in the input's pixels",
            "scores": f"[N,B,{len(detector.classes)}] in 0-1, before NMS",
        },
        "classes": detector.classes,
    }
    examples = np.random.default_rng(0).random((3, 3, height, width), np.float32)
    return export_model(Decoded(detector), examples, out, about)
