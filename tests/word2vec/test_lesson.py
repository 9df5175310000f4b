import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from gensim.models import KeyedVectors

from paddle_course import CourseError, F, word2vec
from paddle_course.files import BUNDLED
from paddle_course.runs import checkpoint as resume

TOPICS = [[f"{topic}{k}" for k in range(8)] for topic in ("猫", "dog", "fish", "bird")]


@pytest.fixture(scope="module")
def topics(tmp_path_factory):
    """Each sentence keeps to one topic."""
    random, path = np.random.default_rng(0), tmp_path_factory.mktemp("text") / "topics.txt"
    lines = [" ".join(random.choice(TOPICS[k % 4], 8)) for k in range(1500)]
    path.write_text("\n".join(lines), "utf-8")
    return path


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return word2vec.train(epochs=2, dim=35, out=tmp_path_factory.mktemp("run"))


@pytest.mark.parametrize("recipe", ["fast", "course"])
@pytest.mark.parametrize("arch", ["skipgram", "cbow"])
def test_it_learns_repeats_and_resumes(topics, arch, recipe, monkeypatch):
    options = {"data": topics, "arch": arch, "recipe": recipe, "epochs": 3, "dim": 16, "sample": 0}
    run = word2vec.train(**options, threads=8)  # the run that is resumed has other threads
    for topic in TOPICS:
        assert {n.word for n in word2vec.infer(topic[0], run, top=7).neighbours} == set(topic[1:])
    losses = [epoch["loss"] for epoch in run.history.epochs]
    assert 6 * np.log(2) > losses[0] > losses[-1] > 1

    save = resume.Checkpoint.save_if_due

    def save_and_stop(self, history):
        if history.steps == 5:
            save(self, history)
            raise KeyboardInterrupt

    monkeypatch.setattr(resume.Checkpoint, "save_if_due", save_and_stop)
    with pytest.raises(KeyboardInterrupt):
        word2vec.train(**options, out="run")
    resumed = word2vec.train(out="run", resume=True)
    np.testing.assert_array_equal(*(word2vec.load_vectors(r).table for r in (run, resumed)))


@pytest.mark.parametrize("arch", ["skipgram", "cbow"])
@pytest.mark.parametrize(
    "text",
    [
        "a b c",
        "a b " * 100_000,
        ("a " * 999 + "b ") * 200,
        " ".join(map(str, np.random.default_rng(0).zipf(3, 200_000))),
    ],
    ids=["tiny", "repetitive", "one word", "skewed"],
)
@pytest.mark.filterwarnings("ignore:.*no better than chance")
def test_it_stays_finite(arch, text):
    Path("text").write_text(text)
    run = word2vec.train(data="text", arch=arch, min_count=1, sample=0, epochs=3, dim=16)
    assert np.abs(word2vec.load_vectors(run).table).max() < 10
    assert run.history.epochs[-1]["loss"] < 6.1 * np.log(2)


def test_rates_that_are_far_too_high_or_too_low(topics):
    with pytest.raises(CourseError, match="exploded"):
        word2vec.train(data=topics, dim=16, sample=0, learning_rate=1000)
    with pytest.warns(UserWarning, match="no better than chance"):
        word2vec.train(data=topics, dim=16, epochs=1, learning_rate=1e-9)


@pytest.mark.parametrize(
    "options",
    [
        {"optimizer": "momentum"},
        {"optimizer": "adamw"},
        {"weight_decay": 1e-6},
        {"loss": F.binary_cross_entropy_with_logits},
    ],
    ids=str,
)
def test_experiments_need_the_courses_recipe(topics, options):
    with pytest.raises(CourseError, match="Add --recipe course"):
        word2vec.train(**options)
    run = word2vec.train(data=topics, dim=16, sample=0, epochs=1, recipe="course", **options)
    assert {n.word for n in word2vec.infer("dog0", run, top=7).neighbours} == set(TOPICS[1][1:])


