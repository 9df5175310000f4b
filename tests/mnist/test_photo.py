import csv
import importlib.util
from pathlib import Path

import numpy as np
import pytest
from photos import SCENES, photo
from PIL import Image, ImageOps

from paddle_course import CourseError, mnist, paddle


@pytest.fixture(scope="module")
def seven(clear):
    return Image.fromarray(photo([clear[7]], size=(180, 240), ink=(0,) * 3, paper=(255,) * 3))


@pytest.mark.parametrize(("number", "scene"), list(enumerate(SCENES)))
def test_every_scene(clear, number, scene):
    written = [number % 10, (number + 3) % 10, (number + 7) % 10]
    answers = mnist.infer([photo([clear[digit]], seed=digit, **SCENES[scene]) for digit in written])
    assert [answer.digit for answer in answers] == written


@pytest.mark.parametrize("scene", SCENES)
def test_blank_paper_is_refused_and_a_number_is_read(clear, scene):
    with pytest.raises(CourseError, match="no digit"):
        mnist.infer(photo([], **SCENES[scene]))
    smaller = {"height": min(0.35, SCENES[scene].get("height", 1))}
    assert mnist.infer(photo([clear[4], clear[2]], **SCENES[scene] | smaller)).text == "42"


def on_transparency(image, colour):
    result = Image.new("RGBA", image.size, colour)
    result.putalpha(ImageOps.invert(image.convert("L")))
    return result


def turned(image):
    image = image.transpose(Image.Transpose.ROTATE_90)
    image.getexif()[0x0112] = 6
    return image


FORMS = {
    "七 7.PNG": lambda image: image,
    "black.png": lambda image: on_transparency(image, "black"),
    "white.png": lambda image: on_transparency(image, "white"),
    "grey-alpha.png": lambda image: on_transparency(image, "white").convert("LA"),
    "clear-margin.png": lambda image: ImageOps.expand(image.convert("RGBA"), 30, (0, 0, 0, 0)),
    "palette-alpha.png": lambda image: on_transparency(image, "black").quantize(),
    "palette.gif": lambda image: image.quantize(),
    "one-bit.bmp": lambda image: image.convert("1", dither=Image.Dither.NONE),
    "16-bit.png": lambda image: Image.fromarray(np.uint16(image.convert("L")) * 200 + 9000),
    "float.tiff": lambda image: Image.fromarray(np.float32(image.convert("L")) / 255),
    "cmyk.jpg": lambda image: image.convert("CMYK"),
    "lossy.webp": lambda image: image,
    "turned.jpg": turned,
    "turned.tif": turned,
    "48-megapixels.jpg": lambda image: image.resize((8000, 6000), Image.Resampling.BILINEAR),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_way_to_save_it(seven, name):
    image = FORMS[name](seven.copy())
    image.save(name, exif=image.getexif())
    Path("wrong.bmp").write_bytes(Path(name).read_bytes())
    for path in (name, "wrong.bmp"):
        assert mnist.infer(path).digit == 7
    overlap = np.corrcoef(mnist.load_image(name).ravel(), mnist.load_image(seven).ravel())[0, 1]
    assert overlap > 0.75  # a shift by one pixel gives about 0.8; a turn under 0.3


def test_images_arrays_and_tensors(seven, clear):
    array, seen = np.asarray(seven), mnist.load_image(seven)
    forms = [
        seven,
        array,
        array / 255,
        array / 127.5 - 1,
        array.transpose(2, 0, 1),
        array[..., 0] > 99,
    ]
    for form in [*forms, seen, seen.ravel(), paddle.to_tensor(seen)]:
        assert mnist.infer(form).digit == 7
    for batch in (clear[:3], mnist.norm_img(clear[:3])):
        assert [answer.digit for answer in mnist.infer(batch)] == [0, 1, 2]
    for bad in (None, np.zeros(5), np.full((9, 9), np.nan), np.zeros((1, 300)), np.zeros((0, 0))):
        with pytest.raises(CourseError):
            mnist.infer(bad)


def test_load_image_follows_mnists_convention(seven):
    image = mnist.load_image(seven)
    assert (image.shape, image.dtype, image[0, 0, 0, 0]) == ((1, 1, 28, 28), np.float32, 0)
    rows, columns = np.nonzero(image[0, 0])
    assert max(np.ptp(rows), np.ptp(columns)) + 1 == 20
    centre = np.average([rows, columns], axis=1, weights=image[0, 0][rows, columns])
    np.testing.assert_allclose(centre, 14, atol=0.5)


def test_mnists_own_digits_pass_through_unharmed(digits):
    answers = mnist.infer(digits.images[2000:2300])
    assert np.mean([getattr(a, "digit", -1) for a in answers] == digits.labels[2000:2300]) > 0.98


@pytest.mark.parametrize("suffix", ["jpg", "png", "bmp", "tif", "webp"])
def test_a_cut_off_file(seven, suffix):
    path = Path(f"cut.{suffix}")
    seven.save(path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(CourseError, match="cut off"):
        mnist.infer(path)


def test_heic_names_its_reader_or_is_read(seven):
    if importlib.util.find_spec("pillow_heif"):
        importlib.import_module("pillow_heif").from_pillow(seven).save("photo.heic")
        assert mnist.infer("photo.heic").digit == 7
    else:
        Path("photo.heic").write_bytes(b"\0\0\0\x18ftypheic" + bytes(99))
        with pytest.raises(CourseError, match="pillow-heif"):
            mnist.infer("photo.heic")


def test_a_folder_and_its_figures(seven):
    for name in ("10.png", "9.png", "more/9.png", "._9.png", ".ipynb_checkpoints/9.png"):
        Path("in", name).parent.mkdir(exist_ok=True)
        seven.save(Path("in", name))
    answers = mnist.infer("in", out="seen")
    assert [Path(a.file).as_posix() for a in answers] == ["in/9.png", "in/10.png", "in/more/9.png"]
    assert answers[0].probabilities.sum() == pytest.approx(1)
    assert len(list(Path("seen").glob("*.png"))) == 3


def test_learners_own_pictures(real_data):
    rows = list(csv.DictReader((real_data / "digits/labels.csv").read_text().splitlines()))
    answers = mnist.infer([real_data / "digits" / row["file"] for row in rows])
    right = [
        getattr(a, "digit", -1) == int(row["label"]) for a, row in zip(answers, rows, strict=True)
    ]
    assert np.mean(right) >= 0.98


@pytest.mark.parametrize("width", [1, 8, 35])
def test_a_one_drawn_with_a_ruler(width):
    picture = np.full((280, 280), 255, np.uint8)
    picture[50:230, 130 : 130 + width] = 0
    assert mnist.infer(picture).digit == 1
