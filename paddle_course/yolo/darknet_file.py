"""Reading Darknet's yolov3.weights."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from paddle_course import Tensor, nn, runs
from paddle_course.data.boxes.yolo_txt import MAX_CLASSES, read_names
from paddle_course.errors import CourseError, file_errors
from paddle_course.files import PathLike, user_path
from paddle_course.report.history import History
from paddle_course.report.results import Result
from paddle_course.yolo.anchors import ANCHORS
from paddle_course.yolo.config import Config
from paddle_course.yolo.model import ConvBNLayer, Head, YOLOv3

FLOATS_FOR_COCO = 62_001_757
FLOATS_PER_CLASS = 3 * (1025 + 513 + 257)  # three anchors in each of the output convolutions
COCO_NAMES = (
    "person,bicycle,car,motorcycle,airplane,bus,train,truck,boat,traffic light,fire hydrant,"
    "stop sign,parking meter,bench,bird,cat,dog,horse,sheep,cow,elephant,bear,zebra,giraffe,"
    "backpack,umbrella,handbag,tie,suitcase,frisbee,skis,snowboard,sports ball,kite,baseball bat,"
    "baseball glove,skateboard,surfboard,tennis racket,bottle,wine glass,cup,fork,knife,spoon,"
    "bowl,banana,apple,sandwich,orange,broccoli,carrot,hot dog,pizza,donut,cake,chair,couch,"
    "potted plant,bed,dining table,toilet,tv,laptop,mouse,remote,keyboard,cell phone,microwave,"
    "oven,toaster,sink,refrigerator,book,clock,vase,scissors,teddy bear,hair drier,toothbrush"
)


@dataclass(frozen=True, repr=False)
class Imported(Result):
    classes: list[str]

    def __str__(self) -> str:
        return f"Imported YOLOv3 on Darknet-53, with {len(self.classes)} classes"

    def to_json(self) -> dict[str, Any]:
        return {"classes": self.classes}


def import_darknet(
    file: PathLike,
    names: PathLike | None = None,
    out: PathLike | None = None,
    overwrite: bool = False,
) -> runs.Run:
    """A .weights file as a run, for `evaluate` and `infer`. The usual anchors are assumed."""
    config = Config(backbone="darknet53", size=416, out=out, overwrite=overwrite)
    with runs.start(config, can_resume=False) as job:
        floats, count = _read_floats(user_path(file))
        classes = COCO_NAMES.split(",") if count == 80 else [str(k) for k in range(count)]
        classes = read_names(user_path(names)) if names else classes
        if len(classes) != count:
            raise CourseError(f"{names} has {len(classes)} names, and {file} has {count} classes.")
        model, start = YOLOv3(count), 0
        for tensor in _in_file_order(model):
            tensor.set_value(
                floats[start : (start := start + int(tensor.size))].reshape(tensor.shape)
            )
        model.eval()
        details: dict[str, Any] = {"backbone": "darknet53", "classes": classes, "set_aside": []}
        details |= {"anchors": ANCHORS, "shape": (416, 416)}
        return job.finish(model, History(), Imported(classes), **details)


def _read_floats(path: Path) -> tuple[np.ndarray, int]:
    """The header is three int32 of version, then the pictures seen: an int64 from version 0.2."""
    with file_errors(path), path.open("rb") as file:
        major, minor, _ = struct.unpack("<3i", file.read(12).ljust(12, b"\0"))
        header = 20 if 10 * major + minor >= 2 else 16
        size = path.stat().st_size
        extra, odd = divmod(size - header - 4 * FLOATS_FOR_COCO, 4 * FLOATS_PER_CLASS)
        if odd or not 0 < 80 + extra <= MAX_CLASSES or not 0 <= 10 * major + minor < 100:
            raise CourseError(
                f"{path}: it has {size:,} bytes, and yolov3.weights has 248,007,048. It is cut "
                "off, or it holds another network, such as YOLOv3-tiny or the backbone alone."
            )
        file.seek(header)
        floats = np.fromfile(file, "<f4")
    if not np.isfinite(floats).all():
        raise CourseError(f"{path}: some of its weights are not finite.")
    return floats, 80 + extra


def _in_file_order(layer: nn.Layer) -> Iterator[Tensor]:
    if isinstance(layer, ConvBNLayer):
        norm = layer.norm
        scale, bias, mean, variance = norm.parameters()
        yield from (bias, scale, mean, variance, layer.conv.weight)
        return
    for child in layer.children():
        yield from _in_file_order(child)
    if isinstance(layer, Head):
        yield from (layer.out.bias, layer.out.weight)
