"""The course's table, or the user's."""

import numpy as np

from paddle_course.data.splits import split_rows
from paddle_course.data.tables.reading import Table, read_table
from paddle_course.data.tables.regression import Prepared, prepare
from paddle_course.files import BUNDLED, PathLike
from paddle_course.housing.config import Config

COURSE_TABLE = BUNDLED / "housing.csv"
ENOUGH_ROWS = 50_000  # for a curve


def load_data(
    data: PathLike | None = None,
    target: str | None = None,
    split: str | None = None,
    seed: int = 0,
    encoding: str | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """(training_data, test_data) as float32: 80% and 20% of the rows, with the target last.

    Every column is (x - mean) / (max - min), by the training rows' figures. The course's table is
    split in order, as the course does it, and any other at random.
    """
    table, is_course_table = read(data, encoding)
    split = split or ("ordered" if is_course_table else "shuffled")
    config = Config().with_options(target=target, split=split, seed=seed)
    prepared = prepare(table, config.target, config.shuffle_seed)
    return prepared.training.astype(np.float32, "C"), prepared.test.astype(np.float32, "C")


def validation_split(data: Prepared, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Training rows to learn from, and an eighth to validate on. Of a long table, only some."""
    step = 1 + len(data.training) // ENOUGH_ROWS
    identities = data.identities[::step]
    learn, valid = split_rows(len(identities), seed, identities, train_share=7 / 8)
    return step * learn, step * valid


def read(data: PathLike | None, encoding: str | None = None) -> tuple[Table, bool]:
    """The table, and whether it is the course's. housing.data has no header, so it gets one."""
    table = read_table(COURSE_TABLE if data is None else data, encoding)
    if data is None or (len(table), len(table.columns)) != (506, 14):
        return table, data is None
    course_table = read_table(COURSE_TABLE)
    pairs = zip(table.columns.values(), course_table.columns.values(), strict=True)
    is_course_table = all(np.allclose(a.numbers(), b.numbers()) for a, b in pairs)
    return course_table if is_course_table and not table.has_header else table, is_course_table
