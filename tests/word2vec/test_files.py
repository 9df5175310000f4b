import bz2
import gzip
import importlib.util
import lzma
import pickle
import unicodedata
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from gensim.models import KeyedVectors

from paddle_course import CourseError, word2vec
from paddle_course.data.text import corpus
from paddle_course.data.text.vectors import read_vectors

FILE = Path("语料 1.TXT")
TEXT = '"Well," said Zoë -- it\N{RIGHT SINGLE QUOTATION MARK}s 3.5 well-known CAFÉS! Go\n'
TEXT += "हिन्दी 它 很 好。再见"
SENTENCES = ["well said zoë it's 3.5 well-known cafés", "go", "हिन्दी 它 很 好", "再见"]


def sentences(content, encoding=None):
    if not isinstance(content, Path):
        FILE.write_bytes(content)
        content = FILE
    read = corpus.read_corpus(content, encoding)
    text = " ".join("|" if number == corpus.END else read.words[number] for number in read.ids)
    return [part.strip() for part in text.split("|") if part.strip()]


@pytest.mark.parametrize("pack", [bytes, gzip.compress, bz2.compress, lzma.compress])
@pytest.mark.parametrize(
    "text", [TEXT, "\ufeff" + TEXT.replace("\n", "\r\n"), unicodedata.normalize("NFD", TEXT)]
)
def test_every_form_of_a_corpus(text, pack):
    assert sentences(pack(text.encode())) == SENTENCES


@pytest.mark.parametrize("seed", range(5))
def test_no_token_is_lost_between_blocks_however_long_the_line(monkeypatch, seed):
    random = np.random.default_rng(seed)
    monkeypatch.setattr(corpus, "BLOCK", int(random.integers(10, 60)))
    words = ["".join(random.choice(list("aéz"), random.integers(1, 9))) for _ in range(500)]
    assert sentences(" ".join(words).encode()) == [" ".join(words)]


def test_a_folder_of_files():
    for name, content in {
        "1.txt": b"a b",
        "sub/2": b"c",
        ".DS_Store": b"\0",
        "x.pdf": b"%PDF",
    }.items():
        Path("books", name).parent.mkdir(exist_ok=True)
        Path("books", name).write_bytes(content)
    with pytest.warns(UserWarning, match="x.pdf"):
        assert sentences(Path("books")) == ["a b", "c"]


CHINESE = ["河水 流过 石桥", "白马 站在 田野 里", "小船 停在 岸边", "麦子 已经 成熟"] * 30


@pytest.mark.parametrize("encoding", ["gb18030", "utf-16", "utf-16-le", "utf-8-sig"])
def test_the_encoding_is_detected(encoding):
    assert sentences("\r".join(CHINESE).encode(encoding)) == CHINESE


def test_the_encoding_can_be_named():
    assert sentences("привет мир".encode("cp1251"), "cp1251") == ["привет мир"]


@pytest.mark.parametrize(("bad", "count"), [(b"\xff", 1), (b"\0" * 4, 4)])
@pytest.mark.parametrize("encoding", [None, "gb18030"])
def test_bad_bytes_are_counted_and_cost_no_word(bad, count, encoding):
    text = "\n".join(CHINESE).encode("gb18030")
    with pytest.warns(UserWarning, match=f"{count} of its characters"):
        assert sentences(text + b"\n" + bad + text, encoding) == CHINESE * 2


REVIEWS = pd.DataFrame(
    {
        "id": range(30),
        "url": [f"https://example.org/a-very-long/address/of/review/{k}" for k in range(30)],
        "mood": ["not bad at all, thanks", "very cross"] * 15,
        "text": [f'The {k} "cats", sat\n我们 学习' for k in range(30)],
    }
)
REVIEW_SENTENCES = [line for k in range(30) for line in (f"the {k} cats sat", "我们 学习")]


