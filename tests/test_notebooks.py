import importlib
import re
import runpy
import symtable
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest

from paddle_course import CourseError
from paddle_course.exercises import check

build = SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[1] / "notebooks/build.py")))
every_chapter = pytest.mark.parametrize("name", build.NAMES)
NEED_PRETRAINED_WEIGHTS = ["08_image_classification"]


def kinds_of_output(cells):
    chapter, _ = build.split(cells)
    return [[(o.output_type, sorted(o.get("data", {}))) for o in cell.outputs] for cell in chapter]


def exercises_in(cells, kind):
    sources = "\n".join(cell.source for cell in cells if cell.kind == kind)
    return set(re.findall(r'\bcheck\(\s*"(\w+)"', sources))


def globals_read(scope):
    own = {s.get_name() for s in scope.get_symbols() if s.is_referenced() and s.is_global()}
    return own.union(*map(globals_read, scope.get_children()))


@every_chapter
def test_the_notebooks_and_solutions_are_their_sources(name):
    cells = build.read_source(name)
    build.reuse_outputs(name, cells)
    for language in build.FOLDERS:
        for path, content in build.render(name, cells, language).items():
            assert path.read_text("utf-8") == content, f"run: python notebooks/build.py {name[:2]}"
            assert path.stat().st_size < 600_000


@every_chapter
def test_the_translation_has_the_same_formulas_and_headings(name):
    for english, _, chinese in build.pair_texts(name, build.read_source(name)):
        assert re.search("[一-鿿]", chinese), chinese
        for pattern in (r"(?s)\$\$.*?\$\$", r"(?m)^#+ "):
            first, second = ("".join(re.findall(pattern, t)) for t in (english.source, chinese))
            assert first.split() == second.split(), chinese


def test_a_translation_that_has_fallen_behind_is_noticed():
    title, *rest = build.read_source(build.NAMES[0])
    with pytest.raises(ValueError, match="fallen behind"):
        build.translate(build.NAMES[0], [replace(title, source=title.source + " More."), *rest])


@every_chapter
def test_each_exercise_has_a_check_a_solution_and_a_wrong_answer(name):
    cells = build.read_source(name)
    module = importlib.import_module(f"paddle_course.exercises.chapter{name[:2]}")
    checks = {own.removeprefix("check_") for own in vars(module) if own.startswith("check_")}
    assert len(checks) >= 4
    for kind in build.VERDICTS:
        assert exercises_in(cells, kind) == checks, kind


@every_chapter
def test_it_has_a_lesson_s_text_a_diagram_a_pitfall_and_three_exercises_in_code(name):
    chapter, _ = build.split(build.read_source(name))
    text = "\n".join(cell.source for cell in chapter if cell.kind == "text")
    assert len(re.findall("[A-Za-z]{2,}", text)) >= 1200
    assert re.search("(?mi)^#+ .*pitfall", text)
    assert any(cell.kind == "diagram" for cell in chapter)
    exercises = [cell.source for cell in chapter if cell.kind == "exercise"]
    assert sum("NotImplementedError" in source for source in exercises) >= 3


@every_chapter
def test_what_the_learner_sees_uses_no_name_that_a_hidden_cell_has_set(name):
    """The build runs the hidden cells too, so only a learner would meet the error."""
    set_while_hidden = set()
    for cell in [cell for cell in build.read_source(name) if cell.kind != "text"]:
        scope = symtable.symtable(cell.source, name, "exec")
        assigned = {s.get_name() for s in scope.get_symbols() if s.is_assigned() or s.is_imported()}
        if cell.is_shown:
            set_while_hidden -= assigned
            assert not globals_read(scope) & set_while_hidden, cell.source
        else:
            set_while_hidden |= assigned


def test_no_two_exercises_have_one_name():
    names = [own for n in build.NAMES for own in exercises_in(build.read_source(n), "exercise")]
    assert len(names) == len(set(names))


def test_check_reports_a_broken_answer_and_refuses_an_unknown_exercise(capsys):
    def center_rows(table):
        return 1 / 0

    assert not check("center_rows", center_rows)
    assert "> return 1 / 0\n  ZeroDivisionError" in capsys.readouterr().out
    assert "`return`" in check("center_rows", lambda table: None).message
    assert check("center_rows", lambda table: (table.T - table.T.mean(axis=0)).T)
    with pytest.raises(CourseError, match="no exercise 'centre'"):
        check("centre", center_rows)


@pytest.mark.slow
@every_chapter
def test_it_runs_offline_with_its_tests_solutions_and_wrong_answers(name, monkeypatch, tmp_path):
    if name not in NEED_PRETRAINED_WEIGHTS:
        monkeypatch.setenv("HF_HUB_OFFLINE", "1")
        monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))  # as on a learner's new computer
    fresh, committed = build.read_source(name), build.read_source(name)
    build.execute(fresh)
    build.reuse_outputs(name, committed)
    assert kinds_of_output(fresh) == kinds_of_output(committed)
