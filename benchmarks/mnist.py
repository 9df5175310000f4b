"""The MNIST lesson beside its baselines: python benchmarks/mnist.py [PART...]"""

import csv
from pathlib import Path

import numpy as np
from harness import call, main, measuring_data, ours, peer, show

from paddle_course import mnist
from paddle_course.data.digits.mnist_files import read_mnist
from paddle_course.files import BUNDLED


def training() -> None:
    data = read_mnist()  # the course's code gets it unpacked, which saves a quarter of a second
    np.savez("mnist.npz", *vars(data.train).values(), *vars(data.eval).values())
    seeds = [ours("mnist", "train", "--seed", seed) for seed in range(5)]
    time = show("mnist train, seeds 0-4", seeds, "accuracy")
    show("--recipe course", [ours("mnist", "train", "--recipe", "course")], "accuracy")
    show("the course's code as it circulates", [peer("mnist_course")], "accuracy", ours=time)
    timing = call("peers.mnist_torch", "train", str(BUNDLED / "mnist"), "course")
    show("PyTorch with the course's settings", [timing], "score", ours=time)


def own_network() -> None:
    """A learner's CNN through `mnist.train`, and in a plain Paddle loop with the same batches."""
    for name in ("LeNet", "WithNormAndDropout"):
        timing = call("peers.own_network", "through_the_lesson", name)
        plain = call("peers.own_network", "in_a_plain_loop", name)
        for how, own in (("mnist.train", timing), ("a plain loop", plain)):
            show(f"{name}, {how}", [own], "seconds", "score", ours=timing.seconds)


def ready() -> None:
    show("mnist eval --model ready", [ours("mnist", "eval", "--model", "ready")], "accuracy")
    for name, column in (("digits", "label"), ("numbers", "text"), ("not-digits", "what")):
        folder = measuring_data(name)
        rows = csv.DictReader((folder / "labels.csv").read_text("utf-8").splitlines())
        labels = {row["file"]: row[column].replace("/", "\n") for row in rows}
        _count_answers(name, folder, labels)
    _count_answers("photographs", measuring_data("raccoon"), {})


def _count_answers(name: str, folder: Path, labels: dict[str, str]) -> None:
    answers = mnist.infer(folder).to_json()
    right = misread = 0
    for answer in answers:
        is_right = answer.get("text", "refused") == labels.get(Path(answer["file"]).name)
        right += is_right
        misread += not is_right and answer.get("confidence", 0) >= 0.6
    print(f"{len(answers)} {name}: {right} read exactly, {misread} confidently wrong")


if __name__ == "__main__":
    main(training, own_network, ready)
