"""The mathematics of MEM: its dual, its geometry and its wavelets."""

from dataclasses import replace

import numpy as np
import pytest
import pywt
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, sparse
from scipy.sparse.csgraph import dijkstra
from scipy.special import logit

from mne_bayes_inverse import solvers
from mne_bayes_inverse.solvers._common.geometry import as_geometry
from mne_bayes_inverse.solvers._mem.wavelets import choose_bands

seeds = st.integers(0, 2**32 - 1)


def random_law(rng, m=12, sizes=(3, 1, 5, 2, 4)):
    n = sum(sizes)
    return solvers.Law(
        parcels=np.repeat(np.arange(len(sizes)), sizes),
        activation=rng.uniform(0.01, 0.9, len(sizes)),
        factors=sparse.eye_array(n, format="csr"),
        starts=np.r_[0, np.cumsum(sizes)],
        operator=np.eye(m),
        fields=rng.standard_normal((m, n)) * rng.lognormal(size=n),
        noise_cov=np.eye(m),
        significant=True,
    )


def minimum_norm(law, weights, y):
    weighted = law.fields * weights[law.parcels]
    return weighted.T @ np.linalg.solve(weighted @ law.fields.T + np.eye(len(y)), y)


@given(seeds, st.sampled_from([0.01, 1, 30]))
def test_the_estimate_is_the_minimum_norm_that_its_own_probabilities_weigh(seed, size):
    rng = np.random.default_rng(seed)
    law, y = random_law(rng), size * rng.standard_normal(12)
    posterior = law.solve(np.c_[y, -y, 0 * y])
    currents, probabilities = posterior.amplitudes.T, posterior.probabilities[:, 0]
    assert_allclose(currents[0], minimum_norm(law, probabilities, y), atol=1e-3 * size)
    assert np.all(probabilities >= law.activation - 1e-12)
    assert_allclose(currents[1], -currents[0])
    assert not currents[2].any() and posterior.entropy_drop[2] == pytest.approx(0)


@given(seeds)
def test_the_entropy_drop_is_the_optimum_of_the_dual(seed):
    rng = np.random.default_rng(seed)
    law, y = random_law(rng), 3 * rng.standard_normal(12)

    def dual(x):
        energies = np.bincount(law.parcels, (law.fields.T @ x) ** 2) / 2
        free = np.log1p(-law.activation) + np.logaddexp(0, logit(law.activation) + energies)
        return x @ x / 2 - x @ y + free.sum()

    best = optimize.minimize(dual, np.zeros(12)).fun
    assert law.solve(y[:, None]).entropy_drop == pytest.approx(-best, rel=1e-6)


@pytest.mark.parametrize("activation", [0.0, 1.0])
def test_certain_parcels_give_nothing_or_the_minimum_norm(activation):
    rng = np.random.default_rng(0)
    law, y = replace(random_law(rng), activation=np.full(5, activation)), rng.normal(size=(12, 3))
    assert_allclose(law.currents(y), minimum_norm(law, law.activation, y), atol=1e-5)


@given(seeds, st.floats(0, 3))
def test_distances_and_regions_are_those_of_dijkstra(seed, radius):
    rng = np.random.default_rng(seed)
    geometry = as_geometry(sparse.random_array((40, 40), density=0.06, random_state=rng), 40)
    expected, rows = dijkstra(geometry.edges), geometry.within(np.arange(40), radius)
    assert rows.nnz == np.sum(expected <= radius)
    assert_allclose(rows.toarray(), np.where(expected <= radius, expected, 0))
    scores = rng.random(40)
    owners = geometry.grow(scores, radius)
    assert np.all(expected[owners, np.arange(40)] <= radius) and np.all(scores[owners] >= scores)


