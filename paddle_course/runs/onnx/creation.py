"""Ops that create tensors. Most of them fold into constants."""

import numpy as np

from paddle_course.runs.onnx.graph import Graph, Value
from paddle_course.runs.onnx.registry import IntVector, register


@register("full")
def translate_full(
    graph: Graph, *, shape: list[int], value: float, result_dtype: np.dtype
) -> Value:
    return graph.add_constant(np.full(shape, value, result_dtype))


@register("full_int_array")
def translate_full_int_array(graph: Graph, *, value: list[int]) -> Value:
    return graph.add_constant(value, np.int64)


@register("assign_value")
def translate_assign_value(
    graph: Graph, *, shape: list[int], values: list[float], result_dtype: np.dtype
) -> Value:
    return graph.add_constant(np.reshape(values, shape), result_dtype)


@register("full_with_tensor")
def translate_full_with_tensor(
    graph: Graph, value: Value, shape: IntVector, *, result_dtype: np.dtype
) -> Value:
    return graph.add_node("Expand", value.reshape().astype(result_dtype), shape)


@register("full_like")
def translate_full_like(graph: Graph, x: Value, value: Value, *, result_dtype: np.dtype) -> Value:
    shape = graph.add_node("Shape", x)
    return translate_full_with_tensor(graph, value, shape, result_dtype=result_dtype)


@register("full_batch_size_like")
def translate_full_batch_size_like(
    graph: Graph,
    x: Value,
    *,
    shape: list[int],
    value: float,
    input_dim_idx: int,
    output_dim_idx: int,
    result_dtype: np.dtype,
) -> Value:
    """`full`, with one size of `shape` taken from x."""
    sizes: list[int | Value] = [
        *shape[:output_dim_idx],
        x.get_size(input_dim_idx),
        *shape[output_dim_idx + 1 :],
    ]
    fill_value = graph.add_constant(value, result_dtype)
    return graph.add_node("Expand", fill_value, graph.concat_integers(sizes))


@register("empty")
def translate_empty(graph: Graph, shape: IntVector, *, result_dtype: np.dtype) -> Value:
    return graph.add_node("Expand", graph.add_constant(0, result_dtype), shape)


@register("empty_like")
def translate_empty_like(graph: Graph, x: Value, *, result_dtype: np.dtype) -> Value:
    return translate_empty(graph, graph.add_node("Shape", x), result_dtype=result_dtype)


@register("arange")
def translate_arange(graph: Graph, *, operands: list[Value], result_dtype: np.dtype) -> Value:
    start, end, step = (x.reshape().astype(result_dtype) for x in operands)
    return graph.add_node("Range", start, end, step)


@register("linspace")
def translate_linspace(graph: Graph, start: Value, stop: Value, count: IntVector) -> Value:
    start, stop = start.astype(np.float64), stop.astype(np.float64)
    step = (stop - start) / graph.add_node("Max", count - 1, 1).astype(np.float64)
    return start + graph.add_range(count).astype(np.float64) * step


@register("eye")
def translate_eye(graph: Graph, row_count: IntVector, column_count: IntVector) -> Value:
    rows, columns = graph.add_range(row_count), graph.add_range(column_count)
    return graph.add_node("Equal", rows.unsqueeze(1), columns)


@register("one_hot")
def translate_one_hot(graph: Graph, x: Value, class_count: IntVector) -> Value:
    return graph.add_node("Equal", x.astype(np.int64).unsqueeze(-1), graph.add_range(class_count))


@register("meshgrid")
def translate_meshgrid(graph: Graph, vectors: list[Value]) -> list[Value]:
    shape = graph.concat_integers([vector.get_size(0) for vector in vectors])
    return [
        graph.add_node("Expand", vector.reshape(-1, *[1] * (len(vectors) - axis - 1)), shape)
        for axis, vector in enumerate(vectors)
    ]


@register("tril")
def translate_tril(graph: Graph, x: Value, *, diagonal: int) -> Value:
    return graph.select(_compute_diagonal_offsets(graph, x) < diagonal + 1, x, 0)


@register("triu")
def translate_triu(graph: Graph, x: Value, *, diagonal: int) -> Value:
    return graph.select(_compute_diagonal_offsets(graph, x) > diagonal - 1, x, 0)


def _compute_diagonal_offsets(graph: Graph, x: Value) -> Value:
    """column - row for each element of the matrices x [...,R,C], as [R,C]."""
    return graph.add_range(x.get_size(-1)) - graph.add_range(x.get_size(-2)).unsqueeze(1)
