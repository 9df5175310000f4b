"""A regression's `infer`: from tables, or from rows typed on the command line, to predictions."""

import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from paddle_course.data.tables import cells
from paddle_course.data.tables.column import Column
from paddle_course.data.tables.inputs import in_unit
from paddle_course.data.tables.notes import warned
from paddle_course.data.tables.reading import Table, TableSource, read_table
from paddle_course.data.tables.regression import Encoder
from paddle_course.errors import CourseError
from paddle_course.report.results import Failure, Result, Results
from paddle_course.speed.garbage import collecting_no_garbage

FAR = 0.5  # beyond the training range by this share of its width


@dataclass(frozen=True, repr=False)
class Prediction(Result):
    target: str
    prediction: float
    """In the target's own unit."""
    id: int | str | None = None
    id_column: str | None = None

    def __float__(self) -> float:
        return self.prediction

    def __str__(self) -> str:
        row = f"{self.id_column} {self.id}: " if self.id_column else ""
        return f"{row}{self.target} = {self.prediction:.7g}"

    def to_json(self) -> dict[str, float | str | None]:
        row = {self.id_column: self.id} if self.id_column else {}
        return {**row, "prediction": self.prediction}


def predict_rows(
    inputs: TableSource,
    encoder: Encoder,
    predict: Callable[[np.ndarray], np.ndarray],
    encoding: str | None = None,
) -> Prediction | Results:
    """One Prediction for one row, else a list. Of several files, a bad one fails alone.

    `predict` takes scaled rows [N,D] to the scaled target [N].
    """

    def answer(source: TableSource) -> list[Prediction]:
        table, columns = read_table(_typed(source), encoding, every_row=True), encoder.columns
        own = columns.match(table, with_target=False)
        _check(table, own, encoder, is_typed=_typed(source) is not source)
        raw = columns.encode(own, np.arange(len(table)), with_target=False)
        values = encoder.scaler.in_target_units(predict(encoder.scaler.scale_in_place(raw)))
        if not np.isfinite(values).all():
            raise CourseError("A row holds values too large to compute with.")
        named = table.columns if table.has_header else own
        is_input = {id(own.get(name)) for name in [*columns.numeric, *columns.categories]}
        name = next(
            (k for k, x in named.items() if table.has_id_name(k) and id(x) not in is_input), None
        )
        ids = map(_id, named[name].raw) if name else [None] * len(table)
        name = "id" if name == "column 1" else name
        pairs = zip(values.tolist(), ids, strict=True)
        with collecting_no_garbage():
            return [Prediction(columns.target, value, own_id, name) for value, own_id in pairs]

    if not (isinstance(inputs, list | tuple) and all(isinstance(x, str | Path) for x in inputs)):
        answers, row = answer(inputs), _typed(inputs)
        values = np.asarray(row, object)  # a dict is one object, of no dimensions
        is_row = values.ndim == 0 or (values.ndim == 1 and not isinstance(values[0], Mapping))
        is_row = is_row and not isinstance(row, str | Path)
        return answers[0] if is_row and len(answers) == 1 else Results(answers)

    rows = [_typed(item) for item in inputs]
    are_typed = any(isinstance(row, list | dict) for row in rows)
    are_single = all(
        len(row) == 1 if isinstance(row, list | dict) else not Path(str(row)).suffix for row in rows
    )
    if are_typed and are_single and len(encoder.columns.header) > 2:  # one row, typed with spaces
        inputs = [",".join(map(str, inputs))]
    results = Results()
    for item in inputs:
        try:
            results += answer(item)
        except CourseError as error:
            results.append(Failure(str(item), str(error)))
    return results


def _check(table: Table, own: dict[str, Column], encoder: Encoder, is_typed: bool) -> None:
    """Refuse a typed word in place of a number, and warn of rows unlike the training rows."""
    columns, scaler, doubts = encoder.columns, encoder.scaler, {}
    for name, low, high in zip(columns.numeric, scaler.low, scaler.high, strict=False):
        if name in columns.optional:
            continue
        column, unit = own[name], columns.units.get(name)
        values, odd, margin = columns.numbers(own, name), column.odd_cells(unit), FAR * (high - low)
        for cell in odd if is_typed else ():
            raise CourseError(f"{name}: {cell!r:.40} is not {in_unit(unit)}.")
        if column.unit and not unit:
            doubts[f"{name} is in {column.unit}, and had no unit in training"] = ~np.isnan(values)
        far = f"{name} is far outside the training range, {low:g} to {high:g}"
        doubts[far] = (values < low - margin) | (values > high + margin)
        doubts[f"{name} is empty or odd, so its training mean is used"] = np.isnan(values)
    for name, words in columns.categories.items():
        if words:
            is_unknown = ~pd.Series(own[name].words).isin(words).to_numpy()
            doubts[f"{name} is empty, rare or unknown, so a typical effect is used"] = is_unknown
    for name in columns.pieces.keys() - own.keys():
        doubts[f"there is no column {name}, so a typical effect is used"] = table.lines > 0
    for note in table.notes:
        warned(f"{table.source}: {note}")
    for doubt, rows in doubts.items():
        if rows.any():
            warned(f"{table.source}, {table.place(rows)}: {doubt}.")


def _id(cell: object) -> int | str | None:
    """As it is written: 007 stays text."""
    text = str(cell).strip().removesuffix(".0")
    return (
        None if pd.isna(cell) else int(text) if re.fullmatch("0|[1-9][0-9]{0,14}", text) else text
    )


def _typed(item: TableSource) -> TableSource:
    """`1.5,2` as a list and `RM=6,AGE=40` as a dict. Anything else, such as a file, as it is."""
    if not isinstance(item, str) or os.path.exists(os.path.expanduser(item)):  # noqa: PTH110, PTH111
        return item
    if "=" in item:
        return dict(part.partition("=")[::2] for part in re.split(",(?=[^,=]*=)", item))
    parts = item.split("," if "," in item else None)
    is_file_name = re.search(r"\.(?i:csv|tsv|txt|xlsx?|data|gz)$", item)
    return parts if not is_file_name and any(cells.unit(x) is not None for x in parts) else item
