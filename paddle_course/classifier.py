"""What mnist and classify share: any network as a classifier, its loss, and its test."""

import inspect
import math
import warnings
from collections.abc import Sequence

import numpy as np

from paddle_course import F, Tensor, nn, paddle
from paddle_course.backend.layers import make_converter, preserve_modes
from paddle_course.data.digits.mnist_files import Examples
from paddle_course.data.pictures.images import as_input
from paddle_course.errors import CourseError
from paddle_course.inference.batches import predict
from paddle_course.options import pixel_scale
from paddle_course.report.classification import ClassificationReport, report
from paddle_course.runs.networks import in_brief, is_ours, run_eagerly, warn_if_random
from paddle_course.training import Loss

Shape = tuple[int, int, int]
"""(channels, height, width)"""

SOFTMAX_TWICE = (
    "{} ends in a softmax. cross_entropy applies the softmax itself, and with it applied twice the "
    "loss stays high and training can stall. Here we take the logarithm of its outputs, so the "
    "figures are right; in a loop of your own, leave the softmax out of `forward`."
)


def smoothed_cross_entropy(logits: Tensor, labels: Tensor, smoothing: float = 0.05) -> Tensor:
    """Cross-entropy with label smoothing (Szegedy et al., 2016, arxiv.org/abs/1512.00567).

    The target is 1 - ε for the true class, and ε spread over all K classes, so that easy
    examples go on teaching. The loss therefore never reaches 0.
    """
    log_p = F.log_softmax(logits)  # [N,K]
    return (1 - smoothing) * F.nll_loss(log_p, labels) - smoothing * log_p.mean()


class Classifier(nn.Layer):
    """From pictures [N,C,H,W] in 0-1 to logits [N,K], whatever `net` itself takes and gives.

    A learner's network is tried on two pictures. It may take them flat, may also ask for their
    labels, as the course's do, and may end in a softmax.
    """

    def __init__(
        self, net: nn.Layer, shape: Shape, classes: Sequence[str], pixels: str | None = None
    ) -> None:
        super().__init__()
        self.net, self.shape, self.classes = net, shape, list(classes)
        self.pixels = pixels or "0..1"
        self.is_flat = self.ends_in_softmax = False
        run_eagerly(net)
        self.no_labels = _no_labels(net)
        if self.pixels == "imagenet" and shape[0] != 3:
            raise CourseError("--pixels imagenet is for colour pictures, and these are grey.")
        if not is_ours(net):
            self.is_flat, outputs = try_network(net, shape, len(classes), self.pixels)
            self.ends_in_softmax = outputs.min() >= 0 and np.allclose(outputs.sum(axis=1), 1)
            _, again = try_network(net, shape, len(classes), self.pixels)
            warn_if_random(net, outputs, again)
        if self.ends_in_softmax:
            warnings.warn(SOFTMAX_TWICE.format(type(net).__name__), stacklevel=3)

    def forward(self, pictures: Tensor) -> Tensor:
        outputs = _first(self.net(_fed(pictures, self.pixels, self.is_flat), *self.no_labels))
        if outputs.ndim == 1:  # a closing squeeze() also removes the batch axis of one picture
            outputs = outputs.unsqueeze(0)
        return outputs.clip(min=1e-30).log() if self.ends_in_softmax else outputs

    def with_own_loss(self, loss: Loss | None) -> Loss | None:
        """The learner's loss, if there is one. It gets the outputs as their network gives them."""
        if loss and self.ends_in_softmax:
            return lambda logits, labels: loss(logits.exp(), labels)
        return loss

    def logits(self, images: np.ndarray) -> np.ndarray:
        """For uint8 images [N,H,W] or [N,H,W,C]."""
        images = images[..., None] if images.ndim == 3 else images
        batch_size = min(64, 1 + 800_000 // (self.shape[1] * self.shape[2]))
        return predict(self, lambda k: as_input(images[k]), len(images), batch_size)

    def test(self, examples: Examples) -> ClassificationReport:
        logits = self.logits(examples.images)[:, : len(self.classes)]
        is_usual = is_ours(self.net) and self.pixels == "0..1"
        return report(logits, examples, self.classes, None if is_usual else self.describe_input())

    def describe_input(self) -> str:
        shape = [math.prod(self.shape)] if self.is_flat else self.shape
        return f"[N,{','.join(map(str, shape))}] with pixels {self.pixels}"


def validation_scores(logits: np.ndarray, labels: np.ndarray, loss: Loss) -> dict[str, float]:
    """The loss is that of training, so that the two curves can be compared."""
    value = loss(paddle.to_tensor(logits), paddle.to_tensor(labels)).item()
    return {"loss": value, "accuracy": np.mean(logits.argmax(axis=1) == labels)}


def try_network(
    net: nn.Layer, shape: Shape, class_count: int, pixels: str = "0..1"
) -> tuple[bool, np.ndarray]:
    """Whether the network takes its pictures flat, and its outputs for two random ones."""
    pictures, problems = np.random.default_rng(0).random((2, *shape), np.float32), []
    with paddle.no_grad(), preserve_modes(net):
        net.eval()
        for is_flat in (False, True):
            inputs = _fed(make_converter(net)([pictures])[0], pixels, is_flat)
            try:
                outputs = _first(net(inputs, *_no_labels(net)))
            except Exception as error:
                problems.append(f"For {list(inputs.shape)} it fails with {in_brief(error)}.")
                continue
            if not isinstance(outputs, Tensor):
                raise CourseError(
                    f"{type(net).__name__}.forward must return a tensor, not {outputs!r:.40}."
                )
            if list(outputs.shape) == [2, class_count]:
                return is_flat, outputs.numpy()
            problems.append(f"For {list(inputs.shape)} it gives {list(outputs.shape)}.")
    raise CourseError(
        f"{type(net).__name__} must take N pictures as [N, {str(list(shape))[1:]} or as "
        f"[N, {math.prod(shape)}], and give [N, {class_count}]: a score for each class.\n"
        + "\n".join(problems)
    )


def _fed(pictures: Tensor, pixels: str, is_flat: bool) -> Tensor:
    if pixels != "0..1":
        black, white = (
            paddle.to_tensor(values, pictures.dtype, pictures.place).reshape([-1, 1, 1])
            for values in pixel_scale(pixels)
        )
        pictures = black + pictures * (white - black)
    return pictures.flatten(1) if is_flat else pictures


def _no_labels(net: nn.Layer) -> list[None]:
    """The course's forward(self, inputs, label) gives only the scores if the label is None."""
    others = list(inspect.signature(net.forward).parameters.values())[1:]
    required = [p for p in others if p.default is p.empty and p.kind is p.POSITIONAL_OR_KEYWORD]
    return [None] * len(required)


def _first(outputs: Tensor | Sequence[Tensor]) -> Tensor:
    """Some networks, such as GoogLeNet, give further outputs after their main one."""
    return outputs[0] if isinstance(outputs, list | tuple) else outputs
