"""Where runs are kept: by default in runs/LESSON/NNN, below the current folder."""

import itertools
import json
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from paddle_course.errors import file_errors
from paddle_course.files import MANIFEST
from paddle_course.files import MODEL_FILE as MODEL_FILE
from paddle_course.files import RESUME_FILE as RESUME_FILE

HEADER_KEY = "paddle_course"
SEARCH_DEPTH = 3
MAX_FOLDERS_SEARCHED = 2000


def _numbered(lesson: str) -> list[Path]:
    return [path for path in Path("runs", lesson).glob("*") if path.name.isdecimal()]


def new_run_folder(lesson: str) -> Path:
    """Make the next numbered folder. Two runs that start at once get different ones."""
    parent = Path("runs", lesson)
    last = max((int(path.name) for path in _numbered(lesson)), default=0)
    with file_errors(parent, "write"):
        parent.mkdir(parents=True, exist_ok=True)
        for number in itertools.count(last + 1):
            folder = parent / f"{number:03}"
            try:
                folder.mkdir()
                break
            except FileExistsError:
                continue
    return folder


def newest_run(lesson: str, holding: str = MODEL_FILE) -> Path | None:
    """The run of this lesson, below the current folder, whose file `holding` was written last."""
    files = [folder / holding for folder in Path("runs", lesson).glob("*")]
    for folder in _folders_below(Path()):
        # A model that we did not train in that place is a download or an example.
        is_made_here = holding == RESUME_FILE or os.path.isfile(folder / MANIFEST)  # noqa: PTH113
        if is_made_here and _lesson_of(folder / holding) == lesson and not _is_of_a_tour(folder):
            files.append(folder / holding)
    files = [file for file in files if file.is_file()]
    newest = max(files, key=lambda file: (file.stat().st_mtime_ns, file), default=None)
    return newest and newest.parent


def _folders_below(root: Path) -> Iterator[Path]:
    """The nearest first, and not so many that a command in a large home folder is slow."""
    found = [root]
    for folder in itertools.islice(found, MAX_FOLDERS_SEARCHED):
        yield folder
        if len(folder.parts) < SEARCH_DEPTH:
            with suppress(OSError), os.scandir(folder) as entries:
                few = itertools.islice(entries, MAX_FOLDERS_SEARCHED)
                found += [folder / e.name for e in few if e.is_dir() and e.name[0] != "."]


def _lesson_of(model: Path) -> str | None:
    """Without loading NumPy. A safetensors file begins with the length of its JSON header."""
    with suppress(OSError, ValueError, LookupError, TypeError), model.open("rb") as file:
        header = json.loads(file.read(min(int.from_bytes(file.read(8), "little"), 10**8)))
        return json.loads(header["__metadata__"][HEADER_KEY])["lesson"]
    return None


def _is_of_a_tour(folder: Path) -> bool:
    with suppress(OSError):
        return b'"index.html"' in (folder.resolve().parent / MANIFEST).read_bytes()
    return folder.parts[:2] == ("runs", "tour")
