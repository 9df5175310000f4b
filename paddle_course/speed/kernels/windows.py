"""Convolution and pooling of one shard of a batch, a few images at a time to stay in the cache.

x [N,C·H·W] and y are NCHW. Weights are [terms,C·output pitch]: a term is a tap of the kernel, or
one of Winograd's. For a depthwise layer, C is 1.
"""

import numpy as np

from paddle_course.speed.kernels import winograd
from paddle_course.speed.kernels.compiling import jit, jit_inline, jit_private
from paddle_course.speed.kernels.matrices import Array, multiply, transpose
from paddle_course.speed.kernels.plans import DEPTHWISE, DIRECT, MAX_POOL, WINOGRAD, Layout, Plan
from paddle_course.speed.kernels.vectors import (
    LANES,
    V8,
    add_product,
    broadcast,
    load,
    read,
    select_greater,
    store,
)

LOWEST = np.finfo(np.float32).min


@jit_inline
def _allocate_buffers(plan: Plan, has_dx: bool) -> tuple:
    """A chunk's padded x, y and dx, and Winograd's terms of x and of y."""
    inputs, outputs, has_terms = plan.inputs, plan.outputs, plan.method == WINOGRAD
    x = np.zeros(plan.chunk_size * inputs.image_size, np.float32)
    for index in range(len(x) if plan.method == MAX_POOL else 0):
        x[index] = LOWEST
    y = np.zeros(plan.chunk_size * outputs.image_size, np.float32)
    v = np.empty(inputs.tiles[-1] * has_terms, np.float32)
    m = np.empty(outputs.tiles[-1] * has_terms, np.float32)
    return x, y, np.zeros(len(x) * has_dx, np.float32), v, m


@jit
def forward(plan: Plan, x: Array, weights: Array, bias: Array, y: Array) -> None:
    buffers = _allocate_buffers(plan, False)
    inputs, outputs, (x_buffer, y_buffer, _, _, _) = plan.inputs, plan.outputs, buffers
    for first in range(0, len(x), plan.chunk_size):
        end = min(first + plan.chunk_size, len(x))
        count = (end - first) * len(inputs.windows) // plan.chunk_size
        _move_channels(inputs, x[first:end], x_buffer, True)
        if plan.method == DIRECT:  # [windows,taps·C] @ [taps·C,O]
            a_rows, b = inputs.windows[:count], (weights[0], outputs.pitch, outputs.pitch)
            multiply(y_buffer, outputs.windows, x_buffer, a_rows, plan.patch, b, bias)
        elif plan.method == WINOGRAD:
            winograd.forward(plan, count, buffers, weights, bias)
        else:
            _forward_by_channel(plan, count, x_buffer, weights, bias, y_buffer)
        _move_channels(outputs, y[first:end], y_buffer, False)


@jit
def backward(plan: Plan, x: Array, weights: Array, dy: Array, grads: tuple) -> None:
    """`grads` is (dx, dw, dbias). A gradient that is empty is skipped.

    The weights of DIRECT and WINOGRAD are transposed here: [terms,O·input pitch].
    """
    dx, dw, dbias = grads
    buffers = _allocate_buffers(plan, len(dx) > 0)
    inputs, outputs, (x_buffer, dy_buffer, dx_buffer, _, _) = plan.inputs, plan.outputs, buffers
    for first in range(0, len(x), plan.chunk_size):
        end = min(first + plan.chunk_size, len(x))
        count = (end - first) * len(inputs.windows) // plan.chunk_size
        if len(dw) or plan.method == MAX_POOL:
            _move_channels(inputs, x[first:end], x_buffer, True)
        _move_channels(outputs, dy[first:end], dy_buffer, True)
        for image in range(first, end):
            for channel in range(len(dbias)):
                total = np.float32(0)
                for pixel in range(len(outputs.pixels)):
                    total += read(dy, image * dy.shape[1] + outputs.planes[channel] + pixel)
                dbias[channel] += total
        if plan.method == DIRECT:
            windows, no_bias = inputs.windows[:count], plan.zeros[:0]
            if len(dw):  # [taps·C,windows] @ [windows,O]
                b = dy_buffer, outputs.pitch, outputs.pitch
                multiply(dw[0], plan.weight_rows, x_buffer, plan.patch, windows, b, no_bias)
            for tap in range(len(weights) if len(dx) else 0):  # [windows,O] @ [O,C]
                c, b = dx_buffer[plan.taps[tap] :], (weights[tap], inputs.pitch, inputs.pitch)
                multiply(
                    c, windows, dy_buffer, outputs.windows[:count], outputs.indices, b, no_bias
                )
        elif plan.method == WINOGRAD:
            winograd.backward(plan, count, buffers, weights, dw)
        else:
            _backward_by_channel(plan, count, x_buffer, weights, dy_buffer, dx_buffer, dw)
        if len(dx):
            _move_channels(inputs, dx[first:end], dx_buffer, False)
            for index in range(len(dx_buffer)):
                dx_buffer[index] = 0


