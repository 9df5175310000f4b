"""A folder of classes. A picture's class comes from its folder, a list, or its file name."""

import re
import warnings
from collections import Counter, defaultdict
from collections.abc import Container, Iterator
from dataclasses import dataclass
from pathlib import Path

from paddle_course.data.pictures.listing import Listing
from paddle_course.data.pictures.lists import (
    NAME_FILES,
    TEXT_LISTS,
    PictureList,
    listed_splits,
    read_list,
    read_name_file,
    split_lists,
)
from paddle_course.data.splits import is_only_split_name, split_named
from paddle_course.errors import CourseError
from paddle_course.files import PathLike, user_path
from paddle_course.report.progress import note

LABEL_HEADER = re.compile(r"label|class|categor|target|标签|类别|分类", re.IGNORECASE)
# cat.0, Maine_Coon_12, cat (3), and 7_1024 for class 7
LABEL_IN_NAME = re.compile(r"(.*[^\W\d_])[\W_]*\d[\W\d_]*|(\d{1,3})[_-]\d+")
CAMERA_NAME = re.compile(
    r"(img|image|dsc.?|pxl|photo|picture|pic|frame|screenshot|download|微信图片|图片)s?\b", re.I
)
# Folders that only hold a share of the pictures, as in HAM10000_images_part_1
CONTAINER = re.compile(r"(.*[\W_])?(part|batch|images|fold|shard)[\W_]*\d+", re.IGNORECASE)
Folders = tuple[str, ...]


@dataclass(frozen=True)
class ClassFolder:
    root: Path
    classes: list[str]
    """Those of the training pictures, in alphabetical order."""
    files: list[Path]
    labels: list[str]
    splits: list[str | None]
    """For each file, the split that the user gave it."""


def read_classes(source: PathLike, encoding: str | None = None) -> ClassFolder:
    """The labelled pictures below a folder. None is decoded yet."""
    listing = Listing(user_path(source), encoding)
    places = dict(_places({*map(listing.folders_of, listing.pictures)}))
    labels, splits = dict[Path, str](), dict[Path, str | None]()
    for file in listing.pictures:
        label, splits[file] = places[listing.folders_of(file)]
        if label and not _is_a_mask(listing.folders_of(file), places):
            labels[file] = label

    def training_classes() -> set[str]:
        return {name for file, name in labels.items() if splits[file] not in ("valid", "test")}

    def clear_classes() -> set[str]:
        names = training_classes()
        return names if len(names) > 1 and not all(map(CONTAINER.fullmatch, names)) else set()

    lists = _lists(listing, has_classes=bool(clear_classes()))
    splits |= listed_splits(lists, listing)
    labels = _with_listed_labels(labels, lists, listing, clear_classes())
    if len(training_classes()) < 2 and (in_names := _labels_in_names(listing, splits)):
        known = {*in_names.values()}  # a list may give these classes to the other pictures
        labels = {file: name for file, name in labels.items() if name in known} | in_names
    classes = training_classes() or {*labels.values()}
    for file in listing.pictures:  # test/cat.1.jpg, beside train/cat/
        if splits[file] and file not in labels and (name := _label_in(file)) in classes:
            labels[file] = name
    # Such as test/unknown/, which holds the pictures of a competition.
    labelled_splits = {splits[file] for file, name in labels.items() if name in classes}
    labels = {file: name for file, name in labels.items() if splits[file] in labelled_splits}
    files = [file for file in listing.pictures if file in labels]
    if not files or "train" in {*splits.values()} - labelled_splits:
        raise CourseError(
            f"{listing.root}: {len(listing.pictures):,} pictures were found, and no classes to "
            "learn. Give each class a folder of its own, as in pets/cat/1.jpg and pets/dog/1.jpg, "
            "or add a labels.csv with the columns filename and label."
        )
    unlabelled = [file for file in listing.pictures if file not in labels]
    listing.note("pictures without a class", unlabelled, "They are left out.")
    listing.note_case_pairs(sorted(classes))
    for warning in listing.notes[:10]:
        warnings.warn(warning, stacklevel=2)
    return ClassFolder(
        listing.root,
        sorted(classes),
        files,
        [labels[file] for file in files],
        [splits[file] for file in files],
    )


