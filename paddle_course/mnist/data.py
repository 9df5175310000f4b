"""The course's data functions."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from paddle_course.data.digits.extract import WORKING_SIDE, extract_digit
from paddle_course.data.digits.mnist_files import Examples, read_mnist, read_mnist_test, write_json
from paddle_course.data.pictures.images import read_picture
from paddle_course.errors import CourseError
from paddle_course.files import PathLike, user_path
from paddle_course.report.results import Result

SHAPE = (1, 28, 28)


def norm_img(images: Any) -> Any:
    """[N,28,28] in 0-255 to float32 [N,1,28,28] in 0-1. An array or a tensor stays one."""
    if not hasattr(images, "astype"):
        images = np.asarray(images)
    if tuple(images.shape[1:]) not in ((28, 28), (1, 28, 28), (784,)):
        raise CourseError(f"norm_img takes the shape [N, 28, 28], not {list(images.shape)}.")
    return images.astype("float32").reshape([-1, 1, 28, 28]) / 255


def load_image(path: Any) -> np.ndarray:
    """A picture of a digit as float32 [1,1,28,28] in 0-1, light ink on black."""
    return extract_digit(read_picture(path, WORKING_SIDE), str(path))[None, None]


def load_digits(mode: str, data: PathLike | None = None) -> Examples:
    """All the examples of one mode, as arrays."""
    if mode not in ("train", "valid", "eval"):
        raise CourseError(f'The mode must be "train", "valid" or "eval", not {mode!r}.')
    examples = read_mnist_test(data) if mode == "eval" else getattr(read_mnist(data), mode)
    if not len(examples) and mode != "valid":
        raise CourseError(f"{data}: there are no pictures in its {mode} part.")
    if examples.labels.max(initial=0) > 9:
        raise CourseError(f"{data}: it has the label {examples.labels.max()}, and digits are 0-9.")
    return examples


def load_data(
    mode: str = "train", data: PathLike | None = None, batch_size: int = 100, seed: int = 0
) -> Callable[[], Iterator[tuple[np.ndarray, np.ndarray]]]:
    """A function that yields one epoch: images [B,1,28,28] in 0-1 and labels [B,1].

    `mode` is "train", "valid" or "eval". `data` is a mnist.json.gz or a folder of IDX files; by
    default it is the bundled MNIST.
    """
    if batch_size < 1:
        raise CourseError(f"The batch size must be at least 1, not {batch_size}.")
    examples = load_digits(mode, data)
    rng = np.random.default_rng(seed)

    def data_generator() -> Iterator[tuple[np.ndarray, np.ndarray]]:
        # Shuffling happens in here, so that each epoch has new batches.
        order = rng.permutation(len(examples)) if mode == "train" else np.arange(len(examples))
        for start in range(0, len(order), batch_size):
            batch = examples[order[start : start + batch_size]]
            yield norm_img(batch.images), batch.labels[:, None]

    return data_generator


@dataclass(frozen=True, repr=False)
class Exported(Result):
    file: Path
    counts: dict[str, int]

    def __str__(self) -> str:
        return f"Wrote {self.file}: " + ", ".join(f"{n:,} {m}" for m, n in self.counts.items())

    def to_json(self) -> dict[str, Any]:
        return {"file": str(self.file), **self.counts}


def export_json(file: PathLike, overwrite: bool = False) -> Exported:
    """Write the bundled MNIST as the course's mnist.json.gz."""
    path = user_path(file)
    if path.is_dir():
        raise CourseError(f"{path} is a folder. Give a file name, such as mnist.json.gz.")
    if path.exists() and not overwrite:
        raise CourseError(f"{path} exists. Give another name, or replace it with --overwrite.")
    splits = read_mnist()
    write_json(splits, path)
    return Exported(path, {mode: len(part) for mode, part in vars(splits).items()})
