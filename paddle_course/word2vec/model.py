"""Skip-gram and CBOW as plain layers, and their loss.

Mikolov et al. (2013), "Efficient Estimation of Word Representations in Vector Space", has the two
models, and "Distributed Representations of Words and Phrases and their Compositionality" the loss.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from paddle_course import F, Tensor, nn, paddle


def one_hot(ids: ArrayLike, size: int) -> Tensor:
    """[...] word numbers to [..., size]. Times a table, it picks rows: that is all a lookup is."""
    return (paddle.to_tensor(ids, "int64").unsqueeze(-1) == paddle.arange(size)).astype("float32")


class Word2Vec(nn.Layer):
    """Each word has two vectors: v for when it predicts, and u for when it is predicted."""

    def __init__(self, vocabulary_size: int, dim: int = 100, sparse: bool = False) -> None:
        """With `sparse`, a step touches only the rows that were used. AdamW cannot do that."""
        super().__init__()
        small = nn.initializer.Uniform(-1 / dim, 1 / dim)
        larger = nn.initializer.Normal(std=0.5 / dim**0.5)
        self.embedding = nn.Embedding(vocabulary_size, dim, sparse=sparse, weight_attr=small)  # v
        self.output = nn.Embedding(vocabulary_size, dim, sparse=sparse, weight_attr=larger)  # u

    def start_at_the_odds(self, negatives: int) -> None:
        """Make every logit about -ln K, as K of K + 1 words are wrong: one thing less to learn."""
        with paddle.no_grad():
            self.embedding.weight[:, 0] = math.log(negatives) ** 0.5
            self.output.weight[:, 0] = -(math.log(negatives) ** 0.5)

    def vectors(self) -> np.ndarray:
        """v + u, [words,dim]. The sum of a word's two vectors is better than either."""
        return (self.embedding.weight + self.output.weight).numpy()

    def logits(self, hidden: Tensor, right: Tensor, negatives: Tensor) -> Tensor:
        """u · h, for h [N,dim] against the right words [N] and the wrong ones [N,K]."""
        words = paddle.concat([right.reshape([-1, 1]), negatives], axis=1)  # [N,1+K]
        return paddle.bmm(self.output(words), hidden.unsqueeze(2)).squeeze(2)  # [N,1+K]


class SkipGram(Word2Vec):
    """A centre word [N] predicts one word of its context [N]."""

    def forward(self, centres: Tensor, contexts: Tensor, negatives: Tensor) -> Tensor:
        hidden = self.embedding(centres)  # h = v(centre), [N,dim]
        return self.logits(hidden, contexts, negatives)


class CBOW(Word2Vec):
    """The context [N,2W] predicts the centre word [N]. In the context, -1 stands for no word."""

    def forward(self, centres: Tensor, contexts: Tensor, negatives: Tensor) -> Tensor:
        present = (contexts >= 0).astype("float32").unsqueeze(1)  # [N,1,2W]
        shares = present / present.sum(axis=2, keepdim=True).clip(min=1)
        vectors = self.embedding(contexts.clip(min=0))  # [N,2W,dim]
        hidden = paddle.bmm(shares, vectors).squeeze(1)  # h = the mean of v(context), [N,dim]
        return self.logits(hidden, centres, negatives)


class OnExamples(nn.Layer):
    """`fit` gives a network one tensor. This splits it into centres, contexts and negatives."""

    def __init__(self, model: Word2Vec, negatives: int) -> None:
        super().__init__()
        self.model, self.k = model, negatives

    def forward(self, examples: Tensor) -> Tensor:
        return self.model(examples[:, 0], examples[:, 1 : -self.k], examples[:, -self.k :])


def negative_sampling_loss(logits: Tensor) -> Tensor:
    """L = -log sigmoid(u(right) · h) - Σ log sigmoid(-u(wrong) · h), as a mean over examples."""
    right, wrong = logits[:, 0], logits[:, 1:]
    return -(F.log_sigmoid(right) + F.log_sigmoid(-wrong).sum(axis=1)).mean()


NETWORKS = {"skipgram": SkipGram, "cbow": CBOW}
