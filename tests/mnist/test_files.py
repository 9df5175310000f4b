import gzip
import hashlib
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from paddle_course import CourseError, mnist, paddle
from paddle_course.data import streams
from paddle_course.data.digits import mnist_files
from paddle_course.data.digits.mnist_files import read_mnist

FILE = Path("手写 digits.JSON.GZ")


def assert_same(found, *parts):
    for got, expected in zip(vars(found).values(), parts, strict=True):
        np.testing.assert_array_equal(got.images, expected.images, strict=True)
        np.testing.assert_array_equal(got.labels, expected.labels, strict=True)


@pytest.fixture
def parts(digits):
    return digits[:50], digits[50:60], digits[60:67]


def as_json(parts, pixels=lambda x: x.reshape(-1, 784) / 255, labels=lambda y: y):
    return json.dumps([[pixels(p.images).tolist(), labels(p.labels).tolist()] for p in parts])


def test_the_bundled_data_is_mnist():
    data = read_mnist()
    assert [len(part) for part in vars(data).values()] == [50_000, 10_000, 10_000]
    header = bytes.fromhex("00000803 00002710 0000001c 0000001c")
    digest = hashlib.md5(header + data.eval.images.tobytes()).hexdigest()
    assert digest == "2646ac647ad5339dbf082846283269ea"  # t10k-images-idx3-ubyte


@pytest.mark.parametrize("pack", [gzip.compress, bytes, lambda text: b"\xef\xbb\xbf" + text])
@pytest.mark.parametrize(
    "form",
    [
        {},
        {"pixels": lambda x: x},
        {"pixels": lambda x: x[:, None] / 255},
        {"pixels": lambda x: x.reshape(-1, 784) * 1.0, "labels": lambda y: y * 1.0},
        {"labels": lambda y: y[:, None]},
    ],
)
def test_every_form_of_json(parts, form, pack):
    FILE.write_bytes(pack(as_json(parts, **form).encode()))
    assert_same(read_mnist(FILE), *parts)


@pytest.mark.parametrize("zipped", [True, False])
def test_idx_files(digits, parts, write_idx, zipped):
    folder = write_idx(Path("数据 1"), digits[:60], parts[2], zipped)
    (folder / "._train-images-idx3-ubyte").write_text("macOS")
    assert_same(read_mnist(folder), *parts)
    assert_same(read_mnist(next(folder.glob("train-images*"))), *parts)


def test_validation_takes_no_class_away_from_sorted_files(digits, write_idx):
    by_class = digits[np.argsort(digits.labels[:300])]
    assert len(set(read_mnist(write_idx(Path("data"), by_class, digits[:5])).train.labels)) == 10


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda p: gzip.compress(as_json(p).encode())[:-500], "cut off"),
        (lambda p: as_json(p).encode()[:-500], "truncated"),
        (lambda p: b"\n<!DOCTYPE html><title>404</title>", "HTML page"),
        (lambda p: b"", "empty"),
        (lambda p: as_json(p[:2]).encode(), "train, valid and eval"),
        (lambda p: b"[[[" + b"[" * 100_000, "train, valid and eval"),
        (lambda p: as_json(p, labels=lambda y: y[1:]).encode(), "50 images but 49 labels"),
        (lambda p: as_json(p, labels=lambda y: y + 0.5).encode(), "not a class number"),
        (lambda p: as_json(p, labels=lambda y: y + 1).encode(), "digits are 0-9"),
        (lambda p: as_json(p, pixels=lambda x: x[:, 1:]).encode(), "image 1 is not 784"),
        (lambda p: as_json(p, pixels=lambda x: x / 127.5 - 1).encode(), "from -1 to 1"),
    ],
)
def test_damaged_json_names_the_cause(parts, damage, message):
    FILE.write_bytes(damage(parts))
    with pytest.raises(CourseError, match=message):
        mnist.load_data("train", FILE)


def test_damaged_idx_names_the_cause(digits, write_idx):
    folder = write_idx(Path("data"), digits[:60], digits[:7], zipped=False)
    labels = folder / "train-labels-idx1-ubyte"
    for content, message in [
        ((folder / "t10k-labels-idx1-ubyte").read_bytes(), "60 images but 7 labels"),
        (labels.read_bytes()[:-1], "cut off"),
        (b"\0\0\x08\x03" + b"\xff" * 12, "header promises"),
        (b"hello", "not an IDX file"),
    ]:
        labels.write_bytes(content)
        with pytest.raises(CourseError, match=message):
            read_mnist(folder)
    labels.unlink()
    with pytest.raises(CourseError, match="no train-labels-idx1-ubyte"):
        read_mnist(folder)


def write_csv(path, examples, header=True, arrange=np.column_stack, **options):
    rows = arrange([examples.labels, examples.images.reshape(-1, 784)])
    names = arrange([["label"], [[f"pixel{k}" for k in range(784)]]])[0]
    pd.DataFrame(rows).to_csv(path, header=header and list(names), **{"index": False} | options)
    return path


