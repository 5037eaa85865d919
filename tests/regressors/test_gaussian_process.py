import functools
import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import rrl
from references import blocks_examples, dense_gp, random_multigraph, shuffled
from rrl import Graph, InputError, NumericalError
from rrl.kernels import Gaussian, Matching, WalkKernel
from rrl.kernels.catalog import covariance
from rrl.regressors import GaussianProcess
from rrl.regressors.gaussian_process import inverse, regressor
from rrl.regressors.gaussian_process.cholesky import Cholesky
from rrl.regressors.gaussian_process.evidence import TunedGaussianProcess
from rrl.regressors.table import Table

KERNEL = Gaussian(WalkKernel(exp=1), rbf=1e-3)


def dense(xs, targets, queries, noise, kernel=KERNEL):
    return dense_gp(kernel(xs), kernel(queries, xs), kernel.diag(queries), targets, noise)


@pytest.fixture(params=["inverse", "cholesky"])
def either_solver(request, monkeypatch):
    if request.param == "cholesky":
        monkeypatch.setattr(inverse, "RESIDUAL_TOLERANCE", -1)


@pytest.mark.parametrize(("noise", "tolerance"), [(1e-2, 1e-6), (1e-8, 1e-3)])
def test_two_thousand_updates_match_a_dense_solution(rng, noise, tolerance):
    xs, targets = blocks_examples(rng, 2100)
    gp = GaussianProcess(KERNEL, noise)
    for x, target in zip(xs[:2000], targets, strict=False):
        gp.update([x], [target])
    mean, std, _ = dense(xs[:2000], targets[:2000], xs[1900:], noise)
    assert_allclose(gp.predict(xs[1900:], return_std=True), (mean, std), atol=tolerance, rtol=0)
    assert isinstance(gp._solver, Cholesky) == (noise < 1e-6)


@pytest.mark.usefixtures("either_solver")
def test_adding_merging_and_removing(rng):
    pool = list(dict.fromkeys(blocks_examples(rng, 70, (3, 6))[0]))
    gp, kept = GaussianProcess(KERNEL, 1e-2), []
    for _ in range(8):
        batch = [(pool[i], rng.normal()) for i in rng.integers(len(pool), size=rng.integers(5, 70))]
        gp.update([shuffled(x, rng) for x, _ in batch], [target for _, target in batch])
        kept += batch
        gone = [kept[i][0] for i in rng.integers(len(kept), size=2)]
        gp.remove(gone)
        kept = [(x, target) for x, target in kept if x not in gone]

        xs, targets = zip(*kept, strict=True)
        mean, std, evidence = dense(xs, np.array(targets), pool, 1e-2)
        assert len(gp) == len(set(xs))
        assert_allclose(gp.predict(pool, return_std=True), (mean, std), atol=1e-8)
        assert_allclose(gp.log_marginal_likelihood(), evidence, rtol=1e-9)
    gp.remove(xs)
    assert_array_equal(gp.predict(pool[:2], return_std=True), [[0, 0], [1, 1]])


def test_drifted_inverse_is_recomputed(rng):
    xs, targets = blocks_examples(rng, 120)
    gp = GaussianProcess(KERNEL)
    gp.update(xs[:80], targets[:80])
    gp._solver._buffer[5, 2] += 1e-3
    gp.update(xs[80:], targets[80:])
    mean, std, evidence = dense(xs, targets, xs, 1e-2)
    assert isinstance(gp._solver, inverse.Inverse)
    assert_allclose(gp.predict(xs, return_std=True), (mean, std), atol=1e-9)
    assert_allclose(gp.log_marginal_likelihood(), evidence)


def test_any_kernel_and_graphs_with_many_walks(rng):
    xs, kernel = [random_multigraph(rng) for _ in range(25)], WalkKernel(exp=0.05)
    gp, targets = GaussianProcess(kernel, 0.1), rng.normal(size=20)
    gp.update(xs[:20], targets)
    assert_allclose(gp.predict(xs, True), dense(xs[:20], targets, xs, 0.1, kernel)[:2], atol=1e-7)


@pytest.mark.usefixtures("either_solver")
def test_one_example_a_thousand_times(rng):
    gp, x = GaussianProcess(KERNEL, 1e-6), Graph("a")
    gp.update([x] * 1000, np.zeros(1000))
    assert len(gp) == 1
    assert_allclose(gp.predict([x], True), [[0], [math.sqrt(1e-9)]], rtol=1e-4)


