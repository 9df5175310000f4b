"""Anchors: the shapes that predictions start from."""

import numpy as np
from numpy.typing import ArrayLike

from paddle_course.errors import CourseError
from paddle_course.yolo.boxes import as_boxes, shape_iou, xywh_to_xyxy

ANCHORS = (
    *((10, 13), (16, 30), (33, 23)),
    *((30, 61), (62, 45), (59, 119)),
    *((116, 90), (156, 198), (373, 326)),
)
"""YOLOv3's (width, height) for 416 pixels, smallest first."""
STRIDES = (32, 16, 8)
"""A cell's side in each grid, coarsest first."""


def anchors_by_grid(anchors: ArrayLike) -> np.ndarray:
    """Nine anchors, smallest first, as [grid, 3, 2]: the coarsest grid gets the largest."""
    sizes = np.asarray(anchors, float)
    if sizes.size != 18 or not (sizes > 0).all():
        raise CourseError("The anchors are nine positive (width, height) pairs, smallest first.")
    return sizes.reshape(3, 3, 2)[::-1]


def make_anchors(
    center: ArrayLike, size: ArrayLike, scales: ArrayLike, ratios: ArrayLike
) -> np.ndarray:
    """One xyxy box for each scale and each ratio k = H/W, ratios varying fastest.

    A scale multiplies both sides of `size` (w, h). A ratio keeps the area: W = √(wh/k), H = √(whk).
    """
    areas = np.prod(np.asarray(size, float)) * np.asarray(scales, float).reshape(-1, 1) ** 2
    ratios = np.asarray(ratios, float).reshape(1, -1)
    if (ratios <= 0).any() or (areas < 0).any():
        raise CourseError("An anchor's size and ratios must be positive.")
    sizes = np.stack([np.sqrt(areas / ratios), np.sqrt(areas * ratios)], axis=-1).reshape(-1, 2)
    return xywh_to_xyxy(np.hstack([np.broadcast_to(np.asarray(center), sizes.shape), sizes]))


def grid_anchors(image_size: tuple[int, int], stride: int, sizes: ArrayLike) -> np.ndarray:
    """The anchors `sizes` [A,2] at the middle of each cell of a (height, width): xyxy [A,H,W,4]."""
    rows, columns = np.mgrid[: image_size[0] // stride, : image_size[1] // stride]
    centres = (np.stack([columns, rows], axis=-1) + 0.5) * stride  # x goes with the column
    parts = np.broadcast_arrays(centres, np.asarray(sizes, float).reshape(-1, 1, 1, 2))
    return xywh_to_xyxy(np.concatenate(parts, axis=-1))


def kmeans_anchors(boxes: ArrayLike, count: int = 9, seed: int = 0) -> np.ndarray:
    """`count` typical (width, height) of xyxy boxes, smallest first. The distance is 1 - IoU."""
    boxes = as_boxes(boxes)
    sizes = boxes[:, 2:] - boxes[:, :2]
    sizes = sizes[(sizes > 0).all(axis=1)]
    if not len(sizes) or count < 1:
        raise CourseError("k-means needs at least one anchor, and one box that has an area.")
    rng = np.random.default_rng(seed)
    centres = sizes[rng.integers(len(sizes), size=1)]
    while len(centres) < count:  # k-means++: prefer a start that is far from the others
        chances = (1 - shape_iou(sizes, centres).max(axis=1)) ** 2 + 1e-12
        centres = np.vstack([centres, rng.choice(sizes, p=chances / chances.sum())])
    for _ in range(100):
        nearest, before = shape_iou(sizes, centres).argmax(axis=1), centres.copy()
        for k in np.unique(nearest):
            centres[k] = sizes[nearest == k].mean(axis=0)
        if np.allclose(centres, before):
            break
    return centres[np.argsort(centres.prod(axis=1))]
