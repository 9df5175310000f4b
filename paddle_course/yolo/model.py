"""YOLOv3: Redmon and Farhadi, 2018, https://arxiv.org/abs/1804.02767.

A backbone finds features on three grids, and a head for each grid turns them into predictions.
Layers are made in the order in which Darknet's files store them.
"""

from collections.abc import Sequence

import numpy as np

from paddle_course import Tensor, nn, paddle
from paddle_course.backbones.mobilenet import MobileNetV4ForBoxes
from paddle_course.backbones.resnet import FrozenResNet18
from paddle_course.yolo.own_backbone import feature_channels


class ConvBNLayer(nn.Layer):
    """Convolution, batch norm, leaky ReLU. The batch norm's shift takes the place of a bias."""

    def __init__(self, inputs: int, outputs: int, kernel: int, stride: int = 1) -> None:
        super().__init__()
        self.conv = nn.Conv2D(inputs, outputs, kernel, stride, kernel // 2, bias_attr=False)
        self.norm = nn.BatchNorm2D(outputs)
        self.activation = nn.LeakyReLU(0.1)

    def forward(self, x: Tensor) -> Tensor:
        return self.activation(self.norm(self.conv(x)))


class Residual(nn.Layer):
    """x + f(x). The shortcut lets the gradient reach the early layers of a deep network."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.squeeze = ConvBNLayer(channels, channels // 2, 1)
        self.expand = ConvBNLayer(channels // 2, channels, 3)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.expand(self.squeeze(x))


class Darknet(nn.Layer):
    """Five stages. Each halves the picture, and then has some residual blocks."""

    def __init__(self, stem: int | None, widths: Sequence[int], blocks: Sequence[int]) -> None:
        super().__init__()
        self.channels = tuple(widths[2:])
        self.stem = ConvBNLayer(3, stem, 3) if stem else nn.Identity()
        self.stages = nn.LayerList()
        inputs = stem or 3
        for width, count in zip(widths, blocks, strict=True):
            halving = ConvBNLayer(inputs, width, 3, stride=2)
            self.stages.append(nn.Sequential(halving, *(Residual(width) for _ in range(count))))
            inputs = width

    def forward(self, pictures: Tensor) -> list[Tensor]:
        x, features = self.stem(pictures), []
        for stage in self.stages:
            x = stage(x)
            features.append(x)
        return features[2:]  # at 1/8, 1/16 and 1/32 of the picture's size


class Darknet53(Darknet):
    """52 convolutions; the 53rd is the classifier that it had for ImageNet."""

    def __init__(self) -> None:
        super().__init__(32, widths=(64, 128, 256, 512, 1024), blocks=(1, 2, 8, 8, 4))


class SmallDarknet(Darknet):
    """The same design, with under a hundredth of the work."""

    def __init__(self) -> None:
        super().__init__(None, widths=(12, 24, 48, 96, 128), blocks=(0, 0, 1, 1, 1))


class Head(nn.Layer):
    """Predicts for one grid from the backbone's features, and from what the coarser grid saw."""

    def __init__(self, inputs: int, coarser: int, width: int, pairs: int, classes: int) -> None:
        super().__init__()
        if coarser:
            self.from_coarser = ConvBNLayer(coarser, width, 1)
            self.upsample = nn.Upsample(scale_factor=2)  # each cell becomes 2x2 cells
            inputs += width
        layers = [ConvBNLayer(inputs, width, 1)]
        for _ in range(pairs):
            layers += [ConvBNLayer(width, 2 * width, 3), ConvBNLayer(2 * width, width, 1)]
        self.mix = nn.Sequential(*layers)
        self.tip = ConvBNLayer(width, 2 * width, 3)

        # Three anchors, each with tx, ty, tw, th, objectness and the classes. Few slots hold an
        # object, so objectness starts at sigmoid(-5), under 1%.
        bias = np.zeros((3, 5 + classes), np.float32)
        bias[:, 4] = -5
        small, start = nn.initializer.Normal(std=0.01), nn.initializer.Assign(bias.ravel())
        self.out = nn.Conv2D(2 * width, bias.size, 1, weight_attr=small, bias_attr=start)

    def forward(self, x: Tensor, coarser: Tensor | None = None) -> tuple[Tensor, Tensor]:
        if coarser is not None:
            x = paddle.concat([self.upsample(self.from_coarser(coarser)), x], axis=1)
        route = self.mix(x)  # [N,width,H,W], which the next head gets too
        return self.out(self.tip(route)), route


# name: (the backbone, the widths of the three heads, the pairs of convolutions in each)
BACKBONES: dict[str, tuple[type[nn.Layer], tuple[int, int, int], int]] = {
    "darknet53": (Darknet53, (512, 256, 128), 2),
    "small": (SmallDarknet, (64, 48, 24), 1),
    "mobilenetv4": (MobileNetV4ForBoxes, (96, 48, 32), 1),
    "resnet18": (FrozenResNet18, (96, 48, 24), 1),
}


class YOLOv3(nn.Layer):
    """Pictures [N,3,H,W] in 0-1 to three outputs [N, 3·(5+C), H/s, W/s], for s = 32, 16 and 8.

    `backbone` is a name, or a Layer that gives a list of features at strides 8, 16 and 32.
    """

    def __init__(self, num_classes: int = 80, backbone: str | nn.Layer = "darknet53") -> None:
        super().__init__()
        self.backbone: nn.Layer
        if isinstance(backbone, str):
            make, widths, pairs = BACKBONES[backbone]
            self.backbone = make()
            fine, middle, coarse = self.backbone.channels
        else:
            self.backbone, widths, pairs = backbone, (96, 48, 24), 1
            fine, middle, coarse = feature_channels(backbone)
        self.heads = nn.LayerList()
        self.heads.append(Head(coarse, 0, widths[0], pairs, num_classes))
        self.heads.append(Head(middle, widths[0], widths[1], pairs, num_classes))
        self.heads.append(Head(fine, widths[1], widths[2], pairs, num_classes))

    def forward(self, pictures: Tensor) -> list[Tensor]:
        fine, middle, coarse = self.backbone(pictures)
        for_large, route = self.heads[0](coarse)  # large objects are found on the coarse grid
        for_medium, route = self.heads[1](middle, route)
        for_small, _ = self.heads[2](fine, route)
        return [for_large, for_medium, for_small]
