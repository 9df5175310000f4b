"""Convolution by Winograd's algorithm (Lavin and Gray, 2015, https://arxiv.org/abs/1509.09308).

A k x k kernel w gives a 4 x 4 tile of outputs from an n x n tile of inputs d, with n = k + 3:

    y = Aᵀ [(G w Gᵀ) ⊙ (Bᵀ d B)] A

That takes 36 products instead of 144 for k = 3, and 64 instead of 400 for k = 5. The sum over the
channels is one matrix product for each of the n² terms. The relative error is about 1e-5.
"""

from collections.abc import Callable
from functools import cache

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.base import BaseContext
from numba.core.typing import Context, Signature
from numba.extending import intrinsic

from paddle_course.speed.kernels import vectors
from paddle_course.speed.kernels.compiling import jit_inline, jit_private
from paddle_course.speed.kernels.matrices import Array, multiply
from paddle_course.speed.kernels.plans import TILE, Layout, Plan
from paddle_course.speed.kernels.vectors import FLAGS, LANES

POINTS = (1, -1, 2, -2, 0.5, -0.5)


@cache
def build_matrices(kernel_size: int) -> tuple[Array, Array, Array]:
    """Aᵀ [4,n], G [n,k] and Bᵀ [n,n]: they multiply polynomials at n - 1 points and infinity."""
    points = np.array([*POINTS[: TILE + kernel_size - 3], 0.0])

    def evaluate(degree: int) -> Array:
        return np.vstack([points[:, None] ** np.arange(degree), np.eye(degree)[-1]])

    # Lagrange's basis polynomials, whose denominators go to G so that Bᵀ has small exact entries
    others = [np.delete(points, index) for index in range(len(points))]
    basis = [np.append(np.poly(roots)[::-1], 0) for roots in others]
    denominators = [np.prod(point - roots) for point, roots in zip(points, others, strict=True)]
    g = evaluate(kernel_size) / np.array([*denominators, 1])[:, None]
    return evaluate(TILE).T, g, np.vstack([*basis, np.poly(points)[::-1]])


@cache
def build_weight_transform(kernel_size: int) -> Array:
    """[n²,k²]: the matrix that takes a flattened w to G w Gᵀ."""
    g = build_matrices(kernel_size)[1]
    return np.kron(g, g).astype(np.float32)


