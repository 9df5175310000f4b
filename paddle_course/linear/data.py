"""The course's made-up points, or a table, and their batches."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike

from paddle_course import Tensor, paddle
from paddle_course.data.tables.inputs import Columns
from paddle_course.data.tables.regression import Encoder, Prepared
from paddle_course.data.tables.scaling import Scaler

TRUE_W, TRUE_B = (2.0, -3.4), 4.2


def synthetic_data(
    w: Sequence[float] = TRUE_W, b: float = TRUE_B, count: int = 1000, seed: int = 0
) -> tuple[np.ndarray, np.ndarray]:
    """Features [N,D] and labels [N,1] = X w + b + noise of 0.01."""
    rng = np.random.default_rng(seed)
    features = rng.normal(size=(count, len(w)))
    labels = features @ w + b + rng.normal(scale=0.01, size=count)
    return features.astype(np.float32), labels[:, None].astype(np.float32)


def data_iter(
    batch_size: int, features: ArrayLike, labels: ArrayLike
) -> Iterator[tuple[Tensor, Tensor]]:
    """One epoch in a new random order (`paddle.seed` fixes it). The last batch may be short."""
    x, y = paddle.to_tensor(features), paddle.to_tensor(labels)
    indices = paddle.randperm(len(x))
    for start in range(0, len(indices), batch_size):
        chosen = indices[start : start + batch_size]
        yield x[chosen], y[chosen]


def course_task(seed: int) -> Prepared:
    """1,000 points to train on and 200 to test, in the form that a table takes. None is scaled."""
    rows = np.hstack(synthetic_data(count=1200, seed=seed))
    columns = Columns(["x1", "x2", "y"], False, "y", ["x1", "x2"], {}, [])
    encoder = Encoder(columns, Scaler(np.zeros(3), rows.min(axis=0), rows.max(axis=0), np.ones(3)))
    return Prepared(encoder, rows[:1000], rows[1000:], np.arange(1000), [], encoder.to_json())
