"""A table made ready for regression: split, encoded and scaled."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, Protocol

import numpy as np
import pandas as pd

from paddle_course.data.splits import split_rows
from paddle_course.data.tables.column import Column
from paddle_course.data.tables.inputs import Columns, choose_columns
from paddle_course.data.tables.notes import counted, describe, warned
from paddle_course.data.tables.reading import Table
from paddle_course.data.tables.rounding import could_be_among, decimals, sketch
from paddle_course.data.tables.scaling import Scaler
from paddle_course.errors import CourseError

Details = Mapping[str, Any]  # what is saved beside a model's weights


class Saved(Protocol):
    """A trained model."""

    @property
    def config(self) -> Mapping[str, Any]: ...
    @property
    def details(self) -> Details: ...


@dataclass(frozen=True)
class Encoder:
    """From raw rows to the model's inputs."""

    columns: Columns
    scaler: Scaler

    def to_json(self) -> dict[str, Any]:
        scaler = {name: values.tolist() for name, values in vars(self.scaler).items()}
        return {"columns": asdict(self.columns), "scaler": scaler}

    @classmethod
    def from_json(cls, saved: Details) -> "Encoder":
        scaler = {name: np.array(values) for name, values in saved["scaler"].items()}
        return cls(Columns(**saved["columns"]), Scaler(**scaler))


@dataclass(frozen=True)
class Prepared:
    encoder: Encoder
    training: np.ndarray
    """[N, inputs + 1], scaled, with the target last."""
    test: np.ndarray
    identities: np.ndarray
    """[N]: a hash of each training row. Copies have the same."""
    notes: list[str]
    details: dict[str, Any]
    """What a model that is trained on it saves: the encoder, and a record of both parts."""

    @property
    def copies(self) -> np.ndarray:
        """[N]: how often each training row occurs."""
        index, _ = pd.factorize(self.identities)
        return np.bincount(index)[index]


def prepare(
    table: Table,
    target: str | None,
    shuffle_seed: int | None,
    standardize: bool = False,
    earlier: Saved | None = None,
) -> Prepared:
    """The first 80% of the rows train and the rest test, after shuffling if there is a seed.

    With an `earlier` model, its encoder is kept, and its rows stay on their side.
    """
    encoder = Encoder.from_json(earlier.details) if earlier else None
    columns = encoder.columns if encoder else choose_columns(table, target)
    own, rows, identities = _examples(table, columns)
    trains = np.zeros(len(rows), bool)
    trains[split_rows(len(rows), shuffle_seed, identities)[0]] = True
    seen, aside = _remembered(earlier, own, rows, identities) if earlier else (identities[:0],) * 2
    trains = (trains | _among(identities, seen)) & ~_among(identities, aside)
    if trains.sum() < 2 or trains.all():
        raise CourseError(
            f"{table.source}: training needs 3 different rows or more with a value for "
            f"{columns.target}, and some that are new to the model for the test."
        )
    if not encoder and (columns.categories or columns.pieces):
        _, without_copies = np.unique(identities[trains], return_index=True)
        columns = columns.with_words(table, np.sort(rows[trains][without_copies]))
    if len(columns.inputs) == len(columns.optional):
        reasons = " ".join(describe(table, columns, own)[:5])
        raise CourseError(f"{table.source}: no column can predict {columns.target}. {reasons}")
    training = columns.encode(own, rows[trains], with_target=True)
    if not encoder:
        scaler = Scaler.fit(training, np.append(columns.are_numbers, True) & standardize)
        encoder = Encoder(columns, scaler)
    written = decimals(training)
    data = _prepared(table, encoder, own, training, rows[~trains], identities, trains)
    sketches = sketch(data.training)
    if earlier and "sketches" in earlier.details:
        sketches = np.unique(np.vstack([sketches, earlier.details["sketches"]]), axis=0)
        written = np.maximum(written, earlier.details["decimals"])
    data.details.update(sketches=sketches, decimals=written.tolist())
    data.details["trained_on"] = np.append(identities[trains], seen[~_among(seen, identities)])
    data.details["set_aside"] = np.append(identities[~trains], aside[~_among(aside, identities)])
    return data


