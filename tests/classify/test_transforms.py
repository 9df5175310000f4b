import numpy as np
import pytest
from PIL import Image

from paddle_course import CourseError
from paddle_course.classify import transforms as T

PICTURE = np.random.default_rng(0).integers(256, size=(60, 90, 3), dtype=np.uint8)


def test_the_courses_pipeline_repeats_with_a_seed():
    mean, std = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
    steps = [T.Resize(256), T.RandomCrop(224, 4), T.RandomHorizontalFlip(), T.RandomSizedCrop(224)]
    pipeline = T.Compose([*steps, T.Pad(2), T.ToTensor(), T.Normalize(mean, std)])
    results = []
    for seed in (1, 1, 2):
        T.seed(seed)
        results.append(pipeline(Image.fromarray(PICTURE)).numpy())
    assert results[0].shape == (3, 228, 228)
    np.testing.assert_allclose(results[0][:, 0, 0], -np.divide(mean, std), rtol=1e-6)
    assert np.array_equal(results[0], results[1])
    assert not np.array_equal(results[0], results[2])


@pytest.mark.parametrize("picture", [PICTURE, PICTURE[..., 0]])
def test_resize_is_pillows_for_arrays_too(picture):
    expected = Image.fromarray(picture).resize((15, 10), Image.Resampling.BILINEAR)
    for form in (picture, Image.fromarray(picture)):
        np.testing.assert_array_equal(T.Resize(10)(form), expected)


@pytest.mark.parametrize("form", [np.asarray, Image.fromarray])
def test_an_oversized_center_crop_pads(form):
    expected = np.pad(PICTURE[:, 10:80], [(5, 5), (0, 0), (0, 0)])
    np.testing.assert_array_equal(T.CenterCrop(70)(form(PICTURE)), expected)


def test_to_tensor_scales_every_depth():
    grey = PICTURE[..., 0]
    deep = grey.astype(np.uint16) * 257
    for form in (grey, deep, Image.fromarray(deep), grey.astype(int), grey / 255):
        np.testing.assert_allclose(T.ToTensor()(form).numpy(), grey[None] / 255, atol=1e-6)


def test_normalize_keeps_one_channel():
    grey = T.ToTensor()(PICTURE[..., 0])
    np.testing.assert_allclose(T.Normalize(0.5, 0.5)(grey).numpy(), 2 * grey.numpy() - 1, atol=1e-6)
    with pytest.raises(CourseError, match="each channel"):
        T.Normalize([0.5] * 3, [0.5] * 3)(grey)
