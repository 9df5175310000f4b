"""Two networks from a scaled row [N,D] to the scaled target [N,1], and a step that suits a line."""

import numpy as np

from paddle_course import F, Tensor, nn, paddle
from paddle_course.ridge import Ridge


class Regressor(nn.Layer):
    """Linear regression. Its loss is the mean squared error, L = mean((ŷ - y)²)."""

    def __init__(self, inputs: int = 13) -> None:
        super().__init__()
        self.fc = nn.Linear(inputs, 1, weight_attr=nn.initializer.Constant(0))
        # Nearly equal columns get large weights of opposite sign: float32 loses their difference.
        self.to(dtype="float64")

    def forward(self, x: Tensor) -> Tensor:
        return self.fc(x.astype("float64"))  # ŷ = x w + b


class MLP(nn.Layer):
    """The course's two-layer network. Without the ReLU, the two layers would be one line again."""

    def __init__(self, inputs: int = 13, hidden: int = 256) -> None:
        super().__init__()
        self.fc1 = nn.Linear(inputs, hidden)
        self.fc2 = nn.Linear(hidden, 1)

    def forward(self, x: Tensor) -> Tensor:
        h = F.relu(self.fc1(x))  # h = max(0, x W1 + b1)   [N,hidden]
        return self.fc2(h)  # ŷ = h W2 + b2   [N,1]


NETWORKS = {"linear": Regressor, "mlp": MLP}


class WhitenedSGD(paddle.optimizer.SGD):
    """SGD for a `Regressor`, as if its inputs were uncorrelated and of variance 1.

    With the inputs' covariance C, a step is w -= η C⁻¹ g. For all the rows and η = ½, that is
    Newton's method, and lands on the best fit at once, however the columns are correlated.
    """

    def __init__(self, model: Regressor, ridge: Ridge, learning_rate: float, decay: float) -> None:
        super().__init__(learning_rate, parameters=model.parameters())
        self.layer, self.ridge, self.decay = model.fc, ridge, decay
        self.whitening = ridge.whitening(decay)  # P, with P Pᵀ = C⁻¹

    def step(self) -> None:
        w, b, mean = self.layer.weight, self.layer.bias, self.ridge.mean[:-1]
        g = w.grad.numpy()[:, 0] + self.decay * self.ridge.s**2 * w.numpy()[:, 0]
        g = self.whitening @ (self.whitening.T @ (g - mean * b.grad.item()))  # about the mean row
        w.grad = paddle.to_tensor(g[:, np.newaxis])
        b.grad = b.grad - float(mean @ g)
        super().step()
