"""Which pictures train, validate and test, and how a model remembers that."""

import base64
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Generic, TypeVar

import numpy as np

from paddle_course.data.pictures.copies import LENGTH, find_copies, group_copies
from paddle_course.data.splits import SPLITS, split_named, split_rows
from paddle_course.errors import CourseError
from paddle_course.files import PathLike

Part = TypeVar("Part")
SetAside = dict[str, str] | list[str]
"""The fingerprints of each split, as text. Format 1 has the test pictures' names and sizes."""

MIN_PICTURES_TO_VALIDATE = 40  # a smaller training set needs every picture
MIN_CLASS_TO_VALIDATE = 10
VALIDATION_SHARE = 0.1
MAX_VALIDATION = 500


@dataclass(frozen=True)
class Parts(Generic[Part]):
    train: Part
    valid: Part
    """Never the test part. It is empty if the data set is tiny."""
    test: Part
    files: dict[str, list[Path]]
    """Those of "train", "valid" and "test", in the same order."""
    set_aside: SetAside
    """For the model's details: `eval` and `--start-from` give it back."""
    broken: set[Path] = field(default_factory=set)


def roles(stated: Sequence[str | None]) -> np.ndarray:
    """What the user's own splits are for: "train", "valid", "test", "unused", or "" if open."""
    role = np.array([split or "" for split in stated], "U6")
    if "test" not in role:
        role[role == "valid"] = "test"
    if "test" not in role or (role == "test").all():
        return np.full_like(role, "")
    role[role == ""] = "unused" if "train" in role else "train"
    if "train" not in role:
        role[role == "valid"] = "train"
    return role


def training_roles(
    files: Sequence[Path], stated: Sequence[str | None]
) -> tuple[np.ndarray, np.ndarray]:
    """The rows that a training needs to decode, and their roles."""
    role = roles(stated)
    if len(unused := np.flatnonzero(role == "unused")):
        message = f"{len(unused):,} pictures are in no split, such as {files[unused[0]]}: left out"
        warnings.warn(message, stacklevel=2)
    rows = np.flatnonzero(role != "unused")
    return rows, role[rows]


def hold_out(
    files: Sequence[Path],
    prints: np.ndarray,
    role: np.ndarray,
    classes: np.ndarray,
    seed: int,
    earlier: SetAside | None = None,
    trim_validation: bool = False,
) -> tuple[list[np.ndarray], SetAside]:
    """The rows that train, validate and test, and the record of them.

    `prints` [N,LENGTH] are the pictures' fingerprints, and `role` [N] comes from `roles`.
    What an `earlier` run trained on never tests, and what it set aside stays aside.
    With `trim_validation`, a large validation part of the user's gives pictures to training.
    """
    groups, role = _groups(files, prints, classes), role.copy()
    before = _earlier_roles(files, prints, earlier)
    _separate_copies(files, groups, role)
    if count := np.count_nonzero((before == "train") & (role == "test")):
        message = f"{count:,} test pictures trained the earlier model, so they cannot test."
        warnings.warn(message, stacklevel=2)
    role[(before == "train") & np.isin(role, ("valid", "test"))] = "train"
    for split in SPLITS:
        role[(role == "") & np.isin(groups, groups[before == split])] = split
    if len(rows := np.flatnonzero(role == "")):
        role[rows] = "train"
        role[rows[split_rows(len(rows), seed, groups[rows], classes[rows])[1]]] = "test"
    if "train" not in role or "test" not in role:
        raise CourseError(
            f"{files[0].parent}: training needs two different pictures of a class: one to train "
            "on, and one to test that no earlier run has trained on. Add pictures."
        )
    if "valid" not in role:
        role[(role == "train") & (before == "valid")] = "valid"
    elif trim_validation and "valid" not in before:
        rows = np.flatnonzero(role == "valid")
        wanted = VALIDATION_SHARE * np.isin(role, ("train", "valid")).sum()
        spare, kept = split_rows(len(rows), seed, groups[rows], train_share=1 - wanted / len(rows))
        if wanted + 1 < len(rows) and len(kept):
            role[rows[spare]] = "train"
    if "valid" not in role:
        rows = np.flatnonzero((role == "train") & ~np.isin(groups, groups[before == "train"]))
        role[rows[_validation_rows(groups[rows], classes[rows], seed)]] = "valid"

    record = {split: prints[role == split] for split in SPLITS}
    if isinstance(earlier, dict):
        record["train"] = np.concatenate([record["train"], _from_text(earlier)["train"]])
    text = {split: _to_text(np.unique(own, axis=0)) for split, own in record.items()}
    return [np.flatnonzero(role == split) for split in SPLITS], text


