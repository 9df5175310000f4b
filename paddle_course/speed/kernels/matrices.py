"""The product and the transpose of matrices whose rows lie anywhere in an array.

A table of offsets says where. So an image is read as the matrix of its patches, without a copy
(Dukhan, 2019, "The indirect convolution algorithm", https://arxiv.org/abs/1907.02129).
"""

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.typing import Context, Signature
from numba.extending import intrinsic

from paddle_course.speed.kernels import vectors
from paddle_course.speed.kernels.compiling import jit_inline, jit_private
from paddle_course.speed.kernels.vectors import (
    V8,
    V16,
    V32,
    add_product,
    broadcast,
    load,
    read,
    store,
)

Array = np.ndarray
# Six rows of sums and one row of B must fit in the vector registers.
MAX_WIDTH = 32 if binding.get_host_cpu_features().get("avx512f") else 16
DEPTH_BLOCK = 256  # rows of B in a panel, which stays in the L1 cache
ROW_BLOCK = 192  # rows of A that stay in the L2 cache
TRANSPOSE_BLOCK = 16  # columns whose cache lines are completed before they are evicted


@jit_private
def multiply(
    c: Array, c_rows: Array, a: Array, a_rows: Array, a_columns: Array, b: tuple, bias: Array
) -> None:
    """C = bias + A·B, or C += A·B if `bias` is empty.

    C[i,j] is c[c_rows[i] + j], and A[i,k] is a[a_rows[i] + a_columns[k]]. `b` is (array, the
    stride between its rows, their width), and the width is a multiple of 8.
    """
    depth, width = len(a_columns), b[2]
    panel = _allocate_panel()
    for first_row in range(0, len(a_rows), ROW_BLOCK):
        rows = first_row, min(first_row + ROW_BLOCK, len(a_rows))
        for k in range(0, depth, DEPTH_BLOCK):
            has_bias = k == 0 and len(bias) > 0
            block = rows, (k, min(k + DEPTH_BLOCK, depth)), has_bias
            arrays = c, c_rows, a, a_rows, a_columns, b, bias, panel
            j = 0
            while j < width:
                if MAX_WIDTH == 32 and j + 32 <= width:
                    j += _multiply_panel(arrays, block, j, 32, V32)
                elif j + 16 <= width:
                    j += _multiply_panel(arrays, block, j, 16, V16)
                else:
                    j += _multiply_panel(arrays, block, j, 8, V8)


@intrinsic
def _allocate_panel(_: Context) -> vectors.Intrinsic:
    """A pointer to a panel on the stack."""

    def emit(_: BaseContext, builder: ir.IRBuilder, *__: object) -> ir.Value:
        panel = cgutils.alloca_once(builder, vectors.FLOAT, DEPTH_BLOCK * MAX_WIDTH)
        panel.align = 64
        return panel

    return types.CPointer(types.float32)(), emit


@jit_inline
def _multiply_panel(arrays: tuple, block: tuple, j: int, width: int, kind: vectors.Vector) -> int:
    """Columns j to j + width of C, six rows at a time. Returns the width."""
    c, c_rows, a, a_rows, a_columns, b, bias, panel = arrays
    (first_row, end_row), (first_k, end_k), has_bias = block
    for k in range(first_k, end_k):
        store(panel, (k - first_k) * width, load(b[0], k * b[1] + j, kind))
    initial, last = bias if has_bias else c, end_row - 1
    for i in range(first_row, end_row, 6):  # past the end, the last row is computed again
        i1, i2, i3 = min(i + 1, last), min(i + 2, last), min(i + 3, last)
        i4, i5, stride = min(i + 4, last), min(i + 5, last), 0 if has_bias else 1
        s0 = load(initial, stride * read(c_rows, i) + j, kind)
        s1 = load(initial, stride * read(c_rows, i1) + j, kind)
        s2 = load(initial, stride * read(c_rows, i2) + j, kind)
        s3 = load(initial, stride * read(c_rows, i3) + j, kind)
        s4 = load(initial, stride * read(c_rows, i4) + j, kind)
        s5 = load(initial, stride * read(c_rows, i5) + j, kind)
        a0, a1, a2 = read(a_rows, i), read(a_rows, i1), read(a_rows, i2)
        a3, a4, a5 = read(a_rows, i3), read(a_rows, i4), read(a_rows, i5)
        for k in range(first_k, end_k):
            row, column = load(panel, (k - first_k) * width, kind), read(a_columns, k)
            s0 = add_product(s0, broadcast(read(a, a0 + column), kind), row)
            s1 = add_product(s1, broadcast(read(a, a1 + column), kind), row)
            s2 = add_product(s2, broadcast(read(a, a2 + column), kind), row)
            s3 = add_product(s3, broadcast(read(a, a3 + column), kind), row)
            s4 = add_product(s4, broadcast(read(a, a4 + column), kind), row)
            s5 = add_product(s5, broadcast(read(a, a5 + column), kind), row)
        store(c, read(c_rows, i) + j, s0)
        store(c, read(c_rows, i1) + j, s1)
        store(c, read(c_rows, i2) + j, s2)
        store(c, read(c_rows, i3) + j, s3)
        store(c, read(c_rows, i4) + j, s4)
        store(c, read(c_rows, i5) + j, s5)
    return width


