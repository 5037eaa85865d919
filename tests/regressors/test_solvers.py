"""The lasso, the ridge solve and the removal of equal columns, on arrays to check by eye."""

import numpy as np
import pytest

from rrl.regressors.lasso import lasso
from rrl.regressors.ridge import Ridge, distinct_columns


def solved(curvature, gradient, start, penalties, tolerance=1e-12, sweeps=500):
    arrays = [np.array(x, float) for x in (curvature, gradient, start, penalties)]
    return lasso(*arrays, np.full(len(start), tolerance), sweeps)


def test_the_lasso_shrinks_independent_weights_and_drops_the_weak():
    weights = solved(np.diag([1, 2, 1]), [3, -5, 0.25], [0, 0, 0.5], [1, 1, 1])
    assert weights.tolist() == [2, -2, 0]


def test_the_lasso_shares_a_gradient_between_related_weights():
    problem = [[2, 1], [1, 2]], [4, 4], [0, 0], [1, 1]
    assert solved(*problem) == pytest.approx([1, 1])
    assert solved(*problem, sweeps=1).tolist() == [1.5, 0.75]
    assert solved(*problem, tolerance=2.0).tolist() == [1.5, 0.75]


def test_ridge_solves_and_inverts():
    ridge = Ridge(np.ones((2, 2)), np.array([1.0, 2.0]))
    assert ridge.solve(np.array([4.0, 7.0])) == pytest.approx([1, 2])
    assert ridge.root().T @ ridge.root() == pytest.approx(np.array([[3, -1], [-1, 2]]) / 5)
    assert Ridge(np.eye(1), 3.0).solve(np.array([8.0])) == pytest.approx([2])


COLUMNS = np.array([[1.0, 1, -2, 0, 1, 0], [2, 2, -4, 1, 2.01, 0]])


def test_the_first_of_equal_columns_stands_for_them():
    assert distinct_columns(COLUMNS, [2, 1, 0, 4]) == {2: [2], 1: [1, 0], 4: [4]}


def test_near_multiples_can_count_as_equal():
    assert distinct_columns(COLUMNS, range(6), 0.999) == {0: [0, 1, 2, 4], 3: [3], 5: [5]}
