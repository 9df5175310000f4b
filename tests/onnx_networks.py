"""Small networks for the ONNX translator's tests, each with the shape of one input example."""

import math
from functools import partial

import numpy as np

from paddle_course import F, nn, paddle

ROW, SEQUENCE, IMAGE, VOLUME = (6,), (7, 4), (4, 9, 8), (4, 5, 6, 7)


class Composed(nn.Layer):
    """Computes `function(x, *layers)`."""

    def __init__(self, function, *layers):
        super().__init__()
        self.function, self.layers = function, nn.LayerList(layers)

    def forward(self, x):
        return self.function(x, *self.layers)


def wrap_function(function, *layer_factories):
    return lambda: Composed(function, *[create() for create in layer_factories])


def to_ids(x):
    """Integers from 0 to 4."""
    return (x.abs() * 3).astype("int64") % 5


def to_lengths(x):
    """A length from 1 to 5 for each sequence."""
    return to_ids(x[:, 0, 0]) + 1


def name_layers(shape, *factories):
    """Cases from `partial(layer_class, ...)`, named after the class and its arguments."""
    cases = {}
    for factory in factories:
        factory = partial(factory)
        arguments = [*map(str, factory.args), *(f"{k}={v}" for k, v in factory.keywords.items())]
        cases[f"{factory.func.__name__}({','.join(arguments)})"] = (shape, factory)
    return cases


def name_functions(shape, **functions):
    return {name: (shape, wrap_function(function)) for name, function in functions.items()}


CONVOLUTIONS = {
    **name_layers(
        (4, 9),
        partial(nn.Conv1D, 4, 6, 3, stride=2, padding=1),
        partial(nn.Conv1D, 4, 6, 4, padding="SAME"),
        partial(nn.Conv1D, 9, 6, 2, dilation=2, data_format="NLC"),
        partial(nn.Conv1D, 4, 6, 3, padding=2, padding_mode="circular"),
        partial(nn.Conv1DTranspose, 4, 6, 3, stride=2, padding=1),
    ),
    **name_layers(
        IMAGE,
        partial(nn.Conv2D, 4, 6, 3, groups=2, dilation=2, padding=2),
        partial(nn.Conv2D, 4, 4, 3, groups=4, bias_attr=False),
        partial(nn.Conv2D, 4, 6, (2, 3), stride=(2, 1), padding=[0, 1, 2, 3]),
        partial(nn.Conv2D, 4, 6, 4, stride=2, padding="SAME"),
        partial(nn.Conv2D, 4, 6, 1, stride=3, padding="SAME"),
        partial(nn.Conv2D, 4, 6, 3, dilation=2, padding="SAME"),
        partial(nn.Conv2D, 4, 6, 3, padding="VALID"),
        partial(nn.Conv2D, 8, 6, 3, data_format="NHWC"),
        *(
            partial(nn.Conv2D, 4, 6, 3, padding=2, padding_mode=mode)
            for mode in ("reflect", "replicate", "circular")
        ),
        partial(nn.Conv2DTranspose, 4, 6, 3, stride=2, padding=1, output_padding=1),
        partial(nn.Conv2DTranspose, 4, 6, 3, groups=2, dilation=2, padding=[0, 1, 2, 1]),
        partial(nn.Conv2DTranspose, 4, 4, 2, stride=2, groups=4),
        partial(nn.Conv2DTranspose, 4, 6, 4, stride=2, padding="SAME"),
        partial(nn.Conv2DTranspose, 8, 6, 3, data_format="NHWC"),
        partial(nn.Unfold, [2, 3], strides=[2, 1], paddings=[1, 0, 2, 1], dilations=[1, 2]),
    ),
    "conv_transpose_output_size": (
        IMAGE,
        wrap_function(
            lambda x, conv: conv(x, output_size=[20, 17]), partial(nn.Conv2DTranspose, 4, 2, 3, 2)
        ),
    ),
    **name_layers(
        VOLUME,
        partial(nn.Conv3D, 4, 6, 3, stride=(1, 2, 1), padding=1, groups=2),
        partial(nn.Conv3D, 4, 2, 2, padding="SAME"),
        partial(nn.Conv3DTranspose, 4, 2, 3, stride=2, padding=1),
    ),
}

