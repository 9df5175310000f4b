"""What one cell of a table is: a number, perhaps with a unit; a date; or words."""

import math
import re
import unicodedata
from functools import lru_cache

# As pandas and Excel write an empty cell. Among numbers, any other word is missing too.
BLANK = {"", "na", "n/a", "#n/a", "<na>", "nan", "null", "none"}
DATE = "date"  # the unit of a date
# By decimal mark. Thousands come in threes (1,234.5 or 1.234,5), or in India in twos.
_DIGITS = {
    decimal: re.compile(
        rf"(?:(?:[1-9]\d{{0,2}}(?:[{group} ']\d{{2,3}})*[{group} ']\d{{3}}|\d+)"
        rf"(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:e[-+]?\d+)?"
    )
    for decimal, group in (".,", ",.")
}
_QUANTITY = re.compile(  # the 2 of m2 and ft2 belongs to the unit
    r"(\D{0,6}?)((?:(?<![a-z])[.,])?\d(?:[\d.,' ]*\d)?(?:e[-+]?\d+)?)((?:\D|(?<=[mt])[23]){0,16})"
)
_MINUS = re.compile(r"^\W?-|^\(.*\)$|\d-$")  # -5 and $-5; in accounts, (5) and 5-
_CODE = re.compile(r"(?!rs|rmb|usd|eur|gbp|cny|inr)[^\W\d]+[-#. ]*\d+")  # zone11, A-12
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[-,. ]+"
_DATE = re.compile(
    r"(?:\d{4}[-/年]\d\d?月?|\d{1,4}[-/.年]\d\d?[-/.月]\d{1,4}日?|\d{8}t\d+"
    rf"|\d\d?[-. ]+{_MONTH}\d{{2,4}}|{_MONTH}(?:\d\d?,? )?\d{{4}})(?:[ t]\d.*)?"
)
_PIECE = re.compile(r"(?:(\d{1,15}(?:\.\d+)?) ?)?([^\W\d]+)")
_MULTIPLES = {"千": 1e3, "万": 1e4, "亿": 1e8, "lakh": 1e5, "crore": 1e7}
_MULTIPLE = re.compile(rf"(\W?)({'|'.join(_MULTIPLES)})?(.*)")
_SAME_UNIT = {"平米": "m2", "平方米": "m2", "平": "m2", "元": ""}
_LOOK_ALIKES = str.maketrans("\N{MINUS SIGN}\N{RIGHT SINGLE QUOTATION MARK}", "-'")


def plain(cell: object) -> str:
    """Without case, outer spaces, or the differences between full-width and ordinary letters."""
    return " ".join(unicodedata.normalize("NFKC", str(cell)).casefold().split())


@lru_cache(maxsize=1 << 16)
def quantity(cell: str) -> tuple[str, str | None, float]:
    """(digits, unit, factor): "-7,300元/月" gives ("7,300", "元/月", -1). Words have no unit."""
    text = plain(cell).translate(_LOOK_ALIKES).removeprefix("'")
    if _DATE.fullmatch(text):
        return text, DATE, 1
    found = _QUANTITY.fullmatch(text)
    if not found or _CODE.fullmatch(text):
        return text, None, 1
    before, digits, after = found.groups()
    if not any(pattern.fullmatch(digits) for pattern in _DIGITS.values()):
        return text, None, 1
    unit = re.sub(r"[-+~<>()., ]|/-$|(?<=\w\w)s$", "", before + after)  # "10+ years" is in "year"
    factor = 0.01 if unit == "%" else 1
    return digits, unit, -factor if _MINUS.search(text) else factor


def unit(cell: str) -> str | None:
    """An empty string for a bare number, and None for words."""
    return quantity(cell)[1]


def base_unit(unit: str) -> tuple[str, float]:
    """万公里 is 10,000 公里: words for large numbers, and other spellings, make no new unit."""
    sign, multiple, rest = _MULTIPLE.split(unit, maxsplit=1)[1:4]
    return sign + _SAME_UNIT.get(rest, rest), _MULTIPLES.get(multiple, 1)


def number(cell: str, decimal: str) -> float | None:
    """The cell's value in its own unit, if it is a finite number with that decimal mark."""
    digits, unit, factor = quantity(cell)
    if unit in (None, DATE) or not _DIGITS[decimal].fullmatch(digits):
        return None
    value = factor * float(re.sub(rf"[^-+e\d{decimal}]", "", digits).replace(decimal, "."))
    return value if math.isfinite(value) else None


def is_number(cell: str) -> bool:
    """With no unit, or only a sign such as $ or %."""
    own = unit(cell)
    return own is not None and not any(map(str.isalpha, own))


def decimal_mark(cells: list[str]) -> str | None:
    """The mark that these cells prove, if they do: 1,5 proves the comma, and 1,500 nothing."""
    votes = sum((number(cell, ".") is None) - (number(cell, ",") is None) for cell in cells)
    return "," if votes > 0 else "." if votes < 0 else None


def pieces(cell: str) -> dict[str, float]:
    """The words and the quantities in a text: "3室 | 精装" has #室 = 3, 室 = 1, 精装 = 1."""
    found = {}
    for digits, word in _PIECE.findall(cell):
        found[word] = 1.0
        if digits:  # Chinese has no spaces: in 2005年建板楼, only 年 is the unit
            found[f"#{word if word.isascii() or len(word) < 3 else word[0]}"] = float(digits)
    return found
