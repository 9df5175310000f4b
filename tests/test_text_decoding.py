"""Every reader of text gets it from `streams.text_blocks`."""

import gzip
import random
from pathlib import Path

import pytest

from paddle_course.data.streams import read_text
from paddle_course.errors import CourseError

PROSE = "".join(f"第{day}天，我们一起去公园散步。他说这本书很有意思。\n" for day in range(40))  # noqa: RUF001
NUMBERS = "".join(f"{row},{row * 1.5},3\n" for row in range(300))


def read(content, **options):
    Path("file.txt").write_bytes(content)
    return read_text(Path("file.txt"), **options)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "gb18030"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_the_same_text_however_it_is_saved(encoding, line_end):
    content = PROSE.replace("\n", line_end).encode(encoding)
    assert read(content) == read(gzip.compress(content)) == PROSE


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf_16_without_a_bom(encoding):
    assert read(NUMBERS.encode(encoding)) == NUMBERS


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("gb18030", "北京 男 面积 红细胞 猫,狗 89.5平米 2室1厅,3室1厅,3室2厅,4室2厅"),
        ("cp1252", "Größe Größe;Höhe;Länge müller São año élève 20°C m² £20 Škoda"),
        ("utf-8", "北京 é Größe 🐱"),
    ],
)
def test_one_word_among_numbers_is_enough(encoding, words):
    for word in words.split():
        for text in (f"{word}\n{NUMBERS}", f"{word}\n" * 50, word):
            assert read(text.encode(encoding)) == text


@pytest.mark.parametrize("encoding", ["gb18030", "utf-8"])
@pytest.mark.parametrize(
    "text", [NUMBERS * 400 + "北京\n", "a" + "我们喜欢学习中文" * 70_000], ids="ab"
)
def test_past_the_first_block(text, encoding):
    assert read(text.encode(encoding)) == text


@pytest.mark.parametrize("encoding", ["gb18030", "utf-8"])
def test_bad_bytes_are_counted(encoding):
    first, rest = PROSE.encode(encoding).split(b"\n", 1)
    with pytest.warns(UserWarning, match="1,001 of its characters"):
        text = read(first + b"\xff\n" + rest + b"\0" * 1000)
    assert text == PROSE.replace("\n", "\N{REPLACEMENT CHARACTER}\n", 1)


def test_the_encoding_can_be_named():
    assert read("Москва".encode("cp1251"), encoding="cp1251") == "Москва"
    for unknown in ("klingon", "base64"):
        with pytest.raises(CourseError, match="is not known"):
            read(b"text", encoding=unknown)


@pytest.mark.parametrize("seed", range(5))
def test_what_is_not_text_is_refused(seed):
    with pytest.raises(CourseError, match="not a text file"):
        read(random.Random(seed).randbytes(5000))


def test_another_alphabet_is_not_taken_for_accents():
    text = "Сегодня хорошая погода, мы идем гулять в парк\n"
    with pytest.raises(CourseError, match="--encoding"):
        read(text.encode("cp1251"))
    assert read(text.encode("cp1251"), encoding="cp1251") == text
