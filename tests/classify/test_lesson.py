import shutil
from collections import Counter
from pathlib import Path

import huggingface_hub
import numpy as np
import pytest
from cells import crop_cells
from PIL import Image, ImageDraw

from paddle_course import CourseError, classify, paddle
from paddle_course.classify import by_hand
from paddle_course.classify import transforms as T
from paddle_course.data.pictures import inputs, reading, scratch

CLASSES = ["disc", "ring $1", "方块"]


def make_shapes(root, count, seed=0):
    random = np.random.default_rng(seed)
    for name in CLASSES:
        (root / name).mkdir(parents=True)
        for number in range(count):
            image = Image.new("RGB", tuple(random.integers(44, 60, 2)), "white")
            draw, box = (
                ImageDraw.Draw(image),
                (random.integers(4, size=4) + np.array([4, 4, 38, 38])).tolist(),
            )
            if name == "方块":
                draw.rectangle(box, "navy")
            else:
                draw.ellipse(box, "red" if name == "disc" else None, "red", 4)
            mode, suffix = [("RGB", "JPG"), ("P", "png"), ("RGBA", "png")][number % 3]
            image.convert(mode).save(root / name / f"{number}.{suffix}")
    return root


@pytest.fixture
def shapes():
    return make_shapes(Path("my 图片"), 15)


def litter(root):
    for name in (
        ".ipynb_checkpoints/0.png",
        "__MACOSX/disc/0.png",
        "disc/._0.png",
        "disc/Thumbs.db",
    ):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(root / "disc/1.png", root / name)
    (root / "empty").mkdir()
    (root / "disc/broken.png").write_bytes((root / "disc/1.png").read_bytes()[:120])


def test_image_folder_with_a_data_loader(shapes):
    clean = classify.ImageFolder(shapes)
    litter(shapes)
    with pytest.warns(UserWarning, match="broken.png"):
        folder = classify.ImageFolder(
            shapes, T.Compose([T.Resize((8, 8)), T.ToTensor()]), lambda k: -k
        )
    assert (folder.classes, folder.class_to_idx["方块"]) == (CLASSES, 2)
    assert folder.imgs == clean.imgs
    ((x, y),) = paddle.io.DataLoader(folder, batch_size=45)
    assert x.shape == [45, 3, 8, 8]
    assert y.tolist() == [0] * 15 + [-1] * 15 + [-2] * 15


@pytest.mark.parametrize("net", ["softmax", "mlp", "cnn", "mobilenetv4", "resnet18"])
def test_each_network_learns_a_folder_and_is_saved_whole(cli, shapes, net):
    options = ["--net", net, "--size", 32, "--epochs", 40, "--json"]
    trained = cli("classify", "train", "--data", shapes, *options).json
    assert (trained["accuracy"], trained["classes"]) == (1, CLASSES)
    tested = cli("classify", "eval", "--json").json
    assert tested["loss"] == pytest.approx(trained["loss"], abs=1e-6)
    assert np.sum(tested["confusion"]) == 9  # only the pictures that were set aside
    answers = cli("classify", "infer", make_shapes(Path("new"), 1, seed=1), "--json").json
    assert [answer["label"] for answer in answers] == CLASSES
    figure = {"softmax": "weights", "mlp": "mistakes"}.get(net, "augmented")
    assert Path(trained["model"], f"{figure}.png").exists()


def test_litter_and_a_disk_cache_change_nothing_and_pictures_are_read_once(shapes, monkeypatch):
    make_shapes(Path("split/train"), 9)
    make_shapes(Path("split/val"), 4, seed=1)
    options = {"data": "split", "net": "cnn", "epochs": 3, "size": 16}
    clean = classify.train(**options)
    assert clean.metrics.confusion.sum() == 12
    litter(Path("split/train"))
    reads, read = [], reading.read_picture
    monkeypatch.setattr(reading, "read_picture", lambda *a: reads.append(a[0]) or read(*a))
    monkeypatch.setattr(scratch, "MAX_BYTES_IN_MEMORY", 0)
    monkeypatch.setenv("PADDLE_COURSE_CACHE", "cache")
    with pytest.warns(UserWarning, match="broken.png"):
        assert classify.train(**options).to_json() == clean.to_json()
    assert len(reads) == len(set(reads)) == 27 + 12 + 1
    assert not list(Path("cache").iterdir())


def test_folders_that_cannot_train(shapes):
    with pytest.raises(CourseError, match="a folder of its own"):
        classify.train(data=shapes / "disc")
    shutil.copytree(shapes / "disc", "one/disc")
    with pytest.raises(CourseError, match="two classes"):
        classify.train(data="one")