@given(seeds, st.integers(0, 100))
def test_wavelet_bands_add_up_to_the_signal_wherever_it_is_cut(seed, first):
    signal, total = np.random.default_rng(seed).standard_normal(1000), 0
    for band in choose_bands(70, 100.0, None, None):
        rows, start = band.touching(first, 50)[0], 400 + first - band.margin
        assert_allclose((rows @ rows.T).toarray(), np.eye(rows.shape[0]), atol=1e-10)
        total += (rows.T @ (rows @ signal[start:][: rows.shape[1]]))[band.margin :][:50]
    assert_allclose(total, signal[400 + first :][:50], atol=1e-10)
    assert_allclose(choose_bands(70, 100.0, 30, 40)[0].shape, pywt.Wavelet("db4").rec_hi)


@pytest.fixture
def strip():
    """Forty contacts over 200 locations in a row, 2 mm apart, of which 21 are active."""
    rng = np.random.default_rng(0)
    gain = 1 / (1 + (np.linspace(0, 200, 40)[:, None] - np.arange(200)) ** 2 / 30)
    currents = np.outer(np.abs(np.arange(200) - 70) <= 10, np.hanning(30))
    data = gain @ currents + 0.2 * rng.standard_normal((40, 30))
    return gain, data, sparse.diags_array([np.full(199, 2.0)], offsets=[1]), currents


def test_mem_on_arrays_finds_the_extent_in_any_units(strip):
    gain, data, edges, truth = strip
    currents = solvers.mem(gain, data, edges, np.eye(40)).currents(data)
    assert_array_equal(currents[:, 15] > 0.4, truth[:, 15] > 0.4)
    other = solvers.mem(1e-8 * gain, 1e3 * data, edges, 1e-20 * np.eye(40)).currents(1e3 * data)
    assert_allclose(other, 1e11 * currents, atol=1e8)


@pytest.mark.parametrize("method", ["reparcel", "refit"])
def test_the_level_of_the_prior_counts(strip, method):
    low, usual, default, high = (
        solvers.mem(*strip[:3], np.eye(40), method=method, prior=prior).activation
        for prior in (np.full(200, 0.001), np.full(200, 0.05), None, np.full(200, 0.8))
    )
    assert_allclose(usual, default, rtol=1e-3)
    assert low.max() < 0.1 < usual.max() < 0.9 < high.max()


def test_the_classic_recipe_finds_its_peak_anywhere_in_long_data(strip):
    gain, burst, edges, _ = strip
    data = np.c_[burst, 0.2 * np.random.default_rng(1).standard_normal((40, 3000))]
    early, central = (
        solvers.mem(gain, each, edges, np.eye(40), method="classic").currents(burst)
        for each in (data, np.roll(data, 1500, axis=1))
    )
    assert_allclose(early, central, atol=0.02 * central.max())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"edges": np.eye(200)}, "edges must be a SciPy sparse array"),
        ({"edges": sparse.eye_array(5)}, "each of the 200 locations"),
        ({"edges": -sparse.eye_array(200)}, "not negative"),
        ({"method": "best"}, "method must be one of"),
        ({"method": "reparcel", "parcels": np.zeros(200)}, "draws its own parcels"),
        ({"parcels": np.full(200, 0.5)}, "whole numbers"),
        ({"parcels": np.full(200, -1)}, "hold no location"),
        ({"prior": np.zeros(200)}, "zero at every location"),
        ({"prior": np.full(200, 2)}, r"prior must lie in \[0, 1\]"),
        ({"smoothing": 1e3}, "smoothing must be a finite number"),
        ({"modes": np.ones(3)}, "modes must be"),
    ],
)
def test_bad_arguments_are_named(strip, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        solvers.mem(*strip[:2], **{"edges": strip[2], "noise_cov": np.eye(40)} | options)


@given(seeds, st.sampled_from([0.01, 1, 30]))
def test_compression_drops_only_what_the_sensors_miss(seed, size):
    rng = np.random.default_rng(seed)
    law, y = random_law(rng, m=4, sizes=(9, 1, 7)), size * rng.standard_normal((4, 3))
    small = law._compressed()
    assert np.diff(small.starts).max() <= 4
    assert_allclose(small.currents(y), law.currents(y), atol=0.02 * size)
    assert_allclose(small.solve(y).probabilities, law.solve(y).probabilities, atol=0.01)
