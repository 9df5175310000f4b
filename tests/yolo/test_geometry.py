import io
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image
from pycocotools import mask
from random_boxes import random_boxes
from scipy.special import logit

from paddle_course import CourseError, paddle, yolo
from paddle_course.yolo.augment import Scene, augment_scene, mosaic
from paddle_course.yolo.painting import paint_boxes


def test_the_courses_iou():
    a, b = [[100, 100, 200, 200]], [[120, 120, 220, 220]]
    assert yolo.box_iou(a, paddle.to_tensor(b)).item() == pytest.approx(0.470588, abs=1e-6)
    assert yolo.box_iou(a, b, inclusive=True).item() == pytest.approx(0.474026, abs=1e-6)
    assert yolo.box_iou([], b).shape == (0, 1)
    assert yolo.box_iou([[5, 5, 5, 5]], [[5, 5, 5, 5], [0, 0, 9, 9]]).tolist() == [[0, 0]]


@pytest.mark.parametrize("seed", range(5))
def test_iou_is_cocos_and_conversions_undo_each_other(seed):
    a, b = (random_boxes(np.random.default_rng([seed, n]), n, (200, 300)) for n in (7, 11))
    expected = mask.iou(yolo.xyxy_to_ltwh(a), yolo.xyxy_to_ltwh(b), [0] * 11)
    np.testing.assert_allclose(yolo.box_iou(a, b), expected, atol=1e-12)
    centred = yolo.xyxy_to_xywh(a), yolo.xyxy_to_xywh(b)
    np.testing.assert_allclose(yolo.box_iou_xywh(*centred), expected, atol=1e-12)
    np.testing.assert_allclose(yolo.ltwh_to_xyxy(yolo.xyxy_to_ltwh(a)), a)


def test_anchors_keep_their_area_and_ratios_vary_fastest():
    anchors = yolo.xyxy_to_xywh(yolo.make_anchors((300, 500), (100, 100), [1, 2], [0.25, 1]))
    assert anchors[:, :2].tolist() == [[300, 500]] * 4
    assert anchors[:, 2:].tolist() == [[200, 50], [100, 100], [400, 100], [200, 200]]
    grid = yolo.grid_anchors((64, 96), 32, [(10, 20)])
    assert (grid.shape, grid[0, 1, 2].tolist()) == ((1, 2, 3, 4), [75, 38, 85, 58])


def test_kmeans_finds_the_shapes_that_are_there():
    shapes = np.array([(10, 12), (60, 20), (40, 150)])
    sizes = shapes.repeat(50, axis=0) * np.random.default_rng(0).normal(1, 0.03, (150, 2))
    np.testing.assert_allclose(yolo.kmeans_anchors(np.hstack([0 * sizes, sizes]), 3), shapes, 0.02)


@pytest.mark.parametrize("seed", range(5))
def test_nms_is_paddles(seed):
    random = np.random.default_rng(seed)
    boxes, scores = random_boxes(random, 300, (40, 40)).astype("f"), random.random(300).astype("f")
    labels = random.integers(3, size=300)
    as_tensors = map(paddle.to_tensor, (scores, labels))
    expected = paddle.vision.ops.nms(paddle.to_tensor(boxes), 0.45, *as_tensors, [0, 1, 2])
    assert yolo.nms(boxes, scores, labels).tolist() == expected.tolist()
    found = yolo.detect(boxes, scores[:, None] * np.eye(3, dtype="f")[labels], 1e-9)
    assert found.scores.tolist() == scores[expected.numpy()].tolist()


def test_encoding_worked_by_hand():
    # 140x110 fits (116, 90) best: the first anchor of the coarse grid. Its centre is (220, 115).
    coarse, middle, fine = yolo.encode_targets(
        [[], [[150, 60, 290, 170]]], [[], [2]], (320, 416), 3
    )
    assert np.argwhere(coarse.objectness).tolist() == [[1, 0, 3, 6]]
    assert not middle.objectness.any() and not fine.objectness.any()
    expected = [220 / 32 - 6, 115 / 32 - 3, np.log(140 / 116), np.log(110 / 90)]
    assert coarse.location[1, 0, :, 3, 6] == pytest.approx(expected)
    assert coarse.classes[1, 0, :, 3, 6].tolist() == [0, 0, 1]
    assert coarse.weight[1, 0, 3, 6] == pytest.approx(2 - 140 * 110 / (320 * 416))


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize("also_above", [None, 0.4])
def test_decoding_gives_the_encoded_boxes_back(seed, also_above):
    random = np.random.default_rng(seed)
    shape = tuple(32 * random.integers(6, 14, 2))
    boxes, labels = random_boxes(random, 4, shape), random.permutation(4)
    outputs = []
    for grid in yolo.encode_targets([boxes], [labels], shape, 4, also_above=also_above):
        centre, size = logit(grid.location[:, :, :2].clip(1e-6, 1 - 1e-6)), grid.location[:, :, 2:]
        certain = 40 * np.concatenate([grid.objectness[:, :, None], grid.classes], axis=2) - 20
        slots = np.concatenate([centre, size, certain], axis=2)
        outputs.append(slots.reshape(1, 27, *slots.shape[-2:]))
    found = yolo.detect(*(part[0] for part in yolo.decode(outputs)), least_score=0.5)
    np.testing.assert_allclose(
        found.boxes[np.argsort(found.labels)], boxes[np.argsort(labels)], atol=0.01
    )


