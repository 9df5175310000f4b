"""MNIST and its look-alikes on disk: the course's mnist.json.gz, the four IDX files, and CSV."""

import gzip
import math
import re
import struct
import zlib
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import msgspec
import numpy as np

from paddle_course.data.splits import split_named
from paddle_course.data.streams import MAX_BYTES, open_unpacked, read_bytes, read_text
from paddle_course.errors import CourseError
from paddle_course.files import (
    BUNDLED,
    PathLike,
    fingerprint,
    replacing,
    user_path,
    visible_entries,
)
from paddle_course.report.progress import note
from paddle_course.speed.parallel import parallel_map

SIDE = 28
PIXELS = SIDE * SIDE
DIGITS = [str(digit) for digit in range(10)]
IDX_TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}
IDX_NAME = re.compile(r"(train|t10k|test)[-_.](images|labels)[-_.]idx", re.IGNORECASE)
CSV_NAME = re.compile(r"\.csv(\.gz|\.bz2|\.xz)?$", re.IGNORECASE)


@dataclass(frozen=True)
class Examples:
    images: np.ndarray
    """[N,28,28] uint8."""
    labels: np.ndarray
    """[N] int64."""

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def arrays(self) -> tuple[np.ndarray, np.ndarray]:
        return self.images, self.labels

    def __add__(self, other: "Examples") -> "Examples":
        return Examples(*map(np.concatenate, zip(self.arrays, other.arrays, strict=True)))

    def __getitem__(self, rows: slice | np.ndarray) -> "Examples":
        return Examples(self.images[rows], self.labels[rows])


@dataclass(frozen=True)
class Splits:
    train: Examples
    valid: Examples
    eval: Examples


def spare_for_training(training: Examples, valid: Examples) -> tuple[Examples, Examples]:
    """A large validation part keeps every fifth picture, and the others join the training part."""
    if len(valid) < 5000:
        return training, valid
    is_kept = np.arange(len(valid)) % 5 == 0
    return training + valid[~is_kept], valid[is_kept]


def read_mnist(source: PathLike | None = None) -> Splits:
    """From JSON, CSV, a folder of IDX files, or the bundled MNIST. The last read is cached."""
    files = _files_of(source)
    return _read(files, tuple(map(fingerprint, files)))


def read_mnist_test(source: PathLike | None = None) -> Examples:
    """`read_mnist(source).eval`, without reading the training part where it has its own files."""
    files = _files_of(source)
    return _read_pair(files[2:]) if len(files) == 4 else read_mnist(source).eval


def _files_of(source: PathLike | None) -> tuple[Path, ...]:
    """One JSON or CSV file, two CSV files to train and to test, or four IDX files."""
    path = BUNDLED / "mnist" if source in (None, "mnist") else user_path(source)
    if not path.exists():
        raise CourseError(
            f"{path}: there is no such file or folder. MNIST comes with the package: leave out "
            "--data to use it. `paddle-course mnist export-json mnist.json.gz` writes the "
            "course's file."
        )
    if path.is_file() and IDX_NAME.search(path.name):
        path = path.parent
    if not path.is_dir():
        return (path,)
    tables = {split_named(f.name): f for f in visible_entries(path) if CSV_NAME.search(f.name)}
    if "train" in tables and not idx_files(path):
        return tuple(tables[part] for part in ("train", "test") if part in tables)
    return _four_idx_files(path)


@lru_cache(maxsize=1)  # the course parses the whole file again for each of its three modes
def _read(files: tuple[Path, ...], versions: tuple[tuple[int, ...], ...]) -> Splits:
    if len(files) == 4:
        return _with_validation(*parallel_map(_read_pair, (files[:2], files[2:])))
    if not _is_table(files[0]):
        return _read_json(files[0])
    train, *others = map(_read_table, files)
    if train is None:
        raise CourseError(
            f"{files[0]}: it has 784 pixels a row but no labels, like Kaggle's test.csv. "
            "Give the file with labels, such as train.csv."
        )
    if others and others[0] is not None:
        return _with_validation(train, others[0])
    return _split_table(train, files[0])


def _split_table(rows: Examples, path: Path) -> Splits:
    """A file with "test" in its name is all for testing. Of any other a seventh is, as in MNIST."""
    if split_named(path.name) == "test":
        note(f"{path.name} is named as a test file, so all its rows test and none train.")
        return Splits(rows[:0], rows[:0], rows)
    # A picture's own pixels decide its part, so copies stay together, and no picture changes its
    # part when the file is sorted or grows.
    lots = np.array([zlib.crc32(image.tobytes()) % 7 for image in rows.images])
    train, valid, test = rows[lots > 1], rows[lots == 1], rows[lots == 0]
    note(
        f"{path.name}: {len(test):,} of its {len(rows):,} rows are set aside for testing. "
        'A file with "test" in its name is tested whole.'
    )
    return Splits(train, valid, test)


