"""Ultralytics' data.yaml: the names of the classes, and where each split's pictures are."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import yaml

from paddle_course.data.pictures.listing import Listing
from paddle_course.data.pictures.lists import lines_of, read_list
from paddle_course.data.splits import split_named
from paddle_course.data.streams import read_text
from paddle_course.errors import CourseError

YAML_SUFFIXES = (".yaml", ".yml")
MAX_YAML_BYTES = 1 << 20  # its parser is slow
KEYS = {"train": "train", "val": "valid", "validation": "valid", "test": "test"}
Places = list[tuple[str, Path]]
"""Splits in order, each with a folder of pictures or a list of them."""


@dataclass(frozen=True)
class DataYaml:
    file: Path
    names: list[str]
    path: str
    entries: list[tuple[str, str]]
    """Each key of KEYS that it has, with a path as it is written."""

    def places(self, within: Path | None = None) -> tuple[Places, list[str]]:
        """The entries that exist, on this machine or `within` a folder, and those that do not."""
        found, missing = [], []
        for key, entry in self.entries:
            paths = (path for base in self._bases() for path in _meanings(entry, base))
            if place := next((path for path in paths if _exists(path, within)), None):
                found.append((KEYS[key], place))
            else:
                missing.append(f"{key}: {entry}")
        return found, missing

    def folder(self) -> Path:
        return next(filter(_exists, self._bases()))

    def _bases(self) -> Iterator[Path]:
        """What `path` may mean. It is often that of the machine that the data set came from."""
        here = _absolute(self.file.parent)
        if self.path:
            yield from _meanings(self.path, here)
            for datasets in (Path.cwd(), here / "datasets", here.parent / "datasets"):
                yield _absolute(datasets / self.path)
        yield here


def read_yaml(path: Path, encoding: str | None = None) -> DataYaml:
    text = read_text(path, MAX_YAML_BYTES, encoding)
    if not re.search(r"\b(names|nc|train)\W*:", text):  # it is some other program's
        return DataYaml(path, [], "", [])
    try:  # BaseLoader leaves everything as text, so that 007 and no stay as written
        document = yaml.load(text, yaml.BaseLoader)
        document = document if isinstance(document, dict) else {}
        names = document.get("names") or []
        if isinstance(names, dict):
            names = [names[str(number)] for number in range(len(names))]
    except (yaml.YAMLError, RecursionError) as error:
        raise CourseError(f"{path}: the YAML is cut off or damaged: {error}") from error
    except KeyError as error:
        raise CourseError(f"{path}: `names` has no class {error}. Number them from 0.") from error
    if "kpt_shape" in document:
        raise CourseError(f"{path}: these labels are key points, not boxes.")
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        raise CourseError(f"{path}: `names` should list the classes.")
    entries = []
    for key in KEYS:
        value = document.get(key, "")
        for entry in value if isinstance(value, list) else [value]:
            if isinstance(entry, str) and entry not in ("", "null", "~", "None"):
                entries.append((key, entry))
    base = document.get("path")
    return DataYaml(path, names, base if isinstance(base, str) else "", entries)


def find_yaml(listing: Listing) -> DataYaml | None:
    """The one nearest the top of a folder. Of several, data.yaml."""
    found = [read_yaml(path, listing.encoding) for path in listing.files(*YAML_SUFFIXES)]

    def rank(own: DataYaml) -> tuple[int, bool, bool]:
        return len(own.file.parts), not own.entries, own.file.stem != "data"

    found = sorted((own for own in found if own.names or own.entries), key=rank)
    if not found:
        return None
    first = found[0]
    for other in found[1:]:
        if rank(other) == rank(first) and other.names != first.names:
            raise CourseError(
                f"{listing.root}: {first.file} and {other.file} name different classes. "
                "Give one of them as --data."
            )
    return first


def listing_of(places: Places, encoding: str | None) -> Listing:
    """Only the folders that hold these pictures and their labels: others may lie beside them."""
    folders = set()
    for _, place in places:
        if place.is_dir():
            folders.add(place)
        else:
            lines = lines_of(place, encoding)
            written = {line.replace("\\", "/").rpartition("/")[0] for line in lines}
            listed = {_absolute(place.parent / folder) for folder in written if folder}
            folders |= {folder for folder in listed if _exists(folder)} or {place.parent / "images"}
    tops = {_above_images(folder) for folder in folders}
    tops = {top for top in tops if not tops.intersection(top.parents)}
    root = Path(os.path.commonpath([*tops, *(place for _, place in places)]))
    return Listing(root, encoding, sorted(tops))


def splits_in(places: Places, listing: Listing) -> dict[Path, str]:
    """The split of each picture that the file means. One that is in two is in the later."""
    splits: dict[Path, str] = {}
    for split, place in places:
        if place.is_dir():
            inside = place.parts[len(_absolute(listing.root).parts) :]
            pictures = [
                file
                for file in listing.pictures
                if listing.folders_of(file)[: len(inside)] == inside
            ]
        else:
            own = read_list(Path(listing.root, place.relative_to(_absolute(listing.root))), listing)
            listing.note(f"lines of {place} that name no picture", own.missing)
            pictures = own.pictures
        splits |= dict.fromkeys(pictures, split)
    return splits


def _above_images(folder: Path) -> Path:
    """Labels are beside the last images/ of a path, or with the pictures, or in a sister folder."""
    if images := next((own for own in (folder, *folder.parents) if own.name == "images"), None):
        return images.parent
    return folder if any(folder.glob("*.txt")) else folder.parent


def _meanings(written: str, base: Path) -> Iterator[Path]:
    """The path as it is written. If it leads away from `base`, also its ends below `base`."""
    written = written.replace("\\", "/")
    yield _absolute(base / written)
    if re.match(r"/|\.\./|~|\w:", written):
        parts = [part for part in written.split("/") if part not in ("", "..")]
        # ../valid/images may mean valid/images, but not images.
        last = max((k for k, part in enumerate(parts) if split_named(part)), default=len(parts) - 1)
        yield from (base.joinpath(*parts[start:]) for start in range(last + 1))


def _absolute(path: Path) -> Path:
    return Path(os.path.abspath(path))  # noqa: PTH100 - resolve() would follow links


def _exists(path: Path, within: Path | None = None) -> bool:
    is_allowed = within is None or path.is_relative_to(_absolute(within))
    return is_allowed and (os.path.isdir(path) or os.path.isfile(path))  # noqa: PTH112, PTH113
