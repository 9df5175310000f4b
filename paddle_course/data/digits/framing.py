"""MNIST's own convention: a digit fits 20x20, and its centre of mass is the middle of 28x28."""

import cv2
import numpy as np

THINNEST, FATTEST = 0.11, 0.19  # MNIST's usual strokes, as shares of the digit's size


def with_mnist_pen(ink: np.ndarray) -> np.ndarray:
    """Thicken a hairline, which would vanish at 20x20, or thin a very fat stroke."""
    zoom = 80 / max(ink.shape)
    if zoom > 1:  # so that whole pixels are fine enough steps
        ink = cv2.resize(ink, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_LINEAR)
    ink = cv2.copyMakeBorder(ink, *[max(ink.shape) // 14] * 4, cv2.BORDER_CONSTANT)
    solid = (ink > 0.5).astype(np.uint8)
    size = max(cv2.boundingRect(solid)[2:])
    outlines, _ = cv2.findContours(solid, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
    length = sum(cv2.arcLength(outline, True) for outline in outlines) / 2  # a stroke has two sides
    width = cv2.countNonZero(solid) / max(length, 1)
    if width < THINNEST * size:
        distance = cv2.distanceTransform(1 - solid, cv2.DIST_L2, 3)
        return np.clip((THINNEST * size - width) / 2 + 1 - distance, ink, 1)
    across = 2 * round(max(width - FATTEST * size, 0) / 2) + 1
    return cv2.erode(ink, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (across, across)))


def frame(ink: np.ndarray) -> np.ndarray:
    """Ink [H,W] in 0-1, of any size, to [28,28]. The digit keeps its shape."""
    left, top, width, height = cv2.boundingRect((ink > 0.25 * ink.max()).astype(np.uint8))
    framed = np.zeros((28, 28), np.float32)
    if not width:
        return framed
    size = [max(1, round(20 * side / max(width, height))) for side in (width, height)]
    digit = cv2.resize(
        ink[top : top + height, left : left + width], size, None, 0, 0, cv2.INTER_AREA
    )
    centre_x = np.average(np.arange(size[0]), weights=digit.sum(axis=0))
    centre_y = np.average(np.arange(size[1]), weights=digit.sum(axis=1))
    x = min(max(round(14 - centre_x), 0), 28 - size[0])
    y = min(max(round(14 - centre_y), 0), 28 - size[1])
    framed[y : y + size[1], x : x + size[0]] = digit
    return np.minimum(framed, 1)
