"""Seeded properties: what is written is read back, and damage gives a result or a CourseError."""

import contextlib
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from gensim.models import KeyedVectors
from labelled import CLASSES, examples, write_dataset
from PIL import Image

from paddle_course import CourseError, housing, linear, word2vec
from paddle_course.data.boxes.dataset import read_dataset
from paddle_course.data.digits.mnist_files import Examples, read_mnist
from paddle_course.data.pictures.images import read_picture
from paddle_course.data.tables import cells
from paddle_course.data.tables.reading import read_table
from paddle_course.data.text.corpus import read_corpus
from paddle_course.data.text.vectors import WordVectors, read_vectors

pytestmark = pytest.mark.filterwarnings("ignore")
seeds = pytest.mark.parametrize("seed", range(5))
SPLINTERS = [
    *(mark.encode() for mark in "\0\n\r\t ,;:\"'<>&[]{}-+.=#%e0²٣é"),
    *(b"nan", b"1e999", b"9" * 30, b"null", b"[]", b"\xff", b"\xef\xbb\xbf", b"\n\n"),
]
WORDS = WordVectors(["a", "b", "c-d", "e"], np.eye(4, dtype=np.float32))


def damaged(content, random):
    for _ in range(random.integers(1, 4)):
        start = random.integers(len(content) + 1)
        end = start + random.choice([0, 1, 3, 20, len(content)], p=[0.3, 0.3, 0.2, 0.15, 0.05])
        splinter = SPLINTERS[random.integers(len(SPLINTERS))] * random.integers(3)
        content = content[:start] + splinter + content[end:]
    return content


def survives(path, read, rounds=150):
    """Some of the damage must be refused, some must be read, and none may raise anything else."""
    clean, rng, outcomes = path.read_bytes(), np.random.default_rng(0), set()
    read()
    for _ in range(rounds):
        path.write_bytes(content := damaged(clean, rng))
        try:
            read()
        except CourseError:
            outcomes.add("refused")
        else:
            outcomes.add("read" if content != clean else "undamaged")
    assert "refused" in outcomes
    assert "read" in outcomes or path.suffix == ".xlsx"  # a workbook has checksums


FILES = {
    "table.csv": (read_table, 'Flats\narea,"rooms",kind,y\n' + "7.5,2,a,1\n8,,b,2e3\n" * 3),
    "german.csv": (read_table, "a;b\n" + "1,5;1.200,5\n-2;3 %\n" * 3),
    "spaces.data": (read_table, " 1.0 2 3\n  4 5\n" * 5),
    "corpus.txt": (read_corpus, "It's a well-known 3.5 fact. 我们 学习\nÉté"),
    "vectors.txt": (read_vectors, "2 3\nthe 0.5 1 -2\nof 1e-3 0 4\n"),
    "glove.txt": (read_vectors, "the 0.5 1 -2\nof 1e-3 0 4\n"),
    "vectors.bin": (read_vectors, "2 2\nthe \0\0\0?\0\0\0@\nof \0\0\0@\0\0\0?\n"),
    "tests.txt": (lambda path: word2vec.evaluate(WORDS, path), "a,b,1\na\te\t2,5\n: s\na b e c-d"),
    "mnist.json": (read_mnist, json.dumps([[[[1] * 784], [3]]] * 3)),
}


@pytest.mark.parametrize("name", FILES)
def test_damaged_text(name):
    read, text = FILES[name]
    Path(name).write_text(text, "utf-8")
    survives(Path(name), lambda: read(Path(name)))


@pytest.mark.parametrize(
    ("form", "name"),
    [
        ("voc", "slide 0.v1.xml"),
        ("coco", "instances.json"),
        ("yolo", "slide 0.v1.txt"),
        ("yolo", "data.yaml"),
    ],
)
def test_damaged_labels(form, name):
    write_dataset(form, Path("data"), Path("data"), count=1)
    Path("data/data.yaml").write_text("path: .\nnames:\n  0: a\n  1: b\n  2: c")

    def read():
        for picture in read_dataset("data").pictures:
            assert ((picture.boxes >= 0) & (picture.boxes <= picture.size * 2)).all()

    survives(Path("data", name), read)


@pytest.mark.parametrize("kind", ["png", "jpeg", "tiff", "webp", "gif", "bmp", "ppm", "xlsx"])
def test_damaged_binary_files(kind):
    path, read = Path(f"file.{kind}"), read_table if kind == "xlsx" else read_picture
    if kind == "xlsx":
        pd.DataFrame({"a": [1, 2], "b": [3, 4]}).to_excel(path, index=False)
    else:
        Image.linear_gradient("L").resize((9, 7)).save(path)
    survives(path, lambda: read(path), rounds=80)


