import csv
from pathlib import Path

import cv2
import numpy as np
import pytest
from labelled import CLASSES, examples, write_dataset
from PIL import Image

from paddle_course import CourseError, classify, nn, yolo
from paddle_course.data.pictures.video import as_video
from paddle_course.yolo.lesson import step_decay

OWN = """
from paddle_course import nn, yolo

class Tiny(nn.Layer):
    def __init__(self):
        super().__init__()
        self.stages = nn.LayerList(
            yolo.ConvBNLayer(a, b, 3, stride) for a, b, stride in [(3, 8, 8), (8, 9, 2), (9, 10, 2)]
        )

    def forward(self, x):
        return [x := stage(x) for stage in self.stages]
"""


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    data = tmp_path_factory.mktemp("boxes")
    write_dataset("voc", data, data, count=60)
    return data


@pytest.fixture(scope="module")
def run(data, tmp_path_factory):
    out = tmp_path_factory.mktemp("run")
    return yolo.train(data=data, backbone="small", size=96, epochs=50, threads=2, out=out)


def test_it_learns_and_is_saved_whole(run):
    assert run.metrics.map50 > 0.85
    assert yolo.evaluate(run.folder).to_json() == run.metrics.to_json()
    assert (run.folder / "precision-recall.png").exists()
    first, *_, last = yolo.load(run.folder).history.epochs
    assert last["valid_loss"] < first["valid_loss"] / 2
    assert first["valid_map50"] < 0.5 < last["valid_map50"]


def test_infer_answers_in_the_pictures_own_pixels(cli, run):
    _, picture, objects = next(examples(1, seed=5))
    picture.resize((1200, 800)).save("large.jpg")
    Image.new("RGB", (120, 80), "white").save("nothing.png")
    outcome = cli("yolo", "infer", "large.jpg", "nothing.png", "--model", run.folder, "--json")
    found, nothing = outcome.json
    assert (outcome.code, nothing["boxes"]) == (0, [])
    boxes = sorted(found["boxes"], key=lambda box: box["xyxy"])
    assert [box["label"] for box in boxes] == [CLASSES[label] for label, *_ in objects]
    overlaps = yolo.box_iou([box["xyxy"] for box in boxes], 10 * np.array(objects)[:, 1:])
    assert overlaps.diagonal().min() > 0.6
    assert Image.open("runs/detections/001/large-found.jpg").size == (960, 640)
    assert Path("runs/detections/001/nothing-found.png").exists()
    with pytest.raises(CourseError, match="--score"):
        yolo.infer(picture, model=run, score=2)


def test_pictures_in_a_batch_get_the_answers_that_they_get_alone(run):
    pictures = [np.asarray(picture) for _, picture, _ in examples(11, seed=6)]
    pictures[1::3] = [picture.transpose(1, 0, 2) for picture in pictures[1::3]]  # tall ones
    together = yolo.infer([*pictures[:5], "missing.jpg", *pictures[5:]], model=run)
    assert "missing.jpg" in together.pop(5).error
    for picture, answer in zip(pictures, together, strict=True):
        alone = yolo.infer(picture, model=run).boxes
        assert [box.label for box in answer.boxes] == [box.label for box in alone] != []
        np.testing.assert_allclose(
            [b.xyxy for b in answer.boxes], [b.xyxy for b in alone], atol=0.11
        )


def test_pictures_of_one_name_are_all_drawn(run):
    for folder in "ab":
        Path("new", folder).mkdir(parents=True)
        Image.fromarray(yolo.example(run)).save(f"new/{folder}/x.jpg")
    yolo.infer("new", model=run, out="drawn")
    assert sorted(path.name for path in Path("drawn").glob("x*")) == [
        "x-found-2.jpg",
        "x-found.jpg",
    ]


@pytest.mark.parametrize("file", ["片.gif", "片.avi"])
def test_a_video_is_written_again_with_its_boxes(cli, run, file):
    _, pictures, objects = zip(*examples(70, seed=7), strict=True)  # more than one lot of frames
    if file.endswith("gif"):
        pictures[0].save(file, save_all=True, append_images=pictures[1:], duration=50)
    else:
        writer = cv2.VideoWriter("clip.avi", cv2.VideoWriter.fourcc(*"MJPG"), 20, (120, 80))
        for picture in pictures:
            writer.write(np.asarray(picture)[..., ::-1])
        writer.release()
        Path("clip.avi").rename(file)

    answer = yolo.infer(file, run, score=0.5, out="drawn")
    assert answer.frames == 70
    best = {box.frame: box for box in reversed(answer.boxes)}
    assert len(best) > 60
    for frame, box in best.items():
        true = [corners for label, *corners in objects[frame] if CLASSES[label] == box.label]
        assert yolo.box_iou(box.xyxy, true).max() > 0.5
    (path,) = Path("drawn").glob("片-found.*")
    frames = list(as_video(path).frames(480))
    assert [seconds for _, seconds in frames] == pytest.approx([0.05] * 70)
    assert np.abs(frames[answer.boxes[0].frame][0] - answer.painted().astype(int)).mean() < 6

    Path("broken.mp4").write_bytes(b"no video")
    outcome = cli("yolo", "infer", file, "broken.mp4", "--model", run.folder, "--out", "boxes.csv")
    assert "broken.mp4: this video is damaged" in outcome.out + outcome.err
    rows = list(csv.DictReader(Path("boxes.csv").read_text("utf-8-sig").splitlines()))
    assert [rows[0]["frame"], rows[-2]["frame"]] == ["0", "69"]