def test_edges_empty_boxes_and_collisions():
    boxes = [[86, 58, 106, 70], [5, 5, 5, 20], [0, 0, 9, 12], [0, 0, 10, 13]]
    fine = yolo.encode_targets([boxes], [[0, 0, 0, 1]], (64, 96), 2)[2]
    assert np.argwhere(fine.objectness[0]).tolist() == [[0, 0, 0], [0, 7, 11]]
    assert fine.location[0, 0, :2, 7, 11].tolist() == [1, 1]  # a centre on the far corner
    assert (fine.collisions, fine.classes[0, 0, :, 0, 0].tolist()) == (1, [0, 1])
    for arguments in (
        [[boxes], [[0]], (64, 96), 2],
        [[], [], (60, 96), 2],
        [[boxes], [[2] * 4], (64, 96), 2],
    ):
        with pytest.raises(CourseError):
            yolo.encode_targets(*arguments)


@pytest.mark.parametrize("seed", range(12))
def test_boxes_move_with_their_pixels(seed):
    picture, box = np.zeros((90, 150, 3), np.uint8), np.array([[70.0, 30, 110, 60]])
    picture[30:60, 70:110, 0] = 255
    scene, random = Scene(picture, box, np.array([0])), np.random.default_rng(seed)
    canvas, scale, shift = yolo.letterbox(picture, (256, 192))
    four = mosaic([scene] * 4, (256, 256), random, flip=True)
    varied = augment_scene(scene, (128, 160), random, flip=True)
    for own in (Scene(canvas, box * scale + shift, None), varied, four):
        painted = np.zeros(own.picture.shape[:2], bool)
        for x1, y1, x2, y2 in np.rint(own.boxes).astype(int):
            painted[y1:y2, x1:x2] = True
        red = own.picture[..., 0].astype(int) - own.picture[..., 2] > 70
        assert (red & painted).sum() > 0.9 * (red | painted).sum()


def test_every_drawing_shows_what_it_should():
    picture = np.zeros((200, 300, 3), np.uint8)
    assert (
        "0.470588" in yolo.draw_iou([100, 100, 200, 200], [120, 120, 220, 220]).axes[0].get_title()
    )
    figure = yolo.draw_anchors(picture, yolo.make_anchors((150, 100), (50, 50), [1], [0.25, 1]))
    corners = [[100, 87.5, 200, 112.5], [125, 75, 175, 125]]
    assert figure.png() == yolo.draw_boxes(picture, corners, ["100 x 25", "50 x 50"]).png()
    assert figure.png() != yolo.draw_boxes(picture, corners).png()
    shown = np.asarray(Image.open(io.BytesIO(figure.png())))  # at 1.6 times the size
    assert shown[[170, 190, 160], [160, 200, 240]].tolist() == [
        [31, 119, 180],
        [255, 127, 14],
        [0] * 3,
    ]
    legend = yolo.draw_responsible(picture, [140, 30, 260, 120]).axes[0].get_legend()
    assert legend.texts[0].get_text() == "cell: row 2, column 6"
    assert yolo.draw_boxes(picture, [[0, 0, 9, 9]], [r"$\broken$"]).png().startswith(b"\x89PNG")


def test_lines_show_on_their_own_colour_and_true_boxes_are_white():
    blue = np.full((100, 100, 3), (31, 119, 180), np.uint8)
    row = paint_boxes(blue, [[20, 20, 80, 80]], [], [0], 100, true_boxes=[[40, 40, 60, 60]])[50]
    assert row[[19, 39, 40]].tolist() == [[0] * 3, [0] * 3, [255] * 3]


def test_drawn_boxes_show_in_ipython_after_pyplot_was_used():
    from IPython.core.formatters import DisplayFormatter
    from IPython.core.pylabtools import select_figure_formats

    shell = SimpleNamespace(display_formatter=DisplayFormatter())
    select_figure_formats(shell, {"png"})  # as the first use of pyplot does
    figure = yolo.draw_boxes(np.zeros((50, 50, 3), np.uint8), [[5, 5, 30, 30]])
    assert shell.display_formatter.format(figure)[0]["image/png"] == figure.png()