POOLS = {
    **name_layers(
        (4, 9),
        partial(nn.MaxPool1D, 2, ceil_mode=True),
        partial(nn.AvgPool1D, 3, 2, 1),
        partial(nn.AdaptiveAvgPool1D, 4),
        partial(nn.AdaptiveMaxPool1D, 4),
    ),
    **name_layers(
        IMAGE,
        *(
            partial(nn.MaxPool2D, *sizes, ceil_mode=ceil_mode)
            for sizes in [(2, 2, 0), (3, 2, 1), (3, 3, 0), (3, 2, "SAME")]
            for ceil_mode in (False, True)
        ),
        *(
            partial(nn.AvgPool2D, *sizes, ceil_mode=ceil_mode, exclusive=exclusive)
            for sizes in [(2, 2, 0), (3, 2, 1), (3, 2, "SAME")]
            for ceil_mode in (False, True)
            for exclusive in (False, True)
        ),
        partial(nn.MaxPool2D, 3, 2, [0, 1, 2, 0]),
        partial(nn.MaxPool2D, 2, data_format="NHWC"),
        *(
            partial(pool, size)
            for pool in (nn.AdaptiveAvgPool2D, nn.AdaptiveMaxPool2D)
            for size in (1, (3, 2), (4, 3), (11, 5), (None, 3))
        ),
        partial(nn.AdaptiveAvgPool2D, 3, data_format="NHWC"),
    ),
    **name_layers(
        VOLUME,
        partial(nn.MaxPool3D, 2, ceil_mode=True),
        partial(nn.AvgPool3D, 3, 2, 1, exclusive=False),
        partial(nn.AdaptiveAvgPool3D, (2, 4, 3)),
        partial(nn.AdaptiveMaxPool3D, (2, 4, 3)),
    ),
}

NORMS = {
    **name_layers(ROW, partial(nn.BatchNorm1D, 6), partial(nn.LayerNorm, 6)),
    **name_layers(
        SEQUENCE,
        partial(nn.BatchNorm1D, 7),
        partial(nn.BatchNorm1D, 4, data_format="NLC"),
        partial(nn.InstanceNorm1D, 7),
        partial(nn.LocalResponseNorm, 3, alpha=0.5, data_format="NCL"),
    ),
    **name_layers(
        IMAGE,
        partial(nn.BatchNorm, 4, act="relu"),
        partial(nn.BatchNorm2D, 4, epsilon=0.1),
        partial(nn.BatchNorm2D, 4, weight_attr=False, bias_attr=False),
        partial(nn.BatchNorm2D, 8, data_format="NHWC"),
        partial(nn.LayerNorm, [9, 8]),
        partial(nn.LayerNorm, 8, weight_attr=False, bias_attr=False),
        partial(nn.GroupNorm, 2, 4),
        partial(nn.GroupNorm, 2, 8, data_format="NHWC"),
        partial(nn.InstanceNorm2D, 4),
        partial(nn.InstanceNorm2D, 4, weight_attr=False, bias_attr=False),
        partial(nn.LocalResponseNorm, 4, alpha=0.5),
    ),
    **name_layers(VOLUME, partial(nn.BatchNorm3D, 4), partial(nn.InstanceNorm3D, 4)),
    "weight_norm": (ROW, lambda: nn.utils.weight_norm(nn.Linear(6, 3))),
}

