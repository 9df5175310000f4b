import numpy as np
import pytest

from paddle_course import F, classify, nn, paddle


@pytest.mark.parametrize("scale", [1, 1e4])
def test_they_equal_paddles_in_value_and_gradient(scale):
    paddle.seed(0)
    logits, labels = scale * paddle.randn([8, 5], "float64"), paddle.randint(0, 5, [8])
    logits.stop_gradient = False
    if scale == 1:  # at 1e4, Paddle's own stops at a loss of 64 an example
        pairs = [(classify.cross_entropy(logits, labels), F.cross_entropy(logits, labels))]
    else:
        largest = logits.max(axis=1) - logits[paddle.arange(8), labels]
        pairs = [(classify.cross_entropy(logits, labels), largest.mean())]
    pairs += [
        (getattr(classify, n)(logits), getattr(F, n)(logits))
        for n in ("softmax", "relu", "sigmoid", "tanh")
    ]
    for ours, paddles in pairs:
        np.testing.assert_allclose(ours.numpy(), paddles.numpy(), atol=1e-12)
        a, b = (paddle.grad((y * y).sum(), logits)[0].numpy() for y in (ours, paddles))
        np.testing.assert_allclose(a, b, atol=1e-9)


def test_two_linear_layers_are_one_until_an_activation_parts_them():
    paddle.seed(0)
    first, second = (nn.Linear(*s, bias_attr=nn.initializer.Normal()) for s in ((4, 9), (9, 3)))
    x = paddle.randn([6, 4])
    merged = classify.merge_linear(first, second)(x).numpy()
    np.testing.assert_allclose(merged, second(first(x)).numpy(), atol=1e-5)
    assert not np.allclose(merged, second(classify.relu(first(x))).numpy(), atol=0.1)
