"""What one file says about one picture, before it is checked against the picture."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

ORDINARY, DIFFICULT, CROWD = 0, 1, 2


@dataclass(slots=True)
class Annotations:
    source: Path
    boxes: list[Sequence[float]] = field(default_factory=list)
    """xyxy."""
    names: list[str] = field(default_factory=list)
    kinds: list[int] = field(default_factory=list)
    size: tuple[float, float] = (0, 0)
    """The (width, height) that the file states."""
    is_normalized: bool = False
    """The boxes are fractions of the picture's sides, not pixels."""

    def add(self, box: Sequence[float], name: str, kind: int = ORDINARY) -> None:
        self.boxes.append(box)
        self.names.append(name)
        self.kinds.append(kind)


def enclosing_box(polygon: Sequence[float]) -> list[float]:
    """x1 y1 x2 y2 x3 y3 ... to xyxy. With no points, a box of no area."""
    xs, ys = polygon[::2] or [0], polygon[1::2] or [0]
    return [min(xs), min(ys), max(xs), max(ys)]
