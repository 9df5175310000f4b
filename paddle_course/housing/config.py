"""The housing lesson's options and commands."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from paddle_course.files import PathLike
from paddle_course.options import (
    Command,
    EvalOptions,
    NetOptions,
    Own,
    RowOptions,
    TableOptions,
    TrainConfig,
    export_command,
    option,
)

if TYPE_CHECKING:  # --help imports no NumPy
    from paddle_course.ridge import Ridge

STEPS = 5000  # for a network, whatever the length of the table


@dataclass(frozen=True, kw_only=True)
class Config(TableOptions, TrainConfig):
    lesson: ClassVar[str] = "housing"
    recipes: ClassVar[dict[str, dict[str, Any]]] = {
        "fast": {"net": "linear"},  # the rest depends on the table: see `settings_for`
        "course": {
            "net": "linear",
            "epochs": 10,
            "batch_size": 10,
            "optimizer": "sgd",
            "learning_rate": 0.01,
            "weight_decay": 0,
        },
    }
    inherited: ClassVar[tuple[str, ...]] = ("data", "target", "split", "net", "encoding")
    optimizer_rates: ClassVar[dict[str, float]] = {
        "sgd": 0.01,
        "momentum": 0.003,
        "adagrad": 0.05,
        "adam": 0.01,
        "adamw": 0.01,
    }

    data: PathLike | None = option(
        None, "a table, as text or xlsx (default: the bundled Boston housing table)", "PATH"
    )
    target: str | None = option(None, "the column to predict (default: the last)", "COLUMN")
    split: Literal["ordered", "shuffled"] | None = option(
        None, "how 20% is set aside for testing (default: shuffled, but ordered for the bundled)"
    )
    net: Literal["linear", "mlp"] | Own | None = option(None, "the network (default: linear)")

    @property
    def shuffle_seed(self) -> int | None:
        return self.seed if self.split == "shuffled" else None

    @property
    def whitens(self) -> bool:
        """Whether this is the default: a line, its squared error, and our own optimizer."""
        return self.net == "linear" and self.optimizer is None and self.loss is None

    @property
    def standardizes(self) -> bool:
        """Ordinary optimizers learn sooner when every number has a standard deviation of 1."""
        return self.recipe == "fast" and not self.whitens

    def default_split(self, is_course_table: bool) -> str:
        keeps_order = self.data is None or (is_course_table and self.recipe == "course")
        return "ordered" if keeps_order else "shuffled"

    def settings_for(self, ridge: "Ridge") -> dict[str, Any]:
        """The fast recipe's settings for these training rows."""
        if self.whitens:  # a step on all the rows at this rate leaves 2% of the error
            whole = {"epochs": 5, "learning_rate": 0.49}
            return whole | ridge.settings(self.batch_size, self.weight_decay)
        count = len(ridge.rows)
        size = self.batch_size or min(max(32, count // 64), 1024)
        return {
            "batch_size": size,
            "epochs": min(max(2, math.ceil(STEPS * size / count)), 150),
            "optimizer": "adamw",
            "learning_rate": 0.01,
            "weight_decay": min(100 / count, 1),
        }


@dataclass(frozen=True, kw_only=True)
class HousingEvalOptions(NetOptions, TableOptions, EvalOptions):
    pass


@dataclass(frozen=True, kw_only=True)
class InferOptions(NetOptions, RowOptions):
    pass


COMMANDS = {
    "train": Command(
        "train",
        Config,
        "fit a line or a small network to a table, and test it",
        ["", "--data flats.xlsx --target price", "--net mlp", "--recipe course"],
    ),
    "eval": Command(
        "evaluate",
        HousingEvalOptions,
        "RMSE, MAE and R2, beside guessing the mean and exact least squares",
        ["", "--data sold-this-year.csv --out figures"],
    ),
    "infer": Command(
        "infer",
        InferOptions,
        "predict the target for raw rows",
        ["new-flats.csv --out prices.csv", "area=72,rooms=3,district=north --json"],
    ),
    "export": export_command(),
}
