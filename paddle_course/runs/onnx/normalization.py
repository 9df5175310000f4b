"""Normalization layers. Paddle composes local response normalization from a pad and a pool."""

import numpy as np

from paddle_course.runs.onnx.graph import Graph, Value
from paddle_course.runs.onnx.layouts import move_channels_first, restore_layout
from paddle_course.runs.onnx.registry import register


@register("batch_norm")
def translate_batch_norm(
    graph: Graph,
    x: Value,
    mean: Value,
    variance: Value,
    scale: Value | None,
    bias: Value | None,
    *,
    epsilon: float,
    data_format: str,
) -> Value:
    """At inference, the mean and the variance are the running statistics from training."""
    scale = scale or _fill(graph, mean.get_size(0), 1, x.dtype)
    bias = bias or _fill(graph, mean.get_size(0), 0, x.dtype)
    x = move_channels_first(x, data_format)
    y = graph.add_node("BatchNormalization", x, scale, bias, mean, variance, epsilon=epsilon)
    return restore_layout(y, data_format, x.ndim)


@register("layer_norm")
def translate_layer_norm(
    graph: Graph,
    x: Value,
    scale: Value | None,
    bias: Value | None,
    *,
    epsilon: float,
    begin_norm_axis: int,
) -> Value:
    # Paddle stores the scale and the bias flattened.
    shape = graph.concat_integers([x.get_size(axis) for axis in range(begin_norm_axis, x.ndim)])
    scale = scale.reshape(shape) if scale else _fill(graph, shape, 1, x.dtype)
    biases = [bias.reshape(shape)] if bias else []
    return graph.add_node(
        "LayerNormalization", x, scale, *biases, axis=begin_norm_axis, epsilon=epsilon
    )


@register("group_norm")
def translate_group_norm(
    graph: Graph,
    x: Value,
    scale: Value | None,
    bias: Value | None,
    *,
    epsilon: float,
    groups: int,
    data_format: str,
) -> Value:
    x = move_channels_first(x, data_format)
    y = _normalize_groups(graph, x, graph.concat_integers([groups]), scale, bias, epsilon)
    return restore_layout(y, data_format, x.ndim)


@register("instance_norm")
def translate_instance_norm(
    graph: Graph, x: Value, scale: Value | None, bias: Value | None, *, epsilon: float
) -> Value:
    """Group normalization with one channel in each group."""
    return _normalize_groups(graph, x, x.get_size(1), scale, bias, epsilon)


def _normalize_groups(
    graph: Graph,
    x: Value,
    group_count: Value,
    scale: Value | None,
    bias: Value | None,
    epsilon: float,
) -> Value:
    """Standardize each of the G groups of x [N,C,...], then scale and shift each channel."""
    ones, zeros = (_fill(graph, group_count, value, x.dtype) for value in (1, 0))
    groups = x.reshape(0, group_count, -1)  # [N,G,L]
    y = graph.add_node("InstanceNormalization", groups, ones, zeros, epsilon=epsilon)
    y = y.reshape(graph.add_node("Shape", x))
    channel_shape = [-1, *[1] * (x.ndim - 2)]  # [C,1,1]
    y = y * scale.reshape(*channel_shape) if scale else y
    return y + bias.reshape(*channel_shape) if bias else y


def _fill(graph: Graph, shape: Value, value: float, dtype: np.dtype) -> Value:
    return graph.add_node("Expand", graph.add_constant(value, dtype), shape)
