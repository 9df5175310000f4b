"""Paddle, imported quietly and set up for speed. The package takes `paddle` from here."""

import ctypes
import logging
import os
import platform
import random
import signal
import subprocess
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np

from paddle_course.backend.install_check import check_missing_gpu, check_version
from paddle_course.errors import CourseError
from paddle_course.speed.garbage import collecting_no_garbage

__all__ = ["F", "Tensor", "nn", "paddle"]


def _use_fast_matmul_on_amd() -> None:
    """Paddle's MKL takes a slow path on AMD unless it is told which instructions there are."""
    cpuinfo = Path("/proc/cpuinfo")
    words = set(cpuinfo.read_text().split()) if cpuinfo.exists() else set()
    if {"AuthenticAMD", "avx2", "fma"} <= words:
        has_avx512 = {"avx512f", "avx512bw", "avx512dq", "avx512vl"} <= words
        os.environ.setdefault("MKL_DEBUG_CPU_TYPE", "7" if has_avx512 else "5")


def _keep_freed_memory() -> None:
    """Every step needs the same large temporaries: stop glibc from handing them back each time."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3  # the names of these settings in malloc.h
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(trim_threshold, 512 << 20)
        mallopt(mmap_threshold, 32 << 20)


@contextmanager
def _undoing_side_effects() -> Iterator[None]:
    """Importing Paddle warns, and changes logging, SIGTERM and OMP_NUM_THREADS: put them back."""
    if "paddle" in sys.modules:
        yield
        return
    level, handlers = logging.root.level, logging.root.handlers[:]
    omp_threads = os.environ.get("OMP_NUM_THREADS")
    os.environ["OMP_NUM_THREADS"] = "1"  # our threads share out the work; MKL must not as well
    with warnings.catch_warnings(record=True):
        warnings.simplefilter("ignore")
        yield
    logging.root.setLevel(level)
    logging.root.handlers[:] = handlers
    del os.environ["OMP_NUM_THREADS"]
    if omp_threads is not None:
        os.environ["OMP_NUM_THREADS"] = omp_threads
    sys.modules["paddle"].disable_signal_handler()
    on_terminate = signal.getsignal(signal.SIGTERM)  # Python still remembers the user's own
    if on_terminate is not None and threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, on_terminate)


@contextmanager
def _discard_subprocess_stderr() -> Iterator[None]:
    """Paddle's import runs `where ccache` or `which ccache`, which may report failure on stderr.

    Redirecting this process's stderr instead would also hide Paddle's advice on a failed import.
    """
    check_output = subprocess.check_output
    vars(subprocess)["check_output"] = partial(check_output, stderr=subprocess.DEVNULL)
    try:
        yield
    finally:
        subprocess.check_output = check_output


_use_fast_matmul_on_amd()
_keep_freed_memory()
with collecting_no_garbage(), _undoing_side_effects(), _discard_subprocess_stderr():
    import paddle
    import paddle.nn.functional as F
    from paddle import Tensor, nn

    # MKL reads its settings at the first product, so make one while they are in force.
    _square = paddle.to_tensor(np.ones((256, 256), np.float32), place=paddle.CPUPlace())
    paddle.matmul(_square, _square)
check_version(paddle.__version__)

# Paddle's dynamic mode lasts as long as this object, which it keeps in the importing thread's own
# storage. Without a second reference, the mode would end with that thread.
_dynamic_mode = paddle.base.framework.global_var._functional_dygraph_context_manager


def require_dynamic_mode() -> None:
    if not paddle.in_dynamic_mode():
        raise CourseError("Paddle is in static mode. Call paddle.disable_static() first.")


@contextmanager
def standard_state() -> Iterator[None]:
    """Float32 and gradients, whatever the caller has set. Afterwards all is as it was."""
    require_dynamic_mode()
    dtype, device = paddle.get_default_dtype(), paddle.get_device()
    devices = {"cpu", "gpu" if _has_gpu() else "cpu"}
    paddle_states = {name: paddle.get_rng_state(name) for name in devices}
    numpy_state, python_state = np.random.get_state(), random.getstate()  # noqa: NPY002
    paddle.set_default_dtype("float32")
    try:
        with paddle.enable_grad():
            yield
    finally:
        paddle.set_default_dtype(dtype)
        for name, state in paddle_states.items():
            paddle.set_device(name)  # in Paddle 3.2.2, set_rng_state(state, device=name) raises
            paddle.set_rng_state(state)
        paddle.set_device(device)
        np.random.set_state(numpy_state)  # noqa: NPY002
        random.setstate(python_state)


def seed_everything(seed: int) -> None:
    """`paddle.seed` is not enough: Paddle shuffles with NumPy, and crops with Python's `random`."""
    paddle.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    random.seed(seed)


def without_copy(array: np.ndarray) -> Tensor:
    """A tensor that takes over a new C-contiguous array. Filling fresh memory is slow."""
    if paddle.get_device() != "cpu":
        return paddle.to_tensor(array)
    return paddle.Tensor(array, paddle.CPUPlace(), zero_copy=True)


def scheduler_of(optimizer: paddle.optimizer.Optimizer) -> paddle.optimizer.lr.LRScheduler | None:
    rate = optimizer._learning_rate
    return rate if isinstance(rate, paddle.optimizer.lr.LRScheduler) else None


def parameters_of(optimizer: paddle.optimizer.Optimizer) -> list[Tensor]:
    """Paddle also takes groups of parameters, each a dict with its own settings."""
    groups = [g["params"] if isinstance(g, dict) else [g] for g in optimizer._parameter_list]
    return [parameter for group in groups for parameter in group]


def _has_gpu() -> bool:
    return paddle.is_compiled_with_cuda() and paddle.device.cuda.device_count() > 0


def use_device(choice: str) -> str:
    """Make "auto", "cpu" or "gpu" Paddle's device, and return "cpu" or "gpu"."""
    has_gpu = _has_gpu()
    if not has_gpu:
        check_missing_gpu(choice, paddle.is_compiled_with_cuda())
    device = "gpu" if has_gpu and choice != "cpu" else "cpu"
    paddle.set_device(device)
    return device


def get_model_device(model: nn.Layer) -> str:
    """Return the device of `model`'s parameters, "cpu" or "gpu:N", or else the default device."""
    for parameter in model.parameters()[:1]:
        if parameter.place.is_cpu_place():
            return "cpu"
        if parameter.place.is_gpu_place():
            return f"gpu:{parameter.place.gpu_device_id()}"
    return paddle.get_device()


@contextmanager
def use_model_device(model: nn.Layer) -> Iterator[None]:
    """Create new tensors on `model`'s device in this block.

    After `train(device="cpu")` the model is on the CPU, while the default may again be a GPU.
    """
    default_device = paddle.get_device()
    paddle.set_device(get_model_device(model))
    try:
        yield
    finally:
        paddle.set_device(default_device)


def move_to_default_device(model: nn.Layer) -> None:
    """Move `model`'s parameters and buffers, in place, to where new tensors are created."""
    if get_model_device(model) != paddle.get_device():
        model.to(device=paddle.get_device())
