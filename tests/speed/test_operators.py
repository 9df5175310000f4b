"""Each fast kernel gives the outputs and the gradients of Paddle's operator."""

import copy

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from paddle_course import F, nn, paddle, speed
from paddle_course.speed import kernels, operators

pytestmark = pytest.mark.filterwarnings("ignore:When training")
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=60)
thread_counts, batch_sizes = st.integers(1, 4), st.integers(1, 9)
sides = st.tuples(st.integers(1, 18), st.integers(1, 18))


def flatten(value):
    return (
        [t for part in value for t in flatten(part)] if isinstance(value, tuple | list) else [value]
    )


def compute_outputs_and_gradients(function, inputs):
    paddle.seed(1)
    leaves = [tensor.clone().detach() for tensor in inputs]
    for leaf, tensor in zip(leaves, inputs, strict=True):
        leaf.stop_gradient = tensor.stop_gradient
    outputs = flatten(function(*leaves))
    sum((output * paddle.randn(output.shape)).sum() for output in outputs).backward()
    parameters = function.parameters() if isinstance(function, nn.Layer) else []
    gradients = [tensor.grad for tensor in (*leaves, *parameters)]
    return [None if t is None else t.numpy() for t in (*outputs, *gradients, *parameters)]


def assert_matches_paddle(function, *inputs, threads=3, is_replaced=True):
    expected = compute_outputs_and_gradients(copy.deepcopy(function), inputs)
    calls = []
    with pytest.MonkeyPatch.context() as patch:
        for module in (operators, kernels.lstm, speed.autograd):
            apply = module.apply_kernel
            patch.setattr(
                module, "apply_kernel", lambda *a, f=apply, **k: calls.append(a) or f(*a, **k)
            )
        with speed.configure_speed(threads=threads), speed.fast_kernels(1):
            actual = compute_outputs_and_gradients(function, inputs)
    assert calls or not is_replaced
    for array, reference in zip(actual, expected, strict=True):
        if reference is None:
            assert array is None
        else:
            tolerance = 5e-5 * np.abs(reference).max() + 1e-5
            assert (array.shape, array.dtype) == (reference.shape, reference.dtype)
            np.testing.assert_allclose(array, reference, atol=tolerance, rtol=0)


def make_input(*shape, stop_gradient=False):
    array = np.random.default_rng(shape).normal(size=shape).astype("float32")
    return paddle.to_tensor(array, stop_gradient=stop_gradient)


def make_convolution(*arguments, has_bias=True, **options):
    paddle.seed(0)
    return nn.Conv2D(*arguments, bias_attr=has_bias and nn.initializer.Normal(), **options)


@settings(seeded, max_examples=200)
@given(
    batch_sizes,
    st.tuples(st.integers(1, 40), st.integers(1, 40)),
    sides,
    st.tuples(st.integers(1, 5), st.integers(1, 5)),
    st.sampled_from([1, 1, 2, 3, (1, 2)]),
    st.sampled_from([0, 1, 2, 6, "same", "valid", [1, 2], [0, 1, 2, 3]]),
    st.sampled_from([1, 1, 2]),
    st.tuples(*[st.booleans()] * 4),
    thread_counts,
)
def test_convolution(batch_size, widths, size, kernel, stride, padding, dilation, flags, threads):
    is_depthwise, has_bias, is_first_layer, is_frozen = flags
    assume(all(side > (k - 1) * dilation for side, k in zip(size, kernel, strict=True)))
    assume(padding != "same" or dilation == 1)
    channels, filters = (widths[0], widths[0]) if is_depthwise else widths
    groups = channels if is_depthwise else 1
    layer = make_convolution(
        channels, filters, kernel, stride, padding, dilation, groups, has_bias=has_bias
    )
    layer.weight.stop_gradient = is_frozen and not is_first_layer
    x = make_input(batch_size, channels, *size, stop_gradient=is_first_layer)
    assert_matches_paddle(layer, x, threads=threads)


@seeded
@given(
    st.integers(4, 9),
    st.tuples(st.integers(17, 70), st.integers(17, 70)),
    st.tuples(st.integers(11, 24), st.integers(11, 24)),
    st.sampled_from([3, 5]),
    st.integers(0, 3),
    st.booleans(),
    thread_counts,
)
def test_winograd_convolution(batch_size, widths, size, kernel, padding, is_first_layer, threads):
    output_size = tuple(side + 2 * padding - kernel + 1 for side in size)
    plans = kernels.plans
    window = plans.Window((kernel, kernel), (1, 1), (padding, padding), (1, 1), output_size)
    shape = batch_size, widths[0], *size
    assume(plans.build_plan(plans.DIRECT, shape, widths[1], window).method == plans.WINOGRAD)
    layer = make_convolution(*widths, kernel, padding=padding)
    assert_matches_paddle(layer, make_input(*shape, stop_gradient=is_first_layer), threads=threads)


