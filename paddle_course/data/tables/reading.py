"""A table as people save it, to named columns."""

import csv
import io
import re
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import IO, TypeAlias

import numpy as np
import pandas as pd

from paddle_course.data.streams import blocks, open_unpacked, stream_limit, text_blocks
from paddle_course.data.tables import cells
from paddle_course.data.tables.column import Column
from paddle_course.data.tables.layout import WHITE_SPACE, Layout, check_size, find_layout, split
from paddle_course.data.tables.spreadsheets import sheet_as_text
from paddle_course.data.tables.sums import rows_of_sums
from paddle_course.errors import CourseError
from paddle_course.files import PathLike, user_path

TableSource: TypeAlias = PathLike | pd.DataFrame | pd.Series | np.ndarray | Mapping | list | tuple
HEAD_LINES, HEAD_LETTERS = 120, 60_000  # what the layout is judged by
TOTAL = re.compile(r"((grand )?totals?|sum|summe|[合总] ?计|平均值?|均值):?")
NOT_A_TABLE = re.compile(r'(?i)\s*(<(!doctype|\?xml|html|meta|table)\b|\[?\s*\{\s*")')
ID_NAME = re.compile(
    r"(?i:p?id|.*[ _.]id|idx|index|(s\W*)?no\.?|nr\.?|row(names?)?|#|unnamed: 0)"
    r"|.*[a-z]I[dD]|.*[编序学]号|.*[^ -~](?i:id)"
)


@dataclass
class Table:
    source: str
    columns: dict[str, Column]
    has_header: bool
    lines: np.ndarray
    """Where each row is in the file."""
    notes: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.lines)

    def find(self, name: str) -> str | None:
        """The column of that name, whatever its case and spaces."""
        alike = (own for own in self.columns if cells.plain(own) == cells.plain(name))
        return name if name in self.columns else next(alike, None)

    def has_id_name(self, name: str) -> bool:
        is_row_name = name == "column 1" and self.has_header  # pandas and R leave it unnamed
        return is_row_name or bool(ID_NAME.fullmatch(name))

    def drop(self, rows: np.ndarray, what: str | None = None) -> None:
        """Leave out the rows that are True, and note them as `what`."""
        if rows.all():
            raise CourseError(f"{self.source}: there are no rows of data.")
        if rows.any():
            if what:
                self.notes.append(f"Left out {what} at {self.place(rows)}.")
            self.columns = {k: replace(x, raw=x.raw[~rows]) for k, x in self.columns.items()}
            self.lines = self.lines[~rows]

    def place(self, rows: np.ndarray) -> str:
        first, *others = self.lines[rows]
        return f"line {first} and {len(others):,} more" if others else f"line {first}"


def read_table(source: TableSource, encoding: str | None = None, every_row: bool = False) -> Table:
    """From a text file, a spreadsheet, a DataFrame, a dict, a list of dicts or an array.

    A blank line is never a row. With `every_row`, any line with enough cells is one.
    """
    if isinstance(source, str | Path):
        try:
            return _read_file(user_path(source), encoding, every_row)
        except (csv.Error, pd.errors.ParserError) as error:
            cause = str(error).split("C error: ")[-1].strip()
            message = f"{source}: {cause}. Is a separator or a quote out of place?"
            raise CourseError(message) from error
    try:
        rows = source.to_dict() if isinstance(source, pd.Series) else source
        if isinstance(rows, Mapping) and not any(map(np.ndim, rows.values())):
            rows = [rows]
        elif not isinstance(rows, Mapping | pd.DataFrame):
            rows = rows if isinstance(rows, list | tuple) else np.asarray(rows)
            if not (len(rows) and isinstance(rows[0], Mapping)):
                rows = np.atleast_2d(rows)
        frame = pd.DataFrame(rows)
        frame.loc[:, frame.dtypes == "object"].map(hash)  # a cell cannot be a list
    except (TypeError, ValueError) as error:
        raise CourseError(f"The input is not a table or a row: {error}") from error
    header = None if list(frame.columns) == list(range(frame.shape[1])) else [*map(str, frame)]
    return _table("the input", frame, header, np.arange(len(frame)) + 1, ".")


def _read_file(path: Path, encoding: str | None, every_row: bool) -> Table:
    with open_unpacked(path) as file:
        is_plain = isinstance(file, io.BufferedReader) and encoding is None
        if file.read(4) in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
            text, notes = sheet_as_text(file, path)
            table = _parse(io.StringIO(text), None, str(path), 0, every_row)
            return replace(table, notes=notes + table.notes)
    line_count = 0
    for block in blocks(path, stream_limit(path)):  # the limits come before the slow work
        codes = np.frombuffer(block, np.uint8)
        ends = int(np.count_nonzero(codes == ord("\n")))
        is_plain = is_plain and ends > 0 and block.isascii() and b"\0" not in block
        ends = ends or block.count(b"\r")
        if not ends and len(block) == 1 << 20:
            raise CourseError(f"{path}: a line is over the limit of 1 MiB. Is it a table?")
        line_count += ends
    content = path.open("rb") if is_plain else io.BytesIO()
    for text in () if is_plain else text_blocks(path, encoding):
        content.write(text.encode())
    with io.TextIOWrapper(content, "utf-8") as lines:
        return _parse(lines, path if is_plain else None, str(path), line_count, every_row)


