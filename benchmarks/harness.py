"""Timing whole processes, side by side."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

PEERS = Path(__file__).resolve().parent / "peers"
PEER_PYTHON = os.environ.get("PADDLE_COURSE_PEER_PYTHON", sys.executable)
"""The interpreter that has PyTorch and this package, if the current one has not."""


@dataclass(frozen=True)
class Timing:
    seconds: float
    megabytes: float
    answer: Any
    """The JSON on the process's last line of output, if there is any."""


# A child's peak memory starts at its parent's, so a small process in between does the measuring.
STOPWATCH = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], check=True)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def python(*arguments: object, interpreter: str = sys.executable, is_json: bool = True) -> Timing:
    """Run a fresh Python in the current folder. Unix only."""
    command = [sys.executable, "-c", STOPWATCH, interpreter, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(done.stderr)
    *lines, measured = done.stdout.splitlines()
    seconds, peak = map(float, measured.split())
    megabytes = peak / (1e6 if sys.platform == "darwin" else 1e3)
    return Timing(seconds, megabytes, json.loads(lines[-1]) if lines and is_json else None)


def ours(*arguments: object) -> Timing:
    return python("-m", "paddle_course", *arguments, "--json")


def peer(name: str, *arguments: object) -> Timing:
    return python(PEERS / f"{name}.py", *arguments)


def call(module: str, function: str, *arguments: object, **options: object) -> Timing:
    """Its answer has the `seconds` of the call alone, and the `score` that it returned."""
    interpreter = PEER_PYTHON if module.endswith("_torch") else sys.executable
    encoded = json.dumps([arguments, options])
    return python(PEERS.parent / "call.py", module, function, encoded, interpreter=interpreter)


def show(name: str, timings: list[Timing], *keys: str, ours: float | None = None) -> float:
    """Print the median time with its range, the peak memory, and the answers' `keys`."""
    times = [timing.seconds for timing in timings]
    median = statistics.median(times)
    spread = f"({min(times):.2f}-{max(times):.2f})" if len(times) > 1 else ""
    line = f"{name:44}{median:7.2f} s {spread:14}{max(t.megabytes for t in timings):6.0f} MB"
    for key in keys:
        line += f"  {key} " + " ".join(f"{timing.answer[key]:.4g}" for timing in timings)
    print(line + (f"  {median / ours:.2f}x our time" if ours else ""), flush=True)
    return median


def measuring_data(name: str) -> Path:
    folder = os.environ.get("PADDLE_COURSE_TEST_DATA")
    if not folder:
        raise SystemExit(f"Set PADDLE_COURSE_TEST_DATA to a folder that holds {name}.")
    return Path(folder, name)


def main(*parts: Callable[[], None]) -> None:
    """Run the parts that are named on the command line, or all, in a scratch folder."""
    by_name = {part.__name__: part for part in parts}
    parser = argparse.ArgumentParser()
    parser.add_argument("parts", nargs="*", help=", ".join(by_name))
    names = parser.parse_args().parts or by_name
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        for name in names:
            print(f"\n{name}")
            by_name[name]()
