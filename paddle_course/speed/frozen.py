"""Our frozen backbones, compiled for oneDNN: MobileNetV4 then runs about six times as fast.

The steps are those of `paddle.inference`: trace the network, fuse each convolution with what
follows it, and give the program to the executor. Its predictor holds Python's GIL while it runs,
so a second thread would only wait. That is why its passes and its executor are called directly.
"""

import os
import threading
import weakref
from collections.abc import Callable
from contextlib import suppress
from functools import cache, wraps

import numpy as np

from paddle_course.backend.setup import Tensor, nn, paddle
from paddle_course.speed import operators
from paddle_course.speed.arrays import as_array, as_tensor
from paddle_course.speed.threads import run_shards

Method = Callable[[nn.Layer, Tensor], list[Tensor]]
core = paddle.base.core
MIN_IMAGES = 8  # for fewer, compiling takes longer than it saves
CHUNK_SIZE = 4  # the features of more images would not stay in a core's cache
MAX_SHAPES = 4
FUSING_PASSES = (
    "depthwise_conv_onednn_pass",
    "conv2d_bias_fuse_pass",
    "conv_elementwise_add_onednn_fuse_pass",
    "conv_activation_onednn_fuse_pass",
)
FINAL_PASSES = ("dead_code_elimination_pass", "onednn_placement_pass")


def compile_when_frozen(*part_names: str) -> Callable[[Method], Method]:
    """Decorate a backbone's method, which uses the sublayers `part_names`, or by default all.

    Within `fast_kernels` it then runs compiled, at each call at which that changes nothing:
    no gradient is needed, and the layers are of the backbone's `layer_types`, without hooks.
    """

    def decorate(method: Method) -> Method:
        programs = weakref.WeakKeyDictionary[nn.Layer, _Program]()

        def find_program(self: nn.Layer, images: Tensor) -> _Program | None:
            parts = [getattr(self, name) for name in part_names] or self.children()
            layers = [layer for part in parts for layer in part.sublayers(include_self=True)]
            weights = [w for layer in layers for w in layer.parameters(include_sublayers=False)]
            is_frozen = all(tensor.stop_gradient for tensor in (images, *weights))
            is_stock = all(_is_stock(layer, self.layer_types) for layer in layers)
            is_stock &= not any(map(callable, vars(self).values()))  # no method is replaced
            if not is_stock or (paddle.is_grad_enabled() and not is_frozen):
                return None
            structure = [_list_attributes(layer) for layer in (self, *layers)], [*map(id, weights)]
            if self not in programs or programs[self].structure != structure:
                programs[self] = _Program(method, weakref.ref(self), structure)
            return programs[self]

        @paddle.jit.not_to_static  # `to_static` cannot translate a decorator, but can trace it
        @wraps(method)
        def run(self: nn.Layer, images: Tensor) -> list[Tensor]:
            if _is_worth_compiling(images) and "layer_types" in vars(type(self)):
                with suppress(AttributeError):  # this Paddle lacks one of the private names
                    if program := find_program(self, images):
                        return program.run(images)
            return method(self, images)

        return run

    return decorate


def _is_worth_compiling(images: Tensor) -> bool:
    if not operators.scope.batch_count or not operators.are_supported(images):
        return False
    is_rgb = images.ndim == 4 and images.shape[1] == 3
    has_onednn = core.is_compiled_with_onednn()
    return is_rgb and has_onednn and len(images) * operators.scope.batch_count >= MIN_IMAGES


def _is_stock(layer: nn.Layer, layer_types: tuple[type, ...]) -> bool:
    has_hooks = layer._forward_pre_hooks or layer._forward_post_hooks
    return type(layer) in layer_types and not has_hooks and "forward" not in vars(layer)


def _list_attributes(layer: nn.Layer) -> list[object]:
    """What a trace depends on, apart from the weights: strides, paddings, sublayers and so on."""
    values = [value for name, value in vars(layer).items() if name not in ("training", "_built")]
    return [type(layer), *(v if isinstance(v, int | float | str) else id(v) for v in values)]


