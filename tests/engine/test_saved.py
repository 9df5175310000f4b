import importlib
import json
import os
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

from paddle_course import CourseError, mnist
from paddle_course.runs.model_file import SavedModel

MODEL = Path("model.safetensors")


@pytest.fixture
def saved(mnist_run):
    return SavedModel.read(mnist_run.folder / MODEL, "mnist")


def refusal():
    with pytest.raises(CourseError) as caught:
        mnist.infer(np.eye(28), model=MODEL)
    return str(caught.value)


def test_a_saved_model_gives_the_results_of_its_run(mnist_run):
    assert mnist.evaluate(mnist_run.folder).to_json() == mnist_run.metrics.to_json()


def test_a_transposed_array_survives():
    array = np.arange(6.0).reshape(2, 3).T
    SavedModel("any", {}, {"名": 1}, {"array": array}).write(MODEL)
    again = SavedModel.read(MODEL, "any")
    np.testing.assert_array_equal(again.tensors["array"], array)
    assert again.details == {"名": 1}


def test_another_lesson(saved):
    SavedModel("housing", {}, {}, saved.tensors).write(MODEL)
    assert "of the housing lesson" in refusal()


def test_a_newer_format(saved):
    safetensors.numpy.save_file(saved.tensors, MODEL, {"paddle_course": json.dumps({"format": 3})})
    assert "newer" in refusal()


def test_weights_from_elsewhere(saved):
    safetensors.numpy.save_file(saved.tensors, MODEL)
    assert "not saved by paddle-course" in refusal()


@pytest.mark.parametrize("length", [0, 5, 100, 5000, -1])
def test_a_cut_off_file(mnist_run, length):
    MODEL.write_bytes((mnist_run.folder / MODEL).read_bytes()[:length])
    assert "cut off" in refusal()


def test_a_pickle_is_never_opened():
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, ("unpickled",)

    MODEL.write_bytes(pickle.dumps(MakesAFolder()))
    assert "pickle" in refusal()
    assert not Path("unpickled").exists()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"fc.bias": None}, "fc.bias is absent"),
        ({"extra": np.zeros(1)}, "should be absent"),
        ({"fc.bias": np.zeros(9)}, "(9,), and should be (10,)"),
        ({"fc.bias": np.full(10, np.nan)}, "not finite"),
    ],
)
def test_loading_is_strict(saved, change, message):
    tensors = {name: a for name, a in (saved.tensors | change).items() if a is not None}
    SavedModel("mnist", {}, {}, tensors).write(MODEL)
    assert message in refusal()


def test_a_failed_save_spares_the_earlier_file(saved, monkeypatch):
    saved.write(MODEL)
    earlier = MODEL.read_bytes()

    def disk_full(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(CourseError, match="No space left"):
        SavedModel("mnist", {}, {}, {}).write(MODEL)
    assert MODEL.read_bytes() == earlier
    assert list(Path().iterdir()) == [MODEL]


def test_a_model_is_read_once_until_it_changes(lesson, models, monkeypatch):
    infer = importlib.import_module(f"paddle_course.{lesson.name}").infer
    model, reads, read = shutil.copy(models[lesson.name] / MODEL, MODEL), [], SavedModel.read
    monkeypatch.setattr(SavedModel, "read", lambda *given: reads.append(given[0]) or read(*given))
    answers = [infer(lesson.question, model=model).to_json() for _ in range(3)]
    assert (reads.count(MODEL), answers[0]) == (1, answers[2])
    read(MODEL, lesson.name).write(MODEL)
    infer(lesson.question, model=model)
    assert reads.count(MODEL) == 2  # mnist also reads its ready model
