"""Telling the user what was done with each column of a table."""

import re
import warnings

import numpy as np

from paddle_course.data.tables import cells
from paddle_course.data.tables.column import DAY_AND_MONTH, DAY_FIRST, Column
from paddle_course.data.tables.inputs import OTHER, Columns, in_unit, is_id, mixed_units
from paddle_course.data.tables.reading import Table


def warned(note: str) -> str:
    """For a note that should not be overlooked."""
    warnings.warn(note, stacklevel=3)
    return note


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def describe(table: Table, columns: Columns, own: dict[str, Column]) -> list[str]:
    notes = []
    for name, column in own.items():
        words, pieces = columns.categories.get(name), columns.pieces.get(name)
        if name in columns.optional:
            notes.append(f"{name} is constant: it has no effect.")
        elif name in (*columns.numeric, columns.target):
            notes += _of_numbers(name, column, columns)
        elif name in table.columns and is_id(table, name):
            notes.append(f"{name} is an id: left out.")
        elif words or pieces:
            uses = []
            if words and OTHER in words:
                uses.append(f"{len(words) - 1:,} are 0-or-1 inputs, and the rare ones share one")
            elif words:
                uses.append(f"each of its {len(words):,} is a 0-or-1 input")
            if pieces:
                uses.append(f"{len(pieces)} common parts, such as {pieces[0]}, are inputs")
            notes.append(f"{name} holds words: {'; '.join(uses)}.")
            if (units := mixed_units(column)) and all(w[0].isdigit() for w in column.words if w):
                notes.append(warned(f"{name} mixes the units {units}: they are not converted."))
        elif (count := len(set(column.words))) > 1:
            notes.append(f"{name} holds {count:,} different words: left out.")
        else:
            notes.append(f"{name} is {'constant' if column.words[0] else 'empty'}: left out.")
    return notes


def _of_numbers(name: str, column: Column, columns: Columns) -> list[str]:
    notes, unit = [], columns.units.get(name)
    if unit in (cells.DATE, DAY_FIRST):
        example = next(filter(None, column.words), "")
        order = "day, month, year" if unit == DAY_FIRST else "month, day, year"
        order = f" ({order})" if re.match(DAY_AND_MONTH, example) else ""
        notes.append(f"{name} holds dates{order}: read as time, in years.")
    elif unit:
        base = cells.base_unit(unit)[0]
        others = filter(None, {*map(cells.unit, column.distinct[0])} - {unit})
        same = " and ".join(sorted(own for own in others if cells.base_unit(own)[0] == base))
        converted = f", with cells in {same} converted" if same else ""
        notes.append(f"{name} is {in_unit(unit)}{converted}.")
    action = "such rows are left out" if name == columns.target else "filled with the training mean"
    odd = column.odd_cells(unit)
    if empty := np.isnan(column.numbers(unit)).sum() - odd.total():
        notes.append(f"{name} has {counted(empty, 'empty cell')}: {action}.")
    if odd:
        examples = ", ".join(f"{cell!r:.30}" for cell, _ in odd.most_common(3))
        notes.append(
            f"{name} has {counted(odd.total(), 'odd cell')}, such as {examples}: {action}."
        )
    if any(map(cells.unit, odd)) and (units := mixed_units(column)):
        notes.append(warned(f"{name} mixes the units {units}. Only the first is read."))
    return notes
