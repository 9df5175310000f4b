"""Tensors and gradients."""

import math
from collections.abc import Callable

import numpy as np

from paddle_course import paddle
from paddle_course.exercises.marking import as_array, close, expect, expect_close


def check_broadcast_shape(shape: list[int]) -> None:
    expect(
        len(shape) == 3,
        "The result has as many axes as the longer of the two shapes.",
        "结果的轴数等于两个形状中较长的那个。",
    )
    expect(
        list(shape) == [8, 5, 3],
        "Line the shapes up at their right ends. A size of 1, or a missing one, is stretched.",
        "把两个形状靠右对齐。长度为 1 或缺少的轴会被拉伸。",
    )


def check_center_rows(center_rows: Callable) -> None:
    for shape in ([3, 3], [2, 5]):  # in a square table, the mistakes raise no error
        table = np.random.default_rng(0).normal(size=shape).astype("float32")
        result = center_rows(paddle.to_tensor(table))
        expect(
            not close(result, table - table.mean(axis=0)),
            "You subtracted the mean of each column. A row's mean runs along axis 1.",
            "你减去的是每一列的均值。求每一行的均值要沿着轴 1。",
        )
        expect_close(
            result,
            table - table.mean(axis=1, keepdims=True),
            "The rows do not have mean 0. Do your means have the shape [N, 1]? See `keepdim`.",
            "各行的均值不是 0。你求出的均值形状是 [N, 1] 吗？看看 `keepdim`。",
        )


def check_derivative(derivative: Callable) -> None:
    for f, x, slope in ((paddle.sin, 1.0, math.cos(1)), (lambda x: x**3, 2.0, 12.0)):
        result = as_array(derivative(f, x)).squeeze()
        expect(
            not close(result, f(paddle.to_tensor(x))),
            "That is the value of f. Its derivative is in `.grad` of the input.",
            "这是 f 的函数值。导数在输入张量的 `.grad` 里。",
        )
        expect_close(
            result,
            slope,
            f"At x = {x} the derivative is {slope:.4f}. Call `backward` on f(x) exactly once.",
            f"x = {x} 处的导数是 {slope:.4f}。请对 f(x) 恰好调用一次 `backward`。",
        )


def check_minimize(minimize: Callable) -> None:
    def bowl(point: paddle.Tensor) -> paddle.Tensor:
        return (point[0] - 1) ** 2 + 2 * (point[1] + 2) ** 2

    one_step, three_steps = (minimize(bowl, [0.0, 0.0], 0.1, steps) for steps in (1, 3))
    expect(
        not close(one_step, [-0.2, 0.8]),
        "You went uphill. Subtract the gradient.",
        "你走的是上坡方向。应当减去梯度。",
    )
    expect_close(
        one_step,
        [0.2, -0.8],
        "One step should move the point by -learning_rate times the gradient.",
        "每一步应把点移动 -learning_rate 乘以梯度。",
    )
    expect_close(
        three_steps,
        [1 - 0.8**3, -2 + 2 * 0.6**3],
        "The first step is right, and later ones are not. Do you clear the old gradient?",
        "第一步是对的，后面几步不对。你清除旧的梯度了吗？",
    )
