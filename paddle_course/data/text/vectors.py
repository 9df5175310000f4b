"""Files of word vectors: word2vec's text and binary forms, GloVe's, and fastText's .vec."""

import itertools
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import msgspec
import numpy as np

from paddle_course.data.streams import check_size, open_unpacked, text_blocks
from paddle_course.data.text.lines import lines_of
from paddle_course.errors import CourseError
from paddle_course.files import writing

MAX_DIM = 10_000
MAX_LINE = 1 << 20  # characters
ROWS_AT_ONCE = 1024
HEADER = r"([0-9]{1,19}) +([0-9]{1,19}) *\n"
NUMBER_BYTES = b"0123456789+-.,eE \tnaif"  # with the letters of nan and inf
Rows = Iterator[tuple[list[str], np.ndarray]]
"""Some words, and their vectors."""


@dataclass(frozen=True, repr=False)
class WordVectors:
    words: list[str]
    """Most frequent first."""
    table: np.ndarray
    """[words, dim] float32."""

    @cached_property
    def index(self) -> dict[str, int]:
        return {word: number for number, word in enumerate(self.words)}

    @cached_property
    def unit(self) -> np.ndarray:
        """The rows at length 1, so that a dot product is a cosine."""
        lengths = np.sqrt(np.einsum("ij,ij->i", self.table, self.table))
        return self.table / np.maximum(lengths, np.float32(1e-20))[:, None]

    def __repr__(self) -> str:
        return f"{len(self.words):,} word vectors of {self.table.shape[1]} numbers"


def write_vectors(vectors: WordVectors, path: Path) -> None:
    """word2vec's text form, to six decimals."""
    with writing(path) as file:
        file.write(b"%d %d\n" % vectors.table.shape)
        for start in range(0, len(vectors.words), ROWS_AT_ONCE):
            part = np.s_[start : start + ROWS_AT_ONCE]
            # A JSON writer is the quickest way from floats to text.
            text = msgspec.json.encode(vectors.table[part].astype(float).round(6).tolist())
            rows = zip(
                vectors.words[part], text[2:-2].replace(b",", b" ").split(b"] ["), strict=True
            )
            file.writelines(b"%s %s\n" % (word.encode(), row) for word, row in rows)


def read_vectors(path: Path, encoding: str | None = None) -> WordVectors:
    """`encoding` is detected for a text file. The words of a binary one are UTF-8 by default."""
    check_size(path)
    with open_unpacked(path) as file:
        start = file.read(1 << 16)
    _refuse_other_formats(start, path)
    if header := _binary_header(start):
        promised, dim = int(header[1]), _checked_dim(int(header[2]), path)
        rows = _binary_rows(path, header.end(), dim, encoding or "utf-8")
    else:
        promised, rows = _open_text(path, encoding)
    words, tables = list[str](), []
    for some_words, table in rows:
        words += some_words
        tables.append(table)
    if not words or len(words) < promised:
        raise CourseError(
            f"{path}: it is cut off: {len(words):,} of {promised:,} vectors are there."
        )
    table = np.concatenate(tables)
    if not np.isfinite(table).all():
        raise CourseError(f"{path}: some of its numbers are not finite.")

    first_row: dict[str, int] = {}
    for row, word in enumerate(words):
        if "\N{REPLACEMENT CHARACTER}" not in word:
            first_row.setdefault(word, row)
    if lost := len(words) - len(first_row):
        if lost > len(words) / 2:
            raise CourseError(
                f"{path}: most of its words are repeated, or cannot be decoded. Name its encoding "
                "with --encoding, such as gb18030."
            )
        message = f"{path}: {lost:,} of its words are repeated, or cannot be decoded: left out."
        warnings.warn(message, stacklevel=2)
        table = table[list(first_row.values())]
    return WordVectors(list(first_row), table)


def _refuse_other_formats(start: bytes, path: Path) -> None:
    if start.startswith(b"PK\x03\x04"):
        raise CourseError(f"{path}: this is a zip file. Unzip it, and name one file of vectors.")
    if start.startswith((b"\x80", b"\xba\x16\x4f\x2f")):
        raise CourseError(
            f"{path}: this is a pickle (gensim's or Paddle's), which can run any code, or a whole "
            "fastText model. If you trust it, load it with the library that made it and write "
            "the vectors as text: in gensim, model.wv.save_word2vec_format('vectors.txt')."
        )


