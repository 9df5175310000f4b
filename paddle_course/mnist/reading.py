"""Reading the digits in a photo, a scan or a drawing.

Two networks look at each mark. The ready model, which has also seen letters, doodles and digits
that touch, judges whether the mark is one digit. The chosen network then says which digit it is.
So a network that has seen only MNIST, and would call anything a digit, is protected too.
"""

import threading
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from paddle_course.classifier import Classifier
from paddle_course.data.digits.extract import as_mnist, find_writing
from paddle_course.data.digits.layout import as_one_stroke, ways_to_cut
from paddle_course.data.digits.marks import Mark
from paddle_course.data.pictures.images import PictureSource, shrink
from paddle_course.data.pictures.inputs import answer_in_batches
from paddle_course.errors import CourseError
from paddle_course.inference.batches import predict
from paddle_course.mnist.ready import TOUCHING
from paddle_course.mnist.report import CLEARLY_A_DIGIT, Digit, Reading
from paddle_course.report.classification import log_probabilities
from paddle_course.report.results import Result

IMPLAUSIBLE = 0.3  # a mark that is less likely than this to be a digit counts as none
MAX_TOUCHING = 6  # digits in one mark
_NETWORK_IN_USE = threading.Lock()  # pictures are read on several threads


@dataclass(frozen=True)
class Candidate:
    """A mark, and what the ready model makes of it."""

    mark: Mark
    seen: np.ndarray
    """[28,28] in 0-1."""
    verdict: np.ndarray
    """[12]: the probabilities of the ten digits, of no digit, and of digits that touch."""

    @property
    def one_digit(self) -> float:
        return float(self.verdict[:10].sum())

    @property
    def touching(self) -> float:
        return float(self.verdict[TOUCHING])


@dataclass(frozen=True)
class Located:
    """The digits of one image, before the chosen network has classified them."""

    name: str
    digits: list[tuple[int, Candidate, float]]
    """The row number, the candidate and its plausibility."""
    boxes: list[tuple[int, ...]]
    size: tuple[int, int]
    thumbnail: np.ndarray

    def to_reading(self, probabilities: list[np.ndarray]) -> Reading:
        """Given the probabilities [10] of each digit."""
        rows: list[list[Digit]] = [[] for _ in {number for number, _, _ in self.digits}]
        for index, (number, part, plausibility) in enumerate(self.digits):
            box, after_sign = self.boxes[index], part.mark.after_sign
            rows[number].append(
                Digit(probabilities[index], plausibility, box, part.seen, after_sign)
            )
        return Reading(self.name, rows, self.size, self.thumbnail)


def read_pictures(
    inputs: PictureSource | Iterable[PictureSource], network: Classifier, judge: Classifier
) -> Result:
    """A `Reading` for one picture, or a list of them for several."""

    def locate(name: str, source: PictureSource) -> Located:
        return _locate_digits(name, source, judge)

    def classify(images: list[Located]) -> list[Reading]:
        parts = [part for image in images for _, part, _ in image.digits]
        if (network.net, network.pixels) == (judge.net, judge.pixels):  # it has answered already
            rows = iter([part.verdict[:10] / part.one_digit for part in parts])
        else:  # in the calling thread, since it may be a custom network
            rows = iter(_probabilities(network, [part.seen for part in parts], classes=10))
        return [image.to_reading([next(rows) for _ in image.digits]) for image in images]

    return answer_in_batches(inputs, locate, classify, lambda name, source, reading: reading)


def _locate_digits(name: str, source: PictureSource, judge: Classifier) -> Located:
    writing = find_writing(source, name)
    judged = _judged([mark for row in writing.rows for mark in row], judge)
    row_numbers = [number for number, row in enumerate(writing.rows) for _ in row]
    if broken := _as_one_broken_digit(writing.pieces, judged, judge):
        judged, row_numbers = [broken], [0]
    _require_digits([each.one_digit + each.touching for each in judged], name)

    found = [
        (number, part, plausibility)
        for number, candidate in zip(row_numbers, judged, strict=True)
        for part, plausibility in _separated(candidate, judge)
    ]
    _require_digits([plausibility for _, _, plausibility in found], name)

    boxes = [writing.box_of(part.mark) for _, part, _ in found]
    thumbnail = shrink(writing.picture, 224 if len(found) == 1 else 600)
    return Located(name, found, boxes, writing.size, thumbnail)


def _as_one_broken_digit(
    pieces: list[Mark], judged: list[Candidate], judge: Classifier
) -> Candidate | None:
    """A dry pen or a rough shrinking leaves pieces that are no digits, but make one together."""
    explained = sum(len(each.mark.points) for each in judged if each.one_digit > CLEARLY_A_DIGIT)
    if len(pieces) == 1 or explained > 0.85 * sum(len(piece.points) for piece in pieces):
        return None
    if (mark := as_one_stroke(pieces)) is None:
        return None
    (whole,) = _judged([mark], judge)
    return whole if whole.verdict[:10].max() > CLEARLY_A_DIGIT else None


def _require_digits(plausibilities: list[float], name: str) -> None:
    if np.mean(np.less(plausibilities, IMPLAUSIBLE)) > 0.5:
        raise CourseError(
            f"{name}: no digit was found: this looks like a letter, a drawing or a photograph, "
            "or like digits that run together. Write the digits upright, and apart."
        )


def _separated(
    whole: Candidate, judge: Classifier, depth: int = 1
) -> list[tuple[Candidate, float]]:
    """The digits of a mark, each with its plausibility. Digits that touch are cut apart."""
    is_joined = whole.touching > whole.one_digit and depth < MAX_TOUCHING
    cuts = ways_to_cut(whole.mark) if is_joined else []
    if not cuts:
        return [(whole, max(whole.one_digit - whole.touching, 0))]  # two must not pass for one
    lefts = _judged([cut.left for cut in cuts], judge)
    rights = _judged([cut.right for cut in cuts], judge)
    # A good cut goes through little ink, and leaves one clear digit and then one digit or more.
    merits = [
        left.verdict[:10].max() * max(*right.verdict[:10], right.touching / 2) * np.exp(-cut.cost)
        for cut, left, right in zip(cuts, lefts, rights, strict=True)
    ]
    best = int(np.argmax(merits))
    parts = [(lefts[best], lefts[best].one_digit), *_separated(rights[best], judge, depth + 1)]
    # The parts are only as plausible as the whole is, and as far as the other good cuts agree.
    readings = [
        (a.verdict.argmax(), b.verdict.argmax()) for a, b in zip(lefts, rights, strict=True)
    ]
    agreement = np.average([each == readings[best] for each in readings], weights=merits)
    ceiling = float(agreement * whole.touching)
    return [(part, min(plausibility, ceiling)) for part, plausibility in parts]


def _judged(marks: list[Mark], judge: Classifier) -> list[Candidate]:
    seen = [as_mnist(mark) for mark in marks]
    return list(map(Candidate, marks, seen, _probabilities(judge, seen, classes=12)))


def _probabilities(network: Classifier, seen: list[np.ndarray], classes: int) -> np.ndarray:
    """[N,classes]: the softmax of the network's first logits."""
    images = np.stack(seen)[:, None]  # [N,1,28,28]
    with _NETWORK_IN_USE:
        logits = predict(network, images.__getitem__, len(images))
    if not np.isfinite(logits).all():
        raise CourseError("The network's outputs are not finite: its weights are probably NaN.")
    return np.exp(log_probabilities(logits[:, :classes]))
