"""Boxes and their overlap. Everything is in pixels; lists, arrays and tensors are accepted.

xyxy is (x1, y1, x2, y2), xywh is (centre x, centre y, width, height), and ltwh, COCO's form, is
(left, top, width, height).
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import ArrayLike

from paddle_course.errors import CourseError

NMS_THRESHOLD = 0.45
MAX_CANDIDATES, MAX_BOXES = 3000, 300
MIN_SCORE = 0.005
"""Fainter guesses are dropped at once, unless the threshold asks for them."""


@dataclass(frozen=True)
class Found:
    """The objects in one picture, best first: xyxy boxes [M,4], scores [M] and labels [M]."""

    boxes: np.ndarray
    scores: np.ndarray
    labels: np.ndarray


def as_boxes(boxes: ArrayLike) -> np.ndarray:
    """As a float array [...,4]. An empty list becomes [0,4]."""
    array = np.asarray(boxes)
    if not array.size and array.ndim < 2:
        return np.zeros((0, 4))
    if array.shape[-1:] != (4,) or array.dtype.kind not in "iuf":
        raise CourseError(f"Boxes are rows of 4 numbers, and these have the shape {array.shape}.")
    return array if array.dtype.kind == "f" else array.astype(float)


def xyxy_to_xywh(boxes: ArrayLike) -> np.ndarray:
    low, high = np.split(as_boxes(boxes), 2, axis=-1)
    return np.concatenate([(low + high) / 2, high - low], axis=-1)


def xywh_to_xyxy(boxes: ArrayLike) -> np.ndarray:
    centre, size = np.split(as_boxes(boxes), 2, axis=-1)
    return np.concatenate([centre - size / 2, centre + size / 2], axis=-1)


def xyxy_to_ltwh(boxes: ArrayLike) -> np.ndarray:
    low, high = np.split(as_boxes(boxes), 2, axis=-1)
    return np.concatenate([low, high - low], axis=-1)


def ltwh_to_xyxy(boxes: ArrayLike) -> np.ndarray:
    low, size = np.split(as_boxes(boxes), 2, axis=-1)
    return np.concatenate([low, low + size], axis=-1)


def box_iou(a: ArrayLike, b: ArrayLike, inclusive: bool = False) -> np.ndarray:
    """Intersection over union of each of `a` [N,4] with each of `b` [M,4], xyxy: [N,M].

    With `inclusive`, the pixels at both ends count, so a side is x2 - x1 + 1.
    """
    a, b = as_boxes(a).reshape(-1, 4), as_boxes(b).reshape(-1, 4)
    ax1, ay1, ax2, ay2 = a.T[:, :, None].copy()  # each [N,1]
    bx1, by1, bx2, by2 = b.T[:, None, :].copy()  # each [1,M]
    if inclusive:
        ax2, ay2, bx2, by2 = ax2 + 1, ay2 + 1, bx2 + 1, by2 + 1

    width = (np.minimum(ax2, bx2) - np.maximum(ax1, bx1)).clip(min=0)  # of the intersection: [N,M]
    height = (np.minimum(ay2, by2) - np.maximum(ay1, by1)).clip(min=0)
    intersection = width * height
    union = (ax2 - ax1) * (ay2 - ay1) + (bx2 - bx1) * (by2 - by1) - intersection
    return intersection / union.clip(min=1e-30)  # boxes of no area give 0


def box_iou_xywh(a: ArrayLike, b: ArrayLike) -> np.ndarray:
    """`box_iou` for boxes in centre form."""
    return box_iou(xywh_to_xyxy(a), xywh_to_xyxy(b))


def shape_iou(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The IoU of (width, height) [N,2] with [M,2] when they share a centre: [N,M]."""
    (a_width, a_height), (b_width, b_height) = a.T[:, :, None], b.T
    shared = np.minimum(a_width, b_width) * np.minimum(a_height, b_height)
    return shared / (a_width * a_height + b_width * b_height - shared)


def nms(
    boxes: ArrayLike,
    scores: ArrayLike,
    labels: ArrayLike | None = None,
    threshold: float = NMS_THRESHOLD,
    most: int | None = None,
) -> np.ndarray:
    """Non-maximum suppression: the indices of the boxes to keep, best first.

    The best box stays, and those of its class that overlap it by more than `threshold` go.
    """
    boxes = as_boxes(boxes)
    labels = np.zeros(len(boxes)) if labels is None else np.asarray(labels)
    waiting, kept = np.argsort(-np.asarray(scores, float), kind="stable"), list[int]()
    while len(waiting) and len(kept) != most:
        best, others = waiting[0], waiting[1:]
        kept.append(best)
        overlaps = box_iou(boxes[best], boxes[others])[0] > threshold
        waiting = others[~(overlaps & (labels[others] == labels[best]))]
    return np.array(kept, np.int64)


def detect(boxes: np.ndarray, scores: np.ndarray, least_score: float) -> Found:
    """One picture's boxes [P,4] and scores [P,C] to its objects, one box each."""
    flat = scores.ravel()
    best = np.flatnonzero(flat >= min(least_score, MIN_SCORE))
    best = best[np.argsort(-flat[best], kind="stable")[:MAX_CANDIDATES]]
    slots, labels = np.divmod(best, scores.shape[1])
    boxes, scores = boxes[slots], flat[best]

    # OpenCV's NMS keeps the same boxes as `nms` above, and is much quicker.
    count = np.count_nonzero(scores >= least_score)
    candidates = xyxy_to_ltwh(boxes[:count]), scores[:count], labels[:count]
    kept = np.array(cv2.dnn.NMSBoxesBatched(*candidates, 0, NMS_THRESHOLD), int)[:MAX_BOXES]

    # The boxes that NMS drops are other guesses at the same object: average them in.
    # That is box voting: Gidaris and Komodakis, 2015, https://arxiv.org/abs/1505.01749.
    agree = (box_iou(boxes[kept], boxes) > 0.55) & (labels[kept, None] == labels)
    agree[np.arange(len(kept)), kept] = True
    votes = agree * (scores + 1e-12)
    return Found(votes @ boxes / votes.sum(axis=1, keepdims=True), scores[kept], labels[kept])
