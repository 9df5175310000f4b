import gzip
import json
import os
import struct
from pathlib import Path

import numpy as np
import pytest
from lessons import write_lessons

from paddle_course import LESSONS, mnist
from paddle_course.app import cli as command_line
from paddle_course.data.digits.mnist_files import read_mnist


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("PADDLE_COURSE_TEST_DATA")
    if not folder:
        pytest.skip("PADDLE_COURSE_TEST_DATA does not name a folder of real data")
    return Path(folder)


class Outcome:
    def __init__(self, code, out, err):
        self.code, self.out, self.err = code, out, err

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(capsys):
    """Run the command line in this process."""

    def run(*arguments):
        capsys.readouterr()
        try:
            code = command_line.main([str(argument) for argument in arguments])
        except SystemExit as stop:
            code = stop.code
        return Outcome(code, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def digits():
    """MNIST's validation part."""
    return read_mnist().valid


@pytest.fixture(scope="session")
def clear(digits):
    """One well-written example of each digit, chosen as the nearest to its class's mean."""
    examples = [digits.images[digits.labels == digit][:300] for digit in range(10)]
    return np.array([x[((x - x.mean(axis=0)) ** 2).sum(axis=(1, 2)).argmin()] for x in examples])


@pytest.fixture(scope="session")
def write_idx():
    def write(folder, train, test, zipped=True):
        folder.mkdir(exist_ok=True)
        for name, part in (("train", train), ("t10k", test)):
            for kind, array in (("images-idx3", part.images), ("labels-idx1", part.labels)):
                header = struct.pack(f">2xBB{array.ndim}I", 8, array.ndim, *array.shape)
                content = header + array.astype(np.uint8).tobytes()
                path = folder / f"{name}-{kind}-ubyte{'.gz' * zipped}"
                path.write_bytes(gzip.compress(content) if zipped else content)
        return folder

    return write


@pytest.fixture(scope="session")
def small_mnist(digits, write_idx, tmp_path_factory):
    """1,250 to train on, 250 to validate and 230 to test: every last batch is short."""
    return write_idx(tmp_path_factory.mktemp("small"), digits[:1500], digits[1500:1730])


@pytest.fixture(scope="session")
def mnist_run(small_mnist, tmp_path_factory):
    return mnist.train(data=small_mnist, epochs=2, out=tmp_path_factory.mktemp("run"))


@pytest.fixture(scope="session")
def lessons(digits, write_idx, tmp_path_factory):
    root = tmp_path_factory.mktemp("lessons") / "我的 files"
    root.mkdir()
    return write_lessons(root, write_idx(root / "数字 idx", digits[:78], digits[100:130]))


@pytest.fixture(params=LESSONS)
def lesson(request, lessons):
    """A test that takes this runs for each lesson."""
    return lessons[request.param]


@pytest.fixture(scope="session")
def models(lessons):
    """A finished run of each lesson, by name."""
    folders = {name: lesson.data.parent / f"模型 {name}" for name, lesson in lessons.items()}
    for name, lesson in lessons.items():
        assert command_line.main([*lesson.train, "--out", str(folders[name])]) == 0
    return folders
