"""Convolution."""

from collections.abc import Callable

import numpy as np

from paddle_course import F, Tensor
from paddle_course.exercises.marking import (
    close,
    expect,
    expect_close,
    expect_logits,
    expect_model,
    random_tensors,
)


def check_conv_shape(shape: list[int]) -> None:
    expect(
        len(shape) == 3 and shape[0] == 64,
        "Give [channels, height, width]. Each kernel makes one channel, and pooling keeps them.",
        "请给出 [通道数, 高, 宽]。每个卷积核产生一个通道，池化不改变通道数。",
    )
    expect(
        list(shape) != [64, 112, 112],
        "The stride and the pooling each shrink the map. You have used only one of them.",
        "步幅和池化都会缩小特征图，你只算了其中一个。",
    )
    expect(
        list(shape) == [64, 56, 56],
        "Use the formula with n = 224, p = 3, k = 7 and s = 2, remember its + 1, and then pool.",
        "把 n = 224、p = 3、k = 7、s = 2 代入公式，别忘了最后的 + 1，然后再池化。",
    )


def check_strided_convolve(strided_convolve: Callable) -> None:
    picture, kernel = random_tensors([1, 1, 7, 10], [1, 1, 3, 3])
    for padding, stride, hint, chinese_hint in (
        (0, 1, "Begin with `convolve` as it is.", "先从原样的 `convolve` 写起。"),
        (2, 1, "Pad first, and then measure the picture.", "先填充，再取图片的尺寸。"),
        (
            1,
            2,
            "The kernel jumps, but each patch stays whole.",
            "跳着走的是卷积核，每一小块仍是完整的。",
        ),
        (0, 3, "A step that does not fit is not taken.", "放不下的那一步不走。"),
    ):
        result = strided_convolve(picture.numpy()[0, 0], kernel.numpy()[0, 0], padding, stride)
        wanted = F.conv2d(picture, kernel, padding=padding, stride=stride).numpy()[0, 0]
        expect(
            close(result, wanted),
            f"Wrong for a 7 by 10 picture, a 3 by 3 kernel, padding {padding} and stride {stride}, "
            f"which should give the shape {wanted.shape}. {hint}",
            f"图片为 7×10、卷积核为 3×3、填充为 {padding}、步幅为 {stride} 时结果不对，"
            f"形状应为 {wanted.shape}。{chinese_hint}",
        )


def check_max_pool(max_pool: Callable) -> None:
    feature_map = np.random.default_rng(0).normal(-1, size=(4, 6))
    corners = [feature_map[row::2, column::2] for row in (0, 1) for column in (0, 1)]
    expect_close(
        max_pool(feature_map.copy()),
        np.max(corners, axis=0),
        "Result [i, j] is the largest in rows 2i, 2i + 1 and columns 2j, 2j + 1, even if negative.",
        "结果的 [i, j] 是第 2i、2i + 1 行与第 2j、2j + 1 列这四个数中最大的，它也可能是负数。",
    )


def check_color_cnn(color_cnn: Callable) -> None:
    model = expect_model(color_cnn, [[8, 3, 3, 3], [16, 8, 3, 3], [576, 5]])
    (pictures,) = random_tensors([4, 3, 32, 32])
    expect_logits(model, pictures, classes=5)

    def by_the_recipe(x: Tensor) -> Tensor:
        *convolutions, linear = [layer for layer in model.sublayers() if hasattr(layer, "weight")]
        for convolution in convolutions:
            x = F.max_pool2d(F.relu(convolution(x)), 2)
        return linear(x.flatten(1))

    expect_close(
        model(pictures),
        by_the_recipe(pictures),
        "The sizes are right. Is each convolution followed by ReLU and by max pooling?",
        "各层的尺寸都对。每个卷积后面都跟着 ReLU 和最大池化吗？",
    )
