"""Plain readers that several peers use."""

import gzip
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from PIL import Image


def read_idx(folder, part):
    """Images [N,1,28,28] uint8, and labels [N]."""
    images, labels = (
        np.frombuffer(gzip.decompress(Path(folder, name).read_bytes()), np.uint8, offset=start)
        for name, start in (
            (f"{part}-images-idx3-ubyte.gz", 16),
            (f"{part}-labels-idx1-ubyte.gz", 8),
        )
    )
    return images.reshape(-1, 1, 28, 28), labels.astype(np.int64)


def read_voc(path):
    """The names, and xyxy boxes."""
    objects = ElementTree.parse(path).findall("object")
    boxes = [[float(corner.text) for corner in element.find("bndbox")] for element in objects]
    return [element.findtext("name") for element in objects], np.array(boxes)


def read_pictures(paths, side, mode):
    """[N,C,side,side] uint8."""
    resized = [Image.open(path).convert(mode).resize((side, side)) for path in paths]
    return np.array([np.atleast_3d(picture) for picture in resized]).transpose(0, 3, 1, 2)


def photos(folder):
    return sorted(Path(folder).rglob("*.jpg"))
