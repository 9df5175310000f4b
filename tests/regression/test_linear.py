from pathlib import Path

import numpy as np
import pytest

from paddle_course import CourseError, housing, linear, paddle
from paddle_course.housing import COURSE_TABLE


@pytest.mark.parametrize("seed", range(3))
def test_both_ways_recover_the_line(seed):
    run = linear.train(seed=seed)
    for found in ([*run.metrics.weights, run.metrics.bias], run.metrics.by_hand):
        np.testing.assert_allclose(found, [2, -3.4, 4.2], atol=0.01)
    assert run.metrics.loss == pytest.approx(0.01**2 / 2, rel=0.4)  # half the noise's variance
    assert linear.train(seed=seed).to_json() == run.to_json()


@pytest.mark.parametrize("shape", [[7, 1], [7]])
def test_the_gradient_by_hand_is_autograds(shape):
    paddle.seed(1)
    x, y, w, b = (paddle.randn(size) for size in ([7, 3], shape, [3, 1], [1]))
    w.stop_gradient = b.stop_gradient = False
    loss = linear.squared_loss(x @ w + b, y)
    errors = (x @ w + b).numpy().ravel() - y.numpy().ravel()
    np.testing.assert_allclose(loss.numpy(), errors[:, None] ** 2 / 2, rtol=1e-6)  # not [N,N]
    expected = paddle.grad(loss.mean(), [w, b])
    for ours, autograds in zip(linear.gradient(x, x @ w + b, y), expected, strict=True):
        np.testing.assert_allclose(ours.numpy(), autograds.numpy(), atol=1e-6)


def test_data_iter_shuffles_keeps_pairs_and_ends_short():
    paddle.seed(0)
    x = np.arange(23.0)
    first, second = (list(linear.data_iter(10, x, 2 * x)) for _ in range(2))
    assert [len(features) for features, _ in first] == [10, 10, 3]
    features, labels = (paddle.concat(part).numpy() for part in zip(*first, strict=True))
    assert sorted(features) == list(x)
    assert list(labels) == list(2 * features)
    assert first[0][0].tolist() != second[0][0].tolist()


def test_too_high_a_rate_is_named():
    with pytest.raises(CourseError, match="learning rate"):
        linear.train(learning_rate=5)


def test_the_commands(cli):
    trained = cli("linear", "train", "--json").json
    assert {"curves.png", "descent.png", "fit.png"} < {
        p.name for p in Path(trained["model"]).iterdir()
    }
    assert cli("linear", "eval", "--json").json["loss"] == trained["loss"]
    Path("points.csv").write_text("a,b\n1,-2\n0,0\n")
    for inputs, expected in (
        (["1", "-2"], [13]),
        (["1,-2", "0 0"], [13, 4.2]),
        (["points.csv"], [13, 4.2]),
    ):
        answers = cli("linear", "infer", *inputs, "--json").json
        np.testing.assert_allclose([a["prediction"] for a in answers], expected, atol=0.02)
    assert "needs 2" in cli("linear", "infer", "1,2,3,4").err


def test_a_badly_scaled_table_of_ones_own():
    x = np.random.default_rng(0).normal([5000, 0], [800, 0.001], (50, 2))
    np.savetxt("table.txt", np.column_stack([x, x @ [0.5, 3000] - 7]))
    run = linear.train(data="table.txt", out="run")
    np.testing.assert_allclose(run.metrics.by_hand, [0.5, 3000, -7], rtol=1e-3)
    assert linear.infer([4000, 0.001], model="run").prediction == pytest.approx(1996)
    assert linear.evaluate("run").to_json() == run.metrics.to_json()


@pytest.mark.parametrize("batch_size", [10, 100])
def test_a_table_in_small_batches(batch_size):
    best = linear.train(data=COURSE_TABLE).metrics.loss
    assert linear.train(data=COURSE_TABLE, batch_size=batch_size).metrics.loss < 1.15 * best


def test_many_inputs_get_the_weight_decay_that_housing_gives_them():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(60, 40))
    np.savetxt("table.txt", np.column_stack([x, x @ rng.normal(size=40) + rng.normal(0, 4, 60)]))
    ours, ridge = linear.train(data="table.txt"), housing.train(data="table.txt")
    assert ours.config["weight_decay"] == ridge.config["weight_decay"] > 0
    np.testing.assert_allclose(ours.metrics.weights, [*ridge.metrics.weights.values()], atol=0.02)


@pytest.mark.parametrize("optimizer", ["momentum", "adagrad", "adam"])
def test_other_optimizers_find_the_line(optimizer):
    run = linear.train(optimizer=optimizer, out="run")
    np.testing.assert_allclose(run.metrics.weights, [2, -3.4], atol=0.02)
    assert linear.load("run").config["optimizer"] == optimizer
