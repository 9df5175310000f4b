"""Where the bundled data is, and how files are listed and written."""

import json
import os
import re
import stat
import time
import uuid
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import platformdirs

from paddle_course.errors import CourseError, file_errors

PathLike = str | Path
MAX_FOLDER_DEPTH = 50
RETRY_DELAYS_SECONDS = (0.01, 0.04, 0.15, 0.3, 0.5, 1, 1, 2)
"""The pauses between attempts to rename or delete a file: 5 s in total."""
NUMBER = re.compile("([0-9]+)")
MODEL_FILE = "model.safetensors"
RESUME_FILE = "resume.safetensors"
UNKNOWN_DATA = "(its own data)"
"""Stands for the path in a model that was trained on another computer."""
MANIFEST = ".paddle-course"
"""Has a line [name, size, CRC-32] for each file that we have written in its folder."""

# setup.py installs the repository's data/ and notebooks/ in paddle_course/bundled/.
_PACKAGE = Path(__file__).resolve().parent
BUNDLED = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parent / "data"
CHAPTERS = BUNDLED / "notebooks" if BUNDLED.parent == _PACKAGE else _PACKAGE.parent / "notebooks"


def user_path(name: object) -> Path:
    """With ~ expanded. What no file can be called, or may not be looked at, is refused here."""
    if not isinstance(name, str | os.PathLike) or "\0" in str(name):
        raise CourseError(f"{name!r:.60} is not a path.")
    if name == UNKNOWN_DATA:
        raise CourseError("This model's data is not known on this computer. Give it with --data.")
    path = Path(os.path.expanduser(name))  # noqa: PTH111 - Path's own raises for ~$flats.xlsx
    with file_errors(str(path)[:300], "use"), suppress(FileNotFoundError, NotADirectoryError):
        mode = path.stat().st_mode
        if not (stat.S_ISREG(mode) or stat.S_ISDIR(mode)):  # reading it might never end
            raise CourseError(f"{path}: this is a pipe or a device. Give a file or a folder.")
    return path


def cache_folder() -> Path:
    folder = os.environ.get("PADDLE_COURSE_CACHE")
    return user_path(folder) if folder else platformdirs.user_cache_path("paddle-course")


def natural_order(path: PathLike) -> list[str | int]:
    """A sort key that puts 2.png before 10.png."""
    parts: list[str | int] = NUMBER.split(str(path))
    parts[1::2] = map(int, parts[1::2])
    return parts


def visible_entries(folder: Path) -> list[Path]:
    """What a folder holds, without our own output and what Jupyter and macOS leave behind."""
    return [folder / entry.name for entry in _visible(folder)]


def visible_files(folder: Path, above: tuple[Path, ...] = ()) -> list[Path]:
    """The files in a folder and below it, in natural order."""
    if len(above) > MAX_FOLDER_DEPTH:
        raise CourseError(f"{above[0]}: its folders go over the limit of {MAX_FOLDER_DEPTH} deep.")
    found, above = list[Path](), (*above, folder.resolve())
    for entry in _visible(folder):
        path = folder / entry.name
        if entry.is_file(follow_symlinks=False) or not path.is_dir():
            found.append(path)
        elif not any(own.is_relative_to(path.resolve()) for own in above):  # a link back up
            found += visible_files(path, above)
    return found


def _visible(folder: Path) -> list[os.DirEntry[str]]:
    hidden, written = (".", "__MACOSX", MODEL_FILE, RESUME_FILE), _written_in(folder)
    with file_errors(folder):
        entries = [entry for entry in os.scandir(folder) if not entry.name.startswith(hidden)]
    if folder.parent.name == "runs":  # its numbered folders are ours
        entries = [entry for entry in entries if not re.fullmatch("[0-9]{3,}", entry.name)]
    if written:
        names = {name for name, _, _ in written}
        entries = [e for e in entries if e.name not in names or _signature(Path(e)) not in written]
    return sorted(entries, key=lambda entry: natural_order(entry.name))


def fingerprint(path: Path) -> tuple[int, ...]:
    """Changes when the file does: the key under which its parsed content is cached."""
    with file_errors(path):
        status = path.stat()
    return status.st_dev, status.st_ino, status.st_mtime_ns, status.st_size


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Write under a temporary name, then rename: a kill leaves the old file or the new, whole."""
    partial = path.parent / f".{uuid.uuid4().hex}.partial"  # two programs may write at once
    with file_errors(path, "write"):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("w+b") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            _retry_on_permission_error(lambda: partial.replace(path))
        finally:
            with suppress(CourseError):  # a failed cleanup must not mask the original error
                delete_file(partial)


def delete_file(path: Path) -> None:
    """Delete `path` if it exists."""
    with file_errors(path, "delete"):
        _retry_on_permission_error(lambda: path.unlink(missing_ok=True))


def _retry_on_permission_error(operation: Callable[[], object]) -> None:
    """Windows cannot rename or delete an open file, and antivirus programs open each new one."""
    for delay in RETRY_DELAYS_SECONDS:
        with suppress(PermissionError):
            operation()
            return
        time.sleep(delay)
    operation()


@contextmanager
def writing(path: Path) -> Iterator[BinaryIO]:
    """Write some output of ours. It may replace our earlier output, but never the user's file."""
    refuse_to_replace(path)
    with replacing(path) as file:
        yield file
        file.seek(0)
        _record(path, file)  # before the rename, so that a kill leaves a file that we know


def refuse_to_replace(path: Path) -> None:
    if os.path.lexists(path) and not is_ours(path):
        raise CourseError(
            f"{path} is in the way, and is not something that paddle-course wrote (or has been "
            "changed since). Move it, or give another --out."
        )


def is_ours(path: Path) -> bool:
    """Whether we wrote this file, and nobody has changed it since."""
    if path.is_symlink() or not (path.parent / MANIFEST).is_file():
        return False
    with file_errors(path):
        return json.dumps(_signature(path)).encode() in (path.parent / MANIFEST).read_bytes()


def adopt(path: Path) -> None:
    """Count an existing file as ours."""
    with file_errors(path, "write"), path.open("rb") as file:
        _record(path, file)


def _record(path: Path, content: BinaryIO) -> None:
    with (path.parent / MANIFEST).open("a", encoding="ascii") as manifest:
        manifest.write(json.dumps([path.name, *_size_and_crc(content)]) + "\n")


def _written_in(folder: Path) -> set[tuple[str, int, int]]:
    written = set()
    with suppress(OSError):
        for line in (folder / MANIFEST).read_bytes().splitlines():
            with suppress(ValueError, TypeError):  # a full disk may have cut a line short
                name, size, crc = json.loads(line)
                written.add((name, size, crc))
    return written


def _signature(path: Path) -> tuple[str, int, int]:
    if not path.is_file():
        return path.name, -1, 0
    with file_errors(path), path.open("rb") as file:
        return path.name, *_size_and_crc(file)


def _size_and_crc(file: BinaryIO) -> tuple[int, int]:
    crc = 0
    while block := file.read(1 << 20):
        crc = zlib.crc32(block, crc)
    return file.tell(), crc
