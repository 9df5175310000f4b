"""Writing one small data set of boxes in each of the three formats."""

import json

import numpy as np
from PIL import Image, ImageDraw

CLASSES = ["7", "red $box", "蓝"]
SIZE = (120, 80)


def examples(count, seed=0):
    """(stem, picture, [(class, x1, y1, x2, y2)])"""
    random = np.random.default_rng(seed)
    for number in range(count):
        picture, objects = Image.new("RGB", SIZE, "white"), []
        for half in range(2):
            label, (x, y) = int(random.integers(3)), random.integers(2, 20, 2).tolist()
            x, (w, h) = x + 60 * half, random.integers(24, 40, 2).tolist()
            ImageDraw.Draw(picture).rectangle(
                [x, y, x + w - 1, y + h - 1], ["green", "red", "blue"][label]
            )
            objects.append((label, x, y, x + w, y + h))
        yield f"slide {number}.v1", picture, objects


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, "utf-8")


def voc_object(name, box, extra=""):
    tags = "".join(
        f"<{t}>{x}</{t}>" for t, x in zip(("xmin", "ymin", "xmax", "ymax"), box, strict=True)
    )
    return f"<object><name>{name}</name>{extra}<bndbox>{tags}</bndbox></object>"


def write_dataset(form, pictures, labels, count=4, seed=0):
    pictures.mkdir(parents=True, exist_ok=True)
    coco = {"images": [], "annotations": []}
    coco["categories"] = [{"id": 10 - 3 * k, "name": name} for k, name in enumerate(CLASSES)]
    for number, (stem, picture, objects) in enumerate(examples(count, seed)):
        picture.save(pictures / f"{stem}.PNG")
        if form == "voc":
            body = "".join(voc_object(CLASSES[label], box) for label, *box in objects)
            write(
                labels / f"{stem}.xml",
                f"<annotation><filename>old.jpg</filename>{body}</annotation>",
            )
        elif form == "yolo":
            rows = [
                f"{label} {(x1 + x2) / 240} {(y1 + y2) / 160} {(x2 - x1) / 120} {(y2 - y1) / 80}"
                for label, x1, y1, x2, y2 in objects
            ]
            write(labels / f"{stem}.txt", "\n".join(rows))
            write(labels / "classes.txt", "\n".join(CLASSES))
        coco["images"].append(
            {"id": 7 * number, "file_name": f"a\\{stem}.PNG", "width": -1, "height": -1}
        )
        coco["annotations"] += [
            {"image_id": str(7 * number), "category_id": 10 - 3 * k, "bbox": [x, y, x2 - x, y2 - y]}
            for k, x, y, x2, y2 in objects
        ]
    if form == "coco":
        write(labels / "instances.json", json.dumps(coco))
