"""Reading and writing parts of a tensor: slices, gathers, scatters and embeddings."""

import numpy as np

from paddle_course.runs.onnx.graph import Graph, Value
from paddle_course.runs.onnx.manipulation import translate_broadcast_tensors, translate_stack
from paddle_course.runs.onnx.registry import IntVector, UnsupportedOpError, register

SCATTER_REDUCTIONS = {"assign": "none", "add": "add", "mul": "mul", "multiply": "mul"}


@register("slice")
def translate_slice(
    graph: Graph,
    x: Value,
    starts: IntVector,
    ends: IntVector,
    *,
    axes: list[int],
    decrease_axis: list[int],
) -> Value:
    """`decrease_axis` lists the axes that have an integer index, and so are removed."""
    ends = _fix_last_index(graph, starts, ends, axes, decrease_axis)
    return graph.add_node("Slice", x, starts, ends, axes).squeeze(*decrease_axis)


@register("strided_slice")
def translate_strided_slice(
    graph: Graph, x: Value, starts: IntVector, ends: IntVector, steps: IntVector, *, axes: list[int]
) -> Value:
    return graph.add_node("Slice", x, starts, ends, axes, steps)


@register("set_value_with_tensor")
def translate_set_value_with_tensor(
    graph: Graph,
    x: Value,
    values: Value,
    *,
    starts: IntVector,
    ends: IntVector,
    steps: IntVector,
    axes: list[int],
    decrease_axes: list[int],
    none_axes: list[int],
) -> Value:
    """`x[start:end:step] = values`: the same slice of the flat indices says where they go."""
    ends = _fix_last_index(graph, starts, ends, axes, decrease_axes)
    indices = _enumerate_elements(graph, x)
    if axes:
        indices = graph.add_node("Slice", indices, starts, ends, axes, steps)
    return _scatter_flat(graph, x, indices.squeeze(*decrease_axes).unsqueeze(*none_axes), values)


@register("set_value")
def translate_set_value(
    graph: Graph,
    x: Value,
    *,
    values: list[float],
    shape: list[int],
    starts: IntVector,
    ends: IntVector,
    steps: IntVector,
    axes: list[int],
    decrease_axes: list[int],
    none_axes: list[int],
) -> Value:
    return translate_set_value_with_tensor(
        graph,
        x,
        graph.add_constant(np.reshape(values, shape), x.dtype),
        starts=starts,
        ends=ends,
        steps=steps,
        axes=axes,
        decrease_axes=decrease_axes,
        none_axes=none_axes,
    )


@register("index_put")
def translate_index_put(
    graph: Graph, x: Value, indices: list[Value], values: Value, *, accumulate: bool
) -> Value:
    """`x[indices] = values`, for integer tensors or a mask on the leading axes."""
    if indices[0].dtype == bool:
        if len(indices) > 1:
            raise UnsupportedOpError("a mask and further indices")
        coordinates = translate_nonzero(graph, indices[0])
    else:
        coordinates = translate_stack(graph, translate_broadcast_tensors(graph, indices), axis=-1)
    flat_indices = translate_gather_nd(graph, _enumerate_elements(graph, x), coordinates)
    return _scatter_flat(graph, x, flat_indices, values, "add" if accumulate else "none")


@register("embedding")
def translate_embedding(graph: Graph, ids: Value, weight: Value, *, padding_idx: int) -> Value:
    """The padding id gives zeros, whatever its row holds. -1 means that there is none."""
    if padding_idx != -1:
        rows = graph.add_range(weight.get_size(0)).unsqueeze(1)
        is_padding = graph.add_node("Equal", rows, padding_idx)
        weight = graph.select(graph.add_node("Not", is_padding), weight, 0)
    return graph.add_node("Gather", weight, ids)


@register("gather", "index_select")
def translate_gather(graph: Graph, x: Value, index: Value, *, axis: int) -> Value:
    index = index.reshape(-1) if index.ndim == 2 else index  # Paddle also takes [K,1]
    return graph.add_node("Gather", x, index, axis=axis)


@register("gather_nd")
def translate_gather_nd(graph: Graph, x: Value, index: Value) -> Value:
    return graph.add_node("GatherND", x, index.astype(np.int64))


@register("take_along_axis", "index_sample")
def translate_take_along_axis(graph: Graph, x: Value, index: Value, *, axis: int = 1) -> Value:
    return graph.add_node("GatherElements", x, index, axis=axis)


@register("put_along_axis")
def translate_put_along_axis(
    graph: Graph,
    x: Value,
    index: Value,
    values: Value,
    *,
    axis: int,
    reduce: str,
    include_self: bool,
) -> Value:
    if reduce not in SCATTER_REDUCTIONS or not include_self:
        raise UnsupportedOpError(f"reduce={reduce!r} and include_self={include_self}")
    reduction = SCATTER_REDUCTIONS[reduce]
    return graph.add_node("ScatterElements", x, index, values, axis=axis, reduction=reduction)


@register("scatter")
def translate_scatter(
    graph: Graph, x: Value, index: Value, updates: Value, *, overwrite: bool
) -> Value:
    """Without `overwrite`, a row is replaced by the sum of its updates."""
    index = index.astype(np.int64).reshape(-1, 1)
    if overwrite:
        return graph.add_node("ScatterND", x, index, updates)
    cleared = graph.add_node("ScatterND", x, index, updates * 0)
    return translate_scatter_nd_add(graph, cleared, index, updates)


@register("scatter_nd_add")
def translate_scatter_nd_add(graph: Graph, x: Value, index: Value, updates: Value) -> Value:
    return graph.add_node("ScatterND", x, index.astype(np.int64), updates, reduction="add")


@register("nonzero")
def translate_nonzero(graph: Graph, x: Value) -> Value:
    return graph.add_node("NonZero", x).transpose(1, 0)  # [ndim,K] to [K,ndim]


@register("masked_select")
def translate_masked_select(graph: Graph, x: Value, mask: Value) -> Value:
    x, mask = translate_broadcast_tensors(graph, [x, mask])
    return graph.add_node("Compress", x, mask.reshape(-1))


def _fix_last_index(
    graph: Graph, starts: Value, ends: Value, axes: list[int], integer_axes: list[int]
) -> Value:
    """Paddle writes a tensor index i as the slice i:i+1, which in ONNX is empty for i = -1."""
    if not integer_axes:
        return ends
    is_integer = graph.add_constant([axis in integer_axes for axis in axes])
    is_last = graph.add_node("And", is_integer, graph.add_node("Equal", starts, -1))
    return graph.select(graph.add_node("Not", is_last), ends, np.iinfo(np.int32).max)


def _enumerate_elements(graph: Graph, x: Value) -> Value:
    """A tensor in the shape of x that holds each element's index in the flattened x."""
    return graph.add_range(graph.add_node("Size", x)).reshape(graph.add_node("Shape", x))


def _scatter_flat(
    graph: Graph, x: Value, indices: Value, values: Value, reduction: str = "none"
) -> Value:
    """`x.flat[indices] = values`, where `values` is broadcast to the shape of `indices`."""
    values = graph.add_node("Expand", values.astype(x.dtype), graph.add_node("Shape", indices))
    flat_operands = [operand.reshape(-1) for operand in (x, indices, values)]
    y = graph.add_node("ScatterElements", *flat_operands, reduction=reduction)
    return y.reshape(graph.add_node("Shape", x))
