"""`fit` and `predict` give a plain loop's results for any network, on any number of threads."""

import gc
import random
import threading
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from paddle_course import F, classify, fit, mnist, nn, paddle, speed, yolo
from paddle_course.backend.setup import seed_everything
from paddle_course.inference.batches import predict
from paddle_course.speed import operators

pytestmark = pytest.mark.filterwarnings("ignore:When training")
rng = np.random.default_rng(0)
X, Y = rng.normal(size=(22, 2, 12, 12)).astype("float32"), rng.integers(3, size=22)
BATCHES = [(X[k : k + 7], Y[k : k + 7]) for k in range(0, 22, 7)]  # the last has one example
WIDTH = 16


class Block(nn.Layer):
    """[N,WIDTH,H,W] to the same shape, with one of the things that learners do."""

    def __init__(self, kind):
        super().__init__()
        self.kind, self.temperature, self.calls, self.kept = kind, 1.0, [], {}
        self.conv, self.norm = nn.Conv2D(WIDTH, WIDTH, 3, padding=1), nn.BatchNorm2D(WIDTH)
        self.register_buffer("average", paddle.zeros([1]))
        if kind == "forward hook":
            self.conv.register_forward_post_hook(lambda layer, inputs, output: output * 0.5)
        if kind == "gradient hook":
            mask = (paddle.rand(self.conv.weight.shape) < 0.3).astype("float32")
            self.conv.weight.register_hook(lambda gradient: gradient * mask)
        if kind == "unfrozen later":
            self.conv.weight.stop_gradient = True
        if kind == "weight norm":
            nn.utils.weight_norm(self.conv)

    def forward(self, x):
        self.calls.append((threading.get_ident(), len(x)))
        self.kept["hidden"] = y = self.conv(x) / self.temperature
        match self.kind:
            case "residual":
                return x + self.norm(y)
            case "shared weights":
                return self.conv(F.tanh(y))
            case "across the batch":
                return y - y.mean(axis=0)
            case "dropout":
                return F.dropout(y, 0.3, training=self.training)
            case "noise":
                return y * np.random.rand() + random.random() * paddle.rand(y.shape)  # noqa: NPY002
            case "buffer":
                self.average = 0.5 * self.average + y.mean().detach()
                return y + self.average
            case "activation hook" if not y.stop_gradient:
                y.register_hook(lambda gradient: gradient.clip(-0.002, 0.002))
            case "in place":
                return self.norm(y).scale_(0.5)
        return F.gelu(y) + self.kept["hidden"]


KINDS = ["forward hook", "gradient hook", "unfrozen later", "weight norm", "residual", "dropout"]
KINDS += ["shared weights", "across the batch", "noise", "buffer", "activation hook", "in place"]
OPTIMIZERS = {
    "momentum": lambda parameters: paddle.optimizer.Momentum(0.01, parameters=parameters),
    # With a tiny epsilon, Adam would magnify the rounding errors of gradients that are 0.
    "adam": lambda parameters: paddle.optimizer.Adam(0.01, 0.8, 0.9, 0.1, parameters, 0.01),
    "adamw": lambda parameters: paddle.optimizer.AdamW(0.01, 0.8, 0.9, 0.1, parameters, 0.5),
}


def run_plain_loop(model, loss, optimizer, batches, epochs, validate):
    for _ in range(epochs):
        model.train()
        for x, y in batches:
            loss(model(paddle.to_tensor(x)), paddle.to_tensor(y)).backward()
            optimizer.step()
            optimizer.clear_grad(set_to_zero=False)
        validate()


def train(loop, kinds, optimizer_name, **options):
    seed_everything(0)
    blocks = [Block(kind) for kind in kinds]
    head = nn.AvgPool2D(4), nn.Flatten(), nn.Linear(9 * WIDTH, 3)
    model = nn.Sequential(nn.Conv2D(2, WIDTH, 1), *blocks, *head)

    def compute_loss(logits, labels):
        return F.cross_entropy(logits, labels) + 0.1 * blocks[0].kept["hidden"].square().mean()

    def change_between_epochs():
        for block in blocks:
            block.temperature *= 2
            if block.kind == "unfrozen later":
                block.conv.weight.stop_gradient = False
        return {}

    optimizer = OPTIMIZERS[optimizer_name](model.parameters())
    loop(model, compute_loss, optimizer, BATCHES, 2, change_between_epochs, **options)
    return model


