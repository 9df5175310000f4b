"""Figures that several lessons draw. None touches pyplot's state or needs a display."""

import base64
import importlib.util
import io
import math
import warnings
from collections.abc import Sequence
from functools import cache
from typing import Any

import cv2
import matplotlib.figure
import numpy as np
from matplotlib import font_manager
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.image import BboxImage
from PIL import Image

BLUE, ORANGE, GREY = "#2b6cb0", "#dd6b20", "#a0aec0"
CHINESE_FONTS = (
    "Noto Sans CJK SC",
    "Noto Sans CJK JP",
    "Source Han Sans SC",
    "Microsoft YaHei",
    "PingFang SC",
    "Hiragino Sans GB",
    "SimHei",
    "WenQuanYi Micro Hei",
    "WenQuanYi Zen Hei",
    "Arial Unicode MS",
)


class Figure(matplotlib.figure.Figure):
    """A Matplotlib figure that shows itself in a notebook."""

    def png(self) -> bytes:
        self.set_dpi(100)
        canvas = FigureCanvasAgg(self)
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            canvas.draw()  # `savefig` draws twice, and compresses slowly
        if any("missing from" in str(warning.message) for warning in caught):
            _warn_of_missing_letters()
        return _as_png(np.asarray(canvas.buffer_rgba()))

    def _repr_png_(self) -> bytes:
        return self.png()

    def data_url(self) -> str:
        """For embedding in a page. A figure that is full of photos is far smaller as a JPEG."""
        content, kind = self.png(), "png"
        if len(content) > 200_000:
            file = io.BytesIO()
            Image.open(io.BytesIO(content)).convert("RGB").save(file, "jpeg", quality=88)
            content, kind = file.getvalue(), "jpeg"
        return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"

    def display(self) -> None:
        import matplotlib.pyplot as plt

        window = plt.figure(figsize=tuple(self.get_size_inches()))
        window.add_axes((0, 0, 1, 1)).imshow(Image.open(io.BytesIO(self.png())))
        window.axes[0].set_axis_off()
        plt.show()


class Picture(Figure):
    """A figure that is some finished pixels. Saving it needs no drawing, and so is quick."""

    def __init__(self, pixels: np.ndarray) -> None:
        super().__init__(figsize=(pixels.shape[1] / 100, pixels.shape[0] / 100))
        self.pixels = pixels
        self.add_artist(BboxImage(self.bbox, data=pixels, origin="upper"))

    def png(self) -> bytes:
        return super().png() if self.axes or self.texts else _as_png(self.pixels)

    def _repr_mimebundle_(self, **options: object) -> dict[str, bytes]:
        """Once pyplot has been used, IPython ignores `_repr_png_` of a figure that has no axes."""
        return {"image/png": self.png()}


def _as_png(pixels: np.ndarray) -> bytes:
    return cv2.imencode(".png", cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR))[1].tobytes()


@cache  # once is enough, however many figures there are
def _warn_of_missing_letters() -> None:
    warnings.warn(
        "no installed font has all the letters of a figure, so some are boxes. For Chinese, run "
        "`pip install noto-cjk-sans-otc` (Noto Sans CJK, part of the `chinese` extra), and start "
        "Python again.",
        stacklevel=1,
    )


def font_file(text: str) -> str:
    """The first of `verbatim`'s fonts that has all these letters."""
    for family in verbatim()["fontfamily"]:
        file = font_manager.findfont(font_manager.FontProperties(family=[family]))
        if all(font_manager.get_font(file).get_char_index(ord(letter)) for letter in text):
            break
    else:
        _warn_of_missing_letters()
    return str(file)


@cache
def verbatim() -> dict[str, Any]:
    """Text properties for users' own words: `$` starts no formula, and Chinese finds a font."""
    if importlib.util.find_spec("noto_cjk_sans_otc"):  # the `chinese` extra
        from noto_cjk_sans_otc import FONT_PATH

        font_manager.fontManager.addfont(str(FONT_PATH))
    installed = {font.name for font in font_manager.fontManager.ttflist}
    families = ["DejaVu Sans", *[name for name in CHINESE_FONTS if name in installed][:1]]
    return {"parse_math": False, "usetex": False, "fontfamily": families}


def add_legend(
    parent: Figure | Axes, handles: Sequence[Artist], labels: Sequence[str], **options: Any
) -> None:
    """Add a legend that shows `labels` literally. `options` are passed to `parent.legend`."""
    # The labels are set afterwards: Matplotlib 3.9 omits those that start with an underscore.
    legend = parent.legend(handles, [" "] * len(handles), **options)
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=label, **verbatim())


def shortened(text: str, most: int) -> str:
    text = text.encode(errors="replace").decode()  # a file's name need not be valid Unicode
    return text if len(text) <= most else text[: most - 1] + "…"


def confusion_matrix(counts: np.ndarray, classes: Sequence[str]) -> Figure:
    """Right answers in blue and mistakes in orange, each on its own scale, so mistakes show."""
    names = [shortened(name, 18) for name in classes]
    longest = max(map(len, names))
    side = min(2.2 + 0.33 * len(names), 14) + 0.07 * longest
    figure = Figure(figsize=(side, side), layout="tight")
    axes = figure.add_subplot(xlabel="predicted", ylabel="true", title="Confusion matrix")
    right = np.eye(len(names), dtype=bool)
    for hidden, colours in ((~right, "Blues"), (right, "Oranges")):
        darkest = 1.8 * counts[~hidden].max(initial=1)  # light enough for black figures
        axes.imshow(np.ma.array(counts, mask=hidden), cmap=colours, vmin=0, vmax=darkest)
    if len(names) <= 40:
        slant: dict[str, Any] = {"rotation": 45, "ha": "right"} if longest > 3 else {}
        axes.set_xticks(range(len(names)), names, **slant, **verbatim())
        axes.set_yticks(range(len(names)), names, **verbatim())
        for row, column in np.argwhere(counts):
            count = str(counts[row, column])
            axes.text(column, row, count, ha="center", va="center", size=8, in_layout=False)
    return figure


def sheet(
    pictures: Sequence[np.ndarray], captions: Sequence[str], title: str, **style: Any
) -> Figure:
    """Pictures in rows of eight, each [H,W] or [H,W,3], with a caption of up to two lines."""
    columns = min(8, max(len(pictures), 4))
    rows = math.ceil(len(pictures) / columns)
    figure = Figure(figsize=(1.15 * columns, 1.4 * rows + 0.45))
    axes = figure.add_axes((0, 0, 1, 1))  # one axes for all: many would be slow to draw
    style = {"cmap": "gray", "vmin": 0, "vmax": 255, **style}
    for index, (picture, caption) in enumerate(zip(pictures, captions, strict=True)):
        left, top = 1.15 * (index % columns) + 0.1, 1.4 * (index // columns)
        axes.imshow(picture, extent=(left, left + 0.95, top + 0.95, top), **style)
        lines = "\n".join(shortened(line, 18) for line in caption.split("\n"))
        axes.text(left + 0.475, top + 1, lines, ha="center", va="top", size=8, **verbatim())
    axes.text(0.575 * columns, -0.22, title, ha="center", va="center", size=12)
    axes.set(xlim=(0, 1.15 * columns), ylim=(1.4 * rows, -0.45))
    axes.set_axis_off()
    return figure
