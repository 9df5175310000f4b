"""Build chapters from their sources: run the code once, and write both languages.

    python notebooks/build.py 05          # chapter 5; with no number, every chapter
    python notebooks/build.py 05 --text   # only the text has changed: keep the outputs
    python notebooks/build.py 05 --stamp  # also record that the translation is up to date

sources/README.md describes the format.
"""

import argparse
import base64
import hashlib
import io
import re
import sys
import tempfile
from dataclasses import dataclass, field, replace
from pathlib import Path

import nbclient
import nbformat
from nbformat import NotebookNode, v4
from PIL import Image

from paddle_course.exercises import RIGHT, UNANSWERED, WRONG

HERE = Path(__file__).resolve().parent
NAMES = sorted(path.stem for path in HERE.glob("sources/[0-9]*.md"))
FOLDERS = {"en": HERE, "zh": HERE / "zh"}
METADATA = {
    "kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"},
    "language_info": {"name": "python", "pygments_lexer": "ipython3"},
}
COLLAPSED = {"jupyter": {"source_hidden": True}, "tags": ["hide-input"]}
CODE_BLOCK = re.compile(
    r"^```python ?(|diagram|exercise|solution|wrong|test)\n(.*?)\n```$", re.M | re.S
)
STAMP = re.compile(r"^<!-- (\w+) -->$", re.M)
PROGRESS_BAR = re.compile(r"^(.*\d%\|.*\||training: step |reading: ).*\n?", re.M)
VERDICTS = {"exercise": UNANSWERED, "solution": RIGHT, "wrong": WRONG}
SOLUTIONS_LINK = {"en": "[Solutions](solutions/{}.md)", "zh": "[参考答案](solutions/{}.md)"}
TRANSLATED = (
    "*本章由模型译自英文版。两个版本共用同一份代码和运行结果，所以代码注释和图中文字是英文。*"  # noqa: RUF001
)


@dataclass
class Cell:
    kind: str  # "text", "code", or the word after ```python
    source: str
    outputs: list[NotebookNode] = field(default_factory=list)

    @property
    def stamp(self) -> str:
        """Changes when the words do, but not when lines are wrapped anew."""
        return hashlib.sha256(" ".join(self.source.split()).encode()).hexdigest()[:6]

    @property
    def is_shown(self) -> bool:
        return self.kind not in ("test", "wrong")


def read_source(name: str) -> list[Cell]:
    first, *rest = CODE_BLOCK.split((HERE / f"sources/{name}.md").read_text("utf-8"))
    cells = [Cell("text", first.strip())]
    for kind, code, text in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
        cells.append(Cell(kind or "code", code))
        cells += [Cell("text", part.strip()) for part in re.split(r"(?m)^(?=# )", text)]
    return [cell for cell in cells if cell.source]


def read_translation(name: str) -> list[tuple[str, str]]:
    """For each text: the stamp of the English that was translated, and the Chinese."""
    _, *parts = STAMP.split((HERE / f"sources/zh/{name}.md").read_text("utf-8"))
    return [(stamp, text.strip()) for stamp, text in zip(parts[::2], parts[1::2], strict=True)]


def pair_texts(name: str, cells: list[Cell]) -> list[tuple[Cell, str, str]]:
    """Each English text with its translation's stamp and words."""
    english, chinese = [cell for cell in cells if cell.kind == "text"], read_translation(name)
    if len(english) != len(chinese):
        starts = "\n".join(f"<!-- {cell.stamp} --> {cell.source[:60]!r}" for cell in english)
        raise ValueError(f"zh/{name}.md has {len(chinese)} texts, not {len(english)}:\n{starts}")
    return [(cell, *translated) for cell, translated in zip(english, chinese, strict=True)]


def stamp_translation(name: str) -> None:
    texts = [f"<!-- {c.stamp} -->\n{text}\n" for c, _, text in pair_texts(name, read_source(name))]
    (HERE / f"sources/zh/{name}.md").write_text("\n".join(texts), "utf-8")


def translate(name: str, cells: list[Cell]) -> list[Cell]:
    texts = []
    for english, stamp, text in pair_texts(name, cells):
        if stamp != english.stamp:
            raise ValueError(
                f"zh/{name}.md has fallen behind: translate {english.source[:60]!r} again "
                f"(under <!-- {stamp} -->), then build with --stamp."
            )
        texts.append(text)
    texts[0] = texts[0].replace("\n", f"\n\n{TRANSLATED}\n", 1)  # below the title
    return [replace(cell, source=texts.pop(0)) if cell.kind == "text" else cell for cell in cells]


