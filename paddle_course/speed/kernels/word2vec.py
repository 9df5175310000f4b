"""word2vec's SGD, one center word at a time.

One step has a few thousand multiplications, far fewer than a call into Paddle is worth. So the
whole loop is compiled, with the gradient written out.

Threads that wrote to the same rows would not give the same result twice. So each owns a part of
the output vectors, and takes the examples whose positive word is in it, with negatives from it.
It trains a copy of the input vectors that the text uses, and the changes are added up afterwards.
"""

import math

import numpy as np

from paddle_course.speed.arrays import Array, allocate
from paddle_course.speed.kernels.compiling import jit, jit_inline
from paddle_course.speed.kernels.vectors import (
    Vector,
    add_product,
    broadcast,
    dot,
    load,
    prefetch,
    store,
)
from paddle_course.speed.threads import run_shards

MAX_PAIRS = 4
"""In one step of skip-gram. They share their negatives, and their gradients are added up."""
MEASURE_EVERY = 16  # steps. The loss is slower than the step itself, and only the curve needs it.
WORDS_AHEAD, STEPS_AHEAD = 10, 2  # how early a row is fetched from memory
SATURATION = 4  # occurrences · learning rate at which a vector has adapted to a text
f32 = np.float32


def train_on_text(
    tables: tuple[Array, Array],
    batch: tuple[Array, Array, Array, Array],
    is_cbow: bool,
    learning_rate: float,
) -> tuple[float, int]:
    """Let each word of a text be the center once. Returns a summed loss, and its number of pairs.

    Args:
        tables: the input and the output vectors, each [words,dim]. They change in place.
        batch: the text [N], with a negative number between sentences; each word's window size
            [N]; negatives [rows,K], which the steps take in turn; and the shard that owns each
            word [words].
    """
    (inputs, outputs), (text, _, _, owners) = tables, batch
    counts = np.bincount(text[text >= 0], minlength=len(inputs))
    words, slots = np.flatnonzero(counts), (np.cumsum(counts > 0) - 1)[text]
    shard_count, kind = int(owners.max()) + 1, Vector(inputs.shape[1])
    copies = allocate((shard_count, len(words), inputs.shape[1]))

    def train_shards(shards: slice) -> Array:
        results = []
        for shard in range(shard_count)[shards]:
            rows = inputs.take(words, axis=0, out=copies[shard], mode="clip")
            results.append(
                _train(rows, outputs, kind, *batch, slots, shard, is_cbow, learning_rate)
            )
        return np.sum(results, axis=0)

    loss, pair_count = np.sum(run_shards(train_shards, shard_count, np.inf), axis=0)
    # Every copy of a frequent word has made the same whole correction, so those are averaged.
    weights = 1 / np.clip(counts[words] * learning_rate / SATURATION, 1, shard_count).astype(f32)
    run_shards(
        lambda s: _merge(inputs, kind, copies, words, weights, s.start, s.stop),
        len(words),
        copies.size,
    )
    return float(loss), int(pair_count)


@jit
def _merge(
    table: Array, kind: Vector, copies: Array, words: Array, weights: Array, first: int, end: int
) -> None:
    """table[words] += weights · Σ (copy - table[words])"""
    dim = table.shape[1]
    for slot in range(first, end):
        row = load(table, words[slot] * dim, kind)
        total = add_product(row, broadcast(-len(copies) * weights[slot], kind), row)
        for shard in range(len(copies)):
            copy = load(copies, (shard * len(words) + slot) * dim, kind)
            total = add_product(total, broadcast(weights[slot], kind), copy)
        store(table, words[slot] * dim, total)


