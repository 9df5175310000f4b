"""Padding and interpolation."""

import numpy as np

from paddle_course.runs.onnx.graph import Graph, Value
from paddle_course.runs.onnx.layouts import move_channels_first, restore_layout
from paddle_course.runs.onnx.registry import IntVector, register

PAD_MODES = {"constant": "constant", "reflect": "reflect", "replicate": "edge", "circular": "wrap"}


@register("pad")
def translate_pad(graph: Graph, x: Value, pad_value: float, *, paddings: list[int]) -> Value:
    """Paddle lists (before, after) for each axis; ONNX lists all befores, and then all afters."""
    return graph.add_node("Pad", x, paddings[::2] + paddings[1::2], pad_value)


@register("pad3d")
def translate_pad3d(
    graph: Graph, x: Value, paddings: IntVector, *, mode: str, pad_value: float, data_format: str
) -> Value:
    """`paddings` is (left, right, top, bottom, front, back). 1D and 2D pads come here too."""
    pads = graph.add_node("Gather", paddings, [4, 2, 0, 5, 3, 1])
    axes = [2, 3, 4] if data_format == "NCDHW" else [1, 2, 3]
    return graph.add_node("Pad", x, pads, pad_value, axes, mode=PAD_MODES[mode])


@register(
    "nearest_interp", "linear_interp", "bilinear_interp", "trilinear_interp", "bicubic_interp"
)
def translate_interpolate(
    graph: Graph,
    x: Value,
    size_vector: Value | None,
    size_list: list[Value] | None,
    scale_tensor: Value | None,
    *,
    out_d: int,
    out_h: int,
    out_w: int,
    scale: list[float],
    interp_method: str,
    align_corners: bool,
    align_mode: int,
    data_format: str,
) -> Value:
    x = move_channels_first(x, data_format)
    spatial_count = x.ndim - 2
    scales = sizes = None
    if size_list or size_vector or not (scale_tensor or scale):
        static_sizes = [out_d, out_h, out_w][-spatial_count:]
        spatial_sizes = size_list or ([size_vector] if size_vector else static_sizes)
        sizes = graph.concat_integers([x.get_size(0), x.get_size(1), *spatial_sizes])
    else:
        factors = (scale_tensor or graph.add_constant(scale)).astype(np.float32)
        factors = graph.add_node("Expand", factors, [spatial_count])
        scales = graph.add_node("Concat", graph.add_constant([1, 1], np.float32), factors, axis=0)

    mode = {"nearest": "nearest", "bicubic": "cubic"}.get(interp_method, "linear")
    if align_corners:
        coordinates = "align_corners"  # source = i · (size - 1) / (size_out - 1)
    elif mode == "nearest" or (mode == "linear" and align_mode == 1):
        coordinates = "asymmetric"  # source = i / scale
    else:
        coordinates = "pytorch_half_pixel"  # source = (i + 0.5) / scale - 0.5, or 0 if size_out = 1
    y = graph.add_node(
        "Resize",
        x,
        None,
        scales,
        sizes,
        mode=mode,
        coordinate_transformation_mode=coordinates,
        nearest_mode="round_prefer_ceil" if align_corners else "floor",
    )
    return restore_layout(y, data_format, x.ndim)


@register("grid_sample")
def translate_grid_sample(
    graph: Graph, x: Value, grid: Value, *, mode: str, padding_mode: str, align_corners: bool
) -> Value:
    return graph.add_node(
        "GridSample", x, grid, mode=mode, padding_mode=padding_mode, align_corners=align_corners
    )
