"""A step of `fit` on networks that a learner writes: python benchmarks/training_step.py [PART...]

The two programs take turns, and each ratio comes from one turn of both.
"""

import statistics

from harness import PEER_PYTHON, PEERS, main, python

ROUNDS = 3


def compare_steps(*names: str) -> None:
    script = PEERS / "custom_networks.py"
    for name in names:
        pairs = [
            (
                python(script, "paddle", name).answer[name],
                python(script, "torch", name, interpreter=PEER_PYTHON).answer[name],
            )
            for _ in range(ROUNDS)
        ]
        ours, theirs = map(statistics.median, zip(*pairs, strict=True))
        ratios = " ".join(f"{ratio:.2f}" for ratio in sorted(b / a for a, b in pairs))
        print(f"{name:24}{ours:7.1f} ms   PyTorch{theirs:7.1f} ms   ratios {ratios}", flush=True)


def lenet() -> None:
    compare_steps("lenet-28", "lenet-64-functional", "lenet-128")


def vgg() -> None:
    compare_steps("vgg-32", "vgg-64-functional")


def resnet() -> None:
    compare_steps("resnet-32-functional", "resnet-96")


def sequences() -> None:
    compare_steps("lstm-100", "transformer-64")


if __name__ == "__main__":
    main(lenet, vgg, resnet, sequences)
