"""The course's picture transforms: Paddle's own, with four of them mended.

They take PIL images and [H,W] or [H,W,C] arrays. Call `seed(n)` to make the random ones repeat.
"""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from PIL import Image

from paddle_course import Tensor, paddle
from paddle_course.backend.setup import seed_everything as seed
from paddle_course.errors import CourseError

__all__ = [
    "CenterCrop",
    "Compose",
    "Normalize",
    "Pad",
    "RandomCrop",
    "RandomHorizontalFlip",
    "RandomResizedCrop",
    "RandomSizedCrop",
    "Resize",
    "ToTensor",
    "seed",
]

Picture: TypeAlias = Image.Image | np.ndarray | Tensor

Compose = paddle.vision.transforms.Compose
Pad = paddle.vision.transforms.Pad
RandomCrop = paddle.vision.transforms.RandomCrop
RandomHorizontalFlip = paddle.vision.transforms.RandomHorizontalFlip
RandomResizedCrop = RandomSizedCrop = paddle.vision.transforms.RandomResizedCrop


class Resize(paddle.vision.transforms.Resize):
    """Paddle smooths a PIL image as it shrinks it, and not an array. This smooths both."""

    def _apply_image(self, img: Picture) -> Picture:
        if not isinstance(img, np.ndarray):
            return super()._apply_image(img)
        planes = np.atleast_3d(img if img.dtype == np.uint8 else img.astype(np.float32))
        resize = super()._apply_image
        resized = np.dstack([resize(Image.fromarray(p)) for p in planes.transpose(2, 0, 1)])
        return (resized if img.ndim == 3 else resized[..., 0]).astype(img.dtype)


class CenterCrop(paddle.vision.transforms.CenterCrop):
    """A crop that is larger than the picture gets a black margin. Paddle's returns a corner."""

    def _apply_image(self, img: Picture) -> Picture:
        if isinstance(img, Image.Image):
            height, width = img.height, img.width
        else:
            height, width = img.shape[:2] if isinstance(img, np.ndarray) else img.shape[-2:]
        tall, wide = max(self.size[0] - height, 0), max(self.size[1] - width, 0)
        margins = [wide // 2, tall // 2, wide - wide // 2, tall - tall // 2]
        return super()._apply_image(
            paddle.vision.transforms.pad(img, margins) if tall or wide else img
        )


class ToTensor(paddle.vision.transforms.ToTensor):
    """To float32 [C,H,W] in 0-1. Paddle's scales 8-bit pictures only."""

    def _apply_image(self, img: Picture) -> Tensor:
        array = np.asarray(img)
        if array.dtype.kind in "iu":
            array = array / np.float32(
                65535 if array.dtype == np.uint16 or array.max() > 255 else 255
            )
        return super()._apply_image(array.astype(np.float32))


class Normalize(paddle.vision.transforms.Normalize):
    """(x - mean) / std for each channel. Paddle's turns one channel into three."""

    def __init__(
        self,
        mean: float | Sequence[float] = 0.0,
        std: float | Sequence[float] = 1.0,
        data_format: str = "CHW",
    ) -> None:
        super().__init__(np.ravel(mean).tolist(), np.ravel(std).tolist(), data_format)

    def _apply_image(self, img: Picture) -> Picture:
        shape = () if isinstance(img, Image.Image) else img.shape
        channels = shape[self.data_format.index("C")] if len(shape) > 2 else 1
        if isinstance(img, Image.Image) or not {len(self.mean), len(self.std)} <= {1, channels}:
            raise CourseError(
                "Normalize goes after ToTensor, with one mean or one for each channel."
            )
        return super()._apply_image(img)
