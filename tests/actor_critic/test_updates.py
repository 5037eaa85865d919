"""The two pieces of an update that have an exact answer."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax
from scipy.stats import entropy, qmc

from rrl.agents.actor_critic.sampling import draw
from rrl.regressors.lasso import lasso


@pytest.mark.parametrize("size", [1, 12])
@pytest.mark.parametrize("penalty", [0, 0.7, 100])
def test_lasso_meets_its_optimality_conditions(size, penalty, rng):
    for _ in range(10):
        design = rng.standard_normal((40, size)) + rng.standard_normal((40, 1))  # correlated
        curvature, penalties = design.T @ design / 40, penalty * rng.uniform(0.5, 1.5, size)
        gradient, start = rng.standard_normal((2, size))
        given = start.copy()
        weights = lasso(curvature, gradient, start, penalties, np.full(size, 1e-6), 500)
        slope, used = gradient - curvature @ (weights - given), weights != 0
        assert_allclose(slope[used], (penalties * np.sign(weights))[used], atol=1e-2)
        assert (np.abs(slope[~used]) <= penalties[~used] + 1e-2).all()
        assert (start == given).all()


@pytest.mark.parametrize(
    "scores",
    [[0.0], [0, 0], [1, -1, 0.5, 0, 2, -3], [0, 3.5, 0.5], [900, 901, -900]],
    ids=["alone", "tied", "spread", "nearly sure", "huge"],
)
def test_draw_follows_the_softmax_and_its_contrast_is_unbiased(scores):
    scores = np.array(scores, float)
    chances, count = softmax(scores), 2**13
    counts, contrasts = np.zeros(len(scores)), np.zeros((len(scores), len(scores)))
    for uniforms in qmc.Sobol(5, seed=0).random(count):
        positions, weights, reported = draw(scores, uniforms)
        counts[positions[0]] += 1
        if len(positions) > 1:  # an action alone stands for a contrast of 0
            np.add.at(contrasts[positions[0]], positions, weights)
    assert_allclose(counts / count, chances, atol=2e-3)
    # Row a is the chance of a, times the gradient of its logarithm.
    assert_allclose(contrasts / count, np.diag(chances) - np.outer(chances, chances), atol=2e-3)
    assert reported == pytest.approx(entropy(chances))
