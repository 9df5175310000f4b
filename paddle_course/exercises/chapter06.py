"""Experiments."""

from collections.abc import Callable

import numpy as np

from paddle_course.exercises.marking import close, expect, expect_close, expect_several


def check_decayed_weight(weight: float) -> None:
    expect(
        not close(weight, 1.0),
        "The decay is not the same amount at each step. It is a share of what is left.",
        "每一步衰减的量并不相同，它是剩余权重的一个固定比例。",
    )
    expect_close(
        weight,
        2 * 0.995**100,
        "Put g = 0 into the step with weight decay. By what factor does it multiply the weight?",
        "把 g = 0 代入带权重衰减的更新式。每一步把权重乘以多少？",
        tolerance=0.003,
    )


def check_rmsprop_step(rmsprop_step: Callable) -> None:
    w, g, s = np.array([[1, -2, 3], [0.5, -4, 0], [2, 1, 0]])
    new_w, new_s = expect_several(rmsprop_step(w.copy(), g.copy(), s.copy(), 0.1), "w", "s")
    expect_close(
        new_s,
        [1.825, 2.5, 0],
        "The new s is nine tenths of the old s, plus a tenth of the squared gradient.",
        "新的 s 等于旧 s 的十分之九，加上梯度平方的十分之一。",
    )
    expect(
        not close(new_w, w - 0.1 * g / (np.sqrt(s) + 1e-6)),
        "You divided by the old s. At the first step that is 0, so update s first.",
        "你除的是旧的 s。第一步时它是 0，所以要先更新 s。",
    )
    expect_close(
        new_w,
        w - 0.1 * g / (np.sqrt(new_s) + 1e-6),
        "s is right. The step for w is AdaGrad's, with its square root and its epsilon.",
        "s 是对的。w 的更新和 AdaGrad 一样，别漏了平方根和 epsilon。",
    )


def check_scheduled_rate(scheduled_rate: Callable) -> None:
    for peak, warmup, total in ((0.5, 10, 50), (2.0, 3, 7)):
        for step in range(total + 1):
            wanted = np.interp(step, [0, warmup, total], [0, peak, 0])
            call = f"scheduled_rate({step}, {peak}, {warmup}, {total})"
            expect_close(
                scheduled_rate(step, peak, warmup, total),
                wanted,
                f"{call} should be {wanted:.4g}. The rise and the fall must meet at the peak.",
                f"{call} 应为 {wanted:.4g}。上升段和下降段必须在峰值处相接。",
            )


def check_early_stopping(early_stopping: Callable) -> None:
    for losses, patience, wanted, hint, chinese_hint in (
        (
            [4, 3, 2],
            2,
            2,
            "If you never stop, keep the best.",
            "如果始终没有停，就保留最好的一轮。",
        ),
        (
            [5, 3, 4, 4],
            2,
            1,
            "Keep the best epoch, not the last.",
            "保留最好的一轮，而不是最后一轮。",
        ),
        ([5, 3, 4, 4, 1], 2, 1, "You have stopped before the 1.", "还没到那个 1 就已经停了。"),
        ([5, 3, 4, 4, 1], 3, 4, "Two failures are not three.", "只有两轮没进步，还不到三轮。"),
        ([5, 6, 4, 6, 3], 2, 4, "A new best resets the count.", "每刷新一次最低值，都要重新计数。"),
        ([3, 6, 5, 4, 1], 3, 0, "Compare with the lowest so far.", "要和迄今最低的损失比较。"),
    ):
        expect_close(
            early_stopping(list(losses), patience),
            wanted,
            f"For {losses} and a patience of {patience}, the answer is {wanted}. {hint}",
            f"损失为 {losses}、patience 为 {patience} 时，答案是 {wanted}。{chinese_hint}",
        )
