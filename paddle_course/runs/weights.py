"""Between a network and the arrays of its file."""

from collections.abc import Callable, Mapping
from functools import lru_cache
from pathlib import Path

import numpy as np

from paddle_course import Tensor, nn, paddle
from paddle_course.backend.layers import copy_model
from paddle_course.backend.setup import standard_state
from paddle_course.errors import CourseError
from paddle_course.files import fingerprint
from paddle_course.options import Net, flag, was_own
from paddle_course.runs.model_file import SavedModel, check_weights, header_errors
from paddle_course.runs.trained import ModelSource, Run, Scores, Trained, find_model

Build = Callable[..., nn.Layer]
"""build(details) makes a lesson's network, untrained. build(details, net) takes the learner's."""
OWN_PARTS = ("net", "backbone")


def as_arrays(state: Mapping[str, Tensor]) -> dict[str, np.ndarray]:
    return {name: tensor.numpy() for name, tensor in state.items()}


def set_weights(model: nn.Layer, tensors: Mapping[str, np.ndarray], source: object) -> None:
    """Like `set_state_dict`, which only warns, but strict about names, shapes and values."""
    state = model.state_dict()
    check_weights(tensors, {name: tuple(tensor.shape) for name, tensor in state.items()}, source)
    for name, tensor in state.items():
        tensor.set_value(paddle.to_tensor(tensors[name], tensor.dtype))


def load_run(source: ModelSource, lesson: str, build: Build, net: Net = None) -> Run:
    """A lesson's `load`. If `net` is a Layer, the weights are loaded into it."""
    found = find_model(source, lesson)
    if isinstance(found, Path):
        return _read(found, lesson, build, net)
    assert isinstance(found, Run)
    return found


def open_model(source: ModelSource, lesson: str, build: Build, net: Net = None) -> Trained:
    """The model for `evaluate`, `infer` or `export`. A Layer given as `net` keeps its weights."""
    found = find_model(source, lesson)
    if isinstance(found, Trained):
        return found
    if net is None:
        return _read_once(found, fingerprint(found), lesson, build)
    if isinstance(net, nn.Layer) and (net := copy_model(net)) is None:
        raise CourseError(
            f"This network cannot be copied. Load the run into it with {lesson}.load, and "
            "pass what that returns as the model."
        )
    return _read(found, lesson, build, net)


@lru_cache(maxsize=4)  # so that a notebook which calls infer again and again loads once
def _read_once(path: Path, version: tuple[int, ...], lesson: str, build: Build) -> Run:
    return _read(path, lesson, build, None)


def _read(path: Path, lesson: str, build: Build, net: Net) -> Run:
    saved = SavedModel.read(path, lesson)
    for option in OWN_PARTS:
        if net is None and was_own(name := saved.config.get(option)):
            name = str(name)[1:-1]
            raise CourseError(
                f"{path}: its {option} is your own {name}, and a model file holds no code. Name it "
                f"again: {flag(option)} FILE.py:{name}, or in Python {option}={name}()."
            )
    with standard_state():
        if net is None:
            with header_errors(path):
                model = build(saved.details)
        else:
            model = build(saved.details, net)
        set_weights(model, saved.tensors, path)
    model.eval()
    scores = Scores(saved.scores)
    return Run(lesson, model, saved.config, saved.details, path.parent, saved.history, scores)
