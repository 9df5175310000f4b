"""An exported file gives the lesson's own answers, and says what it needs."""

import ctypes
import gc
import json
import platform
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import yaml
from onnx_networks import Composed
from scipy.special import softmax

from paddle_course import CourseError, F, classify, housing, mnist, nn, paddle, yolo
from paddle_course.data.pictures.images import as_input
from paddle_course.runs import export

ONNX = "模型.onnx"
TWO = Path(__file__).parent / "format-1/two.png"
EXAMPLES = np.random.default_rng(0).random((3, 5, 4), np.float32)
OUTPUT_SCALE = 1


def export_network(model, out):
    return export.export_model(model, EXAMPLES, out, {"outputs": {"y": ""}})


def load_exported(path):
    """The file as a function, and its description."""
    if str(path).endswith(".onnx"):
        session = onnxruntime.InferenceSession(path)
        about = json.loads(session.get_modelmeta().custom_metadata_map["paddle_course"])
        return lambda x: session.run(list(about["outputs"]), {"x": x}), about
    config = paddle.inference.Config(f"{path}.json", f"{path}.pdiparams")
    predictor = paddle.inference.create_predictor(config)
    about = yaml.safe_load(Path(f"{path}.yml").read_text("utf-8"))
    return lambda x: [y.numpy() for y in predictor.run([paddle.to_tensor(x)])], about


class Learners(nn.Layer):
    """With a leaky ReLU that oneDNN fuses into the convolution, and a use of the batch size."""

    def __init__(self):
        super().__init__()
        self.conv, self.norm = nn.Conv2D(1, 4, 5, stride=4), nn.BatchNorm2D(4)
        self.act, self.dropout, self.fc = nn.LeakyReLU(0.3), nn.Dropout(), nn.Linear(144, 10)

    def forward(self, x):
        x = self.act(self.norm(self.conv(x.reshape([-1, 1, 28, 28]))))
        return F.softmax(self.fc(self.dropout(x.reshape([x.shape[0], -1]))))


@pytest.mark.filterwarnings("ignore:Learners ends")
@pytest.mark.parametrize("out", ["a/b.c", ONNX])
def test_a_learners_network(out, small_mnist, digits):
    run = mnist.train(data=small_mnist, net=Learners, pixels="-1..1", out="run")
    for _ in range(2):
        mnist.export("run", out, net=Learners())
    forward, about = load_exported(out)
    x = mnist.norm_img(digits.images[:7])
    expected = run.model(paddle.to_tensor(2 * x - 1)).numpy()
    np.testing.assert_allclose(softmax(forward(x)[0], axis=1), expected, atol=1e-4)
    assert about["classes"] == list("0123456789")


@pytest.mark.parametrize("out", ["model", ONNX])
def test_the_ready_model(cli, out):
    assert cli("mnist", "export", "--out", out, "--json").json["difference"] < 1e-4
    assert load_exported(out)[0](mnist.load_image(TWO))[0].argmax() == 2


@pytest.mark.slow
@pytest.mark.parametrize("net", ["cnn", "mobilenetv4", "resnet18"])
@pytest.mark.parametrize("out", ["m", ONNX])
def test_classify(lessons, net, out):
    run = classify.train(data=lessons["classify"].data, net=net, size=32, epochs=2)
    classify.export(run, out)
    forward, about = load_exported(out)
    picture = np.random.default_rng(0).integers(256, size=(32, 32, about["channels"]), dtype="u1")
    found = softmax(forward(as_input(picture[None]))[0][0])
    expected = classify.infer(picture, run).probabilities
    assert dict(zip(about["classes"], found, strict=True)) == pytest.approx(expected, abs=1e-3)


@pytest.mark.filterwarnings("ignore:The detector finds almost nothing")
@pytest.mark.parametrize(
    ("backbone", "out"),
    [
        ("small", "m"),
        pytest.param("small", ONNX, marks=pytest.mark.slow),
        *(pytest.param("mobilenetv4", out, marks=pytest.mark.slow) for out in ("m", ONNX)),
    ],
)
def test_yolo_gives_decoded_boxes(lessons, backbone, out):
    run = yolo.train(data=lessons["yolo"].data, backbone=backbone, size=96, epochs=2)
    yolo.export(run, out)
    forward, about = load_exported(out)
    picture = np.random.default_rng(0).integers(256, size=(*about["size"], 3), dtype="u1")
    boxes, scores = forward(as_input(picture[None]))
    assert scores.shape == (*boxes.shape[:2], len(about["classes"]))
    found = yolo.detect(boxes[0].clip(0, about["size"][::-1] * 2), scores[0], 1e-4)
    best = yolo.infer(picture, run, score=1e-4).boxes[0]
    assert about["classes"][found.labels[0]] == best.label
    assert [found.scores[0], *found.boxes[0]] == pytest.approx([best.score, *best.xyxy], abs=0.1)


