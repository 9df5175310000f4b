"""The model file: weights as safetensors, and all else as JSON in its header. No pickle."""

import hashlib
import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from paddle_course import LESSONS
from paddle_course.errors import CourseError, file_errors
from paddle_course.files import UNKNOWN_DATA, cache_folder, replacing
from paddle_course.report.history import History
from paddle_course.runs.folders import HEADER_KEY

FORMAT = 2
DETAIL = "details/"  # the start of the name of a tensor that is one of the details
USES_OF_A_NETWORK: dict[str | None, str] = {
    "mnist": 'mnist.infer("seven.jpg", model=net), mnist.evaluate(net) or mnist.train(net=net)',
    "classify": "classify.train(net=net, data=...)",
    "housing": "housing.train(net=net, data=...)",
}


@dataclass(frozen=True)
class SavedModel:
    lesson: str
    config: dict[str, Any]
    details: dict[str, Any]
    """What else the lesson needs to use the weights: classes, a scaler, anchors. JSON or arrays."""
    tensors: dict[str, np.ndarray]
    scores: dict[str, float] = field(default_factory=dict)
    """The main figures of its test."""
    history: History = field(default_factory=History)

    def write(self, path: Path, hide_paths: bool = True) -> None:
        header = {"format": FORMAT, "lesson": self.lesson, "config": self.config}
        arrays = {k: v for k, v in self.details.items() if isinstance(v, np.ndarray)}
        details = {k: v for k, v in self.details.items() if k not in arrays}
        header |= {"details": details, "scores": self.scores, "epochs": self.history.epochs}
        header["losses"] = self.history.smoothed()[1].tolist() if self.history.epochs else []
        if hide_paths:
            header |= _without_paths(self.config)
        # safetensors writes an array's memory as it lies, so a transposed view must be copied.
        tensors = self.tensors | {DETAIL + name: array for name, array in arrays.items()}
        tensors = {name: np.asarray(array, order="C") for name, array in tensors.items()}
        with replacing(path) as file:
            file.write(safetensors.numpy.save(tensors, {HEADER_KEY: json.dumps(header)}))

    @classmethod
    def read(cls, path: Path, lesson: str | None = None) -> "SavedModel":
        with file_errors(path), path.open("rb") as file:
            start = file.read(9)
        try:
            with safetensors.safe_open(path, framework="np") as file:
                header = _checked_header(path, file.metadata() or {}, lesson)
                tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        except (safetensors.SafetensorError, TypeError) as error:
            raise CourseError(f"{path}: {_why_unreadable(start, lesson)}") from error
        with header_errors(path):
            history = History(list(header.get("losses", [])), list(header.get("epochs", [])))
            scores, config = dict(header.get("scores", {})), _with_paths(header)
        arrays = {k[len(DETAIL) :]: tensors.pop(k) for k in list(tensors) if k.startswith(DETAIL)}
        return cls(header["lesson"], config, header["details"] | arrays, tensors, scores, history)


def _without_paths(config: dict[str, Any]) -> dict[str, Any]:
    """A model may be sent to a friend. Where its data lies is noted on this computer alone."""
    hidden = {"config": config | ({"start_from": "<Run>"} if config.get("start_from") else {})}
    if not Path(data := config.get("data") or "").is_absolute():  # a name, such as text8
        return hidden
    place = os.fsencode(data)
    key = hashlib.sha256(place).hexdigest()[:32]
    with suppress(CourseError), replacing(cache_folder() / "data-locations" / key) as file:
        file.write(place)  # if this fails, `eval` asks for --data
    return {"config": hidden["config"] | {"data": UNKNOWN_DATA}, "data_key": key}


def _with_paths(header: dict[str, Any]) -> dict[str, Any]:
    with suppress(OSError, KeyError):
        key = f"{int(header['data_key'], 16):032x}"
        place = (cache_folder() / "data-locations" / key).read_bytes()
        return header["config"] | {"data": os.fsdecode(place)}
    return header["config"]


def _why_unreadable(start: bytes, lesson: str | None) -> str:
    if start[8:] == b"{" or len(start) < 9:  # safetensors: eight bytes of length, then JSON
        return "the model file is cut off or damaged. Copy it again, or train again."
    if start.startswith((b"\x80", b"PK")):
        return (
            "this is a pickle (from paddle.save or the like), which can run any code, so it is "
            "never opened. If it is your own, load it into its network in Python:\n"
            "    net = MyNet()\n"
            '    net.set_state_dict(paddle.load("my.pdparams"))\n'
            f"and then use {USES_OF_A_NETWORK.get(lesson, 'the network itself')}."
        )
    return "this is not a model file. Give a run's folder, or the model.safetensors in it."


def _checked_header(path: Path, metadata: dict[str, str], lesson: str | None) -> dict[str, Any]:
    try:
        header = json.loads(metadata[HEADER_KEY])
        is_newer = header["format"] > FORMAT
        if not is_newer:
            owner, _, _ = header["lesson"], dict(header["config"]), dict(header["details"])
    except (KeyError, TypeError, ValueError, RecursionError) as error:
        raise CourseError(f"{path}: these weights were not saved by paddle-course.") from error
    if is_newer:
        raise CourseError(
            f"{path}: saved in format {header['format']} by a newer paddle-course; "
            f"this one reads formats up to {FORMAT}. Upgrade the package."
        )
    if owner not in LESSONS and not lesson:
        raise CourseError(f"{path}: this is not a model of any lesson.")
    if lesson and owner != lesson:
        raise CourseError(
            f"{path}: this is a model of the {owner} lesson, not of {lesson}. "
            f"Use it with `paddle-course {owner}`."
        )
    return header


def check_weights(
    tensors: Mapping[str, np.ndarray], wanted: Mapping[str, tuple[int, ...]], source: object
) -> None:
    found = {name: array.shape for name, array in tensors.items()}
    for name in sorted({*wanted, *found}):
        if wanted.get(name) != found.get(name):
            raise CourseError(
                f"{source}: the weights do not fit the network: {name} is "
                f"{found.get(name, 'absent')}, and should be {wanted.get(name, 'absent')}."
            )
        if not np.isfinite(tensors[name]).all():
            raise CourseError(f"{source}: the weights in {name} are not finite. Train again.")


@contextmanager
def header_errors(path: Path) -> Iterator[None]:
    """Around whatever first makes use of a header's `details`."""
    try:
        yield
    except (LookupError, TypeError, ValueError) as error:
        raise CourseError(f"{path}: the model's header is damaged ({error!r:.200}).") from error
