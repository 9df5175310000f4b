"""The learner's own network, optimizer and loss; load, compare and --start-from."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest

import paddle_course
from paddle_course import CourseError, F, housing, mnist, nn, paddle
from paddle_course.runs.checkpoint import Checkpoint
from paddle_course.runs.networks import output_layers
from paddle_course.runs.weights import as_arrays

SOURCE = """
from paddle import nn
import paddle.nn.functional as F

class Flat(nn.Layer):
    def __init__(self):
        super().__init__()
        self.fc = nn.Linear(784, 10)

    def forward(self, x):
        return self.fc(x)

class Soft(Flat):
    def forward(self, x):
        return F.softmax(self.fc(x))

class Deep(nn.Sequential):
    def __init__(self):
        super().__init__(
            nn.Conv2D(1, 16, 5), nn.BatchNorm2D(16), nn.ReLU(), nn.MaxPool2D(2), nn.Dropout(0.2),
            nn.Flatten(), nn.Linear(16 * 12 * 12, 10),
        )

class Functional(Flat):
    def forward(self, x):
        return self.fc(F.dropout(x, 0.2, training=self.training))

def squared(outputs, labels):
    return F.mse_loss(outputs, F.one_hot(labels, 10))
"""
own = {}
exec(SOURCE, own)
TWO = Path(__file__).parents[1] / "format-1/two.png"


def weights(net):
    return np.concatenate([array.ravel() for array in as_arrays(net.state_dict()).values()])


def test_an_own_network_in_the_shell(cli, small_mnist):
    Path("my 网.py").write_text(SOURCE)
    net = ["--net", "my 网.py:Deep"]
    trained = cli("mnist", "train", "--data", small_mnist, *net, "--epochs", 3, "--json").json
    assert trained["accuracy"] > 0.85
    assert cli("mnist", "eval", *net, "--json").json["loss"] == pytest.approx(trained["loss"])
    assert cli("mnist", "infer", TWO, *net, "--json").json[0]["digit"] == 2
    assert "--net FILE.py:Deep" in cli("mnist", "eval").err
    assert "do not fit" in cli("mnist", "eval", "--net", "my 网.py:Flat").err
    assert "It has: Flat, Soft" in cli("mnist", "eval", "--net", "my 网.py:Absent").err
    assert b"my " not in Path(trained["model"], "model.safetensors").read_bytes()[:3000]


def test_a_softmax_at_the_end_gives_the_right_figures(small_mnist):
    plain = mnist.train(data=small_mnist, net=own["Flat"])
    with pytest.warns(UserWarning, match="ends in a softmax"):
        soft = mnist.train(data=small_mnist, net=own["Soft"])
    assert soft.metrics.loss == pytest.approx(plain.metrics.loss, rel=1e-3)
    assert soft.history.losses == pytest.approx(plain.history.losses, rel=1e-3)
    assert "[N,784] with pixels 0..1" in str(plain)


@pytest.mark.filterwarnings("ignore:Soft ends")
def test_an_own_loss_gets_the_networks_own_outputs(small_mnist):
    sums = []

    def loss(outputs, labels):
        sums.append(outputs.sum(axis=1).mean().item())
        return own["squared"](outputs, labels)

    run = mnist.train(data=small_mnist, net=own["Soft"], loss=loss, epochs=3)
    assert sums == pytest.approx([1] * len(sums), abs=1e-4)
    assert run.history.epochs[-1]["valid_loss"] < 0.05


def test_the_wrong_shape_gets_both_shapes(small_mnist):
    with pytest.raises(CourseError, match=r"(?s)\[N, 1, 28, 28\].*\[N, 10\].*gives \[2, 7\]"):
        mnist.train(data=small_mnist, net=nn.Linear(784, 7))
    with pytest.raises(CourseError, match=r"(?s)\[N, 784\].*100") as caught:
        mnist.train(data=small_mnist, net=nn.Linear(100, 10))
    assert "Traceback" not in str(caught.value)


def test_a_network_that_was_trained_on_other_pixels(cli, small_mnist):
    usual = mnist.train(data=small_mnist, net=own["Flat"])
    other, fc = own["Flat"](), usual.model.fc  # x = (pixels + 1) / 2
    other.fc.weight.set_value(fc.weight / 2)
    other.fc.bias.set_value(fc.bias + fc.weight.sum(axis=0) / 2)
    report = mnist.evaluate(other, small_mnist, pixels="-1..1")
    assert report.loss == pytest.approx(usual.metrics.loss, rel=1e-4)
    assert "pixels -1..1" in str(report)
    trained = cli("mnist", "train", "--data", small_mnist, "--pixels", "-1..1", "--json").json
    assert cli("mnist", "eval", "--json").json["loss"] == trained["loss"]
    assert "BLACK..WHITE" in cli("mnist", "train", "--pixels", "white").err


@pytest.mark.parametrize(
    ("name", "kind"),
    [("sgd", "SGD"), ("momentum", "Momentum"), ("adagrad", "Adagrad"), ("adam", "Adam")],
)
def test_a_named_optimizer_is_paddles(small_mnist, name, kind):
    options = {"data": small_mnist, "recipe": "course", "epochs": 1, "batch_size": 100}
    first, second = own["Flat"](), own["Flat"]()
    second.set_state_dict(first.state_dict())
    named = mnist.train(**options, net=first, optimizer=name, weight_decay=0.1)
    optimizer = getattr(paddle.optimizer, kind)(
        named.config["learning_rate"], parameters=second.parameters(), weight_decay=0.1
    )
    assert mnist.train(**options, net=second, optimizer=optimizer).model is second
    np.testing.assert_array_equal(weights(first), weights(second))
    with pytest.raises(CourseError, match="none of this network's"):
        mnist.train(**options, optimizer=optimizer)


@pytest.mark.parametrize("name", ["Deep", "Functional"])
def test_an_own_network_resumes_exactly(small_mnist, name, monkeypatch):
    options = {"data": small_mnist, "net": own[name], "threads": 2, "optimizer": "momentum"}
    unbroken, save = mnist.train(**options, epochs=2), Checkpoint.save_if_due

    def save_and_stop(self, history):
        if history.steps == 19:  # the next batch is the short one
            save(self, history)
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Checkpoint, "save_if_due", save_and_stop)
        mnist.train(**options, epochs=2, out="run")
    with pytest.raises(CourseError, match=f"your own {name}"):
        mnist.train(out="run", resume=True)
    resumed = mnist.train(out="run", resume=True, net=own[name]())
    np.testing.assert_array_equal(weights(resumed.model), weights(unbroken.model))


def test_load_fills_the_network_and_evaluate_spares_it(small_mnist):
    run, fresh = mnist.train(data=small_mnist, net=own["Flat"](), out="mine"), own["Flat"]()
    before = weights(fresh)
    assert mnist.evaluate("mine", net=fresh).loss == run.metrics.loss
    np.testing.assert_array_equal(weights(fresh), before)
    loaded = mnist.load("mine", net=fresh)
    assert loaded.model is fresh
    np.testing.assert_array_equal(weights(fresh), weights(run.model))
    assert loaded.metrics.accuracy == run.metrics.accuracy
    assert loaded.history.epochs == run.history.epochs


def test_compare(cli, small_mnist):
    mine = mnist.train(data=small_mnist, net=own["Flat"], out="mine")
    mlp = mnist.train(data=small_mnist, net="mlp", optimizer="sgd", out="mlp")
    rows = cli("compare", "mine", "mlp", "--json").json
    assert [(row["run"], row["accuracy"]) for row in rows] == [
        ("mine", mine.metrics.accuracy),
        ("mlp", mlp.metrics.accuracy),
    ]
    assert Path("runs/comparisons/001/comparison.png").exists()
    comparison = paddle_course.compare([mine, mlp], out="table.csv")
    assert comparison.to_json() == rows
    assert "optimizer" in str(comparison)
    assert "epochs" not in str(comparison)
    assert [row["run"] for row in csv.DictReader(Path("table.csv").read_text().splitlines())] == [
        "mine",
        "mlp",
    ]
    figure = paddle_course.compare({"$a": mine, "_b": mlp.history}).figures()["comparison"]
    labels = [text.get_text() for text in figure.legends[0].get_texts()]
    assert [label.partition(": ")[0] for label in labels] == ["$a", "_b"]
    (axes, _) = figure.axes
    assert axes.lines[0].get_ydata() == pytest.approx(mine.history.losses)


def test_start_from(cli, small_mnist):
    first = mnist.train(data=small_mnist, net="mlp", epochs=2, out="first")
    more = cli("mnist", "train", "--start-from", "first", "--learning-rate", 1e-9, "--json").json
    assert more["loss"] == pytest.approx(first.metrics.loss, rel=1e-4)
    assert (more["config"]["net"], more["config"]["data"]) == ("mlp", str(small_mnist))
    before = weights(first.model)
    assert mnist.train(start_from=first).history.losses[0] < first.history.losses[0] / 2
    np.testing.assert_array_equal(weights(first.model), before)
    assert "do not fit" in cli("mnist", "train", "--start-from", "first", "--net", "cnn").err
    assert "first" not in json.dumps(mnist.load(more["model"]).config)


def test_a_run_that_learns_nothing_says_so(small_mnist):
    with pytest.warns(UserWarning, match="no better than chance.*learning rate"):
        mnist.train(data=small_mnist, net="softmax", learning_rate=1e-9, batch_size=16)


def test_the_callers_state_is_left_alone(small_mnist):
    usual = mnist.train(data=small_mnist, net="mlp", out="run")
    paddle.seed(7)
    np.random.seed(7)  # noqa: NPY002
    expected = paddle.rand([1], "float32").item(), np.random.random()  # noqa: NPY002
    paddle.seed(7)
    np.random.seed(7)  # noqa: NPY002
    paddle.set_default_dtype("float64")
    try:
        with paddle.no_grad():
            run = mnist.train(data=small_mnist, net="mlp")
            assert not paddle.is_grad_enabled()
        assert mnist.evaluate("run").loss == usual.metrics.loss
        assert paddle.get_default_dtype() == "float64"
    finally:
        paddle.set_default_dtype("float32")
    assert run.metrics.loss == usual.metrics.loss
    assert (paddle.rand([1]).item(), np.random.random()) == expected  # noqa: NPY002


def test_the_smoothed_loss_is_reported_as_it_is_trained(small_mnist, digits):
    run = mnist.train(data=small_mnist, net="softmax")
    (images, labels), *_ = mnist.load_data("valid", small_mnist, batch_size=999)()
    logits, labels = run.model(paddle.to_tensor(images)), paddle.to_tensor(labels[:, 0])
    expected = F.cross_entropy(logits, labels, label_smoothing=0.05).item()
    assert run.history.epochs[0]["valid_loss"] == pytest.approx(expected, rel=1e-4)


def test_the_courses_forward_asks_for_the_label(small_mnist):
    class Course(own["Flat"]):
        def forward(self, inputs, label):
            x = self.fc(paddle.reshape(inputs, [inputs.shape[0], 784])).squeeze()
            return x if label is None else (x, paddle.metric.accuracy(x, label))

    run = mnist.train(data=small_mnist, net=Course)
    assert run.metrics.loss == pytest.approx(
        mnist.train(data=small_mnist, net=own["Flat"]).metrics.loss
    )
    assert len(mnist.infer(TWO, run).probabilities) == 10


def test_networks_that_would_go_wrong_in_silence(small_mnist):
    class Random(own["Flat"]):
        def forward(self, x):
            return F.dropout(self.fc(x))

    with pytest.warns(UserWarning, match="training=self.training"):
        mnist.evaluate(Random(), small_mnist)
    table_net = nn.Linear(13, 1)
    table_net.register_forward_pre_hook(lambda _, x: F.dropout(x[0]))
    with pytest.warns(UserWarning) as caught:
        housing.train(net=table_net, epochs=1)
    assert "another answer" in str(caught[0].message)
    net = own["Flat"]()
    net.hidden = [nn.Linear(784, 784)]
    with pytest.raises(CourseError, match=r"self\.hidden.*nn\.LayerList"):
        mnist.train(data=small_mnist, net=net)
    net.add_sublayer("first", net.hidden[0])  # as the course's ResNet does
    assert mnist.train(data=small_mnist, net=net).model is net
    with pytest.raises(CourseError, match="the network itself as `model`"):
        mnist.evaluate(net=net)


def test_a_script_is_not_trained_again(cli, small_mnist):
    script = """
