"""Train a detector, test it, and find objects with it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from paddle_course import nn, paddle, runs, speed
from paddle_course.backbones.imagenet import ImageNetBackbone
from paddle_course.backbones.mobilenet import MobileNetV4ForBoxes
from paddle_course.data.batches import Batches
from paddle_course.data.boxes.scenes import Scene
from paddle_course.files import PathLike
from paddle_course.inference.batches import map_batches
from paddle_course.optimizers import Schedule, make_optimizer, warm_up_and_decay
from paddle_course.options import Net, describe
from paddle_course.runs.networks import build_network
from paddle_course.runs.trained import ModelSource
from paddle_course.runs.weights import load_run, open_model
from paddle_course.training import Loss, fit
from paddle_course.yolo.boxes import MIN_SCORE, Found, detect
from paddle_course.yolo.config import Config, InferOptions
from paddle_course.yolo.data import Data, load_data, load_test, test_digits
from paddle_course.yolo.decoding import decode
from paddle_course.yolo.detector import Detector
from paddle_course.yolo.loss import yolo_loss
from paddle_course.yolo.metrics import Report, report
from paddle_course.yolo.model import BACKBONES, YOLOv3
from paddle_course.yolo.searching import search


def train(config: Config | None = None, **options: Any) -> runs.Run:
    """Train a detector and test it. The options are those of `Config`; `out=` saves the run."""
    with runs.start((config or Config()).with_options(**options)) as job:
        earlier = job.earlier.details if job.earlier else {}

        # The data, which also decides the input's size and the number of epochs
        data = load_data(job.config, earlier)
        job = replace(job, config=data.config)
        config = job.config
        batches = Batches(
            len(data.training), config.batch_size, data.training_batch, config.seed, data.checksum
        )

        # The model. For other classes, only the last layers of an earlier run start anew.
        model = _network(len(data.classes), config.backbone)
        if earlier:
            last_layers = [head.out for head in model.heads]
            job.start_weights(model, last_layers if earlier["classes"] != data.classes else [])
        elif isinstance(config.backbone, str) and isinstance(model.backbone, ImageNetBackbone):
            model.backbone.load_imagenet(otherwise="--backbone small")
        # Adaptive optimizers scale each weight's step. Plain SGD's would ruin a pretrained stage.
        is_adaptive = config.optimizer in ("adagrad", "adam", "adamw")
        if isinstance(model.backbone, MobileNetV4ForBoxes) and is_adaptive:
            model.backbone.unfreeze_last_stage()

        # The loss and the optimizer
        schedule: Schedule
        if config.recipe == "course":
            loss, schedule = yolo_loss, partial(step_decay, steps=config.epochs * len(batches))
        else:
            # Pretrained features already tell classes apart, so the boxes can get more weight.
            weight = 2.5 if isinstance(model.backbone, ImageNetBackbone) else 1
            loss = partial(yolo_loss, ignore_above=0.6, location_weight=weight)
            schedule = warm_up_and_decay
        loss = config.loss or loss
        optimizer = make_optimizer(config, model, len(batches), schedule, adamw={"beta2": 0.99})

        # Training, with a look at the validation pictures after each epoch. Then the test.
        validation = partial(validate, model, loss, data) if data.valid else None
        history = fit(model, loss, optimizer, batches, config.epochs, validation, job)
        details = {"classes": data.classes, "anchors": data.anchors, "shape": data.shape}
        metrics = Detector.of(model, details).test(data.test)
        details |= {"backbone": describe(config.backbone), "set_aside": data.set_aside}
        return job.finish(model, history, metrics, **details)


def step_decay(progress: float, steps: int) -> float:
    """The course's schedule: the learning rate is divided by ten at steps 10,000 and 20,000."""
    return 0.1 ** min(progress * steps // 10_000, 2)


def validate(model: nn.Layer, loss: Loss, data: Data) -> dict[str, float]:
    """The loss and mAP50 on the validation pictures."""

    def look_at(batch: Sequence[Scene]) -> list[tuple[float, Scene, Found]]:
        scenes = [data.letterboxed(scene) for scene in batch]
        pictures, *targets = data.batch(scenes)
        outputs = model(paddle.to_tensor(pictures))
        mean_loss = loss(outputs, *targets).item()
        boxes, scores = decode(outputs, data.anchors)
        return [
            (mean_loss, s, detect(boxes[n], scores[n], MIN_SCORE)) for n, s in enumerate(scenes)
        ]

    losses, scenes, found = zip(*map_batches(model, look_at, data.valid), strict=True)
    if not any(len(scene.boxes) for scene in scenes):
        return {"loss": float(np.mean(losses))}
    return {"loss": float(np.mean(losses)), "map50": report(scenes, found, data.classes).map50}


def evaluate(
    model: ModelSource = None,
    data: PathLike | None = None,
    out: PathLike | None = None,
    backbone: Net = None,
    encoding: str | None = None,
    *,
    accelerate: bool = True,
    threads: int | None = None,
) -> Report:
    """Test on the pictures that training set aside, or on other data with the same classes.

    `out` saves the figures there. `backbone` is the run's backbone again, if it was your own.
    """
    with speed.configure_speed(accelerate, threads):
        run = open_model(model, "yolo", _build, backbone)
        test = load_test(data, run.config, run.details, encoding)
        return Detector.of(run.model, run.details).test(test).drawn(out)


def infer(
    inputs: Any,
    model: ModelSource = None,
    score: float = InferOptions.score,
    out: PathLike | None = None,
    show: bool = False,
    backbone: Net = None,
    *,
    accelerate: bool = True,
    threads: int | None = None,
) -> Any:
    """Find the objects in a picture, a video or an array. A list or a folder gives a list.

    `out` saves, and `show` shows, each picture with its boxes drawn. FILE.csv lists the boxes.
    """
    with speed.configure_speed(accelerate, threads):
        InferOptions(inputs=[], score=score)  # checks it
        return search(inputs, open_detector(model, backbone), score).drawn(out, show)


def load(model: ModelSource = None, backbone: Net = None) -> runs.Run:
    """A saved run again; by default the newest. `backbone` only if it was your own."""
    return load_run(model, "yolo", _build, backbone)


def example(model: ModelSource = None) -> np.ndarray:
    """Something to try `infer` on: one of a run's test pictures, or else a scene of digits."""
    if model is None:
        return test_digits()[-1].picture
    run = open_model(model, "yolo", _build)
    return np.array(load_test(None, run.config, run.details, None)[-1].picture)


def open_detector(model: ModelSource, backbone: Net = None) -> Detector:
    run = open_model(model, "yolo", _build, backbone)
    return Detector.of(run.model, run.details)


def _network(num_classes: int, backbone: Net) -> YOLOv3:
    is_ours = isinstance(backbone, str) and backbone in BACKBONES
    return YOLOv3(num_classes, backbone if is_ours else build_network(backbone, {}))


def _build(details: dict[str, Any], backbone: Net = None) -> YOLOv3:
    Config(size=max(details["shape"]))  # checks it
    if backbone is not None:
        return _network(len(details["classes"]), backbone)
    with paddle.LazyGuard():  # drawing random weights would take longer than loading the file's
        return YOLOv3(len(details["classes"]), details["backbone"])
