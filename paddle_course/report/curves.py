"""Learning curves, of one run or of several together."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from paddle_course.report.figures import BLUE, ORANGE, Figure, add_legend, shortened
from paddle_course.report.history import History

MIN_STEPS_IN_A_POINT = 12  # the loss of fewer batches jumps about too much to be read


def curves(histories: Mapping[str, History]) -> Figure:
    """Training loss as a line and validation loss as dots, and beside them validation's score."""
    keys = {key for history in histories.values() for key in history.epochs[0]}
    has_trend = len(histories) > 1 or any(len(h.epochs) > 1 for h in histories.values())
    score = min((k for k in keys - {"valid_loss"} if k.startswith("valid_")), default=None)
    score = score if has_trend else None
    legend_rows = len(histories) if len(histories) > 1 else 1
    figure = Figure(figsize=(9 if score else 6, 3.6 + 0.22 * legend_rows), layout="constrained")
    losses, *others = figure.subplots(1, 2 if score else 1, squeeze=False)[0]

    for number, (name, history) in enumerate(histories.items()):
        colours = (BLUE, ORANGE) if len(histories) == 1 else (f"C{number}", f"C{number}")
        label = shortened(name, 70) if len(histories) > 1 else "training"
        points = np.clip(history.steps // MIN_STEPS_IN_A_POINT, 20, 100)
        times, means = history.smoothed(int(points))
        has_dots = len(means) < (20 if len(histories) == 1 else 2)  # or they look like validation
        losses.plot(times, means, ".-" if has_dots else "-", color=colours[0], label=label)
        _plot_epochs(losses, history, "valid_loss", colours[1])
        if score:
            _plot_epochs(others[0], history, score, colours[1])

    drawn = np.concatenate([line.get_ydata() for line in losses.lines])
    if drawn.min() > 0 and drawn.max() > (100 if len(histories) == 1 else 10) * drawn.min():
        losses.set_yscale("log")
    elif 0 <= drawn.min() < drawn.max() / 2:
        losses.set_ylim(bottom=0)
    losses.set(xlabel="epoch", ylabel="loss", title="Loss")
    lines = [line for line in losses.lines if line.get_linestyle() == "-" or len(histories) == 1]
    if len(histories) > 1 and "valid_loss" in keys:
        losses.set_title("Loss: training (lines) and validation (dots)")
    if score:
        others[0].set(xlabel="epoch", title=score.replace("valid_", "Validation "))
        others[0].xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        if score == "valid_accuracy":
            others[0].yaxis.set_major_formatter(PercentFormatter(1))
    columns = 2 if len(histories) == 1 else 1
    labels = [str(line.get_label()) for line in lines]
    add_legend(figure, lines, labels, loc="outside lower center", ncols=columns, frameon=False)
    return figure


def _plot_epochs(axes: Axes, history: History, key: str, colour: str) -> None:
    rows = [row for row in history.epochs if key in row]
    if rows:
        epochs, values = [row["epoch"] for row in rows], [row[key] for row in rows]
        size = 4 if len(rows) <= 40 else 2
        axes.plot(epochs, values, "o--", color=colour, markersize=size, lw=1, label="validation")