def assert_same_state(model, reference, tolerance=2e-5):
    for actual, expected in zip(
        model.state_dict().values(), reference.state_dict().values(), strict=True
    ):
        np.testing.assert_allclose(actual.numpy(), expected.numpy(), atol=tolerance, rtol=tolerance)


@settings(derandomize=True, deadline=None, database=None, max_examples=40)
@given(
    kinds=st.lists(st.sampled_from(KINDS), min_size=1, max_size=3),
    optimizer_name=st.sampled_from(list(OPTIMIZERS)),
    threads=st.integers(1, 4),
)
def test_fit_and_predict_match_a_plain_loop(shard_threads, kinds, optimizer_name, threads):
    reference = train(run_plain_loop, kinds, optimizer_name)
    reference.eval()
    expected = np.concatenate([reference(paddle.to_tensor(x)).numpy() for x, _ in BATCHES])

    shard_threads.clear()
    model = train(fit, kinds, optimizer_name, threads=threads)
    with speed.configure_speed(threads=threads):
        outputs = predict(model, X.__getitem__, len(X), batch_size=7)
    assert len(shard_threads) == threads - 1
    assert model[1].calls == reference[1].calls  # once for each whole batch, in this thread
    assert_same_state(model, reference)
    np.testing.assert_allclose(outputs, expected, atol=2e-4 * np.abs(expected).max())


def test_a_run_repeats_bit_for_bit_wherever_its_arrays_are_allocated():
    reference, padding = train(fit, KINDS, "adam", threads=3), []
    for size in range(300, 304):
        padding += [np.empty(size * factor + 4, np.float32) for factor in (1, 10, 100)]
        assert_same_state(train(fit, KINDS, "adam", threads=3), reference, tolerance=0)


def test_without_acceleration_fit_is_the_plain_loop_bit_for_bit(shard_threads):
    shard_threads.clear()
    model = train(fit, KINDS, "adam", accelerate=False)
    assert_same_state(model, train(run_plain_loop, KINDS, "adam"), tolerance=0)
    assert not shard_threads


class Flatten(nn.Layer):
    """Paddle's own has no second derivative."""

    def forward(self, x):
        return x.reshape([len(x), -1])


@pytest.mark.parametrize("order", [2, 3])
def test_a_loss_may_contain_derivatives(order):
    def train_with_penalty(loop):
        seed_everything(0)
        shared = nn.Linear(8, 8)
        features = [nn.Conv2D(2, 8, 3), nn.BatchNorm2D(8), nn.LeakyReLU(), nn.AvgPool2D(10)]
        features = [*features, Flatten()] if order == 2 else [Flatten(), nn.Linear(288, 8)]
        model = nn.Sequential(*features, shared, nn.Tanh(), shared, nn.Tanh())

        def compute_loss(outputs, labels):
            x = paddle.to_tensor(X[:5], stop_gradient=False)
            penalty = model(x).sum()
            for _ in range(order - 1):
                (gradient,) = paddle.grad(penalty, x, create_graph=True)
                penalty = (gradient * gradient).sum()
            return F.cross_entropy(outputs, labels) + 0.01 * penalty

        loop(model, compute_loss, OPTIMIZERS["momentum"](model.parameters()), BATCHES[:2], 1, dict)
        return model

    assert_same_state(train_with_penalty(fit), train_with_penalty(run_plain_loop))


@pytest.mark.parametrize("full_graph", [True, False])
@pytest.mark.filterwarnings("ignore:Tensor do not have 'place'")
def test_a_static_graph_trains_as_in_a_plain_loop(full_graph):
    def train_static(loop):
        seed_everything(0)
        layers = nn.Conv2D(2, 4, 3), nn.ReLU(), nn.MaxPool2D(2), nn.Flatten(), nn.Linear(100, 3)
        model = paddle.jit.to_static(nn.Sequential(*layers), full_graph=full_graph, backend=None)
        loop(model, F.cross_entropy, OPTIMIZERS["momentum"](model.parameters()), BATCHES, 1, dict)
        return model

    assert_same_state(train_static(fit), train_static(run_plain_loop))


def test_patches_end_with_the_block_and_reach_no_other_thread():
    x, names = paddle.to_tensor(X, stop_gradient=False), []
    original = paddle._C_ops.relu
    with pytest.raises(KeyboardInterrupt), speed.fast_kernels(1):
        thread = threading.Thread(target=lambda: names.append(F.relu(x).grad_fn.name()))
        thread.start()
        thread.join()
        names.append(F.relu(x).grad_fn.name())
        raise KeyboardInterrupt
    assert names[0] == "ReluGradNode" != names[1]
    assert paddle._C_ops.relu is original


