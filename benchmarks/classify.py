"""The classification lesson beside PyTorch: python benchmarks/classify.py [PART...]"""

import runpy
from pathlib import Path

import numpy as np
from harness import main, measuring_data, ours, peer, show

from paddle_course.data.digits.mnist_files import read_mnist
from paddle_course.data.downloads import download

FASHION = ("classify", "train", "--data", "fashion-mnist", "--net")


def dense() -> None:
    data = read_mnist(download("fashion-mnist"))
    pairs = zip(vars(data.train).values(), vars(data.valid).values(), strict=True)
    np.savez("fashion.npz", *map(np.concatenate, pairs), *vars(data.eval).values())
    for net in ("softmax", "mlp"):
        seeds = [ours(*FASHION, net, "--seed", seed) for seed in range(3)]
        time = show(f"Fashion-MNIST, {net}, seeds 0-2", seeds, "accuracy")
        show("the course's PyTorch code", [peer("classify_course", net)], "accuracy", ours=time)


def cnn() -> None:
    show("Fashion-MNIST, cnn", [ours(*FASHION, "cnn")], "accuracy")


def folder() -> None:
    crop_cells = runpy.run_path(str(Path(__file__).parents[1] / "tests/cells.py"))["crop_cells"]
    cells = crop_cells(measuring_data("bccd"), Path("cells"), per_class=40)
    show("blood cells, 40 a class", [ours("classify", "train", "--data", cells)], "accuracy")
    timing = ours("classify", "train", "--data", cells, "--net", "cnn")
    show("the same with --net cnn", [timing], "accuracy")


if __name__ == "__main__":
    main(dense, cnn, folder)