def _parse(text: IO[str], path: Path | None, name: str, line_count: int, every_row: bool) -> Table:
    """`path` is that of a plain ASCII file, which pandas reads quicker by its name."""
    text.seek(0)
    head = list(islice(text, HEAD_LINES))
    if not "".join(head).strip():
        raise CourseError(f"{name}: the file is empty.")
    if NOT_A_TABLE.match("".join(head[:3])):
        raise CourseError(f"{name}: this is HTML, XML or JSON. Save the table as CSV or xlsx.")
    enough = int(np.searchsorted(np.cumsum([len(line) for line in head]), HEAD_LETTERS))
    layout = find_layout(head[: max(enough, 6)], name, needs_numbers=not every_row)
    check_size(name, line_count, layout.width)
    text.seek(0)
    skipped, lines_a_row = layout.first_row, 1
    if layout.is_wrapped:
        halves = [line.strip() for line in islice(text, skipped, None) if line.strip()]
        pairs = [" ".join(halves[start : start + 2]) for start in range(0, len(halves), 2)]
        text, path, skipped, lines_a_row = io.StringIO("\n".join(pairs)), None, 0, 2
    frame = _cells(path or text, layout, skipped)
    lines = layout.first_row + 1 + lines_a_row * np.arange(len(frame))

    # pandas fills a short row up with empty cells. If it may have, each row's cells are counted.
    widths = np.full(len(frame), layout.width)
    if frame[layout.width - 1].isna().any():
        text.seek(0)
        rows = islice(split(text, layout.separator), skipped, None)
        widths = np.resize([len(row) for row in rows], len(frame))
    header = layout.header and layout.header + [""] * (layout.width - len(layout.header))
    usual_mark = layout.decimal or {",": ".", ";": ","}.get(layout.separator)
    table = _table(name, frame, header, lines, usual_mark)
    if layout.first_row and not header:
        table.notes.append(f"The data starts at line {layout.first_row + 1}, and has no header.")
    _keep_data(table, widths, every_row)
    return table


def _cells(source: IO[str] | Path, layout: Layout, skipped: int) -> pd.DataFrame:
    """pandas reads the plain numbers, quickly. Whatever else a column holds, it leaves as text."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", pd.errors.DtypeWarning)
        return pd.read_csv(
            source,
            compression=None,
            sep=r"\s+" if layout.separator == WHITE_SPACE else layout.separator,
            engine="c" if layout.separator.isascii() else "python",
            names=range(layout.width),
            dtype={k: str for k, name in enumerate(layout.header or ()) if ID_NAME.fullmatch(name)},
            index_col=False,
            skiprows=skipped,
            skip_blank_lines=False,  # so that rows keep their line numbers
            skipinitialspace=True,
            decimal="," if layout.decimal == "," != layout.separator else ".",
        )


def _keep_data(table: Table, widths: np.ndarray, every_row: bool) -> None:
    """Leave out blank lines, remarks, the header again, and sums. Then no row may be ragged."""
    lines, usual = table.lines, int(np.bincount(widths[widths > 0], minlength=1).argmax())
    raw = [column.raw for column in table.columns.values()]
    filled = sum(column.notna().to_numpy() for column in raw)
    is_other = np.zeros(len(table), bool)
    if raw[0].dtype.kind == "O" and len(raw) > 1:
        is_sparse = raw[0].notna().to_numpy() & (2 * filled <= max(len(raw), 2))
        for row in np.flatnonzero(is_sparse):  # a remark starts its line, and has no numbers
            is_other[row] = not any(cells.is_number(str(column.iloc[row])) for column in raw)
        is_other &= (widths < usual) | (not every_row)
    if worded := [(k, x.words) for k, x in table.columns.items() if x.raw.dtype.kind == "O"]:
        is_other |= np.sum([words == cells.plain(name) for name, words in worded], axis=0) > 1
        for row in np.flatnonzero((filled > 0) & ~is_other)[-3:]:
            is_other[row] = TOTAL.fullmatch(worded[0][1][row]) is not None
    is_blank = (filled == 0) & ((widths < usual) | (not every_row))
    table.drop(is_other, "a remark, a header or a total")
    table.drop(is_blank[~is_other])

    amounts = [x for k, x in table.columns.items() if not table.has_id_name(k)]
    if not every_row and (numbers := [x.numbers() for x in amounts if x.unit is not None]):
        table.drop(rows_of_sums(numbers), "a row of sums")
    widths = widths[np.searchsorted(lines, table.lines)]
    for name in [*table.columns][:0:-1]:  # separators at the ends of the lines
        if not name.startswith("column ") or table.columns[name].raw.notna().any():
            break
        del table.columns[name]
    widths = widths.clip(max=len(table.columns))
    usual = min(usual, len(table.columns))
    for row in np.flatnonzero(widths != usual):
        raise CourseError(
            f"{table.source}, line {table.lines[row]}: it has {widths[row]} cells, and the others "
            f"have {usual}. Write NA for an empty cell, and put quotes around one that holds the "
            "separator."
        )


def _table(
    source: str, frame: pd.DataFrame, header: list[str] | None, lines: np.ndarray, mark: str | None
) -> Table:
    if frame.empty:
        raise CourseError(f"{source}: there are no rows of data.")
    columns: dict[str, Column] = {}
    for index, (_, raw) in enumerate(frame.items()):
        name = " ".join(header[index].split()) if header else ""
        name = name or f"column {index + 1}"
        if name in columns:
            raise CourseError(f"{source}: two columns are called {name}. Rename one.")
        columns[name] = Column(raw, f"{source}, column {name}", mark)
    return Table(source, columns, header is not None, lines)
