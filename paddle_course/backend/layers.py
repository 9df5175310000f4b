"""A model's parameters and modes, and its inputs as tensors."""

import copy
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from types import FunctionType

import numpy as np

from paddle_course.backend.setup import Tensor, nn, paddle


def get_trainable_parameters(model: nn.Layer) -> list[Tensor]:
    return [parameter for parameter in model.parameters() if not parameter.stop_gradient]


def get_running_statistics(model: nn.Layer) -> list[Tensor]:
    """The means and variances of the batch norms, by their keys in a state dict."""
    parameters = model.named_parameters()
    return [tensor for name, tensor in parameters if name.endswith(("._mean", "._variance"))]


def copy_model(model: nn.Layer) -> nn.Layer | None:
    """A deep copy, or None if there can be none: a closure would use the original's layers."""
    for layer in model.sublayers(include_self=True):
        if any(isinstance(v, FunctionType) and v.__closure__ for v in vars(layer).values()):
            return None
    try:
        return copy.deepcopy(model)
    except Exception:  # a custom network may hold anything, such as an open file
        return None


@contextmanager
def preserve_modes(model: nn.Layer) -> Iterator[None]:
    """Afterwards each layer is back in the mode that it had, training or evaluation."""
    modes = [(layer, layer.training) for layer in model.sublayers(include_self=True)]
    try:
        yield
    finally:
        for layer, was_training in modes:
            layer.training = was_training


def make_converter(model: nn.Layer) -> Callable[[Sequence[object]], list[Tensor]]:
    """A function that turns a batch's arrays into tensors on the model's device.

    Floats take the type of the model's parameters. Whatever is not an array stays as it is.
    """
    parameters = model.parameters()
    dtype, place = (parameters[0].dtype, parameters[0].place) if parameters else (None, None)

    def convert(part: object) -> object:
        if isinstance(part, np.ndarray):
            return paddle.to_tensor(part, dtype if part.dtype.kind == "f" else None, place)
        if isinstance(part, Tensor) and part.dtype == paddle.float64 and dtype is not None:
            return part.astype(dtype)  # a DataLoader keeps NumPy's float64
        return part

    return lambda batch: [convert(part) for part in batch]
