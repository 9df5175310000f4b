"""What the ready model learns beside MNIST: marks that are no digit, and digits in other styles.

MNIST holds only digits, so a network that has seen nothing else calls every mark a digit.
Each way of drawing here makes digits too, or the network would learn to refuse the way of drawing.
"""

from collections.abc import Callable
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from paddle_course.data.digits.framing import frame, with_mnist_pen
from paddle_course.data.digits.mnist_files import Examples
from paddle_course.mnist.ready import NO_DIGIT, TOUCHING

# Pen strokes. "00-90" goes from (x=0, y=0) to (9, 0), and y points down. Corners within a stroke
# are rounded, and a space lifts the pen.
DRAWN_DIGITS = [
    ["50-00-09-99-90-50", "60-11-08-59-97-91-30", "40-03-07-49-97-92-40"],
    [
        "40-49",
        "13-50 50-59",
        "12-50 50-59 19-99",
        "04-70 70-69",
        "06-70 70-79",
        "22-50 50-49 09-89",
    ],
    [
        "02-20-80-84-09 09-99",
        "13-10-70-65-09 09-98",
        "01-60-84-39-08-26-99",
        "02-40-82 82-09 09-99",
    ],
    ["01-50-92-34 34-95-98-49-08", "00-80 80-34 34-94-99-08", "10-80-84-24 24-94-99-09"],
    ["60-06 06-96 60-69", "20-05 05-95 71-79", "00-05 05-85 80-89", "40-06 06-96 53-59"],
    ["90-10 10-14 14-93-99-08", "80-00 00-04 04-84-89-09", "90-20 20-05 05-53-96-79-19"],
    ["70-21-06-19-89-95-44-17", "60-04-09-99-95-05", "80-10-09-79-85-35-39"],
    ["00-90 90-39", "00-80 80-49 25-95", "02-00 00-90 90-69", "00-70 70-29 05-95", "00-90 90-89"],
    ["50-00-03-96-99-09-06-93-90-50", "44-04-00-90-94-44 44-04-09-99-94-44"],
    ["81-40-01-04-64-81 81-89", "92-70-00-05-75-92 92-99-08", "82-60-00-04-84 80-85-29"],
]
DRAWN_OTHERS = {
    "A": "09-40 40-99 26-76, 09-10-80-99 05-95", "B": "00-09 00-80-84-04 04-94-99-09",
    "C": "91-20-05-29-98", "D": "00-09 00-92-97-09", "E": "00-09 00-90 04-74 09-99",
    "F": "00-09 00-90 04-74", "G": "91-20-05-29-99-95 55-95", "H": "00-09 90-99 05-95",
    "J": "20-90 60-69-19-06", "K": "00-09 80-05 05-99", "L": "00-09 09-99",
    "M": "09-10 10-46 46-80 80-99", "N": "09-00 00-99 99-90", "P": "00-09 00-90-95-05",
    "Q": "50-00-08-88-80-50 56-99", "R": "00-09 00-90-94-04 04-99", "T": "00-90 40-49",
    "U": "00-09-99-90", "V": "00-49 49-90", "W": "00-29 29-43 43-79 79-90", "X": "00-99 90-09",
    "Y": "00-44 90-44 44-49", "a": "71-10-08-58-71 71-78-99", "d": "75-14-09-69-76 70-79",
    "e": "05-85-70-00-09-98", "f": "81-50-31-39 04-74", "h": "00-09 06-43-84-89",
    "k": "00-09 63-06 06-79", "m": "00-09 03-40-49 43-90-99", "n": "00-09 03-40-91-99",
    "r": "00-09 03-40-91", "t": "40-39-88 03-83", "u": "00-09-59-76 70-78-99", "y": "00-45 90-19",
    "plus": "04-94 40-49", "minus": "05-95", "equals": "03-93 06-96", "tick": "05-39 39-90",
    "less than": "90-05 05-99", "hash": "30-29 70-69 03-93 06-96", "wave": "05-20-45-69-95",
    "arrow": "05-95 62-95 68-95",
    "triangle": "09-40 40-99 09-99, 09-90 90-99 09-99, 00-90 90-49 49-00",
    "square": "00-90 90-99 99-09 09-00", "diamond": "40-94 94-49 49-04 04-40",
    "star": "19-40 40-89 89-03 03-93 93-19", "heart": "43-20-01-04-49 43-70-91-94-49",
    "house": "04-40 40-94 04-94 14-19 19-89 89-84", "chair": "10-19 15-85 85-89",
    "spiral": "55-44-36-67-73-32-04-19-89-93", "face": "50-00-09-99-90-50 33-34 63-64 26-48-76",
    "moon": "70-10-05-19-79 70-44-46-79",
    "stick figure": "40-20-23-63-60-40 43-46 14-74 46-19 46-79",
}  # fmt: skip
# Letters that people write like a digit, such as O, l, S and Z, are left out.
LETTERS = "AABCDEEFFGHHJKKLMNPQRTUVWXXYacdefhkmnprtuvwxy#%&*+=@<?ΓΔΛΞΠΣΦΨΩαλμπψωДЖИЛФЦШЮЯ"
SYMBOLS = [*range(0x2600, 0x2670), *range(0x2701, 0x2705), *range(0x2729, 0x274B)]  # ☀ ☂ ☺ ✿
FONTS = ["DejaVuSans", "DejaVuSans-Oblique", "DejaVuSansMono", "DejaVuSerif", "STIXGeneralItalic"]
SIDE = 64  # marks are drawn about this large, and then shrunk