def _is_a_mask(path: Folders, others: Container[Folders]) -> bool:
    """In cat/masks/, beside cat/images/."""
    return len(path) > 1 and path[-1] == "masks" and (*path[:-1], "images") in others


def _places(
    paths: set[Folders], depth: int = 0, split: str | None = None
) -> Iterator[tuple[Folders, tuple[str | None, str | None]]]:
    """The class and the split of each folder that holds pictures. `paths` agree up to `depth`."""
    children = defaultdict[str, set[Folders]](set)
    for path in paths:
        if len(path) == depth:
            yield path, (None, split)
        else:
            children[path[depth]].add(path)
    is_nested = {name: max(map(len, own)) > depth + 1 for name, own in children.items()}
    splits = _split_folders(is_nested)
    for name, own in children.items():
        if name in splits and (not split or len(children) == 1):
            yield from _places(own, depth + 1, split or splits[name])
        elif len(children) == 1 and min(map(len, own)) > depth + 1:  # unzipping adds a level
            yield from _places(own, depth + 1, split)
        elif not split and "train" in splits.values():  # such as predict/, beside train/
            yield from ((path, (None, None)) for path in own)
        else:
            for path in own:  # the split may be inside the class: cat/train/1.jpg
                inner = map(split_named, filter(is_only_split_name, path[depth + 1 :]))
                yield path, (name, split or next(inner, None))


def _split_folders(is_nested: dict[str, bool]) -> dict[str, str]:
    """Which of the folders side by side are splits. `train` and `test tube` may be classes."""
    named = {name: split for name in is_nested if (split := split_named(name))}
    plain = [name for name in named if is_only_split_name(name)]
    if len(named) > len(is_nested) / 2:
        return named
    if len(plain) == 1 and not is_nested[plain[0]]:
        is_train = named[plain[0]] == "train"
        is_one_of_two = named[plain[0]] == "valid" and len(is_nested) == 2  # valid/ and invalid/
        if is_train or is_one_of_two:
            plain = []
    return {name: split for name, split in named.items() if name in plain or is_nested[name]}


def _lists(listing: Listing, has_classes: bool) -> list[PictureList]:
    """The lists of splits, and every other text or table that is mostly about these pictures."""
    named = {*split_lists(listing)}
    named |= {path for path in listing.files(".csv", ".tsv") if split_named(path.stem)}
    lists = []
    for path in listing.files(*TEXT_LISTS, ".csv", ".tsv"):
        is_text = path.suffix.lower() in TEXT_LISTS
        if is_text and listing.has_stem(path.stem):  # it is about one picture
            continue
        try:
            own = read_list(path, listing)
        except CourseError:
            if path in named or not (has_classes or is_text):  # the labels may be in it
                raise
            continue
        is_most = len(own.pictures) > min(len(own.missing), len(listing.pictures) / 2)
        if path in named or (is_most and not _names_classes(own)):
            lists.append(own)
    return [own for own in lists if own.pictures and not _holds_predictions(own)]


def _names_classes(own: PictureList) -> bool:
    """In labels.txt, `0 cat` is about class 0, even if there is a picture 0.jpg."""
    are_distinct = all(len({*cells}) == len(cells) for _, cells in own.columns)
    return own.file.name.lower() in NAME_FILES and are_distinct


def _holds_predictions(own: PictureList) -> bool:
    is_ours = any(header == "confidence" for header, _ in own.columns)
    return is_ours or bool(re.search("submi|predict", own.file.stem, re.IGNORECASE))


