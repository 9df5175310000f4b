"""Numbers, pages, and what is no digit."""

import csv
from pathlib import Path

import cv2
import numpy as np
import pytest
from photos import BLUE_LINES, photo, stroke
from PIL import Image

from paddle_course import CourseError, F, mnist, nn, paddle
from paddle_course.data.digits import extract
from paddle_course.data.digits.framing import frame
from paddle_course.data.digits.mnist_files import Splits
from paddle_course.mnist.made_up import with_made_up_marks
from paddle_course.mnist.make_ready import ReadyConfig, make_ready


@pytest.fixture(scope="module")
def written(clear):
    """written(rows) draws rows of digits on white. It returns the picture and the true boxes."""

    def write(rows, height=60, gap=0.4, slope=0.0, size=None):
        strokes = [stroke(digit, height, 0.08) for digit in clear]
        longest = max(map(len, rows)) * height * (1 + gap)
        size = size or (
            round((1.6 * len(rows) + 2) * height + slope * longest),
            round(longest) + 99,
        )
        cover, boxes = np.zeros(size, np.float32), []
        for number, row in enumerate(rows):
            left = 40
            for ink in (strokes[int(digit)] for digit in row):
                top = round((1 + 1.6 * number) * height + slope * left)
                right, bottom = left + ink.shape[1], top + len(ink)
                cover[top:bottom, left:right] = np.maximum(cover[top:bottom, left:right], ink)
                boxes.append((left, top, right, bottom))
                left = right + round(gap * height)
        return np.uint8(255 - 255 * cover), boxes

    return write


def drawn(*strokes, pen=12, size=(280, 280)):
    picture = np.full(size, 255, np.uint8)
    return cv2.polylines(picture, [np.int32(s) for s in strokes], False, 0, pen, cv2.LINE_AA)


def is_confident(answer):
    return getattr(answer, "confidence", 0) >= 0.6


@pytest.mark.parametrize(
    ("rows", "layout"),
    [
        (["1111"], {}),
        (["90210"], {"gap": 0.12}),
        (["7", "4", "2"], {}),
        (["0123456789", "31415", "2718281828"], {"slope": 0.12}),
        (["2027", "58"], {"height": 50, "size": (3000, 4000)}),  # too small without a closer look
    ],
)
def test_text_and_boxes_come_in_reading_order(written, rows, layout):
    picture, boxes = written(rows, **layout)
    reading = mnist.infer(picture)
    assert reading.text == "\n".join(rows)
    np.testing.assert_allclose([digit.xyxy for digit in reading.digits], boxes, atol=5)
    assert (reading.digit, reading.probabilities, reading.unsure) == (None, None, False)


