"""While a block runs, Paddle's operators go to the fast kernels, in the calling thread only.

The patches are below every layer and every function of `paddle.nn.functional`. So the model is
not touched: its hooks, its attributes and its own Python run as in a plain loop.
"""

import inspect
import os
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from typing import Any

from threadpoolctl import ThreadpoolController

from paddle_course.backend.setup import paddle
from paddle_course.speed import operators
from paddle_course.speed.operators import scope
from paddle_course.speed.parallel import is_accelerated

_lock, _restorers, _users = threading.Lock(), ExitStack(), list[None]()
_find_thread_pools = cache(ThreadpoolController)
if hasattr(os, "register_at_fork"):  # a DataLoader's worker process runs plain Paddle
    os.register_at_fork(after_in_child=partial(setattr, scope, "batch_count", 0))


@contextmanager
def fast_kernels(batch_count: float | None, is_training: bool = False) -> Iterator[None]:
    """In this block, operators on the CPU use threads and faster kernels, unless that is off.

    Args:
        batch_count: about how many batches the block computes, or None if that is unknown.
            A short job is not worth loading the compiled kernels.
        is_training: whether it also runs backward passes.
    """
    is_on = is_accelerated() and paddle.get_device() == "cpu"
    with ExitStack() as stack:
        if is_on:
            stack.enter_context(_patch_operators())
        stack.callback(
            vars(scope).update, batch_count=scope.batch_count, is_training=scope.is_training
        )
        scope.batch_count, scope.is_training = (batch_count or 1000) if is_on else 0, is_training
        yield


@contextmanager
def _patch_operators() -> Iterator[None]:
    """Blocks may nest, or overlap in several threads. The last one to end removes the patches."""
    with _lock:
        if not _users:
            with warnings.catch_warnings(record=True):  # that Paddle loads two OpenMP libraries
                blas = _find_thread_pools().select(internal_api="openblas")
            _restorers.enter_context(blas.limit(limits=1))  # our threads share the work
            for path, replacement in operators.REPLACEMENTS.items():
                *parents, name = path.split(".")
                module = paddle
                for parent in parents:
                    module = getattr(module, parent, None)
                if original := getattr(module, name, None):  # the names are private to Paddle
                    _restorers.callback(setattr, module, name, original)
                    setattr(module, name, _wrap_operator(original, replacement))
        _users.append(None)
    try:
        yield
    finally:
        with _lock:
            _users.pop()
            if not _users:
                _restorers.close()


@cache
def _wrap_operator(original: Callable, replacement: Callable) -> Callable:
    """Call the replacement if it takes the arguments, and Paddle's operator if it gives None."""
    plain = partial(_call_unpatched, original)

    def operator(*arguments: Any, **keywords: Any) -> Any:
        if scope.batch_count and _accepts(replacement, len(arguments), tuple(keywords)):
            result = replacement(plain, *arguments, **keywords)
            if result is not None:
                return result
        return original(*arguments, **keywords)

    return operator


def _call_unpatched(original: Callable, *arguments: Any, **keywords: Any) -> Any:
    batch_count, scope.batch_count = scope.batch_count, 0
    try:
        return original(*arguments, **keywords)
    finally:
        scope.batch_count = batch_count


@cache
def _accepts(replacement: Callable, argument_count: int, keywords: tuple[str, ...]) -> bool:
    try:
        inspect.signature(replacement).bind(*range(1 + argument_count), **dict.fromkeys(keywords))
    except TypeError:
        return False
    return True
