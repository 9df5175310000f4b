from pathlib import Path

import pytest
from PIL import Image

from paddle_course import CourseError
from paddle_course.classify import ImageFolder
from paddle_course.classify import transforms as T


@pytest.fixture(autouse=True)
def pets():
    for k in range(10):
        folder = Path("pets", "train" if k < 8 else "val", "ab"[k % 2])
        folder.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (9, 9) if k == 5 else (20, 20), (k, k, k)).save(folder / f"{k}.png")


def test_batches_serve_every_picture_once_in_a_new_order():
    folder = ImageFolder("pets", T.Compose([T.Resize((4, 4)), T.ToTensor()]), split="train")
    batches = folder.batches(3, shuffle=True)
    assert (len(batches), [x.shape[0] for x, _ in batches]) == (3, [3, 3, 2])
    first, second = (
        [
            (round(255 * float(p.mean())), int(k))
            for x, y in batches
            for p, k in zip(x, y, strict=True)
        ]
        for _ in range(2)
    )
    assert first != second
    assert sorted(first) == sorted(second) == [(k, k % 2) for k in range(8)]


@pytest.mark.parametrize(
    ("transform", "message"),
    [(T.RandomCrop(12), r"5.png \(9x9\): the transform failed"), (None, "5.png has the shape")],
)
def test_a_batch_that_cannot_be_made_names_the_picture(transform, message):
    with pytest.raises(CourseError, match=message):
        list(ImageFolder("pets/train", transform).batches(8))


def test_splits_are_never_mixed():
    with pytest.raises(CourseError, match=r"train.*valid"):
        ImageFolder("pets")
    assert [Path(file).name for file, _ in ImageFolder("pets", split="valid").imgs] == [
        "8.png",
        "9.png",
    ]
