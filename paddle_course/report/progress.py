"""What the user sees while waiting."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from tqdm import tqdm

from paddle_course.backend.launch import process_count
from paddle_course.report.results import printable

if TYPE_CHECKING:
    from paddle_course.report.history import History


def progress_bar(description: str, total: int | None, **style: Any) -> tqdm:
    """A bar with the time left, in a terminal or a notebook. It is silent in a pipe."""
    in_notebook = "ipykernel" in sys.modules
    style.setdefault("bar_format", "{l_bar}{bar}| {remaining} left{postfix}")
    return tqdm(
        desc=description,
        total=total,
        file=sys.stdout if in_notebook else sys.stderr,  # Jupyter paints stderr red
        disable=False if in_notebook else None,  # None: unless the file is a terminal
        ncols=90 if in_notebook else None,
        **style,
    )


@contextmanager
def training_progress(history: "History", steps: int | None) -> Iterator[Callable[[], None]]:
    """Gives a function to call after each step, which shows the history's latest figures."""
    style = {} if steps else {"bar_format": "{desc}: step {n}{postfix}"}

    def show() -> None:
        if not bar.disable:
            bar.set_postfix_str(history.latest(), refresh=False)
            bar.update()
        elif process_count() > 1 and history.steps % 100 == 1:  # the launcher shows only a log
            note(f"step {history.steps:,} of {steps or '?'}: {history.latest()}")

    with progress_bar("training", steps, initial=history.steps, **style) as bar:
        yield show
        bar.set_postfix_str(history.latest())


def note(message: str) -> None:
    """Tell the user something that is not the result."""
    tqdm.write(printable(message), file=sys.stderr)
