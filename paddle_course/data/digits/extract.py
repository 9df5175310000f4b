"""From a photo or a drawing to the 28x28 pictures that MNIST's makers would have made of it."""

from dataclasses import dataclass

import cv2
import numpy as np

from paddle_course.data.digits.framing import frame, with_mnist_pen
from paddle_course.data.digits.ink import dark_on_light
from paddle_course.data.digits.layout import rows_of_digits
from paddle_course.data.digits.marks import Mark, find_marks
from paddle_course.data.digits.ruling import erase_ruling
from paddle_course.data.pictures.images import PictureSource, read_picture, shrink, upright_size
from paddle_course.errors import CourseError

# A picture's longer side, in pixels: when it is searched, at the least, and for a closer look.
WORKING_SIDE, MIN_SIDE, CLOSE_UP_SIDE = 800, 140, 3000
MIN_CLEAR_HEIGHT = 24  # smaller digits get a closer look, if the picture has more pixels
MAX_DIGITS = 1000


@dataclass(frozen=True)
class Writing:
    """The marks of a picture that may be digits."""

    rows: list[list[Mark]]
    pieces: list[Mark]
    """All the marks as they were found, before any was joined to another or left out."""
    picture: np.ndarray
    """[H,W,3], shrunk to WORKING_SIDE."""
    size: tuple[int, int]
    """The width and height of the original."""
    origin: np.ndarray
    zoom: np.ndarray
    """A mark's (x, y) is at origin + zoom * (x, y) in the original."""

    def box_of(self, mark: Mark) -> tuple[int, ...]:
        corners = self.origin + self.zoom * mark.box.reshape(2, 2)
        return tuple(round(value) for value in corners.ravel())


def find_writing(source: PictureSource, name: str) -> Writing:
    """Search a file, a PIL image or an array. Small writing is searched again from closer by."""
    picture, size = read_picture(source, WORKING_SIDE), upright_size(source)
    rows, pieces, searched = _search(picture, name)
    boxes = np.array([mark.box for row in rows for mark in row])
    height = np.median(boxes[:, 3] - boxes[:, 1])
    if height >= MIN_CLEAR_HEIGHT or max(size) < 1.2 * WORKING_SIDE:
        return Writing(rows, pieces, picture, size, np.zeros(2), np.divide(size, searched))

    large = read_picture(source, CLOSE_UP_SIDE)
    margin = WORKING_SIDE / 7  # enough of the paper to know its ruling by
    corners = [boxes[:, :2].min(axis=0) - margin, boxes[:, 2:].max(axis=0) + margin]
    shares = np.clip(np.divide(corners, searched), 0, 1)
    (left, top), (right, bottom) = np.rint(shares * large.shape[1::-1]).astype(int)
    rows, pieces, searched = _search(shrink(large[top:bottom, left:right], 2 * WORKING_SIDE), name)
    start, end = shares * size
    return Writing(rows, pieces, picture, size, start, (end - start) / searched)


def _search(picture: np.ndarray, name: str) -> tuple[list[list[Mark]], list[Mark], tuple[int, ...]]:
    """The rows and pieces in [H,W,3], and the (width, height) that their places refer to."""
    zoom = MIN_SIDE / max(picture.shape[:2])
    if zoom > 1:
        picture = cv2.resize(picture, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC)
    pieces = []
    if min(picture.shape[:2]) >= 8:
        grey, ruling = erase_ruling(dark_on_light(picture))
        pieces = find_marks(grey, ruling)
    rows = rows_of_digits(pieces, max(picture.shape))
    if not rows:
        raise CourseError(f"{name}: no digit was found: the picture looks blank.")
    if sum(map(len, rows)) > MAX_DIGITS:
        raise CourseError(f"{name}: it has over {MAX_DIGITS:,} marks. Crop it to a part.")
    return rows, pieces, picture.shape[1::-1]


def as_mnist(mark: Mark) -> np.ndarray:
    """[28,28] in 0-1."""
    return frame(with_mnist_pen(mark.picture()))


def extract_digit(picture: np.ndarray, name: str) -> np.ndarray:
    """[H,W,3] uint8 to [28,28] in 0-1. A blank picture, or several digits, is a CourseError."""
    rows, _, _ = _search(picture, name)
    mark, *others = [mark for row in rows for mark in row]
    if others or mark.width > 2.3 * mark.height:
        raise CourseError(
            f"{name}: there seem to be several digits in it. Crop it to one, "
            "or read them all with `mnist infer`."
        )
    return as_mnist(mark)
