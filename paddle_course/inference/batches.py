"""A network on many inputs. It sees one batch at a time, in the calling thread."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

import numpy as np

from paddle_course import speed
from paddle_course.backend import processes
from paddle_course.backend.layers import make_converter, preserve_modes
from paddle_course.backend.setup import nn, paddle, use_model_device
from paddle_course.speed.parallel import prefetched

Item = TypeVar("Item")
Result = TypeVar("Result")
BATCH_SIZE = 16  # of photos


@contextmanager
def inference_mode(model: nn.Layer, batch_count: int) -> Iterator[None]:
    """Evaluation mode without gradients, on the model's device, for about so many batches."""
    with (
        preserve_modes(model),
        use_model_device(model),
        paddle.no_grad(),
        speed.fast_kernels(batch_count),
    ):
        model.eval()
        yield


def predict(
    model: nn.Layer, load: Callable[[np.ndarray], np.ndarray], count: int, batch_size: int = 64
) -> np.ndarray:
    """The model's outputs for examples 0..count-1. `load` turns their indices into its input.

    In a training under the launcher, each process takes a shard of the batches.
    """
    starts = processes.own_share(np.arange(0, count, batch_size))
    batches = [np.arange(start, min(start + batch_size, count)) for start in starts]
    convert = make_converter(model)
    with inference_mode(model, len(batches)):
        outputs = [model(*convert([inputs])).numpy() for inputs in prefetched(load, batches)]
    return np.concatenate(processes.gather(outputs))


def map_batches(
    model: nn.Layer,
    function: Callable[[Sequence[Item]], Sequence[Result]],
    items: Sequence[Item],
    key: Callable[[Item], Hashable] = lambda item: None,
) -> list[Result]:
    """A result for each item, from a `function` that runs the `model` on a batch of items.

    The items of a batch have the same `key`, such as their shape.
    """
    groups = defaultdict(list)
    for index, item in enumerate(items):
        groups[key(item)].append(index)
    batches = [
        indices[start : start + BATCH_SIZE]
        for indices in groups.values()
        for start in range(0, len(indices), BATCH_SIZE)
    ]
    results: dict[int, Result] = {}
    with inference_mode(model, len(batches)):
        for indices in batches:
            results.update(zip(indices, function([items[i] for i in indices]), strict=True))
    return [results[index] for index in range(len(items))]
