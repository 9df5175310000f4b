"""A map of words: their vectors projected on a plane, with labels that never overlap."""

import itertools
import warnings
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from paddle_course.data.text.vectors import WordVectors
from paddle_course.errors import CourseError
from paddle_course.report.results import Result
from paddle_course.word2vec.queries import neighbours, terms_of

if TYPE_CHECKING:
    from paddle_course.report.figures import Figure

MAX_WORDS = 500
GAP = 5  # pixels that stay clear around the centre of a dot


@dataclass(frozen=True, repr=False)
class WordMap(Result):
    places: dict[str, list[float]]
    asked: frozenset[str]
    """The words that were asked for. The others are their neighbours."""

    def __str__(self) -> str:
        return f"A map of {len(self.places)} words"

    def to_json(self) -> dict[str, list[float]]:
        return self.places

    def figures(self) -> dict[str, "Figure"]:
        from paddle_course.report.figures import BLUE, GREY, ORANGE, Figure, shortened, verbatim

        scale = max(1, (len(self.places) / 40) ** 0.5)  # more words get more room
        figure = Figure(figsize=(6.5 * scale, 5 * scale), dpi=100)
        axes = figure.add_axes((0.02, 0.02, 0.96, 0.9), xticks=[], yticks=[])
        axes.set_title("The two directions in which these words differ most")

        # The axes count pixels, as the labels' sizes do. Both directions get the same scale.
        size, points = np.array(axes.bbox.size), np.array(list(self.places.values()))
        points -= (points.min(axis=0) + points.max(axis=0)) / 2
        points = size / 2 + 0.8 * points / max(*np.ptp(points, axis=0) / size, 1e-9)
        axes.set(xlim=(0, size[0]), ylim=(0, size[1]))

        taken = np.hstack([points - GAP, points + GAP])  # boxes: x1, y1, x2, y2
        for word, point in zip(self.places, points, strict=True):
            style: dict[str, Any] = {"color": "black", "size": 10}
            stands_out = word in self.asked and len(self.asked) < len(self.places)
            if stands_out:
                style = {"color": ORANGE, "size": 13}
            label = axes.text(0, 0, shortened(word, 24), va="bottom", **style, **verbatim())
            with warnings.catch_warnings():  # drawing warns of a missing font, and only once
                warnings.simplefilter("ignore")
                label_size = np.array(label.get_window_extent().size)
            box = _nearest_free_box(point, label_size + 2, taken, size)
            taken = np.vstack([taken, box])
            label.set_position(box[:2] + 1)
            leader = np.array([point, point.clip(box[:2], box[2:])])
            axes.plot(*leader.T, color=GREY, linewidth=0.7, zorder=1)
            axes.plot(*point, "o", color=ORANGE if stands_out else BLUE, ms=4 + 2 * stands_out)
        return {"map": figure}


def make_map(vectors: WordVectors, queries: list[str], top: int | None) -> WordMap:
    """The first two principal components of the words' directions."""
    rows: dict[str, int] = {}
    for query in queries:
        terms = terms_of(vectors, query)
        rows |= {query if len(terms) == 1 else vectors.words[row]: row for _, row in terms}
    asked = frozenset(rows)
    if top is None:  # two words alone would lie at opposite ends, however alike they are
        top = 8 if len(rows) < 3 else 0
    for query in queries[:MAX_WORDS] if top else []:
        for near in neighbours(vectors, query, top).neighbours:
            if vectors.index[near.word] not in rows.values():
                rows[near.word] = vectors.index[near.word]
    if not 2 <= len(rows) <= MAX_WORDS:
        raise CourseError(f"A map takes from 2 to {MAX_WORDS} different words, not {len(rows):,}.")
    points = vectors.unit[list(rows.values())]
    components, spreads, _ = np.linalg.svd(points - points.mean(axis=0), full_matrices=False)
    places = np.pad(components * spreads, [(0, 0), (0, 1)])[:, :2]  # a vector may be one number
    return WordMap(dict(zip(rows, places.tolist(), strict=True)), asked)


def _nearest_free_box(
    point: np.ndarray, size: np.ndarray, taken: np.ndarray, frame: np.ndarray
) -> np.ndarray:
    """A box of this size that touches none of the `taken` boxes, in ever wider rings."""
    angles = np.linspace(0, 2 * np.pi, 24, endpoint=False)
    directions = np.stack([np.cos(angles), np.sin(angles)], axis=1)
    for radius in itertools.count(GAP + 3, GAP):
        corners = point + directions * radius + size / 2 * ((2 * directions).clip(-1, 1) - 1)
        boxes = np.hstack([corners, corners + size])  # [24,4]
        overlaps = (boxes[:, None, :2] < taken[:, 2:]) & (taken[:, :2] < boxes[:, None, 2:])
        is_free = ~np.any(overlaps.all(axis=2), axis=1)
        if radius < frame.max():  # only a map that is full puts a label outside its frame
            is_free &= (corners >= 0).all(axis=1) & (corners + size <= frame).all(axis=1)
        if is_free.any():
            break
    return boxes[is_free.argmax()]
