"""gensim in its fastest form: corpus_file, on all cores."""

import os

from gensim.models import KeyedVectors, Word2Vec

from paddle_course.files import BUNDLED

SETTINGS = {"vector_size": 100, "window": 5, "negative": 5, "min_count": 5, "sample": 1e-3}


def train(data, arch, epochs):
    is_skipgram, cores = arch == "skipgram", os.cpu_count()
    model = Word2Vec(corpus_file=data, sg=is_skipgram, epochs=epochs, workers=cores, **SETTINGS)
    model.wv.save_word2vec_format("gensim.txt")
    model.wv.save("gensim.kv")


def evaluate(data):
    vectors = KeyedVectors.load("gensim.kv")
    vectors.evaluate_word_pairs(BUNDLED / "word-tests/wordsim353.tsv")
    vectors.evaluate_word_analogies(BUNDLED / "word-tests/questions-words.txt")


def infer(words):
    vectors = KeyedVectors.load("gensim.kv")
    return [vectors.most_similar(word) for word in words]