def _with_validation(train: Examples, test: Examples) -> Splits:
    # The course validates on the last sixth. In a file sorted by class, that would take whole
    # classes away, so there it is every sixth picture.
    rows = np.arange(len(train))
    held_out = rows >= len(train) - len(train) // 6
    if set(train.labels[held_out]) - set(train.labels[~held_out]):
        held_out = rows % 6 == 5
    return Splits(train[~held_out], train[held_out], test)


def idx_files(folder: Path) -> dict[tuple[str, str], Path]:
    """The IDX files in a folder, by ("train" or "test", "images" or "labels")."""
    return {
        (match[1].lower().replace("t10k", "test"), match[2].lower()): path
        for path in visible_entries(folder)
        if (match := IDX_NAME.search(path.name)) and path.is_file()
    }


def _four_idx_files(folder: Path) -> tuple[Path, ...]:
    found = idx_files(folder)
    wanted = [(part, kind) for part in ("train", "test") for kind in ("images", "labels")]
    for part, kind in wanted:
        if (part, kind) not in found:
            name = f"{part.replace('test', 't10k')}-{kind}-idx{3 if kind == 'images' else 1}-ubyte"
            raise CourseError(
                f"{folder}: there is no {name} in it, zipped or not. "
                "Give a folder with MNIST's four IDX files, a mnist.json.gz, or a CSV file."
            )
    return tuple(found[key] for key in wanted)


def _unpacked(path: Path) -> bytearray:
    content = read_bytes(path)
    if not content:
        raise CourseError(f"{path}: the file is empty. Download it again.")
    if content[:200].lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<"):
        raise CourseError(
            f"{path}: this is an HTML page, probably an error page saved by a failed download. "
            "`paddle-course mnist export-json FILE` writes the course's file."
        )
    return content


def _read_pair(files: tuple[Path, ...]) -> Examples:
    images, labels = files
    return _examples(_read_idx(images), _read_idx(labels), f"{images} and {labels.name}")


def _read_idx(path: Path) -> np.ndarray:
    """Two zero bytes, the type, the rank, a big-endian size for each axis, then the values."""
    content = _unpacked(path)
    if len(content) < 4 or content[:2] != b"\0\0" or content[2] not in IDX_TYPES or content[3] > 4:
        raise CourseError(f"{path}: this is not an IDX file.")
    dtype, start = np.dtype(IDX_TYPES[content[2]]), 4 + 4 * content[3]
    shape = struct.unpack(f">{content[3]}I", content[4:start].ljust(start - 4, b"\0"))
    promised = start + math.prod(shape) * dtype.itemsize
    if len(content) != promised:
        raise CourseError(
            f"{path}: the file is cut off or damaged: it has {len(content):,} bytes, "
            f"and its header promises {promised:,}. Download it again."
        )
    return np.frombuffer(content, dtype, offset=start).reshape(shape)


def _is_table(path: Path) -> bool:
    with open_unpacked(path) as file:
        start = file.read(4096).lstrip(b"\xef\xbb\xbf \t\r\n")
    is_delimited = max(map(start.count, b",;\t")) > 100 and not start.startswith((b"[", b"{"))
    return not start.startswith(b"<") and (is_delimited or bool(CSV_NAME.search(path.name)))


def _read_table(path: Path) -> Examples | None:
    """A label and 784 pixels a row. None if the rows have no label."""
    text = read_text(path, MAX_BYTES)
    separator = max(",;\t", key=text[:20_000].count)
    trimmed = (line.rstrip(separator + " ") for line in text.split("\n"))
    lines = {number: line for number, line in enumerate(trimmed, 1) if line}
    first = next((n for n, line in lines.items() if line.count(separator) >= PIXELS - 1), None)
    if first is None:
        raise CourseError(f"{path}: no row has a label and 784 pixels.")
    names = [cell.strip('" ').lower() for cell in lines[first].split(separator)]
    # A header has words, or counts the columns up to 783, which no pixel can.
    has_header = bool(re.search("[^0-9.e+-]", "".join(names))) or "783" in names
    rows = {n: line for n, line in lines.items() if n >= first + has_header}
    values = _table_values(rows, separator, len(names), path)
    named = [index for index, name in enumerate(names) if name in ("label", "class")]
    if not named and len(names) == PIXELS:
        return None
    if len(names) > PIXELS + 1 + len(named):  # a column of row numbers may stand first
        raise CourseError(f"{path}: it has {len(names)} columns, not a label and 784 pixels.")
    # An unnamed label is first or last. At the other end is a corner pixel, nearly always 0.
    label = named[0] if named else max(0, -1, key=lambda end: np.count_nonzero(values[:, end]))
    return _examples(np.delete(values, label, axis=1)[:, -PIXELS:], values[:, label], str(path))