class _Program:
    def __init__(self, method: Method, get_backbone: Callable, structure: object) -> None:
        @paddle.jit.not_to_static  # only trace it: translating its source takes five times as long
        def forward(images: Tensor) -> list[Tensor]:
            return method(get_backbone(), images)

        silence_notes()
        images = paddle.static.InputSpec([None, 3, None, None], name="images")
        traced = paddle.jit.to_static(forward, [images], full_graph=True).concrete_program
        self.program, self.weights = traced.main_program, traced.parameters[0]
        self.structure, self.checksums, self.per_thread = structure, [0.0], threading.local()
        largest = max(as_array(weight).size for weight in self.weights)
        self.probe = np.random.default_rng(0).random(largest, np.float32)
        with paddle.static.program_guard(self.program):
            for index, output in enumerate(traced.outputs):
                paddle._pir_ops.fetch(output, f"output{index}", index).persistable = True

        _Executor(paddle.static.Program(), [])  # making one registers oneDNN's ops
        _apply(FUSING_PASSES, self.program)
        # oneDNN keeps a bias's address from the first run. So it must get the weight itself,
        # and not the reshaped copy, which is freed after each run.
        for op in self.program.global_block().ops:
            if op.name() == "onednn_op.fused_conv2d":
                bias = op.operand(2)
                bias.set_source(bias.source().get_defining_op().operand_source(0))
        _apply(FINAL_PASSES, self.program)

    def run(self, images: Tensor) -> list[Tensor]:
        weights = [as_array(weight).ravel() for weight in self.weights]
        checksums = [float(weight @ self.probe[: len(weight)]) for weight in weights]
        if checksums != self.checksums:  # an executor keeps copies of the weights
            self.checksums, self.per_thread = checksums, threading.local()
        pixels = as_array(images)

        def run_shard(shard: slice) -> list[list[np.ndarray]]:
            starts = range(0, len(pixels[shard]), CHUNK_SIZE)
            return [self._run_chunk(pixels[shard][start : start + CHUNK_SIZE]) for start in starts]

        chunks = [
            chunk for part in run_shards(run_shard, len(pixels), 50 * pixels.size) for chunk in part
        ]
        return [as_tensor(np.concatenate(stage)) for stage in zip(*chunks, strict=True)]

    def _run_chunk(self, pixels: np.ndarray) -> list[np.ndarray]:
        """An executor serves one thread and one shape. Each thread keeps its latest few."""
        executors, shape = vars(self.per_thread), str(pixels.shape)
        executors[shape] = executors.pop(shape, None) or _Executor(self.program, self.weights)
        if len(executors) > MAX_SHAPES:
            del executors[next(iter(executors))]
        return executors[shape].run(as_tensor(pixels))


class _Executor:
    def __init__(self, program: paddle.static.Program, weights: list[Tensor]) -> None:
        self.scope = paddle.static.Scope()
        for weight in weights:
            self._share(weight.name, weight)
        place = core.Place()
        place.set_place(paddle.CPUPlace())
        plan = core.Plan([core.Job("default")], {"default": program})
        self.executor = core.StandaloneExecutor(place, plan, self.scope)

    def run(self, images: Tensor) -> list[np.ndarray]:
        self._share("images", images)
        return [np.array(output) for output in self.executor.run(["images"], False)._move_to_list()]

    def _share(self, name: str, tensor: Tensor) -> None:
        self.scope.var(name).get_tensor()._share_data_with(tensor.get_tensor())

    def __del__(self) -> None:
        self.executor = None  # before its scope, which Paddle would otherwise keep for ever
        self.scope._remove_from_pool()


def _apply(names: tuple[str, ...], program: paddle.static.Program) -> None:
    passes = paddle.pir.PassManager()
    for name in names:
        passes.add_pass(name, {})
    passes.run(program)


@cache
def silence_notes() -> None:
    """Paddle's C++ code prints a note in every thread, and only a predictor can switch that off.

    This one has no model and says so, straight to the file descriptor.
    """
    config = paddle.inference.Config()
    config.disable_glog_info()
    stderr, nowhere = os.dup(2), os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, 2)
    try:
        paddle.inference.create_predictor(config)
    finally:
        os.dup2(stderr, 2)
        os.close(stderr)
        os.close(nowhere)
