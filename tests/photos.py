"""Made-up photos of digits, as learners take them. `python tests/photos.py DIR` writes samples."""

import sys
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from paddle_course.data.digits.mnist_files import read_mnist


def stroke(digit, height, pen=None):
    """One of MNIST's 28x28 redrawn `height` pixels tall, in 0-1. `pen` is a share of the height."""
    large = cv2.resize(np.pad(digit, 2), None, fx=12, fy=12, interpolation=cv2.INTER_CUBIC)
    ink = (cv2.GaussianBlur(large, (0, 0), 5) > 110).astype(np.uint8)
    if pen:
        away = cv2.distanceTransform(1 - skeleton(ink), cv2.DIST_L2, 5)
        ink = (away <= pen * 120).astype(np.uint8)
    left, top, width, tall = cv2.boundingRect(ink)
    ink = ink[top : top + tall, left : left + width].astype(np.float32)
    size = (max(1, round(width * height / tall)), height)
    return cv2.resize(
        ink, size, interpolation=cv2.INTER_AREA if height < tall else cv2.INTER_LINEAR
    )


def skeleton(ink):
    """Zhang and Suen's thinning."""
    ink, before = ink.copy(), None
    while before is None or (ink != before).any():
        before = ink.copy()
        for a, b in (((0, 2, 4), (2, 4, 6)), ((0, 2, 6), (0, 4, 6))):
            ys, xs = np.nonzero(ink > cv2.erode(ink, None))
            steps = [(-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1)]
            around = np.array([ink[ys + dy, xs + dx] for dy, dx in steps])
            is_simple = (np.roll(around, -1, axis=0) > around).sum(axis=0) == 1
            is_spare = (around.sum(axis=0) >= 3) & (around.sum(axis=0) <= 6) & is_simple
            is_spare &= ~around[list(a)].all(axis=0) & ~around[list(b)].all(axis=0)
            ink[ys[is_spare], xs[is_spare]] = 0
    return ink


