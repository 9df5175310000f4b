"""Batch normalization. The threads take channels, so each sees its channel in the whole batch."""

import numpy as np

from paddle_course.speed.arrays import Array, Backward, allocate
from paddle_course.speed.kernels.compiling import jit
from paddle_course.speed.threads import run_shards

f32 = np.float32


def normalize(
    running: tuple[Array, Array],
    momentum: float | None,
    epsilon: float,
    x: Array,
    scale: Array,
    shift: Array,
) -> tuple[Array, Backward]:
    """y = scale · (x - mean) / √(variance + ε) + shift, for x [N,C,...].

    With a `momentum`, mean and variance are the batch's, and update the `running` ones in place.
    Without one, they are the running ones.
    """
    values, is_training = x.reshape(*x.shape[:2], -1), momentum is not None
    y, statistics = allocate(values.shape), np.array(running)  # [2,C]
    arguments = is_training, f32(epsilon), statistics, values, scale
    run_shards(lambda s: _forward(s.start, s.stop, *arguments, shift, y), len(scale), x.size)
    if momentum is not None:
        for average, statistic in zip(running, statistics, strict=True):
            average[:] = momentum * average + (1 - momentum) * statistic

    def backward(needed: list[bool], dy: Array) -> list[Array]:
        dy, dx, sums = dy.reshape(values.shape), allocate(values.shape), np.empty_like(statistics)
        run_shards(
            lambda s: _backward(s.start, s.stop, *arguments, dy, dx, sums), len(scale), x.size
        )
        return [dx.reshape(x.shape), *sums]

    return y.reshape(x.shape), backward


@jit
def _forward(
    first: int,
    end: int,
    is_training: bool,
    epsilon: float,
    statistics: Array,
    x: Array,
    scale: Array,
    shift: Array,
    y: Array,
) -> None:
    batch_size, _, size = x.shape
    for c in range(first, end):
        if is_training:  # sums are float32 within an image, and float64 across images
            mean = variance = 0.0
            for n in range(batch_size):
                total = f32(0)
                for i in range(size):
                    total += x[n, c, i]
                mean += total / (batch_size * size)
            for n in range(batch_size):
                total = f32(0)
                for i in range(size):
                    total += (x[n, c, i] - f32(mean)) ** 2
                variance += total / (batch_size * size)
            statistics[0, c], statistics[1, c] = mean, variance
        center, factor = statistics[0, c], scale[c] / np.sqrt(statistics[1, c] + epsilon)
        offset = shift[c]
        for n in range(batch_size):
            for i in range(size):
                y[n, c, i] = (x[n, c, i] - center) * factor + offset


@jit
def _backward(
    first: int,
    end: int,
    is_training: bool,
    epsilon: float,
    statistics: Array,
    x: Array,
    scale: Array,
    dy: Array,
    dx: Array,
    sums: Array,
) -> None:
    """With z = (x - mean) / std: dscale = Σ dy·z, dshift = Σ dy, and in training

    dx = scale / std · (dy - mean(dy) - z · mean(dy·z)).
    """
    batch_size, _, size = x.shape
    for c in range(first, end):
        center, inverse_std = statistics[0, c], f32(1) / np.sqrt(statistics[1, c] + epsilon)
        dscale = dshift = 0.0
        for n in range(batch_size):
            total = weighted = f32(0)
            for i in range(size):
                total += dy[n, c, i]
                weighted += dy[n, c, i] * (x[n, c, i] - center)
            dscale, dshift = dscale + float(weighted * inverse_std), dshift + float(total)
        sums[0, c], sums[1, c] = dscale, dshift
        weight, factor = is_training / (batch_size * size), scale[c] * inverse_std
        offset, slope = f32(weight * dshift), f32(weight * dscale * inverse_std)
        for n in range(batch_size):
            for i in range(size):
                dx[n, c, i] = factor * (dy[n, c, i] - offset - (x[n, c, i] - center) * slope)
