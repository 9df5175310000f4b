import numpy as np
import pytest

from paddle_course.data.splits import split_rows


@pytest.mark.parametrize("count", [2, 3, 10, 506])
def test_without_copies_the_first_80_percent_of_a_permutation_train(count):
    order, cut = np.random.default_rng(7).permutation(count).tolist(), int(0.8 * count)
    for groups in (None, np.arange(count)[::-1]):
        assert [x.tolist() for x in split_rows(count, 7, groups)] == [order[:cut], order[cut:]]
    assert split_rows(count, None)[1].tolist() == list(range(cut, count))


@pytest.mark.parametrize("seed", [None, *range(10)])
def test_copies_stay_together_and_every_class_is_on_both_sides(seed):
    groups = np.random.default_rng(seed or 0).integers(120, size=300)
    classes = np.minimum(groups // 8, 2)
    train, test = split_rows(300, seed, groups, classes)
    assert sorted([*train, *test]) == list(range(300))
    assert not set(groups[train]) & set(groups[test])
    assert set(classes[train]) == set(classes[test]) == {0, 1, 2}
    assert abs(len(test) - 60) < 10


def test_a_single_group_trains():
    assert [x.tolist() for x in split_rows(3, None, ["a"] * 3)] == [[0, 1, 2], []]
    assert [x.tolist() for x in split_rows(3, None, classes=[0, 1, 1])] == [[0, 1], [2]]
    assert [len(x) for x in split_rows(0, 0)] == [0, 0]
