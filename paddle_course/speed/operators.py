"""Which kernel computes a call of one of Paddle's operators.

Each function takes Paddle's operator as `plain`, and then the operator's arguments. It returns None
to leave the call to Paddle: an unusual or invalid one, or one too small to gain. The choice depends
on shapes alone, never on timing, so that a run repeats exactly.
"""

import math
import threading
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from paddle_course.backend.setup import Tensor, paddle
from paddle_course.speed import dense, kernels
from paddle_course.speed.arrays import as_array, as_tensor
from paddle_course.speed.autograd import apply_kernel, compute_grad, shard_operator
from paddle_course.speed.threads import count_shards

Plain = Callable[..., Any]
Sizes = Sequence[int]
MIN_CALL_CYCLES = 200_000  # of Paddle's own kernel: less would not pay for the Python around ours
IMAGE_CYCLES = 15_000
MIN_JOB_CYCLES = 1.5e9  # the same over all batches, to pay for loading Numba
TRAINING_FRACTION = 0.05  # of that: in training, backward passes and many more operators gain


class _Scope(threading.local):
    batch_count: float = 0
    """How many batches this thread's `fast_kernels` block computes. 0 outside of one."""
    is_training = False


scope = _Scope()


def are_supported(x: Tensor, *others: object) -> bool:
    """Not so in a traced program, on a GPU, in another precision, or for a sparse gradient."""
    for tensor in (x, *others):
        if not (
            isinstance(tensor, Tensor) and tensor.is_dense() and tensor.dtype == paddle.float32
        ):
            return False
    return x.place.is_cpu_place() and 0 not in x.shape


def _count(tensor: Tensor) -> int:
    return math.prod(tensor.shape)  # ten times as fast as `tensor.size`


def _is_worth_compiling(cycles: float) -> bool:
    minimum = MIN_JOB_CYCLES * (TRAINING_FRACTION if scope.is_training else 1)
    return cycles >= MIN_CALL_CYCLES and cycles * scope.batch_count >= minimum


def _shard(
    plain: Plain, batched: Sequence[Tensor], shared: Sequence[Tensor], cycles: float, axis: int = 0
) -> Any:
    """Paddle's own kernel on threads. Cutting and joining the shards takes some of the gain."""
    gain = cycles - 4 * sum(_count(tensor) for tensor in (*batched, *shared))
    if gain <= 0 or count_shards(batched[0].shape[axis], gain / 4) < 2:
        return None
    return shard_operator(plain, batched, shared, gain / 4, axis)


