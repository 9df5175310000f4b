"""Which label file belongs to which picture."""

import re
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from paddle_course.data.boxes.annotations import Annotations
from paddle_course.data.boxes.coco import read_coco
from paddle_course.data.boxes.labelme import read_labelme
from paddle_course.data.boxes.voc import read_voc
from paddle_course.data.boxes.yolo_txt import read_yolo
from paddle_course.data.pictures.listing import Listing
from paddle_course.data.pictures.lists import NAME_FILES, read_name_file
from paddle_course.data.splits import SPLITS
from paddle_course.data.streams import text_blocks
from paddle_course.errors import CourseError

Paired = dict[Path, Annotations]
FORMATS = "Pascal VOC, COCO, YOLO txt or LabelMe"
OTHER_FORMATS = {  # by what the start of a file holds
    "CVAT XML": r"<annotations>[\s\S]*<(image|track|meta)\b",
    "VIA (VGG Image Annotator)": r"shape_attributes|_via_",
    "EasyDL JSON": r'"labels"\s*:[\s\S]*"x1"',
    "Label Studio JSON": r'"(rectangle|polygon)labels"',
    "CreateML JSON": r'"annotations"\s*:[\s\S]*"coordinates"',
    "CSV": r"(?i)x_?min|\bx1\b|bbox|\bwidth\b|\.(jpe?g|png)\W",
}
# Ultralytics advises up to a tenth of pictures with no objects. Far more means unfinished work.
MAX_BACKGROUND_SHARE = 0.25


def pair(
    listing: Listing, pictures: dict[Path, str | None], names: list[str]
) -> tuple[str, Paired]:
    """The format, and the annotations of those `pictures` (with their splits) that have some.

    The format that labels the most pictures comes first, and the others fill its gaps.
    """
    encoding = listing.encoding
    found = {suffix: _label_files(listing, suffix) for suffix in (".xml", ".json", ".txt")}
    xml, json, txt = (
        {picture: label for picture, label in paired.items() if picture in pictures}
        for paired, _ in found.values()
    )
    labelme, coco = dict[Path, Annotations](), dict[Path, Annotations]()
    if len(xml) < len(pictures):
        labelme = {p: own for p, label in json.items() if (own := read_labelme(label, encoding))}
        others = {*listing.files(".json")} - {own.source for own in labelme.values()}
        coco = _coco(listing, sorted(others), pictures)
    counts = {"VOC": len(xml), "COCO": len(coco), "YOLO txt": len(txt), "LabelMe": len(labelme)}
    if not any(counts.values()):
        raise CourseError(_why_no_labels(listing))

    paired, forms = dict[Path, Annotations](), []
    names_by_folder = {} if names else _names_by_folder(listing)
    names = names or next(iter(names_by_folder.values()), [])
    for form in sorted(counts, key=counts.__getitem__, reverse=True):
        if form == "VOC":
            new = {p: read_voc(label, encoding) for p, label in xml.items() if p not in paired}
        elif form == "YOLO txt":
            new = {
                p: read_yolo(label, names_by_folder.get(listing.folders_of(label), names), encoding)
                for p, label in txt.items()
                if p not in paired and (names or not paired)  # numbers do not mix with names
            }
        else:
            new = coco if form == "COCO" else labelme
        if new.keys() - paired.keys():
            paired = new | paired
            forms.append(form)
    for form, suffix, start in (("VOC", ".xml", "<annotation"), ("YOLO txt", ".txt", r"\A\s*\d+ ")):
        if form in forms:  # a README is no label file
            lost = [own for own in found[suffix][1] if re.search(start, _start(own, encoding))]
            listing.note("label files with no picture of their name", lost)
    if forms == ["YOLO txt"]:
        paired |= _backgrounds(listing, pictures, paired)
    return " and ".join(forms), paired


