"""A picture classifier as a file that other programs can run."""

import numpy as np

from paddle_course.classify.lesson import open_classifier
from paddle_course.files import PathLike
from paddle_course.options import Net
from paddle_course.runs.export import Exported, export_model
from paddle_course.runs.trained import ModelSource

PREPROCESSING = {
    "photo": "turn it upright, and squeeze it to {side}x{side}, averaging the pixels",
    "crop": "turn it upright, resize the shorter side to {larger}, and crop {side}x{side}",
    "digit": "light ink on black, fitted into 20x20 and centred by its mass",
    "on black": "light on black, padded to a square, and resized to {side}x{side}",
}


def export(model: ModelSource = None, out: PathLike | None = None, net: Net = None) -> Exported:
    """Write `out` as ONNX if it ends in .onnx, and otherwise in Paddle's inference format."""
    classifier, run = open_classifier(model, net)
    channels, side, _ = classifier.shape
    steps = PREPROCESSING[run.details["preparation"]["style"]]
    colours = "RGB" if channels == 3 else "grey"
    about = {
        "lesson": "classify",
        "input": f"float32 [N,{channels},{side},{side}] in 0-1, {colours}",
        "preprocessing": steps.format(side=side, larger=round(side * 256 / 224)),
        "size": side,
        "channels": channels,
        "outputs": {"logits": f"[N,{len(classifier.classes)}]: their softmax is the probabilities"},
        "classes": classifier.classes,
    }
    examples = np.random.default_rng(0).random((3, *classifier.shape), np.float32)
    return export_model(classifier, examples, out, about)
