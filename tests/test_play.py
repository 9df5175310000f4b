import math
import re
import shutil
import signal
import subprocess
import sysconfig
from pathlib import Path

import numpy as np
import pytest
from lessons import AWKWARD
from playwright.sync_api import expect, sync_playwright

from paddle_course import CourseError, mnist, word2vec, yolo
from paddle_course.app.play import server, tabs
from paddle_course.app.play.encoding import explain_encoding
from paddle_course.app.play.server import make_app, make_server


def test_it_serves_its_own_page_to_this_computer_only():
    Path("secret.txt").write_text("mine")
    client = make_app().test_client()
    assert "default-src 'self'" in client.get("/").headers["Content-Security-Policy"]
    for path in ("/secret.txt", "/../server.py", Path("secret.txt").resolve().as_posix()):
        assert client.get(path, follow_redirects=True).status_code == 404
    assert client.get("/", headers={"Host": "other.invalid"}).status_code == 400
    assert client.post("/words", headers={"Origin": "http://other.invalid"}).status_code == 403
    with make_server(0) as running:
        assert running.server_address[0] == "127.0.0.1"
        with pytest.raises(CourseError, match="--port 0"):
            make_server(running.port)


def test_every_worked_line_is_right():
    """The left side of each line, worked out as a learner would, gives its right side."""
    functions = {"floor": math.floor, "ln": math.log, "exp": math.exp}
    rng, chosen = np.random.default_rng(0), set()
    for _ in range(200):
        x, y = rng.integers(0, 832, 2) / 2
        width, height = np.exp(rng.uniform(0, math.log(416), 2)).round()
        encoding = explain_encoding(x, y, width, height)
        for name in ("cx", "cy", "tx", "ty", "tw", "th", "weight", "x", "w"):
            formula, value = encoding.lines[name].replace("²", "**2").split(" = ")
            tolerance = 0.25 if name in ("x", "w") else 0.00051  # those start from rounded targets
            assert eval(formula, functions) == pytest.approx(float(value), abs=tolerance)
        assert encoding.lines["x"].endswith(f"= {x:.1f}")
        assert encoding.lines["w"].endswith(f"= {width:.1f}")
        shared = np.minimum(yolo.ANCHORS, [width, height]).prod(axis=1)
        ious = shared / (np.prod(yolo.ANCHORS, axis=1) + width * height - shared)
        assert [anchor.iou for anchor in encoding.anchors] == pytest.approx(ious)
        assert ious[encoding.best] == ious.max()
        chosen.add(encoding.best)
    assert chosen == set(range(9))


@pytest.mark.parametrize(
    ("path", "body", "message"),
    [
        ("/words", "war", "paddle-course word2vec train"),
        ("/words", "war + " * 200, "1,200 characters, and the limit is 1,000"),
        ("/example", "", "paddle-course yolo train"),
        ("/photo", "x", "Your file: this is not a picture"),
        ("/photo", "x" * 2001, "too large: the limit is 0.002 MB"),
        ("/box?x=1&y=1&width=nan&height=5", "", "from 1 to 416"),
        ("/box?x=&y=1&width=5&height=5", "", "from 0 to 415"),
    ],
    ids=lambda value: value[:20],
)
def test_an_error_says_what_it_is(path, body, message, monkeypatch):
    monkeypatch.setattr(server, "MAX_UPLOAD_BYTES", 2000)
    assert message in make_app().test_client().post(path, data=body).json["error"]


def test_a_fault_of_ours_is_named(monkeypatch):
    monkeypatch.setattr(tabs, "neighbours", lambda query: 1 / 0)
    assert "ZeroDivisionError" in make_app().test_client().post("/words").json["error"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("play")


@pytest.fixture(scope="module")
def address(folder):
    """The installed command, in a process of its own, where Paddle has not been imported yet."""
    command = [shutil.which("paddle-course", path=sysconfig.get_path("scripts")), "play"]
    how = {"cwd": folder, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*command, "--port", "0"], **how) as process:
        try:
            yield re.search(r"http://\S+", process.stderr.readline())[0] + "/"
        finally:
            process.send_signal(signal.SIGTERM)
        assert "Traceback" not in process.stderr.read()


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("there is no chromium on the PATH")
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser, address):
    page, requests, errors = browser.new_page(), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    page.goto(address)
    yield page
    page.close()
    assert not errors
    assert all(url.startswith((address, "data:")) for url in requests)


def drag(page, selector, width, points):
    """The points are in the element's own pixels, of which it has `width` across."""
    page.locator(selector).scroll_into_view_if_needed()
    area = page.locator(selector).bounding_box()
    first, *others = (np.array(points) * area["width"] / width + [area["x"], area["y"]]).tolist()
    page.mouse.move(*first)
    page.mouse.down()
    for point in others:
        page.mouse.move(*point)
    page.mouse.up()


def draw(page, *strokes):
    for stroke in strokes:
        drag(page, "canvas", 520, stroke)


def finished(page, selector):
    expect(page.locator(selector)).to_have_attribute("aria-busy", "false")
    return page.locator(selector)


SEVEN_AT_THE_TOP = [(70, 2), (200, -9), (120, 220)]
SMALL_ZERO = [(400 + 15 * np.sin(t), 100 - 22 * np.cos(t)) for t in np.linspace(0, 6.3, 16)]
FOUR = [(330, 30), (260, 150), (400, 150)], [(360, 60), (355, 230)]
CANVAS = "document.querySelector('canvas').toDataURL()"


