"""The state of an unfinished run, saved every few seconds so that a kill loses little."""

import time
import warnings

import numpy as np

from paddle_course import nn, paddle
from paddle_course.backend import processes
from paddle_course.backend.setup import scheduler_of
from paddle_course.errors import CourseError
from paddle_course.report.history import History
from paddle_course.report.progress import note
from paddle_course.runs.folders import RESUME_FILE
from paddle_course.runs.job import Job
from paddle_course.runs.model_file import SavedModel
from paddle_course.runs.weights import as_arrays, set_weights

SECONDS_BETWEEN_SAVES = 2.0
SCHEDULER = "LR_Scheduler"  # Paddle's key for it in an optimizer's state


class Checkpoint:
    """Weights, optimizer and history. Shuffling and augmentation follow from seed and step."""

    def __init__(
        self,
        job: Job | None,
        model: nn.Layer,
        optimizer: paddle.optimizer.Optimizer | None,
        data_checksum: int,
    ) -> None:
        self.job, self.model, self.optimizer = job, model, optimizer
        self.data_checksum = data_checksum
        self.path = job.writes_to / RESUME_FILE if job and job.writes_to else None
        self.due = 0.0
        # The optimizer files its state under Paddle's automatic names, such as linear_3.w_0,
        # which depend on what the process built before. Files use the model's own: fc.weight.
        self.own_names = {parameter.name: name for name, parameter in model.named_parameters()}

    def restore(self) -> History:
        """Put the model and the optimizer back where the run stopped, if it is being resumed."""
        if not self.job:
            return History()
        settings = self.job.config.settings()
        processes.require_same(settings | {"data": self.data_checksum, "threads": None})
        saved = self.job.resume_from
        if saved is None or not saved.tensors:  # it may have stopped before its first step
            return History()
        if saved.details["data_checksum"] != self.data_checksum:
            raise CourseError("The data has changed since the run stopped. Start a new run.")
        automatic_names = {own: automatic for automatic, own in self.own_names.items()}
        weights, optimizer_state = {}, {}
        for key, array in saved.tensors.items():
            match key.split("/"):
                case ["model", name]:
                    weights[name] = array
                case ["optimizer", name, slot]:
                    optimizer_state[f"{automatic_names[name]}_{slot}"] = paddle.to_tensor(array)
        set_weights(self.model, weights, self.path)
        if self.optimizer:
            with warnings.catch_warnings():  # LinearWarmup warns of its own, right, state
                warnings.filterwarnings("ignore", "There are some unused values in state_dict")
                self.optimizer.set_state_dict(optimizer_state | saved.details.get("scheduler", {}))
            if scheduler := scheduler_of(self.optimizer):
                vars(scheduler).update(saved.details.get("scheduler_counters", {}))
        history = History(**saved.details["history"], losses=saved.tensors["losses"].tolist())
        note(f"Resuming {self.job.folder} after step {history.steps:,}")
        return history

    def save_if_due(self, history: History) -> None:
        started = time.monotonic()
        if not self.job or not self.path or started < self.due:
            return
        tensors = {f"model/{key}": a for key, a in as_arrays(self.model.state_dict()).items()}
        state = self.optimizer.state_dict() if self.optimizer else {}
        scheduler = {SCHEDULER: state.pop(SCHEDULER)} if SCHEDULER in state else {}
        for key, array in as_arrays(state).items():
            owner = max((name for name in self.own_names if key.startswith(f"{name}_")), key=len)
            tensors[f"optimizer/{self.own_names[owner]}/{key.removeprefix(f'{owner}_')}"] = array
        tensors["losses"] = np.array(history.losses)
        record = {name: value for name, value in vars(history).items() if name != "losses"}
        details = {"history": record, "data_checksum": self.data_checksum, "scheduler": scheduler}
        if scheduler:  # Paddle's own state leaves some out, as for CosineAnnealingWarmRestarts
            attributes = vars(scheduler_of(self.optimizer)).items()
            details["scheduler_counters"] = {k: v for k, v in attributes if type(v) in (int, float)}
        config = self.job.config
        SavedModel(config.lesson, config.settings(), details, tensors).write(
            self.path, hide_paths=False
        )
        cost = time.monotonic() - started
        self.due = started + max(SECONDS_BETWEEN_SAVES, 50 * cost)  # at most 2% of the time