@pytest.mark.filterwarnings("ignore:.*no better than chance")
def test_a_run_loads_and_is_the_start_of_another(topics):
    first = word2vec.train(data=topics, arch="cbow", dim=16, sample=0, epochs=2, out="first")
    loaded = word2vec.load("first")
    assert isinstance(loaded.model, word2vec.CBOW)
    np.testing.assert_array_equal(loaded.model.vectors(), first.model.vectors())
    more = word2vec.train(start_from="first", sample=0, epochs=1)
    assert more.history.losses[0] < first.history.losses[0] - 0.3

    Path("text").write_text("puppy dog3 dog1 puppy\n" * 9)
    second = word2vec.train(start_from="first", data="text", sample=0, learning_rate=1e-9)
    old, new = word2vec.load_vectors(first), word2vec.load_vectors(second)
    assert new.words[:3] == ["puppy", "dog3", "dog1"]
    np.testing.assert_allclose(new.table[[new.index[w] for w in old.words]], old.table, atol=1e-5)
    with pytest.raises(CourseError, match="has --dim 16, not 8"):
        word2vec.train(start_from="first", dim=8)


@pytest.mark.slow
@pytest.mark.parametrize("can_cache", [True, False])
def test_new_processes_give_the_same_vectors_with_or_without_a_cache(topics, can_cache):
    package = shutil.copytree(
        Path(word2vec.__file__).parents[1],
        "copy/paddle_course",
        ignore=shutil.ignore_patterns("__pycache__"),
    )
    if not can_cache:  # a file in a folder's place stops even root from writing there
        Path(package, "speed/kernels/__pycache__").touch()
    Path("cache").touch()
    code = "from paddle_course import word2vec; import sys\nfor dim in sys.argv[2:]:\n"
    code += " word2vec.train(data=sys.argv[1], dim=int(dim), epochs=1, out=dim, overwrite=True)"
    folders = {"PYTHONPATH": "copy", "XDG_CACHE_HOME": "cache", "NUMBA_CACHE_DIR": ""}
    for dims in (["8"], ["16"], ["16", "8"]) if can_cache else (["16", "8"],):
        subprocess.run(
            [sys.executable, "-c", code, topics, *dims], env=os.environ | folders, check=True
        )
    assert len(list(Path(package).rglob("*.nbc"))) == 4 * can_cache  # two kernels, two sizes
    for dim in (8, 16):
        here = word2vec.train(data=topics, dim=dim, epochs=1).model.vectors()
        np.testing.assert_array_equal(word2vec.load_vectors(str(dim)).table, here)


@pytest.mark.parametrize("recipe", ["fast", "course"])
def test_text_that_teaches_nothing(recipe):
    Path("text").write_text("a\nb\n" * 9)
    with pytest.raises(CourseError, match="no sentence"):
        word2vec.train(data="text", recipe=recipe, dim=16)
    with pytest.raises(CourseError, match="--min-count"):
        word2vec.train(data="text", min_count=10)


def test_gensim_loads_the_vectors_and_gives_the_same_figures(run):
    theirs = KeyedVectors.load_word2vec_format(run.folder / "vectors.txt")
    assert theirs.index_to_key[:2] == ["the", "of"]
    np.testing.assert_allclose(theirs.vectors, word2vec.load_vectors(run.folder).table, atol=1e-6)

    report = word2vec.evaluate(run.folder / "vectors.txt")
    _, spearman, unknown = theirs.evaluate_word_pairs(BUNDLED / "word-tests/wordsim353.tsv")
    assert report.similarity == pytest.approx(spearman.statistic, abs=1e-4)
    assert report.to_json()["similarity_coverage"] == pytest.approx(1 - unknown / 100)
    share, sections = theirs.evaluate_word_analogies(BUNDLED / "word-tests/questions-words.txt")
    assert report.analogy == pytest.approx(share)
    expected = [
        (s["section"], len(s["correct"]), len(s["correct"] + s["incorrect"])) for s in sections
    ]
    assert [(s.name, s.right, s.covered) for s in report.sections] == expected[:-1]

    ours = word2vec.infer("He - man+woman", model=run)
    words, cosines = zip(*theirs.most_similar(["he", "woman"], ["man"]), strict=True)
    assert [n.word for n in ours.neighbours] == list(words)
    assert [n.similarity for n in ours.neighbours] == pytest.approx(cosines, abs=1e-5)
    cosine = word2vec.similarity("army", "navy", run).similarity
    assert cosine == pytest.approx(theirs.similarity("army", "navy"), abs=1e-5)


