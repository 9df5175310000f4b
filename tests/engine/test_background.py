from pathlib import Path

import pytest

from paddle_course import linear
from paddle_course.speed import background


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    monkeypatch.setattr(background, "usable_cores", lambda: 2)


def test_it_trains_silently_whatever_the_current_folder_holds(capfd):
    Path("numpy.py").write_text("raise SystemExit(3)")
    with background.in_background("linear", "train", "--out", Path("run").absolute()) as has_run:
        assert has_run()
    assert capfd.readouterr() == ("", "")
    assert float(linear.infer([0, 0], "run")) == pytest.approx(4.2, abs=0.01)


def test_a_failure_is_left_to_the_caller():
    with background.in_background("linear", "train", "--epochs", "0") as has_run:
        assert not has_run()


def test_with_one_core_nothing_starts(monkeypatch):
    monkeypatch.setattr(background, "usable_cores", lambda: 1)
    with background.in_background("linear", "train", "--out", Path("run").absolute()) as has_run:
        assert not has_run()
    assert not Path("run").exists()


def test_it_does_not_outlive_the_caller():
    out = Path("run").absolute()
    with background.in_background("linear", "train", "--out", out) as has_run:
        pass
    assert not has_run()
    assert not (out / "model.safetensors").exists()