def rows_to_test(stated: Sequence[str | None]) -> np.ndarray:
    """The rows of a data set's own test part, or all rows if it has none."""
    role = roles(stated)
    return np.flatnonzero((role == "test") | (role == ""))


def unseen(
    root: Path,
    files: Sequence[Path],
    prints: np.ndarray,
    set_aside: SetAside,
    trained_on: PathLike | None = None,
) -> np.ndarray:
    """The rows that may test a model: all but those that it was trained on."""
    if isinstance(set_aside, list):
        return _unseen_by_name(root, files, set_aside, trained_on)
    before = _earlier_roles(files, prints, set_aside)
    # On the model's own data, the figure is that of the test part, as it was after training.
    is_seen = np.isin(before, ("train", "valid") if "test" in before else "train")
    if is_seen.all():
        raise CourseError(f"{root}: the model was trained on all these pictures. Give others.")
    if is_seen.any() and not ("test" in before and "" not in before):
        message = f"{is_seen.sum():,} of its {len(files):,} pictures were used in training"
        warnings.warn(f"{root}: {message}, and do not count in the test.", stacklevel=2)
    return np.flatnonzero(~is_seen)


def _groups(files: Sequence[Path], prints: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Equal numbers for copies, and for Roboflow's altered copies: NAME.rf.HASH.jpg."""
    groups, originals = group_copies(prints), dict[str, int]()
    merged = np.arange(len(files))
    for group, file in zip(groups, files, strict=True):
        if ".rf." in file.name:
            merged[group] = merged[originals.setdefault(str(file).rpartition(".rf.")[0], group)]
    groups = merged[groups]
    if len({*zip(groups, classes, strict=True)}) == len({*classes}) < len(files):
        message = "the pictures of each class are all the same, so the test figure means nothing."
        warnings.warn(f"{files[0].parent}: {message}", stacklevel=2)
        return np.arange(len(files))
    return groups


def _separate_copies(files: Sequence[Path], groups: np.ndarray, role: np.ndarray) -> None:
    """A picture that is in two of the user's splits stays in the later one alone."""
    training_count = (role == "train").sum()
    for split in ("test", "valid"):
        is_before = np.isin(role, SPLITS[: SPLITS.index(split)])
        copies = np.flatnonzero(is_before & np.isin(groups, groups[role == split]))
        if not len(copies):
            continue
        role[copies], remedy = "unused", "They are left out of training."
        if (role == "train").sum() < training_count / 4:
            role[:], remedy = "", "That is too many, so all the pictures are split afresh."
        name, example = "test" if split == "test" else "validation", files[copies[0]]
        message = f"{len(copies):,} pictures, such as {example}, have copies in the {name} part."
        warnings.warn(f"{message} {remedy}", stacklevel=2)


def _validation_rows(groups: np.ndarray, classes: np.ndarray, seed: int) -> np.ndarray:
    """A tenth of each class that can spare it."""
    if len(groups) < MIN_PICTURES_TO_VALIDATE:
        return np.zeros(0, int)
    is_rare = np.bincount(classes)[classes] < MIN_CLASS_TO_VALIDATE
    rows = np.flatnonzero(~np.isin(groups, groups[is_rare]))
    share = 1 - min(VALIDATION_SHARE, MAX_VALIDATION / len(groups))
    return rows[split_rows(len(rows), seed, groups[rows], classes[rows], share)[1]]


def _earlier_roles(
    files: Sequence[Path], prints: np.ndarray, set_aside: SetAside | None
) -> np.ndarray:
    """The split that each picture was in when a model was trained, or "" for a new picture."""
    if not isinstance(set_aside, dict):
        is_named = _is_named(files, set_aside or [])
        return np.where(is_named, "test", "train" if is_named.any() else "")
    known = _from_text(set_aside)
    splits = np.repeat([*known, ""], [*map(len, known.values()), 1])  # row -1 is "no copy"
    return splits[find_copies(prints, np.concatenate(list(known.values())))]


def _to_text(prints: np.ndarray) -> str:
    return base64.b64encode(prints.astype("<f2").tobytes()).decode()


def _from_text(record: dict[str, str]) -> dict[str, np.ndarray]:
    try:
        return {
            split: np.asarray_chkfinite(
                np.frombuffer(base64.b64decode(record[split]), "<f2").reshape(-1, LENGTH)
            )
            for split in reversed(SPLITS)
        }
    except (KeyError, TypeError, ValueError) as error:
        raise CourseError("The model's record of its pictures is damaged.") from error


def _is_named(files: Sequence[Path], names: list[str]) -> np.ndarray:
    """Format 1 wrote folder/name.jpg:size. The suffix and the size change when it is saved."""
    known = {name.rpartition(".")[0] for name in map(str, names)}
    keys = [f"{file.parent.name}/{file.stem}" for file in files]
    if not known <= {*keys}:  # other pictures, of which some happen to have these names
        return np.zeros(len(files), bool)
    return np.array([key in known for key in keys], bool)


def _unseen_by_name(
    root: Path, files: Sequence[Path], names: list[str], trained_on: PathLike | None
) -> np.ndarray:
    """A model of format 1 knows no contents. Where that could mislead, it refuses."""
    folders = (root.resolve().name, *files[0].parts[len(root.parts) : -1])
    split = next(filter(None, map(split_named, folders)), None)
    own_root = Path(trained_on).resolve() if trained_on else None
    if own_root and own_root.is_file():  # a data.yaml
        own_root = own_root.parent
    is_own = own_root is not None and root.resolve().is_relative_to(own_root)
    is_users_test = split in ("valid", "test") and not is_own
    # With no names, the model's data had a test part of its own, and these files are that part.
    is_own_test = is_own and not names and (split == "test" or root.resolve() == own_root)
    if is_users_test or is_own_test or not (names or trained_on):
        return np.arange(len(files))
    cause = "this model holds no fingerprints of its pictures (it may be of format 1)"
    remedy = "If it was trained on none of these, put them in a new folder called test."
    is_named = _is_named(files, names)
    # Format 1 set aside a fifth of each folder, rounded.
    rounding = len({file.parent for file in files})
    has_the_count = bool(names) and abs(len(files) / 5 - len(names)) <= rounding
    sized = {f"{file.parent.name}/{file.name}:{file.stat().st_size}" for file in files}
    if is_named.any() and sized >= {*names}:
        if not (is_own and has_the_count):
            tested = f"{is_named.sum():,} of {len(files):,} are tested, chosen by their names"
            warnings.warn(f"{root}: {cause}, so {tested}. {remedy}", stacklevel=2)
        return np.flatnonzero(is_named)
    if is_own or has_the_count or is_named.any() or split == "train":
        raise CourseError(
            f"{root}: {cause}, and these may be its training pictures. Train it again. {remedy}"
        )
    warnings.warn(f"{root}: {cause}, so it cannot check that these are new to it.", stacklevel=2)
    return np.arange(len(files))
