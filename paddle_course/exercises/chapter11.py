"""word2vec."""

from collections import Counter
from collections.abc import Callable

import numpy as np

from paddle_course import nn, paddle
from paddle_course.exercises.marking import as_array, close, expect, expect_close, expect_shape


def check_skip_gram_parameters(parameters: int) -> None:
    expect(
        parameters != 1_000_000,
        "That is one table. How many vectors does each word have?",
        "这只是一张表的参数量。每个词有几个向量？",
    )
    expect(
        parameters == 2_000_000,
        "Count the numbers in the layers of the class `SkipGram`. An embedding has no bias.",
        "数一数 `SkipGram` 类的各层里有多少个数。嵌入层没有偏置。",
    )


def check_skip_gram_pairs(skip_gram_pairs: Callable) -> None:
    def pairs(sentence: str, reach: int) -> Counter[str]:
        return Counter("".join(pair) for pair in skip_gram_pairs(list(sentence), reach))

    found = pairs("abcd", 1)
    expect(
        "aa" not in found,
        "The center is not a part of its own context.",
        "中心词不属于它自己的上下文。",
    )
    expect(
        "ad" not in found,
        "The first word is paired with the last. A negative index counts from the end.",
        "第一个词和最后一个词配成了一对。负数下标是从末尾数起的。",
    )
    expect(
        found == Counter(["ab", "ba", "bc", "cb", "cd", "dc"])
        and pairs("abcd", 2) == found + Counter(["ac", "ca", "bd", "db"]),
        "Pair each word once with every word up to `reach` places to its left and to its right. "
        "Check the words at both ends.",
        "每个词要与它左右 `reach` 个位置以内的每个词各配对一次。请检查句子两端的词。",
    )
    expect(
        pairs("aab", 1) == Counter(["aa", "aa", "ab", "ba"]),
        "It fails when a word occurs twice. Work with positions, and not with the words.",
        "同一个词出现两次时结果不对。请按位置处理，而不是按词处理。",
    )


def check_cbow_scores(cbow_scores: Callable) -> None:
    v, u = np.random.default_rng(0).normal(size=(2, 7, 5)).astype("float32")
    layers = [nn.Embedding(7, 5, weight_attr=nn.initializer.Assign(table)) for table in (v, u)]
    contexts = np.array([[1, 2, 3, 4], [-1, 0, 5, -1]], np.int64)
    candidates = np.array([[6, 0, 2], [3, 4, 1]], np.int64)
    scores = cbow_scores(*layers, paddle.to_tensor(contexts), paddle.to_tensor(candidates))
    expect_shape(scores, [2, 3])
    full, short = as_array(scores)
    expect_close(
        full,
        u[candidates[0]] @ v[1:5].mean(axis=0),
        "A score is the dot product of a candidate's `output` vector with the mean of the "
        "context's `embedding` vectors.",
        "得分是候选词的 `output` 向量与上下文各词 `embedding` 向量的均值的点积。",
    )
    wanted = u[candidates[1]] @ v[[0, 5]].mean(axis=0)
    expect(
        not close(short, wanted / 2),
        "Divide by the number of real words in each context, and not by 2W.",
        "应当除以每个上下文中实际的词数，而不是 2W。",
    )
    expect_close(
        short,
        wanted,
        "Full contexts are right. In a short one, each -1 must add nothing. 0 is a real word.",
        "完整的上下文是对的。在较短的上下文中，-1 不能有任何贡献，而 0 是一个真实的词。",
    )


def check_analogy(analogy: Callable) -> None:
    # The axes mean: a person, female, royal, young.
    table = {
        "girl": [3, 1, 0, 3],
        "man": [3, 0, 0, 0],
        "woman": [3, 1, 0, 0],
        "king": [3, 0, 3, 0],
        "queen": [3, 5, 3, 0],
        "boy": [3, 0, 0, 3],
    }
    vectors = np.array(list(table.values()), float)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    for *question, wanted in (("man", "king", "woman", "queen"), ("man", "woman", "boy", "girl")):
        answer = analogy(*question, list(table), vectors.copy())
        expect(
            isinstance(answer, str), "Return the word, not its id.", "请返回词，而不是它的编号。"
        )
        expect(
            answer not in question,
            f"You answered {answer!r}, which is in the question. Leave those three words out.",
            f"你的答案 {answer!r} 是题目里的词。请把那三个词排除掉。",
        )
        expect(
            answer == wanted,
            f"For {question} you answered {answer!r}, not {wanted!r}. Check the signs: b - a + c.",
            f"对于 {question}，你的答案是 {answer!r}，应为 {wanted!r}。请检查符号：b - a + c。",
        )