def test_a_missing_or_changed_private_name_leaves_the_call_to_paddle(monkeypatch):
    renamed = {f"{name}_renamed": function for name, function in operators.REPLACEMENTS.items()}
    changed = {"_C_ops.linear": lambda plain, x: 1 / 0, "_missing.module.name": None}
    monkeypatch.setattr(operators, "REPLACEMENTS", renamed | changed)
    model = train(fit, KINDS, "adam")
    assert_same_state(model, train(run_plain_loop, KINDS, "adam"), tolerance=0)


class KeepsActivation(nn.Layer):
    def __init__(self, num_classes=10):
        super().__init__()
        self.conv, self.norm = nn.Conv2D(1, 8, 3), nn.BatchNorm2D(8)
        self.fc, self.threads = nn.Linear(8 * 4 * 4, num_classes), set()

    def forward(self, x):
        self.threads.add(threading.get_ident())
        self.hidden = F.gelu(self.norm(self.conv(x)))
        x = F.adaptive_avg_pool2d(F.dropout(self.hidden, 0.2, training=self.training), 4)
        return self.fc(x.flatten(1))


@pytest.mark.filterwarnings("ignore:.*no better than", "ignore:The detector finds almost")
@pytest.mark.parametrize("name", ["mnist", "classify", "yolo"])
def test_a_lesson_gives_the_same_results_without_acceleration(name, lessons, shard_threads):
    module, data = {"mnist": mnist, "classify": classify, "yolo": yolo}[name], lessons[name].data
    options = {"net": KeepsActivation, "epochs": 2}
    if name == "yolo":
        options = {"backbone": "small", "size": 64, "epochs": 1, "learning_rate": 1e-6}
    results = []
    for speed_options, thread_count in (({"accelerate": False}, 1), ({"threads": 3}, 3)):
        shard_threads.clear()
        run = module.train(data=data, optimizer="sgd", **options, **speed_options)
        report = module.evaluate(run, **speed_options)
        module.infer([lessons[name].question] * 3, run, **speed_options)
        assert len(shard_threads) == thread_count - 1
        assert getattr(run.model, "threads", {threading.get_ident()}) == {threading.get_ident()}
        results.append((run, report.to_json()))
    (expected, expected_report), (actual, report) = results
    assert_same_state(actual.model, expected.model, 1e-4)
    metric = "map50" if name == "yolo" else "accuracy"
    assert report[metric] == pytest.approx(expected_report[metric], abs=1e-3)


@pytest.mark.parametrize("flags", [["--no-accelerate"], ["--threads", 1]])
def test_every_verb_takes_the_speed_options(lesson, flags, cli, shard_threads):
    shard_threads.clear()
    assert cli(*lesson.train, "--out", "run", *flags).code == 0
    assert cli(lesson.name, "infer", lesson.question, "--model", "run", *flags).code == 0
    if lesson.name == "word2vec":
        Path("pairs.tsv").write_text("one\ttwo\t1\ntwo\tthree\t2\none\tfour\t3\n")
        flags = [*flags, "--data", "pairs.tsv"]
    assert cli(lesson.name, "eval", "--model", "run", *flags).code == 0
    assert not shard_threads


@pytest.mark.skipif(not Path("/proc/self/statm").exists(), reason="it reads Linux's /proc")
def test_memory_and_threads_stay_flat_over_fifty_calls():
    model = nn.Sequential(nn.Conv2D(2, 32, 3), nn.BatchNorm2D(32), nn.ReLU(), nn.GELU())
    optimizer, batches = OPTIMIZERS["adam"](model.parameters()), [(X.repeat(4, axis=0),)]

    def measure_after(call_count):
        for _ in range(call_count):
            fit(model, paddle.mean, optimizer, batches)
            predict(model, X.__getitem__, len(X))
        gc.collect()
        megabytes = int(Path("/proc/self/statm").read_text().split()[1]) / 256
        return megabytes, len(list(Path("/proc/self/task").iterdir()))

    (before, threads_before), (after, threads_after) = measure_after(10), measure_after(50)
    assert after - before < 15  # one leaked activation in each call would be 55 MB
    assert threads_after <= threads_before
