"""`compare`: gather runs of any lesson, from Python or from their folders."""

import csv
import importlib
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from paddle_course.errors import CourseError
from paddle_course.files import PathLike
from paddle_course.options import Command, Options, argument, option

if TYPE_CHECKING:
    from paddle_course.report.comparison import Comparison, Entry


@dataclass(frozen=True, kw_only=True)
class CompareOptions(Options):
    saves_in: ClassVar[str] = "comparisons"

    runs: list[str] = argument("the folders of finished runs", "RUN")
    out: PathLike | None = option(
        None,
        "where the curves go (default: the next free runs/comparisons/NNN), or FILE.csv",
        "DIR",
    )
    show: bool = option(False, "show the curves in a window")


COMMAND = Command(
    "compare",
    CompareOptions,
    "put runs in one table, and draw their curves together",
    ["runs/mnist/001 runs/mnist/002", "runs/housing/* --json"],
)


def compare(
    runs: Iterable[object] | Mapping[str, object], out: PathLike | None = None, show: bool = False
) -> "Comparison":
    """One table of the runs' test figures and differing options, and their curves together.

    A run is what `train` or `load` returned, its folder, or a history that `fit` returned. A dict
    gives them names.
    """
    from paddle_course.report.comparison import Comparison

    if isinstance(runs, str) or not isinstance(runs, Iterable) or not runs:
        raise CourseError("compare takes a list of runs, or a dict of names and runs.")
    if isinstance(runs, Mapping):
        named = [(str(name), run) for name, run in runs.items()]
    else:
        named = [(_name(run, number), run) for number, run in enumerate(runs, 1)]
    return Comparison([_entry(name, run) for name, run in named]).drawn(out, show)


def _name(run: object, number: int) -> str:
    folder = run if isinstance(run, str | Path) else getattr(run, "folder", None)
    return str(folder) if folder else f"run {number}"


def _entry(name: str, run: object) -> "Entry":
    from paddle_course.report.comparison import Entry
    from paddle_course.report.history import History
    from paddle_course.runs.model_file import SavedModel
    from paddle_course.runs.trained import Run, main_figures, model_file

    if isinstance(run, History):
        return Entry(name, {}, run.epochs[-1], run)
    if isinstance(run, Run):
        return Entry(name, run.config, main_figures(run.metrics), run.history)
    path = model_file(run)
    saved = SavedModel.read(path)
    if saved.scores:
        return Entry(name, saved.config, saved.scores, saved.history)

    # Format 1 kept its history beside the model, and no test figures.
    try:
        lesson = importlib.import_module(f"paddle_course.{saved.lesson}")
        scores = main_figures(lesson.evaluate(path))
    except CourseError as error:
        warnings.warn(f"{name} holds no test figures, and testing it fails: {error}", stacklevel=3)
        scores = {}
    table = path.with_name("history.csv")
    rows = csv.DictReader(table.read_text().splitlines()) if table.is_file() else ()
    epochs = [{key: float(value) for key, value in row.items()} for row in rows]
    return Entry(name, saved.config, scores, History(epochs=epochs))
