"""Walks a Paddle program, and translates its ops in order. Control flow becomes subgraphs."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
import onnx

from paddle_course import Tensor, paddle
from paddle_course.runs.onnx.graph import Graph, Value
from paddle_course.runs.onnx.registry import TRANSLATORS, UnsupportedOpError, call_translator
from paddle_course.runs.onnx.runtime import build_model

Block: TypeAlias = paddle.pir.Block
Operation: TypeAlias = paddle.pir.Operation
PaddleValue: TypeAlias = paddle.pir.Value

SOURCE_OPS = ("data", "builtin.parameter")  # their results are bound before the walk starts
STRUCTURAL_OPS = (*SOURCE_OPS, "if", "while", "cf.yield")
STATEFUL_OPS = ("batch_norm", "rnn")  # in place only for state that changes in training


def translate_program(
    program: paddle.static.Program,
    parameters: Sequence[tuple[Tensor, PaddleValue]],
    inputs: dict[str, PaddleValue],
    outputs: dict[str, PaddleValue],
) -> onnx.ModelProto:
    """Translate the part of a program that computes `outputs`.

    Args:
        program: A program that was traced in evaluation mode.
        parameters: Each weight or buffer, with the value that stands for it in the program.
        inputs: The program's inputs, by their names in the ONNX model.
        outputs: Its outputs, likewise.

    Returns:
        The ONNX model. Its first input axis is named N, and may have any size.

    Raises:
        UnsupportedOpError: With the names of all ops that have no translator.
    """
    live_ops = list(_find_live_ops(program.global_block(), {y.id for y in outputs.values()}))
    missing_names = {_get_op_name(op) for op in live_ops} - {*TRANSLATORS, *STRUCTURAL_OPS}
    if missing_names:
        raise UnsupportedOpError(", ".join(sorted(missing_names)))

    walker = _Walker({op.id() for op in live_ops})
    graph = walker.graph
    for tensor, value in parameters:
        # A recurrent layer's dropout state is a tensor without storage.
        walker.bind(value, graph.add_constant(tensor.numpy() if tensor._is_initialized() else []))
    for name, value in inputs.items():
        walker.bind(value, Value(graph, name, _get_dtype(value)))
    graph_inputs = [walker.look_up(x) for x in inputs.values()]
    walker.translate_block(program.global_block())
    graph_outputs = [walker.look_up(y) for y in outputs.values()]
    main_graph = graph.build_main_graph(graph_inputs, graph_outputs, list(outputs))
    for graph_input in main_graph.input:
        graph_input.type.tensor_type.shape.dim[0].dim_param = "N"
    return build_model(main_graph)


class _Walker:
    def __init__(self, live_op_ids: set[int]) -> None:
        self.graph, self.live_op_ids = Graph(), live_op_ids
        self.values: dict[str, Any] = {}  # by the id of Paddle's value: a Value, or a list of them

    def look_up(self, value: PaddleValue) -> Any:
        if not value.initialized():  # an optional operand
            return None
        if value.id not in self.values:
            raise UnsupportedOpError(
                f"a secondary result of {_get_op_name(value.get_defining_op())}"
            )
        return self.values[value.id]

    def bind(self, value: PaddleValue, translation: Any) -> None:
        """Record the translation of `value`, with the dtype and shape that Paddle inferred."""
        if value.is_dense_tensor_array_type():
            translation = replace(translation, is_sequence=True)
        elif isinstance(translation, Value):
            translation = translation.astype(_get_dtype(value))
            if translation.array is None:
                shape = tuple(size if size >= 0 else None for size in value.shape)
                translation = replace(translation, static_shape=shape)
        self.values[value.id] = translation

    def translate_block(self, block: Block) -> list[Value]:
        """Translate the live ops of `block`, and return the values that it yields."""
        for op in block.ops:
            name = _get_op_name(op)
            if op.id() not in self.live_op_ids or name in SOURCE_OPS:
                continue
            if name == "cf.yield":
                return [self.look_up(value) for value in op.operands_source()]
            translate = {"if": self._translate_if, "while": self._translate_while}
            translate.get(name, self._translate_op)(op)
        return []

    def _translate_op(self, op: Operation) -> None:
        name = _get_op_name(op)
        operands = [self.look_up(value) for value in op.operands_source()]
        operand_names = [] if name.startswith("builtin.") else op.get_input_names()
        arguments = op.attrs() | dict(zip(operand_names, operands, strict=False))
        arguments |= {"operands": operands} | _describe_result(op.result(0))
        try:
            results = call_translator(name, self.graph, operands, arguments)
        except UnsupportedOpError as error:
            raise UnsupportedOpError(f"{name} with {error}") from error
        results = results if isinstance(results, tuple) else (results,)
        for value, result in zip(op.results(), results, strict=False):
            if result is not None:
                self.bind(value, result)
        if (target := _get_in_place_target(op)) is not None:
            self.bind(target, results[0])

    def _translate_if(self, op: Operation) -> None:
        condition = self.look_up(op.operand_source(0))
        mutated = self._find_mutated_values(op)
        branches = []
        for block in op.blocks():
            outer_values = self.values.copy()
            with self.graph.collect_nodes() as nodes:
                outputs = [*self.translate_block(block), *map(self.look_up, mutated)]
            branches.append(self.graph.build_subgraph(nodes, [], _erase_shapes(outputs)))
            self.values = outer_values
        self._add_control_flow_node(
            "If",
            [condition],
            [*op.results(), *mutated],
            then_branch=branches[0],
            else_branch=branches[1],
        )

    def _translate_while(self, op: Operation) -> None:
        """An ONNX Loop carries Paddle's loop variables, and all that the body changes in place."""
        graph, body = self.graph, op.as_while_op().body()
        mutated = self._find_mutated_values(op)
        condition, *initial_values = map(self.look_up, [*op.operands_source(), *mutated])

        carried = [*body.args(), *mutated]
        body_inputs = [
            Value(graph, graph.create_name("iteration"), np.dtype(np.int64), ()),
            Value(graph, graph.create_name("condition"), np.dtype(bool), ()),
        ]
        for value in carried:
            self.bind(value, Value(graph, graph.create_name("carried"), _get_dtype(value)))
        body_inputs += _erase_shapes([self.look_up(value) for value in carried])
        with graph.collect_nodes() as nodes:
            next_condition, *yielded = self.translate_block(body)
            outputs = [next_condition.reshape(), *yielded, *map(self.look_up, mutated)]
        self._add_control_flow_node(
            "Loop",
            [None, condition.reshape(), *initial_values],  # None: no maximum trip count
            [*op.results(), *mutated],
            body=graph.build_subgraph(nodes, body_inputs, _erase_shapes(outputs)),
        )

    def _add_control_flow_node(
        self,
        op_type: str,
        operands: Sequence[Value | None],
        results: Sequence[PaddleValue],
        **subgraphs: onnx.GraphProto,
    ) -> None:
        dtypes = [_get_dtype(value) for value in results]
        outputs = self.graph.add_multi_output_node(op_type, operands, dtypes, **subgraphs)
        for value, output in zip(results, outputs, strict=True):
            self.bind(value, output)

    def _find_mutated_values(self, op: Operation) -> list[PaddleValue]:
        """The values from outside `op` that its blocks change in place."""
        mutated = {}
        for block in op.blocks():
            for inner_op in block.ops:
                for value in (_get_in_place_target(inner_op), *self._find_mutated_values(inner_op)):
                    if value is not None and value.id in self.values:
                        mutated[value.id] = value
        return list(mutated.values())


