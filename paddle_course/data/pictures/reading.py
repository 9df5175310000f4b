"""Decoding many pictures at once."""

import warnings
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from paddle_course.data.pictures.images import pillow_silenced, read_picture
from paddle_course.errors import CourseError
from paddle_course.report.progress import progress_bar
from paddle_course.speed.parallel import parallel_map


def read_each(
    files: Sequence[Path], use: Callable[[int, np.ndarray], object], longest_side: int
) -> np.ndarray:
    """Call `use(index, picture)` on all cores. Returns which were readable, and names the rest."""

    def attempt(index: int) -> str | None:
        try:
            use(index, read_picture(files[index], longest_side))
        except CourseError as error:
            return str(error)
        finally:
            bar.update()
        return None

    with progress_bar("reading", len(files), delay=1) as bar, pillow_silenced():
        errors = parallel_map(attempt, range(len(files)))
    for error in filter(None, errors):
        warnings.warn(f"skipped {error}", stacklevel=2)
    return np.array([error is None for error in errors], bool)
