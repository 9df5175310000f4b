"""Pascal VOC: one XML file for each picture."""

import math
import re
from pathlib import Path
from xml.etree import ElementTree

from paddle_course.data.boxes.annotations import DIFFICULT, ORDINARY, Annotations
from paddle_course.data.streams import read_text
from paddle_course.errors import CourseError

CORNERS = ("xmin", "ymin", "xmax", "ymax")
DECLARATION = re.compile(r"^\s*<\?xml.*?\?>")


def read_voc(path: Path, encoding: str | None = None) -> Annotations:
    # The XML parser knows few encodings, and labelling tools often declare the wrong one.
    text = DECLARATION.sub("", read_text(path, encoding=encoding), count=1)
    if "<!ENTITY" in text:  # they can expand without end, or read other files
        raise CourseError(f"{path}: XML with entities is not read.")
    try:
        root = ElementTree.fromstring(text)
    except ElementTree.ParseError as error:
        raise CourseError(f"{path}: the XML is cut off or damaged: {error}") from error
    if "xmlns" in text:
        for element in root.iter():
            element.tag = element.tag.rpartition("}")[2]
    annotations = Annotations(path)
    if (size := root.find("size")) is not None:
        annotations.size = _number(size.findtext("width")), _number(size.findtext("height"))
    for number, element in enumerate(root.findall("object"), 1):
        name = element.findtext("name", "").strip()
        is_difficult = element.findtext("difficult", "").strip().lower() in ("1", "true")
        # Its own boxes, not those of its <part>s. If it has none, it is refused below.
        for box in element.findall("bndbox") or [element]:
            corners = [_number(box.findtext(corner)) for corner in CORNERS]
            if not name or not math.isfinite(sum(corners)):
                raise CourseError(
                    f"{path}, object {number}: it needs a name, and a <bndbox> with numbers for "
                    "xmin, ymin, xmax and ymax."
                )
            annotations.add(corners, name, DIFFICULT if is_difficult else ORDINARY)
    return annotations


def _number(text: str | None) -> float:
    try:
        return float((text or "").replace(",", "."))
    except ValueError:
        return math.nan
