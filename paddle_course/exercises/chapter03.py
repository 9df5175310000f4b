"""House prices."""

from collections.abc import Callable

import numpy as np

from paddle_course import paddle
from paddle_course.exercises.marking import (
    as_array,
    close,
    expect,
    expect_close,
    expect_several,
    random_tensors,
)


def check_dense_parameters(count: int) -> None:
    expect(
        count not in (470, 473),
        "You have all the weights. Each hidden unit, and the output, also has a bias of its own.",
        "权重都数对了。每个隐藏单元和输出还各有一个偏置。",
    )
    expect(
        count == 501,
        "Add up three layers: 13 to 20, 20 to 10, and 10 to 1. Each input feeds each output.",
        "把三层加起来：13 到 20、20 到 10、10 到 1。每个输入都连到每个输出。",
    )


def check_standardize(standardize: Callable) -> None:
    rng = np.random.default_rng(0)
    training, test = rng.normal(5, [1, 10, 100], (8, 3)), rng.normal(9, [1, 10, 100], (4, 3))
    results = expect_several(standardize(training.copy(), test.copy()), "training", "test")
    for result, rows in zip(results, (training, test), strict=True):
        expect_close(
            result,
            (rows - training.mean(axis=0)) / training.std(axis=0),
            "Scale both arrays by each column's mean and deviation in the training rows alone.",
            "两个数组都要用训练集（且只用训练集）每一列的均值和标准差来缩放。",
        )
    training[:, 0] = 2
    with np.errstate(all="ignore"):
        _, result = standardize(training, test.copy())
    expect_close(
        as_array(result)[:, 0],
        test[:, 0] - 2,
        "A constant column has the deviation 0. Replace that by 1 before you divide.",
        "常数列的标准差是 0。做除法之前先把它换成 1。",
    )


def check_linear_backward(linear_backward: Callable) -> None:
    x, w, g_output = random_tensors([5, 3], [3, 2], [5, 2])
    g_x, g_w, g_b = expect_several(linear_backward(x, w, g_output), "g_x", "g_w", "g_b")
    expect(
        not close(g_b, g_output.mean(axis=0)) and not close(g_w, x.T @ g_output / len(x)),
        "Do not divide by the number of examples: the loss has done that, in step 1.",
        "不要再除以样本数：损失函数在第 1 步已经除过了。",
    )
    for name, result, wanted, step in (
        ("x", g_x, g_output @ w.T, 3),
        ("w", g_w, x.T @ g_output, 2),
        ("b", g_b, g_output.sum(axis=0), 2),
    ):
        expect(
            close(result, wanted),
            f"The gradient for {name} is wrong. Its shape: {list(wanted.shape)}; see step {step}.",
            f"{name} 的梯度（形状应为 {list(wanted.shape)}）不对。请看第 {step} 步。",
        )


def check_tanh_backward(tanh_backward: Callable) -> None:
    z, g_h = random_tensors([4, 3], [4, 3])
    result, slope = tanh_backward(z, g_h), 1 - paddle.tanh(z) ** 2
    expect(
        not close(result, g_h * (1 - z**2)),
        "The slope is 1 - h², and you were given z. Compute h first.",
        "斜率是 1 - h²，而传入的是 z。请先算出 h。",
    )
    expect_close(
        result,
        g_h * slope,
        "By the chain rule, multiply the slope by the gradient that arrives, element by element.",
        "根据链式法则，要把斜率与传回来的梯度逐元素相乘。",
    )
