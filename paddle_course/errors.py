"""The one exception that bad input raises."""

from collections.abc import Iterator
from contextlib import contextmanager


class CourseError(ValueError):
    """Something that the user can put right. The message says where, why and how."""


class LossExploded(CourseError):
    """Training has diverged, and would do so again if it were resumed."""


@contextmanager
def file_errors(path: object, action: str = "read") -> Iterator[None]:
    """Report what the operating system refuses (no such file, a full disk) as a CourseError."""
    try:
        yield
    except OSError as error:
        raise CourseError(f"{path}: cannot {action} it: {error.strerror or error}.") from error
