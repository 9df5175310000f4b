"""`fit` with a learner's own model, loss, optimizer and batches."""

import copy

import numpy as np
import pytest

from paddle_course import CourseError, F, fit, nn, paddle

rng = np.random.default_rng(0)
X, Y = rng.normal(size=(50, 1, 8, 12)).astype("float32"), rng.integers(3, size=50)
PAIRS = [(X[k : k + 16], Y[k : k + 16]) for k in range(0, 50, 16)]


def network():
    paddle.seed(0)
    layers = [nn.Conv2D(1, 4, 3), nn.BatchNorm2D(4), nn.ReLU(), nn.MaxPool2D(2), nn.Flatten()]
    return nn.Sequential(*layers, nn.Linear(60, 3))


def mean(outputs, labels):
    return outputs.mean()


def momentum(model):
    schedule = paddle.optimizer.lr.StepDecay(0.05, step_size=3, gamma=0.5)
    return paddle.optimizer.Momentum(schedule, parameters=model.parameters()), schedule


@pytest.mark.filterwarnings("ignore:When training")
@pytest.mark.parametrize(
    "batches",
    [
        lambda: PAIRS,
        lambda: lambda: iter(PAIRS),
        lambda: [(x.astype("float64"), y) for x, y in PAIRS],
        lambda: paddle.io.DataLoader(paddle.io.TensorDataset([X, Y]), batch_size=16),
    ],
    ids=["list", "function", "float64", "DataLoader"],
)
def test_it_is_the_plain_loop(batches):
    model = network()
    plain, losses = copy.deepcopy(model), []
    optimizer, schedule = momentum(plain)
    for x, y in PAIRS * 2:
        loss = F.cross_entropy(plain(paddle.to_tensor(x)), paddle.to_tensor(y))
        loss.backward()
        optimizer.step()
        optimizer.clear_grad()
        schedule.step()
        losses.append(loss.item())
    plain.eval()
    valid_loss = F.cross_entropy(plain(paddle.to_tensor(X)), paddle.to_tensor(Y)).item()

    with paddle.no_grad():  # it trains all the same
        history = fit(model, F.cross_entropy, momentum(model)[0], batches(), 2, batches())
    assert history.losses == pytest.approx(losses, rel=1e-4)
    assert history.epochs[1] == pytest.approx(
        {
            "epoch": 2,
            "loss": np.average(losses[4:], weights=[16, 16, 16, 2]),
            "valid_loss": valid_loss,
        },
        rel=1e-4,
    )
    for name, tensor in plain.state_dict().items():
        np.testing.assert_allclose(model.state_dict()[name].numpy(), tensor.numpy(), atol=1e-5)
    assert all(layer.training for layer in model.sublayers())


def test_reduce_on_plateau_watches_validation():
    model = network()
    schedule = paddle.optimizer.lr.ReduceOnPlateau(0.1, factor=0.5, patience=0)
    optimizer = paddle.optimizer.SGD(schedule, model.parameters())
    fit(model, F.cross_entropy, optimizer, PAIRS, 3, validate=lambda: {"loss": 1.0})
    assert optimizer.get_lr() == pytest.approx(0.025)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"batches": iter(PAIRS), "epochs": 2}, "only once"),
        ({"batches": []}, "no batches"),
        ({"batches": X}, r"must be \(inputs, targets\)"),
        ({"batches": paddle.io.TensorDataset([X, Y])}, "DataLoader"),
        ({"batches": [(X[..., :9], Y)]}, r"network was given float32 \[50, 1, 8, 9\]"),
        ({"batches": [(X, Y + 1)]}, "from 0 to 2"),
        ({"loss": F.mse_loss}, r"float32 \[16, 3\] and the targets int64 \[16\].*one_hot"),
        ({"loss": nn.CrossEntropyLoss}, r"CrossEntropyLoss\(\)"),
        ({"loss": lambda out, y: 0.5}, "must return a tensor"),
        ({"validate": lambda: 0.5}, "named figures"),
        (
            {"batches": [(X[:, 0, 0], Y * 1.0)], "model": nn.Linear(12, 1), "loss": nn.MSELoss()},
            "every output with every target",
        ),
        ({"epochs": 0}, "whole number"),
        ({"optimizer": paddle.optimizer.SGD(0.1, network().parameters())}, "none of this network"),
        ({"loss": lambda out, y: F.cross_entropy(out, y, reduction="none")}, r"\.mean\(\)"),
        ({"loss": lambda out, y: F.cross_entropy(out.detach(), y)}, "no weight"),
        ({"batches": [(X * np.nan, Y)], "model": nn.Linear(12, 1), "loss": mean}, "NaN"),
    ],
)
def test_mistakes_get_a_message(change, message):
    given = {"model": network(), "loss": F.cross_entropy, "batches": PAIRS} | change
    given.setdefault("optimizer", momentum(given["model"])[0])
    with pytest.raises(CourseError, match=message):
        fit(**given)