def test_refused_batches_change_nothing():
    gp, x, wild = GaussianProcess(WalkKernel(exp=900)), Graph("a"), Graph("a", [(0, 0, "e")])
    gp.update([x], [1.0])
    before = gp.predict([x], True)
    for xs, targets in [([x, x], [1, math.nan]), ([x], [math.inf]), ([x], []), ([x, wild], [2, 2])]:
        with pytest.raises(ValueError, match=r"target|exp"):
            gp.update(xs, targets)
    with pytest.raises(InputError, match="not stored"):
        gp.remove([x, Graph("b")])
    assert_array_equal(gp.predict([x], True), before)


def test_hopeless_noise_is_named(rng):
    gp = GaussianProcess(Gaussian(WalkKernel(), 1e-12), noise=1e-20)
    with pytest.raises(NumericalError, match="raise noise"):
        gp.update(*blocks_examples(rng, 200))


def test_limit_on_examples(rng, monkeypatch):
    monkeypatch.setattr(regressor, "MAX_EXAMPLES", 10)
    gp = GaussianProcess(KERNEL)
    with pytest.raises(InputError, match="budget"):
        gp.update(*blocks_examples(rng, 30))
    assert len(gp) == 0


def test_influences_add_up_to_the_prediction(rng):
    xs, targets = blocks_examples(rng, 40)
    gp = GaussianProcess(KERNEL)
    gp.update(xs[1:], targets[1:])
    assert_allclose(sum(t * weight for _, t, weight in gp.influences(xs[0])), gp.predict(xs[:1]))


def test_variance_filter_passes_over_what_is_known(rng):
    xs, targets = blocks_examples(rng, 300)
    gp, expected = GaussianProcess(KERNEL, min_std=0.1), GaussianProcess(KERNEL)
    gp.update(xs, targets)
    stored = set()
    for x, target in zip(xs, targets, strict=True):
        if x in stored or expected.predict([x], True)[1] >= 0.1:
            stored.add(x)
            expected.update([x], [target])
    assert len(gp) == len(stored) < len(set(xs)) / 2
    assert_allclose(gp.predict(xs), expected.predict(xs), atol=1e-9)


@pytest.mark.usefixtures("either_solver")
def test_budget_drops_the_example_that_matters_least(rng):
    xs = list(dict.fromkeys(blocks_examples(rng, 30)[0]))
    targets = rng.normal(size=len(xs))
    gp = GaussianProcess(KERNEL, budget=len(xs) - 1)
    gp.update(xs, targets)
    precision = np.linalg.inv(KERNEL(xs) + 1e-2 * np.eye(len(xs)))
    least = np.argmin((precision @ targets) ** 2 / precision.diagonal())
    kept = xs[:least] + xs[least + 1 :]
    assert_allclose(gp.predict(xs), dense(kept, np.delete(targets, least), xs, 1e-2)[0], atol=1e-8)


def test_tuning_finds_the_noise_and_stays_exact(rng):
    xs, _ = blocks_examples(rng, 300, (3, 5))
    smooth = KERNEL(xs, xs[:5]) @ rng.normal(size=5)
    targets = smooth + rng.normal(0, 0.1, 300)
    family = functools.partial(covariance, "walk", options={})
    gp = TunedGaussianProcess(family, {"exp": 10.0, "rbf": 10.0, "noise": 1.0})
    gp.update(xs, targets)
    exp, rbf, noise = gp.parameters.values()
    assert 0.005 < noise < 0.02
    assert np.std(gp.predict(xs) - smooth) < 0.05
    assert_allclose(gp.predict(xs), dense(xs, targets, xs, noise, family(exp, rbf))[0], atol=1e-6)


def test_table_is_the_process_on_the_matching_kernel(rng):
    xs, _ = blocks_examples(rng, 80, 3)
    table, gp, targets = Table(), GaussianProcess(Matching(), 1e-9), rng.normal(size=40)
    table.update(xs[:40], targets)
    gp.update(xs[:40], targets)
    assert_allclose(table.predict(xs), gp.predict(xs), atol=1e-7)


@pytest.mark.usefixtures("either_solver")
@pytest.mark.parametrize("standardize", [False, True])
def test_new_targets_equal_a_process_that_had_them_all_along(rng, standardize):
    xs, old = blocks_examples(rng, 90, (3, 4))
    gp, again = (GaussianProcess(KERNEL, standardize=standardize) for _ in range(2))
    gp.update(xs[:80], old[:80])
    means = rng.normal(size=len(gp))
    again.update(xs[:80], [means[gp.keys.index(gp.key(x))] for x in xs[:80]])
    assert_allclose(gp.predictor(xs)(means), again.predict(xs), atol=1e-7)
    gp.retarget(means, np.zeros(len(gp)))
    assert_allclose(gp.predict(xs, True), again.predict(xs, True), atol=1e-7)


