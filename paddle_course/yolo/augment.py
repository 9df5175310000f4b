"""Fitting pictures to the network's input, plain or augmented. The boxes always move along."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from paddle_course.data.boxes.scenes import Scene

GREY = 127


def letterbox(
    picture: np.ndarray, shape: Sequence[int]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The whole picture, undistorted, in the middle of a grey (height, width).

    Also returns `scale` and `shift`: an xyxy box of the picture lands on box · scale + shift.
    """
    own, room = np.array(picture.shape[1::-1]), np.array(shape[::-1])
    size = np.maximum(np.rint(own * (room / own).min()), 1).astype(int)
    left, top = corner = (room - size) // 2
    canvas = np.full((*shape, 3), GREY, np.uint8)
    method = cv2.INTER_AREA if size[0] < own[0] else cv2.INTER_LINEAR
    canvas[top : top + size[1], left : left + size[0]] = cv2.resize(
        picture, size, None, 0, 0, method
    )
    return canvas, np.tile(size / own, 2), np.tile(corner, 2)


def augment_scene(
    scene: Scene, shape: Sequence[int], rng: np.random.Generator, flip: bool, zoom: float = 1.5
) -> Scene:
    """The scene in a (height, width): up to `zoom` times nearer or further, shifted, recoloured."""
    own, room = np.array(scene.picture.shape[1::-1]), np.array(shape[::-1])
    size, stretch = rng.triangular(-1, 0, 1) * np.log(zoom), rng.normal(0, 0.05)
    scale = (room / own).min() * np.exp([size + stretch, size - stretch])
    shift = (room - own * scale) * rng.random(2) + room * rng.uniform(-0.1, 0.1, 2)
    if flip and rng.random() < 0.5:
        scale[0], shift[0] = -scale[0], room[0] - shift[0]
    # OpenCV counts from the middle of the first pixel, and boxes from its corner.
    move = np.column_stack([np.diag(scale), shift + (scale - 1) / 2])
    picture = cv2.warpAffine(_recoloured(scene.picture, rng), move, room, borderValue=[GREY] * 3)

    def moved(boxes: np.ndarray) -> np.ndarray:
        return np.sort(boxes.reshape(-1, 2, 2) * scale + shift, axis=1).reshape(-1, 4)

    whole = moved(scene.boxes)
    seen = np.clip(whole, 0, np.tile(room, 2))
    sides, all_of_it = seen[:, 2:] - seen[:, :2], whole[:, 2:] - whole[:, :2]
    stays = (sides.prod(axis=1) > 0.35 * all_of_it.prod(axis=1)) & (sides.min(axis=1) > 1)
    ignored = np.hstack([moved(scene.ignored[:, :4]), scene.ignored[:, 4:]])
    return Scene(picture, seen[stays], scene.labels[stays], ignored)


def mosaic(
    scenes: Sequence[Scene], shape: Sequence[int], rng: np.random.Generator, flip: bool
) -> Scene:
    """Four scenes in one, for photos of one large object: it teaches smaller ones, and several."""
    height, width = shape[0] // 2, shape[1] // 2
    parts = []
    for scene, corner in zip(
        scenes, [(0, 0), (width, 0), (0, height), (width, height)], strict=True
    ):
        half = cv2.resize(scene.picture, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        part = augment_scene(Scene(half, scene.boxes / 2, scene.labels), (height, width), rng, flip)
        parts.append(replace(part, boxes=part.boxes + np.tile(corner, 2)))
    picture = np.vstack(
        [np.hstack([part.picture for part in row]) for row in (parts[:2], parts[2:])]
    )
    boxes, labels = zip(*((part.boxes, part.labels) for part in parts), strict=True)
    return Scene(picture, np.concatenate(boxes), np.concatenate(labels))


def _recoloured(picture: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Other light: its strength, its tint, and how vivid the colours are. Hues stay."""
    vivid = rng.uniform(0.6, 1.3)
    mix = vivid * np.eye(3) + (1 - vivid) / 3
    gains = rng.uniform(0.75, 1.2) * rng.uniform(0.95, 1.05, (3, 1))
    return cv2.transform(picture, np.hstack([gains * mix, np.full((3, 1), rng.uniform(-15, 15))]))