def _emit_product(builder: ir.IRBuilder, matrix: Array, values: vectors.Values) -> vectors.Values:
    """matrix @ values, in two sparser steps: the points p and -p share sums and differences."""
    pairs = np.eye(max(matrix.shape))
    pairs[:-2, :-2] = np.kron(np.eye(len(pairs) // 2 - 1), [[1, 1], [1, -1]])
    options = [(pairs, matrix @ np.linalg.inv(pairs))] if matrix.shape[1] == len(pairs) else []
    options += [(np.linalg.inv(pairs) @ matrix, pairs)] if len(matrix) == len(pairs) else []
    for step in min(options, key=lambda steps: sum(map(np.count_nonzero, steps))):
        results = [values[0].type(None)] * len(step)
        for row, column in np.argwhere(step):
            factor = values[0].type([float(step[row, column])] * LANES)
            term = builder.fmul(factor, values[column], flags=FLAGS)
            results[row] = builder.fadd(results[row], term, flags=FLAGS)
        values = results
    return values


def _define_transform(select_matrix: Callable[..., Array], accumulates: bool = False) -> Callable:
    """A kernel for target = M · source · Mᵀ on 8 channels, where M = select_matrix(Aᵀ, G, Bᵀ).

    It takes the kernel size, and (array, offset, row stride, column stride) of both tiles.
    """

    @intrinsic
    def transform(_: Context, size: types.Integer, target: tuple, source: tuple) -> tuple:
        def emit(context: BaseContext, builder: ir.IRBuilder, _: Signature, args: tuple) -> None:
            def emit_element(kind: tuple, tile: ir.Value, row: int, column: int) -> ir.Value:
                array, offset, *strides = (builder.extract_value(tile, k) for k in range(4))
                for count, stride in zip((row, column), strides, strict=True):
                    offset = builder.add(offset, builder.mul(stride, stride.type(count)))
                return vectors.emit_pointer(context, builder, kind[0], array, offset)

            for kernel_size in (3, 5):
                matrix = select_matrix(*build_matrices(kernel_size))
                inner = range(matrix.shape[1])
                with builder.if_then(builder.icmp_signed("==", args[0], args[0].type(kernel_size))):
                    columns = []
                    for j in inner:
                        pointers = [emit_element(source, args[2], i, j) for i in inner]
                        values = [vectors.emit_load(builder, pointer) for pointer in pointers]
                        columns.append(_emit_product(builder, matrix, values))
                    for i, row in enumerate(zip(*columns, strict=True)):
                        for j, value in enumerate(_emit_product(builder, matrix, row)):
                            pointer = emit_element(target, args[1], i, j)
                            if accumulates:
                                value = builder.fadd(value, vectors.emit_load(builder, pointer))
                            vectors.emit_store(builder, pointer, value)

        return types.void(size, target, source), emit

    @jit_private
    def transform_tiles(size: int, target: tuple, source: tuple, tile_count: int) -> None:
        for tile in range(tile_count):
            for channel in range(0, source[3], LANES):
                transform(
                    size,
                    (target[0], target[1][tile] + channel, target[2], target[3]),
                    (source[0], source[1][tile] + channel, source[2], source[3]),
                )

    return transform_tiles


_transform_input = _define_transform(lambda at, g, bt: bt)
_transform_output = _define_transform(lambda at, g, bt: at)
_transform_output_grad = _define_transform(lambda at, g, bt: at.T)
_transform_input_grad = _define_transform(lambda at, g, bt: bt.T, accumulates=True)


@jit_inline
def _locate_terms(plan: Plan, terms: Array, layout: Layout) -> tuple:
    return terms, layout.tiles, (plan.kernel_size + TILE - 1) * layout.pitch, layout.pitch


@jit_inline
def _locate_tiles(images: Array, layout: Layout, first: int) -> tuple:
    return images, layout.windows[first:], layout.row_pitch, layout.pitch


@jit_private
def forward(plan: Plan, count: int, buffers: tuple, weights: Array, bias: Array) -> None:
    """The first `count` tiles of y. `weights` is G w Gᵀ, as [n²,C,output pitch]."""
    (x, y, _, v, m), inputs, outputs, size = buffers, plan.inputs, plan.outputs, plan.kernel_size
    for first in range(0, count, len(inputs.tiles) - 1):
        tiles = inputs.tiles[:-1][: count - first]
        _transform_input(
            size, _locate_terms(plan, v, inputs), _locate_tiles(x, inputs, first), len(tiles)
        )
        for term in range(len(weights)):  # term 0, of the point 1, adds to every output
            c, a = m[term * outputs.pitch :], v[term * inputs.pitch :]
            b = weights[term], outputs.pitch, outputs.pitch
            multiply(c, outputs.tiles, a, tiles, inputs.indices, b, plan.zeros if term else bias)
        _transform_output(
            size, _locate_tiles(y, outputs, first), _locate_terms(plan, m, outputs), len(tiles)
        )


@jit_private
def backward(plan: Plan, count: int, buffers: tuple, weights: Array, dw: Array) -> None:
    """Add to dx and dw, unless they are empty. `weights` is transposed: [n²,O,input pitch]."""
    (x, dy, dx, v, dm), inputs, outputs = buffers, plan.inputs, plan.outputs
    size = plan.kernel_size
    v_terms, dm_terms = _locate_terms(plan, v, inputs), _locate_terms(plan, dm, outputs)
    for first in range(0, count, len(inputs.tiles) - 1):
        tiles = outputs.tiles[:-1][: count - first]
        _transform_output_grad(size, dm_terms, _locate_tiles(dy, outputs, first), len(tiles))
        if len(dw):
            _transform_input(size, v_terms, _locate_tiles(x, inputs, first), len(tiles))
        for term in range(len(dw)):  # [C,tiles] @ [tiles,O]
            a, b = (
                v[term * inputs.pitch :],
                (dm[term * outputs.pitch :], outputs.tiles[1], outputs.pitch),
            )
            multiply(
                dw[term],
                plan.weight_rows,
                a,
                inputs.indices,
                inputs.tiles[: len(tiles)],
                b,
                plan.zeros[:0],
            )
        if len(dx):
            for term in range(len(weights)):  # [tiles,O] @ [O,C]
                c, a, b = (
                    v[term * inputs.pitch :],
                    dm[term * outputs.pitch :],
                    (weights[term], inputs.pitch, inputs.pitch),
                )
                multiply(c, inputs.tiles, a, tiles, outputs.indices, b, plan.zeros)
            _transform_input_grad(size, _locate_tiles(dx, inputs, first), v_terms, len(tiles))
