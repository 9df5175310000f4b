"""A Paddle that cannot do what the user expects is noticed."""

import re
import sys
import warnings
from pathlib import Path

import pytest

from paddle_course import CourseError, paddle
from paddle_course.backend.install_check import SUPPORTED, check_missing_gpu, check_version
from paddle_course.backend.setup import use_device

cpu_build = pytest.mark.skipif(paddle.is_compiled_with_cuda(), reason="this is the GPU build")


@pytest.fixture
def gpu_package(monkeypatch, tmp_path):
    """What pip leaves of paddlepaddle-gpu when it installs paddlepaddle over it."""
    record = tmp_path / "paddlepaddle_gpu-3.3.1.dist-info"
    record.mkdir()
    (record / "METADATA").write_text("Name: paddlepaddle-gpu\nVersion: 3.3.1\n")
    monkeypatch.syspath_prepend(tmp_path)


@cpu_build
def test_a_cpu_build_over_the_gpu_build_is_noticed(gpu_package, monkeypatch):
    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
    mend = "(?s)installed over.*-m pip uninstall -y paddlepaddle paddlepaddle-gpu.*-gpu>=.* -i "
    with pytest.warns(UserWarning, match=mend):
        assert use_device("auto") == "cpu"
    with pytest.raises(CourseError, match=mend):
        use_device("gpu")
    monkeypatch.setitem(sys.modules, "ipykernel", sys)
    with pytest.warns(UserWarning, match="  %pip install"):
        use_device("auto")
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert use_device("cpu") == "cpu"
        check_missing_gpu("auto", built_with_cuda=True)  # a GPU build on a laptop


@cpu_build
@pytest.mark.filterwarnings("error")
def test_a_plain_cpu_build_is_no_surprise():
    assert use_device("auto") == "cpu"
    with pytest.raises(CourseError, match="is the CPU build"):
        use_device("gpu")
    with pytest.raises(CourseError, match="nvidia-smi"):
        check_missing_gpu("gpu", built_with_cuda=True)


@pytest.mark.filterwarnings("error")
def test_an_unsupported_paddle_is_noticed():
    project = (Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8")
    assert f'"paddlepaddle{SUPPORTED}"' in project
    for version in ("3.2.2", "3.3.1"):
        check_version(version)
    with pytest.raises(CourseError, match=r"Paddle 2\.6\.2 is installed"):
        check_version("2.6.2")
    for version in ("0.0.0", "3.0.0-beta2", "3.2.1", "3.4.0", "3.10.0"):
        with pytest.warns(UserWarning, match=re.escape(SUPPORTED) + "(?s:.*)pip install"):
            check_version(version)
