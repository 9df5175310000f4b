"""`export`: a model as a file that runs without this package, in Paddle's format or as ONNX."""

import importlib.util
import json
import os
import re
import sys
import tempfile
import warnings
from collections import OrderedDict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import yaml

from paddle_course import F, Tensor, nn, paddle
from paddle_course.backend.layers import preserve_modes
from paddle_course.backend.setup import standard_state
from paddle_course.errors import CourseError, file_errors
from paddle_course.files import PathLike, refuse_to_replace, user_path, writing
from paddle_course.report.results import Result
from paddle_course.runs.networks import in_brief
from paddle_course.speed.frozen import silence_notes

INPUT_NAME = "x"
TOLERANCE = 1e-3  # relative to the largest output
PADDLE_SUFFIXES = (".json", ".pdiparams", ".yml")
PADDLE_FORMAT_ADVICE = "Try Paddle's inference format: give --out without .onnx."
Runner = Callable[[Sequence[np.ndarray]], list[np.ndarray]]
"""From input batches to all of their outputs, in order."""
TestCase = tuple[np.ndarray, list[np.ndarray]]
"""An input batch, and the model's outputs for it."""


@dataclass(frozen=True, repr=False)
class Exported(Result):
    file: Path
    """The ONNX file, or the path prefix of Paddle's files."""
    files: list[Path]
    about: dict[str, Any]
    """The description of the input and the outputs, which is saved with the model."""
    difference: float
    """The largest error of the file's outputs, relative to the largest output."""

    def __str__(self) -> str:
        outputs = [f"Output {name}: {text}" for name, text in self.about["outputs"].items()]
        return "\n".join(
            [
                f"Wrote {', '.join(map(str, self.files))}",
                f"Input {INPUT_NAME}: {self.about['input']}",
                *outputs,
                f"It was run, and differs from the model by at most {self.difference:.1e}.",
            ]
        )

    def to_json(self) -> dict[str, Any]:
        names = {"file": str(self.file), "files": [str(file) for file in self.files]}
        return names | {"difference": self.difference} | self.about


def export_model(
    model: nn.Layer, examples: np.ndarray, out: PathLike | None, about: dict[str, Any]
) -> Exported:
    """Export `model`, but only if the exported program reproduces its outputs.

    Args:
        model: A network with one input. It may be on any device, and is left unchanged.
        examples: A float32 batch [N,...] with N > 1, on which the program is checked.
        out: FILE.onnx for ONNX; otherwise a path prefix or a directory, for Paddle's format.
        about: Saved with the program. It describes the "input", and the "outputs" by name.

    Returns:
        The paths that were written, and the largest relative error.
    """
    path, files = _resolve_output_paths(out)
    is_onnx = files == [path]
    for file in files:
        refuse_to_replace(file)
    if is_onnx and not all(map(importlib.util.find_spec, ("onnx", "onnxruntime"))):
        raise CourseError(
            'ONNX needs the `onnx` extra: pip install ".[onnx]". '
            "Paddle's inference format needs nothing: give --out without .onnx."
        )

    silence_notes()
    with standard_state(), preserve_modes(model), _isolate_on_cpu(model):
        model.eval()
        test_cases = _create_test_cases(model, examples)
        export_format = _export_onnx if is_onnx else _export_paddle
        contents, difference = export_format(model, test_cases, about)
    if not difference <= TOLERANCE:
        advice = "The network may use NumPy or random numbers, which a program cannot hold."
        raise CourseError(
            f"The exported file would not give the model's outputs (they differ by "
            f"{difference:.1e}), so nothing was written. {advice}"
            + (f" {PADDLE_FORMAT_ADVICE}" if is_onnx else "")
        )
    for file, content in zip(files, contents, strict=True):
        with writing(file) as target:
            target.write(content)
    return Exported(path, files, about, difference)