@pytest.mark.slow
def test_drawing_digits(page):
    for strokes, text in [
        ([SEVEN_AT_THE_TOP], "7"),
        ([SMALL_ZERO], "0"),
        ([SEVEN_AT_THE_TOP, *FOUR], "74"),
    ]:
        page.click("#clear")
        draw(page, *strokes)
        assert finished(page, "#digit-answer").inner_text().startswith(f"{text} (")
        expect(page.locator("#digit-answer img")).to_be_visible()
    page.click("#clear")
    draw(page, [(100, 40), (200, 40)], [(100, 200), (200, 200)])
    assert "Keep drawing" in finished(page, "#digit-answer").inner_text()


@pytest.mark.slow
def test_a_photo_replaces_the_drawing_and_can_be_chosen_twice(page):
    canvases = []
    for strokes in ([], FOUR):
        page.click("#clear")
        draw(page, *strokes)
        page.set_input_files("#digit-file", mnist.example() / "three.jpg")
        assert finished(page, "#digit-answer").inner_text().startswith("3 (")
        assert page.input_value("#digit-file") == ""  # so the same choice is a change again
        canvases.append(page.evaluate(CANVAS))
    assert canvases[0] == canvases[1]
    draw(page, SEVEN_AT_THE_TOP)
    assert finished(page, "#digit-answer").inner_text().startswith("7 (")

    with Path("large.png").open("wb") as file:
        file.truncate(server.MAX_UPLOAD_BYTES + 1)
    page.set_input_files("#digit-file", "large.png")
    expect(page.locator("#digit-answer")).to_contain_text("too large: the limit is 200 MB")


@pytest.mark.slow
def test_clear_cancels_a_pending_answer(page):
    held = []
    page.route("**/drawing", lambda route: held.append(route))
    draw(page, SEVEN_AT_THE_TOP)
    while not held:
        page.wait_for_timeout(50)
    label = "getComputedStyle(document.querySelector('#digit-answer'), '::after').content"
    assert "Working" in page.evaluate(label)
    page.click("#clear")
    held[0].continue_()
    while page.evaluate("reader.running"):
        page.wait_for_timeout(50)
    expect(finished(page, "#digit-answer")).to_be_empty()


@pytest.mark.slow
def test_moving_a_box(page):
    def numbers():
        return [float(field.input_value()) for field in page.locator("#box input").all()]

    page.get_by_role("tab", name="Boxes").click()
    page.reload()
    expect(page.locator("[data-line=tx]")).to_have_text("230/32 - 7 = 0.188")
    expect(page.locator("#anchors rect")).to_have_count(9)
    drag(page, "#picture", 416, [(200, 150), (100, 250)])  # move it
    assert numbers() == [130, 280, 150, 110]
    drag(page, "#picture", 416, [(205, 335), (117, 270)])  # pull its lower right corner
    assert numbers() == [86, 247.5, 62, 45]
    expect(page.locator("td.best")).to_contain_text("62x45IoU 1.000")
    drag(page, "#picture", 416, [(300, 20), (310, 33)])  # draw a new one
    expect(page.locator("[data-line=ty]")).to_have_text("26.5/8 - 3 = 0.312")
    cell = [page.get_attribute("#cell", name) for name in ("x", "y", "width")]
    assert cell == ["304", "24", "8"]
    for width, error in (("0", "from 1 to 416"), ("20", "^$")):
        page.fill("[name=width]", width)
        expect(page.locator("#box-error")).to_have_text(re.compile(error))
    expect(page.locator("[data-line=tw]")).to_contain_text("ln(20/")


@pytest.mark.slow
def test_the_detector_and_the_words(page, lessons, folder, cli):
    page.get_by_role("tab", name="Boxes").click()
    expect(page.locator("#detect-answer")).to_contain_text("paddle-course yolo train")
    for name in ("yolo", "word2vec"):
        assert cli(*lessons[name].train, "--out", folder / f"runs/{name}/001").code == 0
    for _ in range(2):
        page.click("#example")
        text = finished(page, "#detect-answer").inner_text()
        assert all(name in text for name in AWKWARD)
        example = page.get_attribute("#detect-answer img", "src")
        page.set_input_files("#detect-file", lessons["yolo"].question)
        assert finished(page, "#detect-answer").locator("img").get_attribute("src") != example

    page.get_by_role("tab", name="Words").click()
    nearest = word2vec.infer("one", model=folder / "runs/word2vec/001").neighbours[0]
    for query, shown in [
        ("<b>one", '"<b>one" is not in the vocabulary'),
        ("one", f"cosine {nearest.word} {nearest.similarity:.2f}"),
        ("one + " * 50 + "zzz", '"zzz" is not in the vocabulary'),
        ("one-two+three", "cosine four"),
    ]:
        page.fill("[name=text]", query)
        page.keyboard.press("Enter")
        expect(finished(page, "#words-answer")).to_contain_text(shown)
    expect(page.locator("#words-answer img")).to_be_visible()


@pytest.mark.slow
def test_on_a_phone_controls_and_pictures_are_in_view_together(page):
    page.set_viewport_size({"width": 360, "height": 640})
    draw(page, SEVEN_AT_THE_TOP)
    for selector in ("canvas", "#clear", "#digit-answer img"):
        expect(page.locator(selector)).to_be_in_viewport(ratio=0.99)
    page.get_by_role("tab", name="Boxes").click()
    expect(page.locator("[data-line=th]")).to_contain_text("ln(")
    page.locator("[data-line=th]").evaluate("line => line.scrollIntoView(false)")
    for selector in ("#picture", "#box", "[data-line=tx]"):
        expect(page.locator(selector)).to_be_in_viewport(ratio=0.99)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
