"""Every command, given the wrong thing, names it and exits with 2."""

import dataclasses
import gzip
import importlib
import io
import os
import pickle
import tarfile
import zipfile
from pathlib import Path

import numpy as np
import pytest

from paddle_course import LESSONS, mnist
from paddle_course.options import flag

COMMANDS = {
    (name, verb): command
    for name in LESSONS
    for verb, command in importlib.import_module(f"paddle_course.{name}.config").COMMANDS.items()
}
PLACES = [
    (name, verb, field.name)
    for (name, verb), command in COMMANDS.items()
    for field in dataclasses.fields(command.options)
    if field.name in ("data", "model", "file", "inputs")
    if (name, field.name) != ("word2vec", "inputs") and verb != "export-json"
]
NUMBERS = [
    (name, verb, field)
    for (name, verb), command in COMMANDS.items()
    for field in dataclasses.fields(command.options)
    if field.metadata["within"]
]


def archives():
    """A zip and a tar whose member would land outside the folder that it is unpacked in."""
    zipped, tarred = io.BytesIO(), io.BytesIO()
    with zipfile.ZipFile(zipped, "w") as archive:
        archive.writestr("../escaped", "1,2")
    with tarfile.open(fileobj=tarred, mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("../escaped"))
    return {"data.zip": zipped.getvalue(), "data.tar.gz": tarred.getvalue()}


@pytest.fixture(scope="module")
def wrong_things(tmp_path_factory):
    folder, random = tmp_path_factory.mktemp("wrong") / "inner", np.random.default_rng(0)
    (folder / "empty-folder").mkdir(parents=True)
    photo = (mnist.example() / "seven.jpg").read_bytes()
    contents = archives() | {
        "empty.csv": b"",
        "noise.bin": random.bytes(5000),
        "cut.gz": gzip.compress(b"1,2 three\n" * 9999)[:60],
        "cut.jpg": photo[: len(photo) // 2],
        "cut.xlsx": archives()["data.zip"][:40],
        "model.pdparams": pickle.dumps({"fc.weight": np.ones(3)}),
        "paper.pdf": b"%PDF-1.4\n" + random.bytes(500),
    }
    for name, content in contents.items():
        (folder / name).write_bytes(content)
    (folder / "loop").symlink_to("loop")
    if hasattr(os, "mkfifo"):
        os.mkfifo(folder / "pipe")
    return [*folder.iterdir(), folder / "absent.csv", "~$flats.xlsx", "x" * 300]


def arguments_of(name, verb, lessons, models, **given):
    """A command line that works, but for what is `given`."""
    question = lessons[name].question
    usual = {"model": models[name], "inputs": question, "words": question, "file": "absent"}
    values = usual | {"first": question, "second": question} | given
    arguments = [name, verb]
    for field in dataclasses.fields(COMMANDS[name, verb].options):
        if field.name in values:
            prefix = "" if field.default is dataclasses.MISSING else f"{flag(field.name)}="
            arguments.append(f"{prefix}{values[field.name]}")
    return arguments


@pytest.mark.parametrize(("name", "verb", "place"), PLACES)
def test_a_wrong_file(cli, lessons, models, wrong_things, name, verb, place):
    for thing in wrong_things:
        outcome = cli(*arguments_of(name, verb, lessons, models, **{place: thing}))
        assert (outcome.code, outcome.out) == (2, ""), thing
        assert Path(thing).name in outcome.err.partition("error: ")[2]
    assert not list(Path().glob("runs/*/*"))
    inner = wrong_things[0].parent
    assert [*Path().parent.rglob("escaped"), *inner.parent.rglob("escaped")] == []


def test_a_cut_off_model(cli, lesson, lessons, models):
    whole = (models[lesson.name] / "model.safetensors").read_bytes()
    for length in (20, len(whole) // 2, len(whole) - 1):
        Path("cut").write_bytes(whole[:length])
        outcome = cli(*arguments_of(lesson.name, "infer", lessons, models, model="cut"))
        assert (outcome.code, "cut off" in outcome.err) == (2, True)


def test_every_number_is_checked(cli, lessons, models):
    for name, verb, field in NUMBERS:
        least, most = field.metadata["within"]
        for value in (least - 1, most + 1, "nan", "many"):
            outcome = cli(*arguments_of(name, verb, lessons, models, **{field.name: value}))
            assert (outcome.code, flag(field.name) in outcome.err) == (2, True), (name, field.name)
    assert not list(Path().iterdir())


def test_an_unusable_path_fails_alone(cli, lessons):
    good, bad = cli("mnist", "infer", lessons["mnist"].question, "x" * 300, "--json").json
    assert (good["digit"], "too long" in bad["error"]) == (2, True)
