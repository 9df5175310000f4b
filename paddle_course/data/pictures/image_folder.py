"""The course's ImageFolder, and batches of it."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np
from PIL import Image

from paddle_course import Tensor, paddle
from paddle_course.data.pictures.folders import read_classes
from paddle_course.data.pictures.images import read_picture
from paddle_course.data.pictures.reading import read_each
from paddle_course.errors import CourseError
from paddle_course.files import PathLike

Transform = Callable[[Image.Image], Image.Image | np.ndarray | Tensor]


class ImageFolder(paddle.io.Dataset):
    """A folder of classes as a data set of (picture, class number).

    `transform` gets an upright RGB PIL image. What is still a PIL image after it becomes an array.
    If the folder has splits, `split` chooses one. Broken pictures are named and left out at once.
    """

    def __init__(
        self,
        root: PathLike,
        transform: Transform | None = None,
        target_transform: Callable[[int], object] | None = None,
        split: Literal["train", "valid", "test"] | None = None,
        encoding: str | None = None,
    ) -> None:
        folder = read_classes(root, encoding)
        splits = sorted({own for own in folder.splits if own})
        if (split and split not in splits) or (not split and len(splits) > 1):
            raise CourseError(f"{root}: `split=` must be one of its splits, which are {splits}.")
        rows = zip(folder.files, folder.labels, folder.splits, strict=True)
        named = {file: name for file, name, own in rows if split in (None, own)}
        classes = [*folder.classes, *sorted({*named.values()} - {*folder.classes})]
        is_readable = read_each(list(named), lambda *_: None, longest_side=32)
        files = [file for file, readable in zip(named, is_readable, strict=True) if readable]
        self._fill(files, [classes.index(named[file]) for file in files], classes)
        self.root, self.transform, self.target_transform = folder.root, transform, target_transform

    @classmethod
    def of(
        cls,
        files: Sequence[Path],
        labels: Sequence[int] | np.ndarray,
        classes: list[str],
        transform: Transform | None = None,
    ) -> "ImageFolder":
        """Of pictures that are chosen already, such as a training part."""
        folder = cls.__new__(cls)
        folder._fill(files, [int(label) for label in labels], classes)
        folder.transform, folder.target_transform = transform, None
        return folder

    def _fill(self, files: Sequence[Path], labels: list[int], classes: list[str]) -> None:
        self.classes = classes
        self.class_to_idx = {name: index for index, name in enumerate(classes)}
        self.imgs = list(zip(map(str, files), labels, strict=True))

    def __len__(self) -> int:
        return len(self.imgs)

    def __getitem__(self, index: int) -> tuple[np.ndarray | Tensor, object]:
        file, target = self.imgs[index]
        image = Image.fromarray(read_picture(file))
        try:
            picture = self.transform(image) if self.transform else image
        except Exception as error:
            size = f"{image.width}x{image.height}"
            raise CourseError(f"{file} ({size}): the transform failed: {error}") from error
        if isinstance(picture, Image.Image):
            picture = np.array(picture)
        return picture, self.target_transform(target) if self.target_transform else target

    def batch(self, rows: Sequence[int] | np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """These pictures in one array, and their labels in another."""
        items = [self[row] for row in rows]
        pictures = [np.asarray(picture) for picture, _ in items]
        for row, picture in zip(rows, pictures, strict=True):
            if picture.shape != pictures[0].shape:
                raise CourseError(
                    f"{self.imgs[row][0]} has the shape {list(picture.shape)}, but "
                    f"{self.imgs[rows[0]][0]} has {list(pictures[0].shape)}. A batch needs one "
                    "shape: end the transform with a fixed size, such as Resize((224, 224))."
                )
        return np.stack(pictures), np.array([label for _, label in items])

    def batches(self, batch_size: int, shuffle: bool = False, seed: int = 0) -> "FolderBatches":
        """Like Paddle's DataLoader, which hangs where this raises an error."""
        if batch_size < 1:
            raise CourseError(f"batch_size must be 1 or more, not {batch_size}.")
        return FolderBatches(self, batch_size, np.random.default_rng(seed) if shuffle else None)


@dataclass(frozen=True)
class FolderBatches:
    """Each loop over it is one epoch of (pictures, labels), shuffled anew if it has an `rng`."""

    folder: ImageFolder
    batch_size: int
    rng: np.random.Generator | None = field(repr=False)

    def __len__(self) -> int:
        return math.ceil(len(self.folder) / self.batch_size)

    def __iter__(self) -> Iterator[tuple[Tensor, Tensor]]:
        count = len(self.folder)
        order = self.rng.permutation(count) if self.rng else np.arange(count)
        for start in range(0, count, self.batch_size):
            pictures, labels = self.folder.batch(order[start : start + self.batch_size])
            yield paddle.to_tensor(pictures), paddle.to_tensor(labels)
