"""Scenes made of MNIST's digits: something to detect that needs no download."""

import math

import cv2
import numpy as np

from paddle_course.data.boxes.scenes import Scene
from paddle_course.data.digits.mnist_files import Examples

SIDE = 128


def digit_scenes(digits: Examples, count: int, seed: int, tries: int = 6) -> list[Scene]:
    """Each scene has up to `tries` digits: one that would touch another is left out."""
    rng = np.random.default_rng(seed)
    return [_scene(digits[rng.integers(len(digits), size=tries)], rng) for _ in range(count)]


def _scene(digits: Examples, rng: np.random.Generator) -> Scene:
    """Light digits of 18 to 48 pixels, on dark clouds."""
    clouds = rng.integers(0, 110, (4, 4, 3), np.uint8)
    picture = cv2.resize(clouds, (SIDE, SIDE), interpolation=cv2.INTER_CUBIC)
    boxes, labels, is_taken = [], [], np.zeros((SIDE, SIDE), bool)
    for image, label in zip(digits.images, digits.labels, strict=True):
        left, top, width, height = cv2.boundingRect(image)
        zoom = math.exp(rng.uniform(math.log(18), math.log(48))) / max(width, height)
        ink = cv2.resize(image[top : top + height, left : left + width], None, fx=zoom, fy=zoom)
        y, x = (rng.integers(SIDE - side + 1) for side in ink.shape)
        place = np.s_[y : y + ink.shape[0], x : x + ink.shape[1]]
        if not is_taken[place].any():
            is_taken[place], behind = True, picture[place]
            behind[:] = behind + ink[..., None] / 255 * (rng.uniform(160, 255, 3) - behind)
            boxes.append([x, y, x + ink.shape[1], y + ink.shape[0]])
            labels.append(label)
    return Scene(picture, np.array(boxes, float), np.array(labels))
