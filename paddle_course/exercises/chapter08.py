"""Photos, the classic CNNs, and transfer learning."""

import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

from paddle_course import nn, paddle
from paddle_course.exercises.marking import as_array, close, expect, expect_close, expect_shape


def check_receptive_field(width: int) -> None:
    expect(
        width == 9,
        "Neighboring windows overlap. One convolution sees 3 pixels and two see 5: go on.",
        "相邻的窗口是互相重叠的。一层卷积看到 3 个像素，两层看到 5 个，以此类推。",
    )


def check_eye_items(eye_items: Callable) -> None:
    wanted = {"H0002.jpg": 0, "N0001.jpg": 0, "N0004.JPG": 0, "P0003.jpg": 1, "P0005.JPG": 1}
    with tempfile.TemporaryDirectory(prefix="PALM") as folder:
        for name in ("Patients.txt", *reversed(wanted)):
            Path(folder, name).touch()
        items = list(eye_items(Path(folder)))
        expect(
            all(Path(path).is_absolute() for path, _ in items),
            "Give each file's whole path, with its folder, so that it can be opened.",
            "请给出每个文件带文件夹的完整路径，这样才能打开它。",
        )
    found = {Path(path).name: label for path, label in items}
    expect(
        set(found) == set(wanted),
        f"You listed {sorted(found)}. Take .jpg and .JPG, and nothing else. See `path.suffix`.",
        f"你列出了 {sorted(found)}。应当只取 .jpg 和 .JPG 文件。看看 `path.suffix`。",
    )
    expect(
        found == wanted,
        "The label is 1 only if the file's own name begins with P. H and N both get 0.",
        "只有文件名本身以 P 开头时，标签才是 1。H 和 N 都是 0。",
    )
    expect(
        list(found) == list(wanted),
        "Sort the list. A folder gives its files in no fixed order.",
        "请把列表排序。文件夹列出文件的顺序是不固定的。",
    )


def check_batch_norm(batch_norm: Callable) -> None:
    x = np.random.default_rng(0).normal(2, 3, (2, 3, 3, 3))
    normalized = (x - x.mean((0, 2, 3), keepdims=True)) / x.std((0, 2, 3), keepdims=True)

    def answer(x: np.ndarray, gamma: np.ndarray, beta: np.ndarray) -> paddle.Tensor:
        return batch_norm(*(paddle.to_tensor(array, "float32") for array in (x, gamma, beta)))

    result = answer(x, np.ones(3), np.zeros(3))
    expect(
        not close(result, normalized * np.sqrt(17 / 18)),
        "Nearly. Paddle's `var` and `std` divide by n - 1, unless you say `unbiased=False`.",
        "很接近了。飞桨的 `var` 和 `std` 默认除以 n - 1，除非指定 `unbiased=False`。",
    )
    expect_close(
        result,
        normalized,
        "Each channel has one mean and one variance, taken over the axes 0, 2 and 3 together.",
        "每个通道只有一个均值和一个方差，要在轴 0、2、3 上一起计算。",
    )
    gamma, beta = np.array([[1, 2, 3], [0.5, 0, -1]])
    expect_close(
        answer(x, gamma, beta),
        gamma[:, None, None] * normalized + beta[:, None, None],
        "The normalizing is right. Make gamma and beta line up with the channels, not the width.",
        "归一化是对的。要让 gamma 和 beta 对齐到通道轴，而不是宽度轴。",
    )
    expect_close(
        answer(np.ones_like(x), np.ones(3), np.zeros(3)),
        np.zeros_like(x),
        "A constant channel has variance 0. Is epsilon missing?",
        "取值恒定的通道，方差是 0。是不是漏了 epsilon？",
    )


def check_downsampling_block(block_class: Callable) -> None:
    block = block_class(4, 6)
    block.eval()
    x = paddle.to_tensor(np.random.default_rng(0).normal(size=(2, 4, 8, 8)), "float32")
    y = block(x)
    expect_shape(y, [2, 6, 4, 4])
    expect(
        close(block(x), y),
        "Two calls give different results. Make every layer in `__init__`, not in `forward`.",
        "两次调用的结果不同。每一层都要在 `__init__` 里创建，而不是在 `forward` 里。",
    )
    expect(
        as_array(y).min() >= 0,
        "End with ReLU, after the sum, as `Residual` does.",
        "请像 `Residual` 那样，在相加之后再用一次 ReLU。",
    )
    for parameter in block.f.parameters():
        parameter.set_value(paddle.zeros_like(parameter))
    expect(not close(block(x), y), "`self.f` is not used.", "没有用到 `self.f`。")
    expect(
        not close(block(x), block(-x)),
        "When f gives 0, the input should still get through. Add the shortcut's result.",
        "当 f 的输出为 0 时，输入仍应能传过去。请加上捷径的结果。",
    )


def check_for_new_classes(for_new_classes: Callable) -> None:
    model = nn.Sequential(nn.Linear(4, 5), nn.ReLU(), nn.Linear(5, 6), nn.ReLU(), nn.Linear(6, 3))
    learned = [parameter.numpy() for parameter in model.parameters()[:4]]
    new = for_new_classes(model, 2)
    expect_shape(new(paddle.ones([7, 4])), [7, 2])
    *old, weight, bias = new.parameters()
    expect(
        len(old) == 4 and all(map(close, old, learned)),
        "Keep all the old layers, with their weights, except the last one.",
        "除了最后一层，原有的各层连同权重都要保留。",
    )
    expect(
        all(parameter.stop_gradient for parameter in old),
        "Some old weights can still change. Set `stop_gradient` on each parameter, not on a layer.",
        "有些旧的权重仍会更新。`stop_gradient` 要设在每个参数上，而不是设在层上。",
    )
    expect(
        not (weight.stop_gradient or bias.stop_gradient),
        "The new last layer is frozen too, so nothing could learn.",
        "新的最后一层也被冻结了，这样就什么也学不了。",
    )
