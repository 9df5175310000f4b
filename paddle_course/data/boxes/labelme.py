"""LabelMe, and X-AnyLabeling after it: one JSON file of shapes for each picture."""

import math
from pathlib import Path

import msgspec

from paddle_course.data.boxes.annotations import DIFFICULT, ORDINARY, Annotations, enclosing_box
from paddle_course.data.streams import MAX_BYTES, read_text
from paddle_course.errors import CourseError

NOT_OBJECTS = ("__ignore__", "_background_")
NOT_AREAS = ("point", "points", "line", "linestrip")


class Shape(msgspec.Struct):
    label: str
    points: list[tuple[float, float]]
    shape_type: str | None = "polygon"
    group_id: int | None = None
    difficult: bool | None = False


class File(msgspec.Struct, rename="camel"):
    shapes: list[Shape]
    image_width: float | None = None
    image_height: float | None = None


def read_labelme(path: Path, encoding: str | None = None) -> Annotations | None:
    """The box around each shape, or None if this is some other JSON file."""
    text = read_text(path, MAX_BYTES, encoding)  # it may hold the whole picture
    if '"shapes"' not in text:
        return None
    try:
        file = msgspec.json.decode(text, type=File, strict=False)
    except (msgspec.DecodeError, RecursionError) as error:
        raise CourseError(f"{path}: this LabelMe file is cut off or damaged: {error}") from error

    objects: dict[object, tuple[Shape, list[float]]] = {}
    for number, shape in enumerate(file.shapes):
        points = shape.points
        if shape.shape_type == "circle" and len(points) == 2:  # the centre, and a point on it
            (x, y), radius = points[0], math.dist(*points)
            points = [(x - radius, y - radius), (x + radius, y + radius)]
        elif shape.shape_type in NOT_AREAS:  # a box of no area is dropped, and named
            points = points[:1]
        # Polygons with one label and one group are the visible pieces of one object.
        is_piece = shape.group_id is not None and shape.shape_type == "polygon"
        key = (shape.label, shape.group_id) if is_piece else number
        objects.setdefault(key, (shape, []))[1].extend(x for point in points for x in point)
    annotations = Annotations(path, size=(file.image_width or 0, file.image_height or 0))
    for shape, outline in objects.values():
        if shape.label not in NOT_OBJECTS:
            kind = DIFFICULT if shape.difficult else ORDINARY
            annotations.add(enclosing_box(outline), shape.label.strip(), kind)
    return annotations
