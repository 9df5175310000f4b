"""The pen's marks in a picture, without the specks, shadows and edges around them."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from paddle_course.data.digits.ink import (
    bare_paper,
    contrast,
    darkness,
    pen_radius,
    spread,
    square,
)

FAINTEST = 7  # grey levels
MAX_MARKS = 2000


@dataclass(frozen=True, eq=False)
class Mark:
    points: np.ndarray
    """[N,2]: the (x, y) of its pixels."""
    ink: np.ndarray
    """[N] in 0-1."""
    pen: float = 0
    """The width of its stroke."""
    score: float = 0
    """How much it looks like writing."""
    at_frame: bool = False
    after_sign: bool = False
    """Whether a decimal point or a minus sign stands before it."""

    @cached_property
    def box(self) -> np.ndarray:
        """Left, top, right, bottom."""
        left, top, width, height = cv2.boundingRect(self.points)
        return np.array([left, top, left + width, top + height])

    @property
    def width(self) -> int:
        return int(self.box[2] - self.box[0])

    @property
    def height(self) -> int:
        return int(self.box[3] - self.box[1])

    def picture(self) -> np.ndarray:
        """[height,width] in 0-1."""
        picture = np.zeros((self.height, self.width), np.float32)
        picture[self.points[:, 1] - self.box[1], self.points[:, 0] - self.box[0]] = self.ink
        return picture

    def part(self, chosen: np.ndarray) -> "Mark":
        return Mark(self.points[chosen], self.ink[chosen], self.pen)

    def __add__(self, other: "Mark") -> "Mark":
        points, ink = np.vstack([self.points, other.points]), np.append(self.ink, other.ink)
        return Mark(points, ink, self.pen, self.score + other.score, self.at_frame)


@dataclass(frozen=True)
class Components:
    """The connected patches of ink. Each array has a value for each label; 0 is the paper."""

    labels: np.ndarray
    """[H,W]"""
    pixels: np.ndarray
    """The flat indices of all the ink, sorted by label."""
    area: np.ndarray
    outline: np.ndarray
    """The length of the outline."""
    contact: np.ndarray
    """The length along which it touches the picture's frame."""
    depth: np.ndarray
    """Its mean darkness."""
    sharpness: np.ndarray
    """The usual step in grey across its outline."""
    sharp_share: np.ndarray
    """How much of the outline has a clear step."""

    @cached_property
    def pen(self) -> np.ndarray:
        return 2.4 * self.area / (self.outline + self.contact)  # a stroke has two sides

    def pixels_of(self, label: int) -> np.ndarray:
        start = self.area[:label].sum()
        return self.pixels[start : start + self.area[label]]