def prepare_test(table: Table, model: Saved, is_own: bool) -> Prepared:
    """Every row tests, except those that the model was trained on. `is_own`: it was this file."""
    encoder = Encoder.from_json(model.details)
    own, rows, identities = _examples(table, encoder.columns)
    seen, aside = _remembered(model, own, rows, identities)
    trains = _among(identities, seen)
    has_new_rows = not _among(identities[~trains], aside).all()
    if is_own and has_new_rows and trains.any() and not _among(seen, identities).all():
        raise CourseError(
            f"{table.source}: some training rows were changed or replaced, so new rows cannot be "
            "told from them. Train again, or name a table of new rows with --data."
        )
    if trains.all():
        raise CourseError(f"{table.source}: the model was trained on every row. Give new rows.")
    training = encoder.columns.encode(own, rows[trains], with_target=True)
    return _prepared(table, encoder, own, training, rows[~trains], identities, trains)


def _among(hashes: np.ndarray, others: np.ndarray) -> np.ndarray:
    return (
        pd.Index(hashes).isin(others)
        if len(hashes) and len(others)
        else np.zeros(len(hashes), bool)
    )


def _examples(table: Table, columns: Columns) -> tuple[dict[str, Column], np.ndarray, np.ndarray]:
    """The table's columns, the rows that have a target, and their hashes."""
    own = columns.match(table, with_target=True)
    rows = np.flatnonzero(~np.isnan(columns.numbers(own, columns.target)))
    if not len(rows):
        raise CourseError(f"{table.source}: no row has a value for {columns.target}.")
    return own, rows, columns.identities(own)[rows]


def _remembered(
    model: Saved, own: dict[str, Column], rows: np.ndarray, identities: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The hashes of a model's training rows and of its test rows."""
    seen, aside = (model.details.get(part, identities[:0]) for part in ("trained_on", "set_aside"))
    if len(seen) and _among(seen, identities).all():
        return seen, aside
    encoder = Encoder.from_json(model.details)
    raw = encoder.columns.encode(own, rows, with_target=True)
    written = decimals(raw)
    scaled = encoder.scaler.scale_in_place(raw)

    # Rounded numbers have other hashes, and format 1 has none. Such a table is still known by
    # giving the same means, far closer than by chance, when it is split in the same way.
    seed = None if model.config.get("split") == "ordered" else model.config["seed"]
    if (count := len(seen) + len(aside) or len(rows)) <= len(rows):
        training, test = split_rows(count, seed, identities[:count] if len(seen) else None)
        by_chance = scaled[training].std(axis=0) / len(training) ** 0.5
        if (np.abs(scaled[training].mean(axis=0)) <= 1e-9 + 0.03 * by_chance).all():
            return identities[training], identities[test]
    if not len(seen) and model.config["data"] is not None:
        warned("This older model does not record its rows: it may have seen some of these.")

    # In any other order, a row counts as a training row if rounding one could have given it.
    is_rounded = written < model.details.get("decimals", 0)
    if not is_rounded.any():
        return seen, aside
    errors = (is_rounded * 0.5 * 10.0**-written).max(axis=0) / encoder.scaler.span
    is_near = could_be_among(scaled, errors, model.details["sketches"])
    near = identities[is_near & ~_among(identities, aside)]
    if changed := int(np.count_nonzero(~_among(near, seen))):
        warned(f"{counted(changed, 'row')} may be training rows with fewer decimals: not tested.")
    return near if len(near) >= len(seen) else np.append(seen, near), aside


def _prepared(
    table: Table,
    encoder: Encoder,
    own: dict[str, Column],
    training: np.ndarray,
    test_rows: np.ndarray,
    identities: np.ndarray,
    trains: np.ndarray,
) -> Prepared:
    notes = table.notes + describe(table, encoder.columns, own)
    if copies := int(np.count_nonzero(np.diff(np.sort(identities)) == 0)):
        note = f"{counted(copies, 'repeated row')}: copies stay on one side of the split."
        notes.append(warned(note) if copies > len(identities) / 20 else note)
    test = encoder.columns.encode(own, test_rows, with_target=True)
    training, test = map(encoder.scaler.scale_in_place, (training, test))
    return Prepared(encoder, training, test, identities[trains], notes, encoder.to_json())
