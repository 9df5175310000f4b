"""Every way to say which class a picture has gives the same classes and the same splits."""

import warnings
from pathlib import Path

import pytest
from labelled import write

from paddle_course import CourseError
from paddle_course.data.pictures.folders import read_classes

pytestmark = pytest.mark.filterwarnings("ignore")
# (number, class, split)
PETS = [(k, ["cat", "big dog"][k % 2], "train" if k < 8 else "valid") for k in range(12)]


def touch(*names):
    for name in names:
        write(Path("d", name), "")


def pets(pattern):
    touch(*(pattern.format(k=k, name=name, split=split) for k, name, split in PETS))


def listed(file, row, header="", split=None, encoding="utf-8"):
    rows = [
        row.format(k=k, name=name, split=own, n=k % 2, m=1 - k % 2, n1=k % 2 + 1)
        for k, name, own in PETS
        if split in (None, own)
    ]
    Path("d", file).write_text(header + "\n".join(rows) + "\n", encoding)


def read(**options):
    folder = read_classes("d", **options)
    numbers = [int("".join(filter(str.isdigit, file.stem))) for file in folder.files]
    return sorted(zip(numbers, folder.labels, folder.splits, strict=True))


UNSPLIT = [(k, name, None) for k, name, _ in PETS]


@pytest.mark.parametrize(
    "pattern",
    [
        "{split}/{name}/{k}.jpg",
        "{name}/{split}/{k}.JPG",
        "archive/data/{split}/{name}/more/{k}.png",
        "seg_{split}/seg_{split}/{name}/{k}.jpg",
        "{split}/{name}.{k}.jpg",
        "pets_12_{split}/{name}_{k}.jpg",
        "{split}/{split}/{name} ({k}).jpg",
    ],
)
def test_folders_and_file_names(pattern):
    pets(pattern)
    assert read() == PETS


@pytest.mark.parametrize("pattern", ["{name}/{k}.jpg", "{name}{k}.jpg", "images/{name}-{k}.jpg"])
def test_without_splits(pattern):
    pets(pattern)
    assert read() == UNSPLIT


@pytest.mark.parametrize("extra", ["test/90.jpg", "test/unknown/90.jpg", "predict/90.jpg"])
def test_pictures_without_a_class_are_counted_and_are_no_class(extra):
    pets("{split}/{name}/{k}.jpg")
    touch(extra)
    with pytest.warns(UserWarning, match="without a class: 1, such as .*90.jpg"):
        assert read() == PETS


def test_a_test_folder_beside_the_classes_is_no_class():
    pets("{name}/{k}.jpg")
    touch("test/90.jpg")
    assert read() == UNSPLIT


@pytest.mark.parametrize(
    "classes",
    [["bus", "car", "train"], ["car", "train"], ["invalid", "valid"], ["beaker", "test tube"]],
)
def test_classes_that_sound_like_splits(classes):
    touch(*(f"{name}/{k}.jpg" for name in classes for k in range(2)))
    folder = read_classes("d")
    assert (folder.classes, set(folder.splits)) == (classes, {None})


@pytest.mark.parametrize(
    "names",
    [
        ["train/1.jpg", "train/2.jpg", "test/3.jpg"],
        [f"{camera}_{k}.jpg" for camera in ("IMG", "DSC") for k in range(5)],
        [f"{split}/{split}{k}.jpg" for split in ("train", "test") for k in range(5)],
    ],
)
def test_neither_splits_nor_cameras_become_classes(names):
    touch(*names)
    with pytest.raises(CourseError, match="no classes"):
        read()


@pytest.mark.parametrize(
    ("row", "names"),
    [
        ("jpg/{k}.jpg {n}", "cat\nbig dog"),
        ("jpg\\{k}.jpg\t{n}", "0 cat\r\n1 big dog\r\n"),
        ("/home/aistudio/my data/jpg/{k}.jpg {n1}", "cat\nbig dog"),
        ("./jpg/{k}.jpg,{name}", ""),
        ("{k} {name}", ""),
    ],
)
def test_paddles_lists(row, names):
    pets("jpg/{k}.jpg")
    write(Path("d/labels.txt"), names)
    listed("train_list.txt", row, split="train")
    listed("validate_list.txt", row, split="valid")
    assert read() == PETS


def test_lists_split_folders_of_classes_whose_files_share_names():
    touch(*(f"{name}/{k}.jpg" for name in ("cat", "dog") for k in (1, 2)), "cat/3.jpg")
    write(Path("d/train.txt"), "cat/1.jpg 1\ndog/2.jpg 0\ncat/3.jpg 1\n")
    write(Path("d/val.txt"), "cat/2.jpg 1\ndog/1.jpg 0\ndog/3.jpg 0\n")  # there is no dog/3.jpg
    with pytest.warns(UserWarning, match="name no picture: 1, such as dog/3.jpg"):
        assert read() == [
            *((1, "cat", "train"), (1, "dog", "valid"), (2, "cat", "valid")),
            *((2, "dog", "train"), (3, "cat", "train")),
        ]


