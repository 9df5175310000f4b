"""Train the ready model from what is bundled: python -m paddle_course.mnist.make_ready FOLDER"""

import argparse
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from paddle_course import runs
from paddle_course.classifier import Classifier, smoothed_cross_entropy, validation_scores
from paddle_course.data.batches import Batches, checksum
from paddle_course.data.digits.mnist_files import DIGITS, Splits, read_mnist
from paddle_course.errors import CourseError
from paddle_course.mnist.augment import augment
from paddle_course.mnist.data import SHAPE, norm_img
from paddle_course.mnist.made_up import with_made_up_marks
from paddle_course.mnist.ready import Reader
from paddle_course.optimizers import make_optimizer, warm_up_and_decay
from paddle_course.options import TrainConfig
from paddle_course.training import fit


@dataclass(frozen=True, kw_only=True)
class ReadyConfig(TrainConfig):
    lesson: ClassVar[str] = "mnist"
    recipes: ClassVar[dict[str, dict[str, Any]]] = {
        "fast": {
            "epochs": 16,
            "batch_size": 128,
            "optimizer": "adamw",
            "learning_rate": 0.006,
            "weight_decay": 0.1,
            "threads": 1,  # the number of threads changes the rounding, and so the result
        }
    }


def make_ready(data: Splits, config: ReadyConfig) -> runs.Run:
    """The lesson's own steps, with another network and with more to learn from."""
    with runs.start(config) as job:
        config, loss = job.config, smoothed_cross_entropy
        training = with_made_up_marks(data.train, np.random.default_rng(config.seed))

        def load_batch(rows: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
            images, labels = training.images[rows], training.labels[rows]
            return norm_img(augment(images, labels, rng)), labels

        def validate() -> dict[str, float]:
            return validation_scores(model.logits(data.valid.images), data.valid.labels, loss)

        content = checksum(*training.arrays)
        batches = Batches(len(training), config.batch_size, load_batch, config.seed, content)
        model = Classifier(Reader(), SHAPE, DIGITS)
        settings = {"beta2": 0.99}
        optimizer = make_optimizer(config, model, len(batches), warm_up_and_decay, adamw=settings)
        history = fit(model, loss, optimizer, batches, config.epochs, validate, job)
        return job.finish(model.net, history, model.test(data.eval), net="reader")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", help="where to save the run")
    parser.add_argument("--resume", action="store_true", help="go on with an unfinished run")
    arguments = parser.parse_args()
    try:
        print(make_ready(read_mnist(), ReadyConfig(out=arguments.folder, resume=arguments.resume)))
    except CourseError as error:
        parser.error(str(error))
