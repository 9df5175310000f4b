import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import filelock
import pytest

from paddle_course import LESSONS, CourseError, mnist
from paddle_course.runs.folders import new_run_folder


def test_runs_are_numbered_and_the_newest_is_used(cli, small_mnist):
    assert "ready model" in cli("mnist", "eval", "--data", small_mnist).err
    cli("mnist", "train", "--data", small_mnist)
    trained = cli("mnist", "train", "--data", small_mnist, "--seed", 1, "--json")
    assert trained.err == ""  # no progress bar in a pipe
    assert sorted(path.name for path in Path("runs/mnist/002").iterdir()) == [
        ".paddle-course",
        "confusion.png",
        "curves.png",
        "history.csv",
        "mistakes.png",
        "model.safetensors",
    ]
    shutil.copytree("runs/mnist/001", "runs/tour/001/mnist")
    Path("runs/mnist/003").mkdir()
    tested = cli("mnist", "eval", "--json")
    assert str(Path("runs/mnist/002")) in tested.err
    assert tested.json["loss"] == trained.json["loss"]


def test_runs_started_at_once_get_their_own_folders():
    with ThreadPoolExecutor(8) as pool:
        assert len(set(pool.map(new_run_folder, ["mnist"] * 40))) == 40


def test_a_folder_in_use_is_refused(cli):
    with filelock.FileLock("run/.lock"):
        assert "another run" in cli("mnist", "train", "--out", "run").err


def test_a_model_is_replaced_only_when_asked(cli, small_mnist, mnist_run):
    model = shutil.copytree(mnist_run.folder, Path("run")) / "model.safetensors"
    earlier, command = model.read_bytes(), ["mnist", "train", "--data", small_mnist, "--out", "run"]
    assert "--overwrite" in cli(*command).err
    assert "nothing to resume" in cli(*command, "--resume").err
    assert model.read_bytes() == earlier
    assert cli(*command, "--overwrite").code == 0
    assert model.read_bytes() != earlier


@pytest.mark.parametrize("lesson", LESSONS)
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train --epochs 0", "--epochs must be a whole number from 1"),
        ("train --batch-size -1", "--batch-size must be"),
        ("train --learning-rate nan", "--learning-rate must be"),
        ("train --seed -1", "--seed must be"),
        ("train --recipe quick", "invalid choice"),
        ("train --device gpu", "sees no GPU"),
        ("train --resume", "no unfinished run"),
        ("train --out file/run", "cannot write"),
        ("train --data absent", "absent"),
        ("train --data file", "error: "),
        ("eval --model absent", "absent: cannot read"),
        ("eval --model .", "no model.safetensors"),
        ("eval --model file", "not a model file"),
    ],
)
def test_bad_input_gets_a_message_and_leaves_no_run(cli, lesson, arguments, message):
    Path("file").write_text("neither a folder nor a model")
    outcome = cli(lesson, *arguments.split())
    assert (outcome.code, outcome.out) == (2, "")
    assert message in outcome.err
    assert not list(Path().glob("runs/*/*"))


@pytest.mark.parametrize("options", [{"epoch": 1}, {"epochs": 1.5}, {"recipe": None}, {"out": 3}])
def test_python_checks_options_too(options):
    with pytest.raises(CourseError, match=next(iter(options))):
        mnist.train(**options)


def test_infer_does_the_good_inputs_and_reports_the_bad(cli):
    Path("notes.png").write_text("not a picture")
    Path("empty").mkdir()
    outcome = cli("mnist", "infer", "notes.png", mnist.example() / "two.png", "empty", "--json")
    bad, good, empty = outcome.json
    assert outcome.code == 2
    assert (bad["file"], good["digit"]) == ("notes.png", 2)
    assert "not a picture" in bad["error"]
    assert "no pictures" in empty["error"]