ACTIVATIONS = {
    **name_layers(
        IMAGE,
        *(nn.ReLU, nn.ReLU6, nn.Sigmoid, nn.Tanh, nn.Silu, nn.Swish, nn.Mish, nn.SELU, nn.GELU),
        *(nn.Hardswish, nn.Hardsigmoid, nn.Softsign, nn.LogSigmoid, nn.Tanhshrink, nn.RReLU),
        *(nn.PReLU, nn.Softplus, nn.Softmax, nn.GLU, nn.Identity),
        partial(nn.GELU, True),
        partial(nn.LeakyReLU, 0.3),
        partial(nn.PReLU, 4),
        partial(nn.PReLU, 8, data_format="NHWC"),
        partial(nn.ELU, 0.5),
        partial(nn.CELU, 0.5),
        partial(nn.Hardtanh, -0.5, 0.7),
        partial(nn.Hardshrink, 0.3),
        partial(nn.Softshrink, 0.3),
        partial(nn.Softplus, 2, 1),
        partial(nn.ThresholdedReLU, 0.4, -1.0),
        partial(nn.Maxout, 2),
        partial(nn.Softmax, 1),
        partial(nn.LogSoftmax, 2),
        partial(nn.Dropout, 0.3),
        partial(nn.Dropout, 0.3, mode="downscale_in_infer"),
        partial(nn.Dropout, 0.3, axis=1, mode="downscale_in_infer"),
        partial(nn.Dropout2D, 0.3),
        partial(nn.AlphaDropout, 0.3),
    ),
    **name_functions(ROW, stanh=lambda x: paddle.stanh(x)),
}

