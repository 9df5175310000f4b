import os
import subprocess
import sys
from pathlib import Path

import pytest

from paddle_course import LESSONS


def python(code, **environment):
    environment = os.environ | environment
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, env=environment)
    assert done.returncode == 0, done.stderr.decode()
    return done


def test_paddle_is_quiet_and_the_users_settings_stay(small_mnist):
    done = python(
        f"""
import logging, os, signal, warnings, numpy
caught = []
signal.signal(signal.SIGTERM, lambda *_: caught.append(1))
state = lambda: (logging.root.level, logging.root.handlers[:], warnings.filters[:])
before = state()
from paddle_course import mnist
mnist.train(data={str(small_mnist)!r})
assert state() == before
assert (os.environ["OMP_NUM_THREADS"], os.environ["MKL_DEBUG_CPU_TYPE"]) == ("4", "2")
signal.raise_signal(signal.SIGTERM)
assert caught
""",
        OMP_NUM_THREADS="4",
        MKL_DEBUG_CPU_TYPE="2",
    )
    assert (done.stdout, done.stderr) == (b"", b"")
    assert not list(Path().iterdir())


@pytest.mark.parametrize("lesson", LESSONS)
def test_help_needs_no_paddle(lesson):
    done = python(
        f"""
import atexit, runpy, sys
atexit.register(lambda: print("heavy:", {{"paddle", "numpy", "matplotlib"}} & set(sys.modules)))
sys.argv[1:] = ["train", "--help"]
runpy.run_module("paddle_course.{lesson}", run_name="__main__")
"""
    )
    assert f"examples:\n  paddle-course {lesson} train" in done.stdout.decode().replace("\r", "")
    assert "heavy: set()" in done.stdout.decode()


def test_paddle_outlives_the_thread_that_imported_it(small_mnist):
    done = python(
        f"""
import gc, threading
from paddle_course import mnist
train = lambda: print(mnist.train(data={str(small_mnist)!r}, net="softmax").metrics.loss)
for _ in range(2):
    thread = threading.Thread(target=train)
    thread.start()
    thread.join()
    gc.collect()
train()
"""
    )
    first, *others = done.stdout.split()
    assert others == [first, first]
