"""The word2vec lesson's options and commands."""

from dataclasses import dataclass
from typing import Any, ClassVar, Literal

from paddle_course.errors import CourseError
from paddle_course.files import PathLike
from paddle_course.options import (
    Command,
    ModelOptions,
    SpeedOptions,
    TrainConfig,
    argument,
    flag,
    option,
)


@dataclass(frozen=True, kw_only=True)
class Config(TrainConfig):
    lesson: ClassVar[str] = "word2vec"
    can_share: ClassVar[bool] = False
    inherited: ClassVar[tuple[str, ...]] = ("data", "arch", "dim")
    recipes: ClassVar[dict[str, dict[str, Any]]] = {
        "fast": {"arch": "skipgram", "dim": 100},  # and see `defaults_for`
        "course": {
            "arch": "skipgram",
            "dim": 100,
            "epochs": 2,
            "batch_size": 1024,
            "optimizer": "adagrad",  # it gives a rare word large steps, and a frequent one small
            "learning_rate": 0.2,
        },
    }
    # A word is in few of a batch's examples, so the gradient of their mean is small.
    optimizer_rates: ClassVar[dict[str, float]] = {
        "sgd": 50,
        "momentum": 5,
        "adam": 0.01,
        "adamw": 0.01,
    }

    data: PathLike | None = option(
        None, "a text, CSV or JSON file, a folder, or `text8` (default: the bundled one)", "PATH"
    )
    arch: Literal["skipgram", "cbow"] | None = option(
        None, "predict the context from a word (default), or a word from its context"
    )
    dim: int | None = option(None, "numbers in a vector (default: 100)", "N", (2, 2000))
    window: int = option(5, "the most words of context on each side", "N", (1, 30))
    negatives: int = option(5, "wrong words for each right one", "N", (1, 100))
    min_count: int = option(5, "leave out words that are rarer", "N", (1, 1_000_000_000))
    sample: float = option(1e-3, "thin out words more frequent than this; 0 keeps all", "F", (0, 1))
    encoding: str | None = option(None, "of the text, such as big5 (default: detected)", "NAME")
    column: str | None = option(
        None, "the text of a CSV or JSON file (default: the column with the sentences)", "NAME"
    )

    def with_supported_trainer(self) -> "Config":
        """Without acceleration autograd trains. What the compiled trainer lacks is rejected."""
        if self.recipe == "course" or not self.accelerate:
            return self.with_options(recipe="course")
        unsupported = {
            "optimizer": self.optimizer not in (None, "sgd"),
            "weight_decay": self.weight_decay,
            "loss": self.loss,
        }
        if self.resume:  # the recipe is then the unfinished run's, and its settings are checked
            unsupported.clear()
        unsupported["device"] = self.device == "gpu"
        for name, is_given in unsupported.items():
            if is_given:
                raise CourseError(
                    f"{flag(name)}: word2vec's default trainer is compiled for plain SGD on its "
                    "own loss, and sees no GPU. Add --recipe course, which trains by autograd."
                )
        return self.with_options(device="cpu")

    def defaults_for(self, tokens: int) -> dict[str, float]:
        """The fast recipe's settings for a text of this size."""
        if self.recipe == "course":
            return {}
        epochs = self.epochs or min(max(round(25e6 / tokens), 3), 50)
        rate = 0.2 if self.arch == "cbow" else 0.05  # a step of skip-gram has up to four pairs
        return {
            "epochs": epochs,
            "batch_size": min(max(tokens // 50, 1024), 1 << 17),
            "learning_rate": rate * min(max((3 / epochs) ** 0.5, 0.5), 1),  # lower for long runs
        }

    @property
    def can_be_sparse(self) -> bool:
        """Adam and weight decay change every row at every step, and so need whole gradients."""
        return self.optimizer in ("sgd", "momentum", "adagrad") and not self.weight_decay


@dataclass(frozen=True, kw_only=True)
class VectorOptions(ModelOptions):
    model: PathLike | None = option(
        None, "a run's folder, or any file of vectors (default: the newest finished run)", "PATH"
    )
    encoding: str | None = option(None, "of a file of vectors (default: detected)", "NAME")


@dataclass(frozen=True, kw_only=True)
class EvalOptions(SpeedOptions, VectorOptions):
    data: PathLike | None = option(
        None, "word pairs with scores, analogy questions, or a folder of such files", "PATH"
    )
    out: PathLike | None = option(None, "save the figures in this folder", "DIR")


@dataclass(frozen=True, kw_only=True)
class InferOptions(SpeedOptions, VectorOptions):
    inputs: list[str] = argument('words, or sums such as "king - man + woman"', "QUERY")
    top: int = option(10, "how many neighbours", "N", (1, 10_000))
    out: PathLike | None = option(None, "write the neighbours to this file", "FILE.csv")


@dataclass(frozen=True, kw_only=True)
class SimilarityOptions(VectorOptions):
    first: str = argument("a word", "WORD")
    second: str = argument("another", "WORD")


@dataclass(frozen=True, kw_only=True)
class MapOptions(VectorOptions):
    saves_in: ClassVar[str] = "maps"

    words: list[str] = argument("the words to place, or a sum of words", "WORD")
    top: int | None = option(
        None,
        "add so many neighbours of each (default: 8 for one or two words, else 0)",
        "N",
        (0, 100),
    )
    out: PathLike | None = option(
        None, "where map.png goes (default: the next free runs/maps/NNN)", "DIR"
    )
    show: bool = option(False, "show it in a window")


COMMANDS = {
    "train": Command(
        "train",
        Config,
        "learn a vector for each word of a text",
        ["", "--data books/ --arch cbow", "--data reviews.csv --column text"],
    ),
    "eval": Command(
        "evaluate",
        EvalOptions,
        "WordSim-353 and the analogy questions",
        ["", "--model glove.6B.100d.txt --data my-pairs.tsv"],
    ),
    "infer": Command(
        "infer", InferOptions, "the nearest words", ['war peace "his - he + she"', "tax --top 3"]
    ),
    "similarity": Command(
        "similarity", SimilarityOptions, "the cosine of two words", ["army navy"]
    ),
    "map": Command(
        "word_map",
        MapOptions,
        "draw words on a plane",
        ["army navy corn wheat", '"his - he + she" --top 10'],
    ),
}
