"""Training, validation and test data: making a split, and telling one from a name."""

import re
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

SPLITS = ("train", "valid", "test")
_WORDS = {
    "train": "train|training|trainval",
    "valid": "val|valid|validate|validation|dev",
    "test": "test|testing|eval",
}
_CHINESE = {"train": "训练", "valid": "验证", "test": "测试"}


def split_rows(
    count: int,
    seed: int | None,
    groups: ArrayLike | None = None,
    classes: ArrayLike | None = None,
    train_share: float = 0.8,
) -> tuple[np.ndarray, np.ndarray]:
    """The numbers of the rows that train, and of those that test.

    The rows are shuffled, or stay in order if `seed` is None. The first 80% train.
    Rows with equal `groups` [count] are copies, and stay on one side.
    With `classes` [count], each class is split by itself, so that a rare one is on both sides.
    A single group, alone or alone in its class, trains: then the test part may be empty.
    """
    order = np.arange(count) if seed is None else np.random.default_rng(seed).permutation(count)
    leader = np.arange(count) if groups is None else _first_copies(np.asarray(groups)[order])
    kinds = np.zeros(count) if classes is None else np.asarray(classes)[order][leader]
    trains = np.ones(count, bool)
    for kind in np.unique(kinds):
        own = np.flatnonzero(kinds == kind)
        leaders, sizes = np.unique(leader[own], return_counts=True)
        ends = sizes.cumsum()[:-1]  # the cut may come after any group but the last
        if len(ends):
            last = np.abs(ends - int(train_share * len(own))).argmin()
            trains[own] = leader[own] <= leaders[last]
    return order[trains], order[~trains]


def _first_copies(keys: np.ndarray) -> np.ndarray:
    """For each key, the place where it first occurs."""
    ordered = np.sort(keys)
    if (ordered[1:] != ordered[:-1]).all():  # this is ten times as quick to find out
        return np.arange(len(keys))
    _, first, group = np.unique(keys, return_index=True, return_inverse=True)
    return first[group]


@lru_cache(maxsize=1024)  # every file of a folder asks about the same few names
def split_named(name: str) -> str | None:
    """val2017, instances_val, ValImages and 验证集 all give "valid"."""
    for word in reversed(re.findall("[A-Z]?[a-z]+|[A-Z]+", name)):
        for split, words in _WORDS.items():
            if re.fullmatch(f"({words})(set|data|images|list)?", word.lower()):
                return split
    return next((split for split, word in _CHINESE.items() if word in name), None)


def is_only_split_name(name: str) -> bool:
    """True of val2017 and test_set, but not of test_tube or cat_12_train."""
    words = "|".join([*_WORDS.values(), *_CHINESE.values()])
    return bool(re.fullmatch(rf"(?i)({words})[\W_]?(set|data|images|集)?[\W_\d]*", name))