def _resolve_window(
    size: Sizes, kernel: Sizes, stride: Sizes, padding: Sizes, algorithm: str, dilation: Sizes
) -> tuple[tuple[int, ...], ...] | None:
    """The fields of a `Window`, from Paddle's ways to give the padding. None if it is invalid."""
    numbers = [*kernel, *stride, *padding, *dilation]
    if not all(isinstance(number, int) for number in numbers) or len(padding) not in (2, 4):
        return None
    if min(*kernel, *stride, *dilation) < 1 or min(padding) < 0:
        return None
    if algorithm == "SAME" and max(dilation) > 1:
        return None
    starts, output_size = [], []
    for axis, (side, step) in enumerate(zip(size, stride, strict=True)):
        extent = (kernel[axis] - 1) * dilation[axis] + 1
        before, after = [padding[axis]] * 2 if len(padding) == 2 else padding[2 * axis :][:2]
        if algorithm != "EXPLICIT":
            total = max((side - 1) // step * step + extent - side, 0) * (algorithm == "SAME")
            before, after = total // 2, total - total // 2
        starts.append(before)
        output_size.append((side + before + after - extent) // step + 1)
    fields = tuple(map(tuple, (kernel, stride, starts, dilation, output_size)))
    return fields if min(output_size) > 0 else None


def convolve(
    plain: Plain,
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    stride: Sizes,
    padding: Sizes,
    padding_algorithm: str,
    dilation: Sizes,
    groups: int,
    data_format: str,
    *others: object,
    **keywords: object,
) -> Tensor | None:
    weights = [weight] if bias is None else [weight, bias]
    if not are_supported(x, *weights) or x.ndim < 3 or x.ndim != weight.ndim:
        return None
    settings = stride, padding, padding_algorithm, dilation, groups, data_format, *others

    def run_plain(x: Tensor, weight: Tensor, added: Tensor | None = None) -> Tensor:
        return plain(x, weight, added, *settings, **keywords)

    (batch_size, channels, *size), (filters, group_size, *kernel) = x.shape, weight.shape
    positions = batch_size * math.prod(size) / max(math.prod(stride), 1)
    cycles = positions * (_count(weight) / 8 + 3 * channels * math.prod(kernel) + 2 * filters)
    cycles += batch_size * (IMAGE_CYCLES + _count(weight))  # it has a product for each image
    is_dense = groups == 1 and group_size == channels
    is_depthwise = groups == channels == filters and group_size == 1
    fits = (is_dense or is_depthwise) and (bias is None or bias.shape == [filters])
    if fits and data_format == "NCHW" and x.ndim == 4 and _is_worth_compiling(cycles):
        if window := _resolve_window(size, kernel, stride, padding, padding_algorithm, dilation):
            compute = partial(kernels.convolution.convolve, kernels.plans.Window(*window))
            return apply_kernel(compute, run_plain, x, *weights, saved=[0, 1])
        return None
    return _shard(run_plain, [x], weights, cycles)


def convolve_without_bias(plain: Plain, x: Tensor, weight: Tensor, *settings: Any) -> Tensor | None:
    if len(settings) != 6:
        return None
    return convolve(lambda x, weight, _, *rest: plain(x, weight, *rest), x, weight, None, *settings)


def convolve_transposed(plain: Plain, x: Tensor, weight: Tensor, *settings: Any) -> Tensor | None:
    if not are_supported(x, weight) or x.ndim != 4:
        return None
    cycles = _count(x) * math.prod(weight.shape[1:]) / 6
    return _shard(lambda x, weight: plain(x, weight, *settings), [x], [weight], cycles)


def pool(
    plain: Plain,
    x: Tensor,
    kernel: Sizes,
    stride: Sizes,
    padding: Sizes,
    ceil_mode: bool,
    exclusive: bool,
    data_format: str,
    kind: str,
    is_global: bool,
    is_adaptive: bool,
    algorithm: str,
) -> Tensor | None:
    if not are_supported(x) or x.ndim != 4 or isinstance(kernel, Tensor):
        return None
    settings = kernel, stride, padding, ceil_mode, exclusive, data_format, kind, is_global

    def run_plain(x: Tensor) -> Tensor:
        return plain(x, *settings, is_adaptive, algorithm)

    size, window = x.shape[2:], None
    cycles = (3 if is_adaptive and kernel == [1, 1] else 12) * _count(x)
    if is_adaptive and all(k > 0 and side % k == 0 for side, k in zip(size, kernel, strict=True)):
        cell = [side // k for side, k in zip(size, kernel, strict=True)]
        window = _resolve_window(size, cell, cell, padding, algorithm, [1, 1])
    elif not (is_adaptive or ceil_mode or is_global):
        is_padded = algorithm == "SAME" or any(padding)
        if not is_padded or (kind == "max" and max(padding) < min(kernel)):
            window = _resolve_window(size, kernel, stride, padding, algorithm, [1, 1])
    if window and data_format == "NCHW" and _is_worth_compiling(cycles):
        pooling = partial(kernels.convolution.pool, kernels.plans.Window(*window), kind == "max")
        return apply_kernel(pooling, run_plain, x, saved=[0])
    return _shard(run_plain, [x], [], cycles)


def normalize_batch(
    plain: Plain,
    x: Tensor,
    mean: Tensor,
    variance: Tensor,
    scale: Tensor,
    shift: Tensor,
    is_test: bool,
    momentum: float,
    epsilon: float,
    data_format: str,
    use_global_stats: bool,
    trainable_statistics: bool,
) -> tuple[Tensor | None, ...] | None:
    vectors = mean, variance, scale, shift
    if not are_supported(x, *vectors) or x.ndim < 3 or data_format != "NCHW":
        return None
    if not _is_worth_compiling(8 * _count(x)) or any(v.shape != x.shape[1:2] for v in vectors):
        return None
    if is_test and trainable_statistics:  # Paddle's two passes then use different statistics
        return None
    settings = is_test, momentum, epsilon, data_format, use_global_stats, trainable_statistics

    def run_plain(x: Tensor, scale: Tensor, shift: Tensor) -> Tensor:
        return plain(x, mean.clone(), variance.clone(), scale, shift, *settings)[0]

    is_fixed = use_global_stats or is_test
    running = as_array(mean), as_array(variance)
    kernel = partial(kernels.batch_norm.normalize, running, None if is_fixed else momentum, epsilon)
    return apply_kernel(kernel, run_plain, x, scale, shift, saved=[0, 1]), *[None] * 5


def rectify(plain: Plain, x: Tensor, *slope: float) -> Tensor | None:
    if not are_supported(x) or not _is_worth_compiling(2 * _count(x)):
        return None
    if not all(isinstance(number, int | float) and 0 <= number <= 1 for number in slope):
        return None
    kernel = partial(kernels.elementwise.rectify, *(slope or [None]))
    return apply_kernel(kernel, lambda x: plain(x, *slope), x, saved=[0 if slope else 1])


def activate(plain: Plain, x: Tensor, *settings: bool | float) -> Tensor | None:
    if not are_supported(x) or x.ndim < 1 or any(isinstance(s, Tensor) for s in settings):
        return None
    return _shard(lambda x: plain(x, *settings), [x], [], 10 * _count(x))


def apply_softmax(plain: Plain, x: Tensor, axis: int, *, out: None = None) -> Tensor | None:
    if not are_supported(x) or x.ndim < 2 or axis not in (-1, x.ndim - 1) or out is not None:
        return None
    if 8 * _count(x) < MIN_CALL_CYCLES:
        return None
    return apply_kernel(dense.apply_softmax, lambda x: plain(x, axis), x, saved=[1])


def normalize_layer(
    plain: Plain, x: Tensor, scale: Tensor, shift: Tensor, epsilon: float, axis: int
) -> Tensor | None:
    if not are_supported(x, scale, shift) or 20 * _count(x) < MIN_CALL_CYCLES:
        return None
    if not scale.shape == shift.shape == [math.prod(x.shape[axis:])]:
        return None
    kernel = partial(dense.normalize_rows, epsilon)
    return apply_kernel(
        kernel, lambda *tensors: plain(*tensors, epsilon, axis), x, scale, shift, saved=[1]
    )


def swap_heads(plain: Plain, x: Tensor, perm: Sizes) -> Tensor | None:
    """In MultiHeadAttention. Paddle makes a view, which the next operator copies slowly."""
    if (
        perm != [0, 2, 1, 3]
        or not are_supported(x)
        or x.ndim != 4
        or 20 * _count(x) < MIN_CALL_CYCLES
    ):
        return None
    return apply_kernel(dense.swap_heads, partial(plain, perm=perm), x, view=as_array)


def apply_linear(plain: Plain, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor | None:
    if not are_supported(x, weight) or x.ndim < 2 or weight.shape[:-1] != x.shape[-1:]:
        return None
    if _count(x) * weight.shape[1] / dense.PRODUCTS_PER_CYCLE < 2 * MIN_CALL_CYCLES:
        return None
    bias = paddle.zeros(weight.shape[1:], "float32") if bias is None else bias
    if not are_supported(bias) or bias.shape != weight.shape[1:]:
        return None
    return apply_kernel(dense.apply_linear, plain, x, weight, bias, saved=[0, 1])


def multiply(
    plain: Plain, x: Tensor, y: Tensor, transpose_x: bool = False, transpose_y: bool = False
) -> Tensor | None:
    if not are_supported(x, y) or not x.ndim == y.ndim >= 2 or x.shape[:-2] != y.shape[:-2]:
        return None
    depth, width = y.shape[-2:][:: -1 if transpose_y else 1]
    cycles = _count(x) * width / dense.PRODUCTS_PER_CYCLE
    if x.shape[-2 if transpose_x else -1] != depth or cycles < 2 * MIN_CALL_CYCLES:
        return None
    kernel = partial(dense.apply_matmul, (transpose_x, transpose_y))
    run_plain = partial(plain, transpose_x=transpose_x, transpose_y=transpose_y)
    return apply_kernel(kernel, run_plain, x, y, saved=[0, 1], view=as_array)


def drop_out(
    plain: Plain,
    x: Tensor,
    seed_tensor: Tensor | None,
    rate: float,
    is_test: bool,
    mode: str,
    seed: int,
    has_seed: bool,
) -> Tensor | None:
    is_usual = not (is_test or has_seed or seed_tensor) and mode == "upscale_in_train"
    if not (is_usual and isinstance(rate, float) and 0 < rate < 1 and are_supported(x)):
        return None
    if not _is_worth_compiling(15 * _count(x)) or not kernels.dropout.matches_paddle(plain):
        return None
    return x * as_tensor(kernels.dropout.draw_mask(tuple(x.shape), rate))


def run_recurrence(
    plain: Plain,
    x: Tensor,
    states: Sequence[Tensor],
    weights: Sequence[Tensor],
    lengths: Tensor | None,
    dropout_state: Tensor,
    rate: float,
    is_bidirectional: bool,
    input_size: int,
    size: int,
    layer_count: int,
    mode: str,
    seed: int,
    is_test: bool,
) -> tuple[Tensor, None, list[Tensor]] | None:
    """x is [T,N,I], and each of the `states` is [layers · directions,N,H]."""
    if not isinstance(states, list | tuple) or not are_supported(x, *states, *weights):
        return None
    state_shape = [layer_count * (1 + is_bidirectional), *x.shape[1:2], size]
    if x.shape[2:] != [input_size] or any(state.shape != state_shape for state in states):
        return None
    if rate and layer_count > 1 and not is_test:  # Paddle's kernel draws the masks
        return None
    cycles = x.shape[0] * x.shape[1] * sum(_count(weight) for weight in weights) / 4
    if mode == "LSTM" and len(states) == 2 and _is_worth_compiling(cycles):
        return kernels.lstm.run_layers(x, states, weights, lengths, is_bidirectional)
    if lengths is not None:
        return None
    settings = rate, is_bidirectional, input_size, size, layer_count, mode, seed, is_test

    def run_plain(x: Tensor, *others: Tensor) -> list[Tensor]:
        initial, parameters = others[: len(states)], others[len(states) :]
        y, _, final = plain(x, initial, parameters, None, paddle.zeros([0], "uint8"), *settings)
        return [y, *final]

    outputs = _shard(run_plain, [x, *states], weights, cycles, axis=1)
    return outputs and (outputs[0], None, list(outputs[1:]))


def update_adam(plain: Plain, *arguments: Any) -> tuple[None, ...] | None:
    """Adam's operator has 18 arguments. AdamW's has three more, for the weight decay."""
    if len(arguments) not in (18, 21):
        return None
    weight, gradient, rate, mean, square, _, power1, power2, master, skip = arguments[:10]
    beta1, beta2, epsilon, *others = arguments[10:]
    ratio, decay, has_decay = others[:3] if len(arguments) == 21 else (1, 0.0, False)
    if not isinstance(weight, Tensor) or not _is_worth_compiling(10 * _count(weight)):
        return None
    tensors = weight, gradient, mean, square
    if not are_supported(*tensors) or not all(tensor.is_contiguous() for tensor in tensors):
        return None
    if master is not None or skip is not None or ratio != 1 or any(others[-2:]):
        return None
    powers, rate = [as_array(power1), as_array(power2)], rate.item()
    correction = math.sqrt(1 - powers[1].item())  # for moments that started at 0
    step = rate * correction / (1 - powers[0].item())
    factors = beta1, beta2, step, epsilon * correction, rate * decay * has_decay
    kernels.elementwise.update_adam([*map(as_array, tensors)], *factors)
    powers[0] *= np.float32(beta1)
    powers[1] *= np.float32(beta2)
    return (None,) * 7


REPLACEMENTS: dict[str, Callable[..., Any]] = {
    "nn.functional.conv._conv_nd": convolve,
    "_C_ops.conv2d": convolve_without_bias,
    "_C_ops.conv2d_transpose": convolve_transposed,
    "_C_ops.pool2d": pool,
    "_C_ops.batch_norm": normalize_batch,
    "_C_ops.relu": rectify,
    "_C_ops.leaky_relu": rectify,
    "_C_ops.gelu": activate,
    "_C_ops.softmax": apply_softmax,
    "_C_ops.linear": apply_linear,
    "_C_ops.matmul": multiply,
    "nn.layer.transformer.tensor.matmul": multiply,
    "nn.layer.transformer.tensor.transpose": swap_heads,
    "_C_ops.layer_norm": normalize_layer,
    "_C_ops.dropout": drop_out,
    "_C_ops.rnn": run_recurrence,
    "_C_ops.adam_": update_adam,
    "_C_ops.adamw_": update_adam,
    "base.core.eager.run_partial_grad": compute_grad,
}
"""By their names under `paddle`."""
