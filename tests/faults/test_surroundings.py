"""Awkward names, and bare machines."""

import csv
import importlib
import json
import os
import shutil
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path

import pytest
from lessons import AWKWARD
from matplotlib.text import Text

from paddle_course import word2vec
from paddle_course.app.tour import Stop, Tour

pytestmark = pytest.mark.filterwarnings("ignore:no installed font")
BARE = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0", "DISPLAY": ""}


def tags_of(page):
    parser, tags = HTMLParser(), set()
    parser.handle_starttag = lambda tag, attributes: tags.update([tag, *dict(attributes)])
    parser.feed(page)
    return tags


def test_names_stay_text(lesson, models):
    module, model = importlib.import_module(f"paddle_course.{lesson.name}"), models[lesson.name]
    history = list(csv.reader((model / "history.csv").read_text().splitlines()))
    assert all(name.isidentifier() for name in history[0])  # so no cell can be a formula
    assert all(float(cell) >= 0 for row in history[1:] for cell in row)

    if lesson.name == "word2vec":  # training drops such marks, and others' vectors keep them
        Path("vectors").write_text("".join(f"{w} 1 {k} {k % 2}\n" for k, w in enumerate(AWKWARD)))
        answers, drawn = word2vec.infer(AWKWARD, "vectors"), word2vec.word_map(AWKWARD, "vectors")
        report = module.evaluate(model)
    else:
        report, answers = module.evaluate(model), module.infer([lesson.question], model=model)
        drawn = answers if lesson.name == "mnist" else report
    texts = [text for figure in drawn.figures().values() for text in figure.findobj(Text)]
    assert {text.get_parse_math() for text in texts if AWKWARD[1] in text.get_text()} == {False}
    page = Tour(Path(), [Stop(lesson.name, drawn, report, answers, 1)]).page()  # draws them all
    assert "&lt;b&gt;" in page
    assert tags_of(page) <= {
        *("html", "lang", "meta", "charset", "title", "style", "h1", "h2", "h3"),
        *("pre", "img", "alt", "src"),
    }


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere every name is Unicode")
def test_names_that_are_not_unicode(cli, lessons):
    """As a zip from a Chinese Windows leaves them."""
    name = os.fsdecode("猫咪".encode("gbk"))
    data = shutil.copytree(lessons["classify"].data, Path(name))
    (data / AWKWARD[0]).rename(data / name)
    trained = cli("classify", "train", "--data", data, "--net", "mlp", "--out", f"{name}.run")
    assert trained.code == 0, trained.err
    picture = shutil.copy(lessons["mnist"].question, f"{name}.png")
    assert cli("classify", "infer", picture, "--model", f"{name}.run").code == 0
    assert cli("mnist", "infer", picture, "--out", name).code == 0


def process(*arguments, **streams):
    command = [sys.executable, "-m", "paddle_course", *map(str, arguments)]
    return subprocess.run(command, env=os.environ | BARE, stderr=subprocess.PIPE, **streams)


@pytest.mark.slow
def test_a_c_locale_with_chinese_paths_and_no_display(lesson):
    model, show = Path("我的 run"), ["--show"] * (lesson.name in ("mnist", "yolo"))
    for arguments in (
        [*lesson.train, "--out", model],
        [lesson.name, "eval", "--model", model, "--out", "图 1", "--json"],
        [lesson.name, "infer", lesson.question, "--model", model, *show, "--json"],
    ):
        done = process(*arguments, stdout=subprocess.PIPE)
        assert done.returncode == 0, done.stderr.decode()
        assert json.loads(done.stdout) if "--json" in arguments else b"Saved in" in done.stdout


@pytest.mark.slow
def test_a_closed_pipe(lesson):
    reader, writer = os.pipe()
    os.close(reader)
    done = process(*lesson.train, "--out", "run", stdout=writer)
    os.close(writer)
    assert done.returncode == 141
    # A run of so few steps may be no better than chance, and say so.
    assert all(line.startswith(b"warning: The ") for line in done.stderr.splitlines())
    assert Path("run/model.safetensors").exists()
