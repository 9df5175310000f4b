"""The YOLO lesson, and Ultralytics beside it: python benchmarks/yolo.py [PART...]

`scratch` needs ULTRALYTICS_PYTHON, the Python of a venv of its own that has ultralytics.
"""

import os
import shutil
from pathlib import Path

from harness import PEERS, main, measuring_data, ours, python, show

from paddle_course.data.boxes.dataset import read_dataset
from paddle_course.yolo import xyxy_to_xywh

SCORES = ("map50", "map50_95")


def digits() -> None:
    show("yolo train", [ours("yolo", "train")], *SCORES)


def bccd() -> None:
    show("--data bccd", [ours("yolo", "train", "--data", measuring_data("bccd"))], *SCORES)


def raccoon() -> None:
    show("--data raccoon", [ours("yolo", "train", "--data", measuring_data("raccoon"))], *SCORES)


def scratch() -> None:
    """From random weights to mAP50 0.85 on BCCD. The peer gets about twice our time."""
    options = ("--backbone", "small", "--size", 256, "--epochs", 8)
    timing = ours("yolo", "train", "--data", measuring_data("bccd"), *options)
    time = show("BCCD, --backbone small", [timing], *SCORES)

    dataset = read_dataset(measuring_data("bccd"))
    for picture in dataset.pictures:
        folder = Path("bccd", "test" if picture.split == "test" else "train")
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copy(picture.file, folder)
        rows = zip(picture.names, xyxy_to_xywh(picture.boxes) / (picture.size * 2), strict=True)
        lines = [" ".join(map(str, [dataset.classes.index(name), *box])) for name, box in rows]
        (folder / f"{picture.file.stem}.txt").write_text("\n".join(lines))
    Path("bccd.yaml").write_text(
        f"path: {Path.cwd()}/bccd\ntrain: train\nval: test\nnames: {dataset.classes}"
    )
    for size in os.environ.get("ULTRALYTICS_SIZES", "192 256 320").split():
        arguments = (PEERS / "yolo_ultralytics.py", size, 2 * time)
        theirs = python(*arguments, interpreter=os.environ["ULTRALYTICS_PYTHON"])
        show(f"Ultralytics YOLOv8n, {size} px", [theirs], *SCORES, "epochs", ours=time)


def longer() -> None:
    options = ("--data", measuring_data("bccd"), "--size", 512, "--epochs", 50)
    show("--data bccd --size 512 --epochs 50", [ours("yolo", "train", *options)], *SCORES)


if __name__ == "__main__":
    main(digits, bccd, raccoon, longer, scratch)
