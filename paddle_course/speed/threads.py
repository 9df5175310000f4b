"""The threads that share one operator's work. Paddle, NumPy and Numba release the GIL for it."""

import math
import os
import threading
from collections import deque
from collections.abc import Callable
from itertools import pairwise
from queue import SimpleQueue
from typing import TypeVar

from paddle_course.speed.parallel import get_thread_count

Result = TypeVar("Result")
THREAD_CYCLES = 100_000  # what it costs to hand a shard to a thread, and to wait for it

_inboxes: list[SimpleQueue] = []  # one for each worker thread, which stays for later calls
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_inboxes.clear)  # a child has none of its parent's threads


def count_shards(count: int, cycles: float, overhead: float = 0) -> int:
    """The n at which cycles / n + n · (the cost of a thread) is least, within the limits."""
    optimum = math.sqrt(cycles / (THREAD_CYCLES + overhead))
    return max(1, int(min(optimum, count, get_thread_count())))


def run_shards(
    function: Callable[[slice], Result], count: int, cycles: float, overhead: float = 0
) -> list[Result]:
    """Call `function` on slices that partition range(count), each on a thread of its own.

    Args:
        cycles: an estimate of the whole work, which decides how many threads it is worth.
        overhead: the cycles that each shard adds, such as for its own copy of a gradient.

    Returns:
        The results, in the order of the slices.
    """
    shard_count = count_shards(count, cycles, overhead)
    if shard_count == 1:
        return [function(slice(0, count))]
    bounds = [-(-index * count // shard_count) for index in range(shard_count + 1)]
    pending, done = deque(enumerate(pairwise(bounds))), SimpleQueue[tuple]()

    def run_pending() -> None:
        """A thread that is late finds nothing left, and nobody waits for it."""
        while pending:
            try:
                index, (start, stop) = pending.popleft()
            except IndexError:
                return
            try:
                done.put((index, function(slice(start, stop))))
            except BaseException as error:
                done.put((index, error))

    while len(_inboxes) < shard_count - 1:
        inbox: SimpleQueue = SimpleQueue()
        threading.Thread(target=_serve, args=[inbox], name="shard", daemon=True).start()
        _inboxes.append(inbox)
    for inbox in _inboxes[: shard_count - 1]:
        inbox.put(run_pending)
    run_pending()
    results = dict(done.get() for _ in range(shard_count))
    for result in results.values():
        if isinstance(result, BaseException):
            raise result
    return [results[index] for index in range(shard_count)]


def _serve(inbox: SimpleQueue) -> None:
    """A ThreadPoolExecutor would take three times as long to hand over a task."""
    while True:
        inbox.get()()
