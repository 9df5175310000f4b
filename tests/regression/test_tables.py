import gzip
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from paddle_course import CourseError
from paddle_course.data.tables import cells
from paddle_course.data.tables.reading import read_table

NAMES = ["面积", "rooms", "change", "price"]
FILE = Path("房价 2.CSV")


def numbers(seed=0, rows=12):
    random = np.random.default_rng(seed)
    columns = random.uniform([20, 1, -5, 900], [200, 7, 5, 2e6], (rows, 4)).round(2)
    columns[:, 1] = columns[:, 1].round()
    return columns


def read(text, encoding="utf-8"):
    FILE.write_bytes(text.encode(encoding))
    return read_table(FILE)


def matrix(table):
    return np.column_stack([column.numbers() for column in table.columns.values()])


@pytest.mark.parametrize("seed", range(120))
def test_any_mix_of_dialects_gives_the_same_numbers(seed):
    random = np.random.default_rng(seed)

    def pick(*choices):
        return choices[random.integers(len(choices))]

    expected = numbers(seed, pick(3, 12, 200))
    separator = pick(",", ", ", ";", "\t", " ", "   ", "|")
    marks = pick({}, {ord("."): ",", ord(","): "."}) if "," not in separator else {}
    group, quote = pick("", ","), pick("", '"')
    quote = '"' if group and "," in separator else quote
    rows = [[quote + f"{x:{group}.2f}".translate(marks) + quote for x in row] for row in expected]
    has_header = pick(True, False)
    end = pick("", separator)
    lines = [separator.join(row) + end for row in [NAMES] * has_header + rows]
    lines.insert(2, pick("", "", separator * 3))
    lines = pick([], ["Sales in 2026", ""], ["# exported"]) + lines + pick([], ["", ""])
    encoding = pick("utf-8", "utf-8-sig", "utf-16", "gb18030")
    table = read(pick("\n", "\r\n", "\r").join(lines), encoding)
    np.testing.assert_allclose(matrix(table), expected)
    assert table.has_header == has_header
    assert not has_header or list(table.columns) == NAMES


def test_spreadsheets_and_packed_files():
    frame = pd.DataFrame(numbers(), columns=NAMES)
    with pd.ExcelWriter("book.xlsx") as book:
        pd.DataFrame([["Read me"]]).to_excel(book, sheet_name="notes", index=False, header=False)
        frame.to_excel(book, sheet_name="data", index=False, startrow=3, startcol=2)
        book.sheets["data"]["A1"] = "Prices of 2026"
    Path("table.gz").write_bytes(gzip.compress(frame.to_csv(index=False).encode()))
    for file in ("book.xlsx", "table.gz"):
        table = read_table(file)
        assert list(table.columns)[-4:] == NAMES
        np.testing.assert_allclose(matrix(table)[:, -4:], numbers())


@pytest.mark.parametrize(
    "text",
    [
        "a,b,c\nm,m,kg\n1,2,3\n4,5,6\n",
        "a,b,c\n1,2,3\na,b,c\n4,5,6\n",
        "a,b,c\n1,2,3\n4,5,6\nTotal,7,9\n",
        "a,b,c\n1,2,3\n4,5,6\n\nSource: the census\n",
        "# a b c\n1 2 3\n4 5 6\n",
        "sep=;\na;b;c\n1;2;3\n4;5;6\n",
    ],
)
def test_rows_that_are_not_data(text):
    table = read(text)
    assert list(table.columns) == ["a", "b", "c"]
    assert matrix(table).tolist() == [[1, 2, 3], [4, 5, 6]]


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("$1,250.50", 1250.5),
        ("1 250 €", 1250),
        ("(3.5)", -3.5),
        ("\N{MINUS SIGN}2", -2),
        ("3.5-", -3.5),
        ("12%", 0.12),
        ("1.5E+3", 1500),
        ("12,34,567", 1234567),
        ("\N{FULLWIDTH DIGIT SEVEN}", 7),
        ("1,25", None),
        ("2026-01-05", None),
        ("3 rooms", 3),
        ("89.5㎡", 89.5),
        ("单价7,300元/平米", 7300),
        ("Rs.500/-", 500),
        ("-$5", -5),
        ("zone11", None),
        ("3室2厅", None),
        ("2100 - 2850", None),
    ],
)
def test_numbers_as_people_type_them(cell, value):
    assert cells.number(cell, ".") == value


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_accents(encoding):
    table = read("Größe;Ort;Preis\n1;Laë Sôsé-Siçlôrö;2\n3;Süd;4\n", encoding)
    assert list(table.columns) == ["Größe", "Ort", "Preis"]


