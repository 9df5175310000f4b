import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from random_boxes import random_boxes

from paddle_course.data.boxes.scenes import Scene
from paddle_course.yolo.boxes import Found, xyxy_to_ltwh
from paddle_course.yolo.metrics import report


def test_average_precision_worked_by_hand():
    a, b, difficult, crowd = ([x, 0, x + 10, 10] for x in (0, 20, 40, 60))
    ignored = np.array([[*difficult, 0, 0], [*crowd, 0, 1]], float)
    scene = Scene(None, np.array([a, b], float), np.array([0, 0]), ignored)
    guesses = np.array([difficult, [61, 1, 63, 3], a, [80, 0, 90, 10], b], float)
    found = Found(guesses, np.linspace(0.9, 0.5, 5), np.zeros(5, int))
    # Right, wrong, right: precision is 1 up to a recall of 0.5, and 2/3 from there.
    assert report([scene], [found], ["a", "b"]).map50 == pytest.approx((51 + 50 * 2 / 3) / 101)
    nothing = report([scene], [Found(guesses[:0], np.zeros(0), np.zeros(0, int))], ["a"])
    assert nothing.map50 == 0
    assert "almost nothing" in nothing.warning()


def as_coco(entries, images):
    coco = COCO()
    coco.dataset = {
        "images": [{"id": image} for image in range(images)],
        "categories": [{"id": label} for label in range(3)],
        "annotations": [entry | {"id": number} for number, entry in enumerate(entries, 1)],
    }
    coco.createIndex()
    return coco


@pytest.mark.parametrize("seed", range(6))
def test_map_is_pycocotools(seed):
    rng, scenes, found, truths, guesses = np.random.default_rng(seed), [], [], [], []
    for image, (count, tries) in enumerate([(12, 40), (0, 5), (6, 0), (20, 400), (9, 30)]):
        boxes, labels = random_boxes(rng, count, (90, 90)), rng.integers(3, size=count)
        kinds = rng.choice(3, count, p=[0.7, 0.15, 0.15])  # ordinary, difficult, crowd
        ignored = np.column_stack([boxes, labels, kinds == 2])[kinds > 0]
        scenes.append(Scene(None, boxes[kinds == 0], labels[kinds == 0], ignored))
        near, names = random_boxes(rng, tries, (90, 90)), rng.integers(3, size=tries)
        if count:
            copied = rng.integers(count, size=len(near[::2]))
            near[::2] = boxes[copied] + rng.uniform(-1.9, 1.9, (len(copied), 4))
            names[::2] = labels[copied]
        found.append(Found(near, np.sort(rng.random(tries))[::-1], names))

        for box, label, kind in zip(xyxy_to_ltwh(boxes).tolist(), labels, kinds, strict=True):
            # COCO ignores a box whose area is out of range, which is what "difficult" asks for.
            marks = {"iscrowd": int(kind == 2), "area": -1 if kind == 1 else 1}
            truths.append({"image_id": image, "category_id": label, "bbox": box} | marks)
        rows = zip(xyxy_to_ltwh(near).tolist(), names, found[-1].scores, strict=True)
        guesses += [
            {"image_id": image, "category_id": label, "bbox": box, "score": score, "area": 1}
            for box, label, score in rows
        ]

    oracle = COCOeval(as_coco(truths, 5), as_coco(guesses, 5), "bbox")
    oracle.evaluate()
    oracle.accumulate()
    expected = oracle.eval["precision"][..., 0, -1].mean(axis=1)  # [IoU thresholds, classes]
    ours = report(scenes, found, ["a", "b", "c"])
    assert [row["ap50"] for row in ours.per_class] == pytest.approx(expected[0])
    assert [row["ap50_95"] for row in ours.per_class] == pytest.approx(expected.mean(axis=0))
    assert 0.02 < ours.map50_95 < ours.map50 < 1
