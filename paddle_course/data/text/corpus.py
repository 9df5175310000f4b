"""Text of any size, as one array of word numbers."""

import html
import importlib
import importlib.util
import itertools
import unicodedata
import warnings
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import regex

from paddle_course.data.streams import check_size, open_unpacked, text_blocks
from paddle_course.data.text.records import NoText, cells_of, text_column
from paddle_course.errors import CourseError
from paddle_course.files import PathLike, user_path, visible_files
from paddle_course.report.progress import progress_bar

END = -1
"""Stands between sentences."""
BLOCK = 1 << 17  # characters that are split into words at a time, however long the lines are
MAX_WORD_LENGTH = 100
NOT_TEXT = (b"%PDF", b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\x89PNG", b"\xff\xd8\xff", b"GIF8")
LINE_END = "\N{IDEOGRAPHIC FULL STOP}"
TOKEN = regex.compile(
    rf"([\p{{L}}\p{{N}}_]\w*(?:(?:['-]|(?<=\d)[.,](?=\d)|(?<=\b\w)\.(?=\w\b))\w+)*)|[.!?{LINE_END}]"
)
# What scraping leaves in a text. Other things in brackets, such as <unk>, are words.
HTML_TAG = regex.compile(
    r"</?(?:br|p|b|i|a|em|strong|div|span|li|ul|img|doc)(?: [^<>\n]{0,500})?/?>"
)
HTML_ENTITY = regex.compile(r"&(?:[a-zA-Z]{2,8}|#[0-9]{1,7}|#x[0-9a-fA-F]{1,6});")
HAN = regex.compile(r"\p{Han}+")
HAN_GAP = regex.compile(r"(?<=\S) +\p{Han}")
UNSPACED = regex.compile(r"[\p{Hiragana}\p{Thai}]")


@dataclass(frozen=True)
class Corpus:
    words: list[str]
    """In order of first appearance."""
    ids: np.ndarray
    """int32: an index into `words` for each token, and END after each sentence."""
    columns: tuple[str, ...] = ()
    """Those that were read, of CSV and JSON files."""


def normal_form(text: str) -> str:
    """Lower case, with one spelling for each accent, apostrophe and full-width letter."""
    text = unicodedata.normalize("NFKC", text).lower().replace("\N{SOFT HYPHEN}", "")
    return text.replace("\N{RIGHT SINGLE QUOTATION MARK}", "'").replace("\ufeff", "")


def read_corpus(source: PathLike, encoding: str | None = None, column: str | None = None) -> Corpus:
    """A text file, plain or packed, or a folder of them. A line, . ! and ? each end a sentence.

    Of a CSV or JSON file, only one column is read: `column`, or else the one with the sentences.
    """
    source = user_path(source)
    number_of: dict[str, int] = defaultdict(itertools.count().__next__)
    pieces, ids, columns = _Pieces(number_of), array("i"), list[str]()
    with progress_bar("reading", None, bar_format="{desc}: {n:,} tokens", delay=1) as bar:
        for path in _files(source):
            try:
                name, texts = _open_text(path, encoding, column)
            except NoText as error:
                if path == source:
                    raise
                warnings.warn(f"skipped {error}", stacklevel=2)
                continue
            if name and name not in columns:
                columns.append(name)
            for block in _blocks(texts):
                if len(pieces.seen) > 1_000_000:  # it is only a cache
                    pieces = _Pieces(number_of)
                block = _spaced(_without_html(block), path)
                numbers = pieces.ids_of(block.replace("\n", f" {LINE_END} ").split())
                ids.frombytes(numbers.tobytes())
                bar.update(len(numbers))
            ids.append(END)
    if not number_of:
        raise CourseError(f"{source}: there are no words in it.")
    if column and not columns:
        raise CourseError(f"--column {column}: {source} is plain text, which has no columns.")
    return Corpus(list(number_of), np.frombuffer(ids, np.int32), tuple(columns))


class _Pieces:
    """What stands between spaces, such as `"Well,`. Each such piece is taken apart only once."""

    def __init__(self, number_of: dict[str, int]) -> None:
        self.number_of = number_of
        self.seen: dict[str, int] = defaultdict(itertools.count().__next__)
        # The words of piece k are tokens[starts[k] : starts[k + 1]].
        self.tokens, self.starts = array("i"), array("i", [0])

    def ids_of(self, pieces: list[str]) -> np.ndarray:
        known = len(self.seen)
        which = np.fromiter(map(self.seen.__getitem__, pieces), np.int32, len(pieces))
        for piece in list(itertools.islice(reversed(self.seen), len(self.seen) - known))[::-1]:
            is_plain = piece.isascii() and piece.isalnum()
            for word in [piece.lower()] if is_plain else TOKEN.findall(normal_form(piece)):
                if len(word) <= MAX_WORD_LENGTH:
                    self.tokens.append(self.number_of[word] if word else END)
            self.starts.append(len(self.tokens))
        starts = np.frombuffer(self.starts, np.int32)
        first, counts = starts[which], starts[which + 1] - starts[which]
        places = np.repeat(first - (np.cumsum(counts) - counts), counts) + np.arange(counts.sum())
        return np.frombuffer(self.tokens, np.int32)[places]


def _files(source: Path) -> list[Path]:
    files = visible_files(source) if source.is_dir() else [source]
    for path in files:
        check_size(path)
    return [path for path in files if path.name.lower() not in ("desktop.ini", "thumbs.db")]


def _open_text(
    path: Path, encoding: str | None, column: str | None
) -> tuple[str | None, Iterator[str]]:
    """The name of the column that is read, if the file has columns, and the text."""
    with open_unpacked(path) as file:
        if file.read(4).startswith(NOT_TEXT):
            raise NoText(f"{path}: it is not plain text. Unzip it, or save it as .txt or .csv.")
    blocks = text_blocks(path, encoding)
    start = next(blocks)
    blocks = itertools.chain([start], blocks)
    cells = cells_of(path, start, blocks)
    if cells is None:
        return None, blocks
    name, texts = text_column(path, cells, column)
    return name, (f"{text}\n" for text in texts)


def _blocks(texts: Iterable[str]) -> Iterator[str]:
    """The same text in blocks of about BLOCK characters, each of which ends between two words."""
    parts, length = list[str](), 0
    for text in texts:
        parts.append(text)
        length += len(text)
        if length >= BLOCK:
            whole, start = "".join(parts), 0
            while (end := start + BLOCK) <= length:
                last_gap = max(whole.rfind(mark, start, end) for mark in f" \n\t{LINE_END}")
                yield whole[start : (start := last_gap + 1 or end)]
            parts, length = [whole[start:]], length - start
    yield "".join(parts)


def _without_html(text: str) -> str:
    return HTML_ENTITY.sub(lambda entity: html.unescape(entity[0]), HTML_TAG.sub(" ", text))


def _spaced(text: str, path: Path) -> str:
    """With spaces between Chinese words, unless it has them already."""
    if text.isascii():
        return text
    if len(UNSPACED.findall(text[:3000])) > 5 + 8 * text[:3000].count(" "):
        raise CourseError(
            f"{path}: Japanese and Thai need spaces between words. Segment it first. If it is "
            "Traditional Chinese, give --encoding big5."
        )
    lengths = [len(run) for run in HAN.findall(text)]
    is_segmented = len(HAN_GAP.findall(text)) > 0.14 * sum(lengths)  # a word has two or so letters
    longest_word = 8 if is_segmented else 2
    if importlib.util.find_spec("rjieba"):
        cut = importlib.import_module("rjieba").cut
    elif sum(length for length in lengths if length > longest_word) < 0.01 * len(text):
        cut = list  # a stray quotation: letter by letter will do
    else:
        raise CourseError(
            f"{path}: this Chinese has no spaces between its words. Run `pip install rjieba` (the "
            "`chinese` extra), and it will be segmented."
        )

    def spaced(run: regex.Match) -> str:
        is_a_word = is_segmented and len(run[0]) <= longest_word
        return run[0] if is_a_word else f" {' '.join(cut(run[0]))} "

    return HAN.sub(spaced, text)