@pytest.mark.parametrize(
    ("name", "column", "write"),
    [
        ("a.csv", "text", lambda name: REVIEWS.to_csv(name)),
        ("a.CSV", "text", lambda name: REVIEWS.to_csv(name, sep=";", encoding="utf-16")),
        ("a.csv", "text", lambda name: name.write_text(f"Mine\n\n{REVIEWS.to_csv()}", "utf-8")),
        ("a.csv.gz", "4", lambda name: REVIEWS.to_csv(name, index=False, header=False)),
        ("a.tsv", "text", lambda name: REVIEWS.to_csv(name, sep="\t")),
        ("a.txt", "2", lambda name: REVIEWS.text.to_csv(name, sep="\t", header=False)),
        ("a.jsonl", "text", lambda name: REVIEWS.to_json(name, orient="records", lines=True)),
        ("wiki_00", "text", lambda name: REVIEWS.to_json(name, orient="records", lines=True)),
        ("a.json", "text", lambda name: REVIEWS.to_json(name, orient="records", indent=2)),
        ("a.json", "text", lambda name: REVIEWS.to_json(name)),
        ("a.json", "data.text", lambda name: REVIEWS.to_json(name, orient="table")),
        ("a.json", "data.4", lambda name: REVIEWS.to_json(name, orient="split")),
    ],
)
def test_only_the_text_column_is_read(name, column, write):
    write(Path(name))
    assert sentences(Path(name)) == REVIEW_SENTENCES
    assert corpus.read_corpus(name).columns == (column,)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "id,text,stars\n1,a b, c,5\n2,d, e, f g,4\n"),  # commas without quotes
        ("a.csv", "a b, c\nd e f g\n"),
        ("a.csv", 'text\n"a b, c"\nd e f g\n'),
        ("a.tsv", '1\t"a b c\n0\td e f g\n'),  # a quote that never closes
        ("a.txt", "a b\tc\nd e\tf g\n"),
        ("a.txt", "1\tu v w x y z\n" * 9 + "a b c\n0\td e f g\n"),  # a line without its label
        ("a.txt", "\tx y\n" * 99 + "a b\tc\n\td e f g\n"),  # paragraphs that are indented
        ("a.json", '[["a", "b", "c"], ["d", "e", "f", "g"]]'),
        ("a.json", '["a b c", "d e f g"]'),
    ],
)
def test_untidy_records_lose_no_word(name, content):
    Path(name).write_text(content)
    assert sentences(Path(name))[-2:] == ["a b c", "d e f g"]


def test_a_column_can_be_named_and_the_output_names_it(cli):
    REVIEWS.to_csv("a.csv")
    assert corpus.read_corpus("a.csv", column="mood").words[:3] == ["not", "bad", "at"]
    with pytest.raises(CourseError, match=r"no column 'Mood'.*'mood', 'text'"):
        corpus.read_corpus("a.csv", column="Mood")
    assert "column 'text'" in cli("word2vec", "train", "--data", "a.csv", "--sample", 0).out


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "x,y\n1,2\n3,4\n", "no column holds sentences"),
        ("a.jsonl", '{"a": "b c"}\n\n{"a": "b\n', "line 3"),
        ("a.json", '[\n{"a": "b c"},\n{a}]', "line 3"),
        ("a.json", "[" * 100_000, "too deep"),
    ],
    ids=["numbers", "lines", "whole", "deep"],
)
def test_records_that_are_no_corpus(name, content, message):
    Path(name).write_text(content)
    with pytest.raises(CourseError, match=message):
        corpus.read_corpus(name)


def test_chinese_is_segmented_or_the_message_says_how(monkeypatch):
    text = "我们喜欢学习中文。今天天气很好".encode()
    assert sentences(text)[0] == "我们 喜欢 学习 中文"
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(CourseError, match="pip install rjieba"):
        sentences(text)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b" ... \n", "no words"),
        (b"PK\x03\x04", "not plain text"),
        (gzip.compress(b"a " * 99)[:-9], "cut off"),
    ],
)
def test_what_is_no_corpus(content, message):
    with pytest.raises(CourseError, match=message):
        sentences(content)


WORDS = [
    "the",
    "New\N{NO-BREAK SPACE}York",
    "全\N{IDEOGRAPHIC SPACE}角",
    "#",
    "1984",
    '"',
    "白马",
    "田野",
]
TABLE = np.random.default_rng(0).normal(size=(8, 5)).astype("f")


def saved_by_gensim(**options):
    vectors = KeyedVectors(5)
    vectors.add_vectors(WORDS, TABLE)
    vectors.save_word2vec_format("vectors", **options)
    return Path("vectors").read_bytes()


