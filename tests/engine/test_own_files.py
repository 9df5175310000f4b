"""We never write over a file that is not an earlier run's, and never read our output as data."""

import csv
import os
import shutil
from pathlib import Path

import pytest

from paddle_course import mnist, paddle
from paddle_course.files import MANIFEST, MODEL_FILE, visible_files
from paddle_course.report.answer_table import write_answers
from paddle_course.runs.claiming import RUN_FILES


def contents(folder="."):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.mark.parametrize("name", ["history.csv", "vectors.txt", "weights.png", MODEL_FILE])
def test_a_users_file_stops_the_run_before_any_work(cli, lesson, name):
    Path(name).write_text("mine")
    outcome = cli(lesson.name, "train", "--data", "absent", "--out", ".", "--overwrite")
    assert (outcome.code, name in outcome.err) == (2, True)
    assert contents() == {Path(name): b"mine"}


def test_that_check_knows_every_file_of_a_run(lesson, models):
    names = {path.name for path in models[lesson.name].iterdir()}
    assert names - {MODEL_FILE, MANIFEST} <= set(RUN_FILES)


def test_the_tour_spares_an_index_page(cli):
    Path("index.html").write_text("mine")
    assert "index.html is in the way" in cli("tour", "--out", ".", "--overwrite").err
    assert contents() == {Path("index.html"): b"mine"}


def test_overwrite_replaces_the_whole_run_and_nothing_else(cli, lessons, models):
    shutil.copytree(models["word2vec"], "run")
    Path("run/notes.txt").write_text("mine")
    assert cli(*lessons["mnist"].train, "--out", "run", "--overwrite").code == 0
    assert set(os.listdir("run")) == {*os.listdir(models["mnist"]), "notes.txt"}  # noqa: PTH208


def test_overwrite_spares_the_input_and_an_edited_file(cli, models):
    shutil.copytree(models["housing"], "run")
    before, command = contents(), ["housing", "train", "--out", "run", "--overwrite"]
    assert "is the data" in cli(*command, "--data", "run/history.csv").err
    assert contents() == before
    Path("run/history.csv").write_bytes(before[Path("run/history.csv")].replace(b"loss", b"LOSS"))
    assert "changed since" in cli(*command).err


def test_a_run_of_format_1_can_be_overwritten_but_not_a_file_beside_it(cli, lessons, models):
    Path("run").mkdir()
    shutil.copy(Path(__file__).parents[1] / "format-1/mnist.safetensors", Path("run", MODEL_FILE))
    command = [*lessons["mnist"].train, "--out", "run", "--overwrite"]
    Path("run/history.csv").write_text("date,price\n")
    assert "in the way" in cli(*command).err
    for name in ("history.csv", "curves.png"):
        shutil.copy(models["mnist"] / name, "run")
    assert cli(*command).code == 0


def test_figures_replace_only_figures(cli, models):
    command = ["mnist", "eval", "--model", models["mnist"], "--out", "figures"]
    assert [cli(*command).code for _ in range(2)] == [0, 0]
    Path("figures/confusion.png").write_text("mine")
    assert cli(*command).code == 2
    assert Path("figures/confusion.png").read_text() == "mine"


def test_our_output_is_not_data(cli, lessons):
    Path("mine.txt").write_text("mine")
    for out in ([], ["--out", "."], ["--out", "named"]):
        assert cli(*lessons["word2vec"].train, *out).code == 0
    assert visible_files(Path()) == [Path("mine.txt")]


@pytest.mark.parametrize("name", ["runs/mnist/best", "mine", "."])
def test_the_newest_run_may_have_a_name(cli, lessons, models, name):
    shutil.copytree(models["mnist"], "runs/mnist/001")
    cli(*lessons["mnist"].train, "--out", name)
    cli(*lessons["linear"].train, "--out", "another lesson")
    assert f"newest run, {Path(name)}\n" in cli("mnist", "eval").err


def test_a_model_for_a_friend_holds_no_path_or_name(cli, lesson, models, monkeypatch):
    model = shutil.copy(models[lesson.name] / MODEL_FILE, ".")
    content = Path(model).read_bytes()
    names = [lesson.data.parents[1].name, "\\u6211", lesson.data.name, ".png", ".csv", ".xml"]
    assert not [
        name for name in names if name not in ("boxes", "classes") and name.encode() in content
    ]
    monkeypatch.setenv("PADDLE_COURSE_CACHE", "the friend's")
    assert cli(lesson.name, "infer", lesson.question, "--model", model).code == 0
    if lesson.name != "word2vec":
        assert "Give it with --data" in cli(lesson.name, "eval", "--model", model).err
        assert cli(lesson.name, "eval", "--model", model, "--data", lesson.data).code == 0


def test_answers_as_a_table(cli, lesson, models):
    command = [lesson.name, "infer", lesson.question, "--model", models[lesson.name], "--json"]
    command += ["--score", 0] if lesson.name == "yolo" else []
    for _ in range(2):
        answers = cli(*command, "--out", "答案.CSV").json
    rows = list(csv.DictReader(Path("答案.CSV").read_text("utf-8-sig").splitlines()))
    items = answers[0].get("boxes") or answers[0].get("neighbours") or answers
    assert len(rows) == len(items)
    for row, item in zip(rows, items, strict=True):
        item |= dict(zip(["x1", "y1", "x2", "y2"], item.pop("xyxy", ()), strict=False))
        numbers = {key: value for key, value in item.items() if isinstance(value, float)}
        assert numbers
        assert {key: float(row[key]) for key in numbers} == numbers
    Path("mine.csv").write_text("mine")
    assert cli(*command, "--out", "mine.csv").code == 2
    assert Path("mine.csv").read_text() == "mine"


def test_text_stays_text_in_a_spreadsheet():
    labels = ["=1+1", "+A1", "-2+3", "@x", " =x", "-2.5", "猫", 'a,"b"\n']
    write_answers([{"label": label, "n": -1} for label in labels], Path("a.csv"))
    assert Path("a.csv").read_bytes().startswith(b"\xef\xbb\xbflabel,n")
    rows = list(csv.reader(Path("a.csv").read_text("utf-8-sig").splitlines(keepends=True)))
    expected = ["'=1+1", "'+A1", "'-2+3", "'@x", "' =x", *labels[5:]]
    assert rows[1:] == [[label, "-1"] for label in expected]


def test_no_boxes_still_give_a_header():
    write_answers([{"file": "a.png", "boxes": []}], Path("a.csv"))
    assert Path("a.csv").read_text() == "file,label,score,x1,y1,x2,y2\n"


def test_control_characters_stay_text(cli):
    Path("t.csv").write_text("a\x1b[2J,b\x07\n" + "".join(f"{k},{2 * k}\n" for k in range(30)))
    outcome = cli("housing", "train", "--data", "t.csv")
    assert "b\\x07" in outcome.out
    failed = cli("housing", "train", "--data", "t.csv", "--target", "c")
    assert "a\\x1b[2J" in failed.err
    assert not {"\x1b", "\x07"} & set(outcome.out + outcome.err + failed.err)


def test_a_pdparams_file_gets_the_way_to_load_it(cli):
    paddle.save(mnist.MNIST().state_dict(), "my.pdparams")
    assert "set_state_dict(paddle.load(" in cli("mnist", "eval", "--model", "my.pdparams").err


def test_an_unknown_option_prints_its_commands_usage(cli):
    assert cli("mnist", "train", "--steps", 3).err.startswith("usage: paddle-course mnist train")
