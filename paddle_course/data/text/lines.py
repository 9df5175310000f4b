"""Blocks of decoded text, cut into lines."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from paddle_course.errors import CourseError


def lines_of(blocks: Iterable[str], path: Path, max_length: int) -> Iterator[str]:
    """Each with its "\\n". No other character ends a line, so any other may be in a word."""
    parts, length = list[str](), 0  # of the line that is not finished yet
    for block in blocks:
        *whole, rest = block.split("\n")
        for line in whole:
            yield "".join([*parts, line, "\n"])
            parts, length = [], 0
        parts.append(rest)
        length += len(rest)
        if length > max_length:
            raise CourseError(f"{path}: a line is over the limit of {max_length:,} characters.")
    if length:
        yield "".join([*parts, "\n"])
