"""What the chapters' checks are made of."""

from collections.abc import Callable, Sequence

import numpy as np

from paddle_course import Tensor, nn, paddle
from paddle_course.exercises import Mistake


def expect(condition: object, hint: str, chinese_hint: str) -> None:
    if not condition:
        raise Mistake(hint, chinese_hint)


def as_array(value: object) -> np.ndarray:
    """A number, a list, an array or a tensor, as float64."""
    expect(
        value is not None,
        "The result is None. Is a `return` missing?",
        "结果是 None。是不是漏写了 `return`？",
    )
    return np.array(value, np.float64)


def close(value: object, wanted: object, tolerance: float = 1e-4) -> bool:
    """Whether both have the same shape and nearly the same numbers."""
    value, wanted = as_array(value), as_array(wanted)
    return value.shape == wanted.shape and np.allclose(value, wanted, tolerance, tolerance)


def expect_shape(value: object, shape: list[int]) -> None:
    actual = list(as_array(value).shape)
    expect(
        actual == list(shape),
        f"The result has the shape {actual}, and should have {list(shape)}.",
        f"结果的形状是 {actual}，应为 {list(shape)}。",
    )


def expect_close(
    value: object, wanted: object, hint: str, chinese_hint: str, tolerance: float = 1e-4
) -> None:
    """Compare the shapes first, as they have a hint of their own, and then the numbers."""
    expect_shape(value, list(as_array(wanted).shape))
    expect(close(value, wanted, tolerance), hint, chinese_hint)


def expect_several(result: object, *names: str) -> Sequence:
    """The values of a function that should return one for each of `names`."""
    if not isinstance(result, tuple | list) or len(result) != len(names):
        raise Mistake(
            f"Return {len(names)} values, in this order: {', '.join(names)}.",
            f"请按这个顺序返回 {len(names)} 个值：{', '.join(names)}。",
        )
    return result


def expect_model(build: Callable[[], nn.Layer], weight_shapes: list[list[int]]) -> nn.Layer:
    """The model that `build` returns, if it is a layer whose weights have these shapes."""
    try:
        model = build()
    except AssertionError as error:  # nn.Sequential's way of refusing a class; it has no message
        raise Mistake(
            "Each layer needs its parentheses: `nn.ReLU()`, not `nn.ReLU`.",
            "每一层都要带上括号：是 `nn.ReLU()`，而不是 `nn.ReLU`。",
        ) from error
    expect(
        isinstance(model, nn.Layer),
        "Return a model: an `nn.Sequential(...)`, or an instance of your own `nn.Layer` class.",
        "请返回一个模型：`nn.Sequential(...)`，或者你自己的 `nn.Layer` 子类的实例。",
    )
    shapes = [list(weight.shape) for weight in model.parameters() if weight.ndim > 1]
    for number, (shape, wanted) in enumerate(zip(shapes, weight_shapes, strict=False), 1):
        expect(
            shape == wanted,
            f"The weights of layer {number} have the shape {shape}. Work out its sizes again.",
            f"第 {number} 层权重的形状是 {shape}。请重新算一算它的尺寸。",
        )
    expect(
        len(shapes) == len(weight_shapes),
        f"The model has {len(shapes)} layers with weights, and should have {len(weight_shapes)}.",
        f"模型有 {len(shapes)} 个带权重的层，应当有 {len(weight_shapes)} 个。",
    )
    return model


def expect_logits(model: nn.Layer, pictures: Tensor, classes: int) -> None:
    """The model takes these pictures, and has no activation after its last layer."""
    model.eval()
    try:
        logits = model(pictures)
    except ValueError as error:
        raise Mistake(
            f"The model fails on the shape {list(pictures.shape)}. Send such a tensor through its "
            "layers one by one, and print the shapes. Do you flatten before the linear layer?",
            f"输入形状为 {list(pictures.shape)} 时模型出错。请把这样的张量逐层传下去，"
            "打印每一步的形状。你在线性层之前展平了吗？",
        ) from error
    expect_shape(logits, [len(pictures), classes])
    last = [layer for layer in model.sublayers() if isinstance(layer, nn.Linear)][-1]
    last.bias.set_value(last.bias - 100)  # lowers logits by as much, and nothing that is bent
    expect(
        close(model(pictures), logits - 100),
        "Return logits: no softmax or other activation belongs after the last layer.",
        "应当返回 logits：最后一层后面不要加 softmax 或其他激活函数。",
    )
    last.bias.set_value(last.bias + 100)


def random_tensors(*shapes: list[int]) -> list[Tensor]:
    """The same at every call, and without using up the learner's random numbers."""
    rng = np.random.default_rng(0)
    return [paddle.to_tensor(rng.normal(size=shape), "float32") for shape in shapes]
