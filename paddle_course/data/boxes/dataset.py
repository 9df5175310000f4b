"""A folder of labelled pictures, checked and repaired."""

import re
from dataclasses import dataclass
from itertools import compress
from pathlib import Path

import numpy as np

from paddle_course.data.boxes.annotations import ORDINARY, Annotations
from paddle_course.data.boxes.data_yaml import (
    YAML_SUFFIXES,
    find_yaml,
    listing_of,
    read_yaml,
    splits_in,
)
from paddle_course.data.boxes.pairing import pair
from paddle_course.data.boxes.repairs import Repair, repair
from paddle_course.data.pictures.holdout import roles
from paddle_course.data.pictures.images import stored_size
from paddle_course.data.pictures.listing import Listing
from paddle_course.data.pictures.lists import listed_splits, read_list, split_lists
from paddle_course.errors import CourseError
from paddle_course.files import PathLike, natural_order, user_path
from paddle_course.speed.garbage import collecting_no_garbage

# VOC's masks, and the previews of LabelMe's converter, are named like the photos.
NOT_PHOTOS = re.compile(r"^Segmentation(Class|Object)|Visualization$")


@dataclass(frozen=True, slots=True)
class Labelled:
    file: Path
    size: tuple[int, int]
    """(width, height), upright."""
    boxes: np.ndarray
    """[M,4] xyxy, in the upright picture's pixels."""
    names: list[str]
    kinds: np.ndarray
    """ORDINARY, DIFFICULT or CROWD for each box."""
    split: str | None


@dataclass(frozen=True)
class Dataset:
    root: Path
    format: str
    classes: list[str]
    pictures: list[Labelled]
    unlabelled: int
    """How many pictures have no label file, or are not in the COCO file."""
    repairs: list[Repair]
    notes: list[str]

    @property
    def outside_test(self) -> list[Labelled]:
        """The pictures that settings may be chosen from."""
        role = roles([picture.split for picture in self.pictures])
        return list(compress(self.pictures, role != "test"))


@collecting_no_garbage()
def read_dataset(source: PathLike, encoding: str | None = None) -> Dataset:
    """From a folder or a data.yaml. No picture is decoded yet."""
    listing, names, stated = _open(user_path(source), encoding)
    is_whole_folder = not stated
    if is_whole_folder:
        lists = [read_list(path, listing) for path in split_lists(listing)]
        stated = listed_splits(lists, listing)
    previews = {*filter(NOT_PHOTOS.search, listing.picture_folders)}
    splits = {
        file: stated.get(file) or listing.split_of(file)
        for file in listing.pictures
        if is_whole_folder or file in stated
        if previews.isdisjoint(listing.folders_of(file))
    }
    form, paired = pair(listing, splits, names)
    left_out = [file for file in splits if file not in paired]
    outcome = "They are left out. To teach that one holds no object, give it empty labels."
    listing.note("pictures with no labels", left_out, outcome)
    unlabelled = len(left_out) + sum(own.source is file for file, own in paired.items())

    sources = {own.source for own in paired.values()}
    split_of = listing.split_by_name if form.startswith("COCO") else listing.split_of
    by_source = {source: split_of(source) for source in sources}
    for file, own in paired.items():
        splits[file] = stated.get(file) or by_source[own.source] or splits[file]
    pictures, repairs = _measured(listing, splits, paired)
    classes = _classes(listing, pictures, form)
    # Competitions and COCO itself come with a test part whose boxes are kept secret.
    with_boxes = {None, "train", *(own.split for own in pictures if own.names)}
    secret = [own.file for own in pictures if own.split not in with_boxes]
    listing.note("pictures of a split with no boxes", secret, "They are left out.")
    pictures = [own for own in pictures if own.split in with_boxes]
    empty = [own.file for own in pictures if not own.names]
    if len(empty) > len(pictures) / 2:  # labelling tools also export pictures that are not done
        outcome = "They are taught as holding no objects. Remove any that are not labelled yet."
        listing.note("pictures whose labels hold no box", empty, outcome)
    return Dataset(listing.root, form, classes, pictures, unlabelled, repairs, listing.notes)