@jit
def move_weights(plan: Plan, weight: Array, packed: Array, blocks: tuple, is_packing: bool) -> None:
    """Between [O,C·taps] and [taps·C,output pitch], for a range of blocks of 8 filters."""
    rows, first = plan.filter_rows[blocks[0] * LANES : blocks[1] * LANES], blocks[0] * LANES
    is_simd = len(plan.packed_rows) >= LANES
    if is_packing:
        transpose(packed[first:], plan.packed_rows, weight, rows, is_simd)
    else:
        transpose(weight, rows, packed[first:], plan.packed_rows, is_simd)


@jit
def transpose_terms(plan: Plan, terms: Array, target: Array) -> None:
    """[terms,C·output pitch] to [terms,O·input pitch]."""
    rows = plan.weight_rows[: plan.inputs.channels]
    for term in range(len(terms)):
        transpose(target[term], plan.transposed_rows, terms[term], rows, True)


@jit_private
def _move_channels(layout: Layout, images: Array, buffer: Array, into_buffer: bool) -> None:
    is_simd = len(layout.pixels) >= LANES  # the buffer's rows are padded, but the images' are not
    for index in range(len(images)):
        image, padded = images[index], buffer[index * layout.image_size :]
        if into_buffer:
            transpose(padded, layout.pixels, image, layout.planes, is_simd)
        else:
            transpose(image, layout.planes, padded, layout.pixels, is_simd)


@jit_private
def _forward_by_channel(
    plan: Plan, count: int, x: Array, weights: Array, bias: Array, y: Array
) -> None:
    pitch, taps = plan.inputs.pitch, plan.taps
    for window in range(count):
        for channel in range(0, pitch, LANES):
            start = read(plan.inputs.windows, window) + channel
            if plan.method == DEPTHWISE:
                result = load(bias, channel, V8)
                for tap in range(len(taps)):
                    weight = load(weights, tap * pitch + channel, V8)
                    result = add_product(result, weight, load(x, start + read(taps, tap), V8))
            else:
                result = broadcast(LOWEST, V8)
                for tap in range(len(taps)):
                    value = load(x, start + read(taps, tap), V8)
                    result = select_greater(result, value, result, value)
            store(y, window * pitch + channel, result)


@jit_private
def _backward_by_channel(
    plan: Plan, count: int, x: Array, weights: Array, dy: Array, dx: Array, dw: Array
) -> None:
    pitch, taps, zero, one = plan.inputs.pitch, plan.taps, broadcast(0, V8), broadcast(1, V8)
    for window in range(count):
        for channel in range(0, pitch, LANES):
            start = read(plan.inputs.windows, window) + channel
            gradient = load(dy, window * pitch + channel, V8)
            if plan.method == DEPTHWISE:
                for tap in range(len(taps)):
                    pixel, index = start + read(taps, tap), tap * pitch + channel
                    if len(dx):
                        weight = load(weights, index, V8)
                        store(dx, pixel, add_product(load(dx, pixel, V8), weight, gradient))
                    if len(dw):
                        value = load(x, pixel, V8)
                        store(dw, index, add_product(load(dw, index, V8), value, gradient))
                continue
            maximum = broadcast(LOWEST, V8)
            for tap in range(len(taps)):
                value = load(x, start + read(taps, tap), V8)
                maximum = select_greater(maximum, value, maximum, value)
            for tap in range(len(taps)):  # as in Paddle, the first maximum takes the gradient
                pixel = start + read(taps, tap)
                value = load(x, pixel, V8)
                taken = select_greater(maximum, value, zero, gradient)
                gradient = select_greater(maximum, value, gradient, zero)
                store(dx, pixel, add_product(load(dx, pixel, V8), one, taken))
