"""From marks to rows of digits: which marks are one digit, and in what order they are read."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from paddle_course.data.digits.marks import Mark

SMALLEST = 8  # pixels
MAX_CUTS = 24
GRID = 32


def rows_of_digits(marks: list[Mark], side: int) -> list[list[Mark]]:
    """Top to bottom, and left to right in each row. `side` is the picture's longer side."""
    marks = _joined(marks)
    if not marks or (height := _usual_height(marks)) < max(SMALLEST, side / 100):
        return []
    best = max(mark.score for mark in marks)
    # Beside one digit, a weak mark is probably a blemish or a neighbour that the crop has cut.
    # Among many it is probably a digit, and leaving it out would give a wrong number.
    whole, weakest = (0.55, 0.005) if _are_many(marks, height) else (0.85, 0.02)
    rows: list[list[Mark]] = []
    small = []
    for mark in sorted(marks, key=lambda mark: mark.box[0] + mark.box[2]):
        is_cut_off = mark.height < whole * height and mark.score < 0.15 * best
        if mark.at_frame and (is_cut_off or mark.height > 2.2 * height):
            continue
        is_dot = max(mark.width, mark.height) < 2.3 * mark.pen
        if is_dot or mark.height < 0.4 * height or mark.score < weakest * best:
            small.append(mark)
            continue
        fits = [_fit_in_row(mark, row) for row in rows]
        row = rows[np.argmax(fits)] if max(fits, default=0) > 0.35 else []
        if not row:
            rows.append(row)
        after_sign = any(_is_sign(each, mark, row) for each in small[-30:])
        row.append(replace(mark, after_sign=after_sign))
    return sorted(rows, key=lambda row: np.mean([mark.box[1::2] for mark in row]))


def _fit_in_row(mark: Mark, row: list[Mark]) -> float:
    """Up to 1. Only the row's last few digits count, so that it may slope."""
    last = row[-3:]
    shares = [_overlap(mark, each)[1] / min(mark.height, each.height) for each in last]
    return (shares[-1] + max(shares)) / 2


def _is_sign(small: Mark, digit: Mark, row: list[Mark]) -> bool:
    """Whether a small mark is a minus sign before the digit, or a point between it and its row."""
    x, y = ((small.box[:2] + small.box[2:]) / 2 - digit.box[:2]) / digit.height
    if not -0.9 < x < 0 or small.pen < 0.7 * digit.pen:
        return False
    is_minus = 0.25 < y < 0.75 and small.width > max(0.2 * digit.height, 2 * small.height)
    is_point = 0.75 < y < 1.2 and len(row) > 0 and small.box[2] > row[-1].box[2]
    return is_minus or is_point


def _usual_height(marks: list[Mark]) -> int:
    """The median height, where a mark counts by its score, so that specks do not."""
    marks = sorted(marks, key=lambda mark: mark.height)
    totals = np.cumsum([mark.score * min(1, mark.height / mark.width) for mark in marks])
    return marks[np.searchsorted(totals, totals[-1] / 2)].height


def _are_many(marks: list[Mark], height: int) -> bool:
    return sum(mark.height > max(0.7 * height, 3 * mark.pen) for mark in marks) > 3


def _joined(marks: list[Mark]) -> list[Mark]:
    """Join each loose piece, such as the top of a 5, to the nearest taller mark that it suits."""
    if len(marks) < 2:
        return marks
    height = _usual_height(marks)
    tallest = 1.4 * height if _are_many(marks, height) else np.inf  # keeps close rows apart
    wholes: list[Mark] = []
    boxes = np.zeros((len(marks), 4), int)
    for piece in sorted(marks, key=lambda mark: -mark.height):
        known = boxes[: len(wholes)]
        apart = np.maximum(known[:, :2] - piece.box[2:], piece.box[:2] - known[:, 2:]).max(axis=1)
        near = np.flatnonzero(apart < 0.33 * np.maximum(known[:, 3] - known[:, 1], height))
        gaps = ((_gap(wholes[k], piece, height, tallest), k) for k in near)
        gap, k = min(gaps, default=(np.inf, 0))
        if gap < np.inf:
            wholes[k] += piece
        else:
            k = len(wholes)
            wholes.append(piece)
        boxes[k] = wholes[k].box
    return wholes if len(wholes) == len(marks) else _joined(wholes)


