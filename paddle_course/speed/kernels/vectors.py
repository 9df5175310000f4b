"""SIMD vectors of float32 for Numba, which keeps them in the CPU's registers.

Numba's loops go through memory at every operation. The functions here exist only inside compiled
code: each emits a few LLVM instructions. An offset counts floats from the start of a C-contiguous
array, whatever its shape, and is not checked.
"""

from collections.abc import Callable, Sequence
from typing import TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.typing import Context, Signature
from numba.extending import intrinsic, models, register_model

FLOAT, INT = ir.FloatType(), ir.IntType(32)
FLAGS = ["contract", "reassoc", "nsz"]  # LLVM may fuse a product with a sum, and reorder a sum

Builder: TypeAlias = ir.IRBuilder
Values: TypeAlias = Sequence[ir.Value]
Intrinsic: TypeAlias = tuple[Signature, Callable[..., ir.Value | None]]


class Vector(types.Type):
    """`size` floats, in pieces of at most a cache line. LLVM splits those to suit the CPU."""

    def __init__(self, size: int) -> None:
        super().__init__(f"Vector{size}")
        self.lanes = 8 if size <= 8 else 16
        self.piece = ir.VectorType(FLOAT, self.lanes)
        self.widths = [min(self.lanes, size - start) for start in range(0, size, self.lanes)]


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: object, vector: Vector) -> None:
        super().__init__(manager, vector, ir.ArrayType(vector.piece, len(vector.widths)))


LANES = 8  # the channels of a pixel are padded to a multiple of this
V8, V16, V32 = Vector(8), Vector(16), Vector(32)


def emit_pointer(
    context: BaseContext, builder: Builder, kind: types.Array, array: ir.Value, offset: ir.Value
) -> ir.Value:
    """The address of array.flat[offset]. `array` may also be a pointer."""
    if isinstance(kind, types.Array):
        array = context.make_array(kind)(context, builder, array).data
    return builder.gep(array, [offset])


def emit_load(builder: Builder, pointer: ir.Value, width: int = LANES) -> ir.Value:
    return builder.load(builder.bitcast(pointer, ir.VectorType(FLOAT, width).as_pointer()), align=4)


def emit_store(builder: Builder, pointer: ir.Value, value: ir.Value) -> None:
    builder.store(value, builder.bitcast(pointer, value.type.as_pointer()), align=4)


def emit_shuffle(builder: Builder, x: ir.Value, y: ir.Value, lanes: Sequence[int]) -> ir.Value:
    """The given lanes of the concatenation of x and y."""
    return builder.shuffle_vector(x, y, ir.VectorType(INT, len(lanes))(list(lanes)))


def _emit_resize(builder: Builder, piece: ir.Value, width: int) -> ir.Value:
    """Truncate the piece, or pad it with zeros."""
    lanes = [min(lane, piece.type.count) for lane in range(width)]
    return emit_shuffle(builder, piece, piece.type(None), lanes)


@intrinsic
def load(_: Context, array: types.Array, offset: types.Integer, kind: types.TypeRef) -> Intrinsic:
    """array.flat[offset : offset + size], for the `Vector(size)` that `kind` is."""
    vector = kind.instance_type

    def emit(context: BaseContext, builder: Builder, _: Signature, args: Values) -> ir.Value:
        start, pieces = emit_pointer(context, builder, array, *args[:2]), []
        for index, width in enumerate(vector.widths):
            piece = emit_load(builder, builder.gep(start, [INT(index * vector.lanes)]), width)
            pieces.append(_emit_resize(builder, piece, vector.lanes))
        return cgutils.pack_array(builder, pieces)

    return vector(array, types.intp, kind), emit


@intrinsic
def store(_: Context, array: types.Array, offset: types.Integer, vector: Vector) -> Intrinsic:
    """array.flat[offset : offset + size] = vector"""

    def emit(context: BaseContext, builder: Builder, _: Signature, args: Values) -> None:
        start = emit_pointer(context, builder, array, *args[:2])
        for index, width in enumerate(vector.widths):
            piece = _emit_resize(builder, builder.extract_value(args[2], index), width)
            emit_store(builder, builder.gep(start, [INT(index * vector.lanes)]), piece)

    return types.void(array, types.intp, vector), emit


@intrinsic
def read(_: Context, array: types.Array, offset: types.Integer) -> Intrinsic:
    """array.flat[offset], without Numba's test for a negative index."""

    def emit(context: BaseContext, builder: Builder, _: Signature, args: Values) -> ir.Value:
        return builder.load(emit_pointer(context, builder, array, *args))

    return array.dtype(array, types.intp), emit


@intrinsic
def prefetch(_: Context, array: types.Array, offset: types.Integer) -> Intrinsic:
    """Start to bring array.flat[offset] into the cache. Any offset is harmless."""

    def emit(context: BaseContext, builder: Builder, _: Signature, args: Values) -> None:
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, INT, INT, INT])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        pointer = builder.bitcast(emit_pointer(context, builder, array, *args), cgutils.voidptr_t)
        builder.call(function, [pointer, INT(1), INT(3), INT(1)])  # for writing, keep it, data

    return types.void(array, types.intp), emit


@intrinsic
def broadcast(_: Context, value: types.Number, kind: types.TypeRef) -> Intrinsic:
    """A vector with `value` in every lane."""
    vector = kind.instance_type

    def emit(_: BaseContext, builder: Builder, __: Signature, args: Values) -> ir.Value:
        first = builder.insert_element(vector.piece(None), args[0], INT(0))
        piece = emit_shuffle(builder, first, first, [0] * vector.lanes)
        return cgutils.pack_array(builder, [piece] * len(vector.widths))

    return vector(types.float32, kind), emit


def _map_pieces(emit_piece: Callable[..., ir.Value], *vectors: Vector) -> Intrinsic:
    def emit(_: BaseContext, builder: Builder, __: Signature, args: Values) -> ir.Value:
        pieces = zip(*(cgutils.unpack_tuple(builder, vector) for vector in args), strict=True)
        return cgutils.pack_array(builder, [emit_piece(builder, *piece) for piece in pieces])

    return vectors[0](*vectors), emit


@intrinsic
def add_product(_: Context, total: Vector, x: Vector, y: Vector) -> Intrinsic:
    """total + x · y"""
    return _map_pieces(
        lambda b, total, x, y: b.fadd(total, b.fmul(x, y, flags=FLAGS), flags=FLAGS), total, x, y
    )


@intrinsic
def select_greater(_: Context, a: Vector, b: Vector, x: Vector, y: Vector) -> Intrinsic:
    """In each lane, x if a > b, else y."""
    return _map_pieces(
        lambda builder, a, b, x, y: builder.select(builder.fcmp_ordered(">", a, b), x, y),
        *(a, b, x, y),
    )


@intrinsic
def dot(_: Context, x: Vector, y: Vector) -> Intrinsic:
    """The sum of x · y over the lanes."""

    def emit(_: BaseContext, builder: Builder, __: Signature, args: Values) -> ir.Value:
        total = x.piece(None)
        for pair in zip(*(cgutils.unpack_tuple(builder, vector) for vector in args), strict=True):
            total = builder.fadd(total, builder.fmul(*pair, flags=FLAGS), flags=FLAGS)
        name = f"llvm.vector.reduce.fadd.v{x.lanes}f32"
        kind = ir.FunctionType(FLOAT, [FLOAT, x.piece])
        add_lanes = cgutils.get_or_insert_function(builder.module, kind, name)
        return builder.call(add_lanes, [FLOAT(0), total], fastmath=FLAGS)

    return types.float32(x, y), emit
