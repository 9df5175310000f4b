"""A run from start to finish: claim its folder, settle its settings, save what it made."""

import dataclasses
import json
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any
from weakref import WeakSet

import numpy as np

from paddle_course.backend import processes
from paddle_course.backend.launch import process_count, rank, usable_cores
from paddle_course.backend.layers import copy_model
from paddle_course.backend.setup import (
    move_to_default_device,
    nn,
    paddle,
    seed_everything,
    standard_state,
    use_device,
)
from paddle_course.errors import CourseError
from paddle_course.files import adopt, delete_file, fingerprint, user_path, writing
from paddle_course.options import IN_A_FILE, TrainConfig, describe, flag, takes_own, was_own
from paddle_course.report.history import History
from paddle_course.report.progress import note
from paddle_course.report.results import Result
from paddle_course.runs import claiming
from paddle_course.runs.folders import MODEL_FILE, RESUME_FILE
from paddle_course.runs.model_file import SavedModel
from paddle_course.runs.networks import build_network, imported, made
from paddle_course.runs.trained import Run, Trained, find_model, main_figures
from paddle_course.runs.weights import as_arrays, set_weights
from paddle_course.speed.parallel import configure_speed

_TRAINED = WeakSet[nn.Layer]()
TRAINED_BEFORE = (
    "This network has been trained before. It goes on from those weights, and the earlier run's "
    "`model` changes with it. For a fair comparison, make a new network or pass its class."
)


@dataclass(frozen=True)
class Job:
    """A run under way."""

    config: Any
    """The lesson's config, with the recipe filled in."""
    folder: Path | None
    resume_from: SavedModel | None
    earlier: SavedModel | None = None
    """The run that --start-from names."""
    replaced_files: Mapping[Path, tuple[int, ...]] = dataclasses.field(default_factory=dict)

    @property
    def writes_to(self) -> Path | None:
        return self.folder if rank() == 0 else None

    def with_defaults(self, defaults: Mapping[str, Any]) -> "Job":
        """Fill in options that the recipe leaves open until the data is known."""
        return dataclasses.replace(self, config=self.config.with_recipe(defaults))

    def network(
        self, ours: Mapping[str, Callable[..., nn.Layer]], *arguments: object, **offered: int
    ) -> nn.Layer:
        """The network that `net` asks for (see `build_network`), with the weights to start from."""
        model = build_network(self.config.net, ours, *arguments, **offered)
        self.start_weights(model)
        return model

    def start_weights(self, model: nn.Layer, new_layers: Sequence[nn.Layer] = ()) -> None:
        """With --start-from, give the model the earlier run's weights, but for its `new_layers`."""
        if self.earlier:
            new = {id(tensor) for layer in new_layers for tensor in layer.state_dict().values()}
            kept = as_arrays({k: t for k, t in model.state_dict().items() if id(t) in new})
            set_weights(model, self.earlier.tensors | kept, "--start-from")

    def finish(self, model: nn.Layer, history: History, metrics: Result, /, **details: Any) -> Run:
        """Save the run, if it has a folder. `details` is what inference needs beside weights."""
        lesson, settings = self.config.lesson, self.config.settings()
        weights = as_arrays(model.state_dict())
        if not all(np.isfinite(array).all() for array in weights.values()):
            raise CourseError("The weights are no longer finite. Try a lower --learning-rate.")
        model.eval()
        _TRAINED.add(model)
        run = Run(lesson, model, settings, details, self.folder, history, metrics)
        if folder := self.writes_to:
            saved = SavedModel(lesson, settings, details, weights, main_figures(metrics), history)
            saved.write(folder / MODEL_FILE)
            adopt(folder / MODEL_FILE)
            if history.epochs:  # an imported model has none
                with writing(folder / "history.csv") as file:
                    file.write(history.to_csv().encode())
            run.save_figures(folder)
            for path, as_it_was in self.replaced_files.items():
                if path.exists() and fingerprint(path) == as_it_was:  # only the earlier run's
                    delete_file(path)
            delete_file(folder / RESUME_FILE)  # last: until now, --resume works
        if warning := metrics.warning():
            warnings.warn(f"{warning} {history.likely_cause()}", stacklevel=3)
        return run


