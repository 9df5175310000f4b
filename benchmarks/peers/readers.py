"""Each kind of file read the usual way, which expects it to be clean."""

import gzip
import json
from pathlib import Path

import numpy as np
import pandas as pd
from gensim.models import KeyedVectors
from gensim.models.word2vec import LineSentence
from peers.plain import read_idx, read_voc
from PIL import Image
from pycocotools.coco import COCO


def read_table(name):
    pd.read_csv(name) if name.endswith(".csv") else pd.read_excel(name, engine="openpyxl")


def read_mnist(name):
    if Path(name).is_dir():
        read_idx(name, "train"), read_idx(name, "t10k")
    else:
        with gzip.open(name) as file:
            [np.array(images, np.float32) for images, _ in json.load(file)]


def read_classes(root):
    for path in Path(root).rglob("*.jpg"):
        np.asarray(Image.open(path).convert("RGB").resize((160, 120), Image.Resampling.BILINEAR))


def read_boxes(root):
    """The boxes, and the true size of each picture."""
    [Image.open(path).size for path in Path(root).rglob("*.jpg")]
    [read_voc(path) for path in Path(root).rglob("*.xml")]
    [np.loadtxt(path, ndmin=2) for path in Path(root).rglob("*.txt")]
    for coco in map(COCO, Path(root).glob("*.json")):
        [np.array([box["bbox"] for box in boxes]) for boxes in coco.imgToAnns.values()]


def read_words(name):
    numbers = {}
    np.array([numbers.setdefault(word, len(numbers)) for s in LineSentence(name) for word in s])


def read_vectors(name):
    KeyedVectors.load_word2vec_format(name, binary=name.endswith(".bin"))
