"""`notebooks`: copy the chapters out of the package, for a learner to work in."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from paddle_course.files import CHAPTERS, PathLike, is_ours, user_path, writing
from paddle_course.options import Command, Options, argument, option
from paddle_course.report.results import Result


@dataclass(frozen=True, kw_only=True)
class NotebookOptions(Options):
    folder: PathLike | None = argument(
        "where they go (default: notebooks, or for Chinese notebooks-zh)", "DIR", default=None
    )
    language: Literal["en", "zh"] = option("en", "English or Chinese")


COMMAND = Command(
    "copy_notebooks",
    NotebookOptions,
    "copy the course's chapters into a folder, keeping any that you have changed",
    ["", "my-course --language zh"],
)


@dataclass(frozen=True, repr=False)
class Copied(Result):
    folder: Path
    copied: list[str]
    kept: list[str]

    def __str__(self) -> str:
        lines = [
            f"The chapters are in {self.folder}.",
            "Open them with `jupyter lab`, which the package's `notebooks` extra installs.",
        ]
        if self.kept:
            lines.append("These differ from the package's, and were left as they are:")
            lines += [f"  {name}" for name in self.kept]
            lines.append("For a new copy of one, rename it and run this command again.")
        return "\n".join(lines)

    def to_json(self) -> dict[str, object]:
        return {"folder": str(self.folder), "copied": self.copied, "kept": self.kept}


def copy_notebooks(folder: PathLike | None = None, language: str = "en") -> Copied:
    """Copy the notebooks and their solutions. An earlier copy is replaced only if unchanged."""
    source = CHAPTERS if language == "en" else CHAPTERS / language
    folder = user_path(folder or ("notebooks" if language == "en" else f"notebooks-{language}"))
    copied, kept = [], []
    for original in sorted([*source.glob("*.ipynb"), *source.glob("solutions/*.md")]):
        name, content = original.relative_to(source).as_posix(), original.read_bytes()
        copy = folder / name
        if copy.is_file() and copy.read_bytes() == content:
            continue
        if os.path.lexists(copy) and not is_ours(copy):
            kept.append(name)
            continue
        with writing(copy) as file:
            file.write(content)
        copied.append(name)
    return Copied(folder, copied, kept)
