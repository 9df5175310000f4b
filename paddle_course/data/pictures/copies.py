"""Knowing a picture again after it was renamed, resized or saved in another format."""

import hashlib
from collections.abc import Iterator

import cv2
import numpy as np

LENGTH = 32
MAX_DISTANCE = 5.0  # between copies, in grey levels of 255 (root mean square)
NEIGHBOUR = 5  # a copy is also several times nearer than the fifth most similar picture
TIMES_NEARER = 8

# A random projection keeps distances, and no picture can be rebuilt from its 32 numbers.
# Model files hold fingerprints, so these signs must never change.
_BYTES = np.frombuffer(hashlib.shake_128(b"fingerprint").digest(288 * LENGTH), np.int8)
_PROJECTION = np.where(_BYTES < 0, -1, 1).reshape(288, LENGTH) / np.sqrt(256 * LENGTH)


def fingerprint(picture: np.ndarray) -> np.ndarray:
    """[H,W,3] uint8 to [LENGTH] float16, from the coarse shapes and colours that saving keeps."""
    small = cv2.resize(picture, (32, 32), interpolation=cv2.INTER_AREA).astype(np.float32)
    small = cv2.cvtColor(small, cv2.COLOR_RGB2YCrCb)
    grey = cv2.resize(small, (16, 16), interpolation=cv2.INTER_AREA)[..., 0].ravel()
    colours = cv2.resize(small, (4, 4), interpolation=cv2.INTER_AREA)[..., 1:].ravel()
    grey -= 0.75 * grey.mean()  # JPEG may shift the brightness of a whole flat picture
    return (np.concatenate([grey, colours]) @ _PROJECTION).astype(np.float16)


def find_copies(pictures: np.ndarray, known: np.ndarray) -> np.ndarray:
    """For each fingerprint [N,LENGTH], the row of `known` that it is a copy of, or -1."""
    found = np.full(len(pictures), -1)
    if len(known) and len(pictures):
        distinct, first = np.unique(known, axis=0, return_index=True)
        for rows, columns, distances in _near(pictures, distinct):
            nearest = distances.argmin(axis=1)
            is_copy = np.isfinite(distances.min(axis=1))
            found[rows[is_copy]] = columns[nearest[is_copy]]
        if (found < 0).any():
            _match_the_rest(pictures, distinct, found)
        found = np.where(found < 0, -1, first[found])
    return found


def group_copies(pictures: np.ndarray) -> np.ndarray:
    """For each fingerprint [N,LENGTH], a number that it shares with its copies alone."""
    distinct, inverse = np.unique(pictures, axis=0, return_inverse=True)
    group = np.arange(len(distinct))
    for rows, columns, distances in _near(distinct, distinct):
        group[rows] = np.where(np.isfinite(distances), columns, len(distinct)).min(axis=1)
    while (group[group] != group).any():  # a copy of a copy
        group = group[group]
    return group[inverse.ravel()]


def _match_the_rest(pictures: np.ndarray, known: np.ndarray, found: np.ndarray) -> None:
    """If these are, on the whole, the known pictures saved again, pair off those that remain.

    Rough saving can change a picture as much as its look-alikes differ from it. One such match
    proves nothing, but fresh pictures never match most of a data set one for one.
    """
    step = 1 + len(pictures) // 500
    # Shrinking or blurring moves all the fingerprints in one direction, which is undone first.
    shift = np.median(pictures[::step] - known[_nearest(pictures[::step], known)[0]], axis=0)
    pictures = pictures - shift if len(pictures) >= 10 else pictures
    nearest, errors = _nearest(pictures[::step], known)
    spacing = _nearest(known[nearest], known, rank=1)[1] if len(known) > 1 else 0
    matched = len({*nearest[errors < spacing / 2]}) * step
    if matched < 0.6 * max(len(pictures), len(known)):
        return
    limit = 4**2 * np.median(errors)
    rows, columns = np.flatnonzero(found < 0), np.setdiff1d(np.arange(len(known)), found)
    while len(rows) and len(columns):
        nearest, errors = _nearest(pictures[rows], known[columns])
        order = errors.argsort()[: np.count_nonzero(errors <= limit)]
        taken, best = np.unique(nearest[order], return_index=True)  # the closest claim wins
        found[rows[order[best]]] = columns[taken]
        rows, columns = rows[np.delete(order, best)], np.delete(columns, taken)


def _nearest(pictures: np.ndarray, known: np.ndarray, rank: int = 0) -> tuple[np.ndarray, ...]:
    """For each picture, the nearest row of `known` (rank 1: the next), and its squared distance."""
    known, columns, distances = known.astype(np.float64), [], []
    for block in np.array_split(pictures.astype(np.float64), 1 + len(pictures) // 128):
        squared, rows = _squared_distances(block, known), np.arange(len(block))
        for _ in range(rank):
            squared[rows, squared.argmin(axis=1)] = np.inf
        columns.append(squared.argmin(axis=1))
        distances.append(squared[rows, columns[-1]])
    return np.concatenate(columns), np.concatenate(distances)


def _near(
    pictures: np.ndarray, known: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Blocks of (rows, columns, squared distances), which are infinite between non-copies."""
    pictures, known = pictures.astype(np.float64), known.astype(np.float64)
    sample = known[:: 1 + len(known) // 2000]
    # Sorted along the direction in which they differ most, copies lie close together.
    direction = np.linalg.svd(sample - sample.mean(axis=0), full_matrices=False)[2][0]
    places, known_places = pictures @ direction, known @ direction
    order, known_order = places.argsort(), known_places.argsort()
    known_places = known_places[known_order]
    limits = np.full(len(known), np.nan)
    for rows in np.array_split(order, 1 + len(order) // 128):
        span = places[rows[0]] - MAX_DISTANCE, places[rows[-1]] + MAX_DISTANCE
        columns = known_order[slice(*known_places.searchsorted(span))]
        distances = _squared_distances(pictures[rows], known[columns])
        is_near = (distances <= MAX_DISTANCE**2).any(axis=0)
        if not is_near.any():
            continue
        columns, distances = columns[is_near], distances[:, is_near]
        # Among pictures that are all alike, such as a fixed camera's, a copy must be closer.
        new = columns[np.isnan(limits[columns])]
        neighbour = min(NEIGHBOUR, len(sample) - 1)
        around = np.partition(_squared_distances(known[new], sample), neighbour)[:, neighbour]
        limits[new] = np.clip(around / TIMES_NEARER**2 if neighbour else 1, 0.01, MAX_DISTANCE**2)
        yield rows, columns, np.where(distances <= limits[columns], distances, np.inf)


def _squared_distances(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    distances = a @ (-2 * b.T)
    distances += np.square(a).sum(axis=1)[:, None]
    distances += np.square(b).sum(axis=1)
    return distances
