"""The linear lesson's options and commands."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

from paddle_course.errors import CourseError
from paddle_course.files import PathLike
from paddle_course.options import (
    Command,
    EvalOptions,
    RowOptions,
    TableOptions,
    TrainConfig,
    option,
)

if TYPE_CHECKING:  # --help imports no NumPy
    from paddle_course.ridge import Ridge


@dataclass(frozen=True, kw_only=True)
class Config(TableOptions, TrainConfig):
    lesson: ClassVar[str] = "linear"
    can_share: ClassVar[bool] = False
    recipes: ClassVar[dict[str, dict[str, Any]]] = {
        "fast": {"optimizer": "sgd"},  # the rest depends on the data: see `settings_for`
        "course": {
            "epochs": 3,
            "batch_size": 10,
            "optimizer": "sgd",
            "learning_rate": 0.03,
            "weight_decay": 0,
        },
    }
    optimizer_rates: ClassVar[dict[str, float]] = {
        "momentum": 0.01,
        "adagrad": 0.5,
        "adam": 0.1,
        "adamw": 0.1,
    }

    data: PathLike | None = option(
        None, "a table, as text or xlsx (default: y = 2 x1 - 3.4 x2 + 4.2 + noise)", "PATH"
    )
    target: str | None = option(None, "the table's column to predict (default: the last)", "COLUMN")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.start_from is not None:
            raise CourseError("linear always starts from zero. housing has --start-from.")
        if hasattr(self.optimizer, "get_lr") and not isinstance(self.optimizer, type):
            raise CourseError("linear makes its own network: give an optimizer's name or class.")

    def settings_for(self, ridge: "Ridge") -> dict[str, Any]:
        """The fast recipe's settings for these training rows."""
        if self.data is None:
            return self.recipes["course"]
        epochs = 20 if self.optimizer == "sgd" and self.loss is None else 300
        whole = {"epochs": epochs, "learning_rate": 0.5}
        return whole | ridge.settings(self.batch_size, self.weight_decay)


@dataclass(frozen=True, kw_only=True)
class LinearEvalOptions(TableOptions, EvalOptions):
    pass


COMMANDS = {
    "train": Command(
        "train",
        Config,
        "fit a line twice: by hand, and with Paddle's layers",
        ["", "--learning-rate 0.003", "--data measurements.csv"],
    ),
    "eval": Command("evaluate", LinearEvalOptions, "the weights, and the loss on new points", [""]),
    "infer": Command("infer", RowOptions, "predict for new points", ["1.5 -2", "points.csv"]),
}