def photo(
    digits,
    size=(480, 640),
    height=0.5,
    at=(0.5, 0.5),
    pen=0.04,
    ink=(30, 30, 60),
    paper=(235, 232, 222),
    lines=None,
    squared=False,
    spacing=0.11,
    tilt=0,
    shadow=None,
    specks=0,
    table=None,
    box=False,
    grain=0,
    blur=0,
    seed=0,
):
    """[H,W,3] uint8. `digits` are set side by side; `at` is (x, y) within the room that is left."""
    random = np.random.default_rng(seed)
    rows, columns = size or (200, 0)
    marks = [stroke(digit, round(rows * (height if size else 1)), pen) for digit in digits]
    marks = [np.pad(mark, [(0, 0), (len(mark) // 5 * bool(k), 0)]) for k, mark in enumerate(marks)]
    written = np.hstack(marks) if marks else np.zeros((1, 1), np.float32)
    columns = max(columns, written.shape[1], rows // 3)
    picture = np.full((rows, columns, 3), paper, np.uint8)
    turn = cv2.getRotationMatrix2D((columns / 2, rows / 2), tilt, 1)

    def turned(points):
        return np.rint(np.c_[points, np.ones(len(points))] @ turn.T).astype(np.int32)

    if lines:
        far, thickness = 2 * max(rows, columns), max(1, rows // 240)
        for place in np.arange(-far + random.uniform(0, rows), far, spacing * rows):
            across, down = [(-far, place), (far, place)], [(place, -far), (place, far)]
            for ends in [across, down] if squared else [across]:
                cv2.line(picture, *turned(ends), lines, thickness, cv2.LINE_AA)
    corners = np.array([(0.08, 0.07), (0.92, 0.07), (0.92, 0.93), (0.08, 0.93)]) * (columns, rows)
    if box:
        cv2.polylines(picture, [turned(corners)], True, ink, 3, cv2.LINE_AA)
    for _ in range(specks):
        centre = (random.random(2) * (columns, rows)).astype(int)
        cv2.circle(picture, centre, int(random.integers(1, 4)), ink, -1, cv2.LINE_AA)

    top, left = (np.array(at[::-1]) * (np.array((rows, columns)) - written.shape)).astype(int)
    cover = np.zeros((rows, columns, 1), np.float32)
    cover[top : top + len(written), left : left + written.shape[1], 0] = written
    picture = picture * (1 - cover) + np.float32(ink) * cover
    if table:
        sheet = cv2.fillPoly(np.zeros((rows, columns), np.uint8), [turned(corners)], 1)
        wood = cv2.resize(random.normal(0, 10, (rows // 6, 8)), (columns, rows))[..., None]
        picture = np.where(sheet[..., None], picture, table + wood)
    y, x = np.mgrid[:rows, :columns] / np.array([rows, columns])[:, None, None]
    if shadow == "gradient":
        picture *= (1 - 0.45 * x - 0.2 * y)[..., None]
    elif shadow == "edge":
        picture *= (1 - 0.5 / (1 + np.exp(-80 * (x + 0.4 * y - 0.7))))[..., None]
    elif shadow == "hand":
        picture *= (1 - 0.5 * np.exp(-((((x - 0.6) / 0.13) ** 2 + ((y - 0.8) / 0.4) ** 2) ** 2)))[
            ..., None
        ]
    if blur:
        picture = cv2.GaussianBlur(picture, (0, 0), blur)
    if grain:
        picture = picture + random.normal(0, grain, (rows, columns, 1))
    return np.clip(picture, 0, 255).astype(np.uint8)


BLUE_LINES, PENCIL, WOOD = (150, 180, 220), (125, 125, 130), (95, 62, 40)
SCENES = {
    "plain": {},
    "light on dark": {"ink": (250, 250, 250), "paper": (5, 5, 5)},
    "chalk": {"ink": (210, 215, 205), "paper": (40, 70, 55), "grain": 6, "shadow": "gradient"},
    "yellow on white": {"ink": (250, 230, 20), "paper": (255, 255, 255)},
    "red on green, equally bright": {"ink": (220, 60, 60), "paper": (40, 150, 60)},
    "faint pencil": {"ink": (185, 185, 185), "paper": (215, 213, 208), "pen": 0.02, "grain": 3},
    "hairline": {"pen": 0.002, "height": 0.7},
    "fat": {"pen": 0.2, "height": 0.85, "size": (300, 300)},
    "small, in a corner": {"height": 0.09, "at": (0.07, 0.9), "pen": 0.07, "grain": 3},
    "touching the edge": {"at": (0, 1)},
    "cropped tight": {"size": None, "pen": 0.08},
    "cropped tight and fat": {"size": None, "pen": 0.17, "ink": (255,) * 3, "paper": (0,) * 3},
    "28 pixels": {"size": (28, 28), "height": 0.8, "pen": 0.09},
    "out of focus": {"blur": 4, "grain": 4},
    "gradient": {"shadow": "gradient", "grain": 4},
    "a shadow's edge": {"shadow": "edge", "grain": 4, "ink": PENCIL},
    "a hand's shadow": {"shadow": "hand", "grain": 3, "ink": PENCIL, "pen": 0.025},
    "ruled": {"lines": BLUE_LINES, "tilt": 3, "grain": 3},
    "ruled in black": {"lines": (30, 30, 60), "tilt": -2, "spacing": 0.2},
    "ruled, close up": {"lines": (90, 90, 110), "spacing": 0.6, "height": 0.6},
    "squared": {"lines": BLUE_LINES, "squared": True, "spacing": 0.07, "tilt": -6, "grain": 3},
    "squared, pencil": {"lines": (150,) * 3, "squared": True, "ink": PENCIL, "shadow": "gradient"},
    "squared blackboard": {
        "lines": (110,) * 3,
        "squared": True,
        "ink": (240,) * 3,
        "paper": (30,) * 3,
    },
    "specks": {"specks": 40, "grain": 3},
    "on a table": {"table": WOOD, "height": 0.35, "grain": 3},
    "askew on a table": {"table": WOOD, "tilt": 12, "height": 0.25, "ink": PENCIL, "grain": 3},
    "in a box": {"box": True, "height": 0.4},
    "everything": {
        "table": WOOD,
        "lines": BLUE_LINES,
        "shadow": "edge",
        "specks": 10,
        "tilt": 5,
        "height": 0.3,
        "grain": 4,
        "blur": 1,
    },
}

if __name__ == "__main__":
    valid = read_mnist().valid
    samples = {
        "seven.jpg": (7, "everything"),
        "three.jpg": (3, "squared"),
        "five.jpg": (5, "chalk"),
        "two.png": (2, "hairline"),
    }
    for name, (digit, scene) in samples.items():
        picture = photo([valid.images[valid.labels == digit][1]], **SCENES[scene])
        Image.fromarray(picture).save(Path(sys.argv[1], name))
