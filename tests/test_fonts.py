import warnings

import numpy as np
import pytest

from paddle_course import word2vec, yolo
from paddle_course.report import figures


def drawings(word):
    """Two ways to draw a user's word: with Matplotlib, and painted into a picture."""
    vectors = word2vec.WordVectors([word, "a"], np.eye(2, dtype="float32"))
    on_map = word2vec.word_map([word, "a"], vectors).figures()["map"]
    on_box = yolo.draw_boxes(np.zeros((64, 64, 3), np.uint8), [[9, 30, 50, 60]], [word])
    return on_map.png(), on_box.png()


@pytest.mark.filterwarnings("error::UserWarning")
def test_the_chinese_extra_brings_a_font():
    figures._warn_of_missing_letters.cache_clear()
    for cat, dog in zip(drawings("猫"), drawings("狗"), strict=True):
        assert cat != dog  # two empty boxes would be the same


def test_missing_letters_are_reported_once():
    figures._warn_of_missing_letters.cache_clear()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        for _ in range(2):
            drawings("\U0010fffd")  # no font has it
    (message,) = [str(warning.message) for warning in caught if warning.category is UserWarning]
    assert "pip install noto-cjk-sans-otc" in message
