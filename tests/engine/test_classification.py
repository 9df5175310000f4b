import numpy as np
import pytest
from scipy.special import softmax
from sklearn import metrics

from paddle_course import F, paddle
from paddle_course.classifier import smoothed_cross_entropy
from paddle_course.data.digits.mnist_files import Examples
from paddle_course.report.classification import report
from paddle_course.report.results import table


@pytest.mark.parametrize("seed", range(5))
def test_the_figures_are_scikit_learns(seed):
    random = np.random.default_rng(seed)
    logits, labels = random.normal(size=(103, 4)), random.integers(4, size=103)
    logits[:, 3] -= 10 * (seed % 2)  # a class that is never predicted
    result = report(logits, Examples(np.zeros((103, 2, 2)), labels), list("abcd"))
    predicted, probabilities = logits.argmax(1), softmax(logits, axis=1)
    assert result.accuracy == metrics.accuracy_score(labels, predicted)
    assert result.loss == pytest.approx(metrics.log_loss(labels, probabilities))
    np.testing.assert_array_equal(result.confusion, metrics.confusion_matrix(labels, predicted))
    expected = metrics.precision_recall_fscore_support(
        labels, predicted, average=None, zero_division=0
    )
    for name, values in zip(("precision", "recall", "f1", "count"), expected, strict=True):
        np.testing.assert_allclose([row[name] for row in result.per_class], values)
    assert result.mistakes[0].index == probabilities[np.arange(103), labels].argmin()


def test_class_names_stay_text():
    names = [r"$\broken{$", "<script>"]
    result = report(np.eye(2), Examples(np.zeros((2, 2, 2)), np.array([1, 0])), names)
    page = result._repr_html_()  # draws the figures, which would fail on a broken formula
    assert "<script>" not in page
    assert page.count("<img") == 2


def test_tables_align_chinese():
    assert table(["a", "n"], [["猫", 1], ["cat", 22]]) == "a     n\n猫    1\ncat  22"


def test_label_smoothing_is_paddles_in_value_and_gradient():
    paddle.seed(0)
    logits, labels = paddle.randn([9, 4]), paddle.randint(0, 4, [9])
    logits.stop_gradient = False
    ours = smoothed_cross_entropy(logits, labels)
    paddles = F.cross_entropy(logits, labels, label_smoothing=0.05)
    assert ours.item() == pytest.approx(paddles.item(), rel=1e-5)
    a, b = (paddle.grad(loss, logits)[0].numpy() for loss in (ours, paddles))
    np.testing.assert_allclose(a, b, atol=1e-7)