def _open(source: Path, encoding: str | None) -> tuple[Listing, list[str], dict[Path, str]]:
    """The files, and what a data.yaml says: the classes' names, and its pictures' splits."""
    if not source.is_file():
        listing = Listing(source, encoding)
        if not (description := find_yaml(listing)):
            return listing, [], {}
        places, missing = description.places(within=source)
    elif source.suffix.lower() in YAML_SUFFIXES:
        description = read_yaml(source, encoding)
        places, missing = description.places()
        if missing and "train" not in dict(places):
            raise CourseError(
                f"{source}: `{missing[0]}` is not there. Set `path` to the data set's folder."
            )
        listing = (
            listing_of(places, encoding) if places else Listing(description.folder(), encoding)
        )
    else:
        raise CourseError(f"{source} is a file. Give the folder with the pictures and the labels.")
    listing.note(f"paths of {description.file} that are not there", missing)
    is_usable = "train" in dict(places) or not missing
    return listing, description.names, splits_in(places, listing) if is_usable else {}


def _measured(
    listing: Listing, splits: dict[Path, str | None], paired: dict[Path, Annotations]
) -> tuple[list[Labelled], list[Repair]]:
    """Each picture with its true size, and its boxes repaired to fit."""
    files, annotations, headers = [], [], []
    for file in splits:
        if own := paired.get(file):
            try:
                (width, height), orientation = stored_size(file)
            except CourseError as error:
                listing.notes.append(f"skipped {error}")
                continue
            files.append(file)
            annotations.append(own)
            headers.append((width, height, orientation))
    if not files:
        return [], []
    stored, orientations = np.array(headers)[:, :2], np.array(headers)[:, 2]
    sizes, boxes, has_area, repairs = repair(annotations, stored, orientations)
    names = list(compress((name for own in annotations for name in own.names), has_area))
    kinds = np.array([kind for own in annotations for kind in own.kinds], int)[has_area]
    boxes = boxes[has_area]
    if len(boxes) and boxes.max() <= 2:
        raise CourseError(
            f"{listing.root}: every box is in the top left pixel or two, so they must be fractions "
            "of the picture. Multiply them by its width and height."
        )
    written_ends = np.cumsum([0, *(len(own.boxes) for own in annotations)])
    ends = np.cumsum([0, *has_area.tolist()])[written_ends].tolist()
    return [
        Labelled(file, (width, height), boxes[own], names[own], kinds[own], splits[file])
        for file, (width, height), own in zip(
            files, sizes.tolist(), map(slice, ends, ends[1:]), strict=True
        )
    ], repairs


def _classes(listing: Listing, pictures: list[Labelled], form: str) -> list[str]:
    names = [name for picture in pictures for name in picture.names]
    if not names:
        reason = " ".join(listing.notes[-1:])
        raise CourseError(f"{listing.root}: its {form} labels hold no usable box. {reason}")
    if "" in names:
        file = next(picture.file for picture in pictures if "" in picture.names)
        raise CourseError(f"{file}: one of its boxes has a class with no name. Give it one.")
    kinds = np.concatenate([picture.kinds for picture in pictures])
    classes, taught = sorted({*names}, key=natural_order), {*compress(names, kinds == ORDINARY)}
    remedy = "CVAT marks every mask as a crowd: set iscrowd, or difficult, to 0."
    if not taught:
        raise CourseError(
            f"{listing.root}: every box is marked as a crowd or as difficult, and those are not "
            f"learnt. {remedy}"
        )
    untaught = [name for name in classes if name not in taught]
    listing.note("classes with only crowd or difficult boxes", untaught, remedy)
    listing.note_case_pairs(classes)
    return classes
