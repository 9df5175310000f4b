"""Where a sliding window's values lie, once a few images are padded and have their channels last.

In that layout one SIMD instruction works on eight channels, whatever the stride and the padding.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from paddle_course.speed.kernels.vectors import LANES

DIRECT, WINOGRAD, DEPTHWISE, MAX_POOL = range(4)
TILE = 4  # the side of an output tile of Winograd's algorithm
MIN_WINDOWS = 192  # in a chunk of images, so that reading the weights is a small part of the work

Pair = tuple[int, int]


class Window(NamedTuple):
    """Each field is (vertical, horizontal). `padding` is that before the first pixel."""

    kernel: Pair
    stride: Pair
    padding: Pair
    dilation: Pair
    output_size: Pair


class Layout(NamedTuple):
    """A buffer [images, padded height, padded width, pitch]. All offsets count floats."""

    channels: int
    pitch: int
    row_pitch: int
    image_size: int
    planes: np.ndarray
    """[channels]: the offset of each channel in one image of the NCHW array."""
    pixels: np.ndarray
    """[H·W]: the offset of each pixel in one image of the buffer."""
    windows: np.ndarray
    """The offset of the first pixel of each window or tile, in all images of the buffer."""
    indices: np.ndarray
    """0, 1, ... for each channel."""
    tiles: np.ndarray
    """The offset of each tile in a block of Winograd's terms [tiles,n,n,pitch], and the end."""


class Plan(NamedTuple):
    method: int
    kernel_size: int
    chunk_size: int
    """The images in a buffer."""
    inputs: Layout
    outputs: Layout
    taps: np.ndarray
    """[kernel height · kernel width]: the offset of each pixel within a window."""
    patch: np.ndarray
    """[taps · channels]: the offset of each value within a window."""
    weight_rows: np.ndarray
    """[taps · channels]: the offset of each row of the packed weights."""
    packed_rows: np.ndarray
    """The same, in the order in which a filter of Paddle's has them."""
    filter_rows: np.ndarray
    """[filters]: the offset of each filter in Paddle's weight."""
    transposed_rows: np.ndarray
    """[filters]: the offset of each filter in a transposed term."""
    zeros: np.ndarray
    """A bias of 0."""
    cycles: float
    """An estimate for one image."""


def round_up(count: int, multiple: int = LANES) -> int:
    return math.ceil(count / multiple) * multiple


def _compute_offsets(counts: tuple[int, ...], strides: tuple[int, ...]) -> np.ndarray:
    return np.indices(counts, np.intp).reshape(len(counts), -1).T @ np.array(strides, np.intp)


@lru_cache(maxsize=256)
def build_plan(method: int, shape: tuple[int, int, int, int], filters: int, window: Window) -> Plan:
    """For inputs of `shape` [N,C,H,W]. DIRECT becomes WINOGRAD where that takes fewer cycles."""
    batch_size, channels, *size = shape
    kernel, stride, padding, dilation, output_size = window
    pitch, output_pitch = round_up(channels), round_up(filters)

    # A core does 16 multiplications in a cycle, and moves a value to another layout in under one.
    products = output_pitch * (channels / 16 if method == DIRECT else 1 / 4)
    cycles, grid, step = math.prod(output_size) * math.prod(kernel) * products, output_size, 1
    if method == DIRECT and kernel in ((3, 3), (5, 5)) and stride == dilation == (1, 1):
        tiles = math.ceil(output_size[0] / TILE), math.ceil(output_size[1] / TILE)
        for_tiles = math.prod(tiles) * (products + 0.6 * pitch + 1.1 * output_pitch)
        for_weights = 2 * channels * output_pitch / batch_size
        if (estimate := (kernel[0] + TILE - 1) ** 2 * (for_tiles + for_weights)) < cycles:
            method, cycles, grid, step = WINOGRAD, estimate, tiles, TILE
    cycles += (math.prod(size) * pitch + math.prod(output_size) * output_pitch) * 0.75

    tile_block = min(round_up(max(pitch, output_pitch), 24), MIN_WINDOWS)
    window_count = {DIRECT: MIN_WINDOWS, WINOGRAD: tile_block}.get(method, 1)
    chunk_size = min(batch_size, max(1, window_count // math.prod(grid)))

    def build_layout(channels: int, size: Pair, padded: Pair, start: Pair, stride: Pair) -> Layout:
        pitch = round_up(channels)
        row_pitch, image_size = padded[1] * pitch, math.prod(padded) * pitch
        pixels = (
            start[0] * row_pitch + start[1] * pitch + _compute_offsets(size, (row_pitch, pitch))
        )
        strides = image_size, step * stride[0] * row_pitch, step * stride[1] * pitch
        windows = _compute_offsets((chunk_size, *grid), strides)
        planes = _compute_offsets((channels,), (math.prod(size),))
        # The gap keeps the stride from being a power of two, at which cache sets would collide.
        tiles = np.arange(tile_block + 1) * ((kernel[0] + TILE - 1) ** 2 * pitch + 2 * LANES)
        return Layout(
            channels,
            pitch,
            row_pitch,
            image_size,
            planes,
            pixels,
            windows,
            np.arange(channels),
            tiles,
        )

    covered = grid[0] * step, grid[1] * step
    needed = (np.array(covered) - 1) * stride + (np.array(kernel) - 1) * dilation + 1
    height, width = np.maximum(needed, np.add(padding, size)).tolist()
    inputs = build_layout(channels, (size[0], size[1]), (height, width), padding, stride)
    outputs = build_layout(filters, output_size, covered, (0, 0), (1, 1))
    taps = _compute_offsets(kernel, (dilation[0] * inputs.row_pitch, dilation[1] * pitch))
    patch = np.add.outer(taps, inputs.indices).ravel()
    depth = len(taps) if method == DEPTHWISE else len(patch)
    rows, zeros = np.arange(depth) * output_pitch, np.zeros(pitch + output_pitch, np.float32)
    tables = (
        rows,
        rows.reshape(len(taps), -1).T.flatten(),
        outputs.indices * depth,
        outputs.indices * pitch,
    )
    return Plan(method, kernel[0], chunk_size, inputs, outputs, taps, patch, *tables, zeros, cycles)
