"""From a photo to a digit, and to a number."""

from collections.abc import Callable

import numpy as np

from paddle_course.exercises.marking import as_array, close, expect, expect_close, expect_shape


def check_digit_accuracy(needed: float) -> None:
    expect(
        needed <= 1,
        "Give a share between 0 and 1, and not a percentage.",
        "请给出 0 到 1 之间的比例，而不是百分数。",
    )
    expect(
        abs(needed - 0.95 ** (1 / 11)) < 1e-4,
        "Eleven digits are all right with the probability a ** 11. Which a makes that 0.95?",
        "11 位数字全部正确的概率是 a ** 11。a 取多少时它等于 0.95？",
    )


def check_on_white_paper(on_white_paper: Callable) -> None:
    clear, black, blue, faint = [0, 0, 0, 0], [0, 0, 0, 1], [0, 0.3, 0.9, 1], [0.2, 0.2, 0.2, 0.25]
    gray = on_white_paper(np.array([[clear, black, blue], [faint, black, clear]]))
    expect_shape(gray, [2, 3])
    upper, lower = as_array(gray)
    expect_close(
        upper[0],
        1,
        "A transparent pixel shows the paper, which is white: 1.",
        "透明的像素露出的是纸，纸是白色的，也就是 1。",
    )
    expect_close(
        upper[1:],
        [0, 0.4],
        "An opaque pixel keeps its own gray: the mean of the first three numbers, without alpha.",
        "不透明的像素保持自己的灰度，即前三个数的平均值，不包括 alpha。",
    )
    expect_close(
        lower,
        [0.8, 0, 1],
        "Alpha may lie between 0 and 1. Mix the pixel and the paper in those shares.",
        "alpha 可以在 0 和 1 之间。请按这个比例混合像素和纸的颜色。",
    )


def check_with_dark_ink(with_dark_ink: Callable) -> None:
    def is_right(background: float, ink: float) -> bool:
        gray = np.full((9, 9), background)
        gray[:7, 0] = ink
        return close(with_dark_ink(gray.copy()), gray if ink < background else 1 - gray)

    expect(
        is_right(0.9, 0.1) and is_right(0.1, 0.9),
        "Black on white should stay as it is, and white on black should become `1 - gray`.",
        "白底黑字应当保持不变，黑底白字应当变成 `1 - gray`。",
    )
    expect(
        is_right(0.35, 0.1) and is_right(0.65, 0.95),
        "Dim paper or a pale board goes wrong. Compare the ink with the background, not with 0.5.",
        "纸面较暗或黑板较亮时结果不对。要拿笔迹与背景比较，而不是与 0.5 比较。",
    )


def check_reading_order(reading_order: Callable) -> None:
    wanted = [
        [(40, 14, 60, 44), (70, 8, 90, 40), (100, 11, 110, 45)],
        [(5, 62, 25, 92), (50, 57, 72, 90)],
        [(30, 96, 50, 128), (60, 101, 80, 130)],
    ]
    boxes = sorted((box for row in wanted for box in row), key=lambda box: box[2] % 7)
    answer = reading_order(boxes)
    expect(
        all(np.ndim(row) == 2 for row in answer),
        "Return a list of rows, in which each row is a list of boxes.",
        "请返回由各行组成的列表，其中每一行是由框组成的列表。",
    )
    rows = [[tuple(box) for box in row] for row in answer]
    expect(
        sorted(map(sorted, rows)) == sorted(wanted),
        f"You made {len(rows)} rows, and they are not the 3 on the page. The boxes of one row have "
        "different tops: compare a box's middle with the row's bottom.",
        f"你分出了 {len(rows)} 行，与页面上的 3 行不符。同一行里各个框的上边并不相同："
        "请拿一个框的中线与这一行的下边比较。",
    )
    expect(
        rows == wanted,
        "The rows have the right boxes. Order the rows from the top, and each row from the left.",
        "每一行里的框都对了。各行要从上到下排列，每一行内要从左到右排列。",
    )
