"""From a table's columns to a model's inputs. What is decided here is saved with the model."""

import re
import zlib
from collections import Counter
from dataclasses import dataclass, field, replace

import numpy as np

from paddle_course.data.tables import cells
from paddle_course.data.tables.column import Column
from paddle_course.data.tables.layout import MAX_INPUTS
from paddle_course.data.tables.reading import Table
from paddle_course.errors import CourseError

OTHER = "(other)"  # the input that a column's rare words share
NOT_UNITS = (None, "st", "nd", "rd", "th")  # of words, and of 1st, 2nd and so on
MAX_WORD_CELLS = 60_000_000  # rows x inputs: a long table gets fewer inputs for its words
# Names that a target usually has: first those of the price itself, then those that contain one.
LIKELY_TARGETS = (
    re.compile(
        r"(((sale|selling|total|house)[ _]?)?price|rent|target|medv|总价|售价|房价|价格|月?租金)"
        r"( ?\(.*\)|/万元?)?"
    ),
    re.compile(r".*(price|_value|价|租金).*"),
)


@dataclass(frozen=True)
class Columns:
    header: list[str]
    """All of the training table's columns, for reading one that has no header."""
    has_names: bool
    target: str
    numeric: list[str]
    categories: dict[str, list[str]]
    """For each column of words, its words. Each becomes an input of 0 or 1."""
    optional: list[str]
    """Constant, so not needed later."""
    units: dict[str, str] = field(default_factory=dict)
    pieces: dict[str, list[str]] = field(default_factory=dict)
    """For each column of longer texts, the words and the quantities that are common in them."""

    @property
    def inputs(self) -> list[str]:
        words = [f"{name}={word}" for name, own in self.categories.items() for word in own]
        pieces = [f"{name}: {piece}" for name, own in self.pieces.items() for piece in own]
        return self.numeric + words + pieces

    @property
    def are_numbers(self) -> np.ndarray:
        """For each input: whether it is a number, and not a word's 0 or 1."""
        words = [False for own in self.categories.values() for _ in own]
        pieces = [piece.startswith("#") for own in self.pieces.values() for piece in own]
        return np.array([True] * len(self.numeric) + words + pieces)

    def numbers(self, own: dict[str, Column], name: str) -> np.ndarray:
        """In the unit of training. A column that is mostly in another is refused."""
        column, unit = own[name], self.units.get(name)
        values = column.numbers(unit)
        if unit and column.unit not in (unit, None) and np.isnan(values).mean() > 0.5:
            for cell in column.odd_cells(unit):
                raise CourseError(f"{column.place}: {cell!r:.40} is not {in_unit(unit)}.")
        return values

    def encode(self, own: dict[str, Column], rows: np.ndarray, with_target: bool) -> np.ndarray:
        """[rows, inputs (+ 1)] float64 in the table's own units, with NaN for what is missing."""
        matrix = np.empty((len(self.inputs) + with_target, len(rows)))  # an input is contiguous
        for k, name in enumerate(self.numeric):
            values = self.numbers(own, name) if name in own else np.full(1, np.nan)
            values.take(rows, out=matrix[k], mode="clip")
        k = len(self.numeric)
        for name, words in [*self.categories.items(), *self.pieces.items()]:
            texts, index = own[name].distinct if name in own else ([], None)
            is_whole = words is self.categories.get(name)
            if words and index is not None:
                used, index = np.unique(index[rows], return_inverse=True)
                encode = _one_hot if is_whole else _piece_values
                values = encode([texts[t] for t in used], words)
                values.take(index, axis=1, out=matrix[k : k + len(words)], mode="clip")
            else:
                matrix[k : k + len(words)] = np.nan
            k += len(words)
        if with_target:
            matrix[-1] = self.numbers(own, self.target)[rows]
        return matrix.T

    def identities(self, own: dict[str, Column]) -> np.ndarray:
        """A 64-bit hash of each row. It is the same for a copy, and after saving in another way."""
        hashes = np.zeros(len(own[self.target].raw), np.uint64)
        for name in self._needed(with_target=True):
            if name in self.categories:
                texts, index = own[name].distinct
                bits = np.array([zlib.crc32(t.encode(errors="replace")) for t in texts])[index]
            else:  # float32 drops the last digits, which programs round differently
                values = self.numbers(own, name).clip(-3e38, 3e38).astype(np.float32) + 0
                bits = np.where(np.isnan(values), 1, values.view(np.uint32))
            hashes *= np.uint64(0x9E3779B97F4A7C15)
            hashes += bits.astype(np.uint64)
        return hashes

    def match(self, table: Table, with_target: bool) -> dict[str, Column]:
        """The table's columns under our names: by name if both have names, else by place."""
        needed = self._needed(with_target)
        if table.has_header and self.has_names:
            own = {
                name: table.columns[found] for name in self.header if (found := table.find(name))
            }
            if absent := [name for name in needed if name not in own]:
                raise CourseError(f"{table.source}: there is no column {', '.join(absent)}.")
            return own
        without_target = [name for name in self.header if name != self.target or with_target]
        for names in (self.header, without_target, needed):
            if len(names) == len(table.columns):
                return dict(zip(names, table.columns.values(), strict=True))
        raise CourseError(
            f"{table.source}: a row has {len(table.columns)} values, and the model needs "
            f"{len(without_target)}: {', '.join(without_target)}."
        )

    def with_words(self, table: Table, rows: np.ndarray) -> "Columns":
        """With inputs for the most common words of those training rows, as far as there is room."""
        counts: Counter[tuple[str, str, bool]] = Counter()  # (column, word, is the whole cell)
        for name in {**self.categories, **self.pieces}:
            whole, pieces = _common_words(Counter(table.columns[name].words[rows]))
            counts.update({(name, piece, False): n for piece, n in pieces})
            if name in self.categories:
                counts.update({(name, word, True): n for word, n in whole})
        room = min(MAX_INPUTS - len(self.numeric), max(100, MAX_WORD_CELLS // len(rows)))
        kept = sorted(key for key, _ in counts.most_common(max(0, room - len(self.categories))))
        categories: dict[str, list[str]] = {name: [] for name in self.categories}
        pieces_of: dict[str, list[str]] = {}
        for name, word, is_whole in kept:
            (categories if is_whole else pieces_of).setdefault(name, []).append(word)
        for name, own in categories.items():
            if own and sum(counts[name, word, True] for word in own) < len(rows):
                own.append(OTHER)
        return replace(self, categories=categories, pieces=pieces_of)

    def _needed(self, with_target: bool) -> list[str]:
        """With the target, rows are to be told apart, which takes every column of categories."""
        words = [name for name, own in self.categories.items() if own or with_target]
        used = {*self.numeric, *words, *[self.target] * with_target} - {*self.optional}
        return [name for name in self.header if name in used]


def choose_columns(table: Table, wanted: str | None) -> Columns:
    """What each column is. Its words are chosen later, from the training rows."""
    target, numeric, optional = _target(table, wanted), [], []
    categories: dict[str, list[str]] = {}
    texts: dict[str, list[str]] = {}
    for name, column in table.columns.items():
        if name == target or is_id(table, name):
            continue
        if column.unit is None or _holds_codes(table, name):
            different = len(set(column.words))
            if different > 1:
                (texts if different > 0.9 * len(table) else categories)[name] = []
        elif not np.isnan(values := column.numbers()).all():
            numeric.append(name)
            optional += [name] * bool(np.nanmin(values) == np.nanmax(values))
    units = {name: unit for name in [*numeric, target] if (unit := table.columns[name].unit)}
    header = list(table.columns)
    return Columns(header, table.has_header, target, numeric, categories, optional, units, texts)


def is_id(table: Table, name: str) -> bool:
    """By its name and its values together: x = 1, 2, 3 and an "index" of prices are no ids."""
    if not table.has_id_name(name):
        return False
    values = table.columns[name].raw[:10_000].dropna().astype(str)
    return values.nunique() > 0.9 * len(values) and not values.str.contains(r"^\d+\.\d*[1-9]").any()


def _holds_codes(table: Table, name: str) -> bool:
    """Numbers that are names: a shop's id, or postcodes, which recur and have 5 or 6 digits."""
    column = table.columns[name]
    values = np.unique(column.numbers()[:5000])
    values = values[~np.isnan(values)]
    if column.unit or not 2 < len(values) <= min(len(table), 5000) / 8 or (values % 1).any():
        return False
    are_postcodes = values[0] >= 1e4 and values[-1] < 1e6 and np.mean(values % 5 == 0) < 0.5
    return (are_postcodes and len(values) >= 10) or name.lower().endswith(("_id", " id", "编号"))


def _target(table: Table, wanted: str | None) -> str:
    """By name, by number from 1, or by default the last."""
    names = list(table.columns)
    target = names[-1] if wanted is None else table.find(wanted)
    if target is None and wanted and wanted.isdecimal() and 1 <= int(wanted) <= len(names):
        target = names[int(wanted) - 1]
    if target is None:
        raise CourseError(
            f"{table.source}: there is no column {wanted}. It has {', '.join(names)}."
        )
    numeric = [k for k, x in table.columns.items() if x.unit is not None or mixed_units(x)]
    for pattern in LIKELY_TARGETS if wanted is None else ():
        likely = [name for name in numeric if pattern.fullmatch(cells.plain(name))]
        if target in likely:
            break
        if likely:
            last = f", or --target {target} for the last column" if target in numeric else ""
            raise CourseError(
                f"{table.source}: which column is to be predicted? Give --target {likely[0]}{last}."
            )
    column = table.columns[target]
    if column.unit is None:
        problem = f"mixes the units {units}" if (units := mixed_units(column)) else "holds words"
        raise CourseError(
            f"{table.source}: the target, {target}, {problem}. Write it as numbers in one unit, "
            "or name another with --target."
        )
    return target


def in_unit(unit: str | None) -> str:
    return "a number" if not unit else "a date" if cells.DATE in unit else f"a number in {unit}"


def mixed_units(column: Column) -> str:
    """The units of a column that holds mostly numbers, if it has several."""
    common = column.units.most_common(5)
    units = [unit or "none" for unit, rows in common if unit not in NOT_UNITS and rows > 1]
    is_mixed = len(units) > 1 and 2 * column.units[None] < column.units.total()
    return " and ".join(units) if is_mixed else ""


def _common_words(texts: Counter[str]) -> tuple[list[tuple[str, int]], list[tuple[str, int]]]:
    """The whole cells, and the pieces of cells, that deserve an input, with their counts."""
    rows = texts.total()
    if len(texts) <= min(50, rows / 3):
        return texts.most_common() if len(texts) > 1 else [], []
    pieces = Counter[str]()
    for text, n in texts.items():
        for piece in cells.pieces(text):
            pieces[piece] += n
    if pieces.total() < 1.5 * rows:  # names, such as a district's
        return [(text, n) for text, n in texts.items() if n > 1], []
    common = [
        (piece, n)
        for piece, n in pieces.most_common(300)
        if (n > rows / 5 if piece.startswith("#") else max(4, rows / 1000) < n < rows)
    ]
    return [(text, n) for text, n in texts.most_common(100) if n >= 10], common


def _one_hot(texts: list[str], words: list[str]) -> np.ndarray:
    """[words, texts]. A text that is not among the words is OTHER, or if there is none, NaN."""
    places = {word: k for k, word in enumerate(words)}
    found = np.array([places.get(text, places.get(OTHER, -1)) for text in texts])
    return np.where(found < 0, np.nan, np.arange(len(words))[:, None] == found)


def _piece_values(texts: list[str], pieces: list[str]) -> np.ndarray:
    """[pieces, texts]. A word that a text lacks is 0, and a quantity that it lacks is NaN."""
    places = {piece: k for k, piece in enumerate(pieces)}
    values = np.tile([[np.nan if piece[0] == "#" else 0.0] for piece in pieces], len(texts))
    for column, text in enumerate(texts):
        for piece, value in cells.pieces(text).items():
            if piece in places:
                values[places[piece], column] = value
    return values
