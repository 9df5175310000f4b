"""Erasing the lines of ruled and squared paper."""

from dataclasses import dataclass

import cv2
import numpy as np

from paddle_course.data.digits.ink import bare_paper, darkness, square


@dataclass(frozen=True)
class Lines:
    """The long, straight, thin marks of a picture. One line may be found several times."""

    ends: np.ndarray
    """[N,2,2]: the (x, y) of both ends."""
    lengths: np.ndarray
    directions: np.ndarray
    """[N,2], of length 1."""
    levels: np.ndarray
    """How dark each is."""
    ends_at_frame: np.ndarray
    """0, 1 or 2 for each."""


def erase_ruling(picture: np.ndarray) -> tuple[np.ndarray, float]:
    """Grey [H,W] with its lines painted over, and how dark they were. Strokes on them stay."""
    reach = max(3, max(picture.shape) / 80)  # a ruled line is thinner than twice this
    paper = bare_paper(picture, reach)
    ink = darkness(picture, paper)
    lines = _long_lines(ink, reach)
    ruling = np.flatnonzero(_are_ruling(lines, ink, reach))
    if not len(ruling):
        return picture, 0

    all_ink = darkness(picture, bare_paper(picture, 6 * reach))
    is_flat = np.abs(lines.directions[ruling, 0]) > np.abs(lines.directions[ruling, 1])
    across, thick_across, across_radius = _drawn(lines, ruling[is_flat], all_ink, reach)
    down, thick_down, down_radius = _drawn(lines, ruling[~is_flat], all_ink, reach)
    ruled = cv2.add(across, down)
    # Ink that is darker than the lines, or thicker than a line by itself, is the pen's.
    is_pen = (all_ink > ruled) | (thick_across & (down == 0)) | (thick_down & (across == 0))
    # Any other stroke still shows on both sides of a line that it crosses: bridge the gap.
    pen, is_erased = all_ink * is_pen, ruled > 0
    length = 4 * max(across_radius, down_radius) + 9
    slash, upright = np.eye(length, dtype=np.uint8), np.ones((length, 1), np.uint8)
    bridges = [(slash, ruled), (slash[::-1].copy(), ruled), (upright, across), (upright.T, down)]
    for bridge, where in bridges:
        bridged = cv2.morphologyEx(pen, cv2.MORPH_CLOSE, bridge)
        is_erased &= (where == 0) | (bridged < cv2.multiply(all_ink, 0.6))
    cleaned = cv2.copyTo(paper, is_erased.view(np.uint8), picture.copy())
    return cleaned, float(np.median(lines.levels[ruling]))


def _drawn(
    lines: Lines, chosen: np.ndarray, ink: np.ndarray, reach: float
) -> tuple[np.ndarray, np.ndarray, int]:
    """How dark the chosen lines make each pixel, where the ink is thicker, and their radius."""
    drawn = np.zeros_like(ink)
    if not len(chosen):
        return drawn, drawn > 0, 0
    xs, ys = np.rint(np.linspace(lines.ends[chosen, 0], lines.ends[chosen, 1], 16)).astype(int).T
    level = float(np.median(lines.levels[chosen]))
    for radius in range(1, round(reach) + 2):  # until the lines are too thin to hold the disc
        disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1,) * 2)
        thick = cv2.morphologyEx(ink, cv2.MORPH_OPEN, disc)
        left_over = cv2.dilate(thick, square(2))[ys, xs]
        if np.percentile(left_over, 80) < 0.25 * level:
            break
    for k in chosen[np.argsort(lines.levels[chosen])]:
        # A line goes on beyond the part of it that was found.
        ends = lines.ends[k] + np.outer([-16, 16], reach * lines.directions[k])
        cv2.line(drawn, *np.rint(ends).astype(int), 1.25 * lines.levels[k] + 4, 2 * radius + 6)
    return drawn, thick > cv2.max(cv2.multiply(ink, 0.7), 0.45 * level), radius