print("defining")
class Late(Flat):
    def forward(self, x):
        return scaled(self.fc(x))
net = Late()
optimizer = __import__("paddle").optimizer.SGD(0.1, net.parameters())
open("ran", "a").write("x")
FACTOR = 2
def scaled(x):
    return FACTOR * x
"""
    Path("script.py").write_text(SOURCE + script)
    train = ["mnist", "train", "--data", small_mnist, "--json", "--net"]
    assert cli(*train, "script.py:Late").json["accuracy"] > 0.5
    assert not Path("ran").exists()
    assert cli(*train, "script.py:net", "--optimizer", "script.py:optimizer").json["accuracy"] > 0.5
    assert Path("ran").read_text() == "x"
    Path("leaves.py").write_text("raise SystemExit('no data')")
    assert "line 1" in cli(*train, "leaves.py:Net").err


def test_a_scheduler_with_counters_of_its_own_resumes_exactly(small_mnist, monkeypatch):
    def train(**options):
        paddle.seed(0)
        net, rate = own["Flat"](), paddle.optimizer.lr.CosineAnnealingWarmRestarts(0.1, 7)
        optimizer = paddle.optimizer.SGD(rate, net.parameters())
        return mnist.train(data=small_mnist, net=net, optimizer=optimizer, **options)

    def save_and_stop(self, history, save=Checkpoint.save_if_due):
        if history.steps == 10:
            save(self, history)
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Checkpoint, "save_if_due", save_and_stop)
        train(out="run")
    assert train(out="run", resume=True).history.losses == train().history.losses


@pytest.mark.parametrize(
    ("optimizer", "message"),
    [
        (paddle.optimizer.lr.StepDecay(0.1, 2), "is a scheduler"),
        (lambda weights: None, "`learning_rate` and `parameters`"),
        (paddle.optimizer.LBFGS, "its own loop"),
    ],
)
def test_what_is_no_optimizer(small_mnist, optimizer, message):
    with pytest.raises(CourseError, match=message):
        mnist.train(data=small_mnist, net="softmax", optimizer=optimizer)


def test_a_run_brings_its_own_network_to_start_from(small_mnist):
    first = mnist.train(data=small_mnist, net=own["Flat"])
    before = weights(first.model)
    assert mnist.train(start_from=first).metrics.loss < first.metrics.loss
    np.testing.assert_array_equal(weights(first.model), before)


def test_the_output_layers_may_be_several_and_made_first():
    def make(classes):
        return nn.LayerList([nn.Linear(5, classes), nn.Conv2D(5, classes, 1), nn.Linear(9, 5)])

    net = make(3)
    assert set(output_layers(net, 3, as_arrays(make(4).state_dict()))) == {net[0], net[1]}
    assert output_layers(net, 3, as_arrays(net.state_dict())) == [net[1]]


def test_compare_names_the_network_first_and_takes_a_run_whose_data_is_gone(small_mnist):
    runs = [mnist.train(data=small_mnist, net=net) for net in ("softmax", "mlp")]
    assert paddle_course.compare(runs).differing_options() == ["net", "learning_rate"]
    with pytest.warns(UserWarning, match="holds no test figures"):
        assert (
            "rmse" not in paddle_course.compare([TWO.with_name("housing.safetensors")]).to_json()[0]
        )


def test_a_loss_may_be_a_class_and_a_forward_static(small_mnist):
    class Static(own["Flat"]):
        @paddle.jit.to_static(full_graph=True)
        def forward(self, x):
            return self.fc(x.reshape([-1, 784]))

    plain = mnist.train(data=small_mnist, net=own["Flat"], loss=F.cross_entropy)
    run = mnist.train(data=small_mnist, net=Static, loss=nn.CrossEntropyLoss)
    assert run.history.losses == pytest.approx(plain.history.losses, rel=1e-4)


def test_a_network_that_is_trained_twice_is_pointed_out(small_mnist, capsys):
    net = own["Flat"]()
    for is_second in (False, True):
        mnist.train(data=small_mnist, net=net)
        assert ("trained before" in capsys.readouterr().err) == is_second


def test_out_never_makes_a_folder_with_a_files_name(cli):
    table = Path(__file__).parents[2] / "data/housing.csv"
    assert cli("housing", "train", "--out", "run").code == 0
    assert "a folder for the figures" in cli("compare", "run", "--out", "a.png").err
    assert "end in .csv" in cli("housing", "infer", table, "--model", "run", "--out", "b").err
    assert cli("housing", "export", "--model", "run", "--out", "c.json").code == 0
    assert sorted(p.name for p in Path().glob("[abc]*")) == ["c.json", "c.pdiparams", "c.yml"]
