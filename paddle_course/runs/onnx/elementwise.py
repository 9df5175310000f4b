"""Arithmetic, comparisons and logic. ONNX broadcasts as Paddle does, but promotes no dtypes."""

import math
from collections.abc import Callable

import numpy as np

from paddle_course.runs.onnx.graph import Graph, Value
from paddle_course.runs.onnx.registry import UnsupportedOpError, register, register_equivalents

FLOAT_FUNCTIONS = (
    *("Acos", "Acosh", "Asin", "Asinh", "Atan", "Atanh", "Cos", "Cosh", "Sin", "Sinh", "Tan"),
    *("Ceil", "Erf", "Exp", "Floor", "Log", "Reciprocal", "Sqrt"),
)
ARITHMETIC = {
    "add": "Add",
    "subtract": "Sub",
    "multiply": "Mul",
    "divide": "Div",
    "elementwise_pow": "Pow",
    "maximum": "Max",
    "minimum": "Min",
    "logical_and": "And",
    "logical_or": "Or",
    "logical_xor": "Xor",
}
COMPARISONS = {
    "equal": "Equal",
    "greater_than": "Greater",
    "greater_equal": "GreaterOrEqual",
    "less_than": "Less",
    "less_equal": "LessOrEqual",
}
Translator = Callable[..., Value]


def _create_float_function(op_type: str) -> Translator:
    def translate(graph: Graph, x: Value) -> Value:
        return graph.add_node(op_type, x if x.dtype.kind == "f" else x.astype(np.float32))

    return translate


def _create_arithmetic(op_type: str) -> Translator:
    def translate(graph: Graph, x: Value, y: Value, *, result_dtype: np.dtype) -> Value:
        # ONNX has no arithmetic on bool, with which masks are combined.
        is_bool_arithmetic = result_dtype.kind == "b" and op_type not in ("And", "Or", "Xor")
        dtype = np.int32 if is_bool_arithmetic else result_dtype
        return graph.add_node(op_type, x.astype(dtype), y.astype(dtype))

    return translate


def _create_comparison(op_type: str) -> Translator:
    def translate(graph: Graph, x: Value, y: Value) -> Value:
        dtype = np.result_type(x.dtype, y.dtype)
        return graph.add_node(op_type, x.astype(dtype), y.astype(dtype))

    return translate


def _create_bitwise(name: str) -> Translator:
    def translate(graph: Graph, *, operands: list[Value]) -> Value:
        return graph.add_node(name if operands[0].dtype == bool else f"Bitwise{name}", *operands)

    return translate


register_equivalents({"abs": "Abs", "sign": "Sign", "isnan": "IsNaN", "isinf": "IsInf"})
for _op_type in FLOAT_FUNCTIONS:
    register(_op_type.lower())(_create_float_function(_op_type))
for _op_name, _op_type in ARITHMETIC.items():
    register(_op_name)(_create_arithmetic(_op_type))
for _op_name, _op_type in COMPARISONS.items():
    register(_op_name)(_create_comparison(_op_type))
for _op_type in ("And", "Or", "Xor", "Not"):
    register(f"bitwise_{_op_type.lower()}")(_create_bitwise(_op_type))


@register("assign", "assign_out", "cast", "share_data", "memcpy")
def translate_identity(graph: Graph, x: Value) -> Value:
    """A cast needs no node of its own, since every result is cast to its declared dtype."""
    return x


@register("scale")
def translate_scale(
    graph: Graph, x: Value, scale: Value, *, bias: float, bias_after_scale: bool
) -> Value:
    """Paddle writes all arithmetic with a Python number as scale · x + bias."""
    if bias and not bias_after_scale:
        x = x + bias
    if scale.array is None or scale.array.item() != 1:
        x = x * scale.reshape().astype(x.dtype)
    return x + bias if bias and bias_after_scale else x


@register("increment")
def translate_increment(graph: Graph, x: Value, *, value: float) -> Value:
    return x + value


@register("pow")
def translate_pow(graph: Graph, x: Value, *, y: float) -> Value:
    return graph.add_node("Pow", x, y)


@register("square")
def translate_square(graph: Graph, x: Value) -> Value:
    return x * x


@register("rsqrt")
def translate_rsqrt(graph: Graph, x: Value) -> Value:
    return graph.add_node("Reciprocal", graph.add_node("Sqrt", x))


@register("log1p")
def translate_log1p(graph: Graph, x: Value) -> Value:
    return graph.add_node("Log", x + 1)


@register("log2")
def translate_log2(graph: Graph, x: Value) -> Value:
    return graph.add_node("Log", x) / math.log(2)


@register("log10")
def translate_log10(graph: Graph, x: Value) -> Value:
    return graph.add_node("Log", x) / math.log(10)


@register("expm1")
def translate_expm1(graph: Graph, x: Value) -> Value:
    return graph.add_node("Exp", x) - 1


@register("round")
def translate_round(graph: Graph, x: Value, *, decimals: int) -> Value:
    if decimals:
        raise UnsupportedOpError(f"decimals={decimals}")
    return graph.add_node("Round", x)


@register("trunc")
def translate_trunc(graph: Graph, x: Value) -> Value:
    return graph.select(x < 0, graph.add_node("Ceil", x), graph.add_node("Floor", x))


@register("remainder")
def translate_remainder(graph: Graph, x: Value, y: Value, *, result_dtype: np.dtype) -> Value:
    """As in Python, the result has the sign of y."""
    x, y = x.astype(result_dtype), y.astype(result_dtype)
    if result_dtype.kind == "f":
        return x - graph.add_node("Floor", x / y) * y
    return graph.add_node("Mod", x, y)


@register("floor_divide")
def translate_floor_divide(graph: Graph, x: Value, y: Value, *, result_dtype: np.dtype) -> Value:
    x, y = x.astype(result_dtype), y.astype(result_dtype)
    if result_dtype.kind == "f":
        return graph.add_node("Floor", x / y)
    return (x - graph.add_node("Mod", x, y)) / y  # exact, so truncation does not matter


@register("clip")
def translate_clip(graph: Graph, x: Value, minimum: Value, maximum: Value) -> Value:
    bounds = [bound.reshape().astype(x.dtype) for bound in (minimum, maximum)]
    return graph.add_node("Clip", x, *bounds)


@register("lerp")
def translate_lerp(graph: Graph, x: Value, y: Value, weight: Value) -> Value:
    return x + (y - x) * weight


@register("add_n")
def translate_add_n(graph: Graph, terms: list[Value]) -> Value:
    return sum(terms[1:], terms[0])


@register("not_equal")
def translate_not_equal(graph: Graph, x: Value, y: Value) -> Value:
    return graph.add_node("Not", _create_comparison("Equal")(graph, x, y))


@register("logical_not")
def translate_logical_not(graph: Graph, x: Value) -> Value:
    return graph.add_node("Not", x.astype(bool))


@register("isfinite")
def translate_isfinite(graph: Graph, x: Value) -> Value:
    return graph.add_node("Abs", x) < math.inf  # false for NaN too


@register("where")
def translate_where(graph: Graph, condition: Value, x: Value, y: Value) -> Value:
    return graph.select(condition, x, y)


@register("masked_fill")
def translate_masked_fill(graph: Graph, x: Value, mask: Value, value: Value) -> Value:
    return graph.select(mask.astype(bool), value.astype(x.dtype), x)