ARITHMETIC = name_functions(
    SEQUENCE,
    trigonometry=lambda x: [x.sin(), x.cos(), x.tanh().tan(), x.atan(), x.sinh(), x.cosh()],
    inverses=lambda x: [
        (y := x.tanh() / 2).asin(),
        y.acos(),
        y.atanh(),
        x.asinh(),
        (y + 2).acosh(),
    ],
    logarithms=lambda x: [(y := x.abs() + 1).log(), y.log2(), y.log10(), y.log1p(), x.expm1()],
    powers=lambda x: [(y := x.exp()).sqrt(), y.rsqrt(), y**1.5, y**x, x.square(), y.reciprocal()],
    rounding=lambda x: [x.floor(), x.ceil(), x.round(), x.trunc(), x.sign(), x.erf()],
    operators=lambda x: [2 - x, -x / 3, 1 / (x * x + 1), x + x[:, :1], x % 0.7, x // 0.7],
    scale=lambda x: paddle.scale(x, 2, 3, bias_after_scale=False),
    integers=lambda x: [(i := to_ids(x) - 2) // 2, i % -3, i / 2, i.clip(min=0), i & i + 1],
    extremes=lambda x: [x.maximum(-x), x.minimum(x * x), x.clip(-0.5, 0.2), x.clip(max=0.1)],
    comparisons=lambda x: [(i := to_ids(x)) == 2, i != 2, i < 2, i <= 2, i > 2, i >= 2],
    logic=lambda x: [(a := x > 0) & (b := x < 1), a | b, a ^ b, ~a, a.logical_and(b.logical_not())],
    non_finite=lambda x: [(y := x.floor().log()).isnan(), y.isinf(), y.isfinite()],
    selection=lambda x: [paddle.where(x > 0, x, 2 * x), x.masked_fill(x[:, :1] > 0, -9.0)],
    sums=lambda x: [paddle.add_n([x, x, x * x]), paddle.lerp(x, x * x, 0.3)],
    float64=lambda x: (x.astype("float64") / 3).astype("float32"),
    products=lambda x: [
        paddle.matmul(x, x, transpose_y=True),
        paddle.matmul(x, x, transpose_x=True),
        paddle.bmm(x, x.transpose([0, 2, 1])),
        paddle.dot(x[:, 0], x[:, 1]),
        paddle.addmm(x[:, 0], x[:, 1], paddle.eye(4) + 1, beta=0.5, alpha=2.0),
    ],
    similarities=lambda x: [F.cosine_similarity(x, x * x), F.pairwise_distance(x[:, 0], x[:, 1])],
) | {
    "Bilinear": (ROW, wrap_function(lambda x, f: f(x, x[:, :3]), partial(nn.Bilinear, 6, 3, 2))),
    "Linear": (SEQUENCE, partial(nn.Linear, 4, 3)),
}


def reduce_along_axes(name, x):
    reduce = getattr(paddle, name)
    return reduce(x, 1), reduce(x, [1, -1], keepdim=True), reduce(x)


REDUCTIONS = {
    **{
        name: (IMAGE, wrap_function(partial(reduce_along_axes, name)))
        for name in ("sum", "mean", "max", "min", "amax", "amin", "logsumexp", "var", "std")
    },
    **name_functions(
        SEQUENCE,
        prod=lambda x: x.prod(-1),
        biased_var=lambda x: [x.var(1, unbiased=False), x.std(1, unbiased=False)],
        bool_reductions=lambda x: [(x > 0).all(2), (x > 1).any(1, keepdim=True), (x > 0).sum(1)],
        arg_extremes=lambda x: [
            x.argmax(1),
            x.argmin(-1, True),
            x.argmax(),
            x.argmin(keepdim=True),
        ],
        norms=lambda x: [x.norm(p, axis=1) for p in (0, 1, 2, 3, math.inf, -math.inf)],
        matrix_norms=lambda x: [x.norm("fro", axis=[1, 2]), x.norm(), paddle.dist(x, x * x)],
        normalize=lambda x: F.normalize(x, axis=-1),
        cumsum=lambda x: [x.cumsum(1), x.cumsum(), to_ids(x).cumsum(-1)],
        sorting=lambda x: [*x.topk(2), *x.topk(3, 1, False), x.sort(1), x.argsort(descending=True)],
    ),
}


def reshape_with_batch_size(x):
    count, channels, height, width = x.shape
    y = x.reshape([count * channels, height * width // 2, -1])
    return y.reshape([count, -1]) / count, paddle.zeros([count, 2]), paddle.arange(count)


def view_with_batch_size(x):
    return x.view([x.shape[0], -1]), x.view(-1, 8)


def pool_after_losing_sizes(x):
    """After this reshape, Paddle does not know the height."""
    y = x.reshape([x.shape[0], 2, -1, 8])
    return F.adaptive_avg_pool2d(y, 5), F.adaptive_max_pool2d(y, 5), y.flatten(1, 2)


def squeeze_after_losing_sizes(x):
    y = x.mean([2, 3]).reshape([x.shape[0], 4, -1])
    return y.squeeze(-1)


def prepend_token(x):
    token = paddle.arange(4, dtype="float32").reshape([1, 1, 4])
    return paddle.concat([token.expand([x.shape[0], -1, -1]), token.tile([x.shape[0], 1, 1]), x], 1)


SHAPES = name_functions(
    IMAGE,
    reshape_with_batch_size=reshape_with_batch_size,
    view_with_batch_size=view_with_batch_size,
    pool_after_losing_sizes=pool_after_losing_sizes,
    squeeze_after_losing_sizes=squeeze_after_losing_sizes,
    reshape=lambda x: [x.reshape([0, -1]), x.flatten(), x.flatten(1, 2), x.flatten(-2)],
    squeeze=lambda x: [
        x[:, :1].squeeze(1),
        x.squeeze(2),
        x.unsqueeze([1, -1]),
        x.unsqueeze([2, 0]),
    ],
    transpose=lambda x: [x.transpose([0, 3, 1, 2]), x.moveaxis(1, -1)],
    join=lambda x: [paddle.concat([x, x * 2], -1), paddle.stack([x, x * 2], 2)],
    split=lambda x: [*x.split(2, 1), *x.split([2, -1, 3], 2), *x.chunk(2, -1)],
    unbind=lambda x: [*x.unbind(1), *paddle.unstack(x, -1)],
    tile=lambda x: [x.tile([2, 1]), x.tile([2, 1, 1, 1, 2]), x.repeat_interleave(2, 2)],
    expand=lambda x: [x[:, :1].expand_as(x), *paddle.broadcast_tensors([x[:, :1], x[:, :, :1]])],
    reorder=lambda x: [x.flip([1, -1]), x.roll([1, -2], [2, 3]), x.roll(3)],
    shuffle=lambda x: [F.pixel_shuffle(x, 2), F.channel_shuffle(x, 2)],
    unshuffle=lambda x: F.pixel_unshuffle(x[:, :, :8], 2),
    triangles=lambda x: [x.tril(), x.triu(1), (x > 0).tril(-1)],
    sizes=lambda x: [paddle.shape(x), x.numel()],
    filled=lambda x: [paddle.ones_like(x), paddle.full_like(x, 3, "int64"), paddle.eye(2, 3)],
    ranges=lambda x: [x + paddle.linspace(0, 1, 8), x * paddle.arange(1, 5, 0.5, "float32")],
    grids=lambda x: paddle.meshgrid(paddle.arange(3), paddle.arange(2)),
    literals=lambda x: [x[..., :2] * paddle.to_tensor([1.5, 2]), paddle.assign(np.float32([1, 2]))],
) | name_functions(SEQUENCE, prepend_token=prepend_token)


def assign_slices(x):
    y = x * 1
    y[:, 0] = 5.0
    y[:, -1, ::2] = x[:, 1, :2]
    y[:, 2:4] = paddle.arange(4, dtype="float32")
    return y


def assign_by_index(x):
    y = x * 1
    y[y < -1] = 0.0
    y[:, [1, 3]] = x[:, :2]
    return y


def select_last_steps(x):
    return x[paddle.arange(x.shape[0]), to_lengths(x) - 1]


INDEXING = name_functions(
    SEQUENCE,
    integer_indices=lambda x: [x[:, 0], x[:, -1], x[..., -2], x[0], x[-1, 2, 3]],
    slices=lambda x: [x[:, 1:-1], x[:, :99, -3:], x[:, None, 2], x[:, ::2], x[:, 1::3, 0]],
    negative_steps=lambda x: [x[:, ::-1], x[:, 5:1:-2], x[:, -1, ::-2], x[:, ::2, -1]],
    tensor_indices=lambda x: [x[:, paddle.full([], -1, "int64")], x[:, to_ids(x[0, 0, 0])]],
    list_indices=lambda x: [x[:, [0, 2, -1]], x[:, [1, 2], [0, 3]]],
    masks=lambda x: [x[x > 0], x.masked_select(x > 0), (x > 0).nonzero()],
    gather=lambda x: [x.gather(to_ids(x[0, 0]), 1), x.index_select(to_ids(x[0, 0]), 1)],
    along_axis=lambda x: [
        x.take_along_axis(x.argsort(1), 1),
        x[:, :, 0].index_sample(to_ids(x[:, 0])),
        x.put_along_axis(x.argsort(1), x * 2, 1, "add", broadcast=False),
    ],
    scatter=lambda x: [
        paddle.scatter(x[0], paddle.to_tensor([3, 1]), x[0, :2]),
        paddle.scatter(x[0], paddle.to_tensor([1, 1]), x[0, :2], overwrite=False),
        paddle.scatter_nd_add(x[0], paddle.to_tensor([[1], [1]]), x[0, :2]),
    ],
    one_hot=lambda x: F.one_hot(to_ids(x), 5),
    sequence_mask=lambda x: [F.sequence_mask(to_lengths(x), 7), F.sequence_mask(to_lengths(x))],
    assign_slices=assign_slices,
    assign_by_index=assign_by_index,
    select_last_steps=select_last_steps,
) | {
    f"Embedding(padding_idx={index})": (
        ROW,
        wrap_function(lambda x, table: table(to_ids(x)), partial(nn.Embedding, 5, 3, index)),
    )
    for index in (None, 0, -1)
}

RESIZING = {
    **name_layers(
        IMAGE,
        *(
            partial(nn.Pad2D, [1, 2, 3, 0], mode)
            for mode in ("constant", "reflect", "replicate", "circular")
        ),
        partial(nn.Pad2D, [1, 2, 3, 0], value=1.5, data_format="NHWC"),
        partial(nn.ZeroPad2D, 1),
        *(
            partial(nn.Upsample, mode=mode, **size)
            for mode in ("nearest", "bilinear", "bicubic")
            for size in ({"scale_factor": 2}, {"scale_factor": 1.7}, {"size": [5, 13]})
        ),
        partial(nn.Upsample, [1, 3], mode="bilinear"),
        partial(nn.Upsample, [5, 13], mode="bilinear", align_corners=True),
        partial(nn.Upsample, [5, 13], mode="bilinear", align_mode=1),
        partial(nn.Upsample, [5, 13], mode="bicubic", align_corners=True),
        partial(nn.Upsample, scale_factor=1.7, mode="bilinear", align_corners=True),
        partial(nn.Upsample, [4, 3], mode="area"),
        partial(nn.Upsample, scale_factor=[2, 3], data_format="NHWC"),
    ),
    **name_layers(
        SEQUENCE,
        partial(nn.Pad1D, [1, 2], "reflect"),
        partial(nn.Upsample, [9], mode="linear", data_format="NCW"),
    ),
    **name_layers(
        VOLUME,
        partial(nn.Pad3D, [1, 0, 2, 0, 0, 3], "replicate"),
        partial(nn.Upsample, scale_factor=2, mode="trilinear", data_format="NCDHW"),
        partial(nn.Upsample, [3, 7, 9], data_format="NCDHW"),
    ),
    **name_functions(
        IMAGE,
        pad_all_axes=lambda x: F.pad(x, [0, 0, 1, 0, 0, 2, 3, 1], value=2.0),
        resize_to_tensor=lambda x: F.interpolate(x[:, :, ::2], paddle.shape(x)[2:]),
        grid_sample=lambda x: F.grid_sample(x, x[:, :, :, :2].tanh()),
    ),
}


def run_recurrent(x, layer):
    return paddle.utils.flatten(layer(x))


def run_with_lengths(x, layer):
    return paddle.utils.flatten(layer(x, sequence_length=to_lengths(x)))


def run_with_state_and_empty_sequences(x, layer):
    state = x[:, :2, :3].transpose([1, 0, 2])
    return layer(x, state, (x[:, 0, 0] > x[:, 0, 0].min()).astype("int64") * 3)


def run_cell_in_loop(x, cell):
    state, outputs = None, []
    for step in range(x.shape[1]):
        y, state = cell(x[:, step], state)
        outputs.append(y)
    return paddle.stack(outputs, 1)


RECURRENT = {
    **{
        f"{layer.__name__}-{run.__name__}-{direction}": (
            SEQUENCE,
            wrap_function(run, partial(layer, 4, 3, 2, direction, dropout=0.2)),
        )
        for layer in (nn.SimpleRNN, nn.GRU, nn.LSTM)
        for run in (run_recurrent, run_with_lengths)
        for direction in ("forward", "bidirect")
    },
    **{
        f"{cell.__name__}-loop": (SEQUENCE, wrap_function(run_cell_in_loop, partial(cell, 4, 3)))
        for cell in (nn.SimpleRNNCell, nn.GRUCell, nn.LSTMCell)
    },
    **{
        name: (SEQUENCE, wrap_function(run, factory))
        for name, run, factory in [
            ("relu_rnn", run_recurrent, partial(nn.SimpleRNN, 4, 3, activation="relu")),
            ("time_major", run_recurrent, partial(nn.GRU, 4, 3, time_major=True)),
            ("initial_state", run_with_state_and_empty_sequences, partial(nn.GRU, 4, 3, 2)),
            ("projection", run_recurrent, partial(nn.LSTM, 4, 3, proj_size=2)),
            ("RNN", run_recurrent, lambda: nn.RNN(nn.LSTMCell(4, 3))),
            ("BiRNN", run_with_lengths, lambda: nn.BiRNN(nn.GRUCell(4, 3), nn.GRUCell(4, 3))),
        ]
    },
}


def create_encoder(**options):
    return nn.TransformerEncoder(nn.TransformerEncoderLayer(4, 2, 8, **options), 2)


def create_padding_mask(x):
    return F.sequence_mask(to_lengths(x), 7, "bool").unsqueeze([1, 2])  # [N,1,1,T]


def attend(x, **options):
    heads = x.reshape([0, 0, 2, 2])
    return F.scaled_dot_product_attention(heads, heads * 2, heads + 1, training=False, **options)


ATTENTION = {
    **name_layers(SEQUENCE, partial(nn.MultiHeadAttention, 4, 2, need_weights=True)),
    "encoder": (SEQUENCE, partial(create_encoder, activation="gelu", normalize_before=True)),
    "padding_mask": (
        SEQUENCE,
        wrap_function(lambda x, encoder: encoder(x, create_padding_mask(x)), create_encoder),
    ),
    "causal_transformer": (
        SEQUENCE,
        wrap_function(
            lambda x, model: model(x, x * 2, tgt_mask=model.generate_square_subsequent_mask(7)),
            partial(nn.Transformer, 4, 2, 1, 1, 8),
        ),
    ),
    **name_functions(
        SEQUENCE,
        scaled_dot_product=lambda x: attend(x),
        scaled_dot_product_causal=lambda x: attend(x, is_causal=True),
        scaled_dot_product_masked=lambda x: attend(x, attn_mask=x[:, None, None, :, 0]),
        einsum=lambda x: [
            paddle.einsum("bid,bjd->bij", x, x * 2),
            paddle.einsum("...d,...d->...", x, x),
            paddle.einsum("bid,bjd,bjk->bik", x, x, x),
        ],
    ),
}


def branch_on_data(x):
    if x[0, 0] > x[-1, 0]:  # noqa: SIM108 - Paddle converts the statement to an `if` op
        y = x * 2
    else:
        y = x.exp()
    return y


def branch_on_batch_size(x):
    if x.shape[0] == 1:
        x = x + 1
    return x


def halve_until_small(x):
    while x.abs().max() > 0.1:
        x = x / 2
    return x


def loop_over_batch(x):
    rows = []
    for index in range(x.shape[0]):
        rows.append(x[index] * x[index].max())
    return paddle.stack(rows)


def loop_over_unknown_length(x):
    steps = x.reshape([x.shape[0], -1, 2])
    state, outputs = paddle.zeros([x.shape[0], 2]), paddle.empty_like(steps)
    for step in range(steps.shape[1]):
        state = (state + steps[:, step]).tanh()
        outputs[:, step] = state
    return outputs, state


def fill_columns(x):
    y = paddle.empty([x.shape[0], 2])
    for column in range(2):
        y[:, column] = x[:, column::2].sum(1)
    return y


CONTROL_FLOW = name_functions(
    ROW,
    branch_on_data=branch_on_data,
    branch_on_batch_size=branch_on_batch_size,
    halve_until_small=halve_until_small,
    loop_over_batch=loop_over_batch,
    loop_over_unknown_length=loop_over_unknown_length,
    fill_columns=fill_columns,
)

NETWORKS = (
    CONVOLUTIONS
    | POOLS
    | NORMS
    | ACTIVATIONS
    | ARITHMETIC
    | REDUCTIONS
    | SHAPES
    | INDEXING
    | RESIZING
    | RECURRENT
    | ATTENTION
    | CONTROL_FLOW
)
