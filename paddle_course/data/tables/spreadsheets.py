"""A workbook's table as CSV, so that it is read like any other."""

import re
import zipfile
import zlib
from pathlib import Path
from typing import IO

import pandas as pd
import python_calamine

from paddle_course.data.streams import MAX_BYTES
from paddle_course.data.tables.layout import check_size
from paddle_course.errors import CourseError

MAX_CELLS = 50_000_000
FILLED_CELL = re.compile(rb'r="([A-Z]{1,9})([0-9]{1,12})"[^<>/]{0,200}>')
UNREADABLE = (python_calamine.CalamineError, zipfile.BadZipFile, zlib.error, EOFError, ValueError)


def sheet_as_text(file: IO[bytes], path: Path) -> tuple[str, list[str]]:
    """The first visible sheet of any size, and a note if there are others."""
    try:
        if zipfile.is_zipfile(file):
            _check_archive(zipfile.ZipFile(file), path)
        file.seek(0)
        book = pd.ExcelFile(file, "calamine")
        visible = python_calamine.SheetVisibleEnum.Visible
        names = [sheet.name for sheet in book.book.sheets_metadata if sheet.visible == visible]
        sheets = pd.read_excel(book, names, header=None, dtype=object)
        sizes = {name: sheet.count().sum() for name, sheet in sheets.items()}
        largest = max(sizes.values())
    except CourseError:
        raise
    except (*UNREADABLE, RuntimeError) as error:
        raise CourseError(f"{path}: this is not a spreadsheet, or it is cut off.") from error
    chosen = next(name for name, size in sizes.items() if 2 * size >= largest)
    notes = [f"Read the sheet {chosen}, of {len(sheets)}."] if len(sheets) > 1 else []
    sheet = sheets[chosen].dropna(axis="columns", how="all")
    return sheet.to_csv(index=False, header=False, lineterminator="\n"), notes


def _check_archive(workbook: zipfile.ZipFile, path: Path) -> None:
    """The reader makes room for every cell up to the furthest, and aborts Python if it cannot."""
    if not {"[Content_Types].xml", "mimetype"} & {*workbook.namelist()}:
        raise CourseError(f"{path}: this is a zip archive. Unpack it, and give the table in it.")
    if sum(part.file_size for part in workbook.infolist()) > MAX_BYTES:
        raise CourseError(f"{path}: unpacked, it has more than the limit of 1,024 MiB.")
    for part in workbook.infolist():
        rows = columns = 0
        with workbook.open(part) as content:  # it raises if the part is larger than it claims
            while block := content.read(1 << 22):
                if found := FILLED_CELL.findall(block):
                    letters, numbers = map(set, zip(*found, strict=True))
                    rows = max(rows, *map(int, numbers))
                    columns = max(columns, *map(_column_number, letters))
                    check_size(str(path), rows, columns, MAX_CELLS)


def _column_number(letters: bytes) -> int:
    """A is 1, and AA is 27."""
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(letters[::-1]))
