"""The text in a CSV, TSV, JSON or JSON Lines file, without its ids, labels and keys."""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice, product, zip_longest
from pathlib import Path
from typing import Literal

import regex

from paddle_course.data.text.lines import lines_of
from paddle_course.errors import CourseError

MAX_RECORD = 256 << 20  # characters in one line, or in a JSON file that is one value
MAX_COLUMNS = 1000
SAMPLE = 5000  # cells that decide which column is the text
QUOTINGS: tuple[Literal[0, 3], ...] = (csv.QUOTE_MINIMAL, csv.QUOTE_NONE)
JSON_START = re.compile(r'\s*\[?\s*\{\s*"[^"\n]*"\s*:')
# What sentences have, and ids, dates and addresses do not: gaps between words, or Chinese.
PROSE = regex.compile(r"\p{L}\p{M}*\p{P}* +\p{P}*\p{L}|\p{Han}")
NAME = regex.compile(r"\s*([\p{L}_#][^,!?\N{IDEOGRAPHIC FULL STOP}]{0,39})?")  # of a column

Cell = tuple[str, str]
"""A column's name, and its text in one record."""


class NoText(CourseError):
    """A file holds nothing to learn from. In a folder, it is skipped."""


def cells_of(path: Path, start: str, blocks: Iterable[str]) -> Iterator[Cell] | None:
    """Every cell of the file, whose text is `blocks` and begins with `start`. None for prose."""
    suffixes = {suffix.lower() for suffix in path.suffixes[-2:]}  # the last may be .gz
    lines = lines_of(blocks, path, MAX_RECORD)
    if suffixes & {".json", ".jsonl", ".ndjson"} or JSON_START.match(start):
        return chain.from_iterable(map(_strings, _json_values(lines, path)))
    layout = _layout_of(start, is_named_a_table=bool(suffixes & {".csv", ".tsv"}))
    return _table_cells(lines, layout) if layout else None


def text_column(path: Path, cells: Iterator[Cell], name: str | None) -> tuple[str, Iterator[str]]:
    """The name and the texts of the column that was asked for, or of the one with most prose."""
    sample = list(islice(cells, SAMPLE))
    prose = Counter[str]()
    for column, text in dict.fromkeys(sample):  # a label that is repeated counts once
        prose[column] += len(PROSE.findall(text, endpos=10_000))
    columns = ", ".join(f"{column!r:.40}" for column in islice(prose, 30)) or "none"
    if name is None:
        if not any(prose.values()):
            raise NoText(
                f"{path}: no column holds sentences (it has: {columns}). Name one with --column, "
                "or give a .txt file with a sentence on each line."
            )
        name = prose.most_common(1)[0][0]
    elif name not in prose:
        raise NoText(f"{path}: there is no column {name!r}. Its columns of text: {columns}.")
    return name, (text for column, text in chain(sample, cells) if column == name)


def _json_values(lines: Iterator[str], path: Path) -> Iterator[object]:
    """One value on each line or, if the first line is not a whole value, one in the whole file."""
    decoder, is_first = json.JSONDecoder(strict=False), True
    for number, line in enumerate(lines, 1):
        if line.isspace():
            continue
        try:
            try:
                value = decoder.decode(line)
            except json.JSONDecodeError:
                if not is_first:
                    raise
                value = decoder.decode(_joined(chain([line], lines), path))
        except (ValueError, RecursionError) as error:
            line_in_value = getattr(error, "lineno", 1) if is_first else 1
            raise CourseError(
                f"{path}, line {number + line_in_value - 1}: this is not valid JSON, or it is cut "
                "off or nested too deep. Mend that line, or download the file again."
            ) from error
        is_first = False
        yield value


def _joined(lines: Iterable[str], path: Path) -> str:
    whole = io.StringIO()
    for line in lines:
        whole.write(line)
        if whole.tell() > MAX_RECORD:
            raise CourseError(
                f"{path}: one JSON value is over the limit of {MAX_RECORD:,} characters. "
                "Save it as JSON Lines, with a record on each line."
            )
    return whole.getvalue()


