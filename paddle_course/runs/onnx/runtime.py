"""The ONNX version that we write, and running it with ONNX Runtime."""

import onnx
import onnxruntime
from onnx import helper

OPSET = 19  # the first in which Pad has the circular mode
IR_VERSION = 9  # that of opset 19; `onnx` would write its newest, which older runtimes reject
FATAL_SEVERITY = 4


def build_model(graph: onnx.GraphProto) -> onnx.ModelProto:
    """Wrap `graph` in a model that declares our opset."""
    opsets = [helper.make_opsetid("", OPSET)]
    return helper.make_model(
        graph, opset_imports=opsets, ir_version=IR_VERSION, producer_name="paddle-course"
    )


def create_session(serialized_model: bytes) -> onnxruntime.InferenceSession:
    """Load a model on the CPU, with no thread pool and no log output.

    Args:
        serialized_model: The content of an ONNX file.

    Returns:
        The session. Its errors are raised as exceptions.
    """
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = FATAL_SEVERITY
    return onnxruntime.InferenceSession(serialized_model, options, ["CPUExecutionProvider"])