def test_standardized_process_is_a_plain_one_on_standardized_targets(rng):
    xs = list({KERNEL.key(x): x for x in blocks_examples(rng, 40)[0]}.values())
    targets = 500 + 30 * rng.normal(size=len(xs) - 5)
    gp, centre, scale = GaussianProcess(KERNEL, standardize=True), targets.mean(), targets.std()
    gp.update(xs[5:], targets)
    mean, std, evidence = dense(xs[5:], (targets - centre) / scale, xs, 1e-2)
    assert_allclose(gp.predict(xs, True), (centre + scale * mean, scale * std), atol=1e-5)
    assert gp.log_marginal_likelihood() == pytest.approx(evidence - len(gp) * math.log(scale))
    total = sum(target * weight for _, target, weight in gp.influences(xs[0]))
    assert total == pytest.approx(gp.predict(xs[:1])[0])


@pytest.mark.parametrize(("drop", "kept"), [("mean", "ac"), ("variance", "ab")])
def test_budget_keeps_outliers_or_what_was_seen_most(drop, kept):
    gp = GaussianProcess(Matching(), budget=2, drop=drop)
    gp.update(list("aabbc"), [1, 1, 0, 0, 9])
    assert gp.stored == list(kept)


@pytest.mark.usefixtures("either_solver")
def test_a_budget_by_variance_drops_what_a_dense_inverse_would(rng):
    pool = list(dict.fromkeys(blocks_examples(rng, 60, (3, 6))[0]))
    gp, kept, passed = GaussianProcess(KERNEL, budget=8, drop="variance"), {}, 0
    for i in rng.integers(len(pool), size=120):
        gp.update([x := pool[i]], [i])
        kept[x] = kept.get(x, 0) + 1
        if len(kept) > 8:
            counts = np.array(list(kept.values()))
            precision = np.linalg.inv(KERNEL(list(kept)) + np.diag(gp.noise / counts))
            del kept[list(kept)[(precision.diagonal() / counts).argmax()]]
            passed += x not in kept
        assert gp.stored == list(kept)
    assert 10 < passed < 100
    targets = [pool.index(x) for x, count in kept.items() for _ in range(count)]
    assert_allclose(
        gp.predict(pool), dense([pool[t] for t in targets], np.array(targets), pool, gp.noise)[0]
    )


@pytest.mark.parametrize("budget", [12, None])
@pytest.mark.parametrize("options", [{}, {"max_length": 2, "normalize": True}, {"colouring": 1}])
def test_kept_covariances_are_those_of_a_new_process(options, budget, rng):
    def graph():
        edges = [(u, u + 1, "e") for u in range(4) if rng.random() < 0.7]
        return rrl.Graph(rng.choice(list("abc"), 5).tolist(), edges)

    kernel, moves = covariance("walk", 1.0, 0.1, options), [graph() for _ in range(30)]
    gp = GaussianProcess(kernel, budget=budget)
    for _ in range(8):
        for _ in range(2):
            gp.update([graph(), graph()], rng.random(2))
            (anew := GaussianProcess(kernel, budget=budget)).set_state(gp.get_state())
            for batch in (moves[:1], moves[5:9], [moves[0], graph()]):
                assert_array_equal(gp.predict(batch), anew.predict(batch))
        moves = [*moves[3:], graph(), graph()]
        expected, values = anew.predict(moves), gp.predictor(moves)(gp.targets)
        assert_array_equal(values, anew.predictor(moves)(gp.targets))
        assert np.allclose(values, expected)
        assert_array_equal(gp.predict(moves), expected)


def test_a_predictor_lasts_while_others_are_made(rng):
    graphs = [rrl.Graph(["a"] * size) for size in range(1, 13)]
    gp = GaussianProcess(covariance("walk", 1.0, 0.1, {}))
    gp.update(graphs[::3], rng.random(4))
    batches = [graphs[:4], graphs[4:8], graphs[5:7], graphs[8:], graphs[2:6]]
    expected = list(map(gp.predict, batches))
    for predict, values in zip(list(map(gp.predictor, batches)), expected, strict=True):
        assert_allclose(predict(gp.targets), values)
