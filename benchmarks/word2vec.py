"""word2vec beside gensim: python benchmarks/word2vec.py [PART...]"""

import lzma
from pathlib import Path

from harness import Timing, call, main, measuring_data, ours, show

TRAIN = ("word2vec", "train", "--epochs", 3, "--out", "ours", "--overwrite", "--data")


def wikipedia() -> bytes:
    return lzma.decompress(measuring_data("wikipedia-7m.txt.xz").read_bytes())


def scored(timing: Timing, vectors: str) -> Timing:
    return Timing(
        timing.seconds, timing.megabytes, ours("word2vec", "eval", "--model", vectors).answer
    )


def compare(arch: str) -> None:
    Path("text").write_bytes(wikipedia())
    seeds = [scored(ours(*TRAIN, "text", "--arch", arch, "--seed", s), "ours") for s in range(2)]
    time = show(f"{arch}, 7M tokens, seeds 0-1", seeds, "similarity", "analogy")
    theirs = scored(call("peers.word2vec_gensim", "train", "text", arch, 3), "gensim.txt")
    show("gensim, corpus_file", [theirs], "similarity", "analogy", ours=time)


def skipgram() -> None:
    compare("skipgram")


def cbow() -> None:
    compare("cbow")


def large() -> None:
    Path("text").write_bytes(wikipedia() * 10)
    show("skipgram, 70M tokens", [ours(*TRAIN, "text")], "vocabulary")


if __name__ == "__main__":
    main(skipgram, cbow, large)
