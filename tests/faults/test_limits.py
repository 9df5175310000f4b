"""Past a limit, a real process with 4 GB of memory refuses in seconds."""

import bz2
import gzip
import json
import lzma
import shutil
import struct
import subprocess
import sys
import zipfile
import zlib
from dataclasses import replace
from pathlib import Path

import openpyxl
import pytest
from PIL import Image

from paddle_course.runs.model_file import SavedModel

resource = pytest.importorskip("resource")
pytestmark = pytest.mark.slow
DEEP = 200_000


def refusal(*arguments):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (4 << 30, 4 << 30))
        resource.setrlimit(resource.RLIMIT_CPU, (30, 30))

    command = [sys.executable, "-m", "paddle_course", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, preexec_fn=cap, timeout=300)
    assert (done.returncode, "Traceback" in done.stderr) == (2, False), done.stderr[-2000:]
    return done.stderr


def bomb(line, packer=gzip):
    """20 GiB of one line. Packed pieces that follow each other are one stream."""
    piece = packer.compress(line * ((16 << 20) // len(line)))
    Path("bomb").write_bytes(piece * 1280)
    return "bomb"


def labelled(name, text):
    Path("data").mkdir()
    Image.new("RGB", (64, 64)).save("data/a.png")
    Path("data/a.txt").write_text("0 0.5 0.5 0.2 0.2")
    Path("data", name).write_text(text)
    return "data"


@pytest.mark.parametrize("name", ["mnist", "classify", "yolo"])
def test_pixels(name, models):
    Image.new("1", (8, 8)).save("huge.png")
    content = bytearray(Path("huge.png").read_bytes())
    content[16:24] = struct.pack(">II", 60_000, 60_000)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    Path("huge.png").write_bytes(content)
    assert "megapixels" in refusal(name, "infer", "huge.png", "--model", models[name])


@pytest.mark.parametrize(
    ("command", "line", "packer"),
    [
        ("housing train --data", b"1,2\n", gzip),
        ("linear train --data", b"1,2,", gzip),
        ("mnist train --data", b"[", lzma),
        ("classify train --data", b"\0", gzip),
        ("word2vec train --data", b"a b ", bz2),
        ("word2vec infer a --model", b"a 1 2\n", gzip),
    ],
)
def test_unpacked_size(command, line, packer):
    assert "limit" in refusal(*command.split(), bomb(line, packer))


def test_a_few_wide_rows_and_many_blank_ones():
    Path("table.csv").write_text(("1," * 999 + "1\n") * 5 + "\n" * 5_000_000)
    assert "limit of 250,000,000 cells" in refusal("housing", "train", "--data", "table.csv")


def test_a_workbook_with_a_cell_in_its_far_corner():
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save("far.xlsx")
    assert "1,048,576 rows of 16,384" in refusal("housing", "train", "--data", "far.xlsx")


def test_a_workbook_that_unpacks_too_far():
    openpyxl.Workbook().save("bomb.xlsx")
    book = zipfile.ZipFile("bomb.xlsx", "a", zipfile.ZIP_DEFLATED, compresslevel=1)
    with book, book.open("xl/sharedStrings2.xml", "w") as part:
        part.writelines([b" " * (1 << 20)] * 1100)
    assert "limit" in refusal("housing", "train", "--data", "bomb.xlsx")


def test_sizes_that_a_header_claims(lessons):
    data = shutil.copytree(lessons["mnist"].data, Path("idx"))
    (data / "train-images-idx3-ubyte.gz").write_bytes(struct.pack(">2xBB3I", 8, 3, 2**31, 28, 28))
    assert "header promises" in refusal("mnist", "train", "--data", data)
    Path("vectors").write_bytes(b"999999999999 3\nword 1 2 3\n")
    assert "cut off" in refusal("word2vec", "infer", "word", "--model", "vectors")
    Path("model").write_bytes(struct.pack("<Q", 2**60) + b'{"a":1}')
    assert "damaged" in refusal("mnist", "eval", "--model", "model")
    with Path("huge.weights").open("wb") as file:
        file.write(struct.pack("<3iq", 0, 2, 0, 0))
        file.truncate(248_007_048 + 4 * 5385 * 300_000)
    assert "another network" in refusal("yolo", "import", "huge.weights")


@pytest.mark.parametrize(
    ("name", "claim"),
    [
        ("classify", {"preparation": {"side": 100_000, "channels": 3}}),
        ("classify", {"preparation": {"side": 16, "channels": 10**9}}),
        ("yolo", {"shape": [320_000, 320_000]}),
        ("word2vec", {"dim": 10**10}),
    ],
)
def test_sizes_that_a_model_claims(name, claim, lessons, models):
    saved = SavedModel.read(models[name] / "model.safetensors", name)
    replace(saved, details=saved.details | claim).write(Path("model"))
    message = refusal(name, "infer", lessons[name].question, "--model", "model")
    assert "header is damaged" in message or "do not fit" in message


def test_nested_json_and_folders():
    Path("deep.json").write_text("[" * DEEP + "]" * DEEP)
    assert "deep.json" in refusal("mnist", "train", "--data", "deep.json")
    header = json.dumps({"__metadata__": {"paddle_course": "[" * DEEP}}).encode()
    Path("model").write_bytes(struct.pack("<Q", len(header)) + header)
    assert "not saved by" in refusal("mnist", "eval", "--model", "model")
    Path("deep", *"a" * 60).mkdir(parents=True)
    for name in ("classify", "yolo", "word2vec"):
        assert "limit of 50 deep" in refusal(name, "train", "--data", "deep")


LAUGHS = "".join(f'<!ENTITY e{k + 1} "{f"&e{k};" * 10}">' for k in range(10))
ALIASES = "".join(f"a{k + 1}: &a{k + 1} [{f'*a{k},' * 10}]\n" for k in range(10))
LABELS = {
    "entities": ("a.xml", f'<!DOCTYPE a [<!ENTITY e0 "ha">{LAUGHS}]><a>&e10;</a>', "entities"),
    "outside": ("a.xml", '<!DOCTYPE a [<!ENTITY e SYSTEM "a.txt">]><a>&e;</a>', "entities"),
    "deep xml": ("a.xml", "<a>" * DEEP + "</a>" * DEEP, "no usable box"),
    "large xml": ("a.xml", " " * (17 << 20), "limit of 16 MiB"),
    "deep json": ("a.json", '{"images":[],"other":' + "[" * DEEP + "]" * DEEP + "}", "a.json"),
    "deep yaml": ("data.yaml", "names: " + "[" * DEEP, "data.yaml"),
    "aliases": ("data.yaml", f"a0: &a0 ha\n{ALIASES}names: *a10", "should list"),
}


@pytest.mark.parametrize("kind", LABELS)
def test_labels(kind):
    name, text, message = LABELS[kind]
    assert message in refusal("yolo", "check", "--data", labelled(name, text))


def test_a_batch_that_does_not_fit_in_memory():
    assert "not enough memory" in refusal("mnist", "train", "--batch-size", 50_000)