def _resolve_output_paths(out: PathLike | None) -> tuple[Path, list[Path]]:
    """The ONNX file or Paddle's path prefix, and the files to write."""
    if out is None:
        raise CourseError(
            "Give --out: FILE.onnx for ONNX, or a name for Paddle's inference format."
        )
    path = user_path(out)
    if path.suffix.lower() == ".onnx":
        return path, [path]
    if path.is_dir() or str(out).endswith(("/", os.sep)):
        path /= "model"
    if path.suffix in (".json", ".pdiparams", ".pdmodel"):  # the name of one of Paddle's files
        path = path.with_suffix("")
    return path, [path.with_name(path.name + suffix) for suffix in PADDLE_SUFFIXES]


@contextmanager
def _isolate_on_cpu(model: nn.Layer) -> Iterator[None]:
    """In this block, each layer has copies of its attributes, with its tensors on the CPU.

    A GPU convolves in TF32, which differs from float32 by more than `TOLERANCE`. And whatever
    `forward` stores while it is traced is symbolic, so it must not stay in the model.
    """
    tensor_copies: dict[int, Tensor] = {}  # tied weights stay tied

    def copy_attribute(value: Any) -> Any:
        if type(value) in (dict, OrderedDict):
            return type(value)((key, copy_attribute(item)) for key, item in value.items())
        if type(value) in (list, tuple):
            return type(value)(map(copy_attribute, value))
        if not isinstance(value, Tensor) or not value._is_initialized():
            return value
        if id(value) not in tensor_copies:
            copy = tensor_copies[id(value)] = value._copy_to(paddle.CPUPlace(), True)
            copy.name = value.name
        return tensor_copies[id(value)]

    originals = [(layer, vars(layer).copy()) for layer in model.sublayers(include_self=True)]
    device = paddle.get_device()
    try:
        paddle.set_device("cpu")
        with paddle.no_grad():
            for layer, attributes in originals:
                vars(layer).update(copy_attribute(attributes))
        yield
    finally:
        paddle.set_device(device)
        for layer, attributes in originals:
            vars(layer).clear()
            vars(layer).update(attributes)


def _create_test_cases(model: nn.Layer, examples: np.ndarray) -> list[TestCase]:
    """Run two batch sizes, since tracing may turn the batch size into a constant."""
    test_cases = [(examples, _run_model(model, examples))]
    buffers = [(layer, layer._buffers.copy()) for layer in model.sublayers(include_self=True)]
    test_cases.append((examples[:1], _run_model(model, examples[:1])))

    # `self.attention = weights` in `forward` creates a buffer, which Paddle would trace as a
    # constant of the last batch's shape. So what each call reassigns becomes a plain attribute.
    for layer, previous_buffers in buffers:
        for name, previous in previous_buffers.items():
            if layer._buffers.get(name, previous) is not previous:
                vars(layer)[name] = layer._buffers.pop(name)
    return test_cases


def _run_model(model: nn.Layer, x: np.ndarray) -> list[np.ndarray]:
    try:
        with paddle.no_grad():
            return [y.numpy() for y in paddle.utils.flatten(model(paddle.to_tensor(x)))]
    except Exception as error:
        raise CourseError(
            f"An exported file takes float32 {list(x.shape)}, and on that the network fails with "
            f"{in_brief(error)}."
        ) from error


class _TracedModel(nn.Layer):
    """Paddle traces a `forward` method. Through this one, the model's hooks are traced too."""

    def __init__(self, model: nn.Layer) -> None:
        super().__init__()
        self.model = model

    def forward(self, x: Tensor) -> Any:
        return self.model(x)


def _create_input_specs(test_cases: Sequence[TestCase]) -> list[paddle.static.InputSpec]:
    x, _ = test_cases[0]
    return [paddle.static.InputSpec([None, *x.shape[1:]], "float32", INPUT_NAME)]


