"""A look at a data set before training: wrong labels are easier to see than to find."""

import warnings
from collections import Counter
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from paddle_course.data.boxes.dataset import read_dataset
from paddle_course.data.boxes.repairs import Repair
from paddle_course.data.boxes.scenes import Scene, decode_parts, decode_pictures
from paddle_course.data.digits.mnist_files import DIGITS
from paddle_course.files import PathLike
from paddle_course.report.results import Result, table
from paddle_course.yolo.data import test_digits

if TYPE_CHECKING:
    from paddle_course.report.figures import Figure

SHOWN = 12


@dataclass(frozen=True, repr=False)
class Check(Result):
    format: str
    images: int
    unlabelled: int
    per_class: dict[str, int]
    splits: dict[str, int]
    repairs: list[Repair]
    notes: list[str]
    examples: list[tuple[str, Scene]]

    @property
    def boxes(self) -> int:
        return sum(self.per_class.values())

    @property
    def classes(self) -> list[str]:
        return list(self.per_class)

    def __str__(self) -> str:
        splits = ", ".join(f"{count:,} {name}" for name, count in self.splits.items())
        lines = [f"{self.format}: {self.images:,} pictures ({splits}), {self.boxes:,} boxes", ""]
        lines += [table(["class", "boxes"], list(self.per_class.items())), ""]
        for kind, count in Counter(repair.kind for repair in self.repairs).items():
            lines.append(f"{count:,} {kind}:")
            own = [repair for repair in self.repairs if repair.kind == kind]
            lines += [f"  {r.file}: {' '.join(f'{x:g}' for x in r.box)}" for r in own[:20]]
            if count > 20:
                lines.append("  ... (--json lists them all)")
        if not self.repairs:
            lines.append("No box needed repair.")
        return "\n".join([*lines, *self.notes])

    def to_json(self) -> dict[str, Any]:
        names = (
            "images",
            "unlabelled",
            "boxes",
            "classes",
            "format",
            "per_class",
            "splits",
            "notes",
        )
        repairs = [asdict(repair) for repair in self.repairs]
        return {name: getattr(self, name) for name in names} | {"repairs": repairs}

    def figures(self) -> dict[str, "Figure"]:
        from paddle_course.yolo.drawing import draw_sheet

        pictures = [(s.picture, s.boxes, s.labels, name) for name, s in self.examples]
        return {"labels": draw_sheet(pictures, self.classes, "The labels, as they were read")}


def check(
    data: PathLike | None = None, out: PathLike | None = None, encoding: str | None = None
) -> Check:
    """Count the pictures, boxes and classes, name every repair, and draw a sheet in `out`.

    What could not be trained on is refused here too.
    """
    return (_digit_scenes() if data is None else _folder(data, encoding)).drawn(out)


def _digit_scenes() -> Check:
    scenes = test_digits()
    counts = np.bincount(np.concatenate([scene.labels for scene in scenes])).tolist()
    per_class = dict(zip(DIGITS, counts, strict=True))
    examples = [("", scene) for scene in scenes[:SHOWN]]
    return Check("digit scenes", len(scenes), 0, per_class, {"test": len(scenes)}, [], [], examples)


def _folder(data: PathLike, encoding: str | None) -> Check:
    dataset = read_dataset(data, encoding)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        broken = decode_parts(dataset, size=64, seed=0).broken  # just as training would, but small
    pictures = [picture for picture in dataset.pictures if picture.file not in broken]
    names = Counter(name for picture in pictures for name in picture.names)
    shown = pictures[:: max(1, len(pictures) // SHOWN)][:SHOWN]
    scenes, _, good = decode_pictures(shown, dataset.classes, size=320)
    return Check(
        dataset.format,
        len(pictures),
        dataset.unlabelled,
        {name: names[name] for name in dataset.classes},
        dict(Counter(picture.split or "in no split" for picture in pictures)),
        dataset.repairs,
        [*dataset.notes, *(str(warning.message) for warning in caught)],
        [(shown[index].file.name, scene) for index, scene in zip(good, scenes, strict=True)],
    )
