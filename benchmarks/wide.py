"""Every verb and reader, at a usual size and at ten times that: python benchmarks/wide.py [PART...]

"command" is the whole process, with its figures, beside the peer's whole process. "call" is the
Python function alone, beside the peer's. A ratio is the peer's time over ours: above 1, we lead.
"""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import inputs
from harness import Timing, call, main, ours, python, show

from paddle_course.options import flag

TIMES = (1, 10)
HEADER = f"{'':44}{'command':>17}{'peer':>17}{'ratio':>7}{'call':>9}{'peer':>9}{'ratio':>7}"


def row(name: str, command: Timing | None, own: Timing, theirs: Timing, key: str = "") -> None:
    """A reader has no command: it shows the memory of its call's process."""
    line = f"{name:44}"
    for timing in (command or own, theirs):
        line += (f"{timing.seconds:7.2f} s" if command else " " * 9) + f"{timing.megabytes:5.0f} MB"
    line += f"{theirs.seconds / command.seconds:7.1f}" if command else " " * 7
    inner, their_inner = own.answer["seconds"], theirs.answer["seconds"]
    line += f"{inner:7.2f} s{their_inner:7.2f} s{their_inner / inner:7.1f}"
    if command and key:
        line += f"  {key} {command.answer[key]:.4g}, the peer's {theirs.answer['score']:.4g}"
    print(line, flush=True)


def flags(options: dict[str, object]) -> Iterator[object]:
    for name, value in options.items():
        yield from (flag(name), value)


def lesson(
    name: str, peer: str, key: str, data: str, questions: str | list[str], **options: object
) -> None:
    """Train on `data`, test, and answer the `questions`."""
    own, theirs = partial(call, f"paddle_course.{name}"), partial(call, f"peers.{peer}")
    title = " ".join(map(str, [data, *[v for v in options.values() if isinstance(v, str)]]))
    command = ours(name, "train", "--data", data, *flags(options), "--out", "run", "--overwrite")
    pair = own("train", data=data, **options), theirs("train", data, **options)
    row(f"train {title}", command, *pair, key)

    command = ours(name, "eval", "--model", "run")
    row("eval", command, own("evaluate", "run"), theirs("evaluate", data))

    asked = [questions] if isinstance(questions, str) else questions
    command = ours(name, "infer", *asked, "--model", "run")
    pair = own("infer", questions, model="run"), theirs("infer", questions)
    row(f"infer {len(command.answer):,}", command, *pair)


def linear() -> None:
    for k in TIMES:
        data, new = inputs.table(10_000 * k, 3), inputs.table(1000 * k, 3)
        lesson("linear", "regression_sklearn", "", data, new)


def housing() -> None:
    for k in TIMES:
        data, new = inputs.table(100_000 * k, 20), inputs.table(10_000 * k, 20)
        lesson("housing", "regression_sklearn", "rmse", data, new, split="ordered")


def classify() -> None:
    on = partial(lesson, "classify", "classify_torch", "accuracy")
    for k in TIMES:
        new = inputs.classes(20 * k)
        on(inputs.idx(60_000 * k), new, net="mlp", epochs=2)
        on(inputs.idx(6000 * k), new, net="cnn", epochs=1)
        on(inputs.classes(150 * k), new, net="mobilenetv4")


def mnist() -> None:
    for k in TIMES:
        data, new = inputs.idx(60_000 * k), inputs.digit_photos(20 * k)
        lesson("mnist", "mnist_torch", "accuracy", data, new)


def yolo() -> None:
    for k in TIMES:
        on = partial(
            lesson, "yolo", "yolo_torch", "map50", inputs.boxes(100 * k), inputs.classes(20 * k)
        )
        on(backbone="small", size=256, epochs=3)
        on(backbone="mobilenetv4", size=256, epochs=1)


def video() -> None:
    data, options = inputs.boxes(100), {"backbone": "mobilenetv4", "size": 256, "epochs": 5}
    ours("yolo", "train", "--data", data, *flags(options), "--out", "run", "--overwrite")
    call("peers.yolo_torch", "train", data, **options)
    for k in TIMES:
        name = inputs.video(100 * k)
        command = ours("yolo", "infer", name, "--model", "run")
        own = call("paddle_course.yolo", "infer", name, model="run", out="drawn")
        row(name, command, own, call("peers.yolo_torch", "video", name))


