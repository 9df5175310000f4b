"""Draw docs/course.png, the README's picture, from figures that the built chapters hold."""

import base64
import io
from pathlib import Path

import nbformat
from matplotlib.figure import Figure
from PIL import Image

HERE = Path(__file__).resolve().parent
PANELS = [  # the chapter, which of its figures (from 0), and a caption
    (4, 5, "Why depth needs ReLU"),
    (5, 3, "A convolution by hand"),
    (6, 2, "Four optimizers"),
    (7, 3, "From a photo to a number"),
    (9, 4, "YOLOv3's cells and anchors"),
    (11, 2, "What word vectors learn"),
]


def figures(chapter: int) -> list[Image.Image]:
    (path,) = HERE.glob(f"{chapter:02}_*.ipynb")
    cells = nbformat.read(path, 4).cells
    outputs = [output.get("data", {}) for cell in cells for output in cell.get("outputs", [])]
    files = [base64.b64decode(data["image/png"]) for data in outputs if "image/png" in data]
    return [Image.open(io.BytesIO(file)).convert("RGB") for file in files]


def main() -> None:
    poster = Figure(figsize=(13.5, 5.6), dpi=100, layout="constrained")
    poster.get_layout_engine().set(wspace=0.05, hspace=0.06)
    for axes, (chapter, index, caption) in zip(poster.subplots(2, 3).flat, PANELS, strict=True):
        axes.imshow(figures(chapter)[index])
        axes.set_anchor("N")
        axes.set_title(f"{chapter}. {caption}", fontsize=15, weight="bold")
        axes.axis("off")
    file = io.BytesIO()
    poster.savefig(file, format="png")
    picture = Image.open(file).convert("RGB").quantize(256, Image.Quantize.MEDIANCUT)
    picture.save(HERE.parent / "docs/course.png", optimize=True)


if __name__ == "__main__":
    main()
