"""The MNIST lesson's options and commands."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

from paddle_course.files import PathLike
from paddle_course.options import (
    PIXELS_HELP,
    Command,
    EvalOptions,
    ExportOptions,
    ModelOptions,
    NetOptions,
    Options,
    Own,
    SpeedOptions,
    TrainConfig,
    argument,
    export_command,
    option,
)

READY = "ready"
"""As a model's name, this means the trained model that comes with the package."""


@dataclass(frozen=True, kw_only=True)
class Config(TrainConfig):
    lesson: ClassVar[str] = "mnist"
    recipes: ClassVar[dict[str, dict[str, Any]]] = {
        "fast": {
            "epochs": 1,
            "batch_size": 64,
            "optimizer": "adamw",
            "learning_rate": 0.01,
            "weight_decay": 0.1,
        },
        "course": {
            "epochs": 2,
            "batch_size": 16,
            "optimizer": "adam",
            "learning_rate": 0.001,
            "weight_decay": 0,
        },
    }
    inherited: ClassVar[tuple[str, ...]] = ("data", "net", "pixels")

    data: PathLike | None = option(
        None, "a mnist.json.gz, a CSV file or a folder of IDX files (default: bundled)", "PATH"
    )
    augment: bool = option(False, "vary the digits as other hands would; needs 10 epochs or more")
    net: Literal["cnn", "mlp", "softmax"] | Own | None = option(None, "the network (default: cnn)")
    pixels: str | None = option(None, PIXELS_HELP, "RANGE")

    def recipe_settings(self) -> Mapping[str, Any]:
        settings = {"net": "cnn", **self.recipes[self.recipe]}
        if self.recipe == "fast" and (self.start_from or self.net not in (None, "cnn", "softmax")):
            settings["learning_rate"] = 0.004  # the high rate can kill a wider or deeper network
        return settings


@dataclass(frozen=True, kw_only=True)
class DigitModelOptions(ModelOptions, NetOptions):
    otherwise: ClassVar[str] = "the ready model that comes with the package"

    model: PathLike | None = option(
        None,
        f"a run's folder, or `{READY}` (default: the newest finished run, else the ready model)",
        "DIR",
    )


@dataclass(frozen=True, kw_only=True)
class DigitEvalOptions(DigitModelOptions, EvalOptions):
    pass


@dataclass(frozen=True, kw_only=True)
class DigitExportOptions(DigitModelOptions, ExportOptions):
    pass


@dataclass(frozen=True, kw_only=True)
class InferOptions(SpeedOptions, DigitModelOptions):
    inputs: list[str] = argument("pictures of digits, or folders of them", "PICTURE")
    out: PathLike | None = option(None, "save each picture beside what the network saw", "DIR")
    show: bool = option(False, "show the same in a window")


@dataclass(frozen=True, kw_only=True)
class JsonOptions(Options):
    file: PathLike = argument("where to write it", "FILE")
    overwrite: bool = option(False, "replace the file if it exists")


COMMANDS = {
    "train": Command(
        "train",
        Config,
        "train the network, and test it",
        ["", "--recipe course --data mnist.json.gz", "--epochs 10 --augment", "--resume"],
    ),
    "eval": Command(
        "evaluate",
        DigitEvalOptions,
        "accuracy, figures for each digit, confusion matrix and worst mistakes",
        ["", "--model runs/mnist/001 --out figures", "--model ready --json"],
    ),
    "infer": Command(
        "infer",
        InferOptions,
        "read the digits in a photo, a scan or a drawing",
        ["seven.jpg", "seven.jpg --model ready --show", "my-digits/ --out seen --json"],
    ),
    "export": export_command(DigitExportOptions),
    "export-json": Command(
        "export_json", JsonOptions, "write the course's mnist.json.gz", ["mnist.json.gz"]
    ),
}