def test_damaged_idx(digits, write_idx):
    folder = write_idx(Path("idx"), digits[:6], digits[:2], zipped=False)
    survives(folder / "t10k-labels-idx1-ubyte", lambda: read_mnist(folder))


def test_typed_rows_and_queries(models):
    rng = np.random.default_rng(0)
    line = linear.train(epochs=1)
    for clean, ask in (
        (b"1.5,-2", lambda text: housing.infer([text], model=models["housing"])),
        (b"x1=1,x2=2", lambda text: linear.infer(text, model=line)),
        (b"a - c-d + e", lambda text: word2vec.infer([text], WORDS)),
    ):
        answered = set()
        for text in [clean, *(damaged(clean, rng) for _ in range(100))]:
            with contextlib.suppress(CourseError):
                answer = json.dumps(ask(text.decode(errors="ignore")).to_json(), allow_nan=False)
                if '"error":' not in answer:
                    answered.add(text)
        assert clean in answered
        assert 3 < len(answered) < 90


def test_damage_to_one_row_of_a_table_changes_no_other():
    rng = np.random.default_rng(0)
    values = rng.uniform(1, 99, (21, 3)).round(2)
    lines = [b"a,b,c", *(",".join(map(str, row)).encode() for row in values)]
    others, read = np.delete(values, 10, axis=0).tolist(), 0
    for _ in range(200):
        Path("table.csv").write_bytes(
            b"\n".join([*lines[:11], damaged(lines[11], rng), *lines[12:]])
        )
        with contextlib.suppress(CourseError):
            columns = read_table("table.csv").columns.values()
            rows = np.column_stack([column.numbers() for column in columns]).tolist()
            assert rows[:10] + rows[-10:] == others
            read += 1
    assert 50 < read < 190


@seeds
def test_numbers_as_python_formats_them(seed):
    random = np.random.default_rng(seed)
    for value in random.normal(size=100) * 10.0 ** random.integers(-2, 9, 100):
        for form in ("{:.2f}", "{:,.2f}", "{:+.2f}", "${:,.2f}", " {:.12e} "):
            text = form.format(value := round(value, 2))
            assert cells.number(text, ".") == pytest.approx(value)
            assert cells.number(text.translate(str.maketrans(".,", ",.")), ",") == pytest.approx(
                value
            )


@seeds
@pytest.mark.parametrize("form", ["voc", "coco", "yolo"])
def test_boxes_come_back(form, seed):
    write_dataset(form, Path("data/images"), Path("data/labels"), count=3, seed=seed)
    for picture, (*_, objects) in zip(
        read_dataset("data").pictures, examples(3, seed), strict=True
    ):
        assert picture.names == [CLASSES[label] for label, *_ in objects]
        np.testing.assert_allclose(picture.boxes, [box for _, *box in objects], atol=1e-6)


@seeds
@pytest.mark.parametrize("is_binary", [False, True])
def test_gensims_vectors_come_back(is_binary, seed):
    random = np.random.default_rng(seed)
    count, dim = random.integers(2, 40, 2).tolist()
    words = ["".join(random.choice([*"aé猫1.-\u3000"], 3)) + str(k) for k in range(count)]
    theirs = KeyedVectors(dim)
    theirs.add_vectors(words, random.normal(size=(count, dim)))
    theirs.save_word2vec_format("vectors", binary=is_binary)
    ours = read_vectors(Path("vectors"))
    assert ours.words == words
    np.testing.assert_array_equal(ours.table, theirs.vectors)


@seeds
def test_digits_come_back(seed, write_idx):
    random = np.random.default_rng(seed)
    count = random.integers(1, 9)
    part = Examples(random.integers(256, size=(count, 28, 28)), random.integers(10, size=count))
    pixels = part.images.reshape(count, *[(784,), (28, 28)][seed % 2]) / [1, 255][seed // 3]
    Path("mnist.json").write_text(json.dumps([[pixels.tolist(), part.labels.tolist()]] * 3))
    for source in ("mnist.json", write_idx(Path("idx"), part, part, zipped=seed % 2)):
        read = read_mnist(source).eval
        np.testing.assert_array_equal(read.images, part.images)
        np.testing.assert_array_equal(read.labels, part.labels)