@pytest.mark.filterwarnings("ignore:The detector finds almost nothing")
def test_starting_from_a_run(run):
    more = yolo.train(start_from=run.folder, epochs=1)
    assert more.metrics.map50 > 0.8
    assert more.details["set_aside"] == run.details["set_aside"]

    write_dataset("yolo", Path("other"), Path("other"), count=6, seed=9)
    Path("other/classes.txt").write_text("a\nb\nc")
    other = yolo.train(start_from=run.folder, data="other", epochs=1, learning_rate=1e-9)
    old, new = run.model.heads[1], other.model.heads[1]
    assert new.out.bias.tolist()[:8] == pytest.approx([0, 0, 0, 0, -5, 0, 0, 0], abs=1e-6)
    np.testing.assert_allclose(new.tip.conv.weight.numpy(), old.tip.conv.weight.numpy(), atol=1e-6)


@pytest.mark.filterwarnings("ignore:The detector finds almost nothing")
@pytest.mark.filterwarnings("ignore:The detector finds almost nothing")
def test_the_anchors_of_an_earlier_run_are_kept(run):
    later = yolo.train(start_from=run, size=192, epochs=1)
    np.testing.assert_allclose(later.details["anchors"], 2 * np.array(run.details["anchors"]))


def test_the_learners_backbone_loss_and_optimizer(cli, data):
    Path("mine.py").write_text(OWN)
    seen = []

    def loss(outputs, targets, true_boxes, anchors):
        seen.append(len(true_boxes))
        return yolo.yolo_loss(outputs, targets, true_boxes, anchors)

    options = {"backbone": "mine.py:Tiny", "loss": loss, "optimizer": "momentum", "size": 64}
    run = yolo.train(data=data, epochs=2, out="run", **options)
    assert seen[0] == 8
    assert run.history.epochs[1]["loss"] < run.history.epochs[0]["loss"]
    again = cli("yolo", "eval", "--model", "run", "--backbone", "mine.py:Tiny", "--json")
    assert again.json == run.metrics.to_json()
    with pytest.raises(CourseError, match=r"--backbone FILE\.py:Tiny"):
        yolo.load("run")


def test_a_wrong_backbone_gets_both_shapes():
    with pytest.raises(CourseError, match=r"\[2, any, 8, 12\].*returns \[\[2, 4, 62, 94\]\]"):
        yolo.YOLOv3(1, nn.Conv2D(3, 4, 3))
    with pytest.raises(CourseError, match="Yours fails with"):
        yolo.YOLOv3(1, nn.Conv2D(1, 4, 3))


@pytest.mark.filterwarnings("ignore:The detector finds almost nothing")
@pytest.mark.parametrize("options", [{}, {"recipe": "course", "batch_size": 2}])
def test_the_other_backbones_take_a_step(options):
    write_dataset("coco", Path("data"), Path("data"), count=3)
    run = yolo.train(data="data", size=64, epochs=1, **options)
    assert run.details["backbone"] == ("darknet53" if options else "mobilenetv4")
    assert np.isfinite(run.history.losses).all()
    if options:
        settings = [run.config[name] for name in ("optimizer", "learning_rate", "weight_decay")]
        assert settings == ["momentum", 0.0001, 0.0005]


@pytest.mark.filterwarnings("ignore:The detector finds almost nothing")
@pytest.mark.parametrize(("optimizer", "count"), [("adamw", 13), ("momentum", 0)])
def test_only_an_adaptive_optimizer_fine_tunes(data, optimizer, count):
    run = yolo.train(data=data, size=64, epochs=1, optimizer=optimizer, out="run")
    before = classify.pretrained_backbone().state_dict()
    after = yolo.load("run").model.backbone.state_dict()
    changed = [name for name in before if (before[name] != after[name]).any()]
    assert len(changed) == count
    assert all(name.startswith(("to_coarse", "widen")) for name in changed)
    assert yolo.evaluate("run").to_json() == run.metrics.to_json()


@pytest.mark.slow
def test_the_digit_scenes():
    assert yolo.train(seed=1, threads=2).metrics.map50 > 0.95


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:boxes were repaired")
@pytest.mark.parametrize(
    ("name", "map50", "map50_95"), [("bccd", 0.88, 0.52), ("raccoon", 0.9, 0.43)]
)
def test_the_defaults_on_real_photos(real_data, name, map50, map50_95):
    """The limits leave room for the spread between seeds and machines."""
    metrics = yolo.train(data=real_data / name, seed=1, threads=2).metrics
    assert metrics.map50 > map50
    assert metrics.map50_95 > map50_95


def test_the_courses_schedule():
    factors = [
        step_decay((step + 0.5) / 40_000, 40_000) for step in (9_999, 10_000, 20_000, 39_999)
    ]
    assert factors == pytest.approx([1, 0.1, 0.01, 0.01])
