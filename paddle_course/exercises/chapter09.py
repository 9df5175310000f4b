"""Boxes, anchors and targets."""

from collections.abc import Callable

import numpy as np

from paddle_course.exercises.marking import as_array, close, expect, expect_close, expect_shape


def check_slot_count(slots: int) -> None:
    cells = sum((320 // stride) * (480 // stride) for stride in (32, 16, 8))
    expect(
        slots not in (cells, 9 * cells),
        "You have the cells right. How many anchors does one cell have?",
        "网格单元的数目算对了。一个单元有几个锚框？",
    )
    expect(
        slots == 3 * cells,
        "For each of the strides 32, 16 and 8, count the rows, the columns and the anchors.",
        "对 32、16、8 这三种步幅，分别数一数行数、列数和锚框数。",
    )


def check_read_yolo_line(read_yolo_line: Callable) -> None:
    box = read_yolo_line("12 0.5 0.25 0.2 0.1", 200, 400)
    expect(
        not close(box, [100, 100, 140, 140]),
        "x and y are the center of the box, not its top left corner.",
        "x 和 y 是框的中心，不是左上角。",
    )
    expect(
        not close(box, [100, 100, 40, 40]),
        "That is the xywh form in pixels. Now go on to the corners.",
        "这是以像素为单位的 xywh 格式。还要再换算成角点坐标。",
    )
    for result, wanted in (
        (box, [80, 80, 120, 120]),
        (read_yolo_line("0 0.25 0.5 0.5 1.0", 640, 480), [0, 0, 320, 480]),
    ):
        expect_close(
            result,
            wanted,
            "Skip the class. Multiply x and w by the width, and y and h by the height.",
            "跳过类别。x 和 w 要乘以图片的宽，y 和 h 要乘以图片的高。",
        )


def check_mirror_box(mirror_box: Callable) -> None:
    for (x1, y1, x2, y2), width in (([10, 20, 40, 70], 100), ([0, 5, 300, 9], 416)):
        box = mirror_box(np.array([x1, y1, x2, y2]), width)
        expect(
            not close(box, [width - x1, y1, width - x2, y2]),
            "Your x1 is larger than your x2. Which edge is on the left after mirroring?",
            "你的 x1 比 x2 大。翻转之后，哪条边在左侧？",
        )
        expect_close(
            box,
            [width - x2, y1, width - x1, y2],
            "A point that was d pixels from the left is now d from the right. y stays.",
            "原来距左边 d 个像素的点，现在距右边 d 个像素。y 不变。",
        )


def check_decode_slot(decode_slot: Callable) -> None:
    box = decode_slot(np.zeros(4), 1, 4, np.array([30, 60]), 16)
    expect_shape(box, [4])
    center = (as_array(box)[:2] + as_array(box)[2:]) / 2
    expect(
        not close(center, [64, 16]),
        "With t = 0 the center should be in the middle of the cell. Is the sigmoid missing?",
        "t = 0 时，中心应当在网格单元的正中。是不是漏了 sigmoid？",
    )
    expect(
        not close(center, [24, 72]),
        "Rows and columns are swapped: x goes with the column.",
        "行和列弄反了：x 对应的是列。",
    )
    expect_close(
        box,
        [57, -6, 87, 54],
        "With t = 0 the xyxy box is the anchor, in the middle of its cell. Only the center is "
        "multiplied by the stride.",
        "t = 0 时，xyxy 框就是位于单元正中的锚框。只有中心需要乘以步幅。",
    )
    expect_close(
        decode_slot(np.log([3, 1 / 3, 2, 0.5]), 2, 3, np.array([10, 40]), 8),
        [20, 8, 40, 28],
        "It is right for t = 0 only. tx and ty go through the sigmoid, and tw and th through exp.",
        "只有 t = 0 时是对的。tx 和 ty 要经过 sigmoid，tw 和 th 要经过 exp。",
    )


def check_iou_table(iou_table: Callable) -> None:
    a = np.array([[0, 0, 10, 10], [0, 0, 20, 10]], float)
    b = np.array([[0, 0, 10, 10], [5, 0, 15, 5], [16, 16, 26, 26]], float)
    table = iou_table(a, b)
    expect_shape(table, [2, 3])
    expect_close(
        as_array(table)[:, :2],
        [[1, 0.2], [0.5, 0.25]],
        "Overlapping boxes get the wrong IoU. The union is both areas minus the intersection.",
        "相交的框算出的 IoU 不对。并集等于两个面积之和减去交集。",
    )
    expect_close(
        as_array(table)[:, 2],
        [0, 0],
        "Boxes that are apart must get 0. Clip the width and the height before you multiply them.",
        "不相交的框应得 0。要先把宽和高中的负数截为 0，再相乘。",
    )
