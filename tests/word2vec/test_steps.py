from collections import Counter
from itertools import takewhile

import numpy as np
import pytest

from paddle_course import paddle, word2vec
from paddle_course.data.text.corpus import END, Corpus
from paddle_course.speed import parallel
from paddle_course.speed.arrays import as_array
from paddle_course.speed.kernels import word2vec as kernel


def test_one_hot_times_the_table_is_a_lookup():
    model, ids = word2vec.SkipGram(7, 3), paddle.to_tensor([4, 0, 4])
    product = word2vec.one_hot([4, 0, 4], 7) @ model.embedding.weight
    np.testing.assert_array_equal(product.numpy(), model.embedding(ids).numpy())
    assert (model.embedding.weight < 0).any()  # any reals, not [0, 1]


def test_the_vocabulary_is_most_frequent_first_without_rare_words():
    corpus = Corpus(["a", "rare", "b"], np.array([0, 1, 2, END, 2, 0, 2], np.int32))
    vocabulary, ids = word2vec.build_vocabulary(corpus, min_count=2)
    assert (vocabulary.words, vocabulary.counts.tolist()) == (["b", "a"], [3, 2])
    assert ids.tolist() == [1, 0, END, 0, 1, 0]


def test_subsampling_and_negatives_follow_their_formulas():
    rng, counts = np.random.default_rng(0), np.array([9000, 990, 10])
    keep = word2vec.keep_probabilities(counts, 1e-3)
    assert keep == pytest.approx([1 / 30 + 1 / 900, 99**-0.5 + 1 / 99, 1])
    kept = word2vec.subsample(np.tile([0, 1, 2, END], 50_000), keep, rng)
    assert np.bincount(kept + 1) / 50_000 == pytest.approx([1, *keep], abs=0.005)
    drawn = word2vec.draw_negatives(word2vec.negative_table(counts), (200_000,), rng)
    assert np.bincount(drawn) / len(drawn) == pytest.approx(
        counts**0.75 / sum(counts**0.75), abs=0.003
    )


def expected_pairs(sentences, window):
    """Each (centre, context) with the chance that a dynamic window holds it."""
    return {
        (a, b): (window - abs(i - j) + 1) / window
        for sentence in sentences
        for i, a in enumerate(sentence)
        for j, b in enumerate(sentence)
        if 0 < abs(i - j) <= window
    }


def joined(sentences):
    return np.array([word for sentence in sentences for word in [*sentence, END]], np.int32)


def test_windows_are_dynamic_and_stop_at_a_sentences_end():
    sentences = [[0, 1, 2, 3, 4, 5], [6], [7, 8]]
    ids, rng = np.tile(joined(sentences), 4000), np.random.default_rng(0)
    centres, contexts = word2vec.dynamic_windows(ids, 3, rng)
    seen = Counter(
        (a, b) for a, row in zip(centres, contexts, strict=True) for b in row if b != END
    )
    shares = {pair: count / 4000 for pair, count in seen.items()}
    assert shares == pytest.approx(expected_pairs(sentences, 3), abs=0.03)


def test_the_plain_layers_and_their_loss():
    paddle.seed(0)
    model = word2vec.CBOW(6, 4)
    centres, negatives = paddle.to_tensor([5]), paddle.to_tensor([[3, 4]])
    contexts = paddle.to_tensor([[1, END, 2, END]])
    model.output.weight.set_value(paddle.randn([6, 4]))
    logits = model.output.weight.numpy()[[5, 3, 4]] @ model.embedding.weight.numpy()[1:3].mean(
        axis=0
    )
    loss = word2vec.negative_sampling_loss(model(centres, contexts, negatives))
    assert loss.item() == pytest.approx(np.logaddexp(0, logits * [-1, 1, 1]).sum())


def examples_of(text, reaches, is_cbow):
    """(centres, contexts) for each of the kernel's steps."""
    for place, (centre, reach) in enumerate(zip(text, reaches, strict=True)):
        sides = text[:place][::-1][:reach], text[place + 1 :][:reach]
        context = [word for side in sides for word in takewhile(lambda word: word != END, side)]
        if centre != END and context and is_cbow:
            yield [centre], [context]
        elif centre != END:
            for first in range(0, len(context), kernel.MAX_PAIRS):
                some = context[first : first + kernel.MAX_PAIRS]
                yield [centre] * len(some), some


@pytest.mark.parametrize("network", [word2vec.SkipGram, word2vec.CBOW])
@pytest.mark.parametrize(("dim", "window", "count"), [(8, 1, 1), (16, 5, 5), (35, 7, 3)])
def test_the_kernels_update_is_autograds(network, dim, window, count):
    rng, words, rate = np.random.default_rng(dim), 12, 0.05  # few words, so that they recur
    text = rng.integers(END, words, 60, np.int32)
    reaches = rng.integers(1, window + 1, len(text), np.int32)
    negatives = rng.integers(words, size=(7, count), dtype=np.int32)
    plain, fast = network(words, dim), network(words, dim)
    for table in plain.parameters():
        table.set_value(rng.normal(0, 2 / dim**0.5, table.shape).astype("f"))
    fast.set_state_dict({name: table.numpy() for name, table in plain.state_dict().items()})

    is_cbow, losses = network is word2vec.CBOW, []
    optimizer = paddle.optimizer.SGD(rate, plain.parameters())
    for step, (centres, contexts) in enumerate(examples_of(text.tolist(), reaches, is_cbow)):
        wrong = [negatives[step % 7].tolist()] * len(centres)
        logits = plain(*map(paddle.to_tensor, (centres, contexts, wrong)))
        loss = word2vec.negative_sampling_loss(logits) * len(centres)
        loss.backward()
        optimizer.step()
        optimizer.clear_grad()
        losses.append((loss.item(), len(centres)))

    tables = as_array(fast.embedding.weight), as_array(fast.output.weight)
    batch = text, reaches, negatives, np.zeros(words, np.int16)
    measured = kernel.train_on_text(tables, batch, is_cbow, rate)
    assert measured == pytest.approx(np.sum(losses[:: kernel.MEASURE_EVERY], axis=0), rel=1e-4)
    for table, wanted in zip(tables, plain.parameters(), strict=True):
        np.testing.assert_allclose(table, wanted.numpy(), atol=1e-5)


@pytest.mark.parametrize("is_cbow", [False, True])
def test_shards_repeat_on_any_threads_and_take_every_example_once(is_cbow, monkeypatch):
    monkeypatch.setattr(parallel, "usable_cores", lambda: 3)
    rng, word_count, rate = np.random.default_rng(0), 300, 1e-3
    text = rng.integers(END, word_count, 3000, np.int32)
    window_sizes = rng.integers(1, 6, len(text), np.int32)
    initial = rng.normal(0, 0.3, (2, word_count + 3, 8)).astype("f")
    initial[1, word_count:] = 0  # the only negatives, so they change no input vector at first
    negatives = np.tile(np.arange(word_count, word_count + 3, dtype=np.int32), 999)[:, None]

    def compute_change(shard_count, threads):
        tables, owners = initial.copy(), np.arange(word_count + 3, dtype=np.int16) % shard_count
        with parallel.configure_speed(threads=threads):
            kernel.train_on_text(tables, (text, window_sizes, negatives, owners), is_cbow, rate)
        return (tables - initial)[:, :word_count]

    sharded, sequential = compute_change(3, threads=3), compute_change(1, threads=1)
    np.testing.assert_array_equal(sharded, compute_change(3, threads=2))
    assert np.linalg.norm(sharded - sequential) < 0.05 * np.linalg.norm(sequential)
