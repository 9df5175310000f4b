"""Using every core. NumPy, OpenCV, Pillow and Paddle let go of the GIL, so Python threads scale."""

import itertools
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from paddle_course.backend.launch import usable_cores
from paddle_course.options import SpeedOptions

Item = TypeVar("Item")
Answer = TypeVar("Answer")
MIN_SECONDS = 0.005  # quicker work is mostly Python, and another thread would only wait for the GIL


_accelerate = ContextVar("accelerate", default=True)
_threads: ContextVar[int | None] = ContextVar("threads", default=None)


@contextmanager
def configure_speed(accelerate: bool = True, threads: int | None = None) -> Iterator[None]:
    """Apply the options `accelerate` and `threads` to this block. A default keeps the outer one."""
    SpeedOptions(accelerate=accelerate, threads=threads)  # rejects invalid values
    count = min(threads, usable_cores()) if threads else get_thread_count()
    tokens = _accelerate.set(accelerate and is_accelerated()), _threads.set(count)
    try:
        yield
    finally:
        _accelerate.reset(tokens[0])
        _threads.reset(tokens[1])


def is_accelerated() -> bool:
    return _accelerate.get()


def get_thread_count() -> int:
    """How many threads may compute at once. It is never more than the cores."""
    return (_threads.get() or usable_cores()) if is_accelerated() else 1


def parallel_map(function: Callable[[Item], Answer], items: Iterable[Item]) -> list[Answer]:
    items = list(items)
    threads = min(get_thread_count(), len(items))
    if threads < 2:
        return list(map(function, items))
    with ThreadPoolExecutor(threads, initializer=_threads.set, initargs=(1,)) as pool:
        return list(pool.map(function, items))


def prefetched(
    function: Callable[[Item], Answer], items: Iterable[Item], always: bool = False
) -> Iterator[Answer]:
    """Like `map`, but if the work is slow, or `always`, other threads do it a few items ahead."""
    waiting = iter(items)
    for item in waiting:
        started = time.thread_time()
        answer = function(item)
        is_slow = time.thread_time() - started > MIN_SECONDS
        yield answer
        if (always or is_slow) and get_thread_count() > 1:
            break
    threads = max(1, min(get_thread_count() // 2, 4))
    with ThreadPoolExecutor(threads) as pool:
        pending = deque(pool.submit(function, item) for item in itertools.islice(waiting, threads))
        while pending:
            pending.extend(pool.submit(function, item) for item in itertools.islice(waiting, 1))
            yield pending.popleft().result()
