"""Max and average pooling. Paddle writes a 1D pool as a 2D one of height 1."""

from functools import partial

import numpy as np

from paddle_course.runs.onnx.graph import Graph, Value
from paddle_course.runs.onnx.layouts import (
    compute_same_paddings,
    move_channels_first,
    restore_layout,
    split_paddings,
)
from paddle_course.runs.onnx.registry import register


@register("pool2d", "pool3d", "max_pool2d_with_index", "max_pool3d_with_index")
def translate_pool(
    graph: Graph,
    x: Value,
    *,
    kernel_size: list[int],
    strides: list[int],
    paddings: list[int],
    ceil_mode: bool,
    adaptive: bool,
    global_pooling: bool,
    pooling_type: str = "max",
    exclusive: bool = True,
    padding_algorithm: str = "EXPLICIT",
    data_format: str = "NCHW",
) -> Value:
    """An adaptive pool's `kernel_size` is its output size. `exclusive` does not count padding."""
    x, is_max = move_channels_first(x, data_format), pooling_type == "max"
    op_type = "MaxPool" if is_max else "AveragePool"
    if global_pooling or (adaptive and set(kernel_size) == {1}):
        y = graph.add_node(f"Global{op_type}", x)
    elif adaptive:
        y = _pool_adaptively(graph, x, kernel_size, op_type)
    else:
        before, after = np.array(
            compute_same_paddings(x, kernel_size, strides)
            if padding_algorithm == "SAME"
            else split_paddings(paddings, len(strides))
        )
        if ceil_mode:  # runtimes disagree on ONNX's ceil_mode; ceil(a / s) = floor((a + s - 1) / s)
            after = after + strides - 1
        after = np.minimum(after, np.subtract(kernel_size, 1))  # no window may be all padding
        pool = partial(graph.add_node, op_type, kernel_shape=kernel_size, strides=strides)
        if is_max or exclusive:
            y = pool(x, pads=[*before, *after])
        else:
            y = pool(x, pads=[*before, *after], count_include_pad=1)
            # Paddle counts at most `before` zeros at the end too. Pooling ones gives the fraction
            # of each window that counts.
            uncounted = np.maximum(after - before, 0)
            if uncounted.any():
                sizes = graph.concat_integers([1, 1, *map(x.get_size, range(2, x.ndim))])
                sizes += [0, 0, *(before + after - uncounted)]
                ones = graph.add_node("Expand", graph.add_constant(1, x.dtype), sizes)
                y /= pool(ones, pads=[*0 * before, *uncounted], count_include_pad=1)
    return restore_layout(y, data_format, x.ndim)


def _pool_adaptively(graph: Graph, x: Value, output_sizes: list[int], op_type: str) -> Value:
    """Of n inputs, output i of m pools those from floor(i·n/m) up to ceil((i+1)·n/m)."""
    sizes = list(zip(x.shape[2:], output_sizes, strict=True))
    kernel_size = [n // m for n, m in sizes if n and n % m == 0]
    if len(kernel_size) == len(sizes):  # equal windows: an ordinary pool
        return graph.add_node(op_type, x, kernel_shape=kernel_size, strides=kernel_size)

    y = x
    for axis, output_size in enumerate(output_sizes, 2):  # both pools are separable
        size = x.get_size(axis)
        i = graph.add_constant(range(output_size), "int64").unsqueeze(1)
        starts = i * size / output_size  # [m,1]
        ends = ((i + 1) * size + (output_size - 1)) / output_size
        max_length = graph.add_node("ReduceMax", ends - starts)
        indices = starts + graph.add_range(max_length)  # [m,K]
        # A short window repeats its last index, which leaves a maximum unchanged.
        windows = graph.add_node("Gather", y, graph.add_node("Min", indices, ends - 1), axis=axis)
        if op_type == "MaxPool":
            y = graph.add_node("ReduceMax", windows, [axis + 1], keepdims=0)
        else:  # the repeats have weight 0
            weights = (indices < ends).astype(x.dtype) / (ends - starts).astype(x.dtype)
            weights = weights.reshape(0, 0, *[1] * (x.ndim - axis - 1))
            y = graph.add_node("ReduceSum", windows * weights, [axis + 1], keepdims=0)
    return y
