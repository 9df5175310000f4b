"""An ONNX graph under construction. A node whose inputs are all constants is folded."""

import itertools
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike, DTypeLike
from onnx import helper, numpy_helper

from paddle_course.runs.onnx.runtime import build_model, create_session

Shape = tuple[int | None, ...]
"""None stands for a size that is known only at run time, such as the batch size."""

# Any other node's output has the dtype of its first input.
OUTPUT_DTYPES: dict[str, DTypeLike] = dict.fromkeys(
    ["Equal", "Greater", "GreaterOrEqual", "IsInf", "IsNaN", "Less", "LessOrEqual"], bool
) | dict.fromkeys(["ArgMax", "ArgMin", "NonZero", "SequenceLength", "Shape", "Size"], np.int64)


@dataclass(frozen=True, eq=False)
class Value:
    """A tensor in the graph. Its arithmetic operators add nodes, so formulas read as usual."""

    graph: "Graph"
    name: str
    dtype: np.dtype
    static_shape: Shape | None = None
    """Set for constants and for the results of Paddle ops, but not for intermediate values."""
    array: np.ndarray | None = None
    """The elements, if the value is a constant."""
    is_sequence: bool = False
    """Whether it is a list of tensors of `dtype`, as a loop builds."""

    @property
    def shape(self) -> Shape:
        if self.static_shape is None:
            raise ValueError(f"The shape of the intermediate value {self.name} is not tracked.")
        return self.static_shape

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def get_size(self, axis: int) -> "Value":
        """The size of `axis` as an int64 tensor [1]: a constant if Paddle has inferred it."""
        size = None if self.static_shape is None else self.static_shape[axis]
        if size is None:
            return self.graph.add_node("Gather", self.graph.add_node("Shape", self), [axis])
        return self.graph.add_constant([size], np.int64)

    def astype(self, dtype: DTypeLike) -> "Value":
        dtype = np.dtype(dtype)
        if dtype == self.dtype:
            return self
        to = helper.np_dtype_to_tensor_dtype(dtype)
        return self.graph.add_node("Cast", self, dtype=dtype, to=to)

    def reshape(self, *sizes: "int | Value") -> "Value":
        """A size of 0 copies the input's, and -1 is inferred. A `Value` may hold several sizes."""
        return self.graph.add_node("Reshape", self, self.graph.concat_integers(sizes))

    def transpose(self, *axes: int) -> "Value":
        return self.graph.add_node("Transpose", self, perm=axes)

    def squeeze(self, *axes: int) -> "Value":
        return self.graph.add_node("Squeeze", self, axes) if axes else self

    def unsqueeze(self, *axes: int) -> "Value":
        return self.graph.add_node("Unsqueeze", self, axes) if axes else self

    def __add__(self, other: "Operand") -> "Value":
        return self.graph.add_node("Add", self, other)

    def __sub__(self, other: "Operand") -> "Value":
        return self.graph.add_node("Sub", self, other)

    def __mul__(self, other: "Operand") -> "Value":
        return self.graph.add_node("Mul", self, other)

    def __truediv__(self, other: "Operand") -> "Value":
        """For integers, ONNX truncates the quotient."""
        return self.graph.add_node("Div", self, other)

    def __neg__(self) -> "Value":
        return self.graph.add_node("Neg", self)

    def __lt__(self, other: "Operand") -> "Value":
        return self.graph.add_node("Less", self, other)

    def __gt__(self, other: "Operand") -> "Value":
        return self.graph.add_node("Greater", self, other)


Operand = Value | float | Sequence[int] | None
"""A number takes the dtype of the node's first input, a sequence is int64, and None is omitted."""