@pytest.mark.parametrize("net", ["linear", "mlp"])
@pytest.mark.parametrize("out", ["m", ONNX])
def test_housing_takes_raw_numbers(net, out):
    rows = [f"{k},{'ns'[k % 2]},{k * k % 7},{1000 + 3 * k + 20 * (k % 2)}" for k in range(40, 99)]
    Path("t.csv").write_text("\n".join(["面积,district,rooms,price", *rows]), "utf-8")
    run = housing.train(data="t.csv", net=net, epochs=5)
    housing.export(run, out)
    forward, about = load_exported(out)
    raw = {"面积": 70, "rooms": np.nan, "district=n": 0, "district=s": 1}
    (found,) = forward(np.float32([[raw[name] for name in about["columns"]]]))
    with pytest.warns(UserWarning, match="rooms"):
        expected = housing.infer({"面积": 70, "rooms": None, "district": "s"}, run).prediction
    assert found.item() == pytest.approx(expected, rel=1e-5)


def test_an_exported_program_can_be_tested_like_any_network(mnist_run, small_mnist):
    program = paddle.jit.load(str(mnist.export(mnist_run, "model").file))
    report = mnist.evaluate(program, small_mnist)
    assert report.loss == pytest.approx(mnist_run.metrics.loss, rel=1e-4)


@pytest.mark.parametrize("out", ["model", ONNX])
@pytest.mark.parametrize("inexact_batch_size", [1, 3])
def test_export_writes_nothing_if_outputs_differ(out, inexact_batch_size):
    def scale_if_eager(x, linear):
        is_inexact = paddle.in_dynamic_mode() and len(x) == inexact_batch_size
        return linear(x) * (1.01 if is_inexact else 1)

    with pytest.raises(CourseError, match=r"differ by 9.9e-03.*nothing was written"):
        export_network(Composed(scale_if_eager, nn.Linear(4, 2)), out)
    assert not list(Path().iterdir())


class StatefulNetwork(nn.Layer):
    """Changes its attributes, a buffer and a list in `forward`."""

    def __init__(self):
        super().__init__()
        self.rnn, self.norm = nn.LSTM(4, 3), nn.BatchNorm1D(5)
        self.register_buffer("scale", paddle.ones([3]))
        self.features = []

    def forward(self, x):
        self.last_output, _ = self.rnn(self.norm(x))
        self.features.append(self.last_output)
        if paddle.in_dynamic_mode():
            self.scale[0] = 2.0
        return self.last_output[:, -1] * self.scale


@pytest.mark.parametrize("out", ["model", ONNX])
def test_export_leaves_the_model_unchanged(out):
    model = StatefulNetwork()
    model.norm.eval()

    def get_state():
        layers = model.sublayers(include_self=True)
        attribute_ids = [{key: id(item) for key, item in vars(x).items()} for x in layers]
        weights = {key: (id(x), x.tolist()) for key, x in model.state_dict().items()}
        return attribute_ids, weights, [layer.training for layer in layers]

    state = get_state()
    export_network(model, out)
    assert get_state() == state
    assert model.features == []
    model(paddle.to_tensor(EXAMPLES)).sum().backward()
    assert model.rnn.weight_ih_l0.grad.abs().sum() > 0


@pytest.mark.parametrize("out", ["model", ONNX])
def test_export_includes_hooks(out):
    model = nn.Linear(4, 2)
    model.register_forward_post_hook(lambda layer, inputs, output: output + 10)
    export_network(model, out)
    (actual,) = load_exported(out)[0](EXAMPLES)
    np.testing.assert_allclose(actual, model(paddle.to_tensor(EXAMPLES)).numpy(), rtol=1e-5)


@pytest.mark.parametrize(
    "layer",
    [
        nn.LeakyReLU(0.3),
        nn.Upsample(scale_factor=2),
        Composed(lambda x: F.interpolate(x, scale_factor=3)),
    ],
)
def test_paddle_inference_runs_layers_that_onednn_fails_on(layer):
    model, x = nn.Sequential(nn.Conv2D(1, 4, 2), layer), EXAMPLES[:, None] - 0.5
    export.export_model(model, x, "model", {})
    (actual,) = load_exported("model")[0](x)
    np.testing.assert_allclose(actual, model(paddle.to_tensor(x)).numpy(), atol=1e-5)


@pytest.mark.parametrize("out", ["model", ONNX])
def test_export_checks_a_gpu_model_on_the_cpu(out, monkeypatch):
    """The stand-in for a GPU is a device name, and the model's original weight tensor."""
    linear, devices = nn.Linear(4, 2), ["gpu:0"]
    gpu_weight = linear.weight
    monkeypatch.setattr(paddle, "get_device", lambda: devices[-1])
    monkeypatch.setattr(paddle, "set_device", devices.append)

    def simulate_tf32(x, layer):
        is_on_gpu = paddle.get_device() != "cpu" or layer.weight is gpu_weight
        return layer(x) * (1.002 if is_on_gpu and paddle.in_dynamic_mode() else 1)

    assert export_network(Composed(simulate_tf32, linear), out).difference < 1e-5
    assert paddle.get_device() == "gpu:0"
    assert linear.weight is gpu_weight