def test_offline_the_message_names_the_way_out(shapes, monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", "empty")
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(CourseError, match="--net cnn"):
        classify.train(data=shapes)


def test_the_course_recipe_on_idx_files(small_mnist):
    run = classify.train(data=small_mnist, recipe="course", net="softmax")
    assert run.history.steps == 10 * 6  # all 1,500, in batches of 256
    assert run.metrics.accuracy > 0.75


@pytest.mark.slow
def test_blood_cells_with_the_defaults(real_data):
    cells = crop_cells(real_data / "bccd", Path("cells"), per_class=40)
    assert classify.train(data=cells).metrics.accuracy >= 0.97


@pytest.mark.parametrize("names", [("training_set", "test_set"), ("seg_train/seg_train", "测试集")])
def test_splits_by_other_names(names):
    for count, name in enumerate(names, 2):
        make_shapes(Path("data", name), count)
    report = classify.train(data="data", net="softmax", epochs=1).metrics
    assert (report.classes, report.confusion.sum()) == (CLASSES, 9)


def test_moved_data_is_still_tested_on_what_was_set_aside(shapes):
    run = classify.train(data=shapes, net="softmax", epochs=1)
    assert classify.evaluate(run, data=shapes.rename("moved")).confusion.sum() == 9
    assert classify.evaluate(run, data=make_shapes(Path("new"), 2, seed=1)).confusion.sum() == 6


@pytest.mark.parametrize(
    ("net", "shape"),
    [(paddle.vision.models.LeNet, [1, 28]), (paddle.vision.models.resnet18, [3, 32])],
)
def test_a_network_of_paddles_own(shapes, net, shape):
    size = {"size": 32} if shape[0] == 3 else {}
    run = classify.train(data=shapes, net=net, epochs=2, out="run", **size)
    assert [run.details["preparation"][key] for key in ("channels", "side")] == shape
    assert classify.evaluate("run", net=net(num_classes=3)).loss == pytest.approx(run.metrics.loss)
    assert classify.infer(shapes / "disc/0.JPG", "run", net=net).label in CLASSES


def test_a_network_for_other_classes_gets_both_shapes(shapes):
    with pytest.raises(CourseError, match=r"(?s)give \[N, 3\].*gives \[2, 10\]"):
        classify.train(data=shapes, net=paddle.vision.models.LeNet())


def test_the_course_recipe_trains_through_the_courses_own_parts(shapes, monkeypatch):
    used = Counter()

    def counted(owner, name):
        function = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *given: used.update([name]) or function(*given))

    counted(by_hand, "cross_entropy")
    counted(classify.ImageFolder, "__getitem__")
    options = {"data": shapes, "recipe": "course", "net": "softmax", "learning_rate": 0.003}
    run = classify.train(**options, out="run")
    assert used["cross_entropy"] == 10
    assert used["__getitem__"] >= 10 * 36
    assert (run.metrics.accuracy, run.config["pixels"]) == (1, "imagenet")
    assert classify.train(**options).history == run.history

    steps = [T.Resize(37), T.CenterCrop(32), T.ToTensor()]
    steps += [T.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])]
    folder = classify.ImageFolder(shapes, T.Compose(steps))
    expected = classify.softmax(run.model(folder[0][0][None]))[0].tolist()
    answer = classify.infer(folder.imgs[0][0], "run")
    assert list(answer.probabilities.values()) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("net", ["cnn", "mobilenetv4"])
def test_start_from_keeps_the_test_pictures_and_renews_the_last_layer(shapes, net):
    first = classify.train(data=shapes, net=net, size=32, epochs=3, out="first")
    same = classify.train(start_from="first", seed=5, epochs=1, learning_rate=1e-9)
    assert same.details["set_aside"]["test"] == first.details["set_aside"]["test"]
    if net == "mobilenetv4":  # the other's batch norms go on learning
        assert same.metrics.loss == pytest.approx(first.metrics.loss, rel=1e-4)

    (shapes / "disc").rename(shapes / "spot")  # as many classes, but in another order
    other = classify.train(start_from="first", epochs=1, learning_rate=1e-9)
    before, after = first.model.parameters(), other.model.parameters()
    assert other.details["classes"] == ["ring $1", "spot", "方块"]
    np.testing.assert_allclose(after[0].numpy(), before[0].numpy(), atol=1e-6)
    assert not np.allclose(after[-2].numpy(), before[-2].numpy(), atol=1e-3)


def test_infer_in_batches_answers_as_it_does_alone(cli, shapes, monkeypatch):
    monkeypatch.setattr(inputs, "MAX_PICTURES_IN_MEMORY", 4)
    run = classify.train(data=shapes, net="mlp", epochs=2, out="run")
    files = [*sorted((shapes / "disc").iterdir())[:3], "absent.png", *(shapes / "方块").iterdir()]
    answers = classify.infer(files, run)
    assert "absent.png" in answers.pop(3).error
    for answer in answers:
        assert answer.probabilities == pytest.approx(
            classify.infer(answer.file, run).probabilities, abs=1e-5
        )
    assert cli("classify", "infer", files[0], "--out", "named").code == 0
    assert Path("named/0-label.png").exists()
