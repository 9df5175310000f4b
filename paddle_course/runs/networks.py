"""The network that `net` asks for: one of the lesson's, by name, or the learner's own."""

import ast
import inspect
import sys
import warnings
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from paddle_course import nn
from paddle_course.errors import CourseError
from paddle_course.files import user_path
from paddle_course.options import IN_A_FILE, Net, describe, was_own

DEFINITIONS = ast.ClassDef | ast.FunctionDef


def build_network(
    net: Net, ours: Mapping[str, Callable[..., nn.Layer]], *arguments: object, **offered: int
) -> nn.Layer:
    """A name gives ours[name](*arguments). A Layer is used as it is.

    A class or a function is called, with those of the `offered` keywords that it has.
    """
    if isinstance(net, str) and net in ours:
        return ours[net](*arguments)
    if isinstance(net, str):
        net = imported(net)
    if not isinstance(net, nn.Layer) and callable(net):
        maker = net.func if isinstance(net, partial) else net
        is_paddles = getattr(maker, "__module__", "").startswith("paddle.vision.models")
        names = ["num_classes"] if is_paddles else inspect.signature(net).parameters
        net = made(net, **{name: value for name, value in offered.items() if name in names})
    if not isinstance(net, nn.Layer):
        raise CourseError(f"The network must be a paddle.nn.Layer, not a {type(net).__name__}.")
    _require_registered_layers(net)
    run_eagerly(net)
    return net


def run_eagerly(net: nn.Layer) -> None:
    """Remove @paddle.jit.to_static, which would bypass the fast kernels. No output changes."""
    for layer in net.sublayers(include_self=True):
        if hasattr(layer.forward, "rollback"):
            layer.forward.rollback()


def warn_if_random(net: nn.Layer, outputs: np.ndarray, again: np.ndarray) -> None:
    """Given the network's outputs for the same inputs twice, in evaluation mode."""
    if not np.allclose(outputs, again, equal_nan=True):
        warnings.warn(
            f"{type(net).__name__} gives another answer each time it gets the same input, so its "
            "test figures are too poor and will not repeat. Use nn.Dropout, or give F.dropout "
            "`training=self.training`; and make every layer in `__init__`.",
            stacklevel=4,
        )


def made(maker: Callable[..., Any], **keywords: int) -> Any:
    """What the learner's class or function returns."""
    try:
        return maker(**keywords)
    except Exception as error:
        message = f"{describe(maker)[1:-1]}() fails with {in_brief(error)}."
        if isinstance(error, TypeError):
            message += " If it needs arguments, make the object yourself and give that."
        raise CourseError(message) from error


def _require_registered_layers(net: nn.Layer) -> None:
    """A layer in a plain list would run, but would be neither trained nor saved."""
    known = {id(parameter) for parameter in net.parameters()}
    for layer in net.sublayers(include_self=True):
        for name, value in vars(layer).items():
            items = list(value.values()) if isinstance(value, dict) else value
            for item in items if isinstance(items, list | tuple) else ():
                if isinstance(item, nn.Layer) and not known.issuperset(map(id, item.parameters())):
                    raise CourseError(
                        f"{type(layer).__name__} keeps layers in a plain {type(value).__name__}, "
                        f"self.{name}, where Paddle would neither train nor save them. Use "
                        "nn.LayerList, nn.LayerDict or nn.Sequential."
                    )


def imported(name: str, modules: dict[object, ModuleType] | None = None) -> Any:
    """What "FILE.py:Name" stands for. Only the user's own option leads here, never a model file.

    Calls that share `modules` run a file once, so that its optimizer belongs to its network.
    """
    if was_own(name) or not (found := IN_A_FILE.fullmatch(name)):
        raise CourseError(f"Give {name} itself: as FILE.py:Name, or in Python as an object.")
    path, attribute = user_path(found[1]), found[2]
    if not path.is_file():
        raise CourseError(f"{path}: there is no such file.")
    modules = {} if modules is None else modules
    try:
        statements = _without_the_script(ast.parse(path.read_bytes(), path).body, attribute)
        key = (path.resolve(), len(statements))
        module = modules[key] = modules.get(key) or _run(statements, path)
    except (Exception, SystemExit) as error:
        raise CourseError(f"{path}: running it fails with {in_brief(error)}.") from error
    if not hasattr(module, attribute):
        names = [node.name for node in statements if isinstance(node, DEFINITIONS)]
        raise CourseError(f"{path} has no {attribute}. It has: {', '.join(names) or 'nothing'}.")
    return getattr(module, attribute)


def _without_the_script(statements: list[ast.stmt], name: str) -> list[ast.stmt]:
    """A learner's file often goes on to train its network and save it, which must not happen again.

    So below the class or function `name`, only imports, definitions and constants are kept.
    """

    def is_kept(node: ast.stmt) -> bool:
        if isinstance(node, ast.Assign):  # a constant reads no name
            names = [part for part in ast.walk(node) if isinstance(part, ast.Name)]
            return all(isinstance(part.ctx, ast.Store) for part in names)
        return isinstance(node, DEFINITIONS | ast.Import | ast.ImportFrom)

    places = [k for k, n in enumerate(statements) if isinstance(n, DEFINITIONS) and n.name == name]
    end = places[-1] + 1 if places else len(statements)
    return statements[:end] + list(filter(is_kept, statements[end:]))


def _run(statements: list[ast.stmt], path: Path) -> ModuleType:
    module = sys.modules[f"learners_{path.stem}"] = ModuleType(f"learners_{path.stem}")
    module.__file__ = str(path.resolve())
    sys.path.insert(0, folder := str(path.resolve().parent))  # it may import its neighbours
    try:
        exec(compile(ast.Module(statements, []), module.__file__, "exec"), vars(module))
    finally:
        sys.path.remove(folder)
    return module


def is_ours(net: nn.Layer) -> bool:
    return type(net).__module__.startswith("paddle_course.")


def output_layers(
    model: nn.Layer, classes: int, earlier: Mapping[str, np.ndarray]
) -> list[nn.Layer]:
    """The layers that score the classes: they are new after a run with other classes.

    A network may make them in any order, and may have several, as GoogLeNet has.
    """
    fitting, resized = [], []
    for prefix, layer in model.named_sublayers(include_self=True):
        for name, tensor in layer.named_parameters(prefix, include_sublayers=False):
            if tensor.ndim and tensor.shape[-1 if isinstance(layer, nn.Linear) else 0] == classes:
                fitting.append(layer)
                if name in earlier and earlier[name].shape != tuple(tensor.shape):
                    resized.append(layer)
    return resized or fitting[-1:]


def in_brief(error: BaseException) -> str:
    """An error in the learner's code, with their line, and without Paddle's C++ traceback."""
    lines = [line.strip() for line in str(error).split("Error Message Summary:")[-1].splitlines()]
    summary = next((line for line in lines if line.strip("-")), "").split(" (at /")[0]
    place, traceback = "", error.__traceback__
    while traceback:
        frame = traceback.tb_frame
        package = frame.f_globals.get("__name__", "").split(".")[0]
        if package not in ("paddle", "paddle_course", "numpy", *sys.stdlib_module_names):
            place = f" in line {traceback.tb_lineno} ({frame.f_code.co_name})"
        traceback = traceback.tb_next
    return f"{type(error).__name__}{place}: {summary.rstrip('.'):.400}"
