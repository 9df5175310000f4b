"""What train, evaluate and infer return: values that print well, in a terminal or a notebook."""

import html
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar

from paddle_course.errors import CourseError
from paddle_course.files import PathLike, user_path, writing
from paddle_course.report.answer_table import write_answers

if TYPE_CHECKING:  # Matplotlib takes half a second to import: only what draws pays for it
    from paddle_course.report.figures import Figure


ResultT = TypeVar("ResultT", bound="Result")
FILE_ENDING = re.compile(
    r"\.(png|jpe?g|gif|svg|pdf|mp4|avi|json|txt|tsv|xlsx?|html)", re.IGNORECASE
)


class Result:
    """Subclasses give `__str__` for people, `to_json` for programs, and perhaps `figures`."""

    def __str__(self) -> str:
        raise NotImplementedError

    def to_json(self) -> Any:
        raise NotImplementedError

    def figures(self) -> dict[str, "Figure"]:
        return {}

    def save_figures(self, folder: PathLike) -> None:
        """Write each figure as folder/NAME.png."""
        for name, figure in self._each_figure():
            with writing(user_path(folder) / f"{name}.png") as file:
                file.write(figure.png())

    def save_csv(self, file: PathLike) -> None:
        """Write a row for each answer, box or neighbour, under the keys of `to_json`."""
        answers = self.to_json()
        write_answers(answers if isinstance(answers, list) else [answers], user_path(file))

    def warning(self) -> str | None:
        """A test result says here if the model is no better than chance."""
        return None

    def show(self) -> None:
        """Show the figures, in the notebook or in a window."""
        for _, figure in self._each_figure():
            figure.display()

    def drawn(self: ResultT, out: PathLike | None, show: bool = False) -> ResultT:
        """Itself, after saving and showing it. `out` is a folder for the figures, or FILE.csv."""
        if out and is_csv(out):
            self.save_csv(out)
        elif out:
            refuse_other_files(out)
            self.save_figures(out)
        if show:
            self.show()
        return self

    def _each_figure(self) -> Iterator[tuple[str, "Figure"]]:
        return iter(self.figures().items())

    def __repr__(self) -> str:
        return printable(str(self))

    def _repr_html_(self) -> str:
        pictures = [
            f'<img alt="{html.escape(name)}" style="max-width:100%" src="{figure.data_url()}">'
            for name, figure in self.figures().items()
        ]
        return f"<pre>{html.escape(repr(self))}</pre>{''.join(pictures)}"


@dataclass(frozen=True, repr=False)
class Failure(Result):
    """One of several inputs could not be used."""

    file: str
    error: str

    def __str__(self) -> str:
        return self.error

    def to_json(self) -> dict[str, str]:
        return {"file": self.file, "error": self.error}


class Results(Result, list):
    """A list with one answer, or one Failure, for each input."""

    def __str__(self) -> str:
        return "\n".join(map(str, self))

    def to_json(self) -> list[Any]:
        return [result.to_json() for result in self]

    def figures(self) -> dict[str, "Figure"]:
        return dict(self._each_figure())

    def _each_figure(self) -> Iterator[tuple[str, "Figure"]]:
        """One at a time, since a thousand would not fit in memory. No two get the same file."""
        taken = set()
        for number, result in enumerate(self, 1):
            for name, figure in result.figures().items():
                name = f"{name}-{number}" if name.casefold() in taken else name
                taken.add(name.casefold())
                yield name, figure


def is_csv(out: PathLike) -> bool:
    return user_path(out).suffix.lower() == ".csv"


def refuse_other_files(out: PathLike) -> None:
    """Whoever asks for boxes.png or answers.json does not want a folder of that name."""
    path = user_path(out)
    if FILE_ENDING.fullmatch(path.suffix) and not path.is_dir():
        raise CourseError(
            f"{path}: --out takes a folder for the figures, or FILE.csv for a table. "
            "For JSON, use --json."
        )


def printable(text: str, keep: str = "\n") -> str:
    """Write out the control characters in users' names, which a terminal would obey: \\x1b."""
    return re.sub(
        r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]",
        lambda found: found[0] if found[0] in keep else ascii(found[0])[1:-1],
        text,
    )


def table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    """Aligned columns: the first to the left, the others to the right."""

    def width(text: str) -> int:  # a Chinese character takes two columns
        return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in text)

    cells = [[printable(str(cell), keep="") for cell in row] for row in (header, *rows)]
    widths = [max(map(width, column)) for column in zip(*cells, strict=True)]
    lines = []
    for row in cells:
        gaps = [" " * (room - width(cell)) for cell, room in zip(row, widths, strict=True)]
        others = [gap + cell for gap, cell in zip(gaps[1:], row[1:], strict=True)]
        lines.append("  ".join([row[0] + gaps[0], *others]))
    return "\n".join(lines)
