"""`infer --out FILE.csv`: the answers as a table that a spreadsheet or Kaggle can read."""

import csv
import io
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from paddle_course.files import writing

CORNERS = ("x1", "y1", "x2", "y2")
# An answer that has one of these lists gets a row for each item, with these columns.
LISTS = {"boxes": ("label", "score", *CORNERS), "neighbours": ("word", "similarity")}
FORMULA = re.compile(r"\s*[=@]|\s*[-+](?![0-9.]+$)|[\t\r]")
Row = Mapping[str, object]


def write_answers(answers: Sequence[Row], path: Path) -> None:
    rows = [row for answer in answers for row in _rows(answer)]
    keys = [key for answer in answers if "error" not in answer for key in answer]
    columns = dict.fromkeys(column for key in keys for column in LISTS.get(key, [key]))
    columns |= dict.fromkeys(column for row in rows for column in row)
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(_cell, columns))
    writer.writerows([_cell(row.get(column)) for column in columns] for row in rows)
    content = text.getvalue()
    with writing(path) as file:
        # Excel takes UTF-8 for the local code page, unless a byte order mark says otherwise.
        file.write(content.encode("ascii" if content.isascii() else "utf-8-sig", "replace"))


def _rows(answer: Row) -> Iterator[Row]:
    shared = {key: value for key, value in answer.items() if key not in LISTS}
    items = next((answer[key] for key in LISTS if key in answer), [{}])
    assert isinstance(items, list)
    for item in items:
        row = shared | item
        corners = row.pop("xyxy", ())
        yield row | dict(zip(CORNERS, corners, strict=False))


def _cell(value: object) -> object:
    """A spreadsheet runs text that begins like a formula. After an apostrophe, it stays text."""
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False)
    return f"'{value}" if isinstance(value, str) and FORMULA.match(value) else value
