"""Opening a user's file, packed or not, and decoding its text."""

import bz2
import codecs
import gzip
import io
import lzma
import os
import re
import warnings
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from itertools import chain
from pathlib import Path
from types import ModuleType
from typing import BinaryIO

from paddle_course.errors import CourseError, file_errors

MAX_BYTES = 1 << 30  # of a file that is read whole; the course's JSON is under a third of this
MAX_STREAMED_BYTES = 8 << 30  # of one that is read piece by piece; GloVe's largest has 5.3 GiB
MAX_TEXT_BYTES = 16 << 20  # of a list, or of one picture's labels
# A packed file is known by how it starts, since browsers unpack a download but keep its name.
UNPACKERS: dict[bytes, ModuleType] = {b"\x1f\x8b": gzip, b"BZh91AY&": bz2, b"\xfd7zXZ": lzma}
WIDE_ENCODINGS = ("utf-16", "utf-16-le", "utf-16-be", "utf-32")
BYTE_ENCODINGS = ("gb18030", "cp1252", "utf-8")  # the first one wins a tie
REMEDY = "Save it as UTF-8, or name its encoding with --encoding, such as big5 or cp1251."
WORD = re.compile(rb"[0-9@-\xff]+")  # no other byte is ever a part of a longer character


@contextmanager
def open_unpacked(path: Path) -> Iterator[BinaryIO]:
    """The bytes of a plain, gzip, bzip2 or xz file."""
    with file_errors(path), path.open("rb") as file:
        start = file.peek(8)[:8]
        if start.startswith(b"BZh"):
            start = b"BZh9" + start[4:]  # that digit is the block size
        unpackers = [module for magic, module in UNPACKERS.items() if start.startswith(magic)]
        if not unpackers:
            yield file
            return
        try:
            with unpackers[0].open(file) as unpacked:
                yield unpacked
        except (EOFError, OSError, zlib.error, lzma.LZMAError) as error:
            message = "the packed file is cut off or damaged. Download it again."
            raise CourseError(f"{path}: {message}") from error


def blocks(path: Path, max_bytes: int) -> Iterator[bytes]:
    """The unpacked content, a MiB at a time, up to a limit."""
    with open_unpacked(path) as file:
        total, stored = 0, os.fstat(file.fileno()).st_size
        while block := file.read(1 << 20):
            if max(total := total + len(block), stored) > max_bytes:
                limit = f"{max_bytes / (1 << 20):,.0f} MiB"
                raise CourseError(f"{path}: unpacked, it has more than the limit of {limit}.")
            yield block


def stream_limit(path: Path) -> int:
    """Real text and numbers unpack to under ten times their size."""
    with file_errors(path):
        return min(max(MAX_BYTES, 10 * path.stat().st_size), MAX_STREAMED_BYTES)


def check_size(path: Path) -> None:
    """Before slow work on a stream: unpacking alone finds out in seconds if it is too long."""
    for _ in blocks(path, stream_limit(path)):
        pass


def read_bytes(path: Path, max_bytes: int | None = None) -> bytearray:
    content = bytearray()
    for block in blocks(path, max_bytes or MAX_BYTES):
        content += block
    return content


def read_text(path: Path, max_bytes: int = MAX_TEXT_BYTES, encoding: str | None = None) -> str:
    """As `text_blocks`, but whole."""
    content = list(blocks(path, max_bytes))
    return "".join(_decoded(path, content, encoding or _encoding_in(path, content)))


def text_blocks(
    path: Path, encoding: str | None = None, max_bytes: int | None = None
) -> Iterator[str]:
    """The file's text, about a MiB at a time, with no BOM and with "\\n" for every line end.

    The encoding is detected unless it is given. NULs are dropped, a byte that does not fit the
    encoding becomes U+FFFD, and a warning counts them. A file that is full of them is refused.
    """
    max_bytes = max_bytes or stream_limit(path)
    encoding = encoding or _encoding_in(path, blocks(path, max_bytes))
    return _decoded(path, blocks(path, max_bytes), encoding)


def _decoded(path: Path, content: Iterable[bytes], encoding: str) -> Iterator[str]:
    try:
        " ".encode(encoding)
    except (LookupError, ValueError) as error:
        raise CourseError(f"--encoding {encoding} is not known. Try gb18030 or utf-8.") from error
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)("replace"), True)
    bad = length = 0
    for block in chain(content, [b""]):
        try:
            text = decoder.decode(block, final=not block)
        except UnicodeError as error:  # UTF-16 that does not say its byte order
            raise CourseError(f"{path}: this is not {encoding} text. {REMEDY}") from error
        if not length:
            text = text.removeprefix("\N{BYTE ORDER MARK}")
        bad += text.count("\N{REPLACEMENT CHARACTER}") + text.count("\0")
        bad -= block.count("\N{REPLACEMENT CHARACTER}".encode())  # these were there already
        length += len(text)
        padding = len(text) - len(text.rstrip("\0"))  # some programs fill a file up with NULs
        if block and bad - padding > 3 + length / 100:
            raise CourseError(f"{path}: this is not a text file, or not {encoding}. {REMEDY}")
        yield text.replace("\0", "")
    if bad > 0:
        message = f"{path}: {bad:,} of its characters are NUL, or are not {encoding} text."
        warnings.warn(message, stacklevel=2)


def _encoding_in(path: Path, content: Iterable[bytes]) -> str:
    """Only the words that are not ASCII can tell. Each has a vote, so a bad byte does no harm."""
    for index, block in enumerate(content):
        may_be_wide = index == 0 and (block[0] >= 0xFE or b"\0" in block[:1000])
        if may_be_wide and (wide := _detect(block[:1000], WIDE_ENCODINGS)):
            return wide
        if not block.isascii():
            # Without its number, a unit that is in every row of a table has one vote.
            words = (w.lstrip(b"0123456789") for w in WORD.findall(block) if not w.isascii())
            voters = [*dict.fromkeys(words)][:25]
            votes = [_detect(word + b" ", BYTE_ENCODINGS) for word in voters]
            winner = max(BYTE_ENCODINGS, key=votes.count)
            # Any bytes are valid cp1252, but no word of its languages has four accents in a row.
            foreign = [word for word in voters if re.search(rb"[\xc0-\xff]{4}", word)]
            if winner == "cp1252" and len(foreign) > len(voters) / 3:
                raise CourseError(f"{path}: its encoding was not recognised. {REMEDY}")
            return winner
    return "utf-8"


@lru_cache(maxsize=1000)
def _detect(sample: bytes, encodings: tuple[str, ...]) -> str | None:
    import chardet

    return chardet.detect(
        sample,
        max_bytes=1000,
        include_encodings=encodings,
        no_match_encoding=None,
        empty_input_encoding=None,
        compat_names=False,
    )["encoding"]
