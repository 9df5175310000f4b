"""ReLU, and Adam's update."""

import numpy as np

from paddle_course.speed.arrays import Array, Backward, allocate
from paddle_course.speed.kernels.compiling import jit
from paddle_course.speed.threads import run_shards

f32 = np.float32


def rectify(slope: float | None, x: Array) -> tuple[Array, Backward]:
    """y = x where x > 0, else slope · x. Like Paddle, backward reads y for ReLU, and else x."""

    def gate(signs: Array, values: Array) -> Array:
        result = allocate(x.shape)
        arrays = signs.reshape(-1), values.reshape(-1), result.reshape(-1)
        run_shards(lambda s: _gate(f32(slope or 0), *(a[s] for a in arrays)), x.size, x.size)
        return result

    y = gate(x, x)
    signs = y if slope is None else x
    return y, lambda needed, dy: [gate(signs, dy)]


@jit
def _gate(slope: float, signs: Array, values: Array, result: Array) -> None:
    for i in range(len(signs)):
        value = values[i]
        result[i] = value if signs[i] > 0 else (slope * value if slope else f32(0))


def update_adam(arrays: list[Array], *factors: float) -> None:
    """Update [weight, gradient, first moment, second moment] in place. See `_update_adam`."""
    flat, size = [array.reshape(-1) for array in arrays], arrays[0].size
    run_shards(lambda s: _update_adam(*(a[s] for a in flat), *map(f32, factors)), size, 2 * size)


@jit
def _update_adam(
    weight: Array,
    gradient: Array,
    mean: Array,
    square: Array,
    beta1: float,
    beta2: float,
    rate: float,
    epsilon: float,
    decay: float,
) -> None:
    for i in range(len(weight)):
        m = beta1 * mean[i] + (f32(1) - beta1) * gradient[i]
        s = beta2 * square[i] + (f32(1) - beta2) * gradient[i] ** 2
        mean[i], square[i] = m, s
        weight[i] -= decay * weight[i] + rate * m / (np.sqrt(s) + epsilon)
