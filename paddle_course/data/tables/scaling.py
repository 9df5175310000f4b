"""Putting columns on one scale, so that one learning rate suits them all."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Scaler:
    """The course's (x - mean) / (max - min). That centres on 0: it does not scale to [0, 1]."""

    mean: np.ndarray
    low: np.ndarray
    high: np.ndarray
    span: np.ndarray

    @classmethod
    def fit(cls, training_rows: np.ndarray, standardize: np.ndarray) -> "Scaler":
        """Only training rows: the test rows must not leak into anything that is learnt.

        The columns for which `standardize` is true are divided by their standard deviation.
        """
        figures = []
        for x, by_deviation in zip(training_rows.T, standardize, strict=True):
            x = x[~np.isnan(x)] if np.isnan(x.sum()) else x
            x = x if len(x) else np.zeros(1)
            low, high = x.min(), x.max()
            span = 1 if low == high else x.std() if by_deviation else high - low  # never 0
            figures.append((x.mean().clip(low, high), low, high, span))
        return cls(*map(np.array, zip(*figures, strict=True)))

    def scale_in_place(self, matrix: np.ndarray) -> np.ndarray:
        """What is missing becomes the mean, 0. The target, last, may be absent."""
        for column, mean, span in zip(matrix.T, self.mean, self.span, strict=False):
            column -= mean
            column /= span
            column[np.isnan(column)] = 0
        return matrix

    def in_target_units(self, scaled: np.ndarray) -> np.ndarray:
        return scaled * self.span[-1] + self.mean[-1]

    def raw_line(self, weights: np.ndarray, bias: float) -> tuple[np.ndarray, float]:
        """A line between scaled columns, as the same line in the table's own units."""
        raw = weights / self.span[:-1] * self.span[-1]
        return raw, float(bias * self.span[-1] + self.mean[-1] - raw @ self.mean[:-1])
