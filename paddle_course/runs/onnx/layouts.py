"""Conversions between Paddle's image layouts and paddings, and ONNX's."""

from dataclasses import replace

from paddle_course.runs.onnx.graph import Value
from paddle_course.runs.onnx.registry import UnsupportedOpError


def move_channels_first(x: Value, data_format: str) -> Value:
    """ONNX takes only [N,C,...]. `data_format` is that of `x`, such as "NCHW" or "NHWC"."""
    if not data_format.endswith("C") or x.ndim == 2:
        return x
    axes = [0, x.ndim - 1, *range(1, x.ndim - 1)]
    return replace(x.transpose(*axes), static_shape=tuple(x.shape[axis] for axis in axes))


def restore_layout(y: Value, data_format: str, ndim: int) -> Value:
    """The inverse of `move_channels_first`, for a result that has `ndim` axes."""
    if not data_format.endswith("C") or ndim == 2:
        return y
    return y.transpose(0, *range(2, ndim), 1)


def split_paddings(paddings: list[int], axis_count: int) -> tuple[list[int], list[int]]:
    """The paddings before and after each axis. Paddle lists one for each axis, or a pair."""
    if len(paddings) == axis_count:
        return paddings, paddings
    return paddings[::2], paddings[1::2]


def get_spatial_sizes(x: Value, setting: str) -> list[int]:
    """The sizes of x [N,C,...] after C. `setting` names what needs them to be constant."""
    sizes = [size for size in x.shape[2:] if size is not None]
    if len(sizes) < x.ndim - 2:
        raise UnsupportedOpError(f"{setting} and an image size computed at run time")
    return sizes


def compute_same_paddings(
    x: Value, kernel_size: list[int], strides: list[int]
) -> tuple[list[int], list[int]]:
    """The paddings before and after each axis with which size_out = ceil(size / stride)."""
    axes = zip(get_spatial_sizes(x, 'padding="SAME"'), kernel_size, strides, strict=True)
    totals = [max(-size % stride + kernel - stride, 0) for size, kernel, stride in axes]
    return [total // 2 for total in totals], [total - total // 2 for total in totals]
