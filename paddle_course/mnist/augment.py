"""Data augmentation: MNIST's digits as other hands and pens would write them."""

import cv2
import numpy as np

from paddle_course.data.digits.framing import frame

GRID = np.stack(np.meshgrid(np.arange(28), np.arange(28)), axis=-1).astype(np.float32) - 14


def augment(images: np.ndarray, labels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Images [N,28,28] in 0-255 to varied ones."""
    ink = images.astype(np.float32) / 255
    for index in np.flatnonzero(np.isin(labels, (1, 7, 9)) & (rng.random(len(ink)) < 0.15)):
        if ink[index].any():
            ink[index] = in_another_style(ink[index], labels[index], rng)
    strength = rng.random(len(ink))  # many stay nearly as they are: the network is small
    ink = warp(ink, strength, rng)
    # Another pen: a power above 1 thins the soft edge of a stroke, and one below 1 fattens it.
    power = np.exp(rng.normal(0, 0.4 * strength)).astype(np.float32)[:, None, None]
    return 255 * np.clip(ink, 0, 1) ** power


def warp(ink: np.ndarray, strength: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Turn, slant, stretch and shift each picture a little, and bend it smoothly."""
    n = len(ink)
    turn, slant, size, width = rng.normal(0, np.outer([0.14, 0.14, 0.07, 0.16], strength))
    cos, sin, wide = np.cos(turn), np.sin(turn), np.exp(width)
    matrices = np.exp(size) * np.array([[cos * wide, sin], [(slant - sin) * wide, cos]])  # [2,2,N]
    sources = GRID.reshape(-1, 2) @ matrices.transpose(2, 0, 1).astype(np.float32) + 14
    bends = rng.normal(0, 0.9, (n, 5, 5, 2)) + rng.normal(0, 0.6, (n, 1, 1, 2))  # pixels
    bends = (bends * strength[:, None, None, None]).astype(np.float32)
    warped = np.empty_like(ink)
    for picture, source, bend, target in zip(ink, sources, bends, warped, strict=True):
        source = source.reshape(28, 28, 2) + cv2.resize(bend, (28, 28), None, 0, 0, cv2.INTER_CUBIC)
        cv2.remap(picture, source, None, cv2.INTER_LINEAR, target)
    return warped


def in_another_style(ink: np.ndarray, digit: int, rng: np.random.Generator) -> np.ndarray:
    """MNIST was written in the USA. Elsewhere 1 has a flag or a foot, 7 a bar, and 9 a hook."""
    zoom = 3  # strokes are drawn on a larger copy, with room around it
    canvas = cv2.resize(np.pad(ink, 8), None, fx=zoom, fy=zoom)
    ys, xs = np.nonzero(canvas > 0.5 * canvas.max())
    height = np.ptp(ys)
    pen = max(2, round(rng.uniform(1.7, 2.8) * zoom))

    def on_stem(depth: float) -> np.ndarray:  # the ink's (x, y), from 0 at the top to 1
        row = ys[np.abs(ys - ys.min() - depth * height).argmin()]
        return np.array([xs[ys == row].mean(), row])

    def step(shortest: float, longest: float, degrees: tuple[float, float]) -> np.ndarray:
        angle = np.radians(rng.uniform(*degrees))  # 0 is to the right, 90 is down
        return rng.uniform(shortest, longest) * height * np.array([np.cos(angle), np.sin(angle)])

    strokes = []
    if digit == 1:
        top, foot = on_stem(0.05), on_stem(0.95)
        strokes.append([top, top + step(0.2, 0.6, (118, 152))])
        if rng.random() < 0.5:
            half = step(0.18, 0.42, (-8, 6))
            strokes.append([foot - half, foot + half * rng.uniform(0.8, 1.25)])
    elif digit == 7:
        middle, half = on_stem(rng.uniform(0.48, 0.65)), step(0.17, 0.4, (-14, 6))
        strokes.append([middle - half, middle + half * rng.uniform(0.7, 1.4)])
    else:
        foot = on_stem(0.95)
        bend = foot + step(0.12, 0.22, (135, 165))
        strokes.append([foot, bend, bend + step(0.12, 0.3, (175, 215))])
    cv2.polylines(canvas, [np.rint(points).astype(np.int32) for points in strokes], False, 1.0, pen)
    return frame(canvas)
