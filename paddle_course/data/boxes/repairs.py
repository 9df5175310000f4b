"""Boxes as they were written, to boxes inside the upright picture."""

from dataclasses import dataclass

import numpy as np

from paddle_course.data.boxes.annotations import Annotations
from paddle_course.data.pictures.images import TURNED


@dataclass(frozen=True)
class Repair:
    kind: str
    """One of "turned", "scaled", "reordered", "clipped" and "dropped"."""
    file: str
    box: list[float]


def repair(
    annotations: list[Annotations], stored: np.ndarray, orientations: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, list[Repair]]:
    """The pictures' upright sizes [N,2], all their boxes [M,4], and which of those have an area.

    `stored` [N,2] is each picture's (width, height) before its EXIF orientation [N] is applied.
    """
    owner = np.repeat(np.arange(len(annotations)), [len(own.boxes) for own in annotations])
    written = np.array([box for own in annotations for box in own.boxes], float).reshape(-1, 4)
    stated = np.array([own.size for own in annotations], float)
    in_pixels = np.array([not own.is_normalized for own in annotations])
    upright = np.where(np.isin(orientations, TURNED)[:, None], stored[:, ::-1], stored)
    size = upright[owner, None]  # [M,1,2]
    corners = written.reshape(-1, 2, 2) * np.where(in_pixels[owner, None, None], 1, size)
    is_swapped = (corners[:, 0] > corners[:, 1]).any(axis=1)
    reach = np.zeros(stored.shape)  # how far each picture's boxes go, less a margin for rounding
    np.maximum.at(reach, owner, corners.max(axis=1) - 2)

    # Most tools show a photo upright. One that ignores EXIF is given away by the size it states.
    states_upright, states_stored = (stated == upright).all(axis=1), (stated == stored).all(axis=1)
    fits_only_stored = (reach <= stored).all(axis=1) & (reach > upright).any(axis=1)
    is_turned = (upright != stored).any(axis=1) & in_pixels & ~states_upright
    is_turned &= states_stored | fits_only_stored
    mirrored = np.column_stack([np.isin(orientations, (6, 7)), np.isin(orientations, (7, 8))])
    turned = np.where(mirrored[owner, None], size - corners[..., ::-1], corners[..., ::-1])
    corners = np.where(is_turned[owner, None, None], turned, corners)

    # If the pictures were shrunk after labelling, many boxes fit only the size that is stated.
    is_scaled = (stated > 0).all(axis=1) & np.isfinite(stated).all(axis=1) & ~is_turned
    is_scaled &= ~states_upright & (reach <= stated).all(axis=1)
    is_scaled &= (is_scaled & (reach > 1.05 * upright).any(axis=1)).sum() > is_scaled.sum() / 4
    corners = corners * (upright / np.where(is_scaled[:, None], stated, upright))[owner, None]

    ordered = np.sort(corners, axis=1)
    inside = np.clip(ordered, 0, size)
    has_area = (inside[:, 1] > inside[:, 0]).all(axis=1)
    is_outside = (np.abs(inside - ordered) > 0.01).any(axis=(1, 2))  # by more than rounding
    repairs = [
        Repair(kind, str(annotations[owner[index]].source), written[index].tolist())
        for kind, which in (
            ("turned", has_area & is_turned[owner]),
            ("scaled", has_area & is_scaled[owner]),
            ("reordered", has_area & is_swapped),
            ("clipped", has_area & is_outside),
            ("dropped", ~has_area),
        )
        for index in np.flatnonzero(which)
    ]
    return upright, inside.reshape(-1, 4), has_area, repairs
