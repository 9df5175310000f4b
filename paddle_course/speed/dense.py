"""The operators of dense and attention layers, in NumPy. Each thread writes its rows."""

from collections.abc import Callable
from itertools import chain

import numpy as np

from paddle_course.speed.arrays import Array, Backward, allocate, copy_array
from paddle_course.speed.threads import run_shards

PRODUCTS_PER_CYCLE = 12
BLOCK_SIZE = 1 << 16


def multiply(a: Array, b: Array, bias: Array | None = None) -> Array:
    """a [...,M,K] @ b [...,K,N] + bias [N], where both have the same leading axes."""
    y = allocate((*a.shape[:-1], b.shape[-1]))
    by_columns = y.ndim == 2 and y.shape[1] > y.shape[0]  # all threads read the smaller matrix

    def multiply_shard(shard: slice) -> None:
        columns = shard if by_columns else slice(None)
        if by_columns:
            part = np.matmul(a, b[:, shard], out=y[:, shard])
        else:
            part = np.matmul(a[shard], b if b.ndim == 2 else b[shard], out=y[shard])
        if bias is not None:
            part += bias[columns]

    run_shards(multiply_shard, y.shape[by_columns], y.size * a.shape[-1] / PRODUCTS_PER_CYCLE)
    return y


def apply_linear(x: Array, weight: Array, bias: Array) -> tuple[Array, Backward]:
    """x [...,I] @ weight [I,O] + bias [O]."""
    rows = x.reshape(-1, len(weight))

    def backward(needed: list[bool], dy: Array) -> list[Array | None]:
        dy = dy.reshape(len(rows), -1)
        return [
            multiply(dy, weight.T).reshape(x.shape) if needed[0] else None,
            multiply(rows.T, dy) if needed[1] else None,
            np.ones(len(dy), np.float32) @ dy,
        ]

    return multiply(rows, weight, bias).reshape(*x.shape[:-1], -1), backward


def apply_matmul(transposes: tuple[bool, bool], x: Array, y: Array) -> tuple[Array, Backward]:
    """`paddle.matmul`, where x and y have the same leading axes."""

    def swap(array: Array, is_swapped: bool = True) -> Array:
        return array.swapaxes(-1, -2) if is_swapped else array

    a, b = swap(x, transposes[0]), swap(y, transposes[1])

    def backward(needed: list[bool], grad: Array) -> list[Array | None]:
        dx = (b, swap(grad)) if transposes[0] else (grad, swap(b))
        dy = (swap(grad), a) if transposes[1] else (swap(a), grad)
        return [multiply(*dx) if needed[0] else None, multiply(*dy) if needed[1] else None]

    return multiply(a, b), backward


def _map_rows(function: Callable[..., object], *arrays: Array) -> list:
    """Call `function` on blocks of the arrays' rows, small enough to stay in the cache."""
    row_count = len(arrays[0])
    step = max(1, BLOCK_SIZE * row_count // arrays[0].size)

    def map_shard(shard: slice) -> list:
        blocks = (slice(i, min(i + step, shard.stop)) for i in range(shard.start, shard.stop, step))
        return [function(*(array[block] for array in arrays)) for block in blocks]

    return [*chain.from_iterable(run_shards(map_shard, row_count, 4 * arrays[0].size))]


def _sum_products(a: Array, b: Array) -> Array:
    return np.einsum("ij,ij->i", a, b)[:, None]


def apply_softmax(x: Array) -> tuple[Array, Backward]:
    """Along the last axis. Like Paddle, it clips x - max(x) at -64."""
    rows = x.reshape(-1, x.shape[-1])
    y = allocate(rows.shape)

    def forward(x: Array, y: Array) -> None:
        np.subtract(x, x.max(axis=1, keepdims=True), out=y)
        np.exp(np.maximum(y, -64, out=y), out=y)
        y /= np.einsum("ij->i", y)[:, None]

    def backward(needed: list[bool], dy: Array) -> list[Array]:
        dx = allocate(y.shape)  # y · (dy - Σ y · dy)
        _map_rows(
            lambda y, dy, dx: np.multiply(y, dy - _sum_products(y, dy), out=dx),
            y,
            dy.reshape(y.shape),
            dx,
        )
        return [dx.reshape(x.shape)]

    _map_rows(forward, rows, y)
    return y.reshape(x.shape), backward


def normalize_rows(epsilon: float, x: Array, scale: Array, shift: Array) -> tuple[Array, Backward]:
    """Layer normalization: y = scale · z + shift, with z = (x - mean) / std within each row."""
    rows, size = x.reshape(-1, len(scale)), len(scale)
    y, z, std = allocate(rows.shape), allocate(rows.shape), allocate((len(rows), 1))

    def forward(x: Array, y: Array, z: Array, std: Array) -> None:
        np.subtract(x, np.einsum("ij->i", x)[:, None] / size, out=z)
        z /= np.sqrt(_sum_products(z, z) / size + epsilon, out=std)
        np.add(z * scale, shift, out=y)

    def backward_block(z: Array, std: Array, dy: Array, dx: Array) -> Array:
        dz = dy * scale
        dz -= z * (_sum_products(dz, z) / size) + np.einsum("ij->i", dz)[:, None] / size
        np.divide(dz, std, out=dx)
        return np.array([np.einsum("ij,ij->j", dy, z), dy.sum(axis=0)])

    def backward(needed: list[bool], dy: Array) -> list[Array]:
        dx = allocate(z.shape)
        sums = np.sum(_map_rows(backward_block, z, std, dy.reshape(z.shape), dx), axis=0)
        return [dx.reshape(x.shape), *sums]

    _map_rows(forward, rows, y, z, std)
    return y.reshape(x.shape), backward


def swap_heads(x: Array) -> tuple[Array, Backward]:
    """[N,A,B,D] to [N,B,A,D]."""
    return copy_array(x.swapaxes(1, 2)), lambda needed, dy: [copy_array(dy.swapaxes(1, 2))]
