"""The classifiers. Each turns pictures [N,C,S,S] in 0-1 into logits [N,classes].

The softmax is not in here but in the loss. transfer.py has the pretrained networks.
"""

import itertools
import math

from paddle_course import F, Tensor, nn
from paddle_course.classifier import Shape


class SoftmaxRegression(nn.Layer):
    """One weight for each pixel and class."""

    def __init__(self, shape: Shape = (1, 28, 28), classes: int = 10) -> None:
        super().__init__()
        self.fc = nn.Linear(math.prod(shape), classes, weight_attr=nn.initializer.Normal(std=0.01))

    def forward(self, x: Tensor) -> Tensor:
        return self.fc(x.flatten(1))  # [N,C·S·S] -> [N,classes]: o = x W + b


class MLP(nn.Layer):
    """A multilayer perceptron. Without the ReLU, its two layers would amount to one."""

    def __init__(self, shape: Shape = (1, 28, 28), classes: int = 10) -> None:
        super().__init__()
        self.hidden = nn.Linear(math.prod(shape), 256)
        self.fc = nn.Linear(256, classes)

    def forward(self, x: Tensor) -> Tensor:
        h = F.relu(self.hidden(x.flatten(1)))  # [N,256]: h = max(0, x W₁ + b₁)
        return self.fc(h)  # [N,classes]: o = h W₂ + b₂


class CNN(nn.Layer):
    """Convolutions that halve the picture until it is 7x7 or less, and one more at that size.

    Each is followed by batch normalisation (Ioffe and Szegedy, 2015, arxiv.org/abs/1502.03167),
    which has a bias of its own.
    """

    def __init__(self, shape: Shape = (1, 28, 28), classes: int = 10) -> None:
        super().__init__()
        channels, side, _ = shape
        self.halvings = 1
        while side // 2**self.halvings > 7:
            self.halvings += 1
        # The channels before and after each convolution: 1, 24, 48, 64 for a grey 28x28 picture.
        widths = [channels, *[16] * (self.halvings - 2), 24, 48, 64][: self.halvings + 2]
        self.convs = nn.LayerList(
            nn.Conv2D(a, b, 3, padding=1, bias_attr=False) for a, b in itertools.pairwise(widths)
        )
        self.pool = nn.MaxPool2D(2)
        self.norms = nn.LayerList(nn.BatchNorm2D(width) for width in widths[1:])
        self.hidden = nn.Linear(widths[-1] * (side // 2**self.halvings) ** 2, 96)
        self.fc = nn.Linear(96, classes)

    def forward(self, x: Tensor) -> Tensor:
        for depth in range(self.halvings + 1):  # [N,1,28,28] -> [N,24,14,14] -> ... [N,64,7,7]
            x = self.convs[depth](x)
            if depth < self.halvings:
                x = self.pool(x)
            x = F.relu(self.norms[depth](x))
        return self.fc(F.relu(self.hidden(x.flatten(1))))  # [N,96] -> [N,classes]
