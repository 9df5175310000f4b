"""How well a classifier does: accuracy, loss, figures for each class, and its worst mistakes."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from paddle_course.data.digits.mnist_files import Examples
from paddle_course.errors import CourseError
from paddle_course.report.results import Result, table

if TYPE_CHECKING:
    from paddle_course.report.figures import Figure

MISTAKES_KEPT = 24


@dataclass(frozen=True)
class Mistake:
    index: int
    true: str
    predicted: str
    confidence: float
    picture: np.ndarray


@dataclass(frozen=True)
class Sheet:
    pictures: np.ndarray
    captions: list[str]
    title: str


@dataclass(frozen=True, repr=False)
class ClassificationReport(Result):
    accuracy: float
    loss: float
    """Mean cross-entropy."""
    classes: list[str]
    confusion: np.ndarray
    """[true class, predicted class] counts."""
    mistakes: list[Mistake]
    """The worst first: those that gave the true class the least probability."""
    fed: str | None = None
    """The shape and the pixel values that a learner's own network was given."""
    sheets: dict[str, Sheet] = field(default_factory=dict)
    """Further figures, by name."""

    @property
    def per_class(self) -> list[dict[str, Any]]:
        hits = self.confusion.diagonal()
        true, predicted = self.confusion.sum(axis=1), self.confusion.sum(axis=0)
        return [
            {
                "class": name,
                "count": int(true[k]),
                "precision": float(hits[k] / max(predicted[k], 1)),
                "recall": float(hits[k] / max(true[k], 1)),
                "f1": float(2 * hits[k] / max(true[k] + predicted[k], 1)),
            }
            for k, name in enumerate(self.classes)
        ]

    def __str__(self) -> str:
        total = self.confusion.sum()
        wrong = total - self.confusion.trace()
        rows = []
        for k, row in enumerate(self.per_class):
            errors = np.where(np.arange(len(self.classes)) == k, 0, self.confusion[k])
            rival = f"{self.classes[errors.argmax()]} ({errors.max()})" if errors.any() else "-"
            scores = [f"{row[name]:.2%}" for name in ("precision", "recall")]
            rows.append([row["class"], row["count"], *scores, rival])
        fed = f"The network was fed {self.fed} (`pixels` changes that).\n" if self.fed else ""
        return (
            f"Test accuracy {self.accuracy:.2%} ({wrong:,} wrong of {total:,}), "
            f"loss {self.loss:.4f}\n{fed}\n"
            + table(["class", "count", "precision", "recall", "most taken for"], rows)
        )

    @property
    def baseline(self) -> float:
        """The accuracy of always answering the commonest class."""
        return float(self.confusion.sum(axis=1).max() / self.confusion.sum())

    def warning(self) -> str | None:
        standard_error = np.sqrt(self.baseline * (1 - self.baseline) / self.confusion.sum())
        if self.accuracy == 1 or self.accuracy > self.baseline + 1.64 * standard_error:
            return None
        return (
            f"The model is no better than chance, as far as {self.confusion.sum():,} test pictures "
            f"can show: it has {self.accuracy:.1%}, and always answering the commonest class gives "
            f"{self.baseline:.1%}."
        )

    def headline(self) -> tuple[str, str]:
        """The main result, and something to judge it by."""
        return f"accuracy {self.accuracy:.2%}", f"always the commonest class: {self.baseline:.2%}"

    def to_json(self) -> dict[str, Any]:
        return {
            "accuracy": self.accuracy,
            "loss": self.loss,
            "classes": self.classes,
            "per_class": self.per_class,
            "confusion": self.confusion.tolist(),
        } | ({"fed": self.fed} if self.fed else {})

    def figures(self) -> dict[str, "Figure"]:
        from paddle_course.report.figures import confusion_matrix, sheet

        pictures = [mistake.picture for mistake in self.mistakes]
        captions = [f"is {m.true}\n{m.confidence:.0%} for {m.predicted}" for m in self.mistakes]
        return {
            "confusion": confusion_matrix(self.confusion, self.classes),
            "mistakes": sheet(pictures, captions, "Worst mistakes" if pictures else "No mistakes"),
            **{
                name: sheet(list(s.pictures), s.captions, s.title)
                for name, s in self.sheets.items()
            },
        }


def log_probabilities(logits: np.ndarray) -> np.ndarray:
    """The log of the softmax, in float64."""
    shifted = logits.astype(np.float64) - logits.max(axis=-1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True))


def report(
    logits: np.ndarray, examples: Examples, classes: Sequence[str], fed: str | None = None
) -> ClassificationReport:
    """From the logits [N,K] of the examples. Means are over examples, not over batches."""
    if not np.isfinite(logits).all():
        raise CourseError("The network's outputs are not finite: its weights are probably NaN.")
    labels, log_p, predicted = examples.labels, log_probabilities(logits), logits.argmax(axis=1)
    losses = -log_p[np.arange(len(labels)), labels]
    confusion = np.zeros((len(classes), len(classes)), dtype=np.int64)
    np.add.at(confusion, (labels, predicted), 1)
    wrong = np.flatnonzero(predicted != labels)
    mistakes = [
        Mistake(
            index,
            classes[labels[index]],
            classes[predicted[index]],
            np.exp(log_p[index].max()),
            np.array(examples.images[index]),
        )
        for index in wrong[np.argsort(-losses[wrong])][:MISTAKES_KEPT].tolist()
    ]
    accuracy, loss = float(np.mean(predicted == labels)), float(losses.mean())
    return ClassificationReport(accuracy, loss, list(classes), confusion, mistakes, fed)
