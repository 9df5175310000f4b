"""Drawings that several chapters use. They appear below the notebook's cell."""

import itertools
import math
from collections.abc import Mapping, Sequence

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle
from numpy.typing import ArrayLike

BLUE, ORANGE, GREEN, GRAY = "#cfe3f5", "#ffd9a8", "#cdeac0", "#eeeeee"


def show_images(images: Sequence[ArrayLike], titles: Sequence[object], columns: int = 8) -> None:
    """Pictures side by side, each [H,W] or [H,W,3]. Axes of size 1 are dropped."""
    columns, rows = min(columns, len(images)), math.ceil(len(images) / columns)
    side = min(2.0, 9 / columns)
    _, panels = plt.subplots(
        rows, columns, figsize=(side * columns, (side + 0.3) * rows), layout="constrained"
    )
    for axes in np.ravel(panels):
        axes.axis("off")
    for axes, image, title in zip(np.ravel(panels), images, titles, strict=False):
        axes.imshow(np.squeeze(np.asarray(image)), cmap="gray")
        axes.set_title(str(title), fontsize=10)
    plt.show()


def draw_table(axes: Axes, values: ArrayLike, title: str, colors: ArrayLike = BLUE) -> None:
    """A small matrix as boxes with numbers. `colors` is one color, or one for each box."""
    values = np.atleast_2d(np.asarray(values))
    for (row, column), color in np.ndenumerate(np.broadcast_to(colors, values.shape)):
        axes.add_patch(Rectangle((column, row), 1, 1, facecolor=color, edgecolor="gray"))
        axes.text(column + 0.5, row + 0.5, f"{values[row, column]:g}", ha="center", va="center")
    rows, columns = values.shape
    axes.set(xlim=(-0.1, columns + 0.1), ylim=(rows + 0.1, -0.1), aspect="equal")
    axes.set_title(title, fontsize=10)
    axes.axis("off")


def draw_flow(steps: Sequence[str], forward: Sequence[str], backward: Sequence[str] = ()) -> None:
    """Boxes in a row. `forward` labels the arrows between them, and `backward` the arrows back."""
    _, axes = plt.subplots(figsize=(min(10, 2.2 * len(steps)), 1.7 if backward else 1.1))
    box = {"boxstyle": "round,pad=0.5", "facecolor": BLUE, "edgecolor": "gray"}
    for k, step in enumerate(steps):
        axes.text(k, 0, step, ha="center", va="center", bbox=box)
    for labels, y, color in ((forward, 0.12, "black"), (backward, -0.12, "tab:red")):
        arrow = {"arrowstyle": "<-" if labels is backward else "->", "color": color}
        for k, label in enumerate(labels):
            axes.annotate("", (k + 0.7, y), (k + 0.3, y), arrowprops=arrow)
            axes.text(k + 0.5, 5 * y, label, ha="center", va="center", color=color)
    axes.set(xlim=(-0.4, len(steps) - 0.6), ylim=(-1, 1))
    axes.axis("off")
    plt.show()


def draw_network(layers: Sequence[Sequence[str]], titles: Sequence[str]) -> None:
    """Fully connected layers, from the names of their units. The name ⋮ stands for many more."""
    tallest = max(map(len, layers))
    _, axes = plt.subplots(figsize=(2.5 * len(layers), 0.5 * tallest + 0.7))
    places: list[list[tuple[int, float]]] = [[] for _ in layers]
    for k, (names, title) in enumerate(zip(layers, titles, strict=True)):
        color = BLUE if k == 0 else GREEN if k == len(layers) - 1 else ORANGE
        axes.text(k, tallest / 2 + 0.2, title, ha="center")
        for row, name in enumerate(names):
            y = (len(names) - 1) / 2 - row
            axes.text(k, y, name, ha="center", va="center", zorder=4)
            if name != "⋮":
                axes.scatter(k, y, s=620, color=color, edgecolor="gray", zorder=3)
                places[k].append((k, y))
    for before, after in itertools.pairwise(places):
        for (x1, y1), (x2, y2) in itertools.product(before, after):
            axes.plot([x1, x2], [y1, y2], color="gray", linewidth=0.7)
    axes.set(xlim=(-0.4, len(layers) - 0.6), ylim=(-tallest / 2, tallest / 2 + 0.5))
    axes.axis("off")
    plt.show()


def draw_shapes(shapes: Mapping[str, Sequence[int]]) -> None:
    """What one example becomes, layer by layer. Each shape is [C,H,W] or [D]."""
    _, axes = plt.subplots(figsize=(min(10, 1.4 * len(shapes)), 2.4))
    largest = max((shape[-1] for shape in shapes.values() if len(shape) == 3), default=1)
    for k, (name, shape) in enumerate(shapes.items()):
        if len(shape) == 3:  # a stack of feature maps, deeper where there are more channels
            width = height = 0.55 * math.sqrt(shape[-1] / largest)
            sheets, color = min(shape[0], 1 + round(math.log2(shape[0]))), BLUE
        else:
            width, height, sheets, color = 0.08, 0.08 * math.log2(2 * shape[0]), 1, ORANGE
        for offset in 0.03 * (np.arange(sheets)[::-1] - (sheets - 1) / 2):
            corner = (k - width / 2 + offset, -height / 2 + offset)
            axes.add_patch(Rectangle(corner, width, height, facecolor=color, edgecolor="gray"))
        axes.text(k, 0.55, name, ha="center", fontsize=9)
        axes.text(k, -0.65, str(list(shape)), ha="center", fontsize=9)
        if k:
            axes.text(k - 0.5, 0, "→", ha="center", va="center")
    axes.set(xlim=(-0.5, len(shapes) - 0.5), ylim=(-0.7, 0.8), aspect="equal")
    axes.axis("off")
    plt.show()
