"""A translator from Paddle's static programs (PIR) to ONNX. It needs the `onnx` extra.

`program.py` walks a program's ops, and `graph.py` collects the ONNX nodes. The other modules
register one translator function for each Paddle op; `registry.py` says how to write one.
"""

from paddle_course.runs.onnx import (  # noqa: F401 - importing a module registers its translators
    activations,
    convolutions,
    creation,
    elementwise,
    indexing,
    linear_algebra,
    manipulation,
    normalization,
    pooling,
    recurrent,
    reductions,
    resizing,
    tensor_arrays,
)
from paddle_course.runs.onnx.program import translate_program
from paddle_course.runs.onnx.registry import UnsupportedOpError
from paddle_course.runs.onnx.runtime import create_session

__all__ = ["UnsupportedOpError", "create_session", "translate_program"]
