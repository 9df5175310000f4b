"""Least squares and ridge regression in closed form: the baseline, and settings for the descent.

See Hastie, Tibshirani and Friedman, The Elements of Statistical Learning, 3.4.1 and 7.10.
"""

import numpy as np


class Ridge:
    """The loss mean((X w + b - y)²) + decay/2 |s w|², for `rows` [N, D + 1] with y last.

    s is a number's standard deviation, so that its unit makes no difference, and 1 for a word.
    `copies` [N] says how often each row occurs: cross-validation leaves copies out together.
    """

    def __init__(self, rows: np.ndarray, are_numbers: np.ndarray, copies: np.ndarray) -> None:
        self.rows, self.are_numbers, self.copies = rows, are_numbers, copies
        self.mean = rows.mean(axis=0)
        covariance = rows.T @ rows / len(rows) - np.outer(self.mean, self.mean)
        deviations = np.sqrt(covariance.diagonal()[:-1].clip(min=0))
        self.s = np.where(are_numbers & (deviations > 1e-9), deviations, 1)
        variances, directions = np.linalg.eigh(covariance[:-1, :-1] / np.outer(self.s, self.s))
        varies = variances > 2e-14 * variances[-1]  # a column that repeats others adds no direction
        self.variances, self.directions = variances[varies], directions[:, varies] / self.s[:, None]
        self.with_y, self.y_variance = self.directions.T @ covariance[:-1, -1], covariance[-1, -1]

    def of_rows(self, chosen: np.ndarray) -> "Ridge":
        return Ridge(self.rows[chosen], self.are_numbers, self.copies[chosen])

    def whitening(self, decay: float = 0) -> np.ndarray:
        """P [D,K]. With w = P v, the loss is a round bowl in v: one rate suits every direction."""
        return self.directions / np.sqrt(self.variances + decay / 2)

    def least_squares(self) -> np.ndarray:
        """The best weights without decay, (XᵀX)⁻¹ Xᵀy, and then the bias."""
        weights = self.directions @ (self.with_y / self.variances)
        return np.append(weights, self.mean[-1] - self.mean[:-1] @ weights)

    def best_decay(self) -> float:
        """By leave-one-out cross-validation. It is 0, plain least squares, unless decay helps.

        No refitting is needed: without row i, its error would be e_i / (1 - h_i), where the
        leverage h_i is how far the row pulls the fit towards itself.
        """
        step = 1 + len(self.rows) // 10_000
        some = self.rows[::step] - self.mean
        z, y = some[:, :-1] @ self.directions, some[:, -1:]  # [N,K] and [N,1]
        decays = np.append(1e-9, np.logspace(-5, 2, 29))
        inverse = 1 / (self.variances[:, None] + decays / 2)  # [K,decays]
        errors = y - z @ (self.with_y[:, None] * inverse)
        leverage = (1 + z**2 @ inverse) * self.copies[::step, None] / len(self.rows)
        estimates = np.mean((errors / (1 - leverage).clip(min=1e-12)) ** 2, axis=0)
        estimates[1:] += (0.01 if self.are_numbers.all() else 0.0005) * self.y_variance
        best = estimates.argmin() if len(self.rows) >= 10 else 0
        return float(f"{decays[best]:.2g}") if best else 0.0

    def rows_with_decay(self, decay: float) -> np.ndarray:
        """The rows, and made-up ones whose squared errors add up to the penalty."""
        made_up = np.diag(np.append(self.s, 0))[:-1] * np.sqrt(len(self.rows) * decay / 4)
        return (
            np.vstack([self.rows, made_up, -made_up], dtype=self.rows.dtype) if decay else self.rows
        )

    def settings(self, batch_size: int | None, decay: float | None) -> dict[str, float]:
        """The weight decay. If a step has only some of the rows, also a rate and epochs for SGD."""
        decay = self.best_decay() if decay is None else decay
        if batch_size is None or batch_size >= len(self.rows):
            return {"weight_decay": decay}
        whitened = self.rows[:, :-1] @ self.whitening(decay)
        longest = 1 + np.einsum("nk,nk->n", whitened, whitened).max()  # the 1 is the bias's input
        last = len(whitened) % batch_size or batch_size
        rate = min(
            0.45 * batch_size / (batch_size + longest),  # the most unusual row must not overshoot,
            0.02
            * last
            / (whitened.shape[1] + 1),  # and a batch's noise may add only 2% to the loss
        )
        epochs = np.clip(3 / rate / np.ceil(len(whitened) / batch_size), 10, 500)
        return {"weight_decay": decay, "learning_rate": float(rate), "epochs": int(epochs)}
