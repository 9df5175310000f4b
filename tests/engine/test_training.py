from pathlib import Path

import numpy as np
import pytest

from paddle_course import CourseError, mnist, nn, paddle
from paddle_course.data.batches import Batches
from paddle_course.inference.batches import predict
from paddle_course.report.history import History
from paddle_course.runs import checkpoint as resume
from paddle_course.runs.weights import as_arrays


def same_weights(a, b):
    a, b = as_arrays(a.model.state_dict()), as_arrays(b.model.state_dict())
    return all(np.array_equal(a[name], b[name]) for name in a)


def test_the_seed_and_the_threads_decide_the_weights(small_mnist):
    first, again, other = (
        mnist.train(data=small_mnist, seed=seed, threads=3, augment=True) for seed in (1, 1, 2)
    )
    assert same_weights(first, again)
    assert not same_weights(first, other)
    assert not list(Path().iterdir())  # nothing is saved without out=


def test_predict_leaves_training_as_it_was():
    model, x = nn.Linear(2, 1), np.arange(600, dtype="float32").reshape(300, 2)
    outputs = predict(model, x.__getitem__, len(x), batch_size=7)
    np.testing.assert_allclose(outputs, x @ model.weight.numpy() + model.bias.numpy(), atol=1e-3)
    assert model.training
    assert paddle.is_grad_enabled()


def test_each_epoch_has_every_example_once_in_a_new_order():
    batches = Batches(10, 4, load=None)
    first, second = batches.shuffled(0), batches.shuffled(1)
    assert [len(rows) for rows in first] == [4, 4, 2]
    assert sorted(np.concatenate(first)) == sorted(np.concatenate(second)) == list(range(10))
    assert list(np.concatenate(first)) != list(np.concatenate(second))


def test_an_epochs_loss_is_a_mean_over_examples():
    history = History()
    history.add_step(1.0, 9)
    history.add_step(11.0, 1)
    history.end_epoch({})
    assert history.epochs == [{"epoch": 1, "loss": 2.0}]


@pytest.mark.parametrize("rate", [1e3, 1e6])
def test_a_loss_that_is_not_finite_stops_the_run(small_mnist, rate):
    with pytest.raises(CourseError, match="learning rate is probably too high"):
        mnist.train(data=small_mnist, learning_rate=rate, out="run")
    assert not Path("run").exists()


@pytest.fixture
def interrupt_after(monkeypatch):
    """Press Ctrl-C, once, when that many steps are saved."""
    monkeypatch.setattr(resume, "SECONDS_BETWEEN_SAVES", 0)
    save = resume.Checkpoint.save_if_due

    def arm(steps):
        def save_and_stop(self, history):
            if history.steps == steps:
                self.due = 0
                save(self, history)
                raise KeyboardInterrupt

        monkeypatch.setattr(resume.Checkpoint, "save_if_due", save_and_stop)

    return arm


@pytest.mark.parametrize("steps", [7, 20, 33, 40])  # an epoch has 20
def test_resuming_gives_the_unbroken_result(small_mnist, interrupt_after, steps):
    options = {"data": small_mnist, "epochs": 2, "seed": 5, "augment": True, "threads": 3}
    unbroken = mnist.train(**options)
    interrupt_after(steps)
    with pytest.raises(KeyboardInterrupt):
        mnist.train(**options, out="run")
    resumed = mnist.train(out="run", resume=True)
    assert same_weights(resumed, unbroken)
    assert resumed.history == unbroken.history
    assert not Path("run/resume.safetensors").exists()


def test_an_unfinished_run_is_guarded(cli, digits, write_idx, interrupt_after):
    data = write_idx(Path("data"), digits[:600], digits[600:700])
    interrupt_after(3)
    stopped = cli("mnist", "train", "--data", data)
    assert stopped.code == 130
    assert "--resume" in stopped.err
    assert "unfinished" in cli("mnist", "train", "--out", "runs/mnist/001").err
    assert "unfinished" in cli("mnist", "eval", "--model", "runs/mnist/001").err
    assert "has --epochs 1, not 4" in cli("mnist", "train", "--resume", "--epochs", 4).err
    write_idx(data, digits[1:601], digits[600:700])
    assert "data has changed" in cli("mnist", "train", "--resume").err
    write_idx(data, digits[:600], digits[600:700])
    assert cli("mnist", "train", "--resume", "--json").json["model"] == str(Path("runs/mnist/001"))
