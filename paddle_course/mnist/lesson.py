"""Train the network, test it, and read pictures with it."""

from pathlib import Path
from typing import Any

import numpy as np

from paddle_course import F, nn, runs, speed
from paddle_course.classifier import Classifier, smoothed_cross_entropy, validation_scores
from paddle_course.data.batches import Batches, checksum
from paddle_course.data.digits.mnist_files import DIGITS
from paddle_course.errors import CourseError
from paddle_course.files import BUNDLED, MODEL_FILE, PathLike
from paddle_course.mnist.augment import augment
from paddle_course.mnist.config import READY, Config
from paddle_course.mnist.data import SHAPE, load_digits, norm_img
from paddle_course.mnist.model import NETWORKS
from paddle_course.mnist.reading import read_pictures
from paddle_course.mnist.ready import Reader
from paddle_course.optimizers import constant, make_optimizer, warm_up_and_decay
from paddle_course.options import Net, describe
from paddle_course.report.classification import ClassificationReport
from paddle_course.runs.networks import build_network
from paddle_course.runs.trained import ModelSource
from paddle_course.runs.weights import load_run, open_model
from paddle_course.training import fit

# A short run needs an optimizer with a short memory: Adam's usual betas are 0.9 and 0.999.
SHORT_MEMORY = {"beta1": 0.8, "beta2": 0.95}


def train(config: Config | None = None, **options: Any) -> runs.Run:
    """Train a network and test it. The options are those of `Config`; `out=` saves the run."""
    with runs.start((config or Config()).with_options(**options)) as job:
        config, is_course = job.config, job.config.recipe == "course"

        # The data
        training, valid, test = (load_digits(m, config.data) for m in ("train", "valid", "eval"))

        def load_batch(rows: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
            images, labels = training.images[rows], training.labels[rows]  # [N,28,28] and [N]
            return norm_img(augment(images, labels, rng) if config.augment else images), labels

        content = checksum(*training.arrays, *valid.arrays, *test.arrays)  # for --resume
        batches = Batches(len(training), config.batch_size, load_batch, config.seed, content)

        # The model, the loss and the optimizer
        net = job.network(NETWORKS, num_classes=10)
        model = Classifier(net, SHAPE, DIGITS, config.pixels)
        loss = F.cross_entropy if is_course else smoothed_cross_entropy
        loss = model.with_own_loss(config.loss) or loss
        schedule = constant if is_course else warm_up_and_decay
        optimizer = make_optimizer(config, model, len(batches), schedule, adamw=SHORT_MEMORY)

        # Training, with a look at the validation digits after each epoch. Then the test.
        def validate() -> dict[str, float]:
            return validation_scores(model.logits(valid.images), valid.labels, loss)

        history = fit(
            model, loss, optimizer, batches, config.epochs, validate if valid else None, job
        )
        return job.finish(net, history, model.test(test), net=describe(config.net))


def evaluate(
    model: ModelSource | nn.Layer = None,
    data: PathLike | None = None,
    out: PathLike | None = None,
    net: Net = None,
    pixels: str | None = None,
    *,
    accelerate: bool = True,
    threads: int | None = None,
) -> ClassificationReport:
    """Test a run, a saved model or a bare network; by default the ready model.

    `out` saves the figures there. `net` is the run's network again, if it was your own. `pixels`
    says what a bare network was trained on, if not 0..1: for example "-1..1" or "0..255".
    """
    with speed.configure_speed(accelerate, threads):
        classifier, config = open_classifier(model, net, pixels)
        return classifier.test(load_digits("eval", data or config.get("data"))).drawn(out)


def infer(
    inputs: Any,
    model: ModelSource | nn.Layer = None,
    out: PathLike | None = None,
    show: bool = False,
    net: Net = None,
    pixels: str | None = None,
    *,
    accelerate: bool = True,
    threads: int | None = None,
) -> Any:
    """Read a file, a PIL image or an array: one `Reading`. A list or a folder gives a list.

    `out` saves, and `show` shows, each picture's digits beside what the network saw.
    """
    with speed.configure_speed(accelerate, threads):
        # The ready model also knows what is no digit, so it judges the marks for any network.
        network, judge = open_classifier(model, net, pixels)[0], open_classifier(READY)[0]
        return read_pictures(inputs, network, judge).drawn(out, show)


def load(model: ModelSource = None, net: Net = None) -> runs.Run:
    """A saved run again; by default the ready model. `net` only if the network was your own."""
    return load_run(_or_ready(model, net), "mnist", _build, net)


def example() -> Path:
    """Something to try `infer` on: a folder of sample pictures."""
    return BUNDLED / "samples"


def open_classifier(
    model: ModelSource | nn.Layer, net: Net = None, pixels: str | None = None
) -> tuple[Classifier, dict[str, Any]]:
    """The network, ready for pictures [N,1,28,28] in 0-1, and the options of its run."""
    if isinstance(model, nn.Layer):  # one that the learner trained or loaded by hand
        return Classifier(model, SHAPE, DIGITS, pixels), {}
    run = open_model(_or_ready(model, net), "mnist", _build, net)
    return Classifier(run.model, SHAPE, DIGITS, pixels or run.config.get("pixels")), run.config


def _or_ready(model: ModelSource, net: Net) -> ModelSource:
    if net is not None and model in (None, READY):
        raise CourseError(
            "`net` goes with a saved run: give that as `model` (--model). To use a network with "
            "the weights that it has now, give the network itself as `model`."
        )
    return BUNDLED / "ready" / MODEL_FILE if model in (None, READY) else model


def _build(details: dict[str, Any], net: Net = None) -> nn.Layer:
    if net is None and details.get("net") == "reader":
        return Reader()
    if net is None:
        return NETWORKS[details.get("net", "cnn")]()
    return build_network(net, NETWORKS, num_classes=10)