class Graph:
    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self._constants: dict[str, np.ndarray] = {}
        self._counter = itertools.count()

    def create_name(self, prefix: str) -> str:
        return f"{prefix}_{next(self._counter)}"

    def add_constant(self, elements: ArrayLike, dtype: DTypeLike | None = None) -> Value:
        array, name = np.asarray(elements, dtype), self.create_name("constant")
        self._constants[name] = array
        return Value(self, name, array.dtype, array.shape, array)

    def add_node(
        self, op_type: str, *operands: Operand, dtype: DTypeLike | None = None, **attributes: Any
    ) -> Value:
        """Add a node that has one output.

        Args:
            op_type: The ONNX operator.
            *operands: Its inputs. The first must be a `Value`.
            dtype: The output's dtype, if neither `OUTPUT_DTYPES` nor the first input gives it.
            **attributes: The operator's attributes.

        Returns:
            The output, which is a constant if all inputs are.
        """
        if dtype is None:
            dtype = OUTPUT_DTYPES.get(op_type) or self._convert_operand(operands[0], None).dtype
        return self.add_multi_output_node(op_type, operands, [dtype], **attributes)[0]

    def add_multi_output_node(
        self,
        op_type: str,
        operands: Sequence[Operand],
        dtypes: Sequence[DTypeLike],
        **attributes: Any,
    ) -> list[Value]:
        """Like `add_node`, with one output for each of `dtypes`."""
        number_dtype = next((x.dtype for x in operands if isinstance(x, Value)), None)
        inputs = [None if x is None else self._convert_operand(x, number_dtype) for x in operands]
        input_names = [x.name if x else "" for x in inputs]
        output_names = [self.create_name(op_type) for _ in dtypes]
        node = helper.make_node(op_type, input_names, output_names, **attributes)
        outputs = [
            Value(self, name, np.dtype(dtype))
            for name, dtype in zip(output_names, dtypes, strict=True)
        ]
        is_foldable = op_type not in ("If", "Loop") and not op_type.startswith("Sequence")
        if is_foldable and all(x.array is not None for x in inputs if x):
            return [self.add_constant(array) for array in _evaluate_node(node, inputs, outputs)]
        self.nodes.append(node)
        return outputs

    def concat_integers(self, parts: Sequence[int | Value]) -> Value:
        """Join integers and integer tensors into one int64 vector, such as a shape."""
        if not any(isinstance(part, Value) for part in parts):
            return self.add_constant(np.array(parts, np.int64))
        vectors = [
            self._flatten_integers(part) if isinstance(part, Value) else [part] for part in parts
        ]
        if len(vectors) == 1:
            return self._convert_operand(vectors[0], None)
        return self.add_node("Concat", *vectors, axis=0)

    def select(self, condition: Value, if_true: Value, if_false: Value | float) -> Value:
        """`np.where`. ONNX Runtime has no Where kernel for bool, so that goes through uint8."""
        dtype = np.dtype(np.uint8) if if_true.dtype == bool else if_true.dtype
        branches = [self._convert_operand(x, dtype).astype(dtype) for x in (if_true, if_false)]
        return self.add_node("Where", condition, *branches, dtype=dtype).astype(if_true.dtype)

    def add_range(self, count: Value) -> Value:
        """The int64 vector 0, 1, ..., count - 1."""
        return self.add_node("Range", self.add_constant(0, np.int64), count.reshape(), 1)

    @contextmanager
    def collect_nodes(self) -> Iterator[list[onnx.NodeProto]]:
        """Collect the nodes of a branch or a loop body in a list of their own."""
        outer_nodes, self.nodes = self.nodes, []
        try:
            yield self.nodes
        finally:
            self.nodes = outer_nodes

    def build_subgraph(
        self, nodes: Sequence[onnx.NodeProto], inputs: Sequence[Value], outputs: Sequence[Value]
    ) -> onnx.GraphProto:
        """A branch or a loop body. It reads constants and other values from the outer graph."""
        names = [self.create_name("output") for _ in outputs]
        return _build_graph(self.create_name("block"), nodes, inputs, outputs, names)

    def build_main_graph(
        self, inputs: Sequence[Value], outputs: Sequence[Value], output_names: Sequence[str]
    ) -> onnx.GraphProto:
        """The finished graph, with only the nodes and constants that `outputs` depend on."""
        graph = _build_graph("main", self.nodes, inputs, outputs, output_names)
        used_names = {name for node in graph.node for name in _find_input_names(node)}
        graph.initializer.extend(
            numpy_helper.from_array(array, name)
            for name, array in self._constants.items()
            if name in used_names
        )
        return graph

    def _convert_operand(self, operand: Operand, number_dtype: np.dtype | None) -> Value:
        if isinstance(operand, Value):
            return operand
        dtype = np.int64 if isinstance(operand, Sequence) else number_dtype
        return self.add_constant(np.array(operand, dtype))

    def _flatten_integers(self, x: Value) -> Value:
        if x.array is not None:
            return self.add_constant(x.array.ravel().astype(np.int64))
        is_vector = x.static_shape is not None and x.ndim == 1
        return (x if is_vector else x.reshape(-1)).astype(np.int64)


def _build_graph(
    name: str,
    nodes: Sequence[onnx.NodeProto],
    inputs: Sequence[Value],
    outputs: Sequence[Value],
    output_names: Sequence[str],
) -> onnx.GraphProto:
    # An Identity node gives each output its name, even if it is an input, a constant or repeated.
    named_outputs = list(zip(outputs, output_names, strict=True))
    renamings = [helper.make_node("Identity", [x.name], [new]) for x, new in named_outputs]
    live_nodes, live_names = [], set(output_names)
    for node in reversed([*nodes, *renamings]):
        if live_names.intersection(node.output):
            live_nodes.append(node)
            live_names.update(_find_input_names(node))
    return helper.make_graph(
        live_nodes[::-1],
        name,
        [_describe_value(x, x.name) for x in inputs],
        [_describe_value(x, new) for x, new in named_outputs],
    )


def _describe_value(x: Value, name: str) -> onnx.ValueInfoProto:
    element_type = helper.np_dtype_to_tensor_dtype(x.dtype)
    if x.is_sequence:
        return helper.make_tensor_sequence_value_info(name, element_type, None)
    return helper.make_tensor_value_info(name, element_type, x.static_shape)


def _find_input_names(node: onnx.NodeProto) -> Iterator[str]:
    """The names that a node reads, including those that its subgraphs read."""
    yield from node.input
    for attribute in node.attribute:
        for inner_node in attribute.g.node:
            yield from _find_input_names(inner_node)


def _evaluate_node(
    node: onnx.NodeProto, inputs: Sequence[Value | None], outputs: Sequence[Value]
) -> list[np.ndarray]:
    """Constant folding: run one node with ONNX Runtime, as the user's runtime would."""
    constants = {x.name: x for x in inputs if x}
    graph = helper.make_graph(
        [node],
        "folding",
        [_describe_value(x, name) for name, x in constants.items()],
        [_describe_value(x, x.name) for x in outputs],
    )
    session = create_session(build_model(graph).SerializeToString())
    return session.run(None, {name: x.array for name, x in constants.items()})
