"""The files of a data set: which picture a name means, and which split it is in."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from urllib.parse import unquote

from paddle_course.data.pictures.images import SUFFIXES
from paddle_course.data.splits import split_named
from paddle_course.errors import CourseError
from paddle_course.files import visible_files

UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}(-|__)")  # Label Studio adds it to a file's name
USUAL_FOLDERS = ("images", "jpegimages")
Clue = tuple[str, str | None]


class Listing:
    """The files below `root`, or below some `folders` in it."""

    def __init__(
        self, root: Path, encoding: str | None = None, folders: Iterable[Path] | None = None
    ) -> None:
        self.root, self.encoding = root, encoding
        self.notes: list[str] = []
        self.pictures: list[Path] = []
        self._others = defaultdict[str, list[Path]](list)
        self._by_stem = defaultdict[str, list[Path]](list)
        self._by_clue: dict[str, dict[Clue, set[Path]]] = {}
        self._folders: dict[str, tuple[str, ...]] = {}
        for folder in folders or [root]:
            for path in visible_files(folder):
                stem, dot, suffix = path.name.rpartition(".")
                if (suffix := dot + suffix.lower()) in SUFFIXES:
                    self.pictures.append(path)
                    self._by_stem[_folded(stem)].append(path)
                else:
                    self._others[suffix].append(path)
        paths = set(map(self.folders_of, self.pictures))
        self.picture_folders = {name for path in paths for name in path}
        self._folded_folders = {name.casefold() for name in self.picture_folders}

    def files(self, *suffixes: str) -> list[Path]:
        """Those that are not pictures, by their suffixes in lower case."""
        return [path for suffix in suffixes for path in self._others[suffix]]

    def note(self, what: str, examples: list[Path] | list[str], outcome: str = "") -> None:
        """Record one remark about many files, if there are any."""
        if examples:
            count = f"{len(examples):,}, such as {examples[0]}"
            self.notes.append(f"{what}: {count}. {outcome}".strip())

    def note_case_pairs(self, classes: Iterable[str]) -> None:
        by_folded = defaultdict[str, list[str]](list)
        for name in classes:
            by_folded[name.casefold()].append(name)
        for alike in (" and ".join(names) for names in by_folded.values() if len(names) > 1):
            self.notes.append(f"the classes {alike} differ only by case, and are kept apart")

    def folders_of(self, path: Path) -> tuple[str, ...]:
        """The names of the folders between the root and a file."""
        folder = str(path).rpartition(os.sep)[0]
        if folder not in self._folders:
            self._folders[folder] = path.parts[len(self.root.parts) : -1]
        return self._folders[folder]

    def split_of(self, path: Path) -> str | None:
        """By its folders. The outermost wins: test/train/1.jpg is a test picture of a train."""
        return _outermost_split(self.folders_of(path))

    def split_by_name(self, path: Path) -> str | None:
        """For a file about many pictures, such as instances_val.json, its own name comes first."""
        return split_named(path.stem) or self.split_of(path)

    def has_stem(self, stem: str) -> bool:
        return _folded(stem) in self._by_stem

    def find(self, written: str, near: Path) -> Path | None:
        """The picture that the file `near` means by a stem, a name, or a path of any machine."""
        *folders, name = self._parts(written)
        if not (stem := self._stem(name)):
            return None
        candidates = self._by_stem[stem]
        if len(candidates) == 1 and {*folders[-1:]} <= {*self.folders_of(candidates[0])}:
            return candidates[0]
        # A folder in the name must agree: if red/5.jpg is missing, blue/5.jpg is not meant.
        required = self._folder_clues(folders[-1:] or self.folders_of(near))
        preferred = [
            *self._folder_clues(reversed(folders)),
            ("split", split_named(near.stem) or self.split_of(near)),
            *self._folder_clues(reversed(self.folders_of(near))),
            ("name", name),
            ("stem", name),
            ("place", "/".join([*self.folders_of(near), *folders])),
            *(("folder", usual) for usual in USUAL_FOLDERS),
        ]
        by_clue = self._clues_of(stem)
        sets = sorted((by_clue.get(clue, set()) for clue in required), key=len)
        left = sets[0].intersection(*sets[1:]) if sets[1:] else (sets or [by_clue["any", None]])[0]
        for clue in preferred:
            if len(left) > 1:
                left = left & by_clue.get(clue, set()) or left
        if len(left) > 1:
            first, second = sorted(left)[:2]
            raise CourseError(f"{near}: {name} could mean {first} or {second}. Rename one of them.")
        return next(iter(left), None)

    def could_mean_a_picture(self, written: str) -> bool:
        return bool(self._stem(self._parts(written)[-1]))

    def _parts(self, written: str) -> list[str]:
        """A backslash separates Windows's folders, unless a picture here has it in its name."""
        parts = written.split("/")
        is_in_a_name = "\\" in parts[-1] and self._stem(parts[-1])
        return parts if is_in_a_name else written.replace("\\", "/").split("/")

    def _stem(self, name: str) -> str | None:
        """The stem of a picture that a name means, with a suffix or without."""
        return self._plain_stem(name) or self._plain_stem(unquote(UPLOAD_PREFIX.sub("", name)))

    def _plain_stem(self, name: str) -> str | None:
        if (name := _folded(name)) in self._by_stem:
            return name
        stem, dot, suffix = name.rpartition(".")
        return stem if dot + suffix in SUFFIXES and stem in self._by_stem else None

    def _folder_clues(self, names: Iterable[str]) -> list[Clue]:
        folded = map(str.casefold, names)
        return [("folder", name) for name in folded if name in self._folded_folders]

    def _clues_of(self, stem: str) -> dict[Clue, set[Path]]:
        """An index, so that thousands of clipN/frame0.jpg are told apart in linear time."""
        if stem not in self._by_clue:
            index = self._by_clue[stem] = defaultdict(set)
            for path in self._by_stem[stem]:
                folders = self.folders_of(path)
                clues: list[Clue] = [("any", None), ("name", path.name), ("stem", path.stem)]
                clues += [("split", self.split_of(path)), ("place", "/".join(folders))]
                for clue in [*clues, *self._folder_clues(folders)]:
                    index[clue].add(path)
        return self._by_clue[stem]


@lru_cache(maxsize=1024)
def _outermost_split(folders: tuple[str, ...]) -> str | None:
    return next(filter(None, map(split_named, folders)), None)


def _folded(name: str) -> str:
    """Without what changes between systems: case, macOS's form of accents, and spaces."""
    return unicodedata.normalize("NFC", name).casefold().replace(" ", "_")
