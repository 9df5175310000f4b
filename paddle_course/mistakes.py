"""The usual mistakes in what a learner gives to `fit`, each with a message that explains it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from paddle_course import Tensor, nn, paddle
from paddle_course.errors import CourseError
from paddle_course.runs.networks import in_brief

Step = Callable[..., Tensor]


def check_batches(*sources: object) -> None:
    for source in sources:
        if isinstance(source, paddle.io.Dataset):
            raise CourseError(
                f"{type(source).__name__} gives single examples, and training needs batches. "
                "Pass paddle.io.DataLoader(dataset, batch_size=64)."
            )


def checked_loss(loss: Step) -> Step:
    """The same loss. If it fails, the message says what it was given."""
    if isinstance(loss, type):
        raise CourseError(f"The loss is a class. Pass an object of it: {loss.__name__}().")
    is_paddles = (getattr(loss, "__module__", None) or "").startswith("paddle.")

    def checked(outputs: Tensor, *targets: Tensor) -> Tensor:
        if is_paddles and targets and _would_broadcast(outputs, targets[0]):
            raise CourseError(
                f"The outputs are {_shapes(outputs)} and the targets {_shapes(targets)}, so the "
                "loss would compare every output with every target. Give both the shape [N, 1]."
            )
        try:
            value = loss(outputs, *targets)
        except (CourseError, MemoryError):
            raise
        except Exception as error:
            raise CourseError(
                f"The loss was given the outputs {_shapes(outputs)} and the targets "
                f"{_shapes(targets)}, and fails with {in_brief(error)}.{_advice(outputs, targets)}"
            ) from error
        if not isinstance(value, Tensor):
            raise CourseError(
                f"The loss must return a tensor, not a {type(value).__name__}: "
                "the gradients are computed from it."
            )
        return value

    return checked


@contextmanager
def explain_network_errors(inputs: object) -> Iterator[None]:
    """If the network fails in this block, the message says what it was given."""
    try:
        yield
    except (CourseError, MemoryError):
        raise
    except Exception as error:
        raise CourseError(
            f"The network was given {_shapes(inputs)}, and fails with {in_brief(error)}."
        ) from error


def check_loss_value(value: Tensor, model: nn.Layer, step: int) -> None:
    """After the backward pass: the loss must be one number, and must depend on a parameter."""
    if value.size != 1:
        raise CourseError(
            f"The loss must be one number, but has the shape {list(value.shape)}. "
            "End it with .mean()."
        )
    if step == 0 and all(parameter.grad is None for parameter in model.parameters()):
        raise CourseError(
            "The loss gives no weight a gradient. Compute it from the network's outputs with "
            "Paddle's functions: .numpy(), .detach() and argmax have no gradient."
        )


def _would_broadcast(outputs: object, targets: object) -> bool:
    if not (isinstance(outputs, Tensor) and isinstance(targets, Tensor)):
        return False
    column, row = sorted([list(outputs.shape), list(targets.shape)], key=len, reverse=True)
    return len(row) == 1 and row != [1] and column == [*row, 1] and targets.is_floating_point()


def _advice(outputs: object, targets: tuple[object, ...]) -> str:
    are_labels = bool(targets) and isinstance(targets[0], Tensor) and targets[0].is_integer()
    if are_labels and isinstance(outputs, Tensor) and outputs.ndim == 2 and outputs.shape[1] > 1:
        count = outputs.shape[1]
        return (
            f" Labels are whole numbers from 0 to {count - 1}. A loss that needs a target for "
            f"each output, as the square error does, can use F.one_hot(labels, {count})."
        )
    return ""


def _shapes(value: object) -> str:
    """For example "float32 [64, 10]"."""
    if isinstance(value, Tensor):
        return f"{str(value.dtype).removeprefix('paddle.')} {list(value.shape)}"
    if isinstance(value, tuple | list) and len(value) < 5:
        return ", ".join(map(_shapes, value)) or "(none)"
    return f"a {type(value).__name__}"
