"""Rows of sums, which a spreadsheet has among its data. They are known by their numbers."""

import numpy as np

WINDOW = 5000  # rows in one group, at most


def rows_of_sums(columns: list[np.ndarray]) -> np.ndarray:
    """[N] bool: subtotals of the rows above them, and totals of all the other rows."""
    is_sum = np.zeros(len(columns[0]), bool)
    # Where signs are mixed, a running sum often passes a row's own value by chance.
    amounts = [x for x in columns if not (x < 0).any()]
    start = 0
    while amounts and start < len(is_sum):
        group = np.column_stack([x[start : start + WINDOW] for x in amounts])
        terms = np.cumsum(group > 0, axis=0) - 1 + 6 * (start > 0)  # one subtotal makes more likely
        found = np.flatnonzero(_adds_up(group, np.nancumsum(group, axis=0) - group, terms))
        if not len(found):
            break
        start += found[0] + 1
        is_sum[start - 1] = True

    # A total of all the other rows is the largest, or with mixed signs, the first or the last.
    columns, rows = amounts or columns, np.flatnonzero(~is_sum)
    columns = [x[rows] for x in columns] if start else columns
    filled = [np.nan_to_num(x) if np.isnan(x.sum()) else x for x in columns]
    places = np.unique([0, len(rows) - 1, *(x.argmax() for x in filled if amounts)])
    own = np.column_stack([x[places] for x in columns])
    terms = np.minimum([np.count_nonzero(x[:WINDOW]) - 1 for x in filled], 10 if amounts else 6)
    is_sum[rows[places]] = _adds_up(own, [x.sum() for x in filled] - own, terms)
    return is_sum


def _adds_up(rows: np.ndarray, sums: np.ndarray, terms: np.ndarray) -> np.ndarray:
    """Whether each of `rows` [R,K] equals `sums` of so many `terms`, beyond chance and rounding."""
    is_equal = np.isclose(rows, sums, rtol=1e-3, atol=0) & (rows != 0)
    mostly = 2 * is_equal.sum(axis=1) > (np.abs(rows) > 0).sum(axis=1)
    evidence = is_equal * (terms - 1)
    # One long and exact sum is enough, since the row's other cells may be averages.
    is_certain = (evidence >= 9) & np.isclose(rows, sums, rtol=1e-6, atol=0)
    return (mostly & (evidence.sum(axis=1) >= 5)) | is_certain.any(axis=1)
