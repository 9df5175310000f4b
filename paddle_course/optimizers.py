"""Optimizers by name, and the schedules that change their learning rate during a run."""

from collections.abc import Callable, Mapping
from typing import TypeAlias

from paddle_course import nn, paddle
from paddle_course.backend.layers import get_trainable_parameters
from paddle_course.backend.setup import parameters_of, scheduler_of
from paddle_course.errors import CourseError
from paddle_course.options import TrainConfig
from paddle_course.runs.networks import in_brief

Optimizer: TypeAlias = paddle.optimizer.Optimizer
Schedule = Callable[[float], float]
"""Turns a run's progress, from 0 to 1, into a factor for the learning rate."""

# With the gradient g and the learning rate η, a step does this to each weight w:
OPTIMIZERS = {
    "sgd": paddle.optimizer.SGD,  # w -= η g
    "momentum": paddle.optimizer.Momentum,  # v = 0.9 v + g;  w -= η v
    "adagrad": paddle.optimizer.Adagrad,  # s += g²;  w -= η g / √s
    "adam": paddle.optimizer.Adam,  # m and s are running means of g and g²;  w -= η m / √s
    "adamw": paddle.optimizer.AdamW,  # Adam; weight decay shrinks w itself, and is not added to g
}


def constant(progress: float) -> float:
    return 1.0


def warm_up_and_decay(progress: float, warm_up: float = 0.2) -> float:
    """Rise in a straight line while the first steps are unreliable, then fall to 0 to settle."""
    return min(progress / warm_up, (1 - progress) / (1 - warm_up))


def make_optimizer(
    config: TrainConfig,
    model: nn.Layer,
    steps_per_epoch: int,
    schedule: Schedule = constant,
    **settings: Mapping[str, float],
) -> Optimizer:
    """The optimizer that the options ask for. A learner's own is used just as it is.

    `settings` holds further arguments for an optimizer of that name: adamw={"beta2": 0.99}.
    """
    if isinstance(config.optimizer, paddle.optimizer.Optimizer):
        return config.optimizer
    if isinstance(config.optimizer, paddle.optimizer.lr.LRScheduler):
        raise CourseError(
            "This is a scheduler. Pass an optimizer that has it as its learning rate: "
            "optimizer=paddle.optimizer.SGD(scheduler, parameters=net.parameters())."
        )
    assert config.optimizer and config.epochs  # the recipe has filled them in
    kind, arguments = config.optimizer, {}
    if isinstance(kind, str):
        kind, arguments = OPTIMIZERS[kind], dict(settings.get(kind, {}))
    if config.weight_decay or kind is paddle.optimizer.AdamW:  # AdamW's own default is not 0
        arguments["weight_decay"] = config.weight_decay or 0.0

    rate, steps = config.learning_rate, config.epochs * steps_per_epoch
    if schedule is not constant:
        rate = paddle.optimizer.lr.LambdaDecay(rate, lambda step: schedule((step + 0.5) / steps))
    parameters = get_trainable_parameters(model)
    if not parameters:
        raise CourseError("The network has no weights to learn. Make its layers in `__init__`.")
    try:
        return kind(learning_rate=rate, parameters=parameters, **arguments)
    except TypeError as error:
        raise CourseError(
            "--optimizer must be a name, a Paddle optimizer, or something that makes one from "
            f"`learning_rate` and `parameters`. Yours fails with {in_brief(error)}."
        ) from error


def step_schedule(optimizer: Optimizer, epoch: Mapping[str, float] | None = None) -> None:
    """Advance the optimizer's scheduler, if it has one, after a batch or at the end of an `epoch`.

    Like `paddle.Model.fit`, we step after every batch. ReduceOnPlateau watches an epoch's loss.
    """
    scheduler = scheduler_of(optimizer)
    if isinstance(scheduler, paddle.optimizer.lr.ReduceOnPlateau):
        if epoch:
            scheduler.step(epoch.get("valid_loss", epoch["loss"]))
    elif scheduler and not epoch:
        try:
            scheduler.step()
        except ValueError as error:  # OneCycleLR, past its last step
            raise CourseError(
                f"A scheduler steps after every batch, not every epoch. Yours says: {error}."
            ) from error


def check_optimizer(optimizer: Optimizer, model: nn.Layer) -> None:
    """An optimizer that holds another model's parameters would run, and teach this one nothing."""
    if not isinstance(model, nn.Layer) or not isinstance(optimizer, paddle.optimizer.Optimizer):
        raise CourseError(
            "Training needs a paddle.nn.Layer and a Paddle optimizer, "
            f"not a {type(model).__name__} and a {type(optimizer).__name__}."
        )
    if isinstance(optimizer, paddle.optimizer.LBFGS):
        raise CourseError("LBFGS computes the loss several times a step, so it needs its own loop.")
    if not {id(p) for p in model.parameters()} & {id(p) for p in parameters_of(optimizer)}:
        raise CourseError(
            "The optimizer holds none of this network's parameters. Make it with "
            "`parameters=net.parameters()`, and pass that same `net` too."
        )
