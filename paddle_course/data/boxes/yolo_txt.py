"""YOLO txt: for each picture, lines of `class x y width height` as fractions of its sides."""

import math
from pathlib import Path

from paddle_course.data.boxes.annotations import Annotations, enclosing_box
from paddle_course.data.boxes.data_yaml import YAML_SUFFIXES, read_yaml
from paddle_course.data.pictures.lists import lines_of, read_name_file
from paddle_course.errors import CourseError

MAX_CLASSES = 10_000


def read_names(path: Path, encoding: str | None = None) -> list[str]:
    """One name a line, or the `names` of a data.yaml."""
    if path.suffix.lower() in YAML_SUFFIXES:
        return read_yaml(path, encoding).names
    return read_name_file(path, encoding)


def read_yolo(path: Path, names: list[str], encoding: str | None = None) -> Annotations:
    annotations = Annotations(path, is_normalized=True)
    for number, line in enumerate(lines_of(path, encoding), 1):
        if line and not line.startswith("#"):
            try:
                label, box = _parse(line, len(names) or MAX_CLASSES)
            except CourseError as error:
                raise CourseError(f"{path}, line {number}: {error}") from None
            annotations.add(box, names[label] if names else str(label))
    return annotations


def _parse(line: str, class_count: int) -> tuple[int, list[float]]:
    try:
        label, *values = map(float, line.replace(",", ".").split())
    except ValueError:
        label, values = 0, []
    is_polygon = len(values) >= 6 and len(values) % 2 == 0
    if not (len(values) == 4 or is_polygon) or not math.isfinite(label + sum(values)):
        raise CourseError(f"expected `class x y width height`, found {line!r:.60}.")
    if max(map(abs, values)) > 1.5:
        raise CourseError(
            "these are pixels. Divide by the picture's width and height. "
            "Mind that x and y are the centre of the box, not its corner."
        )
    if label != int(label) or not 0 <= label < class_count:
        raise CourseError(f"class {label:g} is out of range, which is 0 to {class_count - 1}.")
    if is_polygon:
        return int(label), enclosing_box(values)
    x, y, width, height = values
    return int(label), [x - width / 2, y - height / 2, x + width / 2, y + height / 2]
