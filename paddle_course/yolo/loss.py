"""YOLOv3's loss: sections 2.1 and 2.2 of https://arxiv.org/abs/1804.02767.

With BCE(t, y) = -y ln sigmoid(t) - (1 - y) ln(1 - sigmoid(t)), and the targets marked by *:

    objectness = Σ BCE(to, 1 if the slot has a box, else 0)     over all slots but the ignored ones
    location   = Σ (2 - w·h) · (BCE(tx, x*) + BCE(ty, y*) + |tw - w*| + |th - h*|)
    classes    = Σ BCE(tc, 1 if c is the box's class, else 0)   for each class c

The last two sums are over the slots that have a box. The paper has squared errors for the
location; like the course, we follow PP-YOLO's baseline, https://arxiv.org/abs/2007.12099.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from paddle_course import F, Tensor, paddle
from paddle_course.yolo.anchors import ANCHORS, STRIDES, anchors_by_grid
from paddle_course.yolo.boxes import box_iou
from paddle_course.yolo.decoding import by_slot, decode_boxes
from paddle_course.yolo.targets import Targets


def yolo_loss(
    outputs: Sequence[Tensor],
    targets: Sequence[Targets],
    true_boxes: Sequence[ArrayLike],
    anchors: ArrayLike = ANCHORS,
    ignore_above: float = 0.7,
    location_weight: float = 1.0,
) -> Tensor:
    """Summed over the slots of all three grids, and averaged over the pictures."""
    total = 0
    grids = zip(outputs, targets, anchors_by_grid(anchors), STRIDES, strict=True)
    for output, target, priors, stride in grids:
        slots = by_slot(output)  # [5+C,N,A,H,W]
        predicted = decode_boxes(slots.detach(), priors, stride).numpy()
        ignored = ignore_mask(predicted, true_boxes, ignore_above)
        total += grid_loss(slots, target, ignored, location_weight)
    return total / len(true_boxes)


def ignore_mask(
    predicted: np.ndarray, true_boxes: Sequence[ArrayLike], threshold: float
) -> np.ndarray:
    """[N,A,H,W]: slots whose box is nearly right. They are not blamed for seeing an object."""
    overlaps = [
        box_iou(np.asarray(true, np.float32), boxes).max(axis=0, initial=0)
        for boxes, true in zip(predicted, true_boxes, strict=True)
    ]
    return np.reshape(overlaps, predicted.shape[:-1]) > threshold


def grid_loss(
    slots: Tensor, target: Targets, ignored: np.ndarray, location_weight: float
) -> Tensor:
    slots = slots.flatten(1)  # a column for each slot: [5+C, N·A·H·W]
    has_box = target.objectness > 0
    counts = paddle.to_tensor((has_box | ~ignored).ravel(), "float32")
    objectness = (counts * bce(slots[4], target.objectness.ravel())).sum()
    if not has_box.any():
        return objectness

    # Only the M slots that have a box learn where it is, and what it is.
    predicted = slots.index_select(paddle.to_tensor(np.flatnonzero(has_box)), axis=1)  # [5+C,M]
    true_location = np.moveaxis(target.location, 2, 0)[:, has_box]  # [4,M]
    true_classes = np.moveaxis(target.classes, 2, 0)[:, has_box]  # [C,M]
    centre = bce(predicted[:2], true_location[:2])
    size = (predicted[2:4] - paddle.to_tensor(true_location[2:])).abs()
    location = (paddle.to_tensor(target.weight[has_box]) * (centre + size).sum(axis=0)).sum()
    classes = bce(predicted[5:], true_classes).sum()
    return objectness + location_weight * location + classes


def bce(logits: Tensor, wanted: np.ndarray) -> Tensor:
    """Binary cross-entropy, for each element."""
    return F.binary_cross_entropy_with_logits(logits, paddle.to_tensor(wanted), reduction="none")
