"""SimpleRNN, GRU and LSTM. Paddle has one op for a whole stack; ONNX has a node for each layer."""

from typing import Any

import numpy as np

from paddle_course.runs.onnx.graph import Graph, Value
from paddle_course.runs.onnx.registry import IntVector, register

# For each mode: the ONNX operator, and the index in Paddle's weights of each of ONNX's gates.
CELLS = {
    "LSTM": ("LSTM", [0, 3, 1, 2]),  # input, forget, cell, output to input, output, forget, cell
    "GRU": ("GRU", [1, 0, 2]),  # reset, update, candidate to update, reset, candidate
    "RNN_TANH": ("RNN", [0]),
    "RNN_RELU": ("RNN", [0]),
}


@register("rnn")
def translate_rnn(
    graph: Graph,
    x: Value,
    initial_states: list[Value],
    weights: list[Value],
    sequence_length: Value | None,
    *,
    mode: str,
    is_bidirec: bool,
    hidden_size: int,
    num_layers: int,
) -> tuple[Value, None, list[Value]]:
    """For L layers and D directions: x [T,N,I] and states [L·D,N,H] to y [T,N,D·H] and states.

    `weights` has (weight_ih, weight_hh) for each of the L·D cells, and then (bias_ih, bias_hh).
    """
    (op_type, gate_order), direction_count = CELLS[mode], 2 if is_bidirec else 1
    attributes: dict[str, Any] = {
        "hidden_size": hidden_size,
        "direction": "bidirectional" if is_bidirec else "forward",
    }
    if mode == "GRU":
        attributes["linear_before_reset"] = 1  # the reset gate multiplies W·h + b, not h
    if mode == "RNN_RELU":
        attributes["activations"] = ["Relu"] * direction_count
    rows = np.arange(len(gate_order) * hidden_size).reshape(-1, hidden_size)[gate_order].ravel()
    weights = [graph.add_node("Gather", w, rows.tolist()).unsqueeze(0) for w in weights]
    lengths = sequence_length and sequence_length.astype(np.int32)

    layer_states = []
    for layer in range(num_layers):
        cells = range(layer * direction_count, (layer + 1) * direction_count)
        weight_ih, weight_hh, bias_ih, bias_hh = (
            graph.add_node("Concat", *[weights[offset + 2 * cell] for cell in cells], axis=0)
            for offset in (0, 1, len(weights) // 2, len(weights) // 2 + 1)
        )
        bias = graph.add_node("Concat", bias_ih, bias_hh, axis=1)  # [D, 2·gates·H]
        states = [graph.add_node("Gather", state, cells) for state in initial_states]
        y, *states = graph.add_multi_output_node(
            op_type,
            [x, weight_ih, weight_hh, bias, lengths, *states],
            [x.dtype] * (1 + len(states)),
            **attributes,
        )
        x = y.transpose(0, 2, 1, 3).reshape(0, 0, -1)  # [T,D,N,H] to [T,N,D·H]
        layer_states.append(states)

    final_states = [
        graph.add_node("Concat", *states, axis=0) for states in zip(*layer_states, strict=True)
    ]
    if lengths:  # an empty sequence keeps its initial state, which ONNX Runtime would zero
        is_nonempty = (lengths > 0).unsqueeze(1)  # [N,1]
        final_states = [
            graph.select(is_nonempty, final, initial)
            for final, initial in zip(final_states, initial_states, strict=True)
        ]
    return x, None, final_states


@register("sequence_mask")
def translate_sequence_mask(graph: Graph, lengths: Value, max_length: IntVector) -> Value:
    """mask[..., t] = t < lengths[...]. A negative `max_length` stands for the longest."""
    lengths = lengths.astype(np.int64)
    longest = graph.add_node("ReduceMax", lengths, keepdims=0)
    return graph.add_range(graph.select(max_length < 0, longest, max_length)) < lengths.unsqueeze(
        -1
    )
