"""Train word vectors. using.py tests them, and asks them about words."""

from typing import Any

from paddle_course import Tensor, runs
from paddle_course.optimizers import make_optimizer
from paddle_course.training import fit
from paddle_course.word2vec import saving
from paddle_course.word2vec.config import Config
from paddle_course.word2vec.data import example_batches, read_text
from paddle_course.word2vec.model import NETWORKS, OnExamples, negative_sampling_loss


def train(config: Config | None = None, **options: Any) -> runs.Run:
    """Learn word vectors. The options are those of `Config`; `out=` saves the run."""
    with runs.start((config or Config()).with_options(**options).with_supported_trainer()) as job:
        # The data
        vocabulary, ids, columns = read_text(job.config)
        job = job.with_defaults(job.config.defaults_for(int(vocabulary.counts.sum())))
        config = job.config

        # The model
        words = saving.with_earlier_words(vocabulary.words, job)
        model = NETWORKS[config.arch](len(words), config.dim, sparse=config.can_be_sparse)
        model.start_at_the_odds(config.negatives)
        saving.copy_earlier_vectors(model, words, job)

        # Training: by autograd, or with the same gradient written out and compiled
        if config.recipe == "course":
            batches = example_batches(ids, vocabulary.counts, config)
            optimizer = make_optimizer(config, model, len(batches), lambda progress: 1 - progress)
            network, loss = OnExamples(model, config.negatives), config.loss or default_loss
            history = fit(network, loss, optimizer, batches, config.epochs, job=job)
        else:
            from paddle_course.word2vec.fast import fit_compiled  # only this needs Numba

            history = fit_compiled(model, ids, vocabulary.counts, job)

        return saving.finish(job, model, history, words, int(vocabulary.counts.sum()), columns)


def default_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """It needs no labels: the right word always comes first."""
    return negative_sampling_loss(logits)
