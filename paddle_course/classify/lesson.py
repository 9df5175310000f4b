"""Train a classifier, test it, and name pictures with it."""

from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from paddle_course import F, nn, paddle, runs, speed
from paddle_course.classifier import Classifier, smoothed_cross_entropy, validation_scores
from paddle_course.classify import by_hand, planning
from paddle_course.classify.config import Config
from paddle_course.classify.data import augmented_loader, load_data, load_test
from paddle_course.classify.model import CNN, MLP, SoftmaxRegression
from paddle_course.classify.pictures import Preparation
from paddle_course.classify.report import Label, with_augmented, with_weights
from paddle_course.classify.transfer import MobileNetV4, ResNet18, Transfer, cached_features
from paddle_course.data.batches import Batches, checksum
from paddle_course.data.pictures.images import as_input, read_picture
from paddle_course.data.pictures.inputs import answer_in_batches
from paddle_course.files import BUNDLED, PathLike
from paddle_course.inference.batches import predict
from paddle_course.optimizers import constant, make_optimizer, warm_up_and_decay
from paddle_course.options import Net, describe
from paddle_course.report.classification import ClassificationReport, log_probabilities
from paddle_course.runs.networks import build_network, output_layers
from paddle_course.runs.trained import ModelSource, Trained
from paddle_course.runs.weights import load_run, open_model
from paddle_course.training import Loss, fit

NETWORKS = {
    "softmax": SoftmaxRegression,
    "mlp": MLP,
    "cnn": CNN,
    "mobilenetv4": MobileNetV4,
    "resnet18": ResNet18,
}


def train(config: Config | None = None, **options: Any) -> runs.Run:
    """Train a classifier and test it. The options are those of `Config`; `out=` saves the run."""
    with runs.start((config or Config()).with_options(**options)) as job:
        # The data
        data = load_data(job)
        training, valid, shape = data.training, data.valid, data.preparation.shape
        job = job.with_defaults(
            planning.settings(job.config, data.net, data.preparation, len(training))
        )
        config, augmented = job.config, augmented_loader(data, job.config)
        load_inputs = augmented or (lambda rows, _: as_input(training.images[rows]))

        # The model
        net = build_network(data.net, NETWORKS, shape, len(data.classes))
        new_layers = []  # --start-from keeps the weights of all other layers
        if job.earlier and job.earlier.details["classes"] != data.classes:
            new_layers = output_layers(net, len(data.classes), job.earlier.tensors)
        job.start_weights(net, new_layers)
        model = part_to_train = Classifier(net, shape, data.classes, config.pixels)
        valid_logits = partial(model.logits, valid.images)
        if isinstance(net, Transfer):  # only its head learns, from features that are made once
            load_inputs, features = cached_features(net, data, load_inputs, job)
            part_to_train = net.head
            valid_logits = partial(predict, net.head, features.__getitem__, len(valid), 4096)

        # The batches, the loss and the optimizer
        def load_batch(rows: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
            return load_inputs(rows, rng), training.labels[rows]

        content = checksum(*training.arrays, *valid.arrays, *data.test.arrays)  # for --resume
        is_course = config.recipe == "course"  # its transforms draw from Python's global generator
        batches = Batches(
            len(training),
            config.batch_size,
            load_batch,
            config.seed,
            content,
            prefetch=not is_course,
        )
        loss = model.with_own_loss(config.loss) or _loss(config, net)
        schedule = constant if is_course else warm_up_and_decay
        optimizer = make_optimizer(config, part_to_train, len(batches), schedule)

        # Training, with a look at the validation pictures after each epoch. Then the test.
        def validate() -> dict[str, float]:
            return validation_scores(valid_logits(), valid.labels, loss) if valid else {}

        history = fit(part_to_train, loss, optimizer, batches, config.epochs, validate, job)
        report = with_weights(model.test(data.test), net, shape)
        return job.finish(
            net,
            history,
            with_augmented(report, data, augmented),
            net=describe(config.net),
            classes=data.classes,
            set_aside=data.set_aside,
            preparation=asdict(data.preparation),
        )


def _loss(config: Config, net: nn.Layer) -> Loss:
    if config.recipe == "course":  # the course writes the softmax and the cross-entropy by hand
        return by_hand.cross_entropy
    if isinstance(net, SoftmaxRegression):  # too simple to overfit, so it needs no smoothing
        return F.cross_entropy
    return partial(smoothed_cross_entropy, smoothing=0.1 if isinstance(net, Transfer) else 0.05)


def evaluate(
    model: ModelSource = None,
    data: PathLike | None = None,
    out: PathLike | None = None,
    net: Net = None,
    encoding: str | None = None,
    *,
    accelerate: bool = True,
    threads: int | None = None,
) -> ClassificationReport:
    """Test on the pictures that training set aside, or on other data with the same classes.

    `out` saves the figures there. `net` is the run's network again, if it was your own.
    """
    with speed.configure_speed(accelerate, threads):
        classifier, run = open_classifier(model, net)
        encoding = encoding if data else encoding or run.config.get("encoding")
        report = classifier.test(load_test(data, run.config["data"], run.details, encoding))
        return with_weights(report, run.model, classifier.shape).drawn(out)


def infer(
    inputs: Any,
    model: ModelSource = None,
    out: PathLike | None = None,
    show: bool = False,
    net: Net = None,
    *,
    accelerate: bool = True,
    threads: int | None = None,
) -> Any:
    """Name a file, a PIL image or an array: one `Label`. A list or a folder gives a list.

    `out` is a folder for a figure of each answer, or FILE.csv. `show` shows the figures.
    """
    with speed.configure_speed(accelerate, threads):
        classifier, run = open_classifier(model, net)
        preparation, classes = Preparation(**run.details["preparation"]), classifier.classes

        def prepare(file: str, source: Any) -> np.ndarray:
            return preparation(read_picture(source, preparation.reading_side), file)

        def compute_probabilities(pictures: list[np.ndarray]) -> np.ndarray:
            return np.exp(log_probabilities(classifier.logits(np.stack(pictures))))  # [N,classes]

        def build_label(file: str, source: Any, probabilities: np.ndarray) -> Label:
            named = dict(zip(classes, probabilities.tolist(), strict=True))
            best = classes[probabilities.argmax()]
            return Label(file, best, named[best], named, partial(read_picture, source, 256))

        return answer_in_batches(inputs, prepare, compute_probabilities, build_label).drawn(
            out, show
        )


def load(model: ModelSource = None, net: Net = None) -> runs.Run:
    """A saved run again; by default the newest. `net` only if the network was your own."""
    return load_run(model, "classify", _build, net)


def example() -> Path:
    """Something to try `infer` on after training on MNIST: a folder of sample pictures."""
    return BUNDLED / "samples"


def open_classifier(model: ModelSource, net: Net = None) -> tuple[Classifier, Trained]:
    """The run's network, ready for pictures [N,C,S,S] in 0-1, and the run."""
    run = open_model(model, "classify", _build, net)
    shape = Preparation(**run.details["preparation"]).shape
    return Classifier(run.model, shape, run.details["classes"], run.config.get("pixels")), run


def _build(details: dict[str, Any], net: Net = None) -> nn.Layer:
    preparation, count = Preparation(**details["preparation"]), len(details["classes"])
    Config(size=preparation.side)  # checks it
    if net is not None:
        return build_network(net, NETWORKS, preparation.shape, count, num_classes=count)
    with paddle.LazyGuard():  # drawing random weights would take longer than loading the file's
        return NETWORKS[details["net"]](preparation.shape, count)
