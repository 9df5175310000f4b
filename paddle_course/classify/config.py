"""The classification lesson's options and commands."""

from dataclasses import dataclass
from typing import Any, ClassVar, Literal

from paddle_course.errors import CourseError
from paddle_course.files import PathLike
from paddle_course.options import (
    PIXELS_HELP,
    Command,
    EvalOptions,
    ModelOptions,
    NetOptions,
    Own,
    SpeedOptions,
    TrainConfig,
    argument,
    export_command,
    option,
)

PRETRAINED = ("mobilenetv4", "resnet18")
ENCODING_HELP = "of a file that lists the labels (default: detected)"


@dataclass(frozen=True, kw_only=True)
class Config(TrainConfig):
    lesson: ClassVar[str] = "classify"
    recipes: ClassVar[dict[str, dict[str, Any]]] = {
        "fast": {"optimizer": "adamw", "weight_decay": 0.03},  # and planning.py
        "course": {"epochs": 10, "batch_size": 256, "optimizer": "sgd", "learning_rate": 0.1},
    }
    inherited: ClassVar[tuple[str, ...]] = ("data", "net", "pixels", "encoding")

    data: PathLike | None = option(
        None,
        "root/class/picture, a folder of IDX files, or `fashion-mnist` (default: bundled MNIST)",
        "PATH",
    )
    net: Literal["softmax", "mlp", "cnn", "mobilenetv4", "resnet18"] | Own | None = option(
        None, "the network (default: mobilenetv4 for photos, mlp for IDX files)"
    )
    size: int | None = option(
        None, "the side that a folder's pictures get (default: to suit the network)", "N", (8, 512)
    )
    flip: bool = option(False, "also train on mirror images; not for letters or arrows")
    pixels: str | None = option(None, PIXELS_HELP, "RANGE")
    encoding: str | None = option(None, ENCODING_HELP, "NAME")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.pixels and self.net in PRETRAINED:
            raise CourseError(f"{self.net} normalises its pixels itself. Leave --pixels out.")


@dataclass(frozen=True, kw_only=True)
class ClassifyEvalOptions(EvalOptions, NetOptions):
    encoding: str | None = option(None, ENCODING_HELP, "NAME")


@dataclass(frozen=True, kw_only=True)
class InferOptions(SpeedOptions, ModelOptions, NetOptions):
    inputs: list[str] = argument("pictures, or folders of them", "PICTURE")
    out: PathLike | None = option(None, "a folder for a figure of each, or FILE.csv", "PATH")
    show: bool = option(False, "show the figures in a window")


COMMANDS = {
    "train": Command(
        "train",
        Config,
        "train a classifier, and test it",
        ["--data pets/", "--net softmax", "--data fashion-mnist --net cnn"],
    ),
    "eval": Command(
        "evaluate",
        ClassifyEvalOptions,
        "accuracy, figures for each class, confusion matrix and worst mistakes",
        ["", "--data more-pets/ --out figures"],
    ),
    "infer": Command(
        "infer", InferOptions, "name the class of pictures", ["cat.jpg", "new/ --out answers.csv"]
    ),
    "export": export_command(),
}