def _strings(record: object) -> Iterator[Cell]:
    """A string's column is the keys that lead to it, such as `review.text`."""
    pending = [("", record)]
    while pending:
        column, value = pending.pop()
        inside = list[tuple[str, object]]()
        match value:
            case str():
                yield column or "1", value
            case dict():
                for key, item in value.items():
                    is_an_id = key.isdigit() or len(value) > 200
                    inside.append((column if is_an_id else f"{column}.{key}".lstrip("."), item))
            case list() if all(isinstance(item, str) for item in value):
                is_one_sentence = not any(" " in item for item in value)  # a list of its words
                inside = [(column, (" " if is_one_sentence else "\n").join(value))]
            case list() if any(isinstance(item, str) for item in value):  # a row of a table
                inside = [(f"{column}.{k}".lstrip("."), item) for k, item in enumerate(value, 1)]
            case list():
                inside = [(column, item) for item in value]
        pending += reversed(inside)


@dataclass(frozen=True)
class _Layout:
    """One way to split a table's rows, and the first rows as it splits them."""

    delimiter: str
    quoting: Literal[0, 3]
    sample: list[list[str]]

    @cached_property
    def width(self) -> int:
        """That of the narrower rows, apart from the few that are titles."""
        return sorted(map(len, self.sample))[len(self.sample) // 5]

    @cached_property
    def even_rows(self) -> int:
        return sum(len(row) == self.width for row in self.sample)

    @cached_property
    def header(self) -> list[str]:
        """The first row with two cells or more, if they are short and start with a letter."""
        first = next((row for row in self.sample if sum(map(bool, row)) > 1), [])
        are_names = all(NAME.fullmatch(cell) and len(PROSE.findall(cell)) < 7 for cell in first)
        return first if are_names and len(first) == self.width else []

    @cached_property
    def prose(self) -> list[int]:
        """How much each column has."""
        columns = islice(zip_longest(*self.sample, fillvalue=""), self.width)
        return [len(PROSE.findall("\n".join(set(column)))) for column in columns]


def _layout_of(start: str, is_named_a_table: bool) -> _Layout | None:
    """The layout that splits the first rows most evenly, or None if the text is no table."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD))  # a cell may be a whole book
    layouts = []
    delimiters = "\t,;|" if is_named_a_table else "\t"
    for delimiter, quoting in product(delimiters, QUOTINGS):
        rows = csv.reader(io.StringIO(start), delimiter=delimiter, quoting=quoting)
        sample = [row for row in islice(rows, 1000) if "".join(row).strip()]
        layout = _Layout(delimiter, quoting, sample)
        if not sample or not 2 <= layout.width <= MAX_COLUMNS:
            continue
        is_even = layout.even_rows >= 0.8 * len(sample)
        if is_named_a_table:
            is_a_table = is_even or bool(layout.header)
        else:  # only if one column has the sentences, as in lines of `label TAB text`
            is_indented = sum(not row[0].strip() for row in sample) > len(sample) / 2
            is_a_table = is_even and not is_indented and max(layout.prose) > 0.8 * sum(layout.prose)
        if is_a_table:
            layouts.append(layout)
    return max(layouts, key=lambda layout: layout.even_rows, default=None)


def _table_cells(lines: Iterator[str], layout: _Layout) -> Iterator[Cell]:
    """A column without a name is known by its number, from 1."""
    rows = csv.reader(lines, delimiter=layout.delimiter, quoting=layout.quoting)
    if layout.header:
        next((row for row in rows if row == layout.header), None)
    header = layout.header or [""] * layout.width
    names = [name.strip() or str(number) for number, name in enumerate(header, 1)]
    text_at = layout.prose.index(max(layout.prose))
    for row in rows:
        if len(row) > layout.width:  # the text has the delimiter in it, and no quotes around it
            text = slice(text_at, text_at + len(row) - layout.width + 1)
            row[text] = [layout.delimiter.join(row[text])]
        elif len(row) == 1:  # a line of text alone
            row = [""] * text_at + row
        yield from zip(names, row, strict=False)