def execute(cells: list[Cell]) -> None:
    """Run all the code in an empty folder, fill in its outputs, and check each verdict."""
    code = [cell for cell in cells if cell.kind != "text"]
    notebook = v4.new_notebook(cells=[v4.new_code_cell(c.source) for c in code], metadata=METADATA)
    with tempfile.TemporaryDirectory() as folder:
        resources = {"metadata": {"path": folder}}
        nbclient.NotebookClient(notebook, coalesce_streams=True, resources=resources).execute()
    for cell, done in zip(code, notebook.cells, strict=True):
        cell.outputs = tidy(done.outputs)
        printed = "".join(output.get("text", "") for output in cell.outputs)
        if cell.kind in VERDICTS and VERDICTS[cell.kind] not in printed:
            raise ValueError(f"Not the verdict for a `{cell.kind}`:\n{cell.source}\n{printed}")
        if cell.kind in ("wrong", "test"):
            print(printed, end="")  # for the author: nobody else sees these cells


def tidy(outputs: list[NotebookNode]) -> list[NotebookNode]:
    """Without warnings and progress bars, which differ from run to run."""
    kept = []
    for output in outputs:
        if output.output_type != "stream":
            kept.append(shrink(output))
        elif output.name == "stderr":
            print(output.text, end="", file=sys.stderr)  # the author should know what learners see
        elif text := PROGRESS_BAR.sub("", output.text):
            kept.append(v4.new_output("stream", text=text))
    return kept


def shrink(output: NotebookNode) -> NotebookNode:
    """Store each picture with a palette, which takes about a third of the space."""

    def with_palette(encoded: str) -> str:
        picture, file = Image.open(io.BytesIO(base64.b64decode(encoded))), io.BytesIO()
        picture.convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE).save(file, "png")
        return base64.b64encode(file.getvalue()).decode()

    data = output.get("data", {})
    if "image/png" in data:
        data["image/png"] = with_palette(data["image/png"])
    if "text/html" in data:
        inline = r'(?<=data:image/png;base64,)[^"]+'
        data["text/html"] = re.sub(inline, lambda found: with_palette(found[0]), data["text/html"])
    return output


def reuse_outputs(name: str, cells: list[Cell]) -> None:
    """Take the outputs from the notebook that was built before."""
    built = [c for c in nbformat.read(HERE / f"{name}.ipynb", 4).cells if c.cell_type == "code"]
    code = [cell for cell in split(cells)[0] if cell.kind != "text"]
    if [cell.source for cell in code] != [cell.source for cell in built]:
        raise ValueError(f"The code has changed. Run: python notebooks/build.py {name[:2]}")
    for cell, old in zip(code, built, strict=True):
        cell.outputs = old.outputs


def split(cells: list[Cell]) -> tuple[list[Cell], list[Cell]]:
    """The chapter and its solutions, which begin at the second title."""
    shown = [cell for cell in cells if cell.is_shown]
    _, start = [k for k, c in enumerate(shown) if c.kind == "text" and c.source.startswith("# ")]
    return shown[:start], shown[start:]


def as_notebook(cells: list[Cell]) -> str:
    notebook, count = v4.new_notebook(metadata=METADATA), 0
    for number, cell in enumerate(cells):
        if cell.kind == "text":
            notebook.cells.append(v4.new_markdown_cell(cell.source, id=f"cell-{number}"))
            continue
        count += 1
        code = v4.new_code_cell(cell.source, id=f"cell-{number}", execution_count=count)
        code.metadata.update(COLLAPSED if cell.kind == "diagram" else {})
        code.outputs = cell.outputs
        for output in code.outputs:
            if "execution_count" in output:
                output.execution_count = count
        notebook.cells.append(code)
    return nbformat.writes(notebook) + "\n"


def as_markdown(cells: list[Cell]) -> str:
    blocks = [c.source if c.kind == "text" else f"```python\n{c.source}\n```" for c in cells]
    return "\n\n".join(blocks) + "\n"


def render(name: str, cells: list[Cell], language: str) -> dict[Path, str]:
    """The content of the notebook and of its page of solutions."""
    chapter, solutions = split(translate(name, cells) if language == "zh" else cells)
    chapter.append(Cell("text", SOLUTIONS_LINK[language].format(name)))
    return {
        FOLDERS[language] / f"{name}.ipynb": as_notebook(chapter),
        FOLDERS[language] / f"solutions/{name}.md": as_markdown(solutions),
    }


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("numbers", nargs="*", type=int)
    parser.add_argument("--text", action="store_true")
    parser.add_argument("--stamp", action="store_true")
    options = parser.parse_args()
    for name in [name for name in NAMES if not options.numbers or int(name[:2]) in options.numbers]:
        cells = read_source(name)
        if options.text:
            reuse_outputs(name, cells)
        else:
            execute(cells)
        for language in FOLDERS:  # English first, so that a late translation loses no outputs
            if language == "zh" and options.stamp:
                stamp_translation(name)
            for path, content in render(name, cells, language).items():
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(content, "utf-8")
                print(f"{path.relative_to(HERE)}: {path.stat().st_size // 1000} kB")


if __name__ == "__main__":
    main()
