"""Marks the chapters' exercises by what an answer does, not by how it is written."""

import importlib
import pkgutil
import traceback
from collections.abc import Callable
from dataclasses import dataclass

from paddle_course.errors import CourseError

RIGHT, WRONG, UNANSWERED = "✓", "✗", "○"


class Mistake(Exception):
    """What is wrong with an answer: a hint in English, and the same in Chinese."""


@dataclass(frozen=True)
class Verdict:
    """True if the answer is right."""

    mark: str
    message: str

    def __bool__(self) -> bool:
        return self.mark == RIGHT

    def _ipython_display_(self) -> None:
        """A notebook need not show it: `check` has printed it."""


def check(exercise: str, answer: object) -> Verdict:
    """Print whether `answer` is right, or else a hint. A wrong answer raises no exception."""
    verdict = _mark(_find(exercise), answer)
    print(f"{verdict.mark} {exercise}: {verdict.message}")
    return verdict


def _find(exercise: str) -> Callable[[object], None]:
    for module in pkgutil.iter_modules(__path__):
        chapter = importlib.import_module(f"{__name__}.{module.name}")
        if hasattr(chapter, f"check_{exercise}"):
            return getattr(chapter, f"check_{exercise}")
    raise CourseError(f"There is no exercise {exercise!r:.60}. Copy its name from the chapter.")


def _mark(check_answer: Callable[[object], None], answer: object) -> Verdict:
    try:
        if answer is ...:
            raise NotImplementedError
        check_answer(answer)
    except NotImplementedError:
        return Verdict(UNANSWERED, "not answered yet. 尚未作答。")
    except Mistake as mistake:
        return Verdict(WRONG, "\n  ".join(mistake.args))
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        source = getattr(getattr(answer, "__code__", None), "co_filename", None)
        lines = [f"\n  > {frame.line}" for frame in frames if frame.filename == source]
        cause = f"{type(error).__name__}: {str(error).strip():.400}"
        return Verdict(WRONG, f"trying it gave an error. 运行时出错。{''.join(lines)}\n  {cause}")
    return Verdict(RIGHT, "right. 正确。")
