"""A command of ours in a process of its own, where it does not wait for this one's GIL."""

import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from paddle_course.backend.launch import usable_cores


@contextmanager
def in_background(*arguments: str | Path) -> Iterator[Callable[[], bool]]:
    """Start `paddle-course ARGUMENTS`, silently. Paths among them must be absolute.

    Gives a function that waits for it, and says whether it has done its work. If not, the caller
    does that work itself, and so meets any error. With one core nothing is started.
    """
    if usable_cores() < 2:
        yield lambda: False
        return
    command = [sys.executable, "-m", "paddle_course", *arguments]
    beside_package, nowhere = Path(__file__).parents[2], subprocess.DEVNULL
    with subprocess.Popen(
        command, cwd=beside_package, stdin=nowhere, stdout=nowhere, stderr=nowhere
    ) as process:
        try:
            yield lambda: process.wait() == 0
        finally:
            process.kill()
