import importlib.metadata
import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from paddle_course import LESSONS
from paddle_course.backend import install_check

ROOT = Path(__file__).parents[1]


@pytest.fixture
def source():
    ignore = shutil.ignore_patterns(".*", "build", "dist", "runs", "*.egg-info", "__pycache__")
    shutil.copytree(ROOT, "source", ignore=ignore)


def test_everything_bundled_has_its_licence_declared():
    notice = (ROOT / "data/licenses/NOTICE.txt").read_text("utf-8")
    licences = dict(re.findall(r"^(\S+): (\S+)$", notice, re.M))
    for path in (ROOT / "data").rglob("*"):
        name = path.relative_to(ROOT / "data").as_posix()
        assert path.is_dir() or name.startswith(("README.md", "licenses/", *licences)), name
    declared = re.search('^license = "(.*)"', (ROOT / "pyproject.toml").read_text("utf-8"), re.M)
    assert set(declared[1].split(" AND ")) == set(licences.values())


def test_default_python_is_the_latest_supported_version():
    supported = SpecifierSet(importlib.metadata.metadata("paddle-course")["Requires-Python"])
    major, minor = (ROOT / ".python-version").read_text("utf-8").strip().split(".")
    assert f"{major}.{minor}" in supported
    assert f"{major}.{int(minor) + 1}" not in supported


def test_ci_pins_every_required_dependency_to_a_lower_bound():
    output = subprocess.check_output([sys.executable, ROOT / ".ci/lower_bounds.py"], text=True)
    pinned_versions = dict(line.split("==") for line in output.splitlines())
    requirements = map(Requirement, importlib.metadata.requires("paddle-course"))
    required_names = {requirement.name for requirement in requirements if not requirement.marker}
    assert required_names <= set(pinned_versions)
    assert pinned_versions["paddlepaddle"] == install_check.OLDEST
    assert "flask" in pinned_versions  # from an extra


@pytest.mark.slow
def test_installing_beside_paddle_never_asks_for_paddle(source):
    """The new environment sees this one's packages, so that there is little to download."""
    venv.create("env")
    paths = sysconfig.get_paths(vars={"base": "env"})
    Path(paths["purelib"], "outer.pth").write_text(sysconfig.get_path("purelib"))
    environment = os.environ | {"PIP_LOG": str(Path("pip.log").resolve()), "PYTHONPATH": ""}
    command = [Path(paths["scripts"], "python"), "source/install_beside_paddle.py", "chinese"]
    subprocess.run(command, env=environment, check=True)

    asked = re.findall(r"(?:already satisfied:|Collecting) ([\w-]+)", Path("pip.log").read_text())
    assert {"matplotlib", "rjieba", "socksio"} <= set(asked)
    assert not {"paddlepaddle", "flask"} & set(asked)
    (installed,) = importlib.metadata.distributions(path=[paths["purelib"]])
    assert "CC-BY-SA-3.0" in installed.metadata["License-Expression"]
    assert "Apache License" in installed.read_text("licenses/data/licenses/Apache-2.0.txt")


@pytest.mark.slow
def test_the_tour_runs_from_a_wheel_with_no_checkout(source):
    pip = [sys.executable, "-m", "pip", "--quiet"]
    subprocess.run([*pip, "wheel", "--no-deps", "./source"], check=True)
    shutil.rmtree("source")
    (wheel,) = Path().glob("*.whl")
    assert wheel.stat().st_size < 25e6
    subprocess.run([*pip, "install", "--no-deps", "--target", "site", wheel], check=True)

    environment = os.environ | {"PYTHONPATH": str(Path("site").resolve()), "HF_HUB_OFFLINE": "1"}
    command = [sys.executable, "site/bin/paddle-course", "tour", "--json"]
    tour = json.loads(subprocess.check_output(command, env=environment))
    assert list(tour) == list(LESSONS)
    assert tour["mnist"]["eval"]["accuracy"] >= 0.99
    assert [answer["digit"] for answer in tour["mnist"]["infer"]] == [5, 7, 3, 2]
    assert Path(tour["mnist"]["infer"][0]["file"]).is_relative_to(Path("site").resolve())

    for language, source in (("en", ROOT / "notebooks"), ("zh", ROOT / "notebooks/zh")):
        command[2:] = ["notebooks", "--language", language, "--json"]
        copied = json.loads(subprocess.check_output(command, env=environment))["copied"]
        assert len(copied) == 2 * len(list(source.glob("*.ipynb")))  # each with its solutions
