"""Several processes that train one model: each takes a share of a batch, and all take one step.

Outside `together()`, and in a process that was started alone, all of this does nothing.
"""

import itertools
import json
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Any

import numpy as np
import safetensors.numpy

from paddle_course.backend.launch import process_count, rank
from paddle_course.backend.layers import get_trainable_parameters
from paddle_course.backend.setup import Tensor, nn, paddle
from paddle_course.errors import CourseError

STOPPED = "Another process has stopped, or cannot be reached. Its log/workerlog says why."
_run_numbers = itertools.count()


def _initialize_process_group() -> None:
    """Connect the processes with the backend that can send tensors of the default device."""
    device = paddle.get_device()
    backend = "gloo" if device == "cpu" else "nccl"
    if not paddle.distributed.is_initialized():
        # init_parallel_env derives the device from this variable, not the other way round.
        # Unless it is "gloo", a GPU build switches to the GPU.
        os.environ["PADDLE_DISTRI_BACKEND"] = backend
        paddle.distributed.init_parallel_env()
    elif (active_backend := paddle.distributed.get_backend().lower()) != backend:
        raise CourseError(
            f"Training on {device} needs the {backend} backend, but the process group already uses "
            f"{active_backend}. Pass the same device to every train call of one launch."
        )


class _Barrier:
    """Gloo waits only 30 s, and reading or saving can take longer. Paddle's store waits 15 min."""

    def __init__(self) -> None:
        _initialize_process_group()
        self.store = paddle.base.core.create_or_get_global_tcp_store()
        self.run, self.passed = f"run {next(_run_numbers)}", 0

    def wait(self) -> None:
        if self.store.add(f"{self.run}, {self.passed} arrived", 1) == process_count():
            self.store.set(f"{self.run}, {self.passed} begins", "yes")
        self.store.wait(f"{self.run}, {self.passed} begins")
        self.passed += 1
        if self.store.add(f"{self.run} failed", 0):
            raise CourseError(STOPPED)

    def abort(self) -> None:
        self.store.add(f"{self.run} failed", 1)
        self.store.set(f"{self.run}, {self.passed} begins", "no")


_barrier: ContextVar[_Barrier | None] = ContextVar("barrier", default=None)


@contextmanager
def together() -> Iterator[None]:
    """Every process must run the same code in here, since each waits for the others."""
    barrier = _Barrier() if process_count() > 1 else None
    token = _barrier.set(barrier)
    try:
        yield
        gather([])  # none goes on before the leader has saved the run
    except BaseException:
        if barrier:
            with suppress(CourseError):
                _collective(barrier.abort)
        raise
    finally:
        _barrier.reset(token)


def own_share(items: np.ndarray) -> np.ndarray:
    return np.array_split(items, process_count())[rank()] if _barrier.get() else items


def average_gradients(model: nn.Layer, loss: float, size: int) -> tuple[float, int]:
    """Give each process the whole batch's gradients, and return that batch's mean loss and size.

    Each process brings the mean loss and the gradients of its own share, of `size` examples.
    """
    if not _barrier.get():
        return loss, size
    parameters = get_trainable_parameters(model)  # as they are now: a layer may have been unfrozen
    # A layer may be unused, and a short last batch may leave a process without examples.
    is_used = [parameter.grad is not None for parameter in parameters]
    gradients = [paddle.zeros_like(p) if p.grad is None else p.grad for p in parameters]
    parts = [*gradients, paddle.to_tensor([loss, 1, *is_used], gradients[0].dtype)]
    message = size * paddle.concat([part.flatten() for part in parts])  # quicker than many
    _collective(paddle.distributed.all_reduce, message)
    *sums, facts = message.split([int(part.size) for part in parts])
    total_loss, total_size, *users = facts.tolist()
    for parameter, total, used in zip(parameters, sums, users, strict=True):
        if used:
            parameter.grad = total.reshape(parameter.shape) / total_size
    return total_loss / total_size, round(total_size)


def follow_leader(tensors: Sequence[Tensor]) -> None:
    """Overwrite the tensors with process 0's."""
    for tensor in tensors if _barrier.get() else ():
        _collective(paddle.distributed.broadcast, tensor, 0)


def gather(arrays: list[np.ndarray]) -> list[np.ndarray]:
    """The arrays of process 0, then those of process 1, and so on.

    They travel as safetensors: Paddle's `all_gather_object` would unpickle what arrives.
    """
    if not (barrier := _barrier.get()):
        return arrays
    own = safetensors.numpy.save({str(k): np.asarray(a, order="C") for k, a in enumerate(arrays)})
    _collective(barrier.wait)
    sizes = paddle.to_tensor(len(own) * (np.arange(process_count()) == rank()))
    _collective(paddle.distributed.all_reduce, sizes)
    gathered = []
    for sender, size in enumerate(sizes.tolist()):
        message = paddle.to_tensor(np.frombuffer(own if sender == rank() else bytes(size), "u1"))
        _collective(paddle.distributed.broadcast, message, sender)
        received = safetensors.numpy.load(message.numpy().tobytes())
        gathered += [received[str(k)] for k in range(len(received))]
    return gathered


def require_same(facts: dict[str, Any]) -> None:
    own = np.frombuffer(json.dumps(facts).encode(), np.uint8)
    first, *others = (json.loads(text.tobytes()) for text in gather([own]))
    for number, theirs in enumerate(others, 1):
        if differing := [name for name in first if first[name] != theirs.get(name)]:
            raise CourseError(
                f"Processes 0 and {number} differ in their {', '.join(differing)}. "
                "Give them all the same."
            )


def _collective(operation: Callable[..., Any], *arguments: Any) -> None:
    try:
        operation(*arguments)
    except (RuntimeError, OSError, ValueError) as error:
        raise CourseError(STOPPED) from error
