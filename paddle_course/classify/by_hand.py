"""Softmax, cross-entropy and the activations, written out. Paddle's own give the same."""

from paddle_course import Tensor, nn, paddle


def log_softmax(logits: Tensor) -> Tensor:
    """log(exp(oₖ) / Σ exp(oᵢ)). Taking the largest off changes nothing, and exp cannot overflow."""
    shifted = logits - logits.max(axis=-1, keepdim=True).detach()
    return shifted - shifted.exp().sum(axis=-1, keepdim=True).log()


def softmax(logits: Tensor) -> Tensor:
    """Logits [N,C] to probabilities [N,C]."""
    return log_softmax(logits).exp()


def cross_entropy(logits: Tensor, labels: Tensor) -> Tensor:
    """The mean of -log ŷ for the true class. From logits, as ŷ itself may round to 0."""
    return -log_softmax(logits).take_along_axis(labels.reshape([-1, 1]), axis=1).mean()


def relu(x: Tensor) -> Tensor:
    """max(x, 0)"""
    return paddle.maximum(x, paddle.zeros_like(x))


def sigmoid(x: Tensor) -> Tensor:
    """1 / (1 + exp(-x)), which is the softmax of x against 0."""
    return softmax(paddle.stack([x, paddle.zeros_like(x)], axis=-1))[..., 0]


def tanh(x: Tensor) -> Tensor:
    """(1 - exp(-2x)) / (1 + exp(-2x))"""
    return 2 * sigmoid(2 * x) - 1


def merge_linear(first: nn.Linear, second: nn.Linear) -> nn.Linear:
    """The one layer that does the work of both: (x W₁ + b₁) W₂ + b₂ = x (W₁ W₂) + (b₁ W₂ + b₂).

    This is why depth needs an activation between the layers.
    """
    merged = nn.Linear(first.weight.shape[0], second.weight.shape[1])
    merged.weight.set_value(first.weight @ second.weight)
    merged.bias.set_value(first.bias @ second.weight + second.bias)
    return merged