@contextmanager
def _guard_tracing() -> Iterator[None]:
    """Report a failed trace as a CourseError, and keep each trace independent of the others."""

    @paddle.jit.not_to_static
    def view(x: Tensor, *shape: Any) -> Tensor:  # Paddle has `view` only in dynamic mode
        return x.reshape(paddle.utils.flatten(list(shape)))

    _clear_tracing_caches()  # of traces made elsewhere, such as a compiled backbone's
    try:
        with (
            warnings.catch_warnings(record=True),
            mock.patch.object(paddle.pir.Value, "view", view),
        ):
            yield
    except Exception as error:
        # Paddle's message starts with "In transformed code:" and a traceback; the cause follows.
        causes = re.findall(r"^\s*(\w*(?:Error|Exception): .+)", str(error), re.MULTILINE)
        reason = f"{causes[-1].rstrip('.'):.400}" if causes else in_brief(error)
        raise CourseError(f"Paddle cannot turn the network into a program: {reason}.") from error
    finally:
        _clear_tracing_caches()


def _clear_tracing_caches() -> None:
    """Forget what Paddle would otherwise carry from one trace into the next.

    It caches each converted function with a snapshot of its globals. And a failed trace leaves its
    values in tables keyed by the program's address, which a later program may reuse.
    """
    paddle.jit.dy2static.program_translator._FUNCTION_CACHE._converted_static_func_caches.clear()
    for package in ("pir_dy2static", "dy2static"):  # in Paddle 3.2 and 3.3
        if module := sys.modules.get(f"paddle.jit.{package}.parameter_recorder"):
            module._global_parameter_recorder.params_dict.clear()
            module._global_parameter_recorder.tensor2value.clear()
            module._global_inplace_map.params_dict.clear()


def _export_onnx(
    model: nn.Layer, test_cases: Sequence[TestCase], about: dict[str, Any]
) -> tuple[list[bytes], float]:
    """The content of the ONNX file, and its relative error. No temporary file is needed."""
    from paddle_course.runs.onnx import UnsupportedOpError, create_session, translate_program

    with _guard_tracing():
        forward, input_specs = _TracedModel(model).forward, _create_input_specs(test_cases)
        static_forward = paddle.jit.to_static(forward, input_specs, full_graph=True, backend=None)
        traced = static_forward.concrete_program
    try:
        onnx_model = translate_program(
            traced.main_program,
            list(zip(*traced.parameters, strict=True)),
            {INPUT_NAME: traced.inputs[-1]},
            dict(zip(about["outputs"], paddle.utils.flatten(traced.outputs), strict=True)),
        )
        onnx_model.metadata_props.add(
            key="paddle_course", value=json.dumps(about, ensure_ascii=False)
        )
        content = onnx_model.SerializeToString()
    except Exception as error:
        problem = f"The translation to ONNX fails with {in_brief(error)}"
        if isinstance(error, UnsupportedOpError):
            problem = f"The network uses Paddle ops that have no ONNX translation: {error}"
        raise CourseError(f"{problem}. {PADDLE_FORMAT_ADVICE}") from error

    def run_session(batches: Sequence[np.ndarray]) -> list[np.ndarray]:
        session = create_session(content)
        return [y for x in batches for y in session.run(None, {INPUT_NAME: x})]

    return [content], _measure_difference(run_session, test_cases)


def _export_paddle(
    model: nn.Layer, test_cases: Sequence[TestCase], about: dict[str, Any]
) -> tuple[list[bytes], float]:
    """The contents of the files of `PADDLE_SUFFIXES`, and their relative error."""
    with file_errors(tempfile.gettempdir(), "write to"), _create_ascii_directory() as directory:
        prefix = Path(directory, "model")
        with _guard_tracing(), _avoid_onednn_faults():
            paddle.jit.save(_TracedModel(model), str(prefix), _create_input_specs(test_cases))
        files = [prefix.with_suffix(suffix) for suffix in PADDLE_SUFFIXES]
        _, weights_file, description_file = files
        weights_file.touch()  # Paddle writes none for a network without weights
        description = yaml.safe_dump(about, allow_unicode=True, sort_keys=False)
        description_file.write_text(description, "utf-8")

        difference = _measure_difference(partial(_run_paddle_program, prefix), test_cases)
        return [file.read_bytes() for file in files], difference