def test_what_is_missing():
    table = read("a,b\n1,NA\n2,?\n3,\n4,n/a\n5,#DIV/0!\n6,inf\n7,8\n")
    assert np.isnan(table.columns["b"].numbers()).tolist() == [True] * 6 + [False]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("a,b\n", "no rows"),
        ("<html><body>Not found</body></html>", "this is HTML"),
        ("\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\1", "not a text file"),
        ("PK\x03\x04 cut", "not a spreadsheet"),
        ("a,a\n1,2\n", "two columns are called a"),
        ("a,b,c\n1,2,3\n4,5\n6,7,8\n9,1,2\n", "line 3: it has 2 cells"),
        ("a,b,c\n" + "1,2,3\n" * 500 + "4,5\n6,7,8\n", "line 502: it has 2 cells"),
        (("1," * 2001 + "1\n") * 3, "limit of 2,000 inputs"),
        ("a,b\n1,2\n3,4,5\n6,7\n8,9\n", "line 3: it has 3 cells"),
        ("1 2 3\n4 5\n6 7 8\n9 10 11\n", "line 2: it has 2 cells"),
        ("a,b\n" + "1,2\n" * 500 + "3,4,5\n", "line 502"),
        ("a b c\n" + "1 2 3\n" * 500 + "3 4\n1 2 3\n", "line 502"),
        ("a\tb\n1,250\t2\n3,500\t4\n", "decimal mark, or for thousands"),
        ("a;b\n72;250.000\n80;310.000\n", "decimal mark, or for thousands"),
    ],
)
def test_what_cannot_be_read_is_named(text, message):
    with pytest.raises(CourseError, match=message):
        matrix(read(text, "latin-1"))


@pytest.mark.parametrize(
    ("text", "last"),
    [
        ("quality,area\nGood,50\nAverage,60\nPoor,70\n", [50, 60, 70]),
        ("date,sales\n1 Jan 2020,1\n2 Jan 2020,2\n", [1, 2]),
        ('level\n"1,200"\n"2,500"\n', [1200, 2500]),
        ("land,2019,2020\nChad,5,7\nPeru,6,9\n", [7, 9]),
        ("1,,,,5\n1,2,3,4,6\n1,2,3,4,7\n", [5, 6, 7]),
        ("street,a,b\n#12 High St,,1\nLow St,2,3\n", [1, 3]),
        ("0,1,2\n1,2,5\n2,5,12\n", [2, 5, 12]),
        ("0,1,2\n71,2,300\n85,3,410\n80,1,350\n", [300, 410, 350]),
        ("暂无,1,7\n50,2,8\n暂无,2,9\n60,1,5\n70,1,6\n", [7, 8, 9, 5, 6]),
        ("面积,总价\n89平米,350万\n120平米,410万\n", [350, 410]),
        ("1stFlrSF,2ndFlrSF,y\n856,854,1\n1262,0,2\n", [1, 2]),
        ("x,y\n1,2\n2,4\n3,6\n6,12\n", [2, 4, 6, 12]),
        ("a,b,c\n72,three,1\n80,2,2\n90,2,3\n", [1, 2, 3]),
    ],
)
def test_no_row_of_data_is_taken_for_something_else(text, last):
    assert [*read(text).columns.values()][-1].numbers().tolist() == last


@pytest.mark.parametrize(
    ("word", "encoding"),
    [("北京", "gbk"), ("男", "gbk"), ("müller", "cp1252"), ("são josé", "cp1252")],
)
def test_one_word_shows_the_encoding(word, encoding):
    Path("table.csv").write_text("town,y\n" + "a b,1\n" * 20 + f"{word},2\n", encoding)
    assert read_table("table.csv").columns["town"].words[-1] == word


def test_an_encoding_can_be_named():
    Path("table.csv").write_text("площадь,цена\n1,2\n3,5\n", "cp1251")
    assert list(read_table("table.csv", "cp1251").columns) == ["площадь", "цена"]


def test_a_zip_is_called_a_zip():
    with zipfile.ZipFile("table.zip", "w") as archive:
        archive.writestr("table.csv", "a,b\n1,2\n")
    with pytest.raises(CourseError, match="is a zip archive"):
        read_table("table.zip")


def test_a_hidden_sheet_is_not_read():
    with pd.ExcelWriter("book.xlsx") as book:
        pd.DataFrame(numbers(1, 40)).to_excel(book, sheet_name="old", index=False)
        pd.DataFrame(numbers(), columns=NAMES).to_excel(book, sheet_name="new", index=False)
        book.sheets["old"].sheet_state = "hidden"
    np.testing.assert_allclose(matrix(read_table("book.xlsx")), numbers())


def test_carriage_returns_in_a_large_file():
    table = read(
        "区,x,y\r" + "".join(f"海淀区中关村南大街{'号' * 9},{k % 7},1\r" for k in range(20_000))
    )
    assert table.columns["x"].numbers().tolist() == [k % 7 for k in range(20_000)]


