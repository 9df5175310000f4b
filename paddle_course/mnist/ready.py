"""The network of the ready model, which comes trained with the package."""

from paddle_course import Tensor, nn

NO_DIGIT, TOUCHING = 10, 11  # the labels after the ten digits


class Reader(nn.Layer):
    """From pictures [N,1,28,28] in 0-1 to logits [N,12]: 0-9, "no digit" and "touching digits"."""

    def __init__(self) -> None:
        super().__init__()
        self.features = nn.Sequential(
            *conv_bn_relu(1, 32, kernel_size=5, stride=2, padding=2),  # [N,32,14,14]
            *conv_bn_relu(32, 32, kernel_size=3, padding=1),
            nn.MaxPool2D(2),  # [N,32,7,7]
            *conv_bn_relu(32, 64, kernel_size=3, padding=1),
            *conv_bn_relu(64, 64, kernel_size=3),  # [N,64,5,5]
            *conv_bn_relu(64, 64, kernel_size=3),  # [N,64,3,3]
        )
        self.fc = nn.Linear(64 * 3 * 3, 12)

    def forward(self, pictures: Tensor) -> Tensor:
        return self.fc(self.features(pictures).flatten(1))


def conv_bn_relu(in_channels: int, out_channels: int, **shape: int) -> list[nn.Layer]:
    conv = nn.Conv2D(in_channels, out_channels, **shape, bias_attr=False)  # batch norm has one
    return [conv, nn.BatchNorm2D(out_channels), nn.ReLU()]
