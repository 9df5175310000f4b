"""Loading on other threads, and counting the cores."""

import threading

import numpy as np
import pytest

from paddle_course.backend import launch
from paddle_course.speed import parallel


def test_slow_loading_moves_to_a_thread_and_keeps_its_order(monkeypatch):
    monkeypatch.setattr(parallel, "MIN_SECONDS", -1)
    monkeypatch.setattr(parallel, "usable_cores", lambda: 4)
    found = list(parallel.prefetched(lambda k: (k, threading.current_thread()), range(9)))
    assert [k for k, _ in found] == list(range(9))
    assert found[-1][1] is not threading.current_thread()


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({"cpu.max": "200000 100000"}, 2),
        ({"cpu.max": "max 100000"}, np.inf),
        ({"a/cpu.max": "150000 100000", "a/b/cpu.max": "max 100000"}, 1.5),
        ({"cpu/cpu.cfs_quota_us": "400000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 4),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, np.inf),
    ],
)
def test_a_containers_cpu_quota(files, cores, tmp_path):
    for name, content in (files | {"self": "0::/a/b\n"}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content)
    assert launch.cpu_quota(tmp_path, tmp_path / "self") == cores
