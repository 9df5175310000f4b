"""The commands and snippets of the README and the manual, run on small files, for one epoch."""

import importlib
import re
import shlex
import shutil
import struct
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from labelled import write_dataset

from paddle_course import LESSONS, mnist, runs
from paddle_course.app.play import server

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("[dn]*/README.md")])
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


@pytest.fixture
def users_files(small_mnist, monkeypatch):
    for name in ("seven.jpg", "cat.jpg", "slide.jpg", *(f"pets/{k % 2}/{k}.jpg" for k in range(6))):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(mnist.example() / "seven.jpg", name)
    area = np.arange(30.0, 120, 3)
    flats = pd.DataFrame({"area": area, "rooms": area // 25, "district": ["north", "south"] * 15})
    flats.to_csv("new-flats.csv", index=False)
    flats.assign(price=3 * area).to_excel("flats.xlsx", index=False)
    flats[["rooms", "area"]].to_csv("measurements.csv", index=False)
    write_dataset("voc", Path("cells"), Path("cells"))
    Path("news.txt").write_text("我们喜欢学习中文。\n" * 50, "gb18030")
    with Path("yolov3.weights").open("wb") as file:
        file.write(struct.pack("<3iq", 0, 2, 0, 0))
        file.truncate(248_007_048)
    shutil.copytree(small_mnist, "cache/fashion-mnist")
    monkeypatch.setenv("PADDLE_COURSE_CACHE", "cache")
    start = runs.start
    monkeypatch.setattr(runs, "start", lambda c, **how: start(c.with_options(epochs=1), **how))
    monkeypatch.setattr(server.werkzeug.serving.BaseWSGIServer, "serve_forever", lambda self: None)


@pytest.mark.slow
@every_page
def test_what_it_shows_runs(page, users_files, cli):
    for language, block in re.findall(r"```(bash|python)\n(.*?)```", page.read_text("utf-8"), re.S):
        if language == "python":
            exec(block, {})
            continue
        for line in block.splitlines():
            program, *arguments = shlex.split(line, comments=True)
            is_play = arguments == ["play"]  # it runs until Ctrl-C
            outcome = cli(*arguments, *["--port", "0"] * is_play)
            assert (program, outcome.code) == ("paddle-course", 130 * is_play), outcome.err


def read_setup_commands(page_name, language):
    """Return the lines of the page's `language` code blocks."""
    blocks = re.findall(rf"```{language}\n(.*?)```", (ROOT / page_name).read_text("utf-8"), re.S)
    return "".join(blocks).splitlines()


@pytest.mark.parametrize("page_name", ["README.md", "README.zh.md"])
def test_setup_commands_match_across_shells_and_languages(page_name):
    """CI runs only the English README's sh command, so the other forms must not diverge from it."""
    tour_command, test_command = sh_commands = read_setup_commands("README.md", "sh")
    assert tour_command.removesuffix("paddle-course tour") + "--extra test pytest" == test_command
    assert read_setup_commands(page_name, "sh") == sh_commands
    assert read_setup_commands(page_name, "powershell") == [
        command.replace("python3 ", "py ")
        .replace(" && ", "; ")
        .replace(".venv-uv/bin/", ".\\.venv-uv\\Scripts\\")
        for command in sh_commands
    ]


@every_page
def test_its_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\(([^)#]+)#?([^)]*)\)", page.read_text("utf-8")):
        assert (page.parent / file).exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", (page.parent / file).read_text("utf-8"), re.M)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("lesson", LESSONS)
def test_the_api_page_has_every_public_name(lesson):
    text, module = (
        (ROOT / "docs/api.md").read_text("utf-8"),
        importlib.import_module(f"paddle_course.{lesson}"),
    )
    (row,) = re.findall(rf"^\| {lesson} \|.*", text, re.M)
    common = {"train", "evaluate", "infer", "load", "Config", "example"}
    assert set(re.findall(r"`(\w+)`", row)) | common == set(module.__all__)
    assert all(getattr(module, name) is not None for name in module.__all__)