@pytest.mark.parametrize(
    ("options", "change"),
    [
        ({}, bytes),
        ({}, gzip.compress),
        ({}, lambda text: b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n")),
        ({}, lambda text: text.replace(b"\n", b" \n")),
        ({}, lambda text: text.replace(b"\n", b"\r")),
        ({}, lambda text: text.replace(b"\n", b"\n\n")),
        ({}, lambda text: text.decode().encode("utf-16")),
        ({"write_header": False}, bytes),
        ({"write_header": False}, lambda text: b"\r" + text.replace(b"\n", b"\r")),
        ({"binary": True}, bytes),
        ({"binary": True}, lambda data: data.replace(b"1984 ", b"\n1984 ")),
    ],
)
def test_every_form_of_vectors(options, change):
    FILE.write_bytes(change(saved_by_gensim(**options)))
    vectors = read_vectors(FILE)
    assert vectors.words == WORDS
    np.testing.assert_array_equal(vectors.table, TABLE)


@pytest.mark.parametrize("binary", [False, True])
def test_a_word_cut_in_mid_character_and_a_cut_off_file(binary):
    whole = saved_by_gensim(binary=binary)
    FILE.write_bytes(whole.replace("角".encode(), "角".encode()[:2]))
    with pytest.warns(UserWarning, match="1 of its (words|characters)"):
        np.testing.assert_array_equal(read_vectors(FILE).table, np.delete(TABLE, 2, axis=0))
    FILE.write_bytes(whole[:-15])
    with pytest.raises(CourseError, match=r"cut off|line 9"):
        read_vectors(FILE)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (pickle.dumps({"a": 1}), "save_word2vec_format"),
        (b"", "nor word vectors"),
        (b"Once upon a time\n", "nor word vectors"),
        (b"a 1 2\nb 1 x\n", "line 2"),
        (b"a 1 2\nb 1 2 3\n", "line 2"),
        (b"999999999999 300\n", "cut off"),
        (b"2 3\na 1,0 2,0 3,0\nb 2,5 2,0 1,0\n", "line 2"),
        (b"a 1 nan\n", "not finite"),
        pytest.param(b"a" + b" 1" * 10_001, "10,001 numbers.*limit of 1 to 10,000", id="wide"),
        (b"1 10001\n", "limit of 1 to 10,000"),
    ],
)
def test_what_is_no_file_of_vectors(content, message):
    FILE.write_bytes(content)
    with pytest.raises(CourseError, match=message):
        read_vectors(FILE)


@pytest.mark.parametrize("binary", [False, True])
def test_vectors_in_another_encoding(binary):
    row = np.float32([0.5, 2]).tobytes() if binary else b"0.5 2"
    FILE.write_bytes(b"1 2\n" + "привет ".encode("cp1251") + row)
    vectors = read_vectors(FILE, "cp1251")
    assert (vectors.words, vectors.table.tolist()) == (["привет"], [[0.5, 2]])
    with pytest.raises(CourseError, match="not known"):
        read_vectors(FILE, "cp99")


def test_html_that_was_left_in_a_text_makes_no_words():
    text = b'It&#39;s<br /><a href="x.html">caf&eacute;</a> <unk> R&D'
    assert sentences(text) == ["it's café unk r d"]


def test_a_test_file_may_spell_accents_either_way():
    Path("pairs").write_text(unicodedata.normalize("NFD", "a CAFÉ 1\na b 2"), "utf-8")
    vectors = word2vec.WordVectors(["a", "b", "café"], np.float32([[1, 0], [1, 1], [0, 1]]))
    assert word2vec.evaluate(vectors, "pairs").similarity == pytest.approx(1)


def test_short_and_mixed_sentences_are_never_words():
    assert sentences("他在2020年买了iPhone手机".encode()) == ["他 在 2020 年 买 了 iphone 手机"]
    assert sentences("自然语言处理 机器学习 很 有趣".encode()) == ["自然语言处理 机器学习 很 有趣"]
    with pytest.raises(CourseError, match="Japanese"):
        sentences("私は学生です。猫が好きです。".encode() * 9)


@pytest.mark.parametrize("text", ["a,b,score\nx,y,n/a\nx,z,1", ": capitals\na b c\na b c d"])
def test_a_bad_first_item_is_not_taken_for_a_header(text):
    Path("tests").write_text(text)
    with pytest.raises(CourseError, match="line 2"):
        word2vec.evaluate(word2vec.WordVectors(["x"], np.ones((1, 2), np.float32)), "tests")
