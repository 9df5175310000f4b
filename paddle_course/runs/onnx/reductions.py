"""Reductions, norms, cumulative sums and sorting. An empty list of axes means all of them."""

import math
from collections.abc import Callable

import numpy as np

from paddle_course.runs.onnx.graph import Graph, Value
from paddle_course.runs.onnx.registry import IntVector, register

REDUCTIONS = {
    "sum": "ReduceSum",
    "mean": "ReduceMean",
    "prod": "ReduceProd",
    "max": "ReduceMax",
    "amax": "ReduceMax",
    "any": "ReduceMax",
    "min": "ReduceMin",
    "amin": "ReduceMin",
    "all": "ReduceMin",
    "logsumexp": "ReduceLogSumExp",
    "frobenius_norm": "ReduceL2",
}


def _create_reduction(op_type: str) -> Callable[..., Value]:
    def translate(
        graph: Graph, x: Value, *, axis: list[int], result_dtype: np.dtype, result_ndim: int
    ) -> Value:
        keepdims = int(result_ndim == x.ndim)
        x = x.astype(result_dtype)
        x = x.astype(np.int32) if result_dtype.kind == "b" else x  # ONNX reduces no bool
        return graph.add_node(op_type, x, axis or None, keepdims=keepdims)

    return translate


def _create_index_reduction(op_type: str) -> Callable[..., Value]:
    def translate(graph: Graph, x: Value, axis: int, *, flatten: bool, keepdims: bool) -> Value:
        if flatten:
            index = graph.add_node(op_type, x.reshape(-1), keepdims=0)
            return index.unsqueeze(*range(x.ndim)) if keepdims else index
        return graph.add_node(op_type, x, axis=axis, keepdims=int(keepdims))

    return translate


for _op_name, _op_type in REDUCTIONS.items():
    register(_op_name)(_create_reduction(_op_type))
for _op_type in ("ArgMax", "ArgMin"):
    register(_op_type.lower())(_create_index_reduction(_op_type))


@register("var")
def translate_var(
    graph: Graph, x: Value, *, axis: list[int], keepdim: bool, correction: float
) -> Value:
    """Σ(x - mean)² / (count - correction)."""
    deviations = x - graph.add_node("ReduceMean", x, axis or None)
    total = graph.add_node("ReduceSumSquare", deviations, axis or None, keepdims=int(keepdim))
    count = graph.add_node("Size", x) / graph.add_node("Size", total)
    return total / (count.astype(x.dtype) - correction)


@register("std")
def translate_std(
    graph: Graph, x: Value, *, axis: list[int], keepdim: bool, correction: float
) -> Value:
    variance = translate_var(graph, x, axis=axis, keepdim=keepdim, correction=correction)
    return graph.add_node("Sqrt", variance)


@register("p_norm")
def translate_p_norm(
    graph: Graph, x: Value, *, porder: float, axis: int, keepdim: bool, asvector: bool
) -> Value:
    """(Σ|x|^p)^(1/p), and its limits for p = 0 and p = ±∞."""

    def reduce(op_type: str, terms: Value) -> Value:
        return graph.add_node(op_type, terms, None if asvector else [axis], keepdims=int(keepdim))

    if porder in (1, 2):
        return reduce(f"ReduceL{porder:.0f}", x)
    magnitudes = graph.add_node("Abs", x)
    if math.isinf(porder):
        return reduce("ReduceMax" if porder > 0 else "ReduceMin", magnitudes)
    if porder == 0:
        return reduce("ReduceSum", (magnitudes > 0).astype(x.dtype))
    total = reduce("ReduceSum", graph.add_node("Pow", magnitudes, porder))
    return graph.add_node("Pow", total, 1 / porder)


@register("dist")
def translate_dist(graph: Graph, x: Value, y: Value, *, p: float) -> Value:
    return translate_p_norm(graph, x - y, porder=p, axis=0, keepdim=False, asvector=True)


@register("cumsum")
def translate_cumsum(
    graph: Graph, x: Value, axis: int, *, flatten: bool, result_dtype: np.dtype
) -> Value:
    x = x.reshape(-1) if flatten else x
    return graph.add_node("CumSum", x.astype(result_dtype), graph.add_constant(axis, np.int64))


@register("topk")
def translate_topk(
    graph: Graph, x: Value, k: IntVector, *, axis: int, largest: bool
) -> tuple[Value, Value]:
    values, indices = graph.add_multi_output_node(
        "TopK", [x, k], [x.dtype, np.int64], axis=axis, largest=int(largest)
    )
    return values, indices


@register("argsort")
def translate_argsort(
    graph: Graph, x: Value, *, axis: int, descending: bool
) -> tuple[Value, Value]:
    return translate_topk(graph, x, x.get_size(axis), axis=axis, largest=descending)