def test_the_commands(cli, run):
    model = ("--model", run.folder)
    outcome = cli("word2vec", "infer", "war", "congres", *model, "--top", 3, "--json")
    assert (outcome.code, len(outcome.json[0]["neighbours"])) == (2, 3)
    assert "Near spellings: congress" in outcome.json[1]["error"]
    assert len(cli("word2vec", "infer", "he", "-", "man", "+", "woman", *model, "--json").json) == 1
    cli("word2vec", "infer", "war", "he + she", *model, "--top", 3, "--out", "near.csv")
    rows = pd.read_csv("near.csv")
    assert list(rows) == ["query", "word", "similarity"]
    assert list(rows["query"]) == ["war"] * 3 + ["he + she"] * 3
    assert list(rows.word[:3]) == [near["word"] for near in outcome.json[0]["neighbours"]]
    places = cli("word2vec", "map", "army", "navy", "wheat", "corn", *model, "--json").json
    army, navy, wheat, _ = np.array(list(places.values()))
    assert np.linalg.norm(army - navy) < np.linalg.norm(army - wheat)
    assert Path("runs/maps/001/map.png").exists()
    Path("pairs.csv").write_text("first;second;score\narmy;navy;9,5\narmy;wheat;1\narmy;zzz;2\n")
    tested = cli("word2vec", "eval", *model, "--data", "pairs.csv", "--json").json
    assert (tested["similarity"], tested["analogy"]) == (pytest.approx(1), None)


def test_eval_says_that_its_tests_are_english(cli, run):
    Path("vectors.txt").write_text("貓 1 0\n狗 0 1\n", "big5")
    outcome = cli("word2vec", "eval", "--model", "vectors.txt", "--encoding", "big5")
    assert "which are English" in outcome.out
    assert "know only 0 of their 353" in outcome.err
    assert cli("word2vec", "eval", "--model", run.folder).err == ""
    assert word2vec.similarity("貓", "狗", "vectors.txt", encoding="big5").similarity == 0


@pytest.mark.parametrize(("count", "dim"), [(2, 5), (12, 1), (80, 2)])
def test_labels_never_overlap_and_stay_on_the_map(count, dim):
    words = [f"word{k}" * (1 + k % 3) for k in range(count)]
    table = np.random.default_rng(0).integers(1, 3, (count, dim)).astype("f")  # many coincide
    figure = word2vec.word_map(words, word2vec.WordVectors(words, table)).figures()["map"]
    figure.png()
    boxes = [label.get_window_extent() for label in figure.axes[0].texts]
    assert [box.count_overlaps(boxes) for box in boxes] == [1] * count
    assert all(figure.axes[0].bbox.contains(*corner) for box in boxes for corner in box.corners())


@pytest.mark.parametrize("query", ["his-he+she", "His - he + she"])
def test_the_asked_words_stand_out_among_their_neighbours(run, query):
    labels = word2vec.word_map(query, run, top=5).figures()["map"].axes[0].texts
    plain = [label.get_text() for label in labels if label.get_color() == "black"]
    assert [label.get_text() for label in labels] == ["his", "he", "she", *plain]
    assert plain == [n.word for n in word2vec.infer(query, run, top=5).neighbours]


def test_two_words_are_placed_among_their_neighbours(run):
    places = word2vec.word_map(["army", "wheat"], run).places
    near = [n.word for word in ("army", "wheat") for n in word2vec.infer(word, run, 8).neighbours]
    assert list(places) == ["army", "wheat", *near]
    assert list(word2vec.word_map(["army", "wheat"], run, top=0).places) == ["army", "wheat"]
