"""This process's place among those that `python -m paddle.distributed.launch` has started."""

import math
import os
from contextlib import suppress
from functools import cache
from pathlib import Path

CGROUP = Path("/sys/fs/cgroup")


def rank() -> int:
    """From 0. Process 0 leads: it alone writes and prints."""
    return int(os.environ.get("PADDLE_TRAINER_ID", 0)) if process_count() > 1 else 0


def process_count() -> int:
    return int(os.environ.get("PADDLE_TRAINERS_NUM", 1))


def usable_cores() -> int:
    """This process's part of the machine."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    cores = math.ceil(min(cores or 1, cpu_quota()))
    return max(1, cores // int(os.environ.get("PADDLE_LOCAL_SIZE", 1)))


@cache
def cpu_quota(root: Path = CGROUP, membership: Path = Path("/proc/self/cgroup")) -> float:
    """The cores that a container grants. Notebook services show 64 cores, and grant two."""
    quotas, own = [math.inf], Path()
    with suppress(OSError, IndexError):  # cgroup v2 names this process's group in a line "0::/a/b"
        own = Path(membership.read_text().split("0::/")[1].strip())
    places = [[root / group / "cpu.max"] for group in (own, *own.parents)]
    places.append([root / "cpu/cpu.cfs_quota_us", root / "cpu/cpu.cfs_period_us"])  # cgroup v1
    for files in places:
        with suppress(OSError, ValueError):  # no limit is "max" in v2, and -1 in v1
            quota, period = map(int, " ".join(file.read_text() for file in files).split())
            if quota > 0:
                quotas.append(quota / period)
    return min(quotas)