def find_marks(grey: np.ndarray, ruling: float) -> list[Mark]:
    """The connected mark that is most like a pen's stroke, and all others in the same ink.

    `ruling` is how dark the paper's lines were, or 0. What is much fainter is left over from them.
    """
    side, radius = max(grey.shape), pen_radius(grey)
    is_drawing = np.mean(grey[::7, ::7] == grey.max()) > 0.3  # it has no shadows and no table
    paper = bare_paper(grey, side / 4 if is_drawing else min(2 * radius, side / 4))
    ink = darkness(grey, paper)
    found = _components(grey, ink, min(radius, side / 30) + 3, max(FAINTEST, 0.35 * ruling))
    scores = _scores(found, is_drawing)

    middle = int(np.median(paper[len(paper) // 3 : -len(paper) // 3 : 4, paper.shape[1] // 2]))
    marks = {}
    for k in np.argsort(-scores)[: min(np.count_nonzero(scores > 1e-3 * scores.max()), MAX_MARKS)]:
        pixels, at_frame = found.pixels_of(k), found.contact[k] > 0
        points = np.stack(np.divmod(pixels, grey.shape[1])[::-1], axis=1).astype(np.int32)
        left, top, width, height = cv2.boundingRect(points)
        x, y, size = left + width // 2, top + height // 2, max(width, height)
        off_centre = max(abs(2 * x / grey.shape[1] - 1), abs(2 * y / len(grey) - 1))  # 0 to 1
        is_crumb = at_frame and size < 0.12 * min(grey.shape)
        is_line_end = ruling > 0 and off_centre > 0.94
        is_off_paper = abs(int(paper[y, x]) - middle) > 100
        if off_centre > 0.75 and (is_crumb or is_line_end or is_off_paper):
            continue
        slenderness = np.clip(size / found.pen[k] / 1.5 - 1.2, 0.02, 1)  # a blot has 0.02
        score = scores[k] * slenderness * (1 - 0.8 * off_centre**2) * (0.5 if at_frame else 1)
        values = np.clip(ink.ravel()[pixels] / found.depth[k] * 2.2 - 0.85, 0, 1)
        marks[k] = Mark(points, values, found.pen[k], score, at_frame)

    marks = {k: mark for k, mark in marks.items() if not _is_border(mark, marks, grey.shape)}
    if not marks:
        return []
    best = max(marks, key=lambda k: marks[k].score)
    is_alike = found.pen < 3.5 * found.pen[best]
    for strength in (found.depth, found.sharpness):
        is_alike &= strength > 0.35 * strength[best]
    return [mark for k, mark in marks.items() if is_alike[k]]


def _components(grey: np.ndarray, ink: np.ndarray, reach: float, faintest: float) -> Components:
    steps = contrast(grey, max(2, max(grey.shape) / 300))
    grain = np.percentile(steps[::7, ::7], 20)
    # Measure each pixel against the darkest ink near it, so that a faint digit counts in full.
    threshold = cv2.max(spread(ink, reach, np.maximum) // 3, max(faintest, 1.5 * grain))
    mask = (ink > threshold).view(np.uint8)
    count, labels = cv2.connectedComponents(mask)

    inside = np.flatnonzero(mask.view(bool))
    edge = np.flatnonzero(mask > cv2.erode(mask, square(1)))
    inside_of, edge_of = labels.ravel()[inside], labels.ravel()[edge]
    area = np.bincount(inside_of, minlength=count)
    outline = np.maximum(np.bincount(edge_of, minlength=count), 1)
    rim = np.concatenate([labels[0], labels[-1], labels[:, 0], labels[:, -1]])
    on_edge = steps.ravel()[edge].astype(float)
    sharpness = np.sqrt(np.bincount(edge_of, on_edge**2, count) / outline)
    is_sharp = on_edge > np.maximum(0.3 * sharpness[edge_of], 1.6 * grain)
    return Components(
        labels=labels,
        pixels=inside[np.argsort(inside_of, kind="stable")],
        area=area,
        outline=outline,
        contact=np.bincount(rim, minlength=count),
        depth=np.bincount(inside_of, ink.ravel()[inside], count) / np.maximum(area, 1),
        sharpness=sharpness,
        sharp_share=np.bincount(edge_of, is_sharp, count) / outline,
    )


def _scores(found: Components, is_drawing: bool) -> np.ndarray:
    """A stroke is long, and its outline is sharp all round. Shadows and the table score 0."""
    scores = np.minimum(found.sharpness, 1.5 * found.depth) ** 2 * found.outline**0.7
    scores *= np.clip(4 * found.sharp_share - 2.8, 0, 1) ** 2
    is_shadow = found.sharpness < np.maximum(0.2 * found.depth, FAINTEST)
    is_table = found.contact > 0.55 * found.outline
    if is_drawing:  # a stroke may run along the edge, but a window's frame reaches a corner
        is_table &= np.isin(np.arange(len(scores)), found.labels[[0, 0, -1, -1], [0, -1, 0, -1]])
    scores[is_shadow | is_table | (found.area < 4)] = 0
    return scores


def _is_border(mark: Mark, marks: dict[int, Mark], shape: tuple[int, ...]) -> bool:
    """A large box or ring with writing inside, or a table with writing in its cells."""
    if min(mark.width, mark.height) < 0.3 * min(shape):
        return False
    inside = sum(
        ((other.box - mark.box) * [1, 1, -1, -1] > 0).all() and other.score > 0.03 * mark.score
        for other in marks.values()
    )
    rows, columns = mark.height // 4, mark.width // 4
    is_hollow = not mark.picture()[rows:-rows, columns:-columns].any()
    return inside >= (1 if is_hollow else 4)