def _with_listed_labels(
    by_folder: dict[Path, str], lists: list[PictureList], listing: Listing, classes: set[str]
) -> dict[Path, str]:
    """Labels in lists win over folders, which may only hold the pictures: part1/ and part2/."""
    listed: dict[Path, str] = {}
    has_title = any(LABEL_HEADER.search(header) for own in lists for header, _ in own.columns)
    for own in lists:
        column = _label_column(own, classes, must_be_clear=bool(classes) or has_title)
        for picture, label in zip(own.pictures, column, strict=False):
            if label and listed.setdefault(picture, label) != label:
                raise CourseError(
                    f"{own.file}: {picture} has the labels {listed[picture]} and {label}. "
                    "Give each picture one class."
                )
    listed = _named(listed, listing, {own.file for own in lists})
    pairs = {(by_folder[file], label) for file, label in listed.items() if file in by_folder}
    to_label, to_folder = dict(pairs), {label: folder for folder, label in pairs}
    are_same_classes = len(pairs) == len(to_label) == len(to_folder)
    if not are_same_classes or (len(pairs) == 1 and not classes):
        names = {*listed.values()}  # a list of the test pictures leaves train/cat/ as it is
        return {file: name for file, name in by_folder.items() if name in names} | listed
    if all(map(str.isdecimal, to_folder)):  # the folders name the numbers
        return by_folder | {file: to_folder.get(label, label) for file, label in listed.items()}
    return {file: to_label.get(name, name) for file, name in by_folder.items()} | listed


def _label_column(own: PictureList, classes: set[str], must_be_clear: bool) -> list[str]:
    """A label for each picture, or none. If there are labels elsewhere, no column is guessed."""
    titled = [cells for header, cells in own.columns if LABEL_HEADER.search(header)]
    if titled:  # of class_id and class_name, the name
        return min(titled, key=lambda cells: all(map(str.isdecimal, cells)))
    for _, cells in own.columns:  # the folders' own classes, unless those are mere numbers
        if {*cells} <= classes and not all(map(str.isdecimal, cells)):
            return cells
    headers = [header for header, _ in own.columns]
    if not headers or (must_be_clear and (any(headers) or not any(own.splits))):
        return []
    if not any(headers):
        cells = own.columns[0][1]
        return [] if any("/" in cell and "." in cell for cell in cells) else cells  # or files
    rows = list(zip(*(cells for _, cells in own.columns), strict=True))
    if len(headers) > 1 and all(sorted(row) == ["0"] * (len(row) - 1) + ["1"] for row in rows):
        return [headers[row.index("1")] for row in rows]  # one-hot
    repeating = [cells for _, cells in own.columns if len({*cells}) < len(cells)]
    if len(repeating) == 1 or len(headers) == 1:
        return (repeating or [own.columns[0][1]])[0]
    raise CourseError(
        f"{own.file}: which of the columns {', '.join(headers[:9])} holds the one class of each "
        "picture? Call it label."
    )


def _named(labels: dict[Path, str], listing: Listing, lists: set[Path]) -> dict[Path, str]:
    """Class numbers become the names in labels.txt, if there is such a file."""
    files = [path for path in listing.files(".txt") if path.name.lower() in NAME_FILES]
    files = sorted({*files} - lists, key=lambda path: (len(path.parts), path))
    if not (files and labels and all(re.fullmatch("[0-9]{1,9}", x) for x in labels.values())):
        return labels
    names, numbers = read_name_file(files[0], listing.encoding), {*map(int, labels.values())}
    if {*labels.values()} <= {*names}:
        return labels
    first = int(min(numbers) > 0 and max(numbers) == len(names))  # some count from 1
    if max(numbers) - first >= len(names):
        raise CourseError(
            f"{files[0]}: it names {len(names)} classes, but the lists use class {max(numbers)}."
        )
    return {file: names[int(number) - first] for file, number in labels.items()}


def _label_in(file: Path) -> str:
    match = LABEL_IN_NAME.fullmatch(file.stem)
    return match[1] or match[2] if match else ""


def _labels_in_names(listing: Listing, splits: dict[Path, str | None]) -> dict[Path, str]:
    """Only if nearly every name has one of a few words, which no camera would give it."""
    files = [file for file in listing.pictures if splits[file] == "train"] or listing.pictures
    labels = {file: name for file in files if (name := _label_in(file))}
    counts = Counter(labels.values())
    is_sorted = len(labels) >= 0.9 * len(files) and 2 <= len(counts) <= len(labels) / 2
    if not is_sorted or any(CAMERA_NAME.match(name.replace("_", " ")) for name in counts):
        return {}
    if sum(map(bool, map(split_named, counts))) > len(counts) / 2:
        return {}
    note(f"The classes are read from the file names: {', '.join([*counts][:9])}.")
    return labels
