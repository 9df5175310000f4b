"""Convolutions. Paddle writes a 1D convolution as a 2D one of height 1."""

from typing import Any

import numpy as np

from paddle_course.runs.onnx.graph import Graph, Value
from paddle_course.runs.onnx.layouts import (
    compute_same_paddings,
    get_spatial_sizes,
    move_channels_first,
    restore_layout,
    split_paddings,
)
from paddle_course.runs.onnx.registry import register


@register("conv2d", "conv3d", "depthwise_conv2d")
def translate_conv(
    graph: Graph,
    x: Value,
    weight: Value,
    *,
    strides: list[int],
    paddings: list[int],
    padding_algorithm: str,
    dilations: list[int],
    groups: int,
    data_format: str,
) -> Value:
    attributes: dict[str, Any]
    if padding_algorithm == "SAME":  # Paddle then ignores the dilations
        attributes = {"auto_pad": "SAME_UPPER"}
    else:
        before, after = split_paddings(paddings, len(strides))
        attributes = {"pads": before + after, "dilations": dilations}
    channels_first = move_channels_first(x, data_format)
    y = graph.add_node("Conv", channels_first, weight, strides=strides, group=groups, **attributes)
    return restore_layout(y, data_format, x.ndim)


@register("conv2d_transpose", "conv3d_transpose", "depthwise_conv2d_transpose")
def translate_conv_transpose(
    graph: Graph,
    x: Value,
    weight: Value,
    *,
    strides: list[int],
    paddings: list[int],
    output_padding: list[int],
    output_size: list[int],
    padding_algorithm: str,
    dilations: list[int],
    groups: int,
    data_format: str,
) -> Value:
    """size_out = (size - 1) · stride - padding + dilation · (kernel - 1) + 1 + output_padding."""
    x = move_channels_first(x, data_format)
    kernel_size = get_spatial_sizes(weight, "weights")
    before, after = split_paddings(paddings, len(strides))
    if padding_algorithm == "SAME":  # Paddle then ignores the dilations
        before, after = compute_same_paddings(x, kernel_size, strides)
        dilations = [1] * len(strides)
    if output_size:
        extents = np.multiply(dilations, np.subtract(kernel_size, 1)) + 1
        full_sizes = np.subtract(get_spatial_sizes(x, "output_size"), 1) * strides + extents
        output_padding = (output_size - (full_sizes - before - after)).tolist()
    y = graph.add_node(
        "ConvTranspose",
        x,
        weight,
        strides=strides,
        pads=before + after,
        output_padding=output_padding or None,
        dilations=dilations,
        group=groups,
    )
    return restore_layout(y, data_format, x.ndim)


@register("unfold")
def translate_unfold(
    graph: Graph,
    x: Value,
    *,
    kernel_sizes: list[int],
    strides: list[int],
    paddings: list[int],
    dilations: list[int],
) -> Value:
    """im2col: [N,C,H,W] to [N, C·kh·kw, L], with a column for each of the L windows."""
    windows = graph.add_node("Pad", x, paddings, None, [2, 3])  # top, left, bottom, right
    for index in (1, 0):
        axis = 2 + index
        offsets = graph.add_constant(range(kernel_sizes[index]), "int64") * dilations[index]
        extent = dilations[index] * (kernel_sizes[index] - 1) + 1
        padded_size = x.get_size(axis) + paddings[index] + paddings[index + 2]
        starts = graph.add_range((padded_size - extent) / strides[index] + 1) * strides[index]
        windows = graph.add_node("Gather", windows, offsets.unsqueeze(1) + starts, axis=axis)
    windows = windows.transpose(0, 1, 2, 4, 3, 5)  # [N,C,kh,rows,kw,columns] to [N,C,kh,kw,...]
    return windows.reshape(0, x.get_size(1) * (kernel_sizes[0] * kernel_sizes[1]), -1)
