"""The table of translators: functions that express one Paddle op in ONNX nodes.

    @register("leaky_relu")
    def translate_leaky_relu(graph: Graph, x: Value, *, negative_slope: float) -> Value:
        return graph.add_node("LeakyRelu", x, alpha=negative_slope)

After `graph`, positional parameters receive the op's operands in order. Keyword-only parameters
receive the attribute or operand of that name, or one of these: `operands`, all of them as a list;
`result_dtype` and `result_ndim` of the first result; `result_count`, if that result is a list.
Paddle passes many settings as tensors, so each argument is converted to its annotation:

    int, float, list[int]    the elements of a constant
    IntVector                an int64 vector, from a tensor, a list of tensors or a list of ints

A translator returns its op's results in order, as a tuple if there are several. It may omit the
last ones, such as a dropout's mask. Each result is cast to the dtype that Paddle declares.
"""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any, TypeVar

from paddle_course.runs.onnx.graph import Graph, Value

IntVector = Annotated[Value, "int64 [K]"]
Translator = TypeVar("Translator", bound=Callable[..., Any])
TRANSLATORS: dict[str, Callable[..., Any]] = {}


class UnsupportedOpError(Exception):
    """An op, or one of its settings, has no translation. The message names it."""


def register(*op_names: str) -> Callable[[Translator], Translator]:
    """Make the decorated function the translator of the Paddle ops `op_names`."""

    def add_translator(translator: Translator) -> Translator:
        TRANSLATORS.update(dict.fromkeys(op_names, translator))
        return translator

    return add_translator


def register_equivalents(op_types: Mapping[str, str]) -> None:
    """Register Paddle ops of one operand that equal an ONNX operator with default attributes."""

    def create_translator(op_type: str) -> Callable[[Graph, Value], Value]:
        return lambda graph, x: graph.add_node(op_type, x)

    for op_name, op_type in op_types.items():
        register(op_name)(create_translator(op_type))


def call_translator(
    op_name: str, graph: Graph, operands: Sequence[Any], named_arguments: Mapping[str, Any]
) -> Any:
    """Call the translator of `op_name` with the arguments that its signature asks for.

    Args:
        op_name: A key of `TRANSLATORS`.
        graph: The graph that receives the nodes.
        operands: The op's operands: each a `Value`, a list of them, or None.
        named_arguments: The op's attributes and operands, by name.

    Returns:
        The translator's results.
    """
    translator = TRANSLATORS[op_name]
    _, *parameters = inspect.signature(translator).parameters.values()
    arguments = {}
    for index, parameter in enumerate(parameters):
        if parameter.kind is not parameter.KEYWORD_ONLY:
            arguments[parameter.name] = _convert_argument(graph, operands[index], parameter)
        elif parameter.name in named_arguments:
            argument = named_arguments[parameter.name]
            arguments[parameter.name] = _convert_argument(graph, argument, parameter)
    return translator(graph, **arguments)


def _convert_argument(graph: Graph, argument: Any, parameter: inspect.Parameter) -> Any:
    annotation = parameter.annotation
    if annotation == IntVector:
        return graph.concat_integers([argument] if isinstance(argument, Value) else argument)
    if annotation in (int, float):
        return annotation(_read_constant(argument, parameter.name)[0])
    if annotation == list[int]:
        return [int(element) for element in _read_constant(argument, parameter.name)]
    return argument


def _read_constant(argument: Any, name: str) -> list[float]:
    """The elements of a number, a constant, or a list of either."""
    if isinstance(argument, list):
        return [element for part in argument for element in _read_constant(part, name)]
    if not isinstance(argument, Value):
        return [argument]
    if argument.array is None:
        raise UnsupportedOpError(f"`{name}` computed at run time")
    return argument.array.ravel().tolist()