@jit_private
def transpose(
    target: Array, target_rows: Array, source: Array, source_rows: Array, is_simd: bool
) -> None:
    """target[target_rows[j] + i] = source[source_rows[i] + j], for all i and j.

    `is_simd` moves 8 x 8 blocks. Where a row is shorter than 8, it must then be padded to 8.
    """
    row_count, column_count = len(source_rows), len(target_rows)
    if not is_simd:
        for i in range(row_count):
            for j in range(column_count):
                target[target_rows[j] + i] = source[source_rows[i] + j]
        return
    for first in range(0, column_count, TRANSPOSE_BLOCK):
        for i in range(0, row_count, 8):
            for j in range(first, min(first + TRANSPOSE_BLOCK, column_count), 8):
                corner = max(min(i, row_count - 8), 0), max(min(j, column_count - 8), 0)
                _transpose_block(target, target_rows, source, source_rows, corner)  # may overlap


@intrinsic
def _transpose_block(
    _: Context,
    target: types.Array,
    target_rows: types.Array,
    source: types.Array,
    source_rows: types.Array,
    corner: types.UniTuple,
) -> vectors.Intrinsic:
    """The 8 x 8 block of `transpose` that starts at the corner (i, j)."""

    def emit(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: vectors.Values
    ) -> None:
        def emit_rows(argument: int, row: ir.Value, column: ir.Value) -> list[ir.Value]:
            """Pointers to 8 rows of args[argument]. Past the end, the last row is repeated."""
            kind, table_kind = signature.args[argument : argument + 2]
            table = context.make_array(table_kind)(context, builder, args[argument + 1])
            start = vectors.emit_pointer(context, builder, kind, args[argument], column)
            last, pointers = builder.sub(table.nitems, row.type(1)), []
            for step in range(8):
                index = builder.add(row, row.type(step))
                index = builder.select(builder.icmp_signed("<", index, last), index, last)
                offset = builder.load(builder.gep(table.data, [index]))
                pointers.append(builder.gep(start, [offset]))
            return pointers

        i, j = (builder.extract_value(args[4], axis) for axis in range(2))
        rows = [vectors.emit_load(builder, pointer) for pointer in emit_rows(2, i, j)]
        for bit in (1, 2, 4):  # exchange this bit of the row index and of the lane index
            for low in [index for index in range(8) if not index & bit]:
                pair = rows[low], rows[low + bit]
                lanes = [lane - bit + 8 if lane & bit else lane for lane in range(8)]
                rows[low] = vectors.emit_shuffle(builder, *pair, lanes)
                rows[low + bit] = vectors.emit_shuffle(builder, *pair, [n + bit for n in lanes])
        for pointer, row in reversed([*zip(emit_rows(0, j, i), rows, strict=True)]):
            vectors.emit_store(builder, pointer, row)  # a repeated row gets its true value last

    return types.void(target, target_rows, source, source_rows, corner), emit
