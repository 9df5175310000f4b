"""YOLOv3's targets for one box, worked out line by line. The values are `encode_targets`'s own."""

from dataclasses import dataclass

import numpy as np

from paddle_course import yolo
from paddle_course.errors import CourseError
from paddle_course.yolo.anchors import STRIDES

SIDE = 416


@dataclass(frozen=True)
class Anchor:
    width: int
    height: int
    stride: int
    iou: float
    """With the true box, when both have the same centre."""


@dataclass(frozen=True)
class Encoding:
    box: dict[str, float]
    anchors: list[Anchor]
    best: int
    row: int
    column: int
    lines: dict[str, str]
    """Each goes into the page's element that has its key as `data-line`."""


def explain_encoding(x: float, y: float, width: float, height: float) -> Encoding:
    """For a true box with its centre at (x, y), in pixels."""
    if not (0 <= x < SIDE and 0 <= y < SIDE and 1 <= width <= SIDE and 1 <= height <= SIDE):
        raise CourseError(f"x and y go from 0 to {SIDE - 1}, and w and h from 1 to {SIDE}.")
    ious = yolo.box_iou_xywh([[x, y, width, height]], [[x, y, *size] for size in yolo.ANCHORS])[0]
    anchors = [
        Anchor(*size, stride=STRIDES[2 - index // 3], iou=float(ious[index]))
        for index, size in enumerate(yolo.ANCHORS)
    ]

    xyxy = yolo.xywh_to_xyxy([[x, y, width, height]])
    grids = yolo.encode_targets([xyxy], [[0]], (SIDE, SIDE), num_classes=1)  # coarsest first
    level = next(index for index, grid in enumerate(grids) if grid.objectness.any())
    _, slot, row, column = np.argwhere(grids[level].objectness)[0].tolist()
    offset_x, offset_y, tw, th = grids[level].location[0, slot, :, row, column]
    weight = grids[level].weight[0, slot, row, column]

    best = 3 * (2 - level) + slot
    pw, ph, stride = anchors[best].width, anchors[best].height, anchors[best].stride
    lines = {
        "anchor": f"anchor {best + 1}: pw = {pw}, ph = {ph}, stride = {stride}",
        "grid": f"{SIDE // stride} x {SIDE // stride}",
        "cx": f"floor({x:g}/{stride}) = {column}",
        "cy": f"floor({y:g}/{stride}) = {row}",
        "tx": f"{x:g}/{stride} - {column} = {offset_x:.3f}",
        "ty": f"{y:g}/{stride} - {row} = {offset_y:.3f}",
        "tw": f"ln({width:g}/{pw}) = {tw:.3f}",
        "th": f"ln({height:g}/{ph}) = {th:.3f}",
        "weight": f"2 - {width:g}*{height:g}/{SIDE}² = {weight:.3f}",
        "x": f"({column} + {offset_x:.3f}) * {stride} = {(column + offset_x) * stride:.1f}",
        "w": f"{pw} * exp({tw:.3f}) = {pw * np.exp(tw):.1f}",
    }
    box = {"x": x, "y": y, "width": width, "height": height}
    return Encoding(box, anchors, best, row, column, lines)