@contextmanager
def _avoid_onednn_faults() -> Iterator[None]:
    """Trace two functions in equivalent forms that `paddle.inference` can run with oneDNN.

    Paddle 3.3.1 stores their settings as float64, which its oneDNN code cannot read: a leaky ReLU
    after a convolution causes a segmentation fault, and any interpolation raises an exception.
    Nearest upsampling by an integer factor, as in YOLO, only repeats each pixel.
    """
    paddle_interpolate = F.interpolate

    @paddle.jit.not_to_static
    def leaky_relu(x: Tensor, negative_slope: float = 0.01, *_: object, **__: object) -> Tensor:
        return F.relu(x) * (1 - negative_slope) + x * negative_slope

    @paddle.jit.not_to_static
    def interpolate(
        x: Tensor,
        size: Any = None,
        scale_factor: Any = None,
        mode: str = "nearest",
        *args: Any,
        **kwargs: Any,
    ) -> Tensor:
        is_nchw = x.ndim == 4 and "NHWC" not in (*args, *kwargs.values())
        has_static_shape = min(x.shape[1:]) > 0  # a size that varies is -1
        if not (
            mode == "nearest" and isinstance(scale_factor, int) and is_nchw and has_static_shape
        ):
            return paddle_interpolate(x, size, scale_factor, mode, *args, **kwargs)
        _, channels, height, width = x.shape
        repeated = x.reshape([-1, 1, width, 1]).tile([1, scale_factor, 1, scale_factor])
        return repeated.reshape([-1, channels, scale_factor * height, scale_factor * width])

    with mock.patch.multiple(F, leaky_relu=leaky_relu, interpolate=interpolate):
        yield


@paddle.base.dygraph.base.switch_to_static_graph
def _run_paddle_program(prefix: Path, batches: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Run saved files with an executor and a scope that are freed afterwards.

    `paddle.jit.load` would keep five threads for each program, and would replace the `forward` of
    every program that it has loaded before.
    """
    executor, scope = paddle.static.Executor(paddle.CPUPlace()), paddle.static.Scope()
    try:
        with paddle.static.scope_guard(scope):
            program, _, outputs = paddle.static.load_inference_model(str(prefix), executor)
            return [y for x in batches for y in executor.run(program, {INPUT_NAME: x}, outputs)]
    finally:
        executor._executor_cache.clear()
        scope._remove_from_pool()


def _create_ascii_directory() -> tempfile.TemporaryDirectory[str]:
    """A temporary directory, if possible with an ASCII path: Paddle opens no other on Windows.

    There %TEMP% contains the user's name, while every user may write to these shared directories.
    """
    shared_directories = [os.environ.get(name) for name in ("PUBLIC", "PROGRAMDATA")]
    for parent in (tempfile.gettempdir(), *shared_directories):
        if parent and parent.isascii():
            with suppress(OSError):
                return tempfile.TemporaryDirectory(dir=parent)
    return tempfile.TemporaryDirectory()


def _measure_difference(run: Runner, test_cases: Sequence[TestCase]) -> float:
    """The largest error of an exported program's outputs, relative to each output's magnitude."""
    try:
        actual_outputs = run([x for x, _ in test_cases])
    except Exception as error:
        raise CourseError(f"The exported file would not run: {in_brief(error)}.") from error
    expected_outputs = [y for _, outputs in test_cases for y in outputs]
    if [y.shape for y in actual_outputs] != [y.shape for y in expected_outputs]:
        return np.inf
    differences = [
        np.abs(actual - expected.astype(float)).max(initial=0)
        / (np.abs(expected).max(initial=0) or 1)
        for actual, expected in zip(actual_outputs, expected_outputs, strict=True)
    ]
    return float(np.max(differences))  # NaN if any output is
