"""Every lesson in turn, on the bundled data: train, evaluate, infer, figures."""

import html
import importlib
import os
import time
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

from paddle_course import LESSONS
from paddle_course.errors import CourseError
from paddle_course.files import BUNDLED, PathLike, refuse_to_replace, user_path, writing
from paddle_course.options import Command, Options, option
from paddle_course.report.results import Result, table
from paddle_course.runs.folders import MODEL_FILE, new_run_folder
from paddle_course.speed.background import in_background

if TYPE_CHECKING:
    from paddle_course.runs.trained import Run

TRAINED_MEANWHILE = ("yolo", "word2vec")  # one training alone leaves the cores a third idle
PAGE = """<!doctype html><html lang="en"><meta charset="utf-8"><title>paddle-course tour</title>
<style>body{font-family:sans-serif;max-width:68rem;margin:2rem auto;padding:0 1rem}
pre{background:#f4f6f8;padding:1rem;overflow:auto}img{margin:.3rem;vertical-align:top}</style>
<h1>The tour</h1>"""


@dataclass(frozen=True, kw_only=True)
class TourOptions(Options):
    out: PathLike | None = option(
        None, "gets one folder for each lesson (default: the next free runs/tour/NNN)", "DIR"
    )
    overwrite: bool = option(False, "replace the models that are in --out")


COMMAND = Command(
    "tour", TourOptions, "run every lesson on the bundled data", ["", "--out my-tour"]
)


@dataclass(frozen=True)
class Stop:
    lesson: str
    history: Result
    report: Any
    answers: Result
    seconds: float


@dataclass(frozen=True, repr=False)
class Tour(Result):
    folder: Path
    stops: list[Stop]

    def summary(self) -> str:
        rows = [
            [stop.lesson, *stop.report.headline(), f"{stop.seconds:.0f} s"] for stop in self.stops
        ]
        return table(["lesson", "result", "baseline", "time"], rows)

    def page(self) -> str:
        """One HTML page that needs no other file."""
        parts = [PAGE, f"<pre>{html.escape(self.summary())}</pre>"]
        for stop in self.stops:
            parts += [f"<h2>{stop.lesson}</h2>", stop.report._repr_html_()]
            parts += ["<h3>Training</h3>", stop.history._repr_html_()]
            parts += ["<h3>Using the model</h3>", _with_short_names(stop.answers._repr_html_())]
        return "\n".join(parts)

    def __str__(self) -> str:
        return f"{self.summary()}\n\nAll the figures are on one page: {self.folder / 'index.html'}"

    def to_json(self) -> dict[str, Any]:
        return {
            stop.lesson: {
                "model": str(self.folder / stop.lesson),
                "eval": stop.report.to_json(),
                "infer": stop.answers.to_json(),
                "seconds": stop.seconds,
            }
            for stop in self.stops
        }


def _with_short_names(text: str) -> str:
    """The sample pictures by their names, without the package's folder."""
    folder = f"{BUNDLED / 'samples'}{os.sep}"
    return text.replace(folder, "").replace(html.escape(folder), "")


def tour(out: PathLike | None = None, overwrite: bool = False) -> Tour:
    """Each lesson is trained with its defaults. Its saved model is then tested, and used."""
    from paddle_course.report.progress import note

    folder = user_path(out) if out else new_run_folder("tour")
    if not overwrite and any((folder / name / MODEL_FILE).exists() for name in LESSONS):
        raise CourseError(f"{folder} holds an earlier tour. Give another --out, or --overwrite.")
    refuse_to_replace(folder / "index.html")
    stops, has_trained = [], {}
    with ExitStack() as stack:
        for name in TRAINED_MEANWHILE:
            options = "--out", folder.absolute() / name, "--overwrite", "--threads", "1"
            has_trained[name] = stack.enter_context(in_background(name, "train", *options))
        for number, name in enumerate(LESSONS, 1):
            started = time.monotonic()
            lesson = importlib.import_module(f"paddle_course.{name}")
            note(f"\nLesson {number} of {len(LESSONS)}, {name}. {lesson.__doc__}")
            if name in has_trained and has_trained[name]():
                note("It was trained in the background, during the earlier lessons.")
                run = lesson.load(folder / name)
            else:
                run = lesson.train(out=folder / name, overwrite=True)
            report, answers = _test_and_use(lesson, run)
            note(f"{report.headline()[0]}\n{_with_short_names(str(answers))}")
            stops.append(Stop(name, run.history, report, answers, time.monotonic() - started))
    result = Tour(folder, stops)
    with writing(folder / "index.html") as file:
        file.write(result.page().encode(errors="replace"))
    note("")
    return result


def _test_and_use(lesson: ModuleType, run: "Run") -> tuple[Any, Result]:
    report = lesson.evaluate(run.folder)
    if run.lesson == "word2vec":  # the others test as they train, and have saved these figures
        report.save_figures(run.folder)
    answers = lesson.infer(lesson.example(), model=run.folder)
    answers.save_figures(run.folder)
    return report, answers
