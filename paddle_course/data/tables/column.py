"""What a column is. One rule decides: it is what most of its cells are."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from paddle_course.data.tables import cells
from paddle_course.errors import CourseError

DAY_FIRST = "date, day first"
DAY_AND_MONTH = r"^(\d\d?)[-/.](\d\d?)[-/.]"
FEW = 0.05  # up to this share of the numbers may be in other units. They count as missing


@dataclass(frozen=True)
class Column:
    raw: pd.Series
    place: str
    """The file and the column, for messages."""
    decimal: str | None
    """The file's decimal mark, if that is known."""

    @cached_property
    def distinct(self) -> tuple[list[str], np.ndarray]:
        """Each different cell once, as plain text, and for each row the index of its cell."""
        index, values = pd.factorize(self.raw)  # an empty cell gets -1, which is the last text
        texts = [
            f"{x:.15g}".replace(".", self.decimal or ".")
            if isinstance(x, float)
            else cells.plain(x)
            for x in values
        ]
        return ["" if text in cells.BLANK else text for text in [*texts, ""]], index

    @cached_property
    def words(self) -> np.ndarray:
        texts, index = self.distinct
        return np.array(texts, object)[index]

    @cached_property
    def _distinct_units(self) -> np.ndarray:
        """For each different cell. Multiples of one unit count as the commonest of them."""
        units = [cells.unit(text) for text in self.distinct[0]]
        leaders: dict[str, str] = {}
        same = {
            own: leaders.setdefault(cells.base_unit(own)[0], own)
            for own, _ in Counter(filter(None, units)).most_common()
        }
        return np.array([own and same[own] for own in units], object)

    @cached_property
    def units(self) -> Counter[str | None]:
        """How many rows have each unit. Words count under None."""
        if self.raw.dtype.kind in "iuf":
            return Counter({"": len(self.raw)})
        return Counter(self._distinct_units[self.distinct[1]][self.words != ""])

    @cached_property
    def unit(self) -> str | None:
        """The unit that its numbers share, or None if it holds words or mixed units."""
        if self.raw.dtype.kind in "iuf" or not self.units:
            return ""
        # 暂无数据 in most of the rows is still only one of the different cells.
        by_text = dict(zip(self.distinct[0], self._distinct_units, strict=True))
        different = [unit for text, unit in by_text.items() if text]
        numbers = self.units.total() - self.units[None]
        words = different.count(None)
        by_cells = 2 * words < len(different)
        by_rows = numbers >= self.units[None] and len(different) - words >= 3
        if not (by_cells or by_rows):
            return None
        common = [own for own, rows in self.units.items() if own and rows > max(FEW * numbers, 1)]
        if len(common) > 1:
            return None
        if not common:  # bare numbers, a single cell, or as many units as cells
            return "" if self.units[""] else different[0] if len(different) == 1 else None
        unit = common[0]
        return DAY_FIRST if unit == cells.DATE and self._is_day_first() else unit

    def numbers(self, unit: str | None = None) -> np.ndarray:
        """float64 in that unit, or else in its own. Any other cell is NaN. A date is in years."""
        unit = unit or self.unit or ""
        if unit not in self._read:
            if unit.startswith(cells.DATE):
                self._read[unit] = self._years(unit)[self.distinct[1]]
            elif self.raw.dtype.kind in "iuf":
                x = self.raw.to_numpy(np.float64, na_value=np.nan)
                self._read[unit] = np.where(np.isinf(x), np.nan, x) if np.isinf(x).any() else x
            else:
                self._read[unit] = self._quantities(unit)[self.distinct[1]]
        return self._read[unit]

    def odd_cells(self, unit: str | None = None) -> Counter[str]:
        """The cells that are neither empty nor a number in that unit."""
        is_missing = np.isnan(self.numbers(unit)) & self.raw.notna().to_numpy()
        return Counter(filter(None, self.words[is_missing] if is_missing.any() else ()))

    @cached_property
    def _read(self) -> dict[str, np.ndarray]:
        return {}

    def _quantities(self, unit: str) -> np.ndarray:
        texts = self.distinct[0]
        mark = cells.decimal_mark(texts[:1000]) or self.decimal
        for text in texts if mark is None else ():
            if "," in text and cells.number(text, "."):
                raise unclear_mark(self.place, text)
        values = np.array([cells.number(text, mark or ".") for text in texts], float)
        units = [cells.unit(text) for text in texts]
        base, size = cells.base_unit(unit)
        bases = {own: cells.base_unit(own) for own in {*units} if own and unit}
        factors = {own: k / size for own, (other, k) in bases.items() if other == base}
        converted = values * [factors.get(own or "", np.nan) for own in units]
        is_bare = np.array(units, object) == ""
        if np.isfinite(
            converted
        ).any():  # among 89.5平米 and 120平米, 95 is an area, and 9500 is not
            low, high = np.nanmin(converted), np.nanmax(converted)
            is_bare &= (values == 0) | (values >= low - abs(low) / 2) & (values <= high + abs(high))
        return np.where(is_bare, values, converted)

    def _years(self, unit: str) -> np.ndarray:
        texts = pd.Series([t if cells.unit(t) == cells.DATE else "" for t in self.distinct[0]])
        texts = texts.replace({"[年月]": "-", "日": ""}, regex=True).str.rstrip("-").str.upper()
        if self._is_day_first(unit == DAY_FIRST):
            texts = texts.replace(DAY_AND_MONTH, r"\2/\1/", regex=True)
        times = pd.to_datetime(texts, format="mixed", errors="coerce", utc=True)
        days = (times - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(days=1)
        return 1970 + days.to_numpy(np.float64) / 365.2425

    def _is_day_first(self, otherwise: bool | None = None) -> bool:
        """25/01/2024 proves that the day comes first, and 01/25/2024 that the month does."""
        found = [re.match(DAY_AND_MONTH, text) for text in self.distinct[0]]
        firsts, seconds = ({int(one[k]) for one in found if one} for k in (1, 2))
        if max(firsts | seconds, default=0) > 12:
            return max(firsts) > 12
        return len(firsts) < len(seconds) if otherwise is None else otherwise  # 1/2, 1/3: monthly


def unclear_mark(place: str, cell: str) -> CourseError:
    return CourseError(
        f"{place}: is the mark in {cell} a decimal mark, or for thousands? Save the table with "
        "commas between the cells, and a decimal point."
    )
