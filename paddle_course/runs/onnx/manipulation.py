"""Ops that read a shape, or rearrange elements without changing them."""

import numpy as np

from paddle_course.runs.onnx.graph import Graph, Value
from paddle_course.runs.onnx.layouts import move_channels_first, restore_layout
from paddle_course.runs.onnx.registry import IntVector, register, register_equivalents

register_equivalents({"shape": "Shape", "shape64": "Shape", "numel": "Size"})


@register("reshape")
def translate_reshape(graph: Graph, x: Value, shape: IntVector) -> Value:
    return graph.add_node("Reshape", x, shape)  # 0 and -1 mean the same in both


@register("flatten")
def translate_flatten(graph: Graph, x: Value, *, start_axis: int, stop_axis: int) -> Value:
    ndim = max(x.ndim, 1)
    trailing_sizes = [x.get_size(axis) for axis in range(stop_axis % ndim + 1, ndim)]
    return x.reshape(*[0] * (start_axis % ndim), -1, *trailing_sizes)


@register("squeeze")
def translate_squeeze(graph: Graph, x: Value, axes: list[int]) -> Value:
    """Paddle skips an axis whose known size is not 1. The batch axis is kept by default."""
    if not axes:
        return x.squeeze(*[axis for axis, size in enumerate(x.shape) if size == 1])
    return x.squeeze(*[axis for axis in axes if x.shape[axis] in (1, None)])


@register("unsqueeze")
def translate_unsqueeze(graph: Graph, x: Value, axes: list[int]) -> Value:
    for axis in axes:  # Paddle inserts them one by one, ONNX all at once
        x = x.unsqueeze(axis)
    return x


@register("transpose")
def translate_transpose(graph: Graph, x: Value, *, perm: list[int]) -> Value:
    return x.transpose(*[axis % len(perm) for axis in perm])


@register("concat")
def translate_concat(graph: Graph, parts: list[Value], axis: int) -> Value:
    return graph.add_node("Concat", *parts, axis=axis)


@register("stack")
def translate_stack(graph: Graph, parts: list[Value], *, axis: int) -> Value:
    return graph.add_node("Concat", *[part.unsqueeze(axis) for part in parts], axis=axis)


@register("split")
def translate_split(
    graph: Graph, x: Value, sections: IntVector, axis: int, *, result_count: int
) -> list[Value]:
    """One of the `sections` may be -1, for the remainder."""
    remainder = x.get_size(axis) - (graph.add_node("ReduceSum", sections) + 1)
    sizes = graph.select(sections < 0, remainder, sections)
    return graph.add_multi_output_node("Split", [x, sizes], [x.dtype] * result_count, axis=axis)


@register("split_with_num")
def translate_split_with_num(graph: Graph, x: Value, axis: int, *, num: int) -> list[Value]:
    return graph.add_multi_output_node("Split", [x], [x.dtype] * num, axis=axis, num_outputs=num)


@register("unbind", "unstack")
def translate_unbind(graph: Graph, x: Value, *, axis: int, result_count: int) -> list[Value]:
    parts = translate_split_with_num(graph, x, axis, num=result_count)
    return [part.squeeze(axis) for part in parts]


@register("tile")
def translate_tile(graph: Graph, x: Value, repeats: IntVector, *, result_ndim: int) -> Value:
    """The shorter of the shape and `repeats` is extended with leading ones."""
    repeats = graph.concat_integers([*[1] * result_ndim, repeats])
    repeats = graph.add_node("Gather", repeats, range(-result_ndim, 0))
    return graph.add_node("Tile", x.unsqueeze(*range(result_ndim - x.ndim)), repeats)


@register("expand")
def translate_expand(graph: Graph, x: Value, shape: IntVector) -> Value:
    """Paddle keeps a size with -1; ONNX broadcasts both ways, so 1 does that."""
    return graph.add_node("Expand", x, graph.add_node("Abs", shape))


@register("expand_as")
def translate_expand_as(
    graph: Graph, x: Value, y: Value | None, *, target_shape: IntVector
) -> Value:
    return translate_expand(graph, x, graph.add_node("Shape", y) if y else target_shape)


@register("broadcast_tensors")
def translate_broadcast_tensors(graph: Graph, tensors: list[Value]) -> list[Value]:
    broadcast = tensors[0]
    for x in tensors[1:]:
        broadcast = graph.add_node("Expand", broadcast, graph.add_node("Shape", x))
    return [graph.add_node("Expand", x, graph.add_node("Shape", broadcast)) for x in tensors]


@register("flip")
def translate_flip(graph: Graph, x: Value, *, axis: list[int]) -> Value:
    minus_ones, ends = [-1] * len(axis), [np.iinfo(np.int64).min] * len(axis)
    return graph.add_node("Slice", x, minus_ones, ends, axis, minus_ones)


@register("roll")
def translate_roll(graph: Graph, x: Value, shifts: list[int], *, axis: list[int]) -> Value:
    """y[i] = x[(i - shift) mod size]. With no axis, the flattened tensor is rolled."""
    y = x if axis else x.reshape(-1)
    for shift, rolled_axis in zip(shifts, axis or [0], strict=True):
        size = y.get_size(rolled_axis)
        indices = graph.add_node("Mod", graph.add_range(size) - shift, size)
        y = graph.add_node("Gather", y, indices, axis=rolled_axis)
    return y if axis else y.reshape(graph.add_node("Shape", x))


@register("repeat_interleave")
def translate_repeat_interleave(graph: Graph, x: Value, *, repeats: int, axis: int) -> Value:
    indices = graph.add_range(x.get_size(axis) * repeats) / repeats  # 0, 0, 1, 1, ...
    return graph.add_node("Gather", x, indices, axis=axis)


@register("pixel_shuffle")
def translate_pixel_shuffle(
    graph: Graph, x: Value, *, upscale_factor: int, data_format: str
) -> Value:
    x = move_channels_first(x, data_format)
    y = graph.add_node("DepthToSpace", x, blocksize=upscale_factor, mode="CRD")
    return restore_layout(y, data_format, 4)


@register("pixel_unshuffle")
def translate_pixel_unshuffle(
    graph: Graph, x: Value, *, downscale_factor: int, data_format: str
) -> Value:
    """SpaceToDepth orders the channels as [r·r, C], and Paddle as [C, r·r]."""
    x = move_channels_first(x, data_format)
    y = graph.add_node("SpaceToDepth", x, blocksize=downscale_factor)
    return restore_layout(_shuffle_channels(graph, y, downscale_factor**2), data_format, 4)


@register("channel_shuffle")
def translate_channel_shuffle(graph: Graph, x: Value, *, groups: int, data_format: str) -> Value:
    y = _shuffle_channels(graph, move_channels_first(x, data_format), groups)
    return restore_layout(y, data_format, 4)


def _shuffle_channels(graph: Graph, x: Value, group_count: int) -> Value:
    """Reorder the channels of x [N,C,H,W] from [G, C/G] to [C/G, G]."""
    indices = graph.add_range(x.get_size(1)).reshape(group_count, -1).transpose(1, 0)
    return graph.add_node("Gather", x, indices.reshape(-1), axis=1)
