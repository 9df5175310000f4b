"""Paddle's CPU tensors as NumPy arrays, and back, without a copy."""

import math
from collections.abc import Callable, Sequence
from types import SimpleNamespace

import numpy as np

from paddle_course.backend.setup import Tensor, paddle

Array = np.ndarray
Backward = Callable[..., Sequence[Array | None]]
"""backward(needed, *output gradients) gives a gradient for each input whose `needed` is true."""
CPU = paddle.CPUPlace()
CACHE_LINE = 16  # floats


def as_array(tensor: Tensor) -> Array:
    """A writable view of the tensor's memory, with its strides."""
    view = np.from_dlpack(tensor.detach())
    if view.flags.writeable:
        return view
    interface = view.__array_interface__ | {"data": (view.ctypes.data, False)}  # NumPy before 2.2
    return np.asarray(SimpleNamespace(__array_interface__=interface, owner=view))


def as_contiguous(tensor: Tensor) -> Array:
    """Like `as_array`, but a tensor that is not C-contiguous is copied."""
    return np.ascontiguousarray(as_array(tensor))


def as_tensor(array: Array) -> Tensor:
    """A tensor that takes over the array's memory, if that is aligned as a tensor's is.

    The order in which Paddle's kernels add depends on the alignment, and a run must repeat exactly.
    """
    if not array.flags.c_contiguous or array.ctypes.data % (4 * CACHE_LINE):
        array = copy_array(array)
    tensor = paddle._C_ops.empty([0], paddle.float32, CPU)  # paddle.Tensor(array) is far slower
    tensor.get_tensor().set(array, CPU, True)
    return tensor


def allocate(shape: tuple[int, ...]) -> Array:
    """An uninitialized float32 array that starts on a cache line, as Paddle's tensors do."""
    size = math.prod(shape)
    memory = np.empty(size + CACHE_LINE, np.float32)
    start = -memory.ctypes.data // 4 % CACHE_LINE
    return memory[start : start + size].reshape(shape)


def copy_array(array: Array) -> Array:
    """A C-contiguous copy that starts on a cache line."""
    copy = allocate(array.shape)
    copy[...] = array
    return copy