def with_made_up_marks(digits: Examples, rng: np.random.Generator) -> Examples:
    """`digits`, and for every ten of them about seven made-up examples."""
    kinds = [_drawn_digit, _drawn_other, _printed, _character, _doodle, _blot, _turned, _touching]
    shares = np.array([8, 8, 6, 4, 4, 2, 2, 7])
    chosen = rng.choice(len(kinds), round(0.7 * len(digits)), p=shares / shares.sum())
    images, labels = np.empty((len(chosen), 28, 28), np.uint8), np.empty(len(chosen), np.int64)
    for row, kind in enumerate(chosen):
        ink, labels[row] = kinds[kind](digits, rng)
        images[row] = 255 * frame(with_mnist_pen(ink))
    return Examples(np.concatenate([digits.images, images]), np.append(digits.labels, labels))


Made = tuple[np.ndarray, int]
"""Ink [H,W] in 0-1, and its label."""


def _drawn_digit(digits: Examples, rng: np.random.Generator) -> Made:
    digit = int(rng.integers(10))
    return _draw(_strokes(rng.choice(DRAWN_DIGITS[digit]), rng), rng.uniform(0.4, 0.95), rng), digit


def _drawn_other(digits: Examples, rng: np.random.Generator) -> Made:
    strokes = _strokes(rng.choice(",".join(DRAWN_OTHERS.values()).split(",")), rng)
    return _draw(strokes, rng.uniform(0.55, 1.3), rng), NO_DIGIT


def _printed(digits: Examples, rng: np.random.Generator) -> Made:
    font, label, kind = str(rng.choice(FONTS)), NO_DIGIT, rng.random()
    if kind < 0.2:
        label = int(rng.integers(10))
        text = str(label)
    elif kind < 0.7:  # a letter, or a short word
        text = "".join(rng.choice(list(LETTERS), rng.choice([1, 1, 1, 1, 2, 3])))
    else:
        font, text = FONTS[0], chr(rng.choice(SYMBOLS))
    image = Image.new("L", (SIDE * (len(text) + 1), 2 * SIDE))
    ImageDraw.Draw(image).text((8, 8), text, 255, _font(font))
    return np.asarray(image.crop(image.getbbox()), np.float32) / 255, label


def _character(digits: Examples, rng: np.random.Generator) -> Made:
    """The strokes that Chinese characters are made of: across, down, sweeps, corners and hooks."""
    shapes = ["05-95", "05-94", "50-59", "50-59", "70-56-09", "20-46-99", "00-90 90-99", "33-66"]
    shapes += ["00-09 00-90 90-99 09-99", "50-59 59-27", "00-09-99-96"]
    strokes = []
    for shape in rng.choice(shapes, rng.integers(4, 10)):
        size = rng.uniform(0.35, 1, 2)
        corner = rng.uniform(0, 9 * (1 - size))
        strokes += [points * size + corner for points in _strokes(shape, rng)]
    return _draw(strokes, rng.uniform(0.8, 1.3), rng), NO_DIGIT


def _doodle(digits: Examples, rng: np.random.Generator) -> Made:
    """A scribble; a bumpy outline, like a cloud or a tree; or an outline with details."""
    kind = rng.integers(3)
    if kind == 0:
        return _draw([rng.uniform(0, 9, (rng.integers(9, 20), 2))], 1.1, rng), NO_DIGIT
    angles = np.linspace(0, 2 * np.pi, 2 * rng.integers(5, 11), endpoint=False)
    radii = rng.uniform(3.2, 4.5, len(angles))
    if kind == 1:
        radii[::2] *= rng.uniform(0.25, 0.6)
    outline = 4.5 + radii[:, None] * np.stack([np.cos(angles), np.sin(angles)], axis=1)
    strokes = [np.vstack([outline, outline[:1]])]
    for _ in range(rng.integers(3, 7) if kind == 2 else rng.integers(2)):
        strokes.append(rng.uniform(0, 9, 2) + rng.normal(0, 1.4, (rng.integers(2, 5), 2)))
    return _draw(strokes, rng.uniform(0.7, 2), rng), NO_DIGIT


