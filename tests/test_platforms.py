"""Windows, GPU builds and Paddle 3.2.2, simulated with test doubles."""

import importlib
import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from paddle_course import CourseError, files, housing, linear, nn, paddle, yolo
from paddle_course.backend import processes, setup

# One epoch on a few examples learns nothing, and the lessons warn about that.
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def test_random_state_is_restored_without_the_device_argument(monkeypatch):
    """Paddle 3.2.2 raises if set_rng_state is given a device."""
    set_rng_state = paddle.set_rng_state
    monkeypatch.setattr(paddle, "set_rng_state", lambda state: set_rng_state(state))
    with setup.standard_state():
        expected = paddle.rand([3]).tolist()
    assert paddle.rand([3]).tolist() == expected


def deny_file_operation(monkeypatch, method_name, failure_count):
    """Make a Path method fail `failure_count` times for each file, as during an antivirus scan."""
    method, denied_paths = getattr(Path, method_name), []

    def call_unless_denied(path, *arguments, **options):
        is_scanned = path.suffix in (".partial", ".safetensors") and path.exists()
        if is_scanned and denied_paths.count(path) < failure_count:
            denied_paths.append(path)
            raise PermissionError(13, "Access is denied")
        return method(path, *arguments, **options)

    monkeypatch.setattr(Path, method_name, call_unless_denied)
    monkeypatch.setattr(files, "RETRY_DELAYS_SECONDS", (0, 0, 0))
    return denied_paths


@pytest.mark.parametrize("method_name", ["replace", "unlink"])
def test_training_survives_transient_permission_errors(monkeypatch, method_name):
    denied_paths = deny_file_operation(monkeypatch, method_name, failure_count=3)
    run = linear.train(out="run", epochs=1)
    assert denied_paths
    assert linear.load("run").history.steps == run.history.steps > 0
    assert not Path("run", files.RESUME_FILE).exists()


def test_persistent_permission_error_is_reported_and_keeps_the_old_file(monkeypatch):
    path = Path("file")
    path.write_bytes(b"old")
    deny_file_operation(monkeypatch, "replace", failure_count=4)
    with pytest.raises(CourseError, match="Access is denied"), files.replacing(path) as file:
        file.write(b"new")
    assert path.read_bytes() == b"old"
    assert list(Path().iterdir()) == [path]


@pytest.mark.skipif(os.name == "nt", reason="the test double is a shell script")
def test_import_is_silent_when_the_ccache_lookup_prints():
    Path("which").write_text('#!/bin/sh\necho "$1" >> lookups\necho "INFO: no $1" >&2\nexit 1\n')
    Path("which").chmod(0o755)
    code = "from paddle_course import paddle; import subprocess; print(subprocess.check_output)"
    search_path = ":".join(p for p in os.get_exec_path() if not Path(p, "ccache").exists())
    environment = os.environ | {"PATH": f"{Path.cwd()}:{search_path}"}
    process = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True)
    assert "ccache" in Path("lookups").read_text()
    assert process.stderr == b""
    assert process.stdout.startswith(b"<function check_output")


@pytest.fixture
def fake_gpu(monkeypatch):
    """A default device that can be "gpu:0". Creating a tensor on it fails the test."""
    state = SimpleNamespace(device="cpu")

    def set_device(name):
        state.device = "gpu:0" if name == "gpu" else name

    def guard_factory(create_tensor):
        def create_cpu_tensor(*arguments, **options):
            places = [options.get("place"), *arguments[2:]]
            if state.device != "cpu" and not any(hasattr(p, "is_cpu_place") for p in places):
                pytest.fail(f"paddle.{create_tensor.__name__} created a tensor on {state.device}")
            return create_tensor(*arguments, **options)

        return create_cpu_tensor

    monkeypatch.setattr(paddle, "get_device", lambda: state.device)
    monkeypatch.setattr(paddle, "set_device", set_device)
    for name in ("to_tensor", "arange", "zeros", "ones", "full"):
        monkeypatch.setattr(paddle, name, guard_factory(getattr(paddle, name)))
    return state


def test_cpu_run_stays_on_the_cpu_when_the_default_is_a_gpu(lesson, fake_gpu):
    package = importlib.import_module(f"paddle_course.{lesson.name}")
    options = {
        "classify": {"net": "cnn", "size": 16},
        "yolo": {"backbone": "small", "size": 64},
        "word2vec": {"dim": 8, "sample": 0, "recipe": "course"},
    }.get(lesson.name, {})
    if lesson.name == "mnist":  # infer also uses the bundled model: cache it on the CPU
        package.infer(lesson.question, "ready")
    fake_gpu.device = "gpu:0"
    run = package.train(data=lesson.data, epochs=1, device="cpu", **options)
    assert package.evaluate(run).to_json()
    assert package.infer(lesson.question, run) is not None
    assert fake_gpu.device == "gpu:0"


def report_gpu_until_moved(monkeypatch, network):
    """Make `network` appear to be on a GPU until its `to` method, the returned mock, is called."""
    network.to, get_model_device = Mock(), setup.get_model_device

    def get_fake_device(model):
        return "gpu:0" if model is network and not network.to.called else get_model_device(model)

    monkeypatch.setattr(setup, "get_model_device", get_fake_device)
    return network.to


def test_train_moves_a_custom_network_to_the_selected_device(monkeypatch):
    network = nn.Linear(13, 1)
    move = report_gpu_until_moved(monkeypatch, network)
    housing.train(net=network, epochs=1, device="cpu")
    move.assert_called_once_with(device="cpu")


def test_yolo_moves_a_custom_backbone_to_the_device_of_its_heads(monkeypatch):
    backbone = yolo.YOLOv3(1, "small").backbone
    move = report_gpu_until_moved(monkeypatch, backbone)
    yolo.YOLOv3(1, backbone)
    move.assert_called_once_with(device="cpu")


def test_use_model_device_selects_the_gpu_of_the_parameters(fake_gpu):
    place = SimpleNamespace(
        is_cpu_place=lambda: False, is_gpu_place=lambda: True, gpu_device_id=lambda: 1
    )
    with setup.use_model_device(Mock(parameters=lambda: [Mock(place=place)])):
        assert paddle.get_device() == "gpu:1"
    assert paddle.get_device() == "cpu"


@pytest.mark.parametrize(("device", "other_device"), [("cpu", "gpu:0"), ("gpu:0", "cpu")])
def test_process_group_uses_the_selected_device(monkeypatch, fake_gpu, device, other_device):
    backends = []

    def init_parallel_env():
        """As in a GPU build: any backend but gloo means NCCL and the GPU."""
        is_gloo = os.environ["PADDLE_DISTRI_BACKEND"] == "gloo"
        backends.append("GLOO" if is_gloo else "NCCL")
        fake_gpu.device = "cpu" if is_gloo else "gpu:0"

    monkeypatch.setenv("PADDLE_DISTRI_BACKEND", "auto")
    monkeypatch.setenv("PADDLE_TRAINERS_NUM", "2")
    monkeypatch.setattr(paddle.distributed, "init_parallel_env", init_parallel_env)
    monkeypatch.setattr(paddle.distributed, "is_initialized", lambda: bool(backends))
    monkeypatch.setattr(paddle.distributed, "get_backend", lambda: backends[0])
    monkeypatch.setattr(paddle.base.core, "create_or_get_global_tcp_store", Mock())
    monkeypatch.setattr(processes, "gather", Mock())

    fake_gpu.device = device
    for _ in range(2):
        with processes.together():
            assert paddle.get_device() == device
    fake_gpu.device = other_device
    with pytest.raises(CourseError, match="process group already uses"), processes.together():
        pass
