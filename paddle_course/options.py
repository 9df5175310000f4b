"""Options as dataclasses: one class is a command's settings, its flags and its help."""

import dataclasses
import math
import numbers
import os
import re
import typing
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, TypeVar

from paddle_course.errors import CourseError
from paddle_course.files import PathLike

ConfigT = TypeVar("ConfigT", bound="TrainConfig")

Own = Callable[..., object]
"""In an option's type: it also takes the learner's own object or class, or "FILE.py:Name"."""
IN_A_FILE = re.compile(r"(.+\.py):(\w+)", re.IGNORECASE)
Net = Own | str | None
"""A network: the name of one of ours, a Layer, its class, or "FILE.py:Class"."""
IMAGENET_MEAN, IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
OptimizerName = Literal["sgd", "momentum", "adagrad", "adam", "adamw"]


def option(
    default: Any, help: str, metavar: str | None = None, within: tuple[float, float] | None = None
) -> Any:
    """A field with its help. A number must lie `within` (lowest, highest)."""
    metadata = {"help": help, "metavar": metavar, "within": within}
    return dataclasses.field(default=default, metadata=metadata)


def argument(help: str, metavar: str, default: Any = dataclasses.MISSING) -> Any:
    """A field that the command line takes by position. With a default, it may be left out."""
    metadata = {**option(default, help, metavar).metadata, "by_position": True}
    return dataclasses.field(default=default, metadata=metadata)


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def kind_of(field: dataclasses.Field) -> tuple[type, Sequence[str] | None]:
    """A field's plain type, and its choices if it has any: `int | None` gives (int, None)."""
    members = typing.get_args(field.type) or (field.type,)
    for member in (field.type, *members):
        if typing.get_origin(member) is Literal:
            return str, typing.get_args(member)
    if typing.get_origin(field.type) is list:
        return list, None
    return (str if members[0] == Own else members[0]), None


def takes_own(field: dataclasses.Field) -> bool:
    return Own in typing.get_args(field.type)


def describe(value: Any) -> Any:
    """An option as it is saved. Of the learner's own object, only the name is kept: "<MyNet>"."""
    if value is None or isinstance(value, str | int | float):
        return value
    return f"<{getattr(value, '__name__', type(value).__name__)}>"


def was_own(saved: object) -> bool:
    return isinstance(saved, str) and saved.startswith("<") and saved.endswith(">")


def pixel_scale(pixels: str) -> tuple[list[float], list[float]]:
    """The values that a network gets for black and for white, for all channels or for each."""
    if pixels == "imagenet":
        mean_and_std = list(zip(IMAGENET_MEAN, IMAGENET_STD, strict=True))
        return [-m / s for m, s in mean_and_std], [(1 - m) / s for m, s in mean_and_std]
    number = r"\s*(-?[0-9]+(?:\.[0-9]+)?)\s*"
    if found := re.fullmatch(rf"{number}\.\.{number}", str(pixels)):
        black, white = map(float, found.groups())
        if black != white:
            return [black], [white]
    raise CourseError(
        f"--pixels must be BLACK..WHITE, such as -1..1 or 0..255, or imagenet, not {pixels!r:.60}."
    )


def _checked(field: dataclasses.Field, value: Any) -> Any:
    """The value as its plain type (a NumPy integer becomes an int), if it is a valid one."""
    kind, choices = kind_of(field)
    if takes_own(field):
        is_object = callable(value) or hasattr(value, "step")  # an optimizer is not callable
        is_name = isinstance(value, str) and (IN_A_FILE.fullmatch(value) or was_own(value))
        if is_object or is_name or (isinstance(value, str) and value in (choices or ())):
            return value
        valid, wanted = False, "your own, as FILE.py:Name or in Python as an object"
        if choices:
            wanted = f"one of {', '.join(choices)}, or {wanted}"
    elif field.name == "start_from" and hasattr(value, "details"):  # a run, in Python
        return value
    elif choices:
        valid, wanted = value in choices, "one of " + ", ".join(choices)
    elif kind in (int, float):
        lowest, highest = field.metadata["within"] or (-math.inf, math.inf)
        is_number = isinstance(value, numbers.Integral if kind is int else numbers.Real)
        valid = is_number and lowest <= value <= highest
        number = "a whole number" if kind is int else "a number"
        wanted = f"{number} from {lowest:,} to {highest:,}"
    elif kind is bool:
        valid, wanted = value in (True, False), "True or False"
    else:
        valid, wanted = isinstance(value, str | os.PathLike) and value != "", "a name or a path"
    if not valid:
        raise CourseError(f"{flag(field.name)} must be {wanted}, not {value!r:.60}.")
    return kind(value)


@dataclass(frozen=True, kw_only=True)
class Options:
    """A command's options, which are checked as they are made."""

    saves_in: ClassVar[str | None] = None
    """On the command line, `out` is by default the next free runs/<this>/NNN."""

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            value = getattr(self, field.name)
            if field.default is not dataclasses.MISSING and not (value is field.default is None):
                object.__setattr__(self, field.name, _checked(field, value))


@dataclass(frozen=True, kw_only=True)
class NewRunOptions(Options):
    """The options of every command that makes a run."""

    out: PathLike | None = option(
        None, "the run's folder (default: the next free runs/LESSON/NNN)", "DIR"
    )
    overwrite: bool = option(False, "replace the run that is in --out")


@dataclass(frozen=True, kw_only=True)
class SpeedOptions(Options):
    """The options of every command that trains, tests or predicts."""

    accelerate: bool = option(True, "run plain Paddle, without our threads and kernels")
    threads: int | None = option(None, "CPU threads (default: one a core)", "N", (1, 1024))