@jit
def _train(
    inputs: Array,
    outputs: Array,
    kind: Vector,
    text: Array,
    window_sizes: Array,
    all_negatives: Array,
    owners: Array,
    slots: Array,
    shard: int,
    is_cbow: bool,
    learning_rate: float,
) -> tuple[float, int]:
    """The steps of one shard. The input vector of text[i] is inputs[slots[i]]."""
    zero, dim, negative_count = broadcast(0, kind), inputs.shape[1], all_negatives.shape[1]
    negatives, end = np.empty(all_negatives.size, np.int32), 0
    for word in all_negatives.ravel():  # without a branch, which could not be predicted
        negatives[end] = word
        end += owners[word] == shard
    centers, center_count = np.empty(len(text), np.intp), 0
    for center, word in enumerate(text):
        centers[center_count] = center
        center_count += (word >= 0) & ((not is_cbow) | (owners[word] == shard))
    context = np.empty(2 * window_sizes.max() + 1, np.intp)  # indices into the text
    targets = np.empty(MAX_PAIRS + negative_count, np.intp)  # offsets: positives, then negatives
    errors = np.empty(len(targets), f32)
    loss, measured_pairs, step, cursor = 0.0, 0, 0, 0

    for index in range(center_count if end >= negative_count else 0):
        center, coming = centers[index], centers[min(index + WORDS_AHEAD, center_count - 1)]
        _prefetch_row(inputs, slots[coming])
        if owners[text[coming]] == shard:
            _prefetch_row(outputs, text[coming])
        size = 0
        for direction in (-1, 1):
            for distance in range(1, window_sizes[center] + 1):
                other = center + direction * distance
                if not 0 <= other < len(text) or text[other] < 0:
                    break
                context[size] = other
                size += is_cbow | (owners[text[other]] == shard)

        for first in range(0, size, len(context) if is_cbow else MAX_PAIRS):
            # CBOW's context predicts the center. Skip-gram's center predicts some of the context.
            pairs, sources = (1, size) if is_cbow else (min(MAX_PAIRS, size - first), 1)
            count = pairs + negative_count
            for k in range(pairs):
                targets[k] = text[center if is_cbow else context[first + k]] * dim
            for k in range(pairs, count):
                targets[k] = negatives[cursor] * dim
                _prefetch_row(
                    outputs, negatives[min(cursor + STEPS_AHEAD * negative_count, end - 1)]
                )
                cursor = cursor + 1 if cursor + 1 < end else 0

            # Forward: h is the mean of the predicting words, and a target's logit is h · u.
            hidden, fraction = zero, broadcast(1 / sources, kind)
            for k in range(sources):
                offset = slots[context[k] if is_cbow else center] * dim
                hidden = add_product(hidden, fraction, load(inputs, offset, kind))
            for k in range(count):
                errors[k] = dot(hidden, load(outputs, targets[k], kind))
            if step % MEASURE_EVERY == 0:
                measured_pairs += pairs
                for k in range(count):  # softplus. A negative counts once for each pair.
                    x, weight = (-errors[k], 1) if k < pairs else (errors[k], pairs)
                    loss += weight * (0.5 * (x + abs(x)) + math.log1p(math.exp(-abs(x))))

            # Backward: dL/dlogit = sigmoid(logit) - label.
            change = zero
            for k in range(count):
                probability = _sigmoid(errors[k])
                gradient = probability - f32(1) if k < pairs else probability * f32(pairs)
                errors[k] = -f32(learning_rate) * gradient
                target = load(outputs, targets[k], kind)
                change = add_product(change, broadcast(errors[k], kind), target)

            # The step. No table changes before this, so a word may occur twice.
            for k in range(count):
                target = load(outputs, targets[k], kind)
                store(outputs, targets[k], add_product(target, broadcast(errors[k], kind), hidden))
            for k in range(sources):
                offset = slots[context[k] if is_cbow else center] * dim
                store(inputs, offset, add_product(load(inputs, offset, kind), fraction, change))
            step += 1
    return loss, measured_pairs


@jit_inline
def _prefetch_row(table: Array, row: int) -> None:
    for column in range(0, table.shape[1] + 15, 16):  # a row may start within a cache line
        prefetch(table, row * table.shape[1] + column)


@jit_inline
def _sigmoid(x: np.float32) -> np.float32:
    """To 0.00001. exp(-x) is exp(t) to the power 64, where t is small enough for a series."""
    t = min(max(-x, f32(-16)), f32(16)) / f32(64)
    exp = f32(1) + t * (f32(1) + t * (f32(1 / 2) + t * (f32(1 / 6) + t * f32(1 / 24))))
    for _ in range(6):
        exp *= exp
    return f32(1) / (f32(1) + exp)
