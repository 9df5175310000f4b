"""The YOLO lesson's options and commands."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

from paddle_course.errors import CourseError
from paddle_course.files import PathLike
from paddle_course.options import (
    Command,
    EvalOptions,
    ModelOptions,
    NewRunOptions,
    Options,
    Own,
    SpeedOptions,
    TrainConfig,
    argument,
    export_command,
    option,
)

DATA_HELP = "a folder of pictures and their boxes, or its data.yaml (default: scenes of digits)"
ENCODING_HELP = "of the label files (default: detected)"


@dataclass(frozen=True, kw_only=True)
class Config(TrainConfig):
    lesson: ClassVar[str] = "yolo"
    recipes: ClassVar[dict[str, dict[str, Any]]] = {
        "fast": {  # the rest suits the data: see planning.py
            "batch_size": 8,
            "optimizer": "adamw",
            "weight_decay": 0.05,
        },
        "course": {
            "backbone": "darknet53",
            "size": 416,
            "epochs": 200,
            "batch_size": 10,
            "optimizer": "momentum",
            "learning_rate": 0.0001,
            "weight_decay": 0.0005,
        },
    }
    inherited: ClassVar[tuple[str, ...]] = ("data", "backbone", "size", "encoding")
    optimizer_rates: ClassVar[Mapping[str, float]] = {  # the loss is a sum, and so is large
        "sgd": 0.005,
        "momentum": 0.001,
        "adagrad": 0.02,
        "adam": 0.002,
        "adamw": 0.002,
    }

    data: PathLike | None = option(None, DATA_HELP, "PATH")
    backbone: Literal["mobilenetv4", "resnet18", "small", "darknet53"] | Own | None = option(
        None, "what finds the features (default: pretrained mobilenetv4; small for the digits)"
    )
    loss: Own | None = option(
        None, "your own loss(outputs, targets, true_boxes, anchors)", "FILE.py:NAME"
    )
    size: int | None = option(
        None,
        "the input's longer side, a multiple of 32 (default: to suit the boxes)",
        "N",
        (64, 1280),
    )
    flip: Literal["yes", "no"] | None = option(
        None, "train on mirror images (default: yes, unless classes are letters or left and right)"
    )
    encoding: str | None = option(None, ENCODING_HELP, "NAME")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.size and self.size % 32:
            raise CourseError(f"--size must be a multiple of 32, not {self.size}.")

    def recipe_settings(self) -> Mapping[str, Any]:
        settings = dict(self.recipes[self.recipe])
        settings.setdefault("backbone", "small" if self.data is None else "mobilenetv4")
        if self.recipe == "fast" and self.start_from:
            settings["learning_rate"] = 0.001  # a high rate would undo what it has learnt
        return settings


@dataclass(frozen=True, kw_only=True)
class BackboneOptions(Options):
    backbone: Own | None = option(
        None, "the run's backbone again, if it was your own", "FILE.py:CLASS"
    )


@dataclass(frozen=True, kw_only=True)
class YoloEvalOptions(EvalOptions, BackboneOptions):
    encoding: str | None = option(None, ENCODING_HELP, "NAME")


@dataclass(frozen=True, kw_only=True)
class InferOptions(SpeedOptions, ModelOptions, BackboneOptions):
    inputs: list[str] = argument("pictures, folders of them, or videos", "PICTURE")
    score: float = option(0.3, "the lowest score that counts", "S", (0, 1))
    out: PathLike | None = option(
        None, "a folder for the drawn pictures (default: runs/detections/NNN), or FILE.csv", "DIR"
    )
    show: bool = option(False, "show them in a window")
    saves_in: ClassVar[str] = "detections"


@dataclass(frozen=True, kw_only=True)
class ExportOptions(ModelOptions, BackboneOptions):
    out: PathLike | None = option(
        None, "FILE.onnx, or a name for the files of Paddle's inference format", "PATH"
    )


@dataclass(frozen=True, kw_only=True)
class CheckOptions(Options):
    data: PathLike | None = option(None, DATA_HELP, "PATH")
    out: PathLike | None = option(
        None, "where the sheet goes (default: the next free runs/checks/NNN)", "DIR"
    )
    encoding: str | None = option(None, ENCODING_HELP, "NAME")
    saves_in: ClassVar[str] = "checks"


@dataclass(frozen=True, kw_only=True)
class ImportOptions(NewRunOptions):
    file: PathLike = argument("Darknet's weights for YOLOv3", "FILE.weights")
    names: PathLike | None = option(None, "the classes, one a line (default: COCO's)", "FILE")


COMMANDS = {
    "check": Command(
        "check", CheckOptions, "count, repair and draw a data set's boxes", ["--data cells/"]
    ),
    "train": Command(
        "train",
        Config,
        "train a detector, and test it",
        ["--data cells/", "", "--data cells/ --backbone small --size 320"],
    ),
    "eval": Command(
        "evaluate",
        YoloEvalOptions,
        "mAP50 and mAP50-95, for each class too",
        ["", "--data more-cells/ --out figures"],
    ),
    "infer": Command(
        "infer",
        InferOptions,
        "find objects, and draw them",
        ["slide.jpg", "new/ --score 0.5 --json", "new/ --out boxes.csv", "clip.mp4"],
    ),
    "export": export_command(ExportOptions),
    "import": Command(
        "import_darknet", ImportOptions, "make a run of Darknet's weights", ["yolov3.weights"]
    ),
}