def _label_files(listing: Listing, suffix: str) -> tuple[dict[Path, Path], list[Path]]:
    """Each picture's label file, and the files that have no picture."""
    found, lost = dict[Path, Path](), []

    def shared_folders(picture: Path, label: Path) -> int:
        return len({*listing.folders_of(picture)} & {*listing.folders_of(label)})

    for label in listing.files(suffix):
        if (name := label.name).lower() in NAME_FILES:
            continue
        picture = listing.find(name[: -len(suffix)], label)
        # A label in one split is never given to a picture in another.
        if not picture or len({listing.split_of(label), listing.split_of(picture)} - {None}) > 1:
            lost.append(label)
        elif (rival := found.setdefault(picture, label)) is not label:
            if shared_folders(picture, label) > shared_folders(picture, rival):
                found[picture] = label
            elif shared_folders(picture, label) == shared_folders(picture, rival):
                found[picture] = _choose(picture, rival, label)
    return found, lost


def _choose(picture: Path, first: Path, second: Path) -> Path:
    """Of two label files for a picture, the one in the usual folder, unless they are the same."""
    usual = [own for own in (first, second) if {"labels", "Annotations"} & {*own.parts[-3:]}]
    if len(usual) == 1:
        return usual[0]
    if _start(first, None).split() != _start(second, None).split():
        raise CourseError(f"{picture}: {first} and {second} both label it. Remove one of them.")
    return first


def _coco(listing: Listing, files: list[Path], pictures: dict[Path, str | None]) -> Paired:
    """Of two files that name a picture, that of its own folder's split wins, or else the test's."""
    claims, missing = defaultdict[Path, list[Annotations]](list), []
    for path in files:
        for name, annotations in read_coco(path, listing.encoding).items():
            if picture := listing.find(name, path):
                claims[picture].append(annotations)
            else:
                missing.append(f"{name} in {path}")
    listing.note("pictures that are missing", missing)

    def best(picture: Path, rivals: list[Annotations]) -> Annotations:
        def standing(own: Annotations) -> tuple[bool, int, int]:
            split = listing.split_by_name(own.source)
            is_own_split = bool(split) and split == listing.split_of(picture)
            return is_own_split, (None, *SPLITS).index(split), len(own.boxes)

        return max(rivals, key=standing) if len(rivals) > 1 else rivals[0]

    return {picture: best(picture, own) for picture, own in claims.items() if picture in pictures}


def _names_by_folder(listing: Listing) -> dict[tuple[str, ...], list[str]]:
    """LabelImg writes a classes.txt in each folder. The one nearest the top comes first."""
    files = [path for path in listing.files(".txt", ".labels") if path.name.lower() in NAME_FILES]
    names: dict[tuple[str, ...], list[str]] = {}
    for path in sorted([*files, *listing.files(".names")], key=lambda path: len(path.parts)):
        if own := read_name_file(path, listing.encoding):
            names.setdefault(listing.folders_of(path), own)
    return names


def _backgrounds(listing: Listing, pictures: dict[Path, str | None], paired: Paired) -> Paired:
    """In YOLO txt, a picture with no file has no objects, unless too many of a split have none."""
    folders = {listing.folders_of(picture) for picture in paired}
    by_split = defaultdict[str | None, list[Path]](list)
    for picture, split in pictures.items():
        if listing.folders_of(picture) in folders:
            by_split[split].append(picture)
    empty = []
    for own in by_split.values():
        without = [picture for picture in own if picture not in paired]
        if len(without) <= max(2, MAX_BACKGROUND_SHARE * len(own)):
            empty += without
    listing.note("pictures with no label file", empty, "They are taken to hold no objects.")
    return {picture: Annotations(picture) for picture in empty}


def _start(path: Path, encoding: str | None) -> str:
    with suppress(CourseError):  # then it is no text
        return next(text_blocks(path, encoding), "")[:10_000]
    return ""


def _why_no_labels(listing: Listing) -> str:
    files = [path for suffix in (".xml", ".json", ".csv") for path in listing.files(suffix)[:20]]
    for path in files:
        start = _start(path, listing.encoding)
        for form, signature in OTHER_FORMATS.items():
            if (form != "CSV" or path.suffix.lower() == ".csv") and re.search(signature, start):
                return f"{path}: labels in {form} form are not read. Export them as {FORMATS}."
    return (
        f"{listing.root}: {len(listing.pictures):,} pictures were found, and no labels for them. "
        f"Give the folder that holds both, with labels as {FORMATS}."
    )
