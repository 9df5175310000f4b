"""A trained model, from wherever the user has it: a run, a folder, a file, or the newest run."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from paddle_course.errors import CourseError
from paddle_course.files import PathLike, user_path
from paddle_course.report.history import History
from paddle_course.report.progress import note
from paddle_course.report.results import Result
from paddle_course.runs.folders import MODEL_FILE, RESUME_FILE, newest_run

if TYPE_CHECKING:
    from paddle import nn

    from paddle_course.report.figures import Figure


@dataclass(frozen=True, repr=False, eq=False)
class Trained:
    lesson: str
    model: "nn.Layer"
    config: dict[str, Any]
    details: dict[str, Any]
    folder: Path | None


@dataclass(frozen=True, repr=False, eq=False)
class Run(Result, Trained):
    """What `train` and `load` return. Hand it to `evaluate` and `infer` as their model."""

    history: History
    metrics: Any
    """The lesson's report on the test data. After `load`, only its main figures."""

    def __str__(self) -> str:
        return f"{self.metrics}\n\nSaved in {self.folder}" if self.folder else str(self.metrics)

    def to_json(self) -> dict[str, Any]:
        folder = self.folder and str(self.folder)
        run = {"model": folder, "config": self.config, "history": self.history.to_json()}
        return self.metrics.to_json() | run

    def figures(self) -> dict[str, "Figure"]:
        return self.history.figures() | self.metrics.figures()


class Scores(Result):
    """The figures that a model file keeps of its test, as attributes."""

    def __init__(self, scores: dict[str, float]) -> None:
        vars(self).update(scores)

    def __str__(self) -> str:
        figures = ", ".join(f"{name} {value:.5g}" for name, value in vars(self).items())
        return f"When it was tested: {figures}" if figures else "A model with no saved test figures"

    def to_json(self) -> dict[str, float]:
        return dict(vars(self))


def main_figures(metrics: Result) -> dict[str, float]:
    """The single numbers of a report, such as its accuracy."""
    return {k: v for k, v in metrics.to_json().items() if isinstance(v, int | float)}


ModelSource = Trained | PathLike | None


def find_model(source: ModelSource, lesson: str) -> Trained | Path:
    """The model itself, or its file."""
    if isinstance(source, Trained):
        if source.lesson != lesson:
            raise CourseError(f"This is a run of the {source.lesson} lesson, not of {lesson}.")
        return source
    if source is None:
        source = newest_run(lesson)
        if source is None:
            raise CourseError(
                f"There is no finished run in runs/{lesson}. "
                f"Make one with `paddle-course {lesson} train`, or give --model."
            )
        note(f"Using the newest run, {source}")
    return model_file(source, lesson)


def model_file(source: object, lesson: str = "LESSON") -> Path:
    if not isinstance(source, str | Path):
        raise CourseError(f"The model must be a run or a path, not a {type(source).__name__}.")
    path = user_path(source)
    if not path.is_dir():
        return path
    if (path / MODEL_FILE).exists():
        return path / MODEL_FILE
    if (path / RESUME_FILE).exists():
        raise CourseError(
            f"{path}: this run is unfinished. "
            f"Go on with `paddle-course {lesson} train --resume --out {path}`."
        )
    raise CourseError(f"{path}: there is no {MODEL_FILE} in it. Give the folder of one run.")