def label_last(columns):
    return np.column_stack(columns[::-1])


@pytest.mark.parametrize(
    "form",
    [
        {},
        {"header": False},
        {"index": True},
        {"arrange": label_last},
        {"arrange": label_last, "header": False},
        {"sep": ";", "encoding": "utf-8-sig", "lineterminator": "\r\n"},
        {"compression": "gzip"},
    ],
)
def test_every_form_of_csv(digits, parts, form):
    Path("数据").mkdir()
    write_csv("数据/mnist_train.CSV", digits[:60], **form)
    write_csv("数据/mnist_test.csv", parts[2], **form)
    assert_same(read_mnist("数据"), *parts)


def test_one_csv_is_split_by_content(digits):
    def sets(name, examples):
        parts = vars(read_mnist(write_csv(name, examples))).values()
        return [set(zip(map(bytes, part.images), part.labels, strict=True)) for part in parts]

    first = sets("digits.txt", digits[:70])
    assert set.union(*first) == {(bytes(digits.images[k]), digits.labels[k]) for k in range(70)}
    assert len(first[0]) > 40 and first[1] and first[2]
    later = sets("more.csv", digits[np.r_[99:-1:-1, :30]])  # reversed, grown, and with copies
    assert sum(map(len, later)) == 100
    assert all(map(set.issubset, first, later))


def test_a_csv_named_test_is_tested_whole_and_never_trained_on(digits):
    write_csv("mnist_test.csv", digits[:30])
    assert mnist.evaluate(data="mnist_test.csv").confusion.sum() == 30
    with pytest.raises(CourseError, match="no pictures in its train part"):
        mnist.train(data="mnist_test.csv")


def test_kaggles_folder_has_no_test_labels(digits):
    write_csv("train.csv", digits[:40])
    write_csv("test.csv", digits[40:50], arrange=lambda columns: np.array(columns[1]))
    assert_same(read_mnist("."), *vars(read_mnist("train.csv")).values())
    with pytest.raises(CourseError, match="no labels"):
        read_mnist("test.csv")


def test_damaged_csv_names_the_cause(digits):
    text = Path(write_csv("train.csv", digits[:9])).read_text()
    for content, message in [
        (text[:-100], "line 10"),
        (text[:-2] + "\n", "line 10"),
        ("a,b\n1,2\n3,4\n", "no row has a label"),
        ("<html>404</html>", "HTML page"),
    ]:
        Path("train.csv").write_text(content)
        with pytest.raises(CourseError, match=message):
            read_mnist("train.csv")


def test_a_missing_file_names_the_bundled_data():
    with pytest.raises(CourseError, match=r"comes with the package.*export-json"):
        mnist.load_data("train", "work/mnist.json.gz")


def test_the_unpacked_size_is_limited(monkeypatch):
    monkeypatch.setattr(streams, "MAX_BYTES", 1000)
    FILE.write_bytes(gzip.compress(b" " * 2000))
    with pytest.raises(CourseError, match="limit"):
        read_mnist(FILE)


def test_load_data_yields_new_batches_of_100_each_epoch(small_mnist):
    loader = mnist.load_data("train", small_mnist)
    first, second = list(loader()), list(loader())
    assert [len(labels) for _, labels in first] == [100] * 12 + [50]
    images, labels = first[0]
    assert (images.shape, images.dtype, images.max()) == ((100, 1, 28, 28), np.float32, 1)
    assert (labels.shape, labels.dtype) == ((100, 1), np.int64)
    assert not np.array_equal(labels, second[0][1])
    train = read_mnist(small_mnist).train
    label_of = dict(zip(map(bytes, train.images), train.labels, strict=True))
    assert [[label_of[bytes(np.rint(x * 255).astype("u1"))]] for x in images] == labels.tolist()
    with pytest.raises(CourseError, match="mode"):
        mnist.load_data("test")


def test_norm_img_takes_arrays_and_tensors():
    images = np.full((2, 28, 28), 51, np.uint8)
    for result in (mnist.norm_img(images), mnist.norm_img(paddle.to_tensor(images)).numpy()):
        np.testing.assert_allclose(result, np.full((2, 1, 28, 28), 0.2), rtol=1e-6)


def test_written_json_is_the_courses(parts):
    mnist_files.write_json(mnist_files.Splits(*parts), FILE)
    for (images, labels), part in zip(
        json.loads(gzip.decompress(FILE.read_bytes())), parts, strict=True
    ):
        np.testing.assert_allclose(images, part.images.reshape(-1, 784) / 255, atol=1e-6)
        assert labels == part.labels.tolist()


@pytest.mark.slow
def test_the_full_file_there_and_back(cli):
    assert cli("mnist", "export-json", FILE).code == 0
    assert "--overwrite" in cli("mnist", "export-json", FILE).err
    assert_same(read_mnist(FILE), *vars(read_mnist()).values())