def _find_live_ops(block: Block, live_value_ids: set[str]) -> Iterator[Operation]:
    """Dead code elimination: walk backward from the outputs, adding to `live_value_ids`."""
    for op in reversed(block.ops):
        inner_blocks = list(op.blocks())
        is_in_place = _get_in_place_target(op) is not None
        has_side_effect = is_in_place or inner_blocks or op.name() == "cf.yield"
        if has_side_effect or any(result.id in live_value_ids for result in op.results()):
            yield op
            live_value_ids.update(x.id for x in op.operands_source() if x.initialized())
            for inner_block in inner_blocks:
                yield from _find_live_ops(inner_block, live_value_ids)


def _get_op_name(op: Operation) -> str:
    """Both pd_op.relu and its in-place form pd_op.relu_ have the name relu."""
    return op.name().removeprefix("pd_op.").removesuffix("_")


def _get_in_place_target(op: Operation) -> PaddleValue | None:
    """The operand that `op` overwrites with its first result, if any."""
    if not op.name().endswith("_") or _get_op_name(op) in STATEFUL_OPS:
        return None
    return op.operand_source(1 if op.name() == "pd_op.assign_out_" else 0)


def _describe_result(result: PaddleValue) -> dict[str, Any]:
    """What Paddle has inferred about an op's first result, as arguments for its translator."""
    if result.is_dense_tensor_type():
        return {"result_dtype": _get_dtype(result), "result_ndim": len(result.shape)}
    if result.is_dense_tensor_array_type():
        return {"result_dtype": _get_dtype(result)}
    return {"result_count": len(result.type().as_vec_type().as_list())}


def _get_dtype(value: PaddleValue) -> np.dtype:
    return np.dtype(paddle.base.data_feeder.convert_dtype(value.dtype))


def _erase_shapes(values: Sequence[Value]) -> list[Value]:
    """A subgraph declares no shapes, since they may differ between branches and iterations."""
    return [replace(value, static_shape=None) for value in values]