@pytest.mark.parametrize(
    ("header", "row", "encoding"),
    [
        ("filename,label,split\n", "{k}.jpg,{name},{split}", "utf-8-sig"),
        ("Date;2024-01-02;\nBy;Ann;\n\nid;breed;set\n", "{k};{name};{split}", "utf-16"),
        (
            "My pets\n\n,class_id,class_name,path,use\n",
            '{k},{n},{name},"a/{k}.jpg",{split}',
            "utf-8",
        ),
        ("图片\t类别\t用途\n", "{k}.jpg\t{name}\t{split}", "gb18030"),
        ("filename, cat, big dog, set\n", "{k}.jpg, {m}, {n}, {split}", "utf-8"),
        ("", "{k}.jpg,{name},{split}", "utf-8"),
    ],
)
def test_tables(header, row, encoding):
    touch(*(f"part{k // 6}/{k}.jpg" if "label" in header else f"{k}.jpg" for k in range(12)))
    listed("labels.csv", row, header, encoding=encoding)
    listed("sample_submission.csv", "{k}.jpg,cat", "id,label\n")
    assert read() == PETS


@pytest.mark.filterwarnings("error")
def test_training_labels_in_file_names_and_validation_labels_in_a_table(capsys):
    touch(*(f"train/{name}_{k}.jpg" if k < 8 else f"valid/{k}.jpg" for k, name, _ in PETS))
    listed("valid.csv", "{k}.jpg,{name}", "filename,label\n", split="valid")
    assert read() == PETS
    assert "read from the file names" in capsys.readouterr().err


def test_the_encoding_can_be_named():
    touch("1.jpg", "2.jpg")
    Path("d/labels.csv").write_text("1.jpg,кот\n2.jpg,пёс\n", "cp1251")
    assert read(encoding="cp1251") == [(1, "кот", None), (2, "пёс", None)]


def test_other_files_beside_folders_of_classes_change_nothing():
    pets("{name}/{k}.jpg")
    listed("credits.csv", "{k}.jpg,Ann", "file,photographer\n")
    listed("answers.csv", "{k}.jpg,cat,0.5", "file,label,confidence\n")
    write(Path("d/README.txt"), "1 of 2 parts\nSee 3.jpg\nand so on\n")
    Path("d/junk.csv").write_bytes(bytes(range(256)) * 9)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert read() == UNSPLIT


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,age,sex\n1.jpg,5,f\n2.jpg,5,f", "which of the columns age, sex"),
        ("1.jpg,cat\n1.jpg,dog\n2.jpg,cat", "has the labels cat and dog"),
        ("1.jpg,0\n2.jpg,7", "names 2 classes, but the lists use class 7"),
    ],
)
def test_unclear_labels_are_refused(text, message):
    touch("1.jpg", "2.jpg")
    write(Path("d/classes.txt"), "cat\ndog")
    write(Path("d/labels.csv"), text)
    with pytest.raises(CourseError, match=message):
        read()


def test_lists_that_end_in_list():
    pets("img/{k}.jpg")
    listed("train.list", "img/{k}.jpg\t{name}", split="train")
    listed("val.list", "img/{k}.jpg\t{name}", split="valid")
    assert read() == PETS


def test_folders_that_only_hold_a_share_are_no_classes():
    touch(*(f"images_part_{k // 6}/{k}.jpg" for k in range(12)))
    listed("metadata.csv", "{k},{name}", "image_id,breed\n")
    assert read() == UNSPLIT


@pytest.mark.parametrize(
    ("file", "row", "header"),
    [
        ("val.csv", "{k}.jpg,{name}", "file,species\n"),
        ("val_annotations.txt", "{k}.jpg\t{name}\t7", ""),
    ],
)
def test_class_folders_train_and_a_list_labels_the_rest(file, row, header):
    touch(*(f"train/{name}/{k}.jpg" if k < 8 else f"val/images/{k}.jpg" for k, name, _ in PETS))
    listed(file, row, header, "valid")
    assert read() == PETS


def test_row_numbers_are_not_taken_for_the_pictures_ids():
    pets("{k}.jpg")
    rows = [f"{row},{k},{name}" for row, (k, name, _) in enumerate(PETS[::-1])]
    write(Path("d/labels.csv"), "\n".join([",id,label", *rows]))
    assert read() == UNSPLIT


def test_nan_is_no_class():
    pets("{k}.jpg")
    touch("20.jpg", "21.jpg")
    listed("labels.csv", "{k}.jpg,{name}", "file,label\n20.jpg,nan\n21.jpg,NA\n")
    assert read() == UNSPLIT


def test_masks_are_no_examples():
    pets("{name}/images/{k}.png")
    pets("{name}/masks/{k}.png")
    assert read() == UNSPLIT