@settings(seeded, max_examples=150)
@given(
    st.sampled_from([F.max_pool2d, F.avg_pool2d]),
    st.tuples(st.integers(2, 5), st.integers(1, 20), st.integers(4, 15), st.integers(4, 15)),
    st.sampled_from([2, 3, [2, 4]]),
    st.sampled_from([None, 1, 2, 3]),
    st.sampled_from([0, 0, 1, "same", "valid"]),
    st.booleans(),
    st.booleans(),
)
def test_pooling(function, shape, kernel, stride, padding, flag, has_ties):
    options = (
        {"ceil_mode": flag and stride == 1 and padding != "valid"}
        if function is F.max_pool2d
        else {"exclusive": flag}
    )
    x = make_input(*shape)
    x = x.round() if has_ties else x
    assert_matches_paddle(lambda x: function(x, kernel, stride, padding, **options), x)


@seeded
@given(
    st.lists(st.integers(2, 9), min_size=3, max_size=5),
    st.sampled_from(["train", "eval", "global", "batch statistics in eval"]),
    st.sampled_from([0.9, 0.3]),
    thread_counts,
)
def test_batch_norm(shape, mode, momentum, threads):
    paddle.seed(0)
    kind = [nn.BatchNorm1D, nn.BatchNorm2D, nn.BatchNorm3D][len(shape) - 3]
    use_global_stats = {"global": True, "batch statistics in eval": False}.get(mode)
    layer = kind(shape[1], momentum, use_global_stats=use_global_stats)
    for parameter in layer.parameters():
        parameter.set_value(paddle.rand(parameter.shape) + 0.5)
    layer.training = "eval" not in mode
    x = make_input(*shape) * 3 + 5
    assert_matches_paddle(layer, x, threads=threads, is_replaced=mode != "batch statistics in eval")


@seeded
@given(
    st.sampled_from([[], [3], [2, 4]]),
    st.tuples(*[st.integers(1, 20)] * 3),
    st.tuples(st.booleans(), st.booleans()),
    thread_counts,
)
def test_matrix_products(leading, sizes, transposes, threads):
    rows, depth, columns = sizes
    x = make_input(*leading, *[rows, depth][:: -1 if transposes[0] else 1])
    y = make_input(*leading, *[depth, columns][:: -1 if transposes[1] else 1])
    assert_matches_paddle(lambda x, y: paddle.matmul(x, y, *transposes), x, y, threads=threads)
    layer = nn.Linear(depth, columns, bias_attr=transposes[0] and nn.initializer.Normal())
    assert_matches_paddle(layer, make_input(*leading, rows, depth), threads=threads)


@seeded
@given(
    st.sampled_from([nn.LSTM, nn.LSTM, nn.GRU, nn.SimpleRNN]),
    st.tuples(st.integers(2, 7), st.integers(1, 7), st.integers(1, 9), st.integers(1, 20)),
    st.integers(1, 2),
    st.sampled_from(["forward", "bidirect"]),
    st.booleans(),
    st.sampled_from([1, 30]),
)
def test_recurrent_layers(kind, sizes, layer_count, direction, has_lengths, scale):
    batch_size, steps, features, size = sizes
    paddle.seed(0)
    layer = kind(features, size, layer_count, direction)
    lengths = (
        paddle.randint(1, steps + 1, [batch_size]) if has_lengths and kind is nn.LSTM else None
    )
    state = make_input(layer_count * layer.num_directions, batch_size, size)
    if lengths is not None and direction == "bidirect":
        state = state * 0  # otherwise Paddle's kernel has a wrong gradient for the reverse w_hh
    weights = layer.parameters(include_sublayers=False)

    def run(x, hidden, cell):
        outputs = layer(x * scale, (hidden, cell) if kind is nn.LSTM else hidden, lengths)
        return outputs, paddle.grad(outputs[0].square().sum(), weights, retain_graph=True)

    x, is_large = make_input(batch_size, steps, features), batch_size * steps > 24 and size > 8
    assert_matches_paddle(run, x, state, state * 2, is_replaced=kind is nn.LSTM or is_large)


