"""A project of your own."""

from collections.abc import Callable

import numpy as np

from paddle_course.exercises.marking import as_array, close, expect, expect_close, expect_shape


def check_test_size(examples: int) -> None:
    expect(
        abs(examples - 225) > 1,
        "That makes one standard error 2 points. Two standard errors should be.",
        "这样是一个标准误等于 2 个百分点，而题目要求的是两个标准误。",
    )
    expect(
        abs(examples - 900) <= 1,
        "Square both sides, and solve for n. Write 90% as 0.9, and 2 points as 0.02.",
        "把公式两边平方，解出 n。90% 要写成 0.9，2 个百分点要写成 0.02。",
    )


def check_split_by_group(split_by_group: Callable) -> None:
    names = [f"patient {k}" for k in range(20)]
    groups = np.random.default_rng(0).permutation(np.repeat(names, np.arange(20) % 4 + 2))
    choices = []
    for seed, share in ((0, 0.25), (1, 0.25), (2, 0.25), (3, 0.5)):
        is_chosen = np.asarray(split_by_group(groups.copy(), share, np.random.default_rng(seed)))
        expect(
            is_chosen.dtype == bool and is_chosen.shape == groups.shape,
            "Return an array with one True or False for each photo.",
            "请返回一个数组，每张照片对应一个 True 或 False。",
        )
        chosen = frozenset(groups[is_chosen])
        expect(
            chosen.isdisjoint(groups[~is_chosen]),
            "Some groups have photos on both sides, which is leakage. Choose whole groups.",
            "有些组的照片被分到了两边，这就是数据泄漏。请整组整组地选。",
        )
        expect(
            len(chosen) == 20 * share,
            f"With a share of {share}, you chose {len(chosen)} of 20 groups. Choose none twice.",
            f"比例为 {share} 时，你从 20 组中选了 {len(chosen)} 组。同一组不要选两次。",
        )
        choices.append(chosen)
    expect(
        len(set(choices[:3])) > 1,
        "You always choose the same groups. Shuffle them with `rng`.",
        "你每次选的都是同样的几组。请用 `rng` 把它们打乱。",
    )


def check_balanced_accuracy(balanced_accuracy: Callable) -> None:
    labels, answers = np.array([[0, 0, 0, 0, 0, 0, 1, 1, 3, 3], [0, 0, 0, 0, 0, 0, 0, 1, 0, 3]])
    result = balanced_accuracy(labels, answers)
    expect(
        not close(result, 0.8),
        "That is the plain accuracy. Work out each class's share by itself, and then average.",
        "这是普通的准确率。请先分别算出每个类别答对的比例，再求平均。",
    )
    expect(
        not close(result, 2.75 / 3),
        "That is the mean precision. For recall, pick a class's examples by their labels.",
        "这是平均精确率。算召回率时，要按标签来挑出一个类别的样本。",
    )
    expect_close(
        result,
        2 / 3,
        "Average the recalls of the classes that occur in `labels`. A number may be missing there.",
        "请对 `labels` 中出现的各个类别的召回率求平均。有的类别编号可能并没有出现。",
    )


def check_when_sure(when_sure: Callable) -> None:
    first = np.array([0.9, 0.2, 0.75, 0.6, 0.45, 0.05, 0.5, 0.3])
    labels = np.array([0, 1, 0, 1, 0, 0, 1, 1])
    result = when_sure(np.column_stack([first, 1 - first]), labels, 0.75)
    expect_shape(result, [2])
    answered, accuracy = as_array(result)
    expect_close(
        answered,
        0.5,
        "The first number is the share of rows whose highest probability is at least `threshold`.",
        "第一个数是最高概率不小于 `threshold` 的那些行所占的比例。",
    )
    expect_close(
        accuracy,
        0.75,
        "The share is right. For the accuracy, count only among the photos that were answered.",
        "比例是对的。计算准确率时，只统计给出了回答的那些照片。",
    )
