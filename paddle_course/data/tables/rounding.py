"""Knowing a training row after its numbers were rounded, which gives it another hash."""

from itertools import product

import numpy as np
import pandas as pd

ALL_DECIMALS = 12
SAMPLE = 2000  # rows that show how many decimals a column has


def decimals(raw: np.ndarray) -> np.ndarray:
    """[2,D]: how many are enough for all of `raw` [N,D], and for a third: a part may be rounded."""
    some = np.nan_to_num(raw[:: 1 + len(raw) // SAMPLE]).clip(-1e15, 1e15)
    counts = np.full((2, raw.shape[1]), ALL_DECIMALS)
    for count in reversed(range(ALL_DECIMALS)):
        share = np.mean(np.abs(some.round(count) - some) <= 1e-15 * np.abs(some), axis=0)
        counts[share >= [[1], [1 / 3]]] = count
    return counts


def sketch(scaled: np.ndarray) -> np.ndarray:
    """[N,K]: up to three weighted sums of each row. Rounding moves them only a little."""
    return (scaled @ _weights(scaled.shape[1])).astype(np.float32, "C")


def could_be_among(scaled: np.ndarray, errors: np.ndarray, sketches: np.ndarray) -> np.ndarray:
    """[N] bool: the rows that may be among `sketches`, if each column is off by `errors` [D]."""
    moves = errors[:, None] * _weights(len(errors))  # [D,K]
    axes = np.linalg.svd(moves, full_matrices=False)[2].T  # a coarse column then blurs only one
    reach = np.abs(moves @ axes).sum(axis=0) + 1e-6 * (1 + np.abs(sketches).max())  # float32

    def grid_cells(points: np.ndarray) -> pd.Series:
        cells = np.floor(points / (2 * reach)) + 0
        return pd.util.hash_pandas_object(pd.DataFrame(cells), index=False)

    # All that is within reach of a point lies in the cells of the corners of its box.
    known, points = grid_cells(sketches @ axes), sketch(scaled) @ axes
    corners = product(*zip(-reach, reach, strict=True))
    return np.any([grid_cells(points + corner).isin(known) for corner in corners], axis=0)


def _weights(columns: int) -> np.ndarray:
    """[D,K], the same for ever. With fewer sums than columns, a row cannot be solved for."""
    return np.sin(np.arange(1, 1 + 3 * columns) ** 2).reshape(columns, 3)[:, : columns - 1]
