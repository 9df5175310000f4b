"""The default trainer: the lesson's windows, negatives and loss, with SGD in a compiled loop."""

import math
from typing import cast

import numpy as np

from paddle_course.data.batches import Batches, checksum
from paddle_course.data.text.corpus import END
from paddle_course.report.history import History
from paddle_course.report.progress import training_progress
from paddle_course.runs.checkpoint import Checkpoint
from paddle_course.runs.job import Job
from paddle_course.speed.arrays import as_array
from paddle_course.speed.kernels.word2vec import train_on_text
from paddle_course.speed.parallel import get_thread_count
from paddle_course.training import require_finite
from paddle_course.word2vec import data
from paddle_course.word2vec.model import Word2Vec

PASSAGE = 1024  # tokens. Passages are shuffled, so that an epoch does not end on one topic.
MIN_SHARD_WORDS = 1000  # fewer would not be a fair sample of the vocabulary for negatives
MIN_SHARD_TOKENS = 4000  # of a batch: fewer are not worth a thread
MAX_SHARDS = {"skipgram": 2, "cbow": 16}  # up to these, the vectors were as good as one shard's
OWNED_ROWS = 8  # adjacent rows have one owner, so that threads share few cache lines
TextBatch = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]
"""As `train_on_text` takes it."""


def fit_compiled(model: Word2Vec, ids: np.ndarray, counts: np.ndarray, job: Job) -> History:
    """Like `training.fit`. A batch is a stretch of text, on which the kernel takes many steps."""
    config = job.config
    keep = data.keep_probabilities(counts, config.sample)
    # Drawing negatives would take a quarter of the time. A batch reads them from a shuffled table.
    table = np.random.default_rng(config.seed).permutation(data.negative_table(counts))
    negatives = table[len(table) % config.negatives :].reshape(-1, config.negatives)
    limits = len(counts) // MIN_SHARD_WORDS, config.batch_size // MIN_SHARD_TOKENS
    shard_count = max(1, min(get_thread_count(), MAX_SHARDS[config.arch], *limits))

    def load(rows: np.ndarray, rng: np.random.Generator) -> TextBatch:
        passages = [np.append(ids[k * PASSAGE : (k + 1) * PASSAGE], np.int32(END)) for k in rows]
        text = data.subsample(np.concatenate(passages), keep, rng)
        window_sizes = rng.integers(1, config.window + 1, len(text), np.int32)
        first = rng.integers(len(negatives))
        drawn = negatives.take(first + np.arange(len(text)), axis=0, mode="wrap")
        owners = rng.integers(shard_count, size=math.ceil(len(counts) / OWNED_ROWS), dtype=np.int16)
        return text, window_sizes, drawn, owners.repeat(OWNED_ROWS)

    count, size = math.ceil(len(ids) / PASSAGE), math.ceil(config.batch_size / PASSAGE)
    batches = Batches(count, size, load, config.seed, checksum(ids))
    checkpoint = Checkpoint(job, model, None, batches.checksum)
    history, steps = checkpoint.restore(), config.epochs * len(batches)
    tables = as_array(model.embedding.weight), as_array(model.output.weight)

    with training_progress(history, steps) as show_progress:
        for epoch in range(len(history.epochs), config.epochs):
            for batch in batches.epoch(epoch, history.steps, ahead=True):
                rate = config.learning_rate * (1 - (history.steps + 0.5) / steps)
                loss, pairs = train_on_text(
                    tables, cast(TextBatch, batch), config.arch == "cbow", rate
                )
                require_finite(loss, history.steps + 1, rate)  # the kernel has stepped already
                history.add_step(loss / (pairs or 1), pairs)
                show_progress()
                checkpoint.save_if_due(history)
            history.end_epoch({})
    if not any(history.losses):
        raise data.nothing_to_learn(config)
    return history
