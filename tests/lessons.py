"""A small data set for every lesson, with names that would break a figure, a page or a formula."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from labelled import examples, voc_object, write

AWKWARD = ["=1+1", "$\\nosuch{$", '<b>"it\'s"']


@dataclass(frozen=True)
class Lesson:
    name: str
    data: Path
    options: list[str]
    """With them, it trains in a moment."""
    question: str
    """Something for `infer`."""

    @property
    def train(self):
        return [self.name, "train", "--data", str(self.data), *self.options]


def write_lessons(root, idx_folder):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(60, 3)), columns=AWKWARD)
    table.to_csv(root / "表 1.csv", index=False)
    lines = (" ".join(random.choice(["one", "two", "three", "four"], 9)) for _ in range(600))
    (root / "文 1.txt").write_text("\n".join(lines))
    for number, (_, picture, objects) in enumerate(examples(12)):
        stem = f"{AWKWARD[number % 3]} {number}"
        names = [name.replace("<", "&lt;") for name in AWKWARD]
        body = "".join(voc_object(names[label], box) for label, *box in objects)
        write(root / "boxes" / f"{stem}.xml", f"<annotation>{body}</annotation>")
        (root / "classes" / AWKWARD[number % 3]).mkdir(parents=True, exist_ok=True)
        for folder in ("boxes", f"classes/{AWKWARD[number % 3]}"):
            picture.save(root / folder / f"{stem}.png")
    digit = root / f"{AWKWARD[1]} {AWKWARD[2]}.png"
    digit.write_bytes((Path(__file__).parent / "format-1/two.png").read_bytes())
    rows = {
        "linear": (root / "表 1.csv", "", root / "表 1.csv"),
        "housing": (root / "表 1.csv", "", root / "表 1.csv"),
        "classify": (root / "classes", "--net cnn --size 16 --batch-size 4", digit),
        "mnist": (idx_folder, "--batch-size 32", digit),
        "yolo": (root / "boxes", "--backbone small --size 64 --batch-size 4", digit),
        "word2vec": (root / "文 1.txt", "--dim 8 --sample 0", "two"),
    }
    return {
        name: Lesson(name, data, ["--epochs", "2", *options.split()], str(question))
        for name, (data, options, question) in rows.items()
    }
