"""Pictures of boxes, anchors and grids. Each function returns a figure."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle
from numpy.typing import ArrayLike

from paddle_course.data.boxes.scenes import Scene
from paddle_course.data.pictures.images import read_picture
from paddle_course.report.figures import (
    BLUE,
    GREY,
    ORANGE,
    Figure,
    Picture,
    add_legend,
    shortened,
    verbatim,
)
from paddle_course.yolo.anchors import ANCHORS, STRIDES, anchors_by_grid, grid_anchors
from paddle_course.yolo.boxes import Found, as_boxes, box_iou, xyxy_to_ltwh
from paddle_course.yolo.painting import COLOURS, paint_boxes, shown_side
from paddle_course.yolo.targets import encode_targets

SHEET_SIDE = 250  # a picture's width in a sheet: painted larger, its lines would fade


def draw_boxes(
    picture: Any,
    boxes: ArrayLike,
    captions: Sequence[str] = (),
    labels: Sequence[int] | None = None,
) -> Figure:
    """xyxy boxes on a picture, coloured by `labels` or else each in its own colour."""
    picture = read_picture(picture)
    return Picture(paint_boxes(picture, boxes, captions, labels, shown_side(picture)))


def draw_anchors(picture: Any, anchors: ArrayLike) -> Figure:
    """The xyxy boxes of `make_anchors` on a picture, each with its width and height."""
    sizes = xyxy_to_ltwh(anchors)[:, 2:]
    return draw_boxes(picture, anchors, [f"{width:.0f} x {height:.0f}" for width, height in sizes])


def draw_iou(a: ArrayLike, b: ArrayLike) -> Figure:
    """Two xyxy boxes and what they share."""
    figure = Figure(figsize=(4, 4), layout="tight")
    axes = figure.add_subplot(aspect=1, title=f"IoU = {box_iou(a, b).item():.6f}")
    for box, colour in ((a, BLUE), (b, ORANGE)):
        _rectangle(axes, box, facecolor=(colour, 0.3), edgecolor=colour)
    axes.autoscale()
    axes.invert_yaxis()
    return figure


def draw_responsible(picture: Any, box: ArrayLike, anchors: ArrayLike = ANCHORS) -> Figure:
    """A true box, the grid and the cell that answer for it, and that cell's three anchors."""
    picture = read_picture(picture)
    shape = (32 * math.ceil(picture.shape[0] / 32), 32 * math.ceil(picture.shape[1] / 32))
    inches = np.array(picture.shape[1::-1]) * shown_side(picture) / max(picture.shape[:2]) / 100
    figure = Figure(figsize=tuple(np.maximum(inches, 0.5)))
    axes = figure.add_axes((0, 0, 1, 1))
    _show(axes, picture)
    grids = encode_targets([as_boxes(box).reshape(1, 4)], [[0]], shape, 1, anchors)
    for targets, priors, stride in zip(grids, anchors_by_grid(anchors), STRIDES, strict=True):
        for _, chosen, row, column in np.argwhere(targets.objectness):
            axes.hlines(range(0, shape[0], stride), 0, shape[1], GREY, linewidth=0.4)
            axes.vlines(range(0, shape[1], stride), 0, shape[0], GREY, linewidth=0.4)
            cell = np.array([column, row, column + 1, row + 1]) * stride
            _rectangle(
                axes, cell, color="red", alpha=0.6, label=f"cell: row {row}, column {column}"
            )
            for index, anchor in enumerate(grid_anchors(shape, stride, priors)[:, row, column]):
                best = {"linewidth": 2.5, "label": f"best anchor, on the grid of {stride} px"}
                style = best if index == chosen else {"linestyle": ":"}
                _rectangle(axes, anchor, fill=False, edgecolor=ORANGE, **style)
    _rectangle(axes, box, fill=False, edgecolor="black", linewidth=4)
    _rectangle(axes, box, fill=False, edgecolor="lime", linewidth=2, label="true box")
    axes.legend(loc="lower right", fontsize=8)
    return figure


def draw_sheet(
    pictures: Sequence[tuple[np.ndarray, np.ndarray, np.ndarray, str]],
    classes: list[str],
    title: str,
    true_boxes: Sequence[np.ndarray] = (),
) -> Figure:
    """Each is (picture, boxes, labels, caption). The legend gives the classes' colours.

    `true_boxes`, if given for each picture, are drawn in white.
    """
    columns = min(4, len(pictures))
    rows = math.ceil(len(pictures) / columns)
    aspect = float(np.clip(np.median([p.shape[0] / p.shape[1] for p, *_ in pictures]), 0.6, 1.3))
    figure = Figure(figsize=(max(2.6 * columns, 5), (2.6 * aspect + 0.25) * rows + 0.9))
    margin = 0.45 / figure.get_figheight()
    figure.subplots_adjust(0.01, margin, 0.99, 1 - 1.3 * margin, 0.03, 0.14)
    figure.suptitle(title, y=1 - 0.2 * margin)
    for number, (picture, boxes, labels, caption) in enumerate(pictures, 1):
        axes = figure.add_subplot(rows, columns, number)
        is_crowded = len(boxes) > 8 and len(classes) <= 10
        names = [] if is_crowded else [classes[k] for k in labels]
        true = true_boxes[number - 1] if true_boxes else ()
        _show(axes, paint_boxes(picture, boxes, names, labels, SHEET_SIDE, 12, true))
        axes.set_title(shortened(caption, 36), size=8, pad=2, **verbatim())
    names = classes if len(classes) <= len(COLOURS) else []
    keys = [Rectangle((0, 0), 1, 1, color=COLOURS[k]) for k in range(len(names))]
    if true_boxes:
        keys.append(Rectangle((0, 0), 1, 1, facecolor="white", edgecolor="black"))
        names = [*names, "true box"]
    if keys:
        _add_class_legend(figure, keys, names, loc="lower center", ncols=len(keys), frameon=False)
    return figure


def draw_found(examples: Sequence[tuple[Scene, Found]], classes: list[str]) -> Figure:
    pictures = []
    for scene, found in examples:
        sure = found.scores >= 0.3
        caption = f"{sure.sum()} found, {len(scene.boxes)} labelled"
        pictures.append((scene.picture, found.boxes[sure], found.labels[sure], caption))
    title = "Found in the first test pictures, with a score of 0.3 or more"
    return draw_sheet(pictures, classes, title, [scene.boxes for scene, _ in examples])


def draw_precision_recall(precision: np.ndarray, names: Sequence[str]) -> Figure:
    figure = Figure(figsize=(5, 4), layout="tight")
    axes = figure.add_subplot(xlabel="recall", ylabel="precision", xlim=(0, 1), ylim=(0, 1.02))
    axes.set_title("Precision and recall at IoU 0.5")
    lines = axes.plot(np.linspace(0, 1, 101), precision.T)
    if len(names) <= 10:
        _add_class_legend(axes, lines, names, loc="lower left", title="AP50")
    return figure


def _add_class_legend(
    parent: Figure | Axes, handles: Sequence[Artist], names: Sequence[str], **options: Any
) -> None:
    add_legend(parent, handles, [shortened(name, 24) for name in names], fontsize=8, **options)


def _show(axes: Axes, picture: np.ndarray) -> None:
    height, width = picture.shape[:2]
    axes.imshow(picture, extent=(0, width, height, 0))
    axes.set(xlim=(0, width), ylim=(height, 0))
    axes.set_axis_off()


def _rectangle(axes: Axes, box: ArrayLike, **style: Any) -> None:
    left, top, width, height = xyxy_to_ltwh(box).ravel()
    axes.add_patch(Rectangle((left, top), width, height, **style))
