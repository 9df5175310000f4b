"""Our readers, under the names that peers/readers.py gives to the plain ones."""

from pathlib import Path

from paddle_course.data.boxes.dataset import read_dataset as read_boxes
from paddle_course.data.digits.mnist_files import read_mnist
from paddle_course.data.pictures import folders
from paddle_course.data.pictures.reading import read_each
from paddle_course.data.tables.reading import read_table
from paddle_course.data.text import vectors
from paddle_course.data.text.corpus import read_corpus as read_words

__all__ = ["read_boxes", "read_classes", "read_mnist", "read_table", "read_vectors", "read_words"]


def read_classes(root: str) -> None:
    read_each(folders.read_classes(root).files, lambda index, picture: None, longest_side=160)


def read_vectors(name: str) -> None:
    vectors.read_vectors(Path(name))
