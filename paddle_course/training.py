"""The one training loop: forward, loss, backward, step."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager

import numpy as np

from paddle_course import Tensor, nn, paddle, speed
from paddle_course.backend import processes
from paddle_course.backend.launch import rank
from paddle_course.backend.layers import (
    get_running_statistics,
    get_trainable_parameters,
    make_converter,
    preserve_modes,
)
from paddle_course.backend.setup import require_dynamic_mode, seed_everything
from paddle_course.data.batches import Batches, BatchSource, count_steps, one_epoch
from paddle_course.errors import CourseError, LossExploded
from paddle_course.mistakes import (
    check_batches,
    check_loss_value,
    checked_loss,
    explain_network_errors,
)
from paddle_course.optimizers import check_optimizer, step_schedule
from paddle_course.report.history import History
from paddle_course.report.progress import training_progress
from paddle_course.runs.checkpoint import Checkpoint
from paddle_course.runs.job import Job

Loss = Callable[..., Tensor]
"""loss(outputs, *targets) gives one number for a batch."""

MAX_LOSS = 1e15  # training never recovers from more


def fit(
    model: nn.Layer,
    loss: Loss,
    optimizer: paddle.optimizer.Optimizer,
    batches: Batches | BatchSource,
    epochs: int = 1,
    validate: BatchSource | Callable[[], Mapping[str, float]] | None = None,
    job: Job | None = None,
    *,
    accelerate: bool = True,
    threads: int | None = None,
) -> History:
    """Train the model in place. It computes what a plain loop does, with faster kernels.

    Args:
        model: any network. It is called once for each batch, as `model(inputs)`.
        loss: `loss(outputs, *targets)` gives one number for a batch.
        optimizer: holds the model's parameters. Its scheduler, if any, steps after each batch.
        batches: gives (inputs, *targets) for each step: a DataLoader, a list, or a function that
            yields one epoch.
        epochs: the passes over `batches`.
        validate: more such batches, or a function that returns metrics such as
            {"loss": 0.3, "accuracy": 0.9}. It is used after each epoch.
        job: a lesson's run, so that it can be resumed.
        accelerate: False runs only Paddle's own kernels, on one thread.
        threads: the most CPU threads to use. The default is one for each core.

    Returns:
        The loss of each step, and the metrics of each epoch.
    """
    require_dynamic_mode()
    check_optimizer(optimizer, model)
    check_batches(batches, validate)
    loss, step_count = checked_loss(loss), count_steps(batches, epochs)
    checkpoint = Checkpoint(job, model, optimizer, getattr(batches, "checksum", 0))
    history = checkpoint.restore()  # empty, unless the run is being resumed
    processes.follow_leader(get_trainable_parameters(model))
    convert = make_converter(model)
    optimizer.clear_grad(set_to_zero=False)

    with (
        speed.configure_speed(accelerate, threads),
        speed.fast_kernels(step_count, is_training=True),
        _training_mode(model),
        training_progress(history, step_count) as show_progress,
    ):
        for epoch in range(len(history.epochs), epochs):
            model.train()  # dropout and batch norm behave differently in training
            for batch in one_epoch(batches, epoch, history.steps):
                inputs, *targets = convert(batch)
                if job:  # the network may draw random numbers: the same ones after --resume
                    seed_everything(hash((job.config.seed, history.steps, rank())) % 2**32)

                batch_loss, batch_size = 0.0, count_examples(inputs)
                if batch_size:  # a short last batch may leave one of several processes without any
                    with explain_network_errors(inputs):
                        value = loss(model(inputs), *targets)
                        value.backward()  # each parameter gets its gradient, d loss / d parameter
                    check_loss_value(value, model, history.steps)
                    batch_loss = value.item()
                    del value  # and with it the graph, which holds every activation
                batch_loss, batch_size = processes.average_gradients(model, batch_loss, batch_size)
                require_finite(batch_loss, history.steps, optimizer.get_lr())
                optimizer.step()  # parameter -= learning rate * gradient, or a refinement of it
                optimizer.clear_grad(set_to_zero=False)  # or the next gradients are added to these
                step_schedule(optimizer)

                history.add_step(batch_loss, batch_size)
                show_progress()
                checkpoint.save_if_due(history)

            model.eval()
            history.end_epoch(validation_figures(model, loss, validate))
            step_schedule(optimizer, history.epochs[-1])
    return history


@contextmanager
def _training_mode(model: nn.Layer) -> Iterator[None]:
    """Gradients are on, whatever the caller has set. Afterwards the layers' modes are restored."""
    with warnings.catch_warnings(), paddle.enable_grad(), preserve_modes(model):
        warnings.filterwarnings("ignore", "When training, we now always track global mean")
        yield


def count_examples(inputs: Tensor | Sequence[Tensor]) -> int:
    return len(inputs[0] if isinstance(inputs, list | tuple) else inputs)


def validation_figures(
    model: nn.Layer, loss: Loss, validate: BatchSource | Callable[[], Mapping[str, float]] | None
) -> Mapping[str, float]:
    """The figures that `validate` returns, or the mean loss over its batches."""
    processes.follow_leader(get_running_statistics(model))
    with paddle.no_grad():
        found = validate() if callable(validate) else validate
        if found is None or isinstance(found, Mapping):
            return {name: np.asarray(value).item() for name, value in (found or {}).items()}
        if not isinstance(found, Iterable) or isinstance(found, Tensor):
            raise CourseError('`validate` must return named figures, such as {"accuracy": 0.9}.')
        return {"loss": mean_loss(model, loss, found)}


def mean_loss(model: nn.Layer, loss: Loss, batches: Iterable[Sequence[object]]) -> float:
    """The mean over examples. A plain mean of the batches would overrate a short last batch."""
    losses, sizes, convert = [], [], make_converter(model)
    with paddle.no_grad():
        for batch in one_epoch(batches):
            inputs, *targets = convert(batch)
            losses.append(loss(model(inputs), *targets).item())
            sizes.append(count_examples(inputs))
    return float(np.average(losses, weights=sizes))


def require_finite(loss: float, step: int, learning_rate: float) -> None:
    if abs(loss) < MAX_LOSS:  # NaN fails every comparison
        return
    if step == 0:
        raise CourseError(
            f"The loss is {loss:.3g} before anything has been learnt. "
            "The data probably holds NaN or huge values. If this network has exploded before, so "
            "do its weights: make it again."
        )
    raise LossExploded(
        f"The loss exploded at step {step + 1}, where the learning rate was {learning_rate:.3g}. "
        "The learning rate is probably too high: try a tenth of it (--learning-rate)."
    )
