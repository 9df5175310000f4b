import json
from pathlib import Path

import numpy as np
import pytest
from labelled import CLASSES, SIZE, examples, voc_object, write, write_dataset
from PIL import Image, ImageOps

from paddle_course import CourseError, yolo
from paddle_course.data.boxes.dataset import read_dataset
from paddle_course.data.boxes.scenes import decode_pictures
from paddle_course.data.pictures.images import read_picture, upright_size

ROOT = Path("细胞 data")
FORMS = ["voc", "coco", "yolo"]


def assert_are_the_examples(pictures, count=4, seed=0):
    for picture, (stem, _, objects) in zip(pictures, examples(count, seed), strict=True):
        assert (picture.file.stem, picture.size) == (stem, SIZE)
        assert picture.names == [CLASSES[label] for label, *_ in objects]
        np.testing.assert_allclose(picture.boxes, [box for _, *box in objects], atol=1e-6)


def one_picture(name, text):
    write(ROOT / name, text)
    Image.new("RGB", (100, 50)).save(ROOT / "a.jpg")
    return read_dataset(ROOT)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("folders", [("", ""), ("JPEGImages", "Annotations"), ("images", "annots")])
def test_every_format_and_layout_gives_the_same_boxes(form, folders):
    write_dataset(form, *(ROOT / folder for folder in folders))
    write(ROOT / "README.txt", "notes")
    write(ROOT / "__MACOSX/slide 0.v1.xml", "junk")
    dataset = read_dataset(ROOT)
    assert (dataset.classes, dataset.repairs) == (CLASSES, [])
    assert_are_the_examples(dataset.pictures)


def test_voc_as_tools_write_it():
    corners = "<ymax>20.5</ymax><xmax>30</xmax><ymin> 2 </ymin><xmin>1.5</xmin>"
    part = voc_object("hand", [1, 1, 2, 2]).replace("object", "part")
    objects = [
        f"<object>{part}<name>cat</name><bndbox>{corners}</bndbox><bndbox>{corners}</bndbox></object>",
        voc_object("Cat", [30, 20, 10, 5], "<difficult>1</difficult>"),
        voc_object("cat", [5, 5, 5, 9]),
        voc_object("cat", [-2, 0, 101, 50]),
    ]
    size = "<size><width>0</width><height>0</height></size>"
    head = '\ufeff<?xml version="1.0" encoding="GB2312"?>'
    dataset = one_picture("a.XML", f"{head}<annotation>{size}{''.join(objects)}</annotation>")
    (picture,) = dataset.pictures
    assert picture.boxes.tolist() == [[1.5, 2, 30, 20.5]] * 2 + [[10, 5, 30, 20], [0, 0, 100, 50]]
    assert (picture.names, picture.kinds.tolist()) == (["cat", "cat", "Cat", "cat"], [0, 0, 1, 0])
    write_dataset("voc", ROOT, ROOT)
    text = str(yolo.check(ROOT))
    for words in ("1 reordered", "1 clipped", "1 dropped", "a.XML: 5 5 5 9", "differ only by case"):
        assert words in text


def test_yolo_txt_as_tools_write_it():
    write(ROOT / "data.yaml", "path: x\nnames:\n  0: no\n  1: 007\n")
    write(ROOT / "b.txt", "")
    for name in "bc":
        Image.new("RGB", (9, 9)).save(ROOT / f"{name}.jpg")
    dataset = one_picture("a.txt", "0 0.5 0.5 1.0004 1\r\n\r\n1 0.1 0.2 0.5 0.1 0.3 0.8\r\n")
    assert [picture.names for picture in dataset.pictures] == [["no", "007"], [], []]
    np.testing.assert_allclose(dataset.pictures[0].boxes, [[0, 0, 100, 50], [10, 5, 50, 40]])


BOMB = '<!DOCTYPE a [<!ENTITY x "y">]><annotation>&x;</annotation>'
NO_CATEGORY = {
    "images": [{"id": 1, "file_name": "a.jpg"}],
    "categories": [],
    "annotations": [{"image_id": 1, "category_id": 2, "bbox": [0, 0, 5, 5]}],
}


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.txt", "0 0.5 0.5 0.1 0.1\n0 50 25 10 10", r"a.txt, line 2: these are pixels"),
        ("a.txt", "2 0.5 0.5 0.1 0.1", "line 1: class 2 is out of range"),
        ("a.txt", "cat 0.5 0.5", "line 1: expected"),
        ("a.txt", "", "no usable box"),
        ("a.xml", "<annotation><object>", "cut off"),
        ("a.xml", BOMB, "entities"),
        ("a.xml", f"<annotation>{voc_object('a', [1, 2, 'x', 4])}</annotation>", "object 1"),
        ("coco.json", json.dumps(NO_CATEGORY), "category_id is not in the file"),
        ("coco.json", json.dumps(NO_CATEGORY)[:-9], "cut off"),
        ("notes.md", "", "no labels"),
    ],
)
def test_what_is_refused(name, text, message):
    write(ROOT / "classes.txt", "cat\ndog\n")
    with pytest.raises(CourseError, match=message):
        one_picture(name, text)


@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
@pytest.mark.parametrize("tool_ignores_exif", [False, True])
def test_boxes_and_pixels_agree_under_exif_rotation(orientation, tool_ignores_exif):
    stored = Image.new("RGB", (100, 60))
    stored.paste("white", (10, 5, 40, 25))
    stored.getexif()[0x0112] = orientation
    ROOT.mkdir()
    stored.save(ROOT / "a.png", exif=stored.getexif())
    shown = stored if tool_ignores_exif else ImageOps.exif_transpose(stored)
    size = f"<size><width>{shown.width}</width><height>{shown.height}</height></size>"
    write(ROOT / "a.xml", f"<annotation>{size}{voc_object('a', shown.getbbox())}</annotation>")
    (scene,) = decode_pictures(read_dataset(ROOT).pictures, ["a"], 128)[0]
    assert scene.picture.shape == (100, 60, 3)
    assert scene.boxes.tolist() == [list(Image.fromarray(scene.picture).getbbox())]


def test_bccd(cli, real_data):
    checked = cli("yolo", "check", "--data", real_data / "bccd", "--json").json
    assert (checked["images"], checked["classes"]) == (364, ["Platelets", "RBC", "WBC"])
    assert [repair["kind"] for repair in checked["repairs"]] == ["dropped"] * 2
    assert checked["splits"] == {"train": 205, "valid": 87, "test": 72}
    assert Path("runs/checks/001/labels.png").exists()


@pytest.mark.parametrize("name", ["xmp.jpg", "late.png", "exif.tiff", "exif.webp"])
def test_the_size_is_that_of_the_upright_picture_wherever_the_orientation_is_kept(name):
    exif = Image.Exif()
    exif[0x0112] = 6
    tags = {"xmp": b'<x tiff:Orientation="6"/>'} if name == "xmp.jpg" else {"exif": exif}
    Image.new("RGB", (60, 40)).save(name, **tags)
    if name == "late.png":  # behind the pixels, as ImageMagick writes it
        content = Path(name).read_bytes()
        tag, pixels, end = (content.index(chunk) - 4 for chunk in (b"eXIf", b"IDAT", b"IEND"))
        parts = content[:tag], content[pixels:end], content[tag:pixels], content[end:]
        Path(name).write_bytes(b"".join(parts))
    assert upright_size(name) == read_picture(name).shape[1::-1] == (40, 60)
