"""The course's three networks. Each turns pictures [N,1,28,28] in 0-1 into logits [N,10].

None ends in a softmax: `cross_entropy` applies it, and must not get it twice.
"""

from paddle_course import Tensor, nn


class MNIST(nn.Layer):
    """Two convolutions find features, and a dense layer classifies them: 20,350 parameters.

    It is a small LeNet (LeCun et al., 1998, "Gradient-based learning applied to document
    recognition").
    """

    def __init__(self) -> None:
        super().__init__()
        # A side of s pixels becomes s + 2 · padding - kernel_size + 1, so these keep the size.
        self.conv1 = nn.Conv2D(in_channels=1, out_channels=20, kernel_size=5, padding=2)
        self.relu = nn.ReLU()
        self.max_pool1 = nn.MaxPool2D(kernel_size=2, stride=2)
        self.conv2 = nn.Conv2D(in_channels=20, out_channels=20, kernel_size=5, padding=2)
        self.max_pool2 = nn.MaxPool2D(kernel_size=2, stride=2)
        self.fc = nn.Linear(in_features=20 * 7 * 7, out_features=10)

    def forward(self, x: Tensor) -> Tensor:
        x = self.relu(self.conv1(x))  # [N,20,28,28]: max(0, kernel * x + bias)
        x = self.max_pool1(x)  # [N,20,14,14]: the largest of each 2x2
        x = self.relu(self.conv2(x))  # [N,20,14,14]
        x = self.max_pool2(x)  # [N,20,7,7]
        return self.fc(x.flatten(1))  # [N,980] -> [N,10]: x W + b


class MLP(nn.Sequential):
    """Two dense layers. They see 784 numbers, and do not know which pixels are neighbours."""

    def __init__(self) -> None:
        super().__init__(nn.Flatten(), nn.Linear(784, 256), nn.ReLU(), nn.Linear(256, 10))


class SoftmaxRegression(nn.Sequential):
    """One dense layer: a weight for each pixel and digit."""

    def __init__(self) -> None:
        super().__init__(nn.Flatten(), nn.Linear(784, 10))


NETWORKS = {"cnn": MNIST, "mlp": MLP, "softmax": SoftmaxRegression}
