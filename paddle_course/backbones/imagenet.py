"""What the backbones that were trained on ImageNet have in common."""

import numpy as np
import safetensors.numpy

from paddle_course import F, Tensor, nn, paddle
from paddle_course.data.pretrained import pretrained_weights
from paddle_course.options import IMAGENET_MEAN, IMAGENET_STD


class ImageNetBackbone(nn.Layer):
    """From pictures [N,3,H,W] in 0-1 to features at 1/8, 1/16 and 1/32 of their size.

    A frozen weight, one with `stop_gradient`, stays as it is while the others train.
    """

    channels: tuple[int, int, int]
    layer_types: tuple[type[nn.Layer], ...]
    """What it is made of. With any other layer in it, or as a subclass, it is not compiled."""

    def __init__(self) -> None:
        super().__init__()
        statistics = {"mean": IMAGENET_MEAN, "variance": np.square(IMAGENET_STD)}
        for name, values in (statistics | {"scale": np.ones(3), "shift": np.zeros(3)}).items():
            self.register_buffer(name, paddle.to_tensor(values, "float32"), persistable=False)

    def normalize(self, pictures: Tensor) -> Tensor:
        """(x - mean) / std for red, green and blue, as in training: a batch norm that is fixed."""
        return F.batch_norm(pictures, self.mean, self.variance, self.scale, self.shift, epsilon=0.0)

    def freeze(self) -> None:
        for parameter in self.parameters():
            parameter.stop_gradient = True

    def load_imagenet(self, otherwise: str) -> None:
        """Download the weights, once. Offline, the message names the option `otherwise`."""
        raise NotImplementedError


def download_weights(repository: str, otherwise: str) -> dict[str, np.ndarray]:
    return safetensors.numpy.load_file(pretrained_weights(repository, otherwise))
