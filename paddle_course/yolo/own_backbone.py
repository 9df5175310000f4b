"""A trial of the learner's own backbone, so that a wrong one gets a clear message."""

from paddle_course import Tensor, nn, paddle
from paddle_course.backend.layers import preserve_modes
from paddle_course.backend.setup import move_to_default_device
from paddle_course.errors import CourseError
from paddle_course.runs.networks import in_brief

HEIGHT, WIDTH = 64, 96


def feature_channels(backbone: nn.Layer) -> list[int]:
    """How many channels its features have, at strides 8, 16 and 32.

    `backbone` is moved to the default device, where the trial input and the heads are created.
    """
    wanted = [[2, "any", HEIGHT // stride, WIDTH // stride] for stride in (8, 16, 32)]
    task = (
        f"For pictures [2, 3, {HEIGHT}, {WIDTH}], a backbone must return a list of three feature "
        f"maps, at strides 8, 16 and 32: {wanted}."
    ).replace("'", "")
    if not isinstance(backbone, nn.Layer):
        raise CourseError(f"The backbone must be a name or a Layer, not {backbone!r}.")
    move_to_default_device(backbone)
    try:
        with preserve_modes(backbone), paddle.no_grad():
            backbone.eval()  # so that the trial leaves no trace in its batch norms
            features = backbone(paddle.zeros([2, 3, HEIGHT, WIDTH]))
    except Exception as error:
        raise CourseError(f"{task} Yours fails with {in_brief(error)}.") from error

    parts = features if isinstance(features, list | tuple) else [features]
    shapes = [list(part.shape) if isinstance(part, Tensor) else [] for part in parts]
    if [[*shape[:1], "any", *shape[2:]] for shape in shapes] != wanted:
        raise CourseError(f"{task} Yours returns {shapes}.")
    return [int(shape[1]) for shape in shapes]
