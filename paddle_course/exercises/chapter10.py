"""YOLOv3."""

import json
from collections.abc import Callable

import numpy as np

from paddle_course import paddle
from paddle_course.exercises import Mistake
from paddle_course.exercises.marking import close, expect, expect_close


def check_head_shape(shape: list[int]) -> None:
    expect(
        len(shape) == 4 and [shape[0], *shape[2:]] == [8, 26, 26],
        "The axes are pictures, channels, rows and columns. A cell is 16 pixels wide.",
        "四个轴依次是图片、通道、行、列。一个网格单元宽 16 像素。",
    )
    expect(
        shape[1] == 255,
        "The channels do not depend on the batch. Count a cell's anchors, and one slot's numbers.",
        "通道数与批大小无关。数一数一个单元有几个锚框，一个槽位需要几个数。",
    )


def check_binary_cross_entropy(binary_cross_entropy: Callable) -> None:
    def answer(t: list[float], y: list[float]) -> paddle.Tensor:
        return binary_cross_entropy(paddle.to_tensor(t), paddle.to_tensor(y))

    t, y = [0.0, 2.0, -1.0, 0.5], [1.0, 0.0, 1.0, 0.3]
    wanted = np.logaddexp(0, t) - np.multiply(t, y)
    expect(
        not close(answer(t, y), -wanted),
        "The sign is wrong. The logarithm of a probability is negative, and a loss is not.",
        "符号错了。概率的对数是负的，而损失不是负的。",
    )
    expect_close(
        answer(t, y),
        wanted,
        "Use both terms of the formula, with p = sigmoid(t). A target may lie between 0 and 1.",
        "公式中的两项都要用上，其中 p = sigmoid(t)。目标值可以在 0 和 1 之间。",
    )
    expect_close(
        answer([100.0, -100.0, 100.0, -100.0], [0.0, 1.0, 1.0, 0.0]),
        [100, 100, 0, 0],
        "It is right for small t, but not for t = 100 or -100. Avoid computing p itself.",
        "t 较小时是对的，但 t = 100 或 -100 时不对。不要先把 p 算出来。",
    )


def check_nms_by_class(nms_by_class: Callable) -> None:
    lefts = np.array([0.0, 1, 2, 50, 3])
    boxes = np.column_stack([lefts, np.zeros(5), lefts + 20, np.full(5, 20)])
    scores, labels = np.array([0.6, 0.5, 0.9, 0.3, 0.8]), np.array([2, 1, 2, 2, 1])
    kept = sorted(int(index) for index in nms_by_class(boxes, scores, labels))
    expect(
        kept != [2, 3],
        "A box was suppressed by one of another class. Treat each class by itself.",
        "有一个框被其他类别的框抑制掉了。请对每个类别分别处理。",
    )
    expect(
        kept != [1, 1, 2],
        "These are places among the boxes of one class. Return places in the whole array.",
        "这些是框在各自类别中的位置。请返回它们在整个数组中的位置。",
    )
    expect(
        kept == [2, 3, 4],
        "In each class, the best box of a cluster stays, and so does a box that overlaps no other.",
        "在每个类别中，一簇框里得分最高的要保留，不与其他框重叠的框也要保留。",
    )


def check_undo_letterbox(undo_letterbox: Callable) -> None:
    box = np.array([30.0, 40, 60, 70])
    expect_close(
        undo_letterbox(box.copy(), 400, 400, 100),
        [120, 160, 240, 280],
        "A square photo needs no gray bars. It was only scaled, by side / width: undo that.",
        "正方形的照片不需要灰边，只是缩放了 side / width 倍。请把这一步还原。",
    )
    for size, wanted in (((400, 200), [120, 60, 240, 180]), ((200, 400), [20, 160, 140, 280])):
        expect_close(
            undo_letterbox(box.copy(), *size, 100),
            wanted,
            "Square photos are right. Others have two equal gray bars: take one off, then scale.",
            "正方形的照片是对的。其他照片有两条等宽的灰边：先减去一条的宽度，再缩放。",
        )


def check_coco_results(coco_results: Callable) -> None:
    pictures = [
        ([[10, 20, 40, 35], [5, 5, 9, 8]], [0.75, 0.5], [2, 0]),
        ([], [], []),
        ([[1, 2, 4, 8]], [0.25], [1]),
    ]
    detections = [
        (np.array(boxes, "float32").reshape(-1, 4), np.array(scores, "float32"), np.array(labels))
        for boxes, scores, labels in pictures
    ]
    results = coco_results(detections)
    try:
        rows = json.loads(json.dumps(results))
    except TypeError as error:
        raise Mistake(
            "`json` cannot write NumPy's numbers or arrays. See `tolist`, `float` and `int`.",
            "`json` 无法写出 NumPy 的数和数组。看看 `tolist`、`float` 和 `int`。",
        ) from error
    keys = {"image_id", "category_id", "bbox", "score"}
    expect(
        isinstance(rows, list) and len(rows) == 3 and all(keys == set(row) for row in rows),
        "Return one flat list, with a dict of the four keys for each box.",
        "请返回一个不嵌套的列表，每个框对应一个含有那四个键的字典。",
    )
    rows.sort(key=lambda row: -row["score"])
    expect_close(
        [row["bbox"] for row in rows],
        [[10, 20, 30, 15], [5, 5, 4, 3], [1, 2, 3, 6]],
        "Our boxes are xyxy. COCO wants the left, the top, the width and the height.",
        "我们的框是 xyxy 格式，而 COCO 要的是左、上、宽、高。",
    )
    expect_close(
        [[row["image_id"], row["category_id"], row["score"]] for row in rows],
        [[0, 2, 0.75], [0, 0, 0.5], [2, 1, 0.25]],
        "Check the ids and the scores. A picture with no boxes still uses up an id.",
        "请检查编号和得分。没有框的图片也要占用一个编号。",
    )
