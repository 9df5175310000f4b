"""COCO: one JSON file for many pictures."""

from pathlib import Path

import msgspec

from paddle_course.data.boxes.annotations import (
    CROWD,
    DIFFICULT,
    ORDINARY,
    Annotations,
    enclosing_box,
)
from paddle_course.data.streams import MAX_BYTES, read_text
from paddle_course.errors import CourseError

Id = int | str
Polygons = list[list[float]] | None


class Picture(msgspec.Struct):
    id: Id
    file_name: str
    width: float | None = None
    height: float | None = None


class Object(msgspec.Struct, gc=False):
    image_id: Id
    category_id: Id
    bbox: tuple[float, ...] | None = None
    segmentation: msgspec.Raw = msgspec.Raw(b"[]")
    iscrowd: bool | None = False
    ignore: bool | None = False


class Category(msgspec.Struct):
    id: Id
    name: Id


class File(msgspec.Struct):
    images: list[Picture] | None = None
    categories: list[Category] | None = None
    annotations: msgspec.Raw = msgspec.Raw(b"[]")


def read_coco(path: Path, encoding: str | None = None) -> dict[str, Annotations]:
    """The annotations by file name. Any other kind of JSON file has none."""
    text = read_text(path, MAX_BYTES, encoding)
    if '"images"' not in text or '"segments_info"' in text:  # the latter is COCO's panoptic task
        return {}
    try:
        file = msgspec.json.decode(text, type=File, strict=False)
        if file.images is None or file.categories is None:
            return {}
        objects = msgspec.json.decode(file.annotations, type=list[Object], strict=False)
    except (msgspec.DecodeError, RecursionError) as error:
        raise CourseError(f"{path}: this COCO file is cut off or damaged: {error}") from error

    names = {str(category.id): str(category.name).strip() for category in file.categories}
    by_id = {str(p.id): Annotations(path, size=(p.width or 0, p.height or 0)) for p in file.images}
    if len(by_id) < len(file.images):
        raise CourseError(f"{path}: two images have the same id.")
    for number, item in enumerate(objects, 1):
        own, name = by_id.get(str(item.image_id)), names.get(str(item.category_id))
        if own is None or name is None:
            wrong = "image_id" if own is None else "category_id"
            raise CourseError(f"{path}, annotation {number}: its {wrong} is not in the file.")
        kind = CROWD if item.iscrowd else DIFFICULT if item.ignore else ORDINARY
        own.add(_box(item, path, number), name, kind)
    return {picture.file_name: by_id[str(picture.id)] for picture in file.images}


def _box(item: Object, path: Path, number: int) -> list[float]:
    if item.bbox and any(item.bbox):
        if len(item.bbox) != 4:
            raise CourseError(f"{path}, annotation {number}: its bbox should have four numbers.")
        left, top, width, height = item.bbox
        return [left, top, left + width, top + height]
    try:  # tools that draw outlines may leave the box empty
        polygons = msgspec.json.decode(item.segmentation, type=Polygons, strict=False)
    except msgspec.DecodeError as error:
        raise CourseError(f"{path}, annotation {number}: it has no bbox and no polygon.") from error
    return enclosing_box([value for polygon in polygons or [] for value in polygon])
