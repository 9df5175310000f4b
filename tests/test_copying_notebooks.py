import re
from pathlib import Path

import pytest

SOURCE = Path(__file__).parents[1] / "notebooks"
FIRST = "01_tensors.ipynb"


@pytest.mark.parametrize(
    ("arguments", "folder", "source"),
    [([], "notebooks", SOURCE), (["--language", "zh"], "notebooks-zh", SOURCE / "zh")],
)
def test_every_chapter_arrives_with_all_that_it_links_to(cli, arguments, folder, source):
    outcome = cli("notebooks", *arguments)
    assert outcome.code == 0 and f"are in {folder}." in outcome.out
    chapters = sorted(Path(folder).glob("*.ipynb"))
    assert [c.stem for c in chapters] == sorted(s.stem for s in SOURCE.glob("sources/[0-9]*.md"))
    for chapter in chapters:
        assert chapter.read_bytes() == (source / chapter.name).read_bytes()
        links = re.findall(r"\]\(([\w/.]+\.(?:md|ipynb))\)", chapter.read_text("utf-8"))
        assert links and all((chapter.parent / link).is_file() for link in links), chapter


def test_a_learner_s_work_is_kept_and_untouched_copies_are_renewed(cli):
    cli("notebooks", "课程 1")
    assert cli("notebooks", "课程 1", "--json").json["copied"] == []

    Path("课程 1", FIRST).write_text("my answers")
    outcome = cli("notebooks", "课程 1", "--language", "zh", "--json").json
    assert outcome["kept"] == [FIRST]
    assert Path("课程 1", FIRST).read_text() == "my answers"
    assert "参考答案" in Path("课程 1/solutions/01_tensors.md").read_text("utf-8")
    assert f"left as they are:\n  {FIRST}\n" in cli("notebooks", "课程 1").out


def test_a_file_in_place_of_the_folder_is_refused(cli):
    Path("notes").write_text("mine")
    outcome = cli("notebooks", "notes")
    assert outcome.code == 2 and "notes" in outcome.err
    assert Path("notes").read_text() == "mine"