def _long_lines(ink: np.ndarray, reach: float) -> Lines:
    step = 1 + max(ink.shape) // 500  # search a smaller copy, in which no line has grown fainter
    ink = cv2.dilate(ink, np.ones((step, step), np.uint8))[::step, ::step]
    marks = (ink > max(10, 2.5 * np.percentile(ink[::4, ::4], 45))).astype(np.uint8)
    shortest = max(8, round(min(0.2 * max(ink.shape), 0.8 * min(ink.shape))))
    gap = round(3 * reach / step)
    found = cv2.HoughLinesP(marks, 1, np.pi / 360, shortest, None, shortest, gap)
    ends = np.zeros((0, 2, 2), int) if found is None else found.reshape(-1, 2, 2)
    xs, ys = np.rint(np.linspace(ends[:, 0], ends[:, 1], 48)).astype(int).T  # [N,48] each
    is_unbroken = marks[ys, xs].mean(axis=1) > 0.8
    ends, xs, ys = ends[is_unbroken], xs[is_unbroken], ys[is_unbroken]

    levels = np.median(cv2.dilate(ink, square(2))[ys, xs], axis=1)
    to_frame = np.minimum(ends, np.array(ink.shape[::-1]) - 1 - ends).min(axis=2) * step
    spans = (ends[:, 1] - ends[:, 0]) * step
    lengths = np.hypot(*spans.T)
    return Lines(ends * step, lengths, spans / lengths[:, None], levels, (to_frame < reach).sum(1))


def _are_ruling(lines: Lines, ink: np.ndarray, reach: float) -> np.ndarray:
    """A digit has straight strokes too, but few, and they are darker or shorter than a ruling."""
    is_flat = np.abs(lines.directions[:, 0]) > 0.8
    room = np.array(ink.shape)[is_flat.astype(int)]  # the width for a flat line, else the height
    crosses_frame, is_long = lines.lengths > room - 2 * reach, lines.lengths > 0.35 * room
    normals = lines.directions[:, ::-1] * [1, -1]
    offsets = lines.ends.mean(axis=1)[None] - lines.ends[:, None, 0]  # [N,N,2]
    apart = np.abs((offsets * normals[:, None]).sum(axis=2))  # from line i to the middle of j
    parallel = np.abs(lines.directions @ lines.directions.T) > 0.985
    distinct: list[int] = []
    for k in np.argsort(-lines.lengths):
        if is_long[k] and not (parallel[distinct, k] & (apart[distinct, k] < 2 * reach)).any():
            distinct.append(k)

    # One or two lines from side to side count, unless the picture is cropped tight to the digit.
    margin = round(reach)
    is_tight = min(ink[:margin].max(), ink[-margin:].max()) > 0.6 * lines.levels
    ruling = crosses_frame & (np.abs(lines.directions[:, 0]) > 0.95) & ~is_tight
    for k in distinct:
        family = np.array(distinct)[parallel[k, distinct]]
        if len(family) >= 5 or crosses_frame[family].sum() >= 3:
            is_as_faint = lines.levels < 1.4 * np.median(lines.levels[family])
            is_as_long = lines.lengths > 0.9 * np.median(lines.lengths[family])
            is_in_line = (parallel[family] & (apart[family] < reach)).any(axis=0)
            is_part = is_in_line | (lines.ends_at_frame > 0)
            ruling |= parallel[k] & (is_as_long | (is_as_faint & is_part))
    across = ruling & is_flat
    if not across.any():  # upright lines alone are the strokes of a number such as 1111
        return ruling & (crosses_frame[distinct].sum() > 5)
    # Upright ruling is as faint as the lines across, or is a margin that runs past them all.
    is_margin = lines.lengths > max(0.85 * np.ptp(lines.ends[across, :, 1]), 0.7 * len(ink))
    is_as_faint = lines.levels < 1.4 * np.median(lines.levels[across])
    return across | (ruling & is_as_faint) | (is_margin & ~is_flat)
