"""No test figure includes a training picture, and none leaves out a new one."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from paddle_course import CourseError
from paddle_course.data.pictures.copies import find_copies, fingerprint, group_copies
from paddle_course.data.pictures.examples import decode_parts, decode_test
from paddle_course.data.pictures.folders import read_classes


class Thumbnail:
    side, channels, reading_side = 4, 3, 48

    def __call__(self, picture, name):
        return np.full((4, 4, 3), int(Path(name).stem.split("-")[-1]))  # its own number


def photo(seed, contrast=100):
    coarse = 128 + np.random.default_rng(seed).uniform(-contrast, contrast, (6, 6, 3))
    return Image.fromarray(coarse.astype(np.uint8)).resize((64, 48), Image.Resampling.BICUBIC)


def make(root, numbers, seed=0, name="{}.bmp", change=lambda image: image, **how):
    for number in numbers:
        folder = Path(root, "ab"[number % 2])
        folder.mkdir(parents=True, exist_ok=True)
        change(photo([seed, number])).save(folder / name.format(number), **how)
    return root


def numbers(examples):
    assert (examples.images[:, 0, 0, 0] % 2 == examples.labels).all()
    return sorted(examples.images[:, 0, 0, 0].tolist())


def split(root, seed=0, earlier=None):
    parts = decode_parts(read_classes(root), Thumbnail(), seed, earlier)
    return numbers(parts.train), numbers(parts.valid), numbers(parts.test), parts.set_aside


def evaluated(root, set_aside, trained_on=None):
    return numbers(decode_test(read_classes(root), ["a", "b"], Thumbnail(), set_aside, trained_on))


@pytest.mark.parametrize(("count", "sizes"), [(4, [2, 0, 2]), (40, [32, 0, 8]), (100, [72, 8, 20])])
def test_a_fifth_tests_and_a_tenth_of_the_rest_validates_unless_the_set_is_tiny(count, sizes):
    *parts, set_aside = split(make("d", range(count)))
    assert [len(part) for part in parts] == sizes
    assert sorted(number for part in parts for number in part) == list(range(count))
    assert evaluated("d", set_aside) == parts[2]
    assert ".bmp" not in str(set_aside)


def test_the_users_own_splits():
    make("d/train", range(50))
    make("d/val", range(50, 56))
    train, valid, test, _ = split("d")
    assert (sorted(train + valid), test) == (list(range(50)), list(range(50, 56)))
    assert 4 <= len(valid) <= 6
    make("d/test", range(56, 60))
    *parts, set_aside = split("d")
    assert parts == [list(range(50)), list(range(50, 56)), list(range(56, 60))]
    assert (evaluated("d", set_aside), evaluated("d/val", set_aside)) == (parts[2], parts[1])
    with pytest.raises(CourseError, match="trained on all"):
        evaluated("d/train", set_aside)


@pytest.mark.parametrize("seed", range(3))
def test_copies_stay_on_one_side(seed):
    make("d", range(40))
    make("d", range(40), name="copy-{}.jpg", change=lambda image: image.resize((128, 96)))
    train, valid, test, _ = map(set, split("d", seed))
    assert (len(test), len(train) + len(valid) + len(test)) == (8, 40)


def test_a_picture_in_the_users_train_and_test_only_tests():
    make("d/train", range(12))
    make("d/test", range(9, 15), name="other-{}.png")
    with pytest.warns(UserWarning, match="3 pictures, such as .* have copies in the test part"):
        assert split("d")[:3] == (list(range(9)), [], list(range(9, 15)))


def test_a_test_folder_that_is_a_copy_of_the_training_folder():
    shutil.copytree(make("d/train", range(20)), "d/test")
    with pytest.warns(UserWarning, match="split afresh"):
        train, _, test, _ = map(set, split("d"))
    assert (len(train), len(test), train & test) == (16, 4, set())


def test_eval_knows_the_pictures_by_their_content():
    train, _, test, set_aside = split(make("d", range(60)))
    half = lambda image: image.resize((32, 24))  # noqa: E731
    assert evaluated(make("again", range(60), 0, "x-{}.jpg", half, quality=30), set_aside) == test
    assert evaluated(make("same names and sizes", range(60), seed=1), set_aside) == list(range(60))
    with pytest.warns(UserWarning, match="48 of its 70 pictures were used in training"):
        assert evaluated(make("d", range(60, 70)), set_aside) == test + list(range(60, 70))
    make(make("mixed", range(100, 120)), train[:3], name="{}.jpg")
    with pytest.warns(UserWarning, match="3 of its 23"):
        assert evaluated("mixed", set_aside) == list(range(100, 120))


def test_look_alikes_are_told_from_copies():
    def prints(seeds, noise):
        pictures = np.array([photo(seed, contrast=5) for seed in seeds])
        pictures = pictures + np.random.default_rng(0).normal(0, noise, pictures.shape)
        return np.array([fingerprint(picture.round().astype(np.uint8)) for picture in pictures])

    known = prints(range(200), 0)
    assert len(set(group_copies(known))) == 200
    assert (find_copies(prints(range(200, 400), 0), known) == -1).all()
    assert find_copies(prints(range(200), 2), known).tolist() == list(range(200))


def test_fingerprints_never_change_since_models_hold_them():
    picture = (np.arange(32 * 32 * 3) * 7 % 251).astype(np.uint8).reshape(32, 32, 3)
    np.testing.assert_allclose(fingerprint(picture)[:4], [-4.91, -7.04, -6.83, 0.91], atol=0.02)


def test_starting_from_an_earlier_run_keeps_its_split():
    train, valid, test, earlier = split(make("d", range(60)))
    assert split("d", 5, earlier)[:3] == (train, valid, test)
    later = split(make("d", range(60, 80)), 5, earlier)
    assert (set(train) < set(later[0]), set(test) < set(later[2]), len(later[2])) == (1, 1, 16)
    set_aside = split(make("other", range(100, 110)), 5, earlier)[3]
    with pytest.warns(UserWarning, match="used in training"):
        assert not set(evaluated("d", set_aside)) & set(train)


@pytest.mark.filterwarnings("ignore:.*format 1")
def test_a_model_of_format_1_knows_only_names():
    make("d", range(20))
    size = Path("d/a/0.bmp").stat().st_size
    names = [f"{'ab'[k % 2]}/{k}.bmp:{size}" for k in (2, 3, 8, 9)]
    assert evaluated("d", names, "d") == split("d", 0, names)[2] == [2, 3, 8, 9]
    with pytest.warns(UserWarning, match="4 of 20 are tested"):
        assert evaluated(shutil.copytree("d", "moved"), names, "d") == [2, 3, 8, 9]
    for root, name in (("again", "{}.jpg"), ("renamed", "x-{}.bmp")):
        with pytest.raises(CourseError, match="may be its training pictures"):
            evaluated(make(root, range(20), name=name), names, "d")
    assert evaluated(make("new", range(100, 104)), names, "d") == list(range(100, 104))
    assert evaluated(make("more/test", range(20), seed=1), names, "d") == list(range(20))


def test_a_damaged_record_is_refused():
    with pytest.raises(CourseError, match="damaged"):
        evaluated(make("d", range(2)), {"train": "AAAA", "valid": "", "test": ""})
