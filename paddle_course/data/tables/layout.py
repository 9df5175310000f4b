"""How a table is laid out in its file: what separates cells, and which rows are header and data."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from paddle_course.data.tables import cells
from paddle_course.data.tables.column import unclear_mark
from paddle_course.errors import CourseError

WHITE_SPACE = " "
SEPARATORS = (";", "\t", "|", ",", "\N{FULLWIDTH COMMA}", WHITE_SPACE)  # the first wins a tie
MAX_CELLS, MAX_INPUTS = 250_000_000, 2000
Rows = list[list[str]]


@dataclass(frozen=True)
class Layout:
    separator: str
    header: list[str] | None
    first_row: int
    """How many rows come before the data."""
    width: int
    decimal: str | None
    """The decimal mark, if the first rows prove it."""
    is_wrapped: bool = False
    """Each record takes two lines, as in StatLib's copy of the housing table."""


def split(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    if separator == WHITE_SPACE:
        lines = (line.replace("\t", " ").strip() for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def find_layout(lines: list[str], name: str, needs_numbers: bool = True) -> Layout:
    """From the first lines of a file. Rows to predict for may be all words, under a header."""
    tried = {separator: list(split(lines, separator)) for separator in SEPARATORS}
    separator = max(SEPARATORS, key=lambda separator: _merit(tried[separator], separator))
    rows = tried[separator]
    with_numbers = [row for row in rows if _numbers(row)]
    widths = [len(row) for row in with_numbers[len(with_numbers) // 2 :]]  # past any preamble

    alternate = len(widths) > 3 and widths[0] != widths[1] and widths[2:] == widths[:-2]
    if separator == WHITE_SPACE and alternate:
        are_data = [len(row) in widths and all(map(cells.is_number, row)) for row in rows]
        return Layout(separator, None, int(np.argmax(are_data)), widths[0] + widths[1], ".", True)

    width = max(widths, key=widths.count, default=0)
    first = _first_row_of_data(rows, [row for row in with_numbers if len(row) == width])
    if first is None and not needs_numbers and len(rows) > 1:
        return Layout(separator, rows[0], 1, max(map(len, rows)), None)
    if first is None:
        raise CourseError(f"{name}: no rows of numbers were found in it. Is it a table?")
    header, data = _header(rows[:first], rows[first], width, separator), rows[first:]
    numbers = [cell for row in data for cell in _numbers(row)]
    decimal = cells.decimal_mark(numbers)
    for cell in numbers if separator == ";" and not decimal else ():
        if "." in cells.quantity(cell)[0] and cells.unit(cell) != cells.DATE:
            raise unclear_mark(name, cell)
    return Layout(separator, header, first, max(len(header or ()), *map(len, data)), decimal)


def check_size(name: str, rows: int, columns: int, max_cells: int = MAX_CELLS) -> None:
    if rows * columns > max_cells:
        raise CourseError(
            f"{name}: it spans {rows:,} rows of {columns:,} cells, over the limit of {max_cells:,} "
            "cells. Keep the part that you need."
        )
    if columns > MAX_INPUTS + 1:
        raise CourseError(
            f"{name}: it has {columns:,} columns, over the limit of {MAX_INPUTS:,} inputs and a "
            "target. Keep the part that you need."
        )


def _numbers(row: Iterable[str]) -> list[str]:
    return [cell for cell in row if cells.unit(cell) is not None]


def _merit(rows: Rows, separator: str) -> float:
    """How much of the text this separator turns into numbers."""
    numbers = [cell for row in rows if len(row) > 1 for cell in _numbers(row)]
    if not numbers:  # a single column, if anything
        return float(separator == ",")
    trust = 0.7 if separator == WHITE_SPACE else 1  # "12 High Street" is one cell
    width = Counter(len(row) for row in rows if row).most_common(1)[0][0]
    names = next(row for row in rows if len(row) == width)
    are_words = 2 * sum(name[:1].isalpha() for name in names) >= width > 1
    if are_words and len(_numbers(names)) <= width // 10:
        trust *= 20  # a header fits it exactly
    return 1 + trust * sum(len(cells.quantity(cell)[0]) + 1 for cell in numbers)


def _first_row_of_data(rows: Rows, body: Rows) -> int | None:
    """The first that has numbers where the body has them, and in the same units."""
    columns = list(zip(*body, strict=True))
    units = [Counter(map(cells.unit, column)).most_common(1)[0][0] for column in columns]
    numeric = [k for k, unit in enumerate(units) if unit is not None] or range(len(units))
    is_under_header = False
    for index, row in enumerate(rows):
        own = {
            k: row[k] for k in numeric if k < len(row) and cells.plain(row[k]) not in cells.BLANK
        }
        numbers = [k for k, cell in own.items() if cells.unit(cell) in {"", units[k]} - {None}]
        # A word is a column's name, unless it comes again below, as 暂无数据 does.
        words = [k for k, x in own.items() if k not in numbers and re.search(r"[^\W\d]", x)]
        has_names = any(not numbers or columns[k].count(row[k]) < 2 for k in words)
        is_full = 2 * sum(map(bool, row)) > len(numeric)
        is_mostly_empty = len(row) == len(columns) and len(words) < 2 and not all(row)
        if is_under_header and (numbers or is_mostly_empty):  # but not a row of units
            return index
        if numbers and not has_names and (is_full or numbers[1:]) and len(row) >= len(columns):
            if not _counts_columns({k: row[k] for k in numbers}, body[1:]):
                return index
            has_names = True
        is_under_header |= is_full and len(row) == len(columns) and has_names
    return None


def _counts_columns(row: dict[int, str], below: Rows) -> bool:
    """0,1,2 (as pandas writes it) and 2019,2020 are a header, unless they fit the rows below."""
    start = next(iter(row.values()))
    if len(row) < 2 or not re.fullmatch(r"0|(19|20)\d\d", start):
        return False
    if [*row.values()] != [str(int(start) + k) for k in range(len(row))]:
        return False
    for k, cell in row.items():
        others = [own[k] for own in below if cells.number(own[k], ".") is not None]
        values = np.sort(np.array([cells.number(other, ".") for other in others], float))
        gap = 2 * np.diff(values).max(initial=1)
        fits = len(values) and values[0] - gap <= int(cell) <= values[-1] + gap
        if not fits or all("." in other for other in others):
            return bool(below)
    return False


def _header(above: Rows, first_row: list[str], width: int, separator: str) -> list[str] | None:
    """Among the rows above the data (titles, names, units), the names differ the most."""
    candidates = []
    for index, row in enumerate(above, 1):
        row = [re.sub(r"^#\s*(?=\w)", "", cell) for cell in row]  # as NumPy writes a header
        if separator == WHITE_SPACE and row[:1] == ["#"] and len(row) > width:
            row = row[1:]
        if len(row) == width - 1 and index == len(above) and not any(map(cells.is_number, row)):
            row = ["", *row] if first_row[-1] else [*row, ""]  # R leaves its row names unnamed
        fits = len(row) == width or (len(row) > width and separator != WHITE_SPACE)
        names = [cell for cell in row if cell]
        is_title = len(names) == 1 < sum(map(bool, first_row)) and bool(row[0])
        is_nameless = names == [str(k) for k in range(len(names))] and len(names) == len(row)
        if fits and 2 * len(names) >= width and not is_title and not is_nameless:
            candidates.append(row)
    candidates = candidates[-1:] if separator == WHITE_SPACE else candidates
    return max(candidates, key=lambda row: len({*row} - {""}), default=None)
