"""Inputs for wide.py, made up from a seed. Each function writes one, once, and returns its name."""

import gzip
import json
import struct
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from PIL import Image, ImageDraw

from paddle_course.data.digits.mnist_files import Splits, read_mnist, write_json
from paddle_course.data.text.vectors import WordVectors, write_vectors
from paddle_course.files import BUNDLED

random = np.random.default_rng(2027)
SHAPES = ["ellipse", "rectangle", "pieslice"]


@cache
def table(rows: int, columns: int, suffix: str = "csv") -> str:
    """Correlated columns of very different sizes. Tables of one width follow the same law."""
    law = np.random.default_rng(columns)
    x = random.normal(size=(rows, columns - 1)) @ law.normal(size=(columns - 1, columns - 1))
    y = x @ law.normal(size=columns - 1) + random.normal(size=rows)
    frame = pd.DataFrame(x * np.logspace(-1, 2, columns - 1)).add_prefix("x").assign(y=y).round(6)
    name = f"table-{rows}x{columns}.{suffix}"
    (frame.to_csv if suffix == "csv" else frame.to_excel)(name, index=False)
    return name


@cache
def idx(count: int) -> str:
    """MNIST's digits, drawn with replacement: `count` to train on, and a sixth of that to test."""
    folder, splits = Path(f"idx-{count}"), read_mnist()
    folder.mkdir()
    for name, part, size in (("train", splits.train, count), ("t10k", splits.eval, count // 6)):
        part = part[random.integers(len(part), size=size)]
        for kind, array in (("images-idx3", part.images), ("labels-idx1", part.labels)):
            header = struct.pack(f">2xBB{array.ndim}I", 8, array.ndim, *array.shape)
            content = gzip.compress(header + array.astype(np.uint8).tobytes(), compresslevel=1)
            (folder / f"{name}-{kind}-ubyte.gz").write_bytes(content)
    return str(folder)


@cache
def mnist_json(count: int) -> str:
    digits = read_mnist().train
    parts = (digits[random.integers(len(digits), size=count * k // 7)] for k in (5, 1, 1))
    write_json(Splits(*parts), Path(name := f"mnist-{count}.json.gz"))
    return name


@cache
def digit_photos(count: int) -> str:
    """Grainy JPEGs of 12 megapixels: links to the samples, enlarged."""
    folder = Path(f"digits-{count}")
    folder.mkdir()
    samples = sorted((BUNDLED / "samples").glob("*.jpg"))
    for number in range(count):
        (folder / f"{number}.jpg").hardlink_to(_enlarged(samples[number % len(samples)]))
    return str(folder)


@cache
def _enlarged(sample: Path) -> Path:
    large = np.asarray(Image.open(sample).resize((4000, 3000)))
    grain = random.normal(0, 3, (3000, 4000, 1))
    Image.fromarray((large + grain).clip(0, 255).astype(np.uint8)).save(sample.name, quality=92)
    return Path(sample.name)


def _photo(path: Path, labels: list[int]) -> list[list[int]]:
    """640x480, with a shape for each label on a cloudy ground. Returns their boxes."""
    clouds = random.integers(60, 200, (12, 16, 3), np.uint8)
    ground = cv2.resize(clouds, (640, 480)) + random.integers(12, size=(480, 640, 1), dtype="u1")
    picture, boxes = Image.fromarray(ground), []
    for label in labels:
        corner = random.integers([440, 280])
        boxes.append([*corner.tolist(), *(corner + random.integers(90, 200, 2)).tolist()])
        colour = tuple(random.choice([0, 255], 3).tolist())
        angles = (45, 315) if SHAPES[label] == "pieslice" else ()
        getattr(ImageDraw.Draw(picture), SHAPES[label])(boxes[-1], *angles, fill=colour)
    path.parent.mkdir(parents=True, exist_ok=True)
    picture.save(path, quality=90)
    return boxes


def _split(number: int) -> str:
    return "test" if number % 5 == 4 else "train"


@cache
def classes(count: int) -> str:
    """split/class/picture, with a fifth to test."""
    for number in range(count):
        label = number % len(SHAPES)
        _photo(Path(f"classes-{count}", _split(number), SHAPES[label], f"{number}.jpg"), [label])
    return f"classes-{count}"


@cache
def boxes(count: int, form: str = "voc", are_alike: bool = False) -> str:
    """split/picture, with three boxes each. Readers of labels need no different pictures."""
    root = Path(f"{form}-{count}{'-alike' * are_alike}")
    categories = [{"id": label, "name": name} for label, name in enumerate(SHAPES)]
    coco = {"images": [], "annotations": [], "categories": categories}
    for number in range(count):
        path = root / _split(number) / f"{number}.jpg"
        if number < 5 or not are_alike:
            labels = random.integers(len(SHAPES), size=3).tolist()
            objects, last = list(zip(labels, _photo(path, labels), strict=True)), path
        else:
            path.hardlink_to(last)
        voc, txt = "", ""
        coco["images"].append({"id": number, "file_name": f"{_split(number)}/{path.name}"})
        for label, (x1, y1, x2, y2) in objects:
            corners = f"<xmin>{x1}</xmin><ymin>{y1}</ymin><xmax>{x2}</xmax><ymax>{y2}</ymax>"
            voc += f"<object><name>{SHAPES[label]}</name><bndbox>{corners}</bndbox></object>"
            shares = np.divide([x1 + x2, y1 + y2, x2 - x1, y2 - y1], [1280, 960, 640, 480])
            txt += " ".join(map(str, [label, *shares.round(6)])) + "\n"
            entry = {"image_id": number, "category_id": label, "bbox": [x1, y1, x2 - x1, y2 - y1]}
            coco["annotations"].append(entry | {"id": len(coco["annotations"])})
        if form == "voc":
            path.with_suffix(".xml").write_text(f"<annotation>{voc}</annotation>")
        elif form == "txt":
            path.with_suffix(".txt").write_text(txt)
    if form == "coco":
        (root / "instances.json").write_text(json.dumps(coco))
    return str(root)


@cache
def video(frames: int) -> str:
    """1280x720 MPEG-4: the camera drifts over a photo of three shapes."""
    _photo(Path("scene.jpg"), [0, 1, 2])
    scene = cv2.resize(cv2.imread("scene.jpg"), (1480, 920))
    name = f"video-{frames}.mp4"
    writer = cv2.VideoWriter(name, cv2.VideoWriter.fourcc(*"mp4v"), 30, (1280, 720))
    for number in range(frames):
        shift = abs(number % 400 - 200)
        writer.write(scene[shift : shift + 720, shift : shift + 1280])
    writer.release()
    return name


def words(count: int) -> list[str]:
    """Those of the bundled word tests first, so that the tests can be put."""
    text = "".join(path.read_text() for path in sorted((BUNDLED / "word-tests").iterdir()))
    known = dict.fromkeys(word for word in text.lower().split() if word.isalpha())
    return [*known, *(f"w{number}" for number in range(count))][:count]


@cache
def corpus(tokens: int) -> str:
    """Lines of 25 words, whose frequencies follow Zipf's law."""
    vocabulary = np.array(words(int(40 * tokens**0.5)), object)  # Heaps' law
    shares = 1 / np.arange(3, len(vocabulary) + 3) ** 1.1
    lines = random.choice(vocabulary, (tokens // 25, 25), p=shares / shares.sum())
    Path(name := f"corpus-{tokens}.txt").write_text("\n".join(map(" ".join, lines)))
    return name


@cache
def vectors(count: int, suffix: str) -> str:
    path = Path(f"vectors-{count}.{suffix}")
    numbers = random.normal(0, 0.3, (count, 100)).astype("<f4")
    if suffix == "txt":
        write_vectors(WordVectors(words(count), numbers), path)
    else:
        rows = zip(words(count), numbers, strict=True)
        body = b"".join(b"%s %s\n" % (word.encode(), row.tobytes()) for word, row in rows)
        path.write_bytes(b"%d 100\n" % count + body)
    return str(path)