def _table_values(rows: dict[int, str], separator: str, width: int, path: Path) -> np.ndarray:
    """[rows,width] from the text of each row, by line number."""
    values = np.empty((sum(len(line) > width for line in rows.values()), width), np.float32)
    for index, (number, line) in enumerate(rows.items()):
        try:
            values[index] = np.loadtxt([line], delimiter=separator, quotechar='"').reshape(width)
        except ValueError as error:
            raise CourseError(
                f"{path}, line {number}: this row is not {width} numbers. If the file is cut off, "
                "download it again."
            ) from error
    return values


def _read_json(path: Path) -> Splits:
    # Raw leaves each image as text until its turn: 55 million Python floats never exist at once.
    Part = tuple[list[msgspec.Raw], list[float | tuple[float]]]
    content = _unpacked(path)
    text = memoryview(content)[3 * content.startswith(b"\xef\xbb\xbf") :]
    try:
        parts = msgspec.json.decode(text, type=tuple[Part, Part, Part])
    except (msgspec.DecodeError, RecursionError) as error:
        raise CourseError(
            f"{path}: {error}. Give a folder of IDX files, a CSV file, or a mnist.json.gz, which "
            "is JSON with [images, labels] for each of train, valid and eval."
        ) from error
    splits = []
    for mode, (images, labels) in zip(("train", "valid", "eval"), parts, strict=True):
        place = f"{path}, {mode} part"
        numbers = np.array([label[0] if isinstance(label, tuple) else label for label in labels])
        splits.append(_examples(_json_pixels(images, place), numbers, place))
    return Splits(*splits)


def _json_pixels(images: list[msgspec.Raw], place: str) -> np.ndarray:
    decode, pack = msgspec.json.decode, struct.Struct(f"{PIXELS}f").pack_into
    pixels = np.empty((min(len(images), 1 + sum(map(len, images)) // PIXELS), PIXELS), np.float32)
    for index, image in enumerate(images):
        try:
            values = decode(image)
            if len(values) != PIXELS:  # rows of 28
                values = np.ravel(values).tolist()
            pack(pixels[index], 0, *values)  # three times as quick as NumPy's reading of a list
        except (struct.error, TypeError, ValueError, OverflowError, msgspec.DecodeError) as error:
            raise CourseError(f"{place}: image {index + 1} is not 784 numbers.") from error
    return pixels


def _examples(images: np.ndarray, labels: np.ndarray, place: str) -> Examples:
    if images.ndim < 2 or math.prod(images.shape[1:]) != PIXELS:
        raise CourseError(f"{place}: the images have the shape {images.shape}, not N x 28 x 28.")
    if len(images) != labels.size:
        raise CourseError(f"{place}: there are {len(images):,} images but {labels.size:,} labels.")
    labels = labels.ravel()
    for index in np.flatnonzero((labels != np.round(labels)) | (labels < 0) | (labels > 255))[:1]:
        raise CourseError(f"{place}: label {index + 1} is {labels[index]:g}, not a class number.")
    darkest, lightest = images.min(initial=0), images.max(initial=0)
    if not 0 <= darkest <= lightest <= 255:
        raise CourseError(
            f"{place}: the pixels run from {darkest:g} to {lightest:g}; "
            "they should lie in 0-1 or in 0-255."
        )
    if lightest <= 1:
        images = images * np.float32(255)
    if images.dtype.kind == "f":
        images = np.rint(images)
    images = images.astype(np.uint8, copy=False).reshape(-1, SIDE, SIDE)
    return Examples(images, labels.astype(np.int64))


def write_json(splits: Splits, path: Path) -> None:
    """The course's layout, with pixels in 0-1. It is gzipped unless the name ends in .json."""
    levels = np.array([round(level / 255, 6) for level in range(256)], dtype=object)
    parts = [
        (
            [msgspec.Raw(msgspec.json.encode(levels[image.ravel()].tolist())) for image in images],
            labels.tolist(),
        )
        for images, labels in ((part.images, part.labels) for part in vars(splits).values())
    ]
    content = msgspec.json.encode(parts)
    with replacing(path) as file:
        is_plain = path.suffix.lower() == ".json"
        file.write(content if is_plain else gzip.compress(content, compresslevel=3, mtime=0))
