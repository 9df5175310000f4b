"""Imports run one way: app -> the lessons -> everything that lessons share."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

import paddle_course
from paddle_course import LESSONS

PACKAGE = Path(paddle_course.__file__).parent
SHARED = ["training.py", "backbones", "data", "report", "runs", "speed"]


def parts_used(path):
    """The top-level parts of the package that a file imports, in whatever form."""
    own = ["paddle_course", *path.relative_to(PACKAGE).parts]
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            start = own[: -node.level] if getattr(node, "level", 0) else []
            for alias in node.names:
                dotted = ".".join(filter(None, [*start, getattr(node, "module", ""), alias.name]))
                if dotted.startswith("paddle_course."):
                    yield dotted.split(".")[1]


@pytest.mark.parametrize("part", [*SHARED, *LESSONS])
def test_imports_run_one_way(part):
    files = [PACKAGE / part] if part.endswith(".py") else (PACKAGE / part).rglob("*.py")
    used = {(o, path) for path in files if path.name != "__main__.py" for o in parts_used(path)}
    assert used
    for other, path in used:
        assert other == part or other not in (*LESSONS, "app"), path


def test_readers_and_word_queries_do_not_wait_for_paddle():
    readers = ["boxes.dataset", "digits.mnist_files", "tables.reading", "text.corpus"]
    names = [*(f"data.{name}" for name in readers), "word2vec.using", "yolo.checking"]
    code = f"import sys, paddle_course.{', paddle_course.'.join(names)}; print(*sys.modules)"
    assert b"paddle" not in subprocess.check_output([sys.executable, "-c", code]).split()
