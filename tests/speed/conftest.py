import threading
from collections import deque

import pytest

from paddle_course.speed import operators, parallel, threads


@pytest.fixture(scope="module", autouse=True)
def shard_threads():
    """Every operator takes its fast path, on up to 4 threads. Gives the workers that ran."""
    workers = set()

    class OneShardForEachThread(deque):
        """Otherwise the calling thread would finish such small shards before a worker starts."""

        def __init__(self, shards):
            super().__init__(shards)
            self.caller, self.served = threading.get_ident(), set()

        def __bool__(self):
            return len(self) > 0 and threading.get_ident() not in self.served

        def popleft(self):
            self.served.add(threading.get_ident())
            workers.update({threading.get_ident()} - {self.caller})
            return super().popleft()

    def count_shards(count, *_):
        return min(count, parallel.get_thread_count())

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(operators, "MIN_CALL_CYCLES", 0)
        patch.setattr(operators, "MIN_JOB_CYCLES", 0)
        patch.setattr(operators, "count_shards", count_shards)
        patch.setattr(threads, "count_shards", count_shards)
        patch.setattr(threads, "deque", OneShardForEachThread)
        patch.setattr(parallel, "usable_cores", lambda: 4)
        yield workers