def around_a_run() -> None:
    """What is done with a finished run. There are no peers."""
    photos = inputs.classes(200)
    for name, data, options, questions in (
        ("housing", inputs.table(100_000, 20), [], inputs.table(100_000, 20)),
        ("classify", inputs.classes(150), [], photos),
        ("mnist", inputs.idx(6000), [], inputs.BUNDLED / "samples"),
        ("yolo", inputs.boxes(100), ["--epochs", 3], photos),
    ):
        train = name, "train", "--data", data, *options, "--out"
        show(f"{name} train", [ours(*train, f"{name}-1")])
        show("--start-from", [ours(*train, f"{name}-2", "--start-from", f"{name}-1")])
        show("compare", [ours("compare", f"{name}-1", f"{name}-2")])
        model = "--model", f"{name}-1"
        show("infer --out FILE.csv", [ours(name, "infer", questions, *model, "--out", "new.csv")])
        for out in (f"{name}-exported", f"{name}.onnx"):
            show(f"export --out {out}", [ours(name, "export", *model, "--out", out)])


def word2vec() -> None:
    for k in TIMES:
        data, queries = inputs.corpus(1_000_000 * k), inputs.words(20 * k)
        for arch in ("skipgram", "cbow"):
            lesson("word2vec", "word2vec_gensim", "", data, queries, arch=arch, epochs=3)


def readers() -> None:
    for k in TIMES:
        for function, source in (
            ("read_table", inputs.table(100_000 * k, 20)),
            ("read_table", inputs.table(5000 * k, 20, "xlsx")),
            ("read_mnist", inputs.idx(60_000 * k)),
            ("read_mnist", inputs.mnist_json(7000 * k)),
            ("read_classes", inputs.classes(150 * k)),
            *(("read_boxes", inputs.boxes(1000 * k, f, True)) for f in ("voc", "coco", "txt")),
            ("read_words", inputs.corpus(1_000_000 * k)),
            *(("read_vectors", inputs.vectors(30_000 * k, suffix)) for suffix in ("txt", "bin")),
        ):
            call("readers", function, source)  # whoever comes first may find the disk's cache cold
            row(
                source, None, *(call(who, function, source) for who in ("readers", "peers.readers"))
            )


def waiting() -> None:
    """What a learner waits for, whatever the peers do."""
    show("--help", [python("-m", "paddle_course", "--help", is_json=False) for _ in range(9)])
    show("import paddle", [python("-c", "import paddle") for _ in range(3)])
    ours("classify", "train", "--data", inputs.classes(150), "--epochs", 1)
    ours("yolo", "train", "--data", inputs.boxes(100), "--epochs", 3)
    ours("housing", "train", "--data", inputs.table(1000, 20))
    ours("word2vec", "train", "--data", inputs.corpus(1_000_000), "--epochs", 1)
    photos = sorted(Path(inputs.classes(20)).rglob("*.jpg"))
    for name, what, twenty in (
        ("housing", "rows", [",".join(["0"] * 19)] * 20),
        ("word2vec", "words", inputs.words(20)),
        ("classify", "photos", photos),
        ("yolo", "photos", photos),
        ("mnist", "photos", [inputs.BUNDLED / "samples/seven.jpg"] * 20),
        ("mnist", "12 MP photos", sorted(Path(inputs.digit_photos(20)).iterdir())),
    ):
        model = ("--model", "ready") * (name == "mnist")
        pairs = [[ours(name, "infer", *twenty[:n], *model) for n in (1, 20)] for _ in range(3)]
        time = show(f"{name} infer, {what}: one", [one for one, _ in pairs])
        show("twenty", [many for _, many in pairs], ours=time)


if __name__ == "__main__":
    print(HEADER)
    main(waiting, readers, linear, housing, classify, mnist, yolo, video, word2vec, around_a_run)
