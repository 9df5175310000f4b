"""Pictures with boxes on them, for the chapters. Coordinates are pixels, with y down."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle
from numpy.typing import ArrayLike


def draw_picture(axes: Axes, picture: np.ndarray, title: str = "", stride: int = 0) -> None:
    """A color picture, or a gray one in 0-1. A `stride` adds a grid of cells of that side."""
    height, width = picture.shape[:2]
    axes.imshow(picture, cmap="gray", vmin=0, vmax=1, extent=(0, width, height, 0))
    if stride:
        axes.hlines(range(0, height, stride), 0, width, "black", linewidth=0.4, alpha=0.5)
        axes.vlines(range(0, width, stride), 0, height, "black", linewidth=0.4, alpha=0.5)
    axes.set(xlim=(0, width), ylim=(height, 0), xticks=[], yticks=[])
    axes.set_title(title, fontsize=10)


def draw_box(
    axes: Axes, box: ArrayLike, color: str, caption: str = "", line: str = "-", alpha: float = 0
) -> None:
    """An xyxy box. `line` is a line style of Matplotlib's, and `alpha` the strength of the fill."""
    x1, y1, x2, y2 = np.asarray(box, float)
    rectangle = Rectangle((x1, y1), x2 - x1, y2 - y1, linestyle=line, linewidth=1.5)
    rectangle.set(edgecolor=color, facecolor=(color, alpha))
    axes.add_patch(rectangle)
    if caption:
        tag = {"facecolor": color, "edgecolor": "none", "pad": 1}
        axes.text(x1, y1, caption, color="white", fontsize=8, va="bottom", bbox=tag)
