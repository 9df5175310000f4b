"""Which examples go into which step."""

import math
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from paddle_course.backend.launch import process_count, rank
from paddle_course.errors import CourseError
from paddle_course.speed.parallel import prefetched

Batch = Sequence[object]
"""(inputs, *targets). Arrays become tensors; anything else reaches the loss as it is."""
BatchSource = Iterable[Batch] | Callable[[], Iterable[Batch]]


@dataclass(frozen=True)
class Batches:
    """`count` examples, served `size` at a time, in a new order every epoch.

    The order and the augmentation follow from the seed and the step, so a run can be resumed.
    """

    count: int
    size: int
    load: Callable[[np.ndarray, np.random.Generator], Batch]
    """load(rows, rng) makes the batch of those examples. It may run on another thread."""
    seed: int = 0
    checksum: int = 0
    """Of all the data, the test part too: --resume and other processes must find the same."""
    prefetch: bool = True
    """False keeps `load` in the calling thread, as it must be if it uses a global generator."""

    def __len__(self) -> int:
        return math.ceil(self.count / self.size)

    def shuffled(self, epoch: int) -> list[np.ndarray]:
        """The row numbers of each batch of one epoch. The last batch may be short."""
        if self.size >= self.count:  # one batch: its order makes no difference
            return [np.arange(self.count)]
        order = np.random.default_rng([self.seed, epoch]).permutation(self.count)
        return [order[start : start + self.size] for start in range(0, self.count, self.size)]

    def epoch(self, epoch: int, steps_done: int = 0, ahead: bool = False) -> Iterator[Batch]:
        """The batches of one epoch, without those of the run's first `steps_done` steps.

        Slow batches are loaded on another thread. With `ahead`, all are: for when a core is idle.
        """
        first, order = epoch * len(self), self.shuffled(epoch)

        def load_step(step: int) -> Batch:
            rows = np.array_split(order[step - first], process_count())[rank()]
            if not len(rows):  # a short last batch may leave a process without examples
                return (rows,)
            return self.load(rows, np.random.default_rng([self.seed, step, rank()]))

        steps = range(max(first, steps_done), first + len(self))
        return prefetched(load_step, steps, ahead) if self.prefetch else map(load_step, steps)


def one_epoch(
    batches: Batches | BatchSource, epoch: int = 0, steps_done: int = 0
) -> Iterator[Batch]:
    """An epoch of our own `Batches`, of a DataLoader or a list, or of a function that yields it."""
    if isinstance(batches, Batches):
        yield from batches.epoch(epoch, steps_done)
        return
    batch = None
    for batch in batches() if callable(batches) else batches:
        if not isinstance(batch, tuple | list):
            raise CourseError(f"A batch must be (inputs, targets), not a {type(batch).__name__}.")
        yield batch
    if batch is None:
        raise CourseError(
            "There are no batches. If they come from a generator, which can be read only once, "
            "pass the function that makes it."
        )


def count_steps(batches: Batches | BatchSource, epochs: int) -> int | None:
    """The steps of a whole run, if they can be known beforehand."""
    if not isinstance(epochs, int | np.integer) or epochs < 1:
        raise CourseError(f"`epochs` must be a whole number from 1, not {epochs!r}.")
    if isinstance(batches, Iterator) and epochs > 1:
        raise CourseError(
            f"A generator can be read only once, and {epochs} epochs need it {epochs} times. "
            "Pass the function that makes it, without calling it, or a list."
        )
    try:
        return epochs * len(batches)  # type: ignore[arg-type]
    except (TypeError, ValueError):  # a function, or a DataLoader over an IterableDataset
        return None


def checksum(*arrays: np.ndarray) -> int:
    total = 0
    for array in arrays:
        total = zlib.crc32(np.ascontiguousarray(array).data, total)
    return total
