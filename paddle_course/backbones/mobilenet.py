"""MobileNetV4-Conv-Small: Qin et al., 2024, https://arxiv.org/abs/2404.10518.

It is more accurate on ImageNet than ResNet-18, for a tenth of the arithmetic. In the paper a batch
norm follows every convolution. Here each keeps ImageNet's statistics, so it is only a fixed scale
and shift, and `load_imagenet` folds it into its convolution.
"""

import numpy as np

from paddle_course import F, Tensor, nn, paddle
from paddle_course.backbones.imagenet import ImageNetBackbone, download_weights
from paddle_course.runs.weights import set_weights
from paddle_course.speed.frozen import compile_when_frozen

REPOSITORY = "timm/mobilenetv4_conv_small.e2400_r224_in1k"
FINE_TUNING_RATE = 0.025  # a share of the learning rate: large steps would undo what it has learnt


def conv(inputs: int, outputs: int, kernel: int, stride: int = 1, groups: int = 1) -> nn.Conv2D:
    return nn.Conv2D(inputs, outputs, kernel, stride, padding=kernel // 2, groups=groups)


class InvertedBottleneck(nn.Layer):
    """Widen to `middle` channels with a 1x1 convolution, and narrow again with another.

    Neighbouring pixels meet only in depthwise convolutions, which filter each channel alone and
    so cost little. `kernels` are their sizes before and after the widening; 0 leaves one out.
    """

    def __init__(
        self, inputs: int, middle: int, outputs: int, kernels: tuple[int, int], stride: int = 1
    ) -> None:
        super().__init__()
        before, after = kernels
        self.dw_start = conv(inputs, inputs, before, groups=inputs) if before else None
        self.pw_exp = conv(inputs, middle, 1)
        self.dw_mid = conv(middle, middle, after, stride, groups=middle) if after else None
        self.pw_proj = conv(middle, outputs, 1)
        self.has_shortcut = inputs == outputs and stride == 1

    def forward(self, x: Tensor) -> Tensor:
        y = x if self.dw_start is None else self.dw_start(x)
        y = F.relu(self.pw_exp(y))
        if self.dw_mid is not None:
            y = F.relu(self.dw_mid(y))
        y = self.pw_proj(y)
        return x + y if self.has_shortcut else y


class FrozenMobileNetV4(ImageNetBackbone):
    channels = (64, 96, 960)
    layer_types = (nn.Sequential, nn.Conv2D, nn.ReLU, InvertedBottleneck)

    def __init__(self) -> None:
        super().__init__()
        self.to_fine = nn.Sequential(
            *(conv(3, 32, 3, stride=2), nn.ReLU()),
            *(conv(32, 32, 3, stride=2), nn.ReLU(), conv(32, 32, 1), nn.ReLU()),
            *(conv(32, 96, 3, stride=2), nn.ReLU(), conv(96, 64, 1), nn.ReLU()),
        )
        self.to_middle = nn.Sequential(
            InvertedBottleneck(64, 192, 96, (5, 5), stride=2),
            *(InvertedBottleneck(96, 192, 96, (0, 3)) for _ in range(4)),
            InvertedBottleneck(96, 384, 96, (3, 0)),
        )
        self.to_coarse = nn.Sequential(
            InvertedBottleneck(96, 576, 128, (3, 3), stride=2),
            InvertedBottleneck(128, 512, 128, (5, 5)),
            InvertedBottleneck(128, 512, 128, (0, 5)),
            InvertedBottleneck(128, 384, 128, (0, 5)),
            InvertedBottleneck(128, 512, 128, (0, 3)),
            InvertedBottleneck(128, 512, 128, (0, 3)),
        )
        self.widen = conv(128, 960, 1)
        self.freeze()

    @compile_when_frozen()
    def forward(self, pictures: Tensor) -> list[Tensor]:
        fine, middle = self.early_stages(pictures)
        return [fine, middle, self.finish(self.to_coarse(middle))]

    @compile_when_frozen("to_fine", "to_middle")
    def early_stages(self, pictures: Tensor) -> list[Tensor]:
        fine = self.to_fine(self.normalize(pictures))  # [N,64,H/8,W/8]
        return [fine, self.to_middle(fine)]  # [N,96,H/16,W/16]

    def finish(self, x: Tensor) -> Tensor:
        return F.relu(self.widen(x))  # [N,960,H/32,W/32]

    def load_imagenet(self, otherwise: str) -> None:
        saved = download_weights(REPOSITORY, otherwise)
        # The file's (convolution, batch norm) pairs, in the order in which a picture meets them.
        pairs = [("conv_stem", "bn1")]
        for stage in range(5):
            for block in range(6):
                for part in ("", "dw_start.", "pw_exp.", "dw_mid.", "pw_proj."):
                    name = f"blocks.{stage}.{block}.{part}"
                    if f"{name}conv.weight" in saved:
                        pairs.append((f"{name}conv", f"{name}bn" if part else f"{name}bn1"))

        # norm(W·x) = scale · (W·x - mean) + shift = (scale · W)·x + (shift - scale · mean)
        folded = []
        for convolution, norm in pairs:
            scale = saved[f"{norm}.weight"] / np.sqrt(saved[f"{norm}.running_var"] + 1e-5)
            folded.append(scale[:, None, None, None] * saved[f"{convolution}.weight"])
            folded.append(saved[f"{norm}.bias"] - scale * saved[f"{norm}.running_mean"])
        set_weights(self, dict(zip(self.state_dict(), folded, strict=True)), REPOSITORY)


class MobileNetV4ForBoxes(FrozenMobileNetV4):
    """The last 960 channels say what an object is. The 128 before them say better where it ends."""

    channels = (64, 96, 960 + 128)
    layer_types = FrozenMobileNetV4.layer_types

    def unfreeze_last_stage(self) -> None:
        """Fine-tuning: its 1x1 convolutions learn too, since ImageNet did not teach them boxes."""
        for layer in [*self.to_coarse.sublayers(), self.widen]:
            if isinstance(layer, nn.Conv2D) and layer.weight.shape[2:] == [1, 1]:
                layer.weight.stop_gradient = False
                layer.weight.optimize_attr["learning_rate"] = FINE_TUNING_RATE

    def finish(self, x: Tensor) -> Tensor:
        return paddle.concat([F.relu(self.widen(x)), 0.04 * x], axis=1)  # x has far larger values
