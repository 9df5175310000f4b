"""Layouts and splits of boxes, as labelling tools and Ultralytics write them."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from labelled import CLASSES, examples, voc_object, write, write_dataset
from PIL import Image

from paddle_course import CourseError
from paddle_course.data.boxes.dataset import read_dataset
from paddle_course.data.boxes.scenes import decode_parts, decode_test
from paddle_course.data.pictures.listing import Listing
from paddle_course.speed.jpeg_size import plain_jpeg_size
from paddle_course.yolo.checking import check

D = Path("d")
ROW = "0 .5 .5 .2 .2"


def pictures(*names):
    for name, (_, picture, _) in zip(names, examples(len(names), len(names[0])), strict=True):
        (D / name).parent.mkdir(parents=True, exist_ok=True)
        picture.save(D / name)


def ultralytics(root, *splits):
    for seed, split in enumerate(splits):
        folders = (root / split.format(kind) for kind in ("images", "labels"))
        write_dataset("yolo", *folders, count=2 + seed, seed=seed + len(root.name))


def counts(dataset):
    splits = [picture.split for picture in dataset.pictures]
    return {split: splits.count(split) for split in splits}


@pytest.mark.parametrize("form", ["voc", "coco", "yolo"])
@pytest.mark.parametrize("pattern", ["{kind}/{split}", "{split}/{kind}"])
def test_splits_as_folders_whose_files_share_names(form, pattern):
    for seed, name in enumerate(["train", "val2017", "test"]):
        folders = (D / pattern.format(kind=kind, split=name) for kind in ("images", "labels"))
        write_dataset(form, *folders, count=3 + seed, seed=seed)
    parts = decode_parts(read_dataset(D), 128, seed=0)
    assert [len(own) for own in parts.files.values()] == [3 + 3, 1, 5]
    assert "val2017" in parts.files["valid"][0].parts
    for seed, part in ((0, parts.train[:3]), (2, parts.test)):
        for scene, (*_, objects) in zip(part, examples(3 + seed, seed), strict=True):
            np.testing.assert_allclose(np.column_stack([scene.labels, scene.boxes]), objects)


def test_splits_as_lists_or_else_by_the_seed():
    write_dataset("voc", D / "JPEGImages", D / "Annotations", count=10)
    tests = [decode_parts(read_dataset(D), 64, seed).files["test"] for seed in (0, 0, 1)]
    assert tests[0] == tests[1] != tests[2]
    write(D / "ImageSets/Main/trainval.txt", "slide 0.v1\r\nslide 1.v1\r\nslide 2.v1\r\n")
    write(D / "ImageSets/Main/val.txt", "./JPEGImages/slide 2.v1.PNG Annotations/slide 2.v1.xml\n")
    with pytest.warns(UserWarning, match="7 pictures are in no split"):
        files = decode_parts(read_dataset(D), 64, 0).files
    assert [[file.stem[6] for file in own] for own in files.values()] == [["0", "1"], [], ["2"]]


def test_eval_tests_what_was_set_aside_after_the_pictures_were_saved_again():
    write_dataset("voc", D, D, count=10)
    parts = decode_parts(read_dataset(D), 128, 0)
    for file in D.glob("*.PNG"):
        Image.open(file).save(file.with_suffix(".jpg"))
        file.unlink()
    test = decode_test(read_dataset(D), CLASSES, 128, parts.set_aside)
    assert [scene.boxes.tolist() for scene in test] == [s.boxes.tolist() for s in parts.test]


def test_nothing_crosses_from_one_split_to_another():
    for seed, name in enumerate(["TrainImages", "测试集"]):
        write_dataset("yolo", D / name, D / name / "labels", seed=seed)
    (D / "TrainImages/slide 0.v1.PNG").unlink()  # its label must not go to the test's slide 0
    write(D / "autosplit_train.txt", "./TrainImages/slide 1.v1.PNG labels/slide 1.v1.txt\n")
    dataset = read_dataset(D)
    assert counts(dataset) == {"train": 3, "test": 4}
    assert dataset.pictures[3].boxes[0].tolist() == pytest.approx(next(examples(1, 1))[2][0][1:])


def test_roboflows_export():
    names = [f"train/images/{k // 3}_jpg.rf.{k}.jpg" for k in range(30)]
    pictures(*names)
    for name in names:
        write(D / name.replace("images", "labels").replace(".jpg", ".txt"), ROW)
    write(D / "README.dataset.txt", "# Bricks > v1\n")
    write(D / "README.roboflow.txt", "\nBricks - v1\n=====\n")
    write(D / "data.yaml", "train: ../train/images\nnc: 1\nnames: ['brick']\nroboflow:\n  v: 1")
    dataset = read_dataset(D)
    train, _, test = (
        {f.name[0] for f in own} for own in decode_parts(dataset, 64, 0).files.values()
    )
    assert (len(train), len(test), train & test, dataset.notes) == (8, 2, set(), [])


@pytest.mark.parametrize("source", ["d", "d/pets.yaml"])
@pytest.mark.parametrize(
    "text",
    [
        "path: datasets/pets\ntrain: images/a\nval: images/b\ntest: # optional",
        "path: ../datasets/pets\ntrain: [images/a]\nval:\n - images/b",
        "path: pets\ntrain: images/a\nval: b.txt",
        "path: C:\\Users\\Li\\datasets\\pets\ntrain: images\\a\nvalidation: images\\b",
        "train: /content/datasets/pets/images/a\nval: ./datasets/pets/images/b/",
    ],
)
def test_data_yaml_is_obeyed(source, text):
    ultralytics(D / "datasets/pets", "{}/a", "{}/b", "{}/test")
    ultralytics(D / "datasets/lorries", "{}/a", "{}/b")
    write(D / "datasets/pets/b.txt", "".join(f"./images/b/slide {k}.v1.PNG\n" for k in range(3)))
    write(D / "pets.yaml", f"{text}\nnames: [x, y, z]")
    dataset = read_dataset(source)
    assert (counts(dataset), dataset.notes) == ({"train": 2, "valid": 3}, [])
    for picture, (*_, objects) in zip(
        dataset.pictures, [*examples(2, 4), *examples(3, 5)], strict=True
    ):
        assert picture.names == ["xyz"[label] for label, *_ in objects]
        np.testing.assert_allclose(picture.boxes, [box for _, *box in objects])


def test_data_yaml_that_leads_elsewhere():
    ultralytics(D, "{}/train", "{}/val")
    write(D / "data.yaml", f"path: {D.resolve()}\ntrain: images/train\nval: images/train\nnc: 3")
    shutil.copytree(D, "copy")
    assert {p.file.parts[0] for p in read_dataset("copy").pictures} == {"copy"}
    parts = decode_parts(read_dataset(D / "data.yaml"), 64, 0)  # val is train, as in coco128
    assert (len(parts.train), len(parts.test)) == (1, 1)
    write(D / "data.yaml", "train: images/gone\nval: images/val\nnames: [a, b, c]")
    with pytest.raises(CourseError, match="`train: images/gone` is not there"):
        read_dataset(D / "data.yaml")


def test_labelme():
    def shape(kind, *points, group=None):
        return {"label": "猫", "shape_type": kind, "points": points, "group_id": group}

    shapes = [
        shape("rectangle", [60, 50], [20, 20]),
        shape("circle", [30, 30], [33, 34]),
        shape("polygon", [1, 2], [9, 2], [5, 8], group=1),
        shape("polygon", [20, 3], [30, 4], [25, 9], group=1),
        shape("line", [1, 1], [9, 9]),
    ]
    pictures("a.jpg", "b.jpg")
    text = json.dumps({"shapes": shapes, "imagePath": "..\\old.jpg"}, ensure_ascii=False)
    (D / "a.json").write_text(text, "gb18030")
    write(D / "b.json", '{"shapes": []}')
    dataset = read_dataset(D, encoding="gb18030")  # these two bytes are also UTF-8
    first, second = dataset.pictures
    assert first.boxes.tolist() == [[20, 20, 60, 50], [25, 25, 35, 35], [1, 2, 30, 9]]
    assert (dataset.classes, second.names, len(dataset.repairs)) == (["猫"], [], 1)


@pytest.mark.parametrize(
    ("picture", "label", "others"),
    [
        ("JPEGImages/a.jpg", "Annotations/a.txt", ["AnnotationsVisualization/a.jpg"]),
        ("images/a.jpg", "labels/a.txt", ["masks/a.png"]),
        ("images/my é.jpg", "labels/2f8618b4-my_%C3%A9.txt", []),
        ("images/e\u0301.jpg", "labels/2f8618b4__é.txt", []),
        ("a.jpg", "a.jpg.txt", ["a.png"]),
    ],
)
def test_a_label_finds_its_picture(picture, label, others):
    pictures(picture, *others)
    write(D / label, ROW)
    assert [own.file for own in read_dataset(D).pictures if own.names] == [D / picture]


def test_clips_whose_frames_share_names_take_no_longer_each(monkeypatch):
    for k in range(200):
        write(D / f"images/clip{k}/frame0.jpg", "")
    listing, calls, folders_of = Listing(D), [], Listing.folders_of
    monkeypatch.setattr(Listing, "folders_of", lambda *a: calls.append(1) or folders_of(*a))
    for k in range(200):
        found = listing.find("frame0", D / f"labels/clip{k}/frame0.txt")
        assert found == D / f"images/clip{k}/frame0.jpg"
    assert len(calls) < 200 * 20


def test_coco_with_outlines_for_boxes():
    pictures("a.jpg")
    marks = [{"bbox": [], "segmentation": [[5, 6, 20, 6, 9, 30]]}, {"bbox": [], "segmentation": []}]
    coco = {"images": [{"id": 1, "file_name": "a.jpg"}], "categories": [{"id": 1, "name": "x"}]}
    coco["annotations"] = [{"image_id": 1, "category_id": 1} | own for own in marks]
    write(D / "coco.json", json.dumps(coco))
    assert read_dataset(D).pictures[0].boxes.tolist() == [[5, 6, 20, 30]]
    write(D / "coco.json", json.dumps(coco).replace('"bbox"', '"iscrowd": 1, "bbox"'))
    with pytest.raises(CourseError, match="every box is marked as a crowd"):
        check(D)


@pytest.mark.parametrize(
    ("name", "text", "form"),
    [
        ("boxes.csv", "filename,class,xmin,ymin,xmax,ymax\na.jpg,x,1,1,5,5", "CSV"),
        ("annotations.xml", '<annotations><image name="a.jpg"/></annotations>', "CVAT XML"),
        ("via.json", '{"a.jpg1": {"regions": [{"shape_attributes": {}}]}}', "VIA"),
        ("a.json", '{"labels": [{"name": "x", "x1": 2}]}', "EasyDL"),
        ("project.json", '[{"value": {"rectanglelabels": ["x"]}}]', "Label Studio"),
    ],
)
def test_other_formats_are_named(name, text, form):
    pictures("a.jpg")
    write(D / name, text)
    with pytest.raises(CourseError, match=f"{name}: labels in {form}.*VOC, COCO, YOLO txt"):
        read_dataset(D)


@pytest.mark.parametrize(("labelled", "used"), [(18, 20), (10, 10)])
def test_a_few_pictures_without_labels_are_backgrounds_but_many_are_not(labelled, used):
    pictures(*(f"{k}.jpg" for k in range(20)))
    for k in range(labelled):
        write(D / f"{k}.txt", ROW)
    result = check(D)
    assert (result.images, result.to_json()["unlabelled"]) == (used, 20 - labelled)
    assert f": {20 - labelled}, such as" in str(result)


def test_a_folder_that_was_labelled_in_two_formats():
    write_dataset("voc", D, D, count=4)
    write_dataset("yolo", D, D, count=3)
    for k in range(3):
        (D / f"slide {k}.v1.xml").unlink()
    dataset = read_dataset(D)
    assert (dataset.format, dataset.classes) == ("YOLO txt and VOC", CLASSES)
    assert [len(picture.boxes) for picture in dataset.pictures] == [2] * 4


def test_pictures_that_were_shrunk_after_labelling():
    pictures("a.jpg", "b.jpg")  # 120x80
    size = "<size><width>240</width><height>160</height></size>"
    for stem, box in (("a", [100, 100, 200, 150]), ("b", [10, 10, 50, 50])):
        write(D / f"{stem}.xml", f"<annotation>{size}{voc_object('x', box)}</annotation>")
    boxes = [picture.boxes.tolist() for picture in read_dataset(D).pictures]
    assert boxes == [[[50, 50, 100, 75]], [[5, 5, 25, 25]]]


@pytest.mark.parametrize("empty", ["", "train"])
def test_check_refuses_what_cannot_be_trained_on(empty):
    pictures("train/a.jpg", *["val/b.jpg"] * bool(empty))
    write(D / "train/a.txt", "" if empty else ROW)
    write(D / "val/b.txt", ROW)
    with pytest.raises(CourseError, match=r"two different pictures"):
        check(D)


def test_the_quick_size_of_a_jpeg_is_pillows_or_none():
    exif = Image.Exif()
    exif[0x0112] = 6
    for options in ({}, {"progressive": True}, {"comment": "a"}, {"exif": exif}):
        Image.new("RGB", (301, 17)).save("a.jpg", **options)
        content = Path("a.jpg").read_bytes()
        assert plain_jpeg_size(content) == (None if "exif" in options else (301, 17))
        assert {plain_jpeg_size(content[:end]) for end in range(700)} <= {None, (301, 17)}


def coco_of_one_box(bbox):
    pictures("1.jpg", "2.jpg", "3.jpg")
    document = {
        "images": [{"id": k, "file_name": f"{k}.jpg"} for k in (1, 2, 3)],
        "categories": [{"id": 1, "name": "cat"}],
        "annotations": [{"image_id": 1, "category_id": 1, "bbox": bbox}],
    }
    write(D / "instances.json", json.dumps(document))


def test_coco_in_fractions_is_refused():
    coco_of_one_box([0.1, 0.2, 0.5, 0.5])
    with pytest.raises(CourseError, match="must be fractions"):
        read_dataset(D)


def test_an_export_that_is_mostly_without_boxes_is_pointed_out():
    coco_of_one_box([1, 2, 20, 20])
    assert "pictures whose labels hold no box: 2" in read_dataset(D).notes[-1]
