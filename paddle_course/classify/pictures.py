"""From a picture of any size to a network's input, plain or augmented."""

import random
import threading
from dataclasses import dataclass

import cv2
import numpy as np
from PIL import Image

from paddle_course.data.digits.extract import WORKING_SIDE, extract_digit
from paddle_course.data.pictures import transforms as T
from paddle_course.data.pictures.image_folder import ImageFolder

_global_random = threading.Lock()


@dataclass(frozen=True)
class Preparation:
    """What is done to every picture. It is saved with the model."""

    side: int
    channels: int
    style: str = "photo"
    """Or "crop", the course's way with a photo; or "digit" or "on black", to make a user's picture
    like MNIST's or Fashion-MNIST's."""

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.channels, self.side, self.side

    @property
    def reading_side(self) -> int:
        return WORKING_SIDE if self.style == "digit" else max(3 * self.side // 2, 168)

    def __call__(self, picture: np.ndarray, name: str = "") -> np.ndarray:
        """[H,W,3] to [side,side,channels] uint8. A photo is squeezed, so nothing is lost."""
        if self.style == "digit":
            return np.rint(255 * extract_digit(picture, name)).astype(np.uint8)[..., None]
        if self.style == "crop":
            steps = [_resize(self.side), T.CenterCrop(self.side)]
            picture = np.array(T.Compose(steps)(Image.fromarray(picture)))
        if self.channels == 1:
            picture = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
        if self.style == "on black":
            if np.median(picture[[0, 0, -1, -1], [0, -1, 0, -1]]) > 127:
                picture = 255 - picture
            margins = (max(picture.shape) - np.array(picture.shape)) // 2
            picture = np.pad(picture, margins[:, None])
        method = cv2.INTER_AREA if min(picture.shape[:2]) > self.side else cv2.INTER_LINEAR
        return np.atleast_3d(cv2.resize(picture, (self.side, self.side), interpolation=method))


def augment(pictures: np.ndarray, rng: np.random.Generator, zoom: bool, flip: bool) -> np.ndarray:
    """[N,S,S,C] as if taken again (closer, shifted, turned, in other light), or mirrored."""
    augmented = pictures.copy()
    side = pictures.shape[1]
    for picture in augmented if zoom else ():
        scale = rng.uniform(0.95, 1.3)
        move = cv2.getRotationMatrix2D((side / 2, side / 2), rng.uniform(-10, 10), scale)
        move[:, 2] += rng.uniform(-0.5, 0.5, 2) * side * max(scale - 1, 0.1)
        moved = cv2.warpAffine(picture, move, (side, side), borderMode=cv2.BORDER_REFLECT)
        picture[:] = np.atleast_3d(cv2.convertScaleAbs(moved, alpha=rng.uniform(0.85, 1.15)))
    if flip:
        mirrored = rng.random(len(augmented)) < 0.5
        augmented[mirrored] = augmented[mirrored, :, ::-1]
    return augmented


def course_transform(preparation: Preparation) -> T.Compose:
    """The course's Resize(256), RandomCrop(224), flip and ToTensor, scaled to the input's side.

    Its last step, Normalize, is `--pixels imagenet`, so that testing and inference get it too.
    """
    side = preparation.side
    grey = [lambda image: image.convert("L")] if preparation.channels == 1 else []
    return T.Compose(
        [_resize(side), T.RandomCrop(side), T.RandomHorizontalFlip(), *grey, T.ToTensor()]
    )


def transformed(folder: ImageFolder, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Paddle's transforms draw from Python's one generator, so threads take turns, and seed it."""
    with _global_random:
        random.seed(int(rng.integers(2**32)))
        return folder.batch(rows)[0]


def _resize(side: int) -> T.Resize:
    return T.Resize(round(side * 256 / 224))