def _gap(whole: Mark, piece: Mark, usual_height: int, tallest: float) -> float:
    """The shortest way between the two, or infinity if they cannot be parts of one digit."""
    across, down = _overlap(whole, piece)
    width, height = whole.width + piece.width - across, whole.height + piece.height - down
    if width > max(1.5 * height, 1.2 * whole.width) or height > max(1.5 * whole.height, tallest):
        return np.inf
    longest = max(0.07 * whole.height, whole.pen)  # where the pen skipped
    sticks_out = down < 0.5 * piece.height and piece.height < 0.7 * whole.height
    could_be_digit = piece.height > max(0.45 * whole.height, 0.65 * piece.width) and not sticks_out
    if could_be_digit:
        if across < 0.3 * min(whole.width, piece.width) or down > 0.75 * whole.height:  # beside
            is_raised = whole.box[3] - piece.box[3] > 0.25 * whole.height  # as the left of a 4 is
            longest = (0.15 if is_raised else 0.07) * whole.height if width < 0.95 * height else 0
        elif height < 1.5 * whole.height:
            longest = 0.33 * whole.height
    elif max(piece.width, piece.height) > max(0.2 * whole.height, 2 * piece.pen):  # not a speck
        is_underline = piece.width > 1.3 * whole.height
        if piece.pen > 0.5 * whole.pen and not is_underline:
            longest = 0.33 * max(whole.height, min(usual_height, 1.6 * whole.height))
    if max(-across, -down, 0) >= longest:
        return np.inf
    ours, theirs = (
        mark.points[:: 1 + len(mark.points) // 200] @ [1, 1j] for mark in (whole, piece)
    )
    gap = np.abs(ours[:, None] - theirs).min()
    return gap if gap < longest else np.inf


def _overlap(one: Mark, other: Mark) -> np.ndarray:
    """Of their boxes, across and down. A gap is negative."""
    return np.minimum(one.box[2:], other.box[2:]) - np.maximum(one.box[:2], other.box[:2])


def as_one_stroke(marks: list[Mark]) -> Mark | None:
    """The marks as one, if nearly all their ink forms a chain with short gaps."""
    points = np.vstack([mark.points for mark in marks])
    # On a coarse grid, pieces that lie close together touch.
    cells = (points - points.min(axis=0)) * GRID // (np.ptp(points, axis=0).max() + 1)
    grid = np.zeros((GRID, GRID), np.uint8)
    grid[cells[:, 1], cells[:, 0]] = 1
    _, labels = cv2.connectedComponents(cv2.dilate(grid, np.ones((5, 5), np.uint8)))
    chains = labels[cells[:, 1], cells[:, 0]]
    in_longest = chains == np.bincount(chains).argmax()
    if in_longest.mean() < 0.85:
        return None
    return Mark(points, np.concatenate([mark.ink for mark in marks])).part(in_longest)


@dataclass(frozen=True)
class Cut:
    left: Mark
    right: Mark
    cost: float
    """About how many strokes it goes through."""


def ways_to_cut(mark: Mark) -> list[Cut]:
    """Straight cuts, upright or slanted, that may part a first digit from those that touch it."""
    xs, ys = (mark.points - mark.box[:2]).T
    pen = max(mark.pen, 1)
    cuts = []
    for slant in (-0.2, 0, 0.2, 0.45):
        across = xs + slant * ys
        across -= across.min()
        for place in np.arange(0.12, 1.25, 0.07) * mark.height:
            is_left = across < place
            if place < across.max() - 0.08 * mark.height:
                crossed = np.count_nonzero(np.abs(across - place) < 1) / 2 / pen
                left = replace(mark.part(is_left), after_sign=mark.after_sign)
                cuts.append(Cut(left, mark.part(~is_left), crossed))
    cuts = [cut for cut in cuts if min(cut.left.height, cut.right.height) > 0.5 * mark.height]
    return sorted(cuts, key=lambda cut: cut.cost)[:MAX_CUTS]
