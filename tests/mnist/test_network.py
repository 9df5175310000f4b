import numpy as np
import pytest

from paddle_course import F, mnist, paddle


def test_it_is_the_courses_network_and_returns_logits(mnist_run, digits):
    model, x = mnist_run.model, paddle.to_tensor(mnist.norm_img(digits.images[:9]))
    assert sum(parameter.size for parameter in model.parameters()) == 20_350
    features = x
    for conv in (model.conv1, model.conv2):
        features = F.max_pool2d(F.relu(F.conv2d(features, conv.weight, conv.bias, padding=2)), 2)
    logits = model.fc(features.reshape([9, 980]))
    np.testing.assert_allclose(model(x).numpy(), logits.numpy(), atol=1e-4)
    assert mnist_run.metrics.loss < 1.4612  # the least that softmax applied twice allows


def test_the_courses_way_to_save_and_load(mnist_run, small_mnist):
    paddle.save(mnist_run.model.state_dict(), "mnist.pdparams")
    model = mnist.MNIST()
    model.load_dict(paddle.load("mnist.pdparams"))
    assert mnist.evaluate(model, data=small_mnist).loss == mnist_run.metrics.loss


def test_the_ready_model():
    assert mnist.evaluate().accuracy >= 0.995


@pytest.mark.slow
def test_the_default_recipe():
    """One seed's accuracy has a spread of about 0.07 points."""
    accuracies = [mnist.train(seed=seed, threads=2).metrics.accuracy for seed in (1, 2, 3)]
    assert np.mean(accuracies) >= 0.99
    assert min(accuracies) >= 0.988


@pytest.mark.slow
def test_the_course_recipe():
    run = mnist.train(recipe="course", threads=2)
    assert run.history.steps == 2 * 50_000 // 16
    assert run.metrics.accuracy >= 0.985
