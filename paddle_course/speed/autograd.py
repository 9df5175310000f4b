"""A kernel on arrays as a node of Paddle's graph, and a stock operator sharded among threads."""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import compress
from typing import Any, cast

import numpy as np

from paddle_course.backend.setup import Tensor, paddle
from paddle_course.speed.arrays import (
    Array,
    Backward,
    as_array,
    as_contiguous,
    as_tensor,
    copy_array,
)
from paddle_course.speed.threads import run_shards

Kernel = Callable[..., tuple[Array | Sequence[Array], Backward]]
"""Takes the inputs' arrays, and gives the output or outputs, and their backward pass."""
_untraced: list[Callable[[], object]] = []


def apply_kernel(
    kernel: Kernel,
    plain: Callable[..., Any],
    *inputs: Tensor,
    saved: Sequence[int] = (),
    view: Callable[[Tensor], Array] = as_contiguous,
) -> Any:
    """What `plain(*inputs)` gives, with gradients of any order, computed by the `kernel`.

    Args:
        saved: which of [*inputs, *outputs] the kernel reads again in its backward pass.
        view: how the kernel gets a tensor.
    """
    needed = [not tensor.stop_gradient for tensor in inputs]
    results, backward = kernel(*map(view, inputs))
    outputs = [as_tensor(array) for array in ([results] if isinstance(results, Array) else results)]
    if any(needed) and paddle.is_grad_enabled():
        aliases = [(*inputs, *outputs)[index].detach() for index in saved]
        versions = [alias.inplace_version for alias in aliases]

        def compute_grads(*output_grads: Tensor) -> list[Tensor]:
            if [alias.inplace_version for alias in aliases] != versions:
                raise RuntimeError("A tensor that the backward pass needs was modified in place.")
            grads = cast(
                list[Array], [*compress(backward(needed, *map(view, output_grads)), needed)]
            )
            if paddle.is_grad_enabled():  # create_graph=True, as for a gradient penalty
                return _attach_graph(grads, plain, needed, [*inputs, *output_grads])
            return [as_tensor(grad) for grad in grads]

        # As separate arguments, inputs fail in a paddle.grad that asks for only some of them.
        _Node.apply(list(compress(inputs, needed)), outputs.copy, compute_grads)  # links them
    return outputs[0] if isinstance(results, Array) else outputs


class _Node(paddle.autograd.PyLayer):
    @staticmethod
    def forward(node: Any, _: list[Tensor], get_outputs: Callable, compute_grads: Callable) -> Any:
        outputs = tuple(get_outputs())
        node.compute_grads, node.shapes = compute_grads, [output.shape for output in outputs]
        node.set_materialize_grads(False)  # in paddle.grad, Paddle 3.2.2 crashes as it makes zeros
        return outputs

    @staticmethod
    def backward(node: Any, *output_grads: Tensor | None) -> tuple[list[Tensor]]:
        pairs = zip(output_grads, node.shapes, strict=True)  # an unused output has no gradient
        grads = [paddle.zeros(shape, "float32") if grad is None else grad for grad, shape in pairs]
        return (list(node.compute_grads(*grads)),)


def _attach_graph(
    grads: list[Array], plain: Callable, needed: list[bool], tensors: list[Tensor]
) -> list[Tensor]:
    """The `grads` as a differentiable function of `tensors`: the inputs, then the output grads."""

    def differentiate(*leaves: Tensor) -> list[Tensor]:
        inputs, output_grads = leaves[: len(needed)], leaves[len(needed) :]
        sources = list(compress(inputs, needed))
        found = paddle.grad(
            plain(*inputs), sources, output_grads, create_graph=True, allow_unused=True
        )
        return [0 * x if grad is None else grad for x, grad in zip(sources, found, strict=True)]

    # paddle.grad crashes if it is called inside another call of it, so that is left for later.
    arrays, flags = [t.numpy() for t in tensors], [not t.stop_gradient for t in tensors]
    get_backward = cache(lambda: _trace(differentiate, arrays, flags)[1])
    _untraced.append(get_backward)
    return apply_kernel(lambda *_: (grads, lambda *a: get_backward()(*a)), differentiate, *tensors)


def compute_grad(plain: Callable, *arguments: object) -> list[Tensor]:
    """Stands in for `paddle.grad`'s engine, to do what `_attach_graph` has left for later."""
    grads = plain(*arguments)
    while _untraced:
        _untraced.pop()()
    return grads


def _trace(
    function: Callable, arrays: Sequence[Array], needed: Sequence[bool]
) -> tuple[list[Array], Backward]:
    """Run Paddle's operators on copies of the arrays, in a graph of their own."""
    leaves = [as_tensor(copy_array(array)) for array in arrays]
    for leaf, is_needed in zip(leaves, needed, strict=True):
        leaf.stop_gradient = not is_needed
    paddle.set_device("cpu")  # a worker thread has Paddle's default, which may be a GPU
    with paddle.enable_grad():
        results = function(*leaves)
    outputs = [results] if isinstance(results, Tensor) else list(results)

    def backward(_: object, *output_grads: Array) -> list[Array | None]:
        paddle.autograd.backward(outputs, [as_tensor(grad) for grad in output_grads], True)
        grads = [
            as_array(t.grad) if t.grad is not None else np.zeros(t.shape, "f4") for t in leaves
        ]
        for leaf in leaves:
            leaf.clear_gradient(False)
        return list(grads)

    return [as_array(output) for output in outputs], backward


def shard_operator(
    plain: Callable,
    batched: Sequence[Tensor],
    shared: Sequence[Tensor],
    cycles: float,
    axis: int = 0,
) -> Any:
    """plain(*batched, *shared), with the `axis` of `batched` and of the outputs cut into shards.

    The operator must treat each index of that axis alone, and draw no random numbers.
    """
    inputs, count = [*batched, *shared], len(batched)
    needed = [paddle.is_grad_enabled() and not tensor.stop_gradient for tensor in inputs]

    def take(arrays: Sequence[Array], shard: slice) -> list[Array]:
        return [array[(slice(None),) * axis + (shard,)] for array in arrays]

    def kernel(*arrays: Array) -> tuple[Array | list[Array], Backward]:
        def trace_shard(shard: slice) -> tuple[slice, list[Array], Backward]:
            return shard, *_trace(plain, [*take(arrays[:count], shard), *arrays[count:]], needed)

        def backward(_: object, *grads: Array) -> list[Array]:
            def backward_shard(index: slice) -> Sequence[Array | None]:
                return backwards[index.start](needed, *take(grads, shards[index.start]))

            parts = list(zip(*run_shards(backward_shard, len(shards), np.inf), strict=True))
            return [
                np.concatenate(p, axis) if i < count else np.sum(p, 0) for i, p in enumerate(parts)
            ]

        traces = run_shards(trace_shard, arrays[0].shape[axis], cycles)
        shards, results, backwards = zip(*traces, strict=True)
        outputs = [np.concatenate(parts, axis) for parts in zip(*results, strict=True)]
        return outputs[0] if len(outputs) == 1 else outputs, backward

    return apply_kernel(kernel, plain, *inputs, view=as_array)
