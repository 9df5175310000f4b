"""A kill, a full disk, an unusable folder, and two runs at once."""

import errno
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
from safetensors.numpy import load_file

from paddle_course import runs
from paddle_course.report.results import Result

MODEL, RESUME = "model.safetensors", "resume.safetensors"


def names_in(folder):
    return {path.name for path in Path(folder).iterdir()}


def is_same_model(folder, other):
    a, b = load_file(Path(folder, MODEL)), load_file(Path(other, MODEL))
    return a.keys() == b.keys() and all(np.array_equal(a[name], b[name]) for name in a)


@pytest.fixture
def earlier(cli, lesson, monkeypatch):
    """Another seed's model, in runs/LESSON/001 and in earlier/. One figure stands for all."""
    monkeypatch.setattr(runs.Run, "figures", lambda run: {"figure": Blank()})
    assert cli(*lesson.train, "--seed", 9).code == 0
    shutil.copytree(folder := Path("runs", lesson.name, "001"), "earlier")
    return folder


class Blank:
    def png(self):
        return b""


def test_a_kill_at_any_moment(cli, lesson, earlier, models, monkeypatch):
    """The folder changes only by writing and renaming, so copies show all that a kill can leave."""
    moments = []

    def copying_first(function):
        def wrapped(*arguments):
            moments.append(shutil.copytree(earlier, f"moment {len(moments)}"))
            return function(*arguments)

        return wrapped

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", copying_first(os.fsync))
        patch.setattr(Result, "save_figures", copying_first(Result.save_figures))
        assert cli(*lesson.train, "--out", earlier, "--overwrite").code == 0

    assert len(moments) >= 5
    for number, folder in enumerate(moments):
        assert is_same_model(folder, "earlier") or is_same_model(folder, models[lesson.name])
        # At the first, not even the settings are saved. From then on --resume needs nothing more.
        command = [lesson.name, "train"] if number else [*lesson.train, "--overwrite"]
        outcome = cli(*command, "--resume", "--out", folder)
        assert outcome.code == 0, outcome.err
        assert is_same_model(folder, models[lesson.name])
        assert names_in(folder) == names_in("earlier")


def test_a_disk_that_fills_at_any_write(cli, lesson, earlier, models, monkeypatch):
    command, fsync = [*lesson.train, "--out", earlier, "--overwrite"], os.fsync
    for room in range(20):
        shutil.copytree("earlier", earlier, dirs_exist_ok=True)
        writes = iter(range(room))

        def fill(descriptor, writes=writes):
            if next(writes, None) is None:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

        monkeypatch.setattr(os, "fsync", fill)
        outcome = cli(*command)
        monkeypatch.setattr(os, "fsync", fsync)
        if outcome.code == 0:
            break
        assert (outcome.code, "No space left" in outcome.err) == (2, True)
        assert is_same_model(earlier, "earlier") or is_same_model(earlier, models[lesson.name])
        assert not list(earlier.glob(".*.partial"))
        assert cli(*command, "--resume").code == 0
        assert is_same_model(earlier, models[lesson.name])
    assert 4 <= room < 19


@pytest.mark.parametrize("out", ["file", "file/run", "taken", "x" * 300, "/proc/sys"])
def test_an_unusable_folder_is_found_before_the_data_is_read(cli, lesson, out):
    if out.startswith("/proc") and not Path(out).is_dir():
        pytest.skip("it stands for a folder that even root cannot write to")
    Path("file").touch()
    Path("taken", MODEL).mkdir(parents=True)
    outcome = cli(lesson.name, "train", "--data", "absent", "--out", out, "--overwrite")
    assert outcome.code == 2
    assert outcome.err.startswith(f"error: {out}")


def start(*arguments):
    command = [sys.executable, "-m", "paddle_course", *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL)


@pytest.mark.slow
def test_a_real_kill(cli, lesson, earlier, models):
    process = start(*lesson.train, "--out", earlier, "--overwrite")
    while process.poll() is None and not (earlier / RESUME).exists():
        time.sleep(0.001)
    process.kill()
    assert process.wait() != 0
    assert is_same_model(earlier, "earlier")
    assert cli(lesson.name, "train", "--resume").code == 0
    assert is_same_model(earlier, models[lesson.name])


@pytest.mark.slow
def test_two_runs_started_at_once(lesson):
    processes = [start(*lesson.train, "--seed", seed) for seed in (1, 2)]
    assert [process.wait() for process in processes] == [0, 0]
    assert not is_same_model(*Path("runs", lesson.name).iterdir())


def test_overwriting_an_unfinished_run(cli, lessons, monkeypatch):
    """It is replaced at once, unless the new run turns out to be a mistake."""
    press_ctrl_c = Mock(side_effect=KeyboardInterrupt)
    train = [*lessons["yolo"].train, "--out", "run", "--overwrite"]
    with monkeypatch.context() as patch:
        patch.setattr(runs.Job, "finish", press_ctrl_c)
        assert cli(*train, "--seed", 1).code == 130
        state = Path("run", RESUME).read_bytes()
        assert cli(*train, "--data", "absent").code == 2
        assert Path("run", RESUME).read_bytes() == state
        patch.setattr("paddle_course.yolo.lesson.load", press_ctrl_c)
        assert cli(*train, "--seed", 2).code == 130
    assert cli("yolo", "train", "--resume", "--out", "run", "--json").json["config"]["seed"] == 2


def test_changed_labels_are_not_resumed(cli, lessons, monkeypatch):
    data = shutil.copytree(lessons["yolo"].data, Path("data"))
    monkeypatch.setattr(runs.Job, "finish", Mock(side_effect=KeyboardInterrupt))
    assert cli(*lessons["yolo"].train, "--data", data).code == 130
    for label in data.glob("*.xml"):
        label.write_text(label.read_text().replace("=1+1", "!"))
    assert "data has changed" in cli("yolo", "train", "--resume").err
