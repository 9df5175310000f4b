"""Mean average precision, by COCO's rules: https://cocodataset.org/#detection-eval."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from paddle_course.data.boxes.scenes import Scene
from paddle_course.errors import CourseError
from paddle_course.report.results import Result, table
from paddle_course.yolo.boxes import Found, box_iou

if TYPE_CHECKING:
    from paddle_course.report.figures import Figure

IOU_THRESHOLDS = np.linspace(0.5, 0.95, 10)
RECALLS = np.linspace(0, 1, 101)
MAX_GUESSES = 100  # of one class in one picture
RIGHT, WRONG, IGNORED = 1, 0, -1


@dataclass(frozen=True, repr=False)
class Report(Result):
    map50: float
    map50_95: float
    per_class: list[dict[str, Any]]
    """For each class that the test pictures have: class, boxes, ap50, ap50_95."""
    precision: np.ndarray
    """[those classes, 101]: at IoU 0.5, for recall from 0 to 1."""
    classes: list[str]
    examples: list[tuple[Scene, Found]]
    images: int

    def __str__(self) -> str:
        rows = [
            [c["class"], c["boxes"], f"{c['ap50']:.3f}", f"{c['ap50_95']:.3f}"]
            for c in self.per_class
        ]
        title = (
            f"mAP50 {self.map50:.3f}, mAP50-95 {self.map50_95:.3f} on {self.images:,} test pictures"
        )
        return f"{title}\n\n{table(['class', 'boxes', 'AP50', 'AP50-95'], rows)}"

    def headline(self) -> tuple[str, str]:
        """The main result, and something to judge it by."""
        return f"mAP50 {self.map50:.3f}", "every object found, and nothing else: 1"

    def warning(self) -> str | None:
        if self.map50 >= 0.05:
            return None
        return f"The detector finds almost nothing: its mAP50 is {self.map50:.3f}."

    def to_json(self) -> dict[str, Any]:
        names = ("map50", "map50_95", "per_class", "classes", "images")
        return {name: getattr(self, name) for name in names}

    def figures(self) -> dict[str, "Figure"]:
        from paddle_course.yolo.drawing import draw_found, draw_precision_recall

        names = [f"{row['class']} {row['ap50']:.2f}" for row in self.per_class]
        return {
            "precision-recall": draw_precision_recall(self.precision, names),
            "detections": draw_found(self.examples, self.classes),
        }


def report(scenes: Sequence[Scene], found: Sequence[Found], classes: list[str]) -> Report:
    """A class's AP is its mean precision over all recalls, and mAP is the mean over the classes."""
    counts = np.bincount(np.concatenate([scene.labels for scene in scenes]).astype(int))
    if not counts.any():
        raise CourseError("The test pictures have no boxes, so there is nothing to measure.")
    verdicts = np.hstack([judge(scene, own) for scene, own in zip(scenes, found, strict=True)])
    best_first = np.argsort(-np.concatenate([own.scores for own in found]), kind="stable")
    verdicts = verdicts[:, best_first]
    labels = np.concatenate([own.labels for own in found])[best_first]

    present = np.flatnonzero(counts)
    precision = np.array(  # [classes, IoU thresholds, recalls]
        [[precision_curve(row, counts[k]) for row in verdicts[:, labels == k]] for k in present]
    )
    ap = precision.mean(axis=2)
    per_class = [
        {"class": classes[k], "boxes": int(counts[k]), "ap50": own[0], "ap50_95": sum(own) / 10}
        for k, own in zip(present, ap.tolist(), strict=True)
    ]
    means = float(ap[:, 0].mean()), float(ap.mean())
    examples = list(zip(scenes[:12], found, strict=False))
    return Report(*means, per_class, precision[:, 0], classes, examples, len(scenes))


def judge(scene: Scene, found: Found) -> np.ndarray:
    """[IoU thresholds, guesses]: RIGHT, WRONG or IGNORED, for guesses that come best first.

    A guess takes the free true box of its class that it overlaps most. If there is none, it may
    take a difficult object or lie in a crowd, and is then ignored.
    """
    count = len(scene.boxes)
    boxes = np.vstack([scene.boxes, scene.ignored[:, :4]])
    labels = np.concatenate([scene.labels, scene.ignored[:, 4]])
    is_crowd = np.concatenate([np.zeros(count), scene.ignored[:, 5]]) > 0
    overlaps = box_iou(found.boxes, boxes)  # [guesses, boxes]
    overlaps[:, is_crowd] = _share_inside(found.boxes, boxes[is_crowd])
    overlaps *= found.labels[:, None] == labels

    verdicts = np.full((len(IOU_THRESHOLDS), len(found.boxes)), WRONG)
    is_free = np.ones((len(IOU_THRESHOLDS), len(boxes)), bool)
    for guess in np.flatnonzero(overlaps.max(axis=1, initial=0) >= 0.5):
        matches = (is_free | is_crowd) & (overlaps[guess] >= IOU_THRESHOLDS[:, None])
        preference = matches * (overlaps[guess] + (np.arange(len(boxes)) < count))
        rows = np.flatnonzero(matches.any(axis=1))
        taken = preference[rows].argmax(axis=1)
        is_free[rows, taken] = False
        verdicts[rows, guess] = np.where(taken < count, RIGHT, IGNORED)
    for label in np.flatnonzero(np.bincount(found.labels) > MAX_GUESSES):
        verdicts[:, np.flatnonzero(found.labels == label)[MAX_GUESSES:]] = IGNORED
    return verdicts


def precision_curve(verdicts: np.ndarray, true_boxes: int) -> np.ndarray:
    """For each of RECALLS, the best precision that any score threshold gives with that recall."""
    right = np.cumsum(verdicts[verdicts != IGNORED] == RIGHT)  # among the best 1, 2, 3... guesses
    precision, recall = right / np.arange(1, len(right) + 1), right / true_boxes
    best_from_here = np.maximum.accumulate(precision[::-1])[::-1]
    return np.append(best_from_here, 0)[np.searchsorted(recall, RECALLS)]


def _share_inside(boxes: np.ndarray, regions: np.ndarray) -> np.ndarray:
    low = np.maximum(boxes[:, None, :2], regions[:, :2])
    high = np.minimum(boxes[:, None, 2:], regions[:, 2:])
    areas = (boxes[:, 2:] - boxes[:, :2]).prod(axis=1, keepdims=True)
    return np.maximum(high - low, 0).prod(axis=2) / np.maximum(areas, 1e-30)
