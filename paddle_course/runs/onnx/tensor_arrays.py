"""Lists of tensors: those of fixed length that ops exchange, and those that loops append to."""

import numpy as np
from onnx import helper

from paddle_course.runs.onnx.graph import Graph, Value
from paddle_course.runs.onnx.registry import register


@register("builtin.combine")
def translate_combine(graph: Graph, *, operands: list[Value]) -> list[Value]:
    return operands


@register("builtin.split")
def translate_unpacking(graph: Graph, values: list[Value]) -> tuple[Value, ...]:
    return tuple(values)


@register("builtin.slice")
def translate_list_item(graph: Graph, values: list[Value], *, index: int) -> Value:
    return values[index]


@register("create_array")
def translate_create_array(graph: Graph, *, result_dtype: np.dtype) -> Value:
    element_type = helper.np_dtype_to_tensor_dtype(result_dtype)
    name = graph.create_name("SequenceEmpty")
    graph.nodes.append(helper.make_node("SequenceEmpty", [], [name], dtype=element_type))
    return Value(graph, name, result_dtype)


@register("array_length")
def translate_array_length(graph: Graph, array: Value) -> Value:
    return graph.add_node("SequenceLength", array).reshape(1)


@register("array_read")
def translate_array_read(graph: Graph, array: Value, index: Value) -> Value:
    return graph.add_node("SequenceAt", array, index.reshape())


@register("array_write")
def translate_array_write(graph: Graph, array: Value, x: Value, index: Value) -> Value:
    """Paddle's loops only append: `index` is the array's length."""
    return graph.add_node("SequenceInsert", array, x, index.reshape())


@register("array_to_tensor")
def translate_array_to_tensor(graph: Graph, array: Value, *, axis: int, use_stack: bool) -> Value:
    return graph.add_node("ConcatFromSequence", array, axis=axis, new_axis=int(use_stack))
