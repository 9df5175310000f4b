"""Linear regression."""

from collections.abc import Callable

import numpy as np

from paddle_course import nn, paddle
from paddle_course.exercises.marking import (
    as_array,
    close,
    expect,
    expect_close,
    expect_several,
    random_tensors,
)


def check_step_count(steps: int) -> None:
    expect(
        steps not in (40, 42),
        "The last 50 examples of each epoch make a short batch, which is a whole step too.",
        "每轮最后的 50 个样本组成一个较小的批量，它也算完整的一步。",
    )
    expect(
        steps == 44,
        "There is one update for each batch. Count the batches of one epoch, and then of all.",
        "每个批量更新一次。先数一轮有几个批量，再算总数。",
    )


def check_absolute_gradient(absolute_gradient: Callable) -> None:
    x, predicted, y = random_tensors([7, 3], [7, 1], [7, 1])
    w_gradient, b_gradient = expect_several(absolute_gradient(x, predicted, y), "w", "b")
    b_gradient = as_array(b_gradient).reshape(-1)  # a scalar will do
    slope = paddle.sign(predicted - y)
    expect(
        not close(w_gradient, x.T @ slope),
        "That is the gradient of the sum of the losses. The loss is their mean.",
        "这是各样本损失之和的梯度，而损失是它们的平均值。",
    )
    expect(
        not close(w_gradient, -x.T @ slope / len(x)),
        "The sign is reversed. The error is the prediction minus the label.",
        "符号反了。误差是预测值减去标签。",
    )
    for result, wanted in ((w_gradient, x.T @ slope / len(x)), (b_gradient, slope.mean(axis=0))):
        expect_close(
            result,
            wanted,
            "In both gradients, the error stood for the slope of the loss. What is that slope now?",
            "原来两个梯度里的误差，其实是损失函数的斜率。现在这个斜率是什么？",
        )


def check_train_epoch(train_epoch: Callable) -> None:
    batches = list(zip(random_tensors([4, 2], [4, 2]), random_tensors([4], [4]), strict=True))

    def descend(broadcasts: bool = False, clears: bool = True) -> np.ndarray:
        parameters, gradient = np.zeros(3), np.zeros(3)
        for x, y in batches:
            inputs = np.c_[x.numpy(), np.ones(len(x))]
            error = inputs @ parameters - (y.numpy().mean() if broadcasts else y.numpy())
            gradient = 2 * inputs.T @ error / len(x) + (0 if clears else gradient)
            parameters = parameters - 0.1 * gradient
        return parameters

    net = nn.Linear(2, 1, weight_attr=nn.initializer.Constant(0))
    train_epoch(net, paddle.optimizer.SGD(0.1, parameters=net.parameters()), batches)
    result = np.append(net.weight.numpy(), net.bias.numpy())
    expect(
        result.any(),
        "The parameters have not moved. Call `backward`, then `step`, and only then `clear_grad`.",
        "参数没有变化。先调用 `backward`，再调用 `step`，最后才是 `clear_grad`。",
    )
    expect(
        not any(close(result, descend(True, clears)) for clears in (True, False)),
        "Each prediction was compared with every label. Print the two shapes that enter the loss.",
        "每个预测值都和所有标签比较了一遍。请打印传给损失函数的两个形状。",
    )
    expect(
        not close(result, descend(clears=False)),
        "The second step also used the first step's gradient. Which of the four lines is missing?",
        "第二步把第一步的梯度也用上了。四行代码里漏了哪一行？",
    )
    expect_close(
        result,
        descend(),
        "Make exactly one step for each batch, with `F.mse_loss` and the optimizer that is given.",
        "每个批量恰好更新一次，使用 `F.mse_loss` 和传入的优化器。",
    )


def check_polynomial_features(polynomial_features: Callable) -> None:
    x = np.array([[2], [-1], [0.5], [3], [0]], "float32")
    for degree in (3, 1, 4):
        expect_close(
            polynomial_features(paddle.to_tensor(x), degree),
            x ** np.arange(1, degree + 1),
            "For x = 2 and degree 3, the row should be 2, 4, 8. Where does your `range` begin?",
            "x = 2、degree 为 3 时，这一行应当是 2、4、8。你的 `range` 从几开始？",
        )
