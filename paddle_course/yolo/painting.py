"""Boxes and their captions, painted into a picture."""

import threading
from collections.abc import Iterable, Sequence
from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw, ImageFont

from paddle_course.yolo.boxes import as_boxes

# Matplotlib's ten colours. Importing it would take as long as painting two hundred pictures.
COLOURS = ["#1f77b4", "#ff7f0e", "#2ca02c", "#d62728", "#9467bd"]
COLOURS += ["#8c564b", "#e377c2", "#7f7f7f", "#bcbd22", "#17becf"]
MAX_CAPTION = 24
_font_lock = threading.Lock()


def shown_side(picture: np.ndarray) -> int:
    """The longer side at which a picture's captions can be read, and it still fits a screen."""
    return min(max(*picture.shape[:2], 480), 1280)


def paint_boxes(
    picture: np.ndarray,
    boxes: ArrayLike,
    captions: Sequence[str],
    labels: Iterable[int] | None,
    longest_side: int,
    letter_size: int = 13,
    true_boxes: ArrayLike = (),
) -> np.ndarray:
    """The picture at `longest_side`, with xyxy boxes coloured by `labels`, or each in its own.

    `true_boxes` are drawn in white. Every line has a black edge, so it shows on any photo.
    """
    zoom = longest_side / max(picture.shape[:2])
    size = [max(1, round(zoom * side)) for side in picture.shape[1::-1]]
    method = cv2.INTER_AREA if zoom < 1 else cv2.INTER_LINEAR
    image = Image.fromarray(cv2.resize(picture, size, interpolation=method))
    pen = ImageDraw.Draw(image)

    def outline(corners: np.ndarray, colour: str, width: int) -> None:
        pen.rectangle((corners + np.array([-1, -1, 1, 1])).tolist(), None, "black", width + 1)
        pen.rectangle(corners.tolist(), None, colour, width)

    def zoomed(own: ArrayLike) -> np.ndarray:
        return np.sort(as_boxes(own).reshape(-1, 2, 2), axis=1).reshape(-1, 4) * zoom

    for box in zoomed(true_boxes):
        outline(box, "white", 1)
    boxes = zoomed(boxes)
    colours = [COLOURS[k % 10] for k in (range(len(boxes)) if labels is None else labels)]
    for box, colour in zip(boxes, colours, strict=True):
        outline(box, colour, 2)

    # The first, which is the best, comes last and so lies on top.
    for (left, top, _, _), colour, caption in [*zip(boxes, colours, captions, strict=False)][::-1]:
        letters = _lettering(caption, letter_size)
        wide, tall = letters.size
        x = round(max(min(left, image.width - wide), 0))
        y = round(top - tall if top >= tall else max(top, 0))
        pen.rectangle([x, y, x + wide, y + tall], colour)
        image.paste("white", (x, y), letters)
    return np.asarray(image)


@lru_cache(maxsize=2000)
def _lettering(caption: str, size: int) -> Image.Image:
    """A mask of the caption's letters. Drawing them is slow, and the same ones come again."""
    text = " ".join(caption.split())
    with _font_lock:  # Matplotlib's list of fonts serves one thread at a time
        if text.isascii() and len(text) <= MAX_CAPTION:
            font = ImageFont.load_default(size)
        else:
            from paddle_course.report.figures import font_file, shortened

            text = shortened(text, MAX_CAPTION)
            font = ImageFont.truetype(font_file(text), size)
        mask = Image.new("L", (round(font.getlength(text)) + 4, size + 4))
        ImageDraw.Draw(mask).text((2, mask.height / 2), text, 255, font, anchor="lm")
    return mask
