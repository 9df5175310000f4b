"""Softmax and the multilayer perceptron."""

import itertools
import math
from collections.abc import Callable

import numpy as np

from paddle_course import F, nn, paddle
from paddle_course.exercises.marking import (
    close,
    expect,
    expect_close,
    expect_logits,
    expect_model,
    random_tensors,
)


def check_first_loss(loss: float) -> None:
    expect(
        not close(loss, 2, 0.01) and not close(loss, math.log2(100), 0.01),
        "The loss uses the natural logarithm, `np.log`.",
        "损失用的是自然对数，即 `np.log`。",
    )
    expect_close(
        loss,
        math.log(100),
        "What probability does the true class get? The loss is minus its logarithm.",
        "真实类别得到的概率是多少？损失是这个概率的负对数。",
        tolerance=0.002,
    )


def check_logit_gradient(logit_gradient: Callable) -> None:
    (logits,), labels = random_tensors([5, 4]), paddle.to_tensor([2, 0, 3, 3, 1])
    result = logit_gradient(logits.clone(), labels)
    logits.stop_gradient = False
    F.cross_entropy(logits, labels).backward()
    expect(
        not close(result, logits.grad * len(labels)),
        "That is the gradient of the sum of the losses. The batch's loss is their mean.",
        "这是各样本损失之和的梯度，而一个批量的损失是它们的平均值。",
    )
    expect_close(
        result,
        logits.grad,
        "Each row is prediction minus label. Is your prediction a row of probabilities?",
        "每一行都是预测值减去标签。你的预测值是一行概率吗？",
    )


def check_top_k_accuracy(top_k_accuracy: Callable) -> None:
    rng = np.random.default_rng(0)
    logits, labels = rng.normal(size=(40, 6)), rng.integers(6, size=40)
    logits[np.arange(40), labels] += 1
    better = (logits > logits[np.arange(40), labels, None]).sum(axis=1)  # than the true class
    for k in (1, 3):
        result = top_k_accuracy(logits.copy(), labels, k)
        expect(
            not close(result, np.mean(better >= 6 - k)),
            "You took the k lowest scores. `argsort` sorts from low to high.",
            "你取的是最低的 k 个分数。`argsort` 是从小到大排序的。",
        )
        expect_close(
            result,
            np.mean(better < k),
            f"Wrong for k = {k}. An example counts if any of its k best classes is its label.",
            f"k = {k} 时结果不对。只要得分最高的 k 个类别里有一个等于标签，这个样本就算对。",
        )


def check_deeper_mlp(deeper_mlp: Callable) -> None:
    model = expect_model(deeper_mlp, [[784, 128], [128, 64], [64, 10]])
    (images,) = random_tensors([8, 1, 28, 28])
    expect_logits(model, images, classes=10)

    calls = []  # the input and the output of each linear layer, in the order of their use
    for layer in model.sublayers():
        if isinstance(layer, nn.Linear):
            layer.register_forward_post_hook(lambda _, inputs, out: calls.append((inputs[0], out)))
    model(images)
    for number, ((_, output), (next_input, _)) in enumerate(itertools.pairwise(calls), 1):
        expect(
            not close(output, next_input),
            f"Layers {number} and {number + 1} act as one linear layer. What belongs between them?",
            f"第 {number} 层和第 {number + 1} 层合起来只相当于一个线性层。它们之间必须有什么？",
        )
