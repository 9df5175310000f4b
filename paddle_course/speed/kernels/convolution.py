"""Convolution and pooling of a whole batch: lay out the weights, and shard the images."""

import math

import numpy as np

from paddle_course.speed.arrays import Array, Backward, allocate
from paddle_course.speed.kernels import windows
from paddle_course.speed.kernels.plans import (
    DEPTHWISE,
    DIRECT,
    MAX_POOL,
    WINOGRAD,
    Plan,
    Window,
    build_plan,
)
from paddle_course.speed.kernels.vectors import LANES
from paddle_course.speed.kernels.winograd import build_weight_transform
from paddle_course.speed.threads import run_shards


def convolve(window: Window, x: Array, weight: Array, *bias: Array) -> tuple[Array, Backward]:
    """x [N,C,H,W] with weight [O,C,kh,kw], or depthwise with [C,1,kh,kw], and maybe a bias [O]."""
    method = DIRECT if weight.shape[1] == x.shape[1] else DEPTHWISE
    return _slide(build_plan(method, x.shape, len(weight), window), window, x, weight, *bias)


def pool(window: Window, is_max: bool, x: Array) -> tuple[Array, Backward]:
    """The maximum of each window, or its mean."""
    plan = build_plan(MAX_POOL if is_max else DEPTHWISE, x.shape, x.shape[1], window)
    weight = np.full((x.shape[1], 1, *window.kernel), 1 / len(plan.taps), np.float32)
    y, backward = _slide(plan, window, x, weight)
    return y, lambda needed, dy: backward([True, False], dy)


def _slide(
    plan: Plan, window: Window, x: Array, weight: Array, *bias: Array
) -> tuple[Array, Backward]:
    batch_size, filters = len(x), len(weight)
    images, padded_bias = x.reshape(batch_size, -1), np.concatenate([*bias, plan.zeros])
    terms = images[:0] if plan.method == MAX_POOL else _pack_weight(plan, weight)
    y = allocate((batch_size, filters * math.prod(window.output_size)))

    def backward(needed: list[bool], dy: Array) -> list[Array | None]:
        needs_dx, needs_dw, needs_dbias = needed[0], needed[1], any(needed[2:])
        dy, dx = dy.reshape(batch_size, -1), allocate((batch_size * needs_dx, images.shape[1]))
        weights = terms
        if needs_dx and plan.method in (DIRECT, WINOGRAD):
            weights = np.zeros((len(terms), filters * plan.inputs.pitch), np.float32)
            run_shards(
                lambda s: windows.transpose_terms(plan, terms[s], weights[s]),
                len(terms),
                terms.size,
            )

        def backward_shard(shard: slice) -> tuple[Array, Array]:
            dw = np.zeros((len(terms) * needs_dw, terms.shape[1]), np.float32)
            dbias = np.zeros(filters * needs_dbias, np.float32)
            windows.backward(plan, images[shard], weights, dy[shard], (dx[shard], dw, dbias))
            if needs_dw and plan.method == WINOGRAD:
                dw = build_weight_transform(plan.kernel_size).T @ dw
            return dw, dbias

        cycles = batch_size * plan.cycles * (needs_dx + needs_dw)
        (dw, dbias), *others = run_shards(backward_shard, batch_size, cycles, terms.size)
        for other_dw, other_dbias in others:  # in a fixed order
            dw += other_dw
            dbias += other_dbias
        dweight = allocate(weight.shape) if needs_dw else None
        if dweight is not None:
            _move_weights(plan, dweight, dw, is_packing=False)
        return [dx.reshape(x.shape) if needs_dx else None, dweight, dbias]

    cycles = batch_size * plan.cycles
    run_shards(
        lambda s: windows.forward(plan, images[s], terms, padded_bias, y[s]), batch_size, cycles
    )
    return y.reshape(batch_size, filters, *window.output_size), backward


def _move_weights(plan: Plan, weight: Array, packed: Array, is_packing: bool) -> None:
    arrays = weight.reshape(-1), packed.reshape(-1)
    run_shards(
        lambda s: windows.move_weights(plan, *arrays, (s.start, s.stop), is_packing),
        plan.outputs.pitch // LANES,
        packed.size,
    )


def _pack_weight(plan: Plan, weight: Array) -> Array:
    """[O,C,kh,kw] to [terms,C·output pitch]."""
    packed = np.zeros((len(plan.taps), weight.shape[1] * plan.outputs.pitch), np.float32)
    _move_weights(plan, weight, packed, is_packing=True)
    if plan.method != WINOGRAD:
        return packed
    matrix = build_weight_transform(plan.kernel_size)
    terms = np.empty((len(matrix), packed.shape[1]), np.float32)
    run_shards(lambda s: np.matmul(matrix[s], packed, out=terms[s]), len(matrix), terms.size)
    return terms