@pytest.mark.parametrize("label", ["", "All flats", "小计"])
@pytest.mark.parametrize(
    "kind", ["last", "first", "middle", "groups", "one cell", "averages", "signs", "units"]
)
def test_rows_of_sums(kind, label):
    data = numbers(rows=30)[:, [0, 1, 3]] - [[100, 3, 1e6]] * np.array(kind == "signs")
    total = data.sum(axis=0)
    rows = {
        "first": [total, *data],
        "middle": [*data[:20], data[:20].sum(axis=0), *data[20:]],
        "groups": [*(r for g in np.split(data, [7, 9, 10]) for r in [*g, g.sum(axis=0)]), total],
        "one cell": [*data, total * [np.nan, np.nan, 1]],
        "averages": [*data, total / [30, 30, 1]],
    }.get(kind, [*data, total])
    frame = pd.DataFrame(rows, columns=["area", "rooms", "price"]).round(2)
    frame.insert(0, "name", np.where(frame.price.isin(data[:, 2].round(2)), "flat", label))
    if kind == "units":
        frame["area"] = [f"{area}平米" for area in frame.area]
    np.testing.assert_allclose(matrix(read(frame.to_csv(index=False)))[:, 1:], data)


@pytest.mark.parametrize("seed", range(20))
def test_no_row_is_a_sum_by_chance(seed):
    rng = np.random.default_rng(seed)
    shape = rng.integers([10, 2], [300, 30])
    for data in (rng.poisson(0.3, shape), rng.integers(-3, 4, shape), rng.lognormal(0, 2, shape)):
        assert len(read(pd.DataFrame(data).add_prefix("x").to_csv(index=False))) == shape[0]


def column(*texts):
    return read_table({"x": list(texts)}).columns["x"]


@pytest.mark.parametrize(
    ("texts", "unit", "values"),
    [
        (["1248 CC", "998 cc", "null CC", "1500"], "cc", [1248, 998, np.nan, 1500]),
        (["7,300元/月", "900元/月"], "元/月", [7300, 900]),
        (["暂无数据"] * 9 + ["54.1", "60"], "", [np.nan] * 9 + [54.1, 60]),
        (["1 year", "10+ years", "2 years"], "year", [1, 10, 2]),
        (["350万", "420万", "3900000"], "万", [350, 420, np.nan]),
        (["1200", "2100 - 2850", "900", "34Perch"], "", [1200, np.nan, 900, np.nan]),
        (["5 kg", "7 kg", "1.2 lb", "2 lb"], None, None),
        (["k1", "k2", "k3"], None, None),
        (["A", "B", "C", "1"], None, None),
    ],
)
def test_a_column_is_what_most_of_its_cells_are(texts, unit, values):
    assert column(*texts).unit == unit
    if values:
        np.testing.assert_array_equal(column(*texts).numbers(), values)


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%d",
        "%Y/%m/%d %H:%M",
        "%d/%m/%Y",
        "%m/%d/%y",
        "%d.%m.%Y",
        "%d %b %Y",
        "%B %d, %Y",
        "%Y年%m月%d日",
        "%Y%m%dT000000",
    ],
)
@pytest.mark.parametrize("step", ["17D", "MS"])
def test_dates_are_time(form, step):
    days = pd.date_range("2019-01-01", periods=30, freq=step)
    years = column(*days.strftime(form)).numbers()
    np.testing.assert_allclose(years, days.year + (days.day_of_year - 1) / 365.25, atol=0.004)


@pytest.mark.parametrize("unit", ["万", "㎡", "室", "元", "平米", "年", "层"])
def test_a_gbk_table_whose_only_chinese_is_names_and_units(unit):
    table = read("面积,总价\n" + "".join(f"{k}.5{unit},{k}万\n" for k in range(60, 99)), "gbk")
    assert list(table.columns) == ["面积", "总价"]


def test_pages_that_were_appended_with_their_headers():
    frame = pd.DataFrame(numbers(rows=40), columns=NAMES)
    table = read("".join(frame[k : k + 10].to_csv() for k in range(0, 40, 10)))
    np.testing.assert_allclose(matrix(table)[:, 1:], frame)


def test_a_row_of_averages_is_left_out_but_an_average_grade_is_not():
    rows = "grade,x,y\ngood,1.5,20\npoor,7,31\ngood,2,17\npoor,3,90\n"
    assert len(read(rows + "平均,3.4,39.5\n")) == 4
    assert len(read(rows + "average,8,11\naverage,4,12\n")) == 6


@pytest.mark.parametrize("form", ["to_html", "to_json"])
def test_a_web_page_or_json_is_named(form):
    with pytest.raises(CourseError, match="this is HTML, XML or JSON"):
        read(getattr(pd.DataFrame(numbers(), columns=NAMES), form)())


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (["350万", "1.2亿", "980万", "4200000元"], [350, 12000, 980, 420]),
        (["3万公里", "6000公里", "1.5万公里", "2"], [3, 0.6, 1.5, 2]),
        (["₹ 4.5 Lakh", "₹ 1.1 Crore", "₹ 9 Lakh"], [4.5, 110, 9]),
        (["89平米", "70㎡", "120平方米", "55平米"], [89, 70, 120, 55]),
    ],
)
def test_multiples_of_one_unit_are_converted(written, expected):
    np.testing.assert_allclose(read_table({"x": written}).columns["x"].numbers(), expected)
