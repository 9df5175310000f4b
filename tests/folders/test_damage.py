"""Seeded damage to a list or a label file gives a result or a CourseError, and both occur."""

import json
from pathlib import Path

import numpy as np
import pytest
from labelled import write
from PIL import Image

from paddle_course import CourseError
from paddle_course.data.boxes.dataset import read_dataset
from paddle_course.data.pictures.folders import read_classes

SPLINTERS = [*"\n\t ,;:\"'[]{}/\\-~*²", "..", "1e999", "9" * 300, "null", ""]
SHAPE = {"label": "x", "shape_type": "circle", "points": [[4, 4], [6, 5]]}
FILES = {
    "labels.csv": (read_classes, "id,size,label\n0.jpg,5,a\n1.jpg,6,b\n"),
    "train_list.txt": (read_classes, "images/0.jpg 0\nimages/1.jpg 1\nimages/1.jpg 1\n"),
    "0.json": (read_dataset, json.dumps({"shapes": [SHAPE], "imageWidth": 9, "imageHeight": 9})),
    "data.yaml": (lambda d: read_dataset(f"{d}/data.yaml"), "path: .\ntrain: [images]\nnames: [a]"),
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", FILES)
def test_damage(name):
    read, clean = FILES[name]
    write(Path("d/labels.txt"), "a\nb")
    Path("d/images").mkdir()
    if name == "data.yaml":
        write(Path("d/labels/0.txt"), "0 .5 .5 .2 .2")
    for number in range(2):
        Image.new("RGB", (9, 9)).save(f"d/images/{number}.jpg")
    rng, outcomes = np.random.default_rng(0), set()
    for _ in range(150):
        start = rng.integers(len(clean))
        splinter, end = rng.choice(SPLINTERS), start + rng.choice([0, 1, 3, 99])
        write(Path("d", name), clean[:start] + splinter + clean[end:])
        try:
            outcomes.add(bool(read("d").classes))
        except CourseError:
            outcomes.add("refused")
    assert outcomes == {True, "refused"}