@contextmanager
def start(config: TrainConfig, can_resume: bool = True) -> Iterator[Job]:
    """Everything that can be wrong with `out` is found here, before any training."""
    if process_count() > 1 and not config.can_share:
        raise CourseError(f"{config.lesson} trains in one process. Start it without the launcher.")

    with ExitStack() as stack:
        stack.enter_context(standard_state())
        device = use_device(config.device)
        stack.enter_context(processes.together())
        config = _resolved(config)
        folder = claiming.folder_of(config) if rank() == 0 else None
        resume_from = None
        if folder:
            stack.enter_context(claiming.claimed(folder))
            resume_from = claiming.earlier_work(folder, config)
        folder, resume_from = _leaders(folder, resume_from)
        if resume_from:
            config = _resumed_config(config, resume_from.config)
        earlier = _earlier_run(config)
        if earlier:
            config = _with_inherited(config, earlier)
        _require_own_objects(config)
        for value in vars(config).values():
            if isinstance(value, nn.Layer):  # the caller created it before `device` was selected
                move_to_default_device(value)
        if not earlier and not resume_from and getattr(config, "net", None) in _TRAINED:
            note(TRAINED_BEFORE)
        threads = usable_cores() if device == "cpu" else 1
        config = config.with_recipe({"threads": threads, **config.recipe_settings()})
        stack.enter_context(configure_speed(config.accelerate, config.threads))

        job = Job(config, folder, resume_from, earlier)
        if folder := job.writes_to:
            job = dataclasses.replace(job, replaced_files=claiming.earlier_files(folder, config))
            if can_resume:
                stack.enter_context(claiming.marked_unfinished(folder, config, bool(resume_from)))
        seed_everything(config.seed)
        yield job


def _resolved(config: TrainConfig) -> TrainConfig:
    """With full paths, and with the objects that "FILE.py:Name" stands for."""
    changes: dict[str, Any] = {}
    modules: dict[object, ModuleType] = {}
    for field in dataclasses.fields(config):
        value = getattr(config, field.name)
        if not isinstance(value, str):
            continue
        if takes_own(field) and IN_A_FILE.fullmatch(value):
            seed_everything(config.seed)  # the file may make a network as it is imported
            changes[field.name] = imported(value, modules)
        elif field.name in ("data", "start_from") and user_path(value).exists():
            changes[field.name] = user_path(value).resolve()
    if isinstance(loss := changes.get("loss", config.loss), type):  # such as nn.CrossEntropyLoss
        changes["loss"] = made(loss)
    config = config.with_options(**changes)
    if not isinstance(config.optimizer, paddle.optimizer.Optimizer):
        return config
    if config.learning_rate is not None or config.weight_decay is not None:
        raise CourseError("Give the learning rate and the weight decay to your optimizer itself.")
    return config


def _require_own_objects(config: TrainConfig) -> None:
    for field in dataclasses.fields(config):
        if takes_own(field) and was_own(name := getattr(config, field.name)):
            raise CourseError(
                f"That run had your own {name[1:-1]} as its {field.name}, and a run holds no code. "
                f"Give it again: {flag(field.name)} FILE.py:Name, or in Python {field.name}=..."
            )


def _earlier_run(config: TrainConfig) -> SavedModel | None:
    if config.start_from is None:
        return None
    if was_own(config.start_from):
        raise CourseError("That run started from another, in Python. Give start_from=... again.")
    found = find_model(config.start_from, config.lesson)
    if isinstance(found, Trained):
        return SavedModel(
            found.lesson, found.config, found.details, as_arrays(found.model.state_dict())
        )
    return SavedModel.read(found, config.lesson)


def _with_inherited(config: TrainConfig, earlier: SavedModel) -> TrainConfig:
    """A run that is given in Python brings the learner's own network, and a copy is trained."""
    inherited = {name: earlier.config.get(name) for name in config.inherited}
    config = config.with_defaults(inherited)
    if was_own(getattr(config, "net", None)) and isinstance(config.start_from, Trained):
        copy = copy_model(config.start_from.model)
        return config if copy is None else config.with_options(net=copy)
    return config


def _leaders(
    folder: Path | None, saved: SavedModel | None
) -> tuple[Path | None, SavedModel | None]:
    """Process 0's folder, and its state to resume from. The others need not see its disk."""
    header = saved and [saved.lesson, saved.config, saved.details, list(saved.tensors)]
    text = np.frombuffer(json.dumps([folder and str(folder), header]).encode(), np.uint8)
    own = [text, *(saved.tensors.values() if saved else ())]
    text, *tensors = processes.gather(own if rank() == 0 else [])
    name, header = json.loads(text.tobytes())
    if header:
        lesson, config, details, keys = header
        saved = SavedModel(lesson, config, details, dict(zip(keys, tensors, strict=True)))
    return name and Path(name), saved


def _resumed_config(config: TrainConfig, saved: dict[str, Any]) -> TrainConfig:
    """The unfinished run's settings. Options that are given again must agree with them."""
    restored = dict(saved, threads=config.threads or saved["threads"])
    for field in dataclasses.fields(config):
        given = getattr(config, field.name)
        if given == field.default or field.name == "threads":
            continue
        if describe(given) != saved.get(field.name, describe(given)):
            raise CourseError(
                f"The unfinished run has {flag(field.name)} {saved[field.name]}, not "
                f"{describe(given)}. Leave the option out to resume, or start a new run."
            )
        restored[field.name] = given
    return config.with_options(**restored)
