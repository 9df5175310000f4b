"""A model saved by a release must open in every later one, and give the same predictions."""

import importlib
import json
from pathlib import Path

import pytest

from paddle_course import LESSONS


def approximate(value):
    if isinstance(value, dict):
        return {key: approximate(part) for key, part in value.items() if key != "file"}
    if isinstance(value, list):
        return [approximate(part) for part in value]
    return pytest.approx(value, rel=0.01, abs=0.01) if isinstance(value, float) else value


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("name", LESSONS)
def test_saved_model_gives_its_recorded_predictions(name, version, monkeypatch):
    monkeypatch.chdir(Path(__file__).parent / f"format-{version}")
    case = json.loads(Path("expected.json").read_text("utf-8"))[name]
    lesson = importlib.import_module(f"paddle_course.{name}")
    predictions = lesson.infer(case["inputs"], model=f"{name}.safetensors").to_json()
    for prediction, expected in zip(predictions, approximate(case["answers"]), strict=True):
        assert {key: prediction[key] for key in expected} == expected