def _blot(digits: Examples, rng: np.random.Generator) -> Made:
    """A ragged patch, as the shadows of a photograph leave."""
    noise = sum(
        cv2.resize(rng.standard_normal((grain, grain), np.float32), (SIDE, SIDE)) / grain**0.5
        for grain in (4, 10, 24)
    )
    _, labels = cv2.connectedComponents((noise > np.quantile(noise, 0.6)).astype(np.uint8))
    largest = 1 + np.bincount(labels.ravel())[1:].argmax()
    return _cropped((labels == largest).astype(np.float32)), NO_DIGIT


def _turned(digits: Examples, rng: np.random.Generator) -> Made:
    """Real handwriting that is no digit: a digit on its side, in a mirror, or above another."""
    changes: list[tuple[Callable[[np.ndarray], np.ndarray], tuple[int, ...]]] = [
        (np.rot90, (1, 3, 5, 8)),  # each change, and the digits that it turns into no other digit
        (np.transpose, (3, 5, 8)),
        (np.fliplr, (3, 7, 9)),
        (np.flipud, (4, 7)),
        (lambda ink: np.vstack([ink, ink]), (0, 2, 3, 4, 5, 6, 8, 9)),
    ]
    change, suitable = changes[rng.integers(len(changes))]
    while True:
        ink, digit = _handwritten(digits, rng)
        if digit in suitable:
            return np.ascontiguousarray(change(ink)), NO_DIGIT


def _touching(digits: Examples, rng: np.random.Generator) -> Made:
    """Two to four digits, each pushed to the left until it meets the one before."""
    source = _handwritten if rng.random() < 0.7 else _drawn_digit
    count = rng.choice([2, 2, 2, 2, 3, 4])
    row = np.zeros((SIDE + 24, 3 * SIDE * count), np.float32)
    for _ in range(count):
        ink = source(digits, rng)[0]
        top = rng.integers(len(row) - len(ink) + 1)
        band = row[top : top + len(ink)]
        ends = ((band > 0.5) * np.arange(band.shape[1])).max(axis=1)
        starts = np.where((ink > 0.5).any(axis=1), (ink > 0.5).argmax(axis=1), 999)
        left = max((ends - starts).max() + rng.integers(-3, 5), ends.max() - 10, 0)
        place = band[:, left : left + ink.shape[1]]
        np.maximum(place, ink, out=place)
    return _cropped(row), TOUCHING


def _handwritten(digits: Examples, rng: np.random.Generator) -> Made:
    row, zoom = rng.integers(len(digits)), rng.uniform(0.8, 1.05) * SIDE / 20
    large = cv2.resize(digits.images[row][2:-2] / np.float32(255), None, fx=zoom, fy=zoom)
    return _cropped(large), digits.labels[row]


def _strokes(shape: str, rng: np.random.Generator) -> list[np.ndarray]:
    """The [N,2] points of each stroke, by an unsteady hand. Strokes that meet still nearly do."""
    moved = rng.normal(0, 0.42, (10, 10, 2))
    strokes = [np.array([[*map(int, xy)] for xy in stroke.split("-")]) for stroke in shape.split()]
    return [xy + moved[xy[:, 0], xy[:, 1]] + rng.normal(0, 0.15, xy.shape) for xy in strokes]


def _draw(strokes: list[np.ndarray], width: float, rng: np.random.Generator) -> np.ndarray:
    """`width` is a share of the height."""
    canvas = np.zeros((2 * SIDE, 3 * SIDE), np.uint8)
    pen = int(rng.choice([2, 2, 3, 5, 7, 9, 12]))
    for points in strokes:
        for _ in range(3):  # Chaikin's corner cutting
            cuts = np.stack([3 * points[:-1] + points[1:], points[:-1] + 3 * points[1:]], 1) / 4
            points = np.vstack([points[:1], cuts.reshape(-1, 2), points[-1:]])
        pixels = (points * [width, 1] + 4) * (SIDE / 11)
        cv2.polylines(canvas, [np.rint(pixels).astype(np.int32)], False, 255, pen, cv2.LINE_AA)
    return _cropped(canvas / np.float32(255))


def _cropped(ink: np.ndarray) -> np.ndarray:
    left, top, width, height = cv2.boundingRect((ink > 0.25).astype(np.uint8))
    return ink[top : top + height, left : left + width]


@cache
def _font(name: str) -> ImageFont.FreeTypeFont:
    import matplotlib  # slow to import, and needed only to train

    return ImageFont.truetype(Path(matplotlib.get_data_path(), "fonts/ttf", f"{name}.ttf"), SIDE)