def _checked_dim(dim: int, path: Path) -> int:
    if not 1 <= dim <= MAX_DIM:
        raise CourseError(
            f"{path}: its vectors have {dim:,} numbers, outside the limit of 1 to {MAX_DIM:,}."
        )
    return dim


def _binary_header(start: bytes) -> re.Match[bytes] | None:
    """Both forms start with the line `count dim`. Only in text do digits follow the first word."""
    header = re.match(HEADER.encode(), start)
    if not header:
        return None
    first_row = start[header.end() :].lstrip()
    line = re.split(rb"[\r\n]", first_row, maxsplit=1)[0].rstrip()
    shortest = min(2 * int(header[2]) - 1, 100)  # as text, a number and its gap take two bytes
    is_text = len(line) > shortest and not line[-shortest:].translate(None, NUMBER_BYTES)
    return None if is_text else header


def _binary_rows(path: Path, offset: int, dim: int, encoding: str) -> Rows:
    """Each is a word, a space, and `dim` little-endian float32; some writers add a newline."""
    with open_unpacked(path) as file:
        file.seek(offset)
        rest = b""
        while len(rest) < MAX_LINE and (block := file.read(1 << 22)):
            block, start, words, numbers = rest + block, 0, [], []
            while 0 <= (space := block.find(b" ", start)) < len(block) - 4 * dim:
                words.append(block[start:space].lstrip(b"\n"))
                numbers.append(block[space + 1 : (start := space + 1 + 4 * dim)])
            rest = block[start:]
            try:
                decoded = [word.decode(encoding, "replace") for word in words]
            except (LookupError, ValueError) as error:
                raise CourseError(f"--encoding {encoding} is not known. Try gb18030.") from error
            yield decoded, np.frombuffer(b"".join(numbers), "<f4").reshape(-1, dim)


def _open_text(path: Path, encoding: str | None) -> tuple[int, Rows]:
    """How many vectors the header promises (GloVe's files have none), and the vectors."""
    numbered = enumerate(lines_of(text_blocks(path, encoding), path, MAX_LINE), 1)
    stripped = ((number, line.replace("\t", " ").strip(" \n")) for number, line in numbered)
    lines = (numbered_line for numbered_line in stripped if numbered_line[1])
    number, first = next(lines, (1, ""))
    if header := re.match(HEADER, first + "\n"):
        return int(header[1]), _text_rows(lines, _checked_dim(int(header[2]), path), path)
    numbers = _fields(first)[1:]
    if not _are_numbers(numbers):
        raise CourseError(
            f"{path}: this is not a model file, nor word vectors: line {number} should be a word "
            "and its numbers, with spaces between them."
        )
    all_lines = itertools.chain([(number, first)], lines)
    return 0, _text_rows(all_lines, _checked_dim(len(numbers), path), path)


def _text_rows(lines: Iterator[tuple[int, str]], dim: int, path: Path) -> Rows:
    while block := list(itertools.islice(lines, ROWS_AT_ONCE)):
        words, rows = [], []
        for number, line in block:
            word, _, row = line.partition(" ")
            if not row or row.count(" ") != dim - 1:  # GloVe has words with spaces in them
                fields = _fields(line)
                parts, row = fields[:-dim], " ".join(fields[-dim:])
                if not parts or (len(parts) > 1 and _are_numbers(parts[-1:])):
                    raise CourseError(f"{path}, line {number}: expected a word and {dim} numbers.")
                word = " ".join(parts)
            words.append(word)
            rows.append(row)
        try:
            yield words, np.loadtxt(rows, np.float32, comments=None, delimiter=" ", ndmin=2)
        except ValueError as error:
            is_good = [_are_numbers(row.split(" ")) for row in rows]
            number = block[np.argmin(is_good)][0]
            raise CourseError(f"{path}, line {number}: expected numbers such as -0.25.") from error


def _fields(line: str) -> list[str]:
    """Only the ASCII space separates, so other spaces may be part of a word."""
    return [field for field in line.split(" ") if field]


def _are_numbers(fields: list[str]) -> bool:
    try:
        return bool([float(field) for field in fields])
    except ValueError:
        return False
