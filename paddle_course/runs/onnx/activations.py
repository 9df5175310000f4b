"""Activation functions, and dropout as it acts at inference."""

import math

from paddle_course.runs.onnx.graph import Graph, Value
from paddle_course.runs.onnx.registry import UnsupportedOpError, register, register_equivalents

register_equivalents(
    {
        "hardswish": "HardSwish",
        "mish": "Mish",
        "relu": "Relu",
        "sigmoid": "Sigmoid",
        "softsign": "Softsign",
        "tanh": "Tanh",
    }
)


@register("relu6")
def translate_relu6(graph: Graph, x: Value) -> Value:
    return graph.add_node("Clip", x, 0, 6)


@register("leaky_relu")
def translate_leaky_relu(graph: Graph, x: Value, *, negative_slope: float) -> Value:
    return graph.add_node("LeakyRelu", x, alpha=negative_slope)


@register("prelu")
def translate_prelu(graph: Graph, x: Value, alpha: Value, *, data_format: str, mode: str) -> Value:
    if mode == "channel" and data_format.startswith("NC"):
        alpha = alpha.reshape(-1, *[1] * (x.ndim - 2))  # [C] to [C,1,1]
    return graph.add_node("PRelu", x, alpha)


@register("rrelu")
def translate_rrelu(graph: Graph, x: Value, *, lower: float, upper: float, is_test: bool) -> Value:
    """At inference, the random slope is replaced by its mean."""
    _require_inference(is_test)
    return graph.add_node("LeakyRelu", x, alpha=(lower + upper) / 2)


@register("thresholded_relu")
def translate_thresholded_relu(graph: Graph, x: Value, *, threshold: float, value: float) -> Value:
    return graph.select(x > threshold, x, value)


@register("elu")
def translate_elu(graph: Graph, x: Value, *, alpha: float) -> Value:
    return graph.add_node("Elu", x, alpha=alpha)


@register("celu")
def translate_celu(graph: Graph, x: Value, *, alpha: float) -> Value:
    return graph.add_node("Celu", x, alpha=alpha)


@register("selu")
def translate_selu(graph: Graph, x: Value, *, scale: float, alpha: float) -> Value:
    return graph.add_node("Selu", x, alpha=alpha, gamma=scale)


@register("gelu")
def translate_gelu(graph: Graph, x: Value, *, approximate: bool) -> Value:
    """x · Φ(x), where Φ is the standard normal distribution function, or its tanh approximation."""
    if approximate:
        erf = graph.add_node("Tanh", (x + x * x * x * 0.044715) * math.sqrt(2 / math.pi))
    else:
        erf = graph.add_node("Erf", x / math.sqrt(2))
    return x * (erf + 1) * 0.5


@register("silu", "swish")
def translate_silu(graph: Graph, x: Value) -> Value:
    return x * graph.add_node("Sigmoid", x)


@register("hardsigmoid")
def translate_hardsigmoid(graph: Graph, x: Value, *, slope: float, offset: float) -> Value:
    return graph.add_node("HardSigmoid", x, alpha=slope, beta=offset)


@register("hardtanh")
def translate_hardtanh(graph: Graph, x: Value, *, t_min: float, t_max: float) -> Value:
    return graph.add_node("Clip", x, t_min, t_max)


@register("hardshrink")
def translate_hardshrink(graph: Graph, x: Value, *, threshold: float) -> Value:
    return graph.add_node("Shrink", x, lambd=threshold, bias=0.0)


@register("softshrink")
def translate_softshrink(graph: Graph, x: Value, *, threshold: float) -> Value:
    return graph.add_node("Shrink", x, lambd=threshold, bias=threshold)


@register("tanh_shrink")
def translate_tanh_shrink(graph: Graph, x: Value) -> Value:
    return x - graph.add_node("Tanh", x)


@register("stanh")
def translate_stanh(graph: Graph, x: Value, *, scale_a: float, scale_b: float) -> Value:
    return graph.add_node("Tanh", x * scale_a) * scale_b


@register("softplus")
def translate_softplus(graph: Graph, x: Value, *, beta: float, threshold: float) -> Value:
    scaled = x * beta
    return graph.select(scaled > threshold, x, graph.add_node("Softplus", scaled) / beta)


@register("logsigmoid")
def translate_logsigmoid(graph: Graph, x: Value) -> Value:
    return -graph.add_node("Softplus", -x)


@register("maxout")
def translate_maxout(graph: Graph, x: Value, *, groups: int, axis: int) -> Value:
    """The maximum of each `groups` adjacent channels."""
    axis %= x.ndim
    trailing_sizes = [x.get_size(index) for index in range(axis + 1, x.ndim)]
    grouped = x.reshape(*[0] * axis, -1, groups, *trailing_sizes)
    return graph.add_node("ReduceMax", grouped, [axis + 1], keepdims=0)


@register("softmax")
def translate_softmax(graph: Graph, x: Value, *, axis: int) -> Value:
    return graph.add_node("Softmax", x, axis=axis)


@register("log_softmax")
def translate_log_softmax(graph: Graph, x: Value, *, axis: int) -> Value:
    return graph.add_node("LogSoftmax", x, axis=axis)


@register("dropout")
def translate_dropout(graph: Graph, x: Value, *, p: float, is_test: bool, mode: str) -> Value:
    """Dropout keeps the expected value: it scales either in training or at inference."""
    _require_inference(is_test or p == 0)
    return x if mode == "upscale_in_train" else x * (1 - p)


def _require_inference(is_test: bool) -> None:
    if not is_test:
        raise UnsupportedOpError("training=True (pass training=self.training)")