def flatten_and_scale(x, linear):
    return linear(x.reshape([x.shape[0], -1])) * OUTPUT_SCALE


@pytest.mark.parametrize("out", ["model", ONNX])
def test_exports_in_one_process_are_independent(out, monkeypatch):
    """After an LSTM, after a failed trace, and after a global variable has changed."""
    model = Composed(flatten_and_scale, nn.Linear(20, 2))
    for scale in (2, 3):
        monkeypatch.setitem(globals(), "OUTPUT_SCALE", scale)
        export_network(StatefulNetwork(), out)
        # Paddle does not convert a lambda, so there x.shape[0] is -1.
        untraceable = Composed(lambda x, inner: inner(x).reshape([x.shape[0], -1]), model)
        with pytest.raises(CourseError, match="program: AssertionError: Only one dimension"):
            export_network(untraceable, out)
        assert export_network(model, out).difference < 1e-5


def test_export_leaves_a_loaded_program_unchanged():
    program = paddle.jit.load(str(export_network(nn.Linear(4, 2), "first").file))
    expected = program(paddle.to_tensor(EXAMPLES)).numpy()
    export_network(StatefulNetwork(), "second")
    np.testing.assert_array_equal(program(paddle.to_tensor(EXAMPLES)).numpy(), expected)


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="needs /proc and malloc_trim")
@pytest.mark.parametrize("out", ["model", ONNX])
@pytest.mark.parametrize("export_count", [2, pytest.param(50, marks=pytest.mark.slow)])
def test_repeated_exports_leak_no_threads_or_memory(out, export_count):
    def measure_after_exports(count):
        for _ in range(count):
            export_network(Composed(flatten_and_scale, nn.Linear(20, 50_000)), out)  # 4 MB
        gc.collect()
        ctypes.CDLL(None).malloc_trim(0)  # freed memory is otherwise still resident
        status = dict(re.findall(r"(\w+):\s+(\d+)", Path("/proc/self/status").read_text()))
        return int(status["Threads"]), int(status["VmRSS"]) / 1024

    initial_thread_count, initial_megabytes = measure_after_exports(3)
    thread_count, megabytes = measure_after_exports(export_count)
    assert thread_count <= initial_thread_count
    assert megabytes - initial_megabytes < 40  # keeping each model would take 200


@pytest.mark.parametrize("out", ["模型/网络", ONNX])
def test_export_with_a_non_ascii_temporary_directory(out, monkeypatch, tmp_path):
    """The mocks reject non-ASCII paths, as Paddle's C++ code does on Windows."""

    def require_ascii_paths(function):
        def call(*arguments):
            paths = [argument for argument in arguments if isinstance(argument, str)]
            if not all(str(Path(path).resolve()).isascii() for path in paths):
                raise RuntimeError(f"Cannot open {paths}")
            return function(*arguments)

        return call

    temporary, shared = tmp_path / "用户", Path(tempfile.mkdtemp(dir=tmp_path.parent))
    temporary.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(temporary))
    monkeypatch.setenv("PUBLIC", str(shared / "missing"))
    monkeypatch.setenv("PROGRAMDATA", str(shared))
    with monkeypatch.context() as patch:
        for module, name in [(paddle.jit, "save"), (paddle.static, "load_inference_model")]:
            patch.setattr(module, name, require_ascii_paths(getattr(module, name)))
        export_network(model := nn.Linear(4, 2), out)
    (actual,) = load_exported(out)[0](EXAMPLES)
    np.testing.assert_allclose(actual, model(paddle.to_tensor(EXAMPLES)).numpy(), atol=1e-5)
    assert [*temporary.iterdir(), *shared.iterdir()] == []


def test_mistakes_get_a_message(cli, monkeypatch):
    assert "Give --out" in cli("mnist", "export").err
    Path("mine.json").write_text("mine")
    assert "mine.json is in the way" in cli("mnist", "export", "--out", "mine").err
    monkeypatch.setattr(export.importlib.util, "find_spec", lambda name: None)
    assert "`onnx` extra" in cli("mnist", "export", "--out", "m.onnx").err
    assert [path.name for path in Path().iterdir()] == ["mine.json"]


@pytest.mark.slow
def test_the_manuals_program_needs_no_paddle(lessons):
    page = (Path(__file__).parents[1] / "docs/export.md").read_text("utf-8")
    program = page.split("```python\n")[1].split("```")[0]
    run = classify.train(data=lessons["classify"].data, size=64)
    classify.export(run, "pets.onnx")
    Path("cat.jpg").write_bytes(next(lessons["classify"].data.glob("*/*.png")).read_bytes())
    no_paddle = "import sys; sys.modules.update(paddle=None, paddle_course=None)\n"
    printed = subprocess.check_output([sys.executable, "-c", no_paddle + program], text=True)
    assert printed.strip() == classify.infer("cat.jpg", run).label
