"""Linear regression, ŷ = X w + b, twice: with nothing hidden, and then with Paddle's parts."""

from collections.abc import Callable

import numpy as np

from paddle_course import F, Tensor, nn, paddle
from paddle_course.linear.data import data_iter
from paddle_course.optimizers import Optimizer
from paddle_course.report.history import History
from paddle_course.training import Loss, require_finite


def squared_loss(predicted: Tensor, y: Tensor) -> Tensor:
    """l = ½ (ŷ - y)² for each example. The reshape keeps [N,1] - [N] from becoming [N,N]."""
    return (predicted - y.reshape(predicted.shape)).square() / 2


def gradient(x: Tensor, predicted: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
    """Of the batch's mean loss: ∂/∂w = Xᵀ(ŷ - y) / |B|, and ∂/∂b = Σ(ŷ - y) / |B|."""
    error = predicted - y.reshape(predicted.shape)  # [B,1]
    return x.T @ error / len(x), error.mean(axis=0)


def train_by_hand(
    features: np.ndarray,
    labels: np.ndarray,
    learning_rate: float = 0.03,
    batch_size: int = 10,
    epochs: int = 3,
) -> np.ndarray:
    """Minibatch SGD from zero. Returns (w..., b) before each step and after the last: [S+1,D+1]."""
    w = paddle.zeros([features.shape[1], 1], str(features.dtype))
    b = paddle.zeros([1], w.dtype)
    path = [np.append(w, b)]
    for _ in range(epochs):
        for x, y in data_iter(batch_size, features, labels):
            predicted = x @ w + b  # ŷ = X w + b   [B,1]
            require_finite(squared_loss(predicted, y).mean().item(), len(path) - 1, learning_rate)
            w_gradient, b_gradient = gradient(x, predicted, y)
            w = w - learning_rate * w_gradient  # w ← w - η ∂L/∂w
            b = b - learning_rate * b_gradient  # b ← b - η ∂L/∂b
            path.append(np.append(w, b))
    return np.array(path)


class LinearNet(nn.Layer):
    def __init__(self, n_feature: int, dtype: str = "float32") -> None:
        super().__init__()
        self.linear = nn.Linear(n_feature, 1, weight_attr=nn.initializer.Normal(std=0.01))
        self.to(dtype=dtype)

    def forward(self, x: Tensor) -> Tensor:
        return self.linear(x)  # ŷ = X w + b   [N,D] -> [N,1]


def train_with_layers(
    features: np.ndarray,
    labels: np.ndarray,
    learning_rate: float = 0.03,
    batch_size: int = 10,
    epochs: int = 3,
    loss_fn: Loss = F.mse_loss,
    optimizer_class: Callable[..., Optimizer] = paddle.optimizer.SGD,
) -> tuple[LinearNet, History]:
    """`mse_loss` has no ½, so at one learning rate these steps are twice those made by hand."""
    dataset = paddle.io.TensorDataset([features, labels.reshape(-1, 1)])
    loader = paddle.io.DataLoader(dataset, batch_size=batch_size, shuffle=True)
    if batch_size >= len(features):  # one batch: collating its rows anew each epoch would be slow
        loader = [[paddle.to_tensor(part) for part in dataset.tensors]]
    net = LinearNet(features.shape[1], str(features.dtype))
    optimizer = optimizer_class(learning_rate, parameters=net.parameters())
    history = History()
    for _ in range(epochs):
        for x, y in loader:
            loss = loss_fn(net(x), y)  # L = mean((ŷ - y)²)
            require_finite(loss.item(), history.steps, learning_rate)
            loss.backward()  # autograd finds ∂L/∂w and ∂L/∂b
            optimizer.step()  # w ← w - η ∂L/∂w, and the same for b
            optimizer.clear_grad()
            history.add_step(loss.item() / 2 if loss_fn is F.mse_loss else loss.item(), len(x))
        history.end_epoch({})
    return net, history
