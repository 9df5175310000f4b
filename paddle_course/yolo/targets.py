"""From true boxes to what each anchor of each cell should predict."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from paddle_course.errors import CourseError
from paddle_course.yolo.anchors import ANCHORS, STRIDES, anchors_by_grid
from paddle_course.yolo.boxes import as_boxes, shape_iou, xyxy_to_xywh


@dataclass
class Targets:
    """For one grid. A slot is one anchor of one cell; all is 0 in a slot that has no box."""

    objectness: np.ndarray
    """[N,A,H,W]: 1 in a slot that has a box."""
    location: np.ndarray
    """[N,A,4,H,W]: bx - cx, by - cy, ln(bw / pw), ln(bh / ph)."""
    classes: np.ndarray
    """[N,A,C,H,W]: one-hot."""
    weight: np.ndarray
    """[N,A,H,W]: 2 - w·h with w and h as shares of the picture, so small boxes count for more."""
    collisions: int = 0
    """How many claims lost their slot to another box."""


def encode_targets(
    boxes: Sequence[ArrayLike],
    labels: Sequence[ArrayLike],
    image_size: tuple[int, int],
    num_classes: int,
    anchors: ArrayLike = ANCHORS,
    also_above: float | None = None,
) -> list[Targets]:
    """xyxy [M,4] and labels [M] for each picture of a (height, width) to Targets, coarsest first.

    A box claims the cell that holds its centre, and the best of all nine anchors by IoU of shapes;
    with `also_above`, also every anchor that fits it better than that. Of two boxes that claim one
    slot, the one that fits the anchor better gets it, or else the first. Boxes of no area get none.
    """
    _check(boxes, labels, image_size, num_classes)
    height, width = image_size
    priors = anchors_by_grid(anchors).reshape(9, 2)  # three for each grid
    targets = [_empty(len(boxes), num_classes, height // s, width // s) for s in STRIDES]
    best_fit: dict[tuple[int, ...], float] = {}  # for each slot that has been claimed

    for n in range(len(boxes)):
        centred = xyxy_to_xywh(boxes[n])
        has_area = (centred[:, 2:] > 0).all(axis=1)
        centred, classes = centred[has_area], np.asarray(labels[n], int)[has_area]
        all_fits = shape_iou(centred[:, 2:], priors).tolist()  # [M,9]
        for (x, y, w, h), label, fits in zip(centred.tolist(), classes, all_fits, strict=True):
            best = max(fits)
            for k in [k for k, fit in enumerate(fits) if fit == best or fit > (also_above or 1)]:
                grid, anchor = divmod(k, 3)
                target, stride = targets[grid], STRIDES[grid]

                # The centre in cells. One on the far edge belongs to the last cell.
                bx, by = min(max(x, 0), width) / stride, min(max(y, 0), height) / stride
                column, row = min(int(bx), width // stride - 1), min(int(by), height // stride - 1)

                slot = (n, k, row, column)
                if slot in best_fit:
                    target.collisions += 1
                    if best_fit[slot] >= fits[k]:
                        continue
                best_fit[slot] = fits[k]

                tw, th = math.log(w / priors[k, 0]), math.log(h / priors[k, 1])
                target.objectness[n, anchor, row, column] = 1
                target.location[n, anchor, :, row, column] = bx - column, by - row, tw, th
                target.classes[n, anchor, :, row, column] = np.arange(num_classes) == label
                target.weight[n, anchor, row, column] = 2 - w * h / (width * height)
    return targets


def _empty(pictures: int, classes: int, rows: int, columns: int) -> Targets:
    return Targets(
        objectness=np.zeros((pictures, 3, rows, columns), np.float32),
        location=np.zeros((pictures, 3, 4, rows, columns), np.float32),
        classes=np.zeros((pictures, 3, classes, rows, columns), np.float32),
        weight=np.zeros((pictures, 3, rows, columns), np.float32),
    )


def _check(
    boxes: Sequence[ArrayLike], labels: Sequence[ArrayLike], size: tuple[int, int], classes: int
) -> None:
    if min(size) < 32 or size[0] % 32 or size[1] % 32:
        raise CourseError(f"The height and the width must be multiples of 32, not {size}.")
    corners, numbers = [as_boxes(own) for own in boxes], [np.asarray(own) for own in labels]
    if [own.shape[:-1] for own in corners] != [(own.size,) for own in numbers]:
        raise CourseError("Give one [M,4] of boxes and one [M] of labels for each picture.")
    are_finite = all(np.isfinite(own).all() for own in corners)
    if not are_finite or not all(((own >= 0) & (own < classes)).all() for own in numbers):
        raise CourseError(f"Boxes must be finite, and labels from 0 to {classes - 1}.")
