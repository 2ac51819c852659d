"""The array-level solvers."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mne.inverse_sparse._gamma_map import _gamma_map_opt
from numpy.testing import assert_allclose, assert_array_equal
from scipy.ndimage import gaussian_filter1d
from scipy.signal import butter, sosfiltfilt
from sklearn.decomposition import FactorAnalysis
from threadpoolctl import threadpool_info, threadpool_limits

from mne_bayes_inverse import solvers
from mne_bayes_inverse.solvers import Moments

seeds = st.integers(0, 10**6)


def problem(seed=0, m=60, n=200, n_times=300, d=1, active=(3, 50, 120)):
    rng = np.random.default_rng(seed)
    gain = rng.standard_normal((m, n * d))
    currents = rng.standard_normal((len(active), n_times))
    return gain, gain[:, d * np.array(active)] @ currents + rng.standard_normal((m, n_times))


@pytest.mark.parametrize("d", [1, 2, 3])
@pytest.mark.focal
def test_sources_are_found(method, d):
    gain, data = problem(d=d)
    cov = np.eye(60) if method == "champagne" else None
    solution = getattr(solvers, method)(gain, data, cov, n_orient=d)
    assert solution.converged
    assert_array_equal(solution.active, [3, 50, 120])


def test_solution_is_the_gaussian_posterior():
    gain, data = problem(d=3)
    solution = solvers.snc(1e-9 * gain, 1e3 * data, n_orient=3)
    lead, prior = solution.patterns.reshape(-1, 60).T, solution.variances.repeat(3)
    assert_allclose(lead, 1e-9 * gain.reshape(60, -1, 3)[:, solution.active].reshape(60, -1), 1e-6)
    weighted = np.linalg.solve(solution.noise_cov, lead).T
    posterior = np.linalg.inv(weighted @ lead + np.diag(1 / prior))
    assert_allclose(solution.filters.reshape(-1, 60), posterior @ weighted, 1e-6)
    assert_allclose(solution.posterior_cov[0], posterior[:3, :3], 1e-6)


def test_one_source_in_white_noise_has_the_closed_form_variance():
    gain, data = problem(active=[7])
    solution = solvers.champagne(gain[:, [7]], data, np.eye(60), sparsity=0, rescale=False)
    size = gain[:, 7] @ gain[:, 7]
    assert_allclose(solution.variances, (np.mean((gain[:, 7] @ data) ** 2) / size - 1) / size, 1e-2)


def test_maximum_likelihood_champagne_matches_mnes_gamma_map():
    gain, data = problem(m=30, n=20, active=(3, 10, 12))
    solution = solvers.champagne(gain, data, np.eye(30), sparsity=0, rescale=False)
    ours, theirs = np.zeros((2, 20, 300))
    ours[solution.active] = solution.filters[:, 0] @ data
    currents, active = _gamma_map_opt(data, gain, 1.0, update_mode=2)
    theirs[active] = currents
    assert np.linalg.norm(ours - theirs) < 2e-3 * np.linalg.norm(theirs)


@pytest.mark.parametrize("level", [0.01, 1, 100])
def test_champagne_fits_the_scale_of_its_covariance(level):
    solution = solvers.champagne(*problem(), level * np.eye(60))
    assert_allclose(np.diag(solution.noise_cov), 1, 0.05)
    assert_array_equal(solution.active, [3, 50, 120])


def test_champagne_ignores_what_its_covariance_does_not_span():
    gain, data = problem()
    cov = np.diag(np.arange(60) >= 10).astype(float)
    assert_array_equal(solvers.champagne(gain, data, cov).active, [3, 50, 120])


@given(seeds, st.integers(-20, 20), st.integers(-20, 20))
def test_units_and_sensor_order_change_nothing(seed, gain_power, data_power):
    gain, data = problem(seed)
    order = np.random.default_rng(seed).permutation(60)
    plain = solvers.snc(gain, data)
    changed = solvers.snc(10.0**gain_power * gain[order], 10.0**data_power * data[order])
    assert_array_equal(changed.active, plain.active)
    assert_allclose(10.0**gain_power * changed.filters, plain.filters[..., order], atol=1e-4)


def test_the_number_of_sources_has_no_cap():
    active = np.arange(0, 200, 5)
    gain, data = problem(m=150, active=active, n_times=2000)
    assert_array_equal(solvers.nlc(gain, data).active, active)


def test_locations_without_gain_are_skipped():
    gain, data = problem()
    gain[:, :3] = 0
    assert_array_equal(solvers.snc(gain, data).active, [3, 50, 120])


def test_the_best_source_comes_back_whatever_the_penalty():
    gain, data = problem(active=[7])
    for sparsity in (1, 1e6):
        solution = solvers.snc(gain, data, sparsity=sparsity)
        assert solution.significant and solution.active.tolist() == [7]


def test_noise_alone_gives_one_tentative_source():
    fits = [solvers.snc(*problem(seed, active=np.empty(0, int))) for seed in range(20)]
    assert all(fit.p_value > 0.05 and len(fit.active) == 1 for fit in fits)


def test_the_search_sees_every_location_of_any_gain():
    found = 0
    for seed in range(5):
        active = np.random.default_rng(seed).choice(7000, 3, replace=False)
        found += np.isin(active, solvers.snc(*problem(seed, n=7000, active=active)).active).sum()
    assert found >= 14


def test_the_published_nlc_learns_each_sensors_noise():
    gain, data = problem(n=20, n_times=3000, active=(3, 10))
    data[5] += 3 * np.random.default_rng(1).standard_normal(3000)
    solution = solvers.nlc(gain, data, noise_update="residual")
    assert_allclose(np.diag(solution.noise_cov), 1 + 9 * (np.arange(60) == 5), 0.15)
    assert set(solution.active[np.argsort(solution.variances)[-2:]]) == {3, 10}


def test_threads_change_neither_the_result_nor_the_limits():
    # As in a lead field, neighbours are alike: that leads the search off its coarse grid.
    rng, active = np.random.default_rng(0), [300, 3100, 5900]
    gain = 4 * gaussian_filter1d(rng.standard_normal((60, 7000)), 5)
    data = gain[:, active] @ rng.standard_normal((3, 300)) + rng.standard_normal((60, 300))
    with threadpool_limits(1):
        alone = solvers.snc(gain, data)
    near = np.abs(alone.active[:, None] - active) <= 2  # neighbours may share a source
    assert near.any(axis=0).all() and near.any(axis=1).all()
    with threadpool_limits(2), ThreadPoolExecutor(3) as pool:
        before = threadpool_info()
        for solution in pool.map(lambda _: solvers.snc(gain, data), range(6)):
            assert_allclose(solution.filters, alone.filters, atol=1e-12)
        assert threadpool_info() == before


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"gain": np.zeros((60, 5))}, "all zeros"),
        ({"gain": np.full((60, 5), np.nan)}, "gain holds NaN"),
        ({"gain": np.ones((6000, 1))}, "transposed"),
        ({"data": np.ones((59, 5))}, "one row per sensor"),
        ({"data": np.ones(60)}, "two dimensions"),
        ({"data": np.ones((60, 0))}, "no samples"),
        ({"data": np.zeros((60, 5))}, "all zeros"),
        ({"data": np.ones((60, 5), complex)}, "real numbers"),
        ({"noise_cov": -np.eye(60)}, "negative variances"),
        ({"noise_cov": np.tri(60)}, "symmetric"),
        ({"n_orient": 3}, "divide the gain's 200 columns"),
        ({"sparsity": -1}, "sparsity"),
        ({"max_iter": 0}, "max_iter"),
        ({"max_factors": 1.5}, "max_factors"),
        ({"noise_update": "paper"}, "noise_update"),
        ({"noise_update": "residual", "noise_cov": np.eye(60)}, "takes no noise_cov"),
    ],
)
def test_bad_arrays_are_named(change, message):
    with pytest.raises((TypeError, ValueError), match=message):
        solvers.snc(**dict(zip(("gain", "data"), problem(), strict=True)) | change)


@given(seeds, st.lists(st.integers(0, 500), max_size=5), st.booleans())
def test_moments_do_not_depend_on_the_blocks(seed, cuts, center):
    data = np.random.default_rng(seed).standard_normal((4, 500)) + 1e8 * center
    moments = Moments.from_blocks(np.split(data, sorted(cuts), axis=1), center=center)
    assert_allclose(moments.cov, np.cov(data, ddof=0) if center else data @ data.T / 500, atol=1e-7)
    assert moments.n_samples == 500


def test_moments_keep_a_bounded_sample():
    moments = Moments.from_blocks(np.ones((2, 700)) for _ in range(1000))
    assert sum(segment.shape[1] for segment in moments.segments) <= 2048


@pytest.mark.parametrize("band", [0.1, 0.3, 0.9])
def test_effective_samples_follow_the_bandwidth(band):
    noise = np.random.default_rng(0).standard_normal((100, 3000))
    moments = Moments.from_blocks([sosfiltfilt(butter(8, band, output="sos"), noise)])
    assert_allclose(moments.effective_samples(), band * 3000, 0.1)


def test_one_strong_slow_pattern_does_not_hide_the_other_samples():
    rng = np.random.default_rng(0)
    data = rng.standard_normal((50, 1000)) + rng.standard_normal((50, 1)) * np.linspace(-5, 5, 1000)
    assert Moments.from_blocks([data]).effective_samples() > 500


def factor_data(seed, n_times=2000):
    rng = np.random.default_rng(seed)
    noise = rng.uniform(0.5, 1.5, (50, 1)) * rng.standard_normal((50, n_times))
    return rng.standard_normal((50, 5)) @ rng.standard_normal((5, n_times)) + noise


@given(seeds)
def test_vbfa_keeps_the_true_factors_and_its_free_energy_never_falls(seed):
    result = solvers.vbfa(factor_data(seed), max_factors=20)
    assert result.converged
    assert result.factors.shape == (50, 5)
    assert np.all(np.diff(result.free_energy) > -1e-10)


def test_vbfa_agrees_with_scikit_learn_whatever_the_units():
    data, units = factor_data(0), np.logspace(-14, 0, 50)
    expected = FactorAnalysis(5, random_state=0).fit(data.T).get_covariance()
    cov = solvers.vbfa(units[:, None] * data, max_factors=20).cov / np.outer(units, units)
    assert np.linalg.norm(cov - expected) < 0.02 * np.linalg.norm(expected)