@pytest.mark.parametrize(
    "make_layer",
    [
        nn.ReLU,
        lambda: nn.LeakyReLU(0.1),
        lambda: lambda x: F.leaky_relu(x).scale_(-2),
        nn.GELU,
        nn.Softmax,
        lambda: nn.LayerNorm([6, 10], weight_attr=nn.initializer.Normal()),
        lambda: nn.AdaptiveAvgPool2D(1),
        lambda: nn.AdaptiveAvgPool2D([3, 2]),
        lambda: nn.AdaptiveAvgPool2D(4),
        lambda: nn.MaxPool2D(4, ceil_mode=True),
        lambda: nn.Conv2D(4, 6, 3, groups=2),
        lambda: nn.Conv2D(4, 8, 3, groups=4),
        lambda: nn.Conv2D(4, 2, 3, padding=1, padding_mode="reflect"),
        lambda: nn.Conv2D(10, 2, 3, data_format="NHWC"),
        lambda: nn.Conv2DTranspose(4, 3, 3, 2),
        lambda: lambda x: F.conv2d(x, x[:2, :, :3, :3], x[:2, 0, 0, 0], padding=1),
        lambda: nn.Sequential(nn.Flatten(2), nn.Conv1D(4, 5, 3, 2, 1)),
        lambda: nn.Sequential(nn.Flatten(2), nn.TransformerEncoderLayer(60, 4, 16)),
    ],
)
@pytest.mark.parametrize("is_contiguous", [True, False])
def test_other_layers(make_layer, is_contiguous):
    paddle.seed(0)
    layer = make_layer()
    if is_contiguous:
        assert_matches_paddle(layer, make_input(5, 4, 6, 10))
    else:
        assert_matches_paddle(lambda x: layer(x.transpose([3, 0, 2, 1])), make_input(4, 10, 6, 5))


@seeded
@given(st.lists(st.integers(1, 700), min_size=1, max_size=4), st.floats(0.01, 0.99))
def test_dropout_draws_paddles_masks_and_leaves_its_generator_state(sizes, rate):
    def draw():
        paddle.seed(sizes[0])
        return [paddle.concat([F.dropout(paddle.ones([n]), rate), paddle.rand([3])]) for n in sizes]

    expected = draw()
    with speed.fast_kernels(1):
        assert F.dropout(make_input(9), rate).grad_fn.name() == "MultiplyGradNode"
        np.testing.assert_allclose(np.concatenate(draw()), np.concatenate(expected), rtol=1e-5)


@pytest.mark.parametrize("function", [F.relu, F.leaky_relu, lambda x: F.max_pool2d(x, 2)])
def test_values_that_are_not_finite_pass_as_in_paddle(function):
    values = np.random.default_rng(0).choice([np.nan, np.inf, 1, -2], (3, 9, 6, 6))
    x = paddle.to_tensor(values, "float32")
    expected = function(x).numpy()
    with speed.fast_kernels(1):
        np.testing.assert_array_equal(function(x).numpy(), expected)


@pytest.mark.parametrize(
    "call",
    [
        lambda: nn.Conv2D(3, 4, 3)(make_input(2, 5, 8, 8)),
        lambda: nn.Conv2D(3, 4, 3)(make_input(2, 3, 8)),
        lambda: nn.Linear(3, 4)(make_input(2, 5)),
        lambda: nn.BatchNorm2D(3)(make_input(2, 5, 8, 8)),
        lambda: paddle.matmul(make_input(2, 5), make_input(4, 5)),
    ],
)
def test_invalid_shapes_get_paddles_error(call):
    with pytest.raises(ValueError) as expected:
        call()
    with speed.fast_kernels(1), pytest.raises(ValueError) as actual:
        call()
    assert str(actual.value).count("InvalidArgument") == str(expected.value).count(
        "InvalidArgument"
    )


def test_the_gradient_of_one_input_leaves_the_parameters_without_any():
    def compute_saliency(x):
        return paddle.grad(model(x).square().sum(), x)

    model = nn.Sequential(nn.Conv2D(3, 4, 3), nn.BatchNorm2D(4), nn.Flatten(), nn.Linear(144, 2))
    x = make_input(2, 3, 8, 8)
    (expected,) = compute_saliency(x)
    with speed.fast_kernels(1):
        (actual,) = compute_saliency(x)
    np.testing.assert_allclose(actual.numpy(), expected.numpy(), atol=1e-4)
    assert all(parameter.grad is None for parameter in model.parameters())


def test_modifying_a_saved_tensor_is_an_error_as_in_paddle():
    with speed.fast_kernels(1):
        x = make_input(2, 3, 8, 8) * 1
        y = nn.Conv2D(3, 4, 3)(x)
        x.scale_(2)
        with pytest.raises(OSError, match="modified in place"):
            y.sum().backward()


def test_other_precisions_run_paddles_kernels():
    x = make_input(2, 3, 8, 8).astype("float64")
    with speed.fast_kernels(1):
        assert F.relu(x).grad_fn.name() == "ReluGradNode"
