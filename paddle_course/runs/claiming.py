"""Taking a folder for a run, so that nothing in it is lost, and a kill can be recovered from."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import filelock

from paddle_course.errors import CourseError, LossExploded, file_errors
from paddle_course.files import (
    adopt,
    delete_file,
    fingerprint,
    is_ours,
    refuse_to_replace,
    replacing,
    user_path,
)
from paddle_course.options import TrainConfig
from paddle_course.runs.folders import MODEL_FILE, RESUME_FILE, newest_run
from paddle_course.runs.model_file import SavedModel

FIGURES = ["augmented", "confusion", "curves", "descent", "detections", "fit", "mistakes"]
FIGURES += ["precision-recall", "predicted", "residuals", "weights"]
RUN_FILES = ["history.csv", "vectors.txt", *(f"{name}.png" for name in FIGURES)]
"""What a run of some lesson writes beside its model."""


def folder_of(config: TrainConfig) -> Path | None:
    if config.out:
        return user_path(config.out)
    if not config.resume:
        return None
    if folder := newest_run(config.lesson, holding=RESUME_FILE):
        return folder
    raise CourseError(f"There is no unfinished run in runs/{config.lesson} to resume.")


@contextmanager
def claimed(folder: Path) -> Iterator[None]:
    """Hold the folder against other runs. The system lifts the lock if this process is killed."""
    lock = filelock.FileLock(folder / ".lock")
    is_new = not folder.exists()
    with file_errors(folder, "write"):
        folder.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire(blocking=False)
        except filelock.Timeout:
            raise CourseError(f"{folder}: another run is using it. Give another --out.") from None
        for half_written in folder.glob(f".{'[0-9a-f]' * 32}.partial"):  # by a run that was killed
            delete_file(half_written)
    try:
        yield
    finally:
        lock.release()
        with suppress(OSError):
            (folder / ".lock").unlink(missing_ok=True)
            if is_new:
                folder.rmdir()  # only succeeds if the run left nothing


def earlier_work(folder: Path, config: TrainConfig) -> SavedModel | None:
    """The state to resume from, if any. Nothing that is in the folder is lost unasked."""
    if (folder / MODEL_FILE).is_dir():
        raise CourseError(f"{folder / MODEL_FILE} is a folder. Give another --out.")
    if (folder / RESUME_FILE).exists() and (config.resume or not config.overwrite):
        state = SavedModel.read(folder / RESUME_FILE, config.lesson)
        if config.resume:
            return state
        raise CourseError(
            f"{folder} holds an unfinished run. Go on with --resume, or start again with "
            "--overwrite."
        )
    if (folder / MODEL_FILE).exists() and not config.overwrite:
        reason = ", so there is nothing to resume" if config.resume else ""
        raise CourseError(
            f"{folder} holds a finished model{reason}. "
            "Give another --out, or replace it with --overwrite."
        )
    return None


def earlier_files(folder: Path, config: TrainConfig) -> dict[Path, tuple[int, ...]]:
    """The files of an earlier run, with their fingerprints. The user's own are never among them."""
    model = folder / MODEL_FILE
    if model.exists() and not is_ours(model):
        _adopt_run(folder, SavedModel.read(model))  # reading refuses another program's model
    files = [folder / name for name in RUN_FILES if (folder / name).exists()]
    for file in files:
        if config.data and Path(config.data).exists() and file.samefile(config.data):
            raise CourseError(
                f"{file} is the data, and the run would replace it. Give another --out."
            )
        refuse_to_replace(file)
    return {file: fingerprint(file) for file in files}


def _adopt_run(folder: Path, saved: SavedModel) -> None:
    """Format 1 listed no files. Its own were written within moments of its model."""
    finished = (folder / MODEL_FILE).stat().st_mtime
    starts = {".csv": rb"epoch,loss", ".png": rb"\x89PNG", ".txt": rb"[0-9]+ [0-9]+\n"}
    for file in (folder / name for name in RUN_FILES):
        if file.is_file() and not saved.scores and abs(file.stat().st_mtime - finished) < 60:
            with file_errors(file), file.open("rb") as content:
                if re.match(starts[file.suffix], content.read(30)):
                    adopt(file)


@contextmanager
def marked_unfinished(folder: Path, config: TrainConfig, is_resumed: bool) -> Iterator[None]:
    """Save the settings at once: that tries the disk, and --resume works from here on."""
    path, replaced, mark = folder / RESUME_FILE, None, None
    if not is_resumed:
        with file_errors(path):
            replaced = path.read_bytes() if path.exists() else None
        SavedModel(config.lesson, config.settings(), {}, {}).write(path, hide_paths=False)
        mark = fingerprint(path)
    try:
        yield
    except Exception as error:
        never_began = path.exists() and fingerprint(path) == mark
        if never_began or isinstance(error, LossExploded):  # that would only happen again
            delete_file(path)
        if never_began and replaced:  # leave all as it was
            with replacing(path) as file:
                file.write(replaced)
        raise