@dataclass(frozen=True, kw_only=True)
class TrainConfig(SpeedOptions, NewRunOptions):
    """The options that every lesson's `train` has. What is left as None, the recipe decides."""

    lesson: ClassVar[str]
    recipes: ClassVar[Mapping[str, Mapping[str, Any]]]
    can_share: ClassVar[bool] = True
    """Whether several processes can train it, as they can whatever `fit` trains."""
    inherited: ClassVar[tuple[str, ...]] = ("data",)
    """With --start-from, these options are by default those of the earlier run."""
    optimizer_rates: ClassVar[Mapping[str, float]] = {
        "sgd": 0.1,
        "momentum": 0.02,
        "adagrad": 0.02,
        "adam": 0.002,
        "adamw": 0.002,
    }
    """The default learning rate of an optimizer that is not the recipe's own."""

    data: PathLike | None = option(None, "what to train on (default: the bundled data)", "PATH")
    recipe: Literal["fast", "course"] = option("fast", "our settings, or exactly the course's")
    epochs: int | None = option(None, "passes over the training data", "N", (1, 100_000))
    batch_size: int | None = option(None, "examples in one step", "N", (1, 100_000_000))
    learning_rate: float | None = option(None, "the size of a step", "RATE", (1e-9, 1_000_000))
    optimizer: OptimizerName | Own | None = option(None, "how the gradient becomes a step")
    weight_decay: float | None = option(None, "pulls the weights towards 0", "RATE", (0, 1000))
    loss: Own | None = option(
        None, "your own loss(outputs, targets) (default: the lesson's)", "FILE.py:NAME"
    )
    start_from: PathLike | None = option(None, "begin with a finished run's weights", "RUN")
    seed: int = option(0, "the same seed and threads give the same weights", "N", (0, 2**32 - 1))
    device: Literal["auto", "cpu", "gpu"] = option("auto", "auto takes a GPU if Paddle has one")
    resume: bool = option(False, "go on with an unfinished run, with its own settings")

    def with_options(self: ConfigT, **options: Any) -> ConfigT:
        known = [field.name for field in dataclasses.fields(self)]
        for name in options.keys() - known:
            raise CourseError(f"{self.lesson} has no option {name!r}. It has: {', '.join(known)}.")
        return dataclasses.replace(self, **options)

    def with_defaults(self: ConfigT, defaults: Mapping[str, Any]) -> ConfigT:
        """Fill in the options that are still None."""
        unset = {name: value for name, value in defaults.items() if getattr(self, name) is None}
        return self.with_options(**unset)

    def recipe_settings(self) -> Mapping[str, Any]:
        return self.recipes[self.recipe]

    def with_recipe(self: ConfigT, recipe: Mapping[str, Any]) -> ConfigT:
        """Like `with_defaults`. A recipe's rate and weight decay suit only its own optimizer."""
        chosen = self.optimizer
        if hasattr(chosen, "get_lr") and not isinstance(chosen, type):  # it has its own settings
            return self.with_defaults({**recipe, "learning_rate": None, "weight_decay": None})
        if chosen is None or chosen == recipe.get("optimizer", chosen):
            return self.with_defaults(recipe)
        name = describe(chosen).strip("<>").lower()
        rate = self.optimizer_rates.get(name, 0.001)
        decay = 0.01 if name == "adamw" else 0
        return self.with_defaults({**recipe, "learning_rate": rate, "weight_decay": decay})

    def settings(self) -> dict[str, Any]:
        """The options that decide the result. They are saved with the model."""
        housekeeping = ("out", "device", "resume", "overwrite")
        return {
            name: describe(value) for name, value in vars(self).items() if name not in housekeeping
        }


@dataclass(frozen=True, kw_only=True)
class ModelOptions(Options):
    """The option of every command that uses a trained model."""

    otherwise: ClassVar[str | None] = None
    """What the lesson uses when there is no finished run."""

    model: PathLike | None = option(
        None, "a run's folder or model file (default: the newest finished run)", "DIR"
    )


@dataclass(frozen=True, kw_only=True)
class NetOptions(Options):
    """For the commands of a lesson that can train the learner's own network."""

    net: Own | None = option(None, "the run's network again, if it was your own", "FILE.py:CLASS")


PIXELS_HELP = "what the network gets for black and white: 0..1 (default), 0..255, -1..1, imagenet"


@dataclass(frozen=True, kw_only=True)
class EvalOptions(SpeedOptions, ModelOptions):
    data: PathLike | None = option(
        None, "what to test on (default: the test part of the model's own data)", "PATH"
    )
    out: PathLike | None = option(None, "save the figures in this folder", "DIR")


@dataclass(frozen=True, kw_only=True)
class ExportOptions(ModelOptions, NetOptions):
    out: PathLike | None = option(
        None, "FILE.onnx, or a name for the files of Paddle's inference format", "PATH"
    )


@dataclass(frozen=True, kw_only=True)
class TableOptions(Options):
    encoding: str | None = option(None, "a table's encoding (default: detected)", "NAME")


@dataclass(frozen=True, kw_only=True)
class RowOptions(SpeedOptions, TableOptions, ModelOptions):
    inputs: list[str] = argument("tables, or one row as values or as NAME=VALUE", "INPUT")
    out: PathLike | None = option(None, "write the answers to this file", "FILE.csv")


@dataclass(frozen=True)
class Command:
    """`paddle-course LESSON VERB` calls the lesson's `function` with the `options` given."""

    function: str
    options: type
    help: str
    examples: Sequence[str]


def export_command(options: type = ExportOptions) -> Command:
    examples = ["--out model.onnx", "--model my-run --out exported/model"]
    return Command("export", options, "write the model for other programs to run", examples)