def test_digits_in_the_cells_of_a_table(written):
    picture, boxes = written(["808", "088"], gap=0.8)
    left, top, right, bottom = *np.subtract(boxes[0][:2], 18), *np.add(boxes[-1][2:], 18)
    cv2.rectangle(picture, (left, top), (right, bottom), 0, 2)
    cv2.line(picture, (left, (top + bottom) // 2), (right, (top + bottom) // 2), 0, 2)
    assert mnist.infer(picture).text == "808\n088"


def test_the_loose_strokes_of_a_digit_stay_together():
    four = drawn([(90, 40), (70, 150), (138, 150)], [(170, 50), (165, 250)], pen=8)
    body = [(100, 60), (90, 130), (160, 130), (180, 190), (140, 235), (80, 225)]
    five = drawn(body, [(130, 55), (220, 40)], pen=8)
    assert [answer.text for answer in mnist.infer([four, five])] == ["4", "5"]


def test_a_dotted_digit_and_an_underlined_one(clear):
    dotted = np.pad(stroke(clear[3], 120, 0.06), 40)
    dotted[np.arange(len(dotted)) % 20 > 12] = 0
    underlined = np.pad(stroke(clear[0], 120, 0.06), 60)
    underlined[200:206, 20:-20] = 1
    assert [answer.text for answer in mnist.infer([dotted, underlined])] == ["3", "0"]


def test_a_page_and_the_limit(written, monkeypatch):
    rows = ["".join(map(str, row)) for row in np.random.default_rng(0).integers(10, size=(15, 20))]
    picture, _ = written(rows)
    assert mnist.infer(picture).text == "\n".join(rows)
    monkeypatch.setattr(extract, "MAX_DIGITS", 299)
    with pytest.raises(CourseError, match="over 299"):
        mnist.infer(picture)


def test_the_command_its_json_and_its_figure(written, cli):
    picture, boxes = written(["42", "007"], height=300)
    turned = Image.fromarray(picture).transpose(Image.Transpose.ROTATE_90)
    turned.getexif()[0x0112] = 6
    turned.save("two rows.jpg", exif=turned.getexif())
    answer = np.ravel(cli("mnist", "infer", "two rows.jpg", "--json", "--out", "seen").json)[0]
    assert (answer["text"], answer["digit"]) == ("42\n007", None)
    assert [digit["digit"] for digit in answer["digits"]] == [4, 2, 0, 0, 7]
    assert answer["confidence"] == min(digit["confidence"] for digit in answer["digits"])
    np.testing.assert_allclose([digit["xyxy"] for digit in answer["digits"]], boxes, atol=8)
    assert Path("seen/two rows-seen.png").exists()
    assert cli("mnist", "infer", "two rows.jpg").out.endswith("\n42\n007\n")
    photo_axes, _ = mnist.infer("two rows.jpg").figures()["two rows-seen"].axes
    assert [text.get_text() for text in photo_axes.texts] == list("42007")
    with pytest.raises(CourseError, match="several digits"):
        mnist.load_image("two rows.jpg")


def test_digits_that_touch_are_never_one(written):
    pairs = ["20", "35", "48", "56", "60", "83", "92", "00", "258", "304"]
    pictures = [written([pair], gap=-0.12)[0] for pair in pairs]
    assert all(cv2.connectedComponents(np.uint8(p < 128))[0] == 2 for p in pictures[-3:-2])
    texts = [getattr(answer, "text", "refused") for answer in mnist.infer(pictures)]
    assert min(map(len, texts)) > 1
    assert np.mean(np.equal(texts, pairs)) >= 0.7


@pytest.mark.parametrize("sign", ["point", "minus"])
def test_a_sign_is_not_passed_over_in_silence(written, sign):
    picture, boxes = written(["31"], gap=1)
    left, top, _, bottom = boxes[1]
    if sign == "point":
        cv2.circle(picture, (left - 30, bottom - 4), 4, 0, -1)
    else:
        cv2.line(picture, (left - 38, top + 30), (left - 22, top + 30), 0, 4)
    assert "unsure, the 1 in place 2 seems to follow a point or a sign" in str(mnist.infer(picture))


@pytest.mark.parametrize("pen", [8, 20])
def test_a_stroke_along_the_edge(pen):
    for inset in (0, pen // 2):
        seven = [(70, inset), (200, inset), (120, 230)]
        two = [(70, 110), (120, 60), (190, 100), (70, 279 - inset), (210, 279 - inset)]
        one = [(inset, 40), (inset, 230)]
        answers = mnist.infer([drawn(points, pen=pen) for points in (seven, two, one)])
        assert [answer.text for answer in answers] == ["7", "2", "1"]


@pytest.mark.parametrize(("height", "pen", "size"), [(45, 12, (280, 280)), (40, 4, (900, 1400))])
def test_a_small_loop_on_a_large_canvas(height, pen, size):
    def loop(y, half_width, half_height):
        return cv2.ellipse2Poly((140, y), (half_width, half_height), 0, 0, 360, 10)

    quarter = height // 4
    zero = [loop(140, height // 3, height // 2)]
    eight = [loop(140 + side * quarter, quarter, quarter) for side in (-1, 1)]
    answers = mnist.infer([drawn(*loops, pen=pen, size=size) for loops in (zero, eight)])
    assert [answer.text for answer in answers] == ["0", "8"]


def test_the_thinnest_one_is_centred():
    framed = frame(np.ones((100, 10), np.float32))  # OpenCV takes a [20,2] array for 20 points
    assert np.flatnonzero(framed.any(axis=0)).tolist() == [14, 15]


@pytest.mark.parametrize("tilt", [0, 2])
def test_ruled_paper_with_a_margin(clear, tilt):
    for digits in ([], [clear[3], clear[1], clear[8]]):
        picture = photo(digits, (750, 1000), height=0.15, lines=BLUE_LINES, tilt=tilt, grain=2)
        cv2.line(picture, (150 - 13 * tilt, 0), (150 + 13 * tilt, 750), (220, 120, 120), 2)
        Image.fromarray(picture).save(f"{len(digits)}.jpg")
    assert mnist.infer("3.jpg").text == "318"
    with pytest.raises(CourseError, match="looks blank"):
        mnist.infer("0.jpg")


@pytest.fixture(scope="module")
def no_digits():
    from matplotlib.cbook import get_sample_data

    letters = [
        cv2.putText(drawn(), letter, (60, 210), cv2.FONT_HERSHEY_SIMPLEX, 6, 0, 8)
        for letter in "AEHKMRWX"
    ]
    middle = [[(60, 90), (220, 90), (220, 170), (60, 170), (60, 90)], [(140, 30), (140, 250)]]  # 中
    house = [[(50, 130), (140, 40), (230, 130), (50, 130), (50, 240), (230, 240), (230, 130)]]
    dot = [[(140, 140), (140, 141)]]
    portrait = Image.open(get_sample_data("grace_hopper.jpg", asfileobj=False))
    return [*letters, drawn(*middle), drawn(*house), drawn(*dot), portrait.convert("RGB")]


def test_what_is_no_digit_gets_no_confident_one(no_digits, mnist_run):
    for model in (None, mnist_run):
        assert not any(map(is_confident, mnist.infer(no_digits, model)))
    with pytest.raises(CourseError, match="a letter, a drawing or a photograph"):
        mnist.infer(no_digits[0], mnist_run)


def test_a_letter_in_a_number_makes_it_unsure(written):
    picture, boxes = written(["25", "386"])
    left, top, right, bottom = boxes[3]
    picture[top:bottom, left:right] = 255
    cv2.polylines(picture, [np.int32([[(left, top), (right, bottom)]])], False, 0, 5)
    cv2.polylines(picture, [np.int32([[(right, top), (left, bottom)]])], False, 0, 5)
    assert "in place 2 of row 2 may be something else" in str(mnist.infer(picture))


def test_the_learners_network_gives_the_digits(written):
    class Flat(nn.Layer):
        def __init__(self):
            super().__init__()
            self.fc = nn.Linear(784, 10)

        def forward(self, x):
            return F.softmax(self.fc(x))

    paddle.seed(0)
    net = Flat()
    with pytest.warns(UserWarning, match="softmax"):
        reading = mnist.infer(written(["123"])[0], net)
    seen = paddle.to_tensor(np.array([digit.seen.ravel() for digit in reading.digits]))
    found = [digit.probabilities for digit in reading.digits]
    np.testing.assert_allclose(found, net(seen).numpy(), atol=1e-6)
    assert reading.unsure


def test_made_up_marks_repeat_and_have_every_class(digits):
    first, second = (with_made_up_marks(digits[:400], np.random.default_rng(1)) for _ in range(2))
    np.testing.assert_array_equal(first.images, second.images)
    assert set(first.labels[400:]) == set(range(12))
    assert first.images.max(axis=(1, 2)).min() > 100


def test_the_ready_models_recipe_gives_a_run_like_it(digits):
    data = Splits(digits[:75], digits[75:90], digits[90:110])
    with pytest.warns(UserWarning, match="chance"):  # it takes one step
        run = make_ready(data, ReadyConfig(out="again", epochs=1))
    assert mnist.load("again").model(paddle.zeros([1, 1, 28, 28])).shape == [1, 12]
    recipe = ReadyConfig.recipes["fast"]
    assert mnist.load().config.items() >= recipe.items()
    assert run.config.items() >= (recipe | {"epochs": 1}).items()


def labelled(folder, column):
    rows = list(csv.DictReader((folder / "labels.csv").read_text("utf-8").splitlines()))
    return mnist.infer([folder / row["file"] for row in rows]), [row[column] for row in rows]


@pytest.mark.slow
def test_real_numbers(real_data):
    answers, texts = labelled(real_data / "numbers", "text")
    right = np.equal([getattr(answer, "text", "").replace("\n", "/") for answer in answers], texts)
    assert right.mean() >= 0.9
    assert np.mean(~right & [*map(is_confident, answers)]) < 0.05


@pytest.mark.slow
def test_real_letters_doodles_and_photographs(real_data):
    answers, _ = labelled(real_data / "not-digits", "what")
    assert np.mean([*map(is_confident, answers)]) <= 0.1
    answers = mnist.infer(sorted((real_data / "raccoon").rglob("*.jpg"))[:80])
    assert np.mean([*map(is_confident, answers)]) <= 1 / 40
