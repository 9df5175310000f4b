"""Matrix products, from which Paddle also composes attention."""

from paddle_course.runs.onnx.graph import Graph, Value
from paddle_course.runs.onnx.registry import register


@register("matmul", "bmm", "mv")
def translate_matmul(
    graph: Graph, x: Value, y: Value, *, transpose_x: bool = False, transpose_y: bool = False
) -> Value:
    x = _transpose_matrices(x) if transpose_x else x
    y = _transpose_matrices(y) if transpose_y else y
    return graph.add_node("MatMul", x, y)


@register("linear_v2")
def translate_linear(
    graph: Graph, x: Value, weight: Value, bias: Value, *, transpose_weight: bool = False
) -> Value:
    return translate_matmul(graph, x, weight, transpose_y=transpose_weight) + bias


@register("addmm")
def translate_addmm(
    graph: Graph, bias: Value, x: Value, y: Value, *, alpha: float, beta: float
) -> Value:
    return graph.add_node("Gemm", x, y, bias, alpha=alpha, beta=beta)


@register("dot")
def translate_dot(graph: Graph, x: Value, y: Value) -> Value:
    return graph.add_node("ReduceSum", x * y, [-1], keepdims=0)


@register("bilinear")
def translate_bilinear(
    graph: Graph, x: Value, y: Value, weight: Value, bias: Value | None
) -> Value:
    product = graph.add_node("Einsum", x, weight, y, equation="ni,oij,nj->no")
    return product + bias if bias else product


@register("einsum")
def translate_einsum(graph: Graph, factors: list[Value], *, equation: str) -> Value:
    return graph.add_node("Einsum", *factors, equation=equation)


def _transpose_matrices(x: Value) -> Value:
    """Swap the last two axes. A vector stays as it is."""
    return x if x.ndim < 2 else x.transpose(*range(x.ndim - 2), x.ndim - 1, x.ndim - 2)
