"""Files that list pictures, with or without labels: train.txt, val_list.txt, labels.csv."""

import csv
import io
import re
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from paddle_course.data.pictures.images import SUFFIXES
from paddle_course.data.pictures.listing import Listing
from paddle_course.data.splits import SPLITS, is_only_split_name, split_named
from paddle_course.data.streams import read_text
from paddle_course.errors import CourseError

NAME_FILES = {
    *("classes.txt", "_classes.txt", "class_names.txt", "_darknet.labels"),
    *("label.txt", "labels.txt", "label_list.txt"),
}
TEXT_LISTS = (".txt", ".list")
NO_VALUE = {"nan", "NaN", "NA", "N/A", "#N/A", "NULL"}  # as pandas, R and Excel write an empty cell
_PICTURE = "|".join(map(re.escape, sorted(SUFFIXES)))
NAME_OF_PICTURE = re.compile(rf"\d|(?:{_PICTURE})$", re.IGNORECASE)
PICTURE_IN_LINE = re.compile(rf'"?(.*?(?:{_PICTURE}))"?(?:[\s,;]+(.*))?', re.IGNORECASE)


@dataclass(frozen=True)
class PictureList:
    file: Path
    pictures: list[Path]
    splits: list[str | None]
    """For each picture: from a column of splits, or else from the file's own name."""
    columns: list[tuple[str, list[str]]]
    """The other columns: the header, which is "" if there is none, and a cell for each picture."""
    missing: list[str]
    """The names that mean no picture."""


def read_list(path: Path, listing: Listing) -> PictureList:
    """The column that names the most pictures is that of the pictures."""
    rows = _rows(path, listing)
    width = max(map(len, rows[:1000]), default=1)
    rows = [row + [""] * (width - len(row)) for row in rows]

    def merit(column: int) -> tuple[int, bool]:
        """Row numbers may happen to name pictures: 7.jpg beats 7, and so does a shuffled 7."""
        names = [row[column] for row in rows[:1000] if listing.could_mean_a_picture(row[column])]
        counts_rows = any(names == [str(k + i) for i in range(len(names))] for k in (0, 1))
        return len({*names}) + sum("." in name for name in {*names}), not counts_rows

    column = max(range(min(width, 50)), key=merit)
    # The header is the last of the fullest rows above the pictures: a title may stand above it.
    above = takewhile(lambda row: not listing.could_mean_a_picture(row[column]), rows[:20])
    titles = [row for row in above if row[column] and not NAME_OF_PICTURE.search(row[column])]
    header = max(reversed(titles), key=lambda row: sum(map(bool, row)), default=[""] * width)
    body = rows[rows.index(header) + 1 :] if titles else rows
    found = [(row, listing.find(row[column], path)) for row in body]
    pictures = [picture for _, picture in found if picture]
    splits, columns = [split_named(path.stem)] * len(pictures), []
    for index in sorted({*range(width)} - {column}):
        cells = [row[index] for row, picture in found if picture]
        if cells and all(map(is_only_split_name, {*cells})):
            splits = [split_named(cell) for cell in cells]
        elif any(cells):
            columns.append((header[index], cells))
    missing = [row[column] for row, picture in found if row[column] and not picture]
    return PictureList(path, pictures, splits, columns, missing)


def split_lists(listing: Listing) -> list[Path]:
    """The text files that are named after a split."""
    return [
        path
        for path in listing.files(*TEXT_LISTS)
        if not listing.has_stem(path.stem) and split_named(path.stem)
        if path.parent.name not in ("Layout", "Segmentation", "Action")  # VOC's other tasks
    ]


def listed_splits(lists: list[PictureList], listing: Listing) -> dict[Path, str]:
    """A picture that is in two splits is in the later one, so it is never trained on."""
    splits: dict[Path, str] = {}
    for own in lists:
        listing.note(f"lines of {own.file} that name no picture", own.missing)
        for picture, split in zip(own.pictures, own.splits, strict=True):
            if split:
                splits[picture] = max(split, splits.get(picture, split), key=SPLITS.index)
    return splits


def lines_of(path: Path, encoding: str | None = None) -> list[str]:
    return [line.strip() for line in read_text(path, encoding=encoding).split("\n")]


def read_name_file(path: Path, encoding: str | None = None) -> list[str]:
    """The names of classes, one a line. PaddleX numbers them: `45 wallflower`."""
    lines = list(filter(None, lines_of(path, encoding)))
    pairs = [re.fullmatch(r"([0-9]{1,9})[\s:,]+(.+)", line) for line in lines]
    names = {int(pair[1]): pair[2] for pair in pairs if pair}
    if len({*names.values()}) == len(lines) > 0 and min(names) < 2 and max(names) <= len(lines):
        return [names[number] for number in sorted(names)]
    return lines


def _rows(path: Path, listing: Listing) -> list[list[str]]:
    if path.suffix.lower() in TEXT_LISTS:
        return [_cells(line, listing) for line in lines_of(path, listing.encoding) if line]
    text = read_text(path, encoding=listing.encoding)
    separator = max("\t;,|", key=lambda mark: sum(mark in x for x in text[:9999].split("\n")))
    try:
        rows = list(csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True))
    except csv.Error as error:
        raise CourseError(f"{path}: this table is damaged: {error}.") from error
    return [["" if x in NO_VALUE else x.strip() for x in row] for row in rows if any(row)]


def _cells(line: str, listing: Listing) -> list[str]:
    """A picture's name may hold spaces, and so may the label after it."""
    if (match := PICTURE_IN_LINE.fullmatch(line)) and listing.could_mean_a_picture(match[1]):
        return [match[1], *map(str.strip, (match[2] or "").split("\t"))]
    return [line] if listing.could_mean_a_picture(line) else re.split(r"[\s,;]+", line, maxsplit=1)
