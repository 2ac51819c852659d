"""Each Cython kernel against a short NumPy version of its equations."""

import _thread
import signal
import threading

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from mne_bayes_inverse._core import active_set
from mne_bayes_inverse._core.champagne import (
    Model,
    gram_matrices,
    iterate,
    place,
    statistics,
    whitener_of,
)
from mne_bayes_inverse._core.vbfa import FactorPosterior
from mne_bayes_inverse.solvers._champagne.segments import Segment

seeds, orientations = st.integers(0, 10**6), st.integers(1, 3)
F = np.asfortranarray


def problem(seed, d, m=12, n=30, rank=12):
    rng = np.random.default_rng(seed)
    gain = F(rng.standard_normal((m, n * d)))
    data = 2 * gain[:, :4] @ rng.standard_normal((4, 50)) + rng.standard_normal((m, 50))
    root = np.linalg.cholesky(data @ data.T / 50) if rank == m else data[:, :rank]
    return gain, F(root), rng.uniform(0.1, 1, n), F(np.diag(rng.uniform(0.5, 2, m)))


def oracle(gain, root, variances, noise):
    d = gain.shape[1] // len(variances)
    sigma = gain * variances.repeat(d) @ gain.T + noise
    filters = np.linalg.solve(sigma, gain)
    z = np.sum(gain * filters, axis=0).reshape(-1, d).sum(axis=1)
    q = np.sum((root.T @ filters) ** 2, axis=0).reshape(-1, d).sum(axis=1)
    return z, q, np.linalg.slogdet(sigma)[1] + np.sum(root * np.linalg.solve(sigma, root))


@given(seeds, orientations, st.sampled_from([1, 5, 12]), st.sampled_from([np.float32, np.float64]))
def test_statistics_and_cost_match_their_definitions(seed, d, rank, dtype):
    gain, root, variances, noise = problem(seed, d, n=500, rank=rank)
    model = Model(root, noise)
    place(model, gain.astype(dtype), variances)
    z, q, cost = oracle(gain, root, variances, noise)
    rtol = 1e4 * np.finfo(dtype).eps
    assert_allclose(statistics(model, gain.astype(dtype), d), [z, q], rtol, rtol * q.max())
    assert_allclose(model.cost, cost, rtol)


@given(seeds, orientations, st.sampled_from([0.5, 1.0]))
def test_a_pass_multiplies_by_a_power_of_q_over_z(seed, d, power):
    gain, root, variances, noise = problem(seed, d)
    z, q, _ = oracle(gain, root, variances, noise)
    expected = variances * (q / z) ** power
    iterate(Model(root, noise), gain, variances, 1, power)
    assert_allclose(variances, expected, 1e-9)


@given(seeds, orientations)
def test_convex_bound_never_raises_the_cost(seed, d):
    gain, root, variances, noise = problem(seed, d)
    model = Model(root, 0 * noise, F(noise[..., None]), np.ones(1), np.ones(len(noise)))
    costs = iterate(model, gain, variances, 40, 0.5)
    assert np.all(np.diff(costs) < 1e-9) and costs[-1] < costs[0]


def optimize(gain, roots, noise, variances, penalty):
    """The active set's steps, on segments of one sample each that start from the same variances."""
    n, count = variances.shape
    prior = variances[:, 0].repeat(gain.shape[1] // n)
    filters = np.linalg.solve(gain * prior @ gain.T + noise, gain).T
    z = F(np.dstack([filters @ gain] * count))
    q = F(np.dstack([filters @ root @ root.T @ filters.T for root in roots]))
    penalties, none = np.full(n, float(penalty)), np.zeros((n, count))
    return active_set.optimize(
        z, q, variances, penalties, np.ones(count), none, none[0], 1e-4, 999, 999
    )


@given(seeds, orientations)
def test_exact_moves_reach_the_optimality_conditions(seed, d):
    gain, root, variances, noise = problem(seed, d)
    before = oracle(gain, root, variances, noise)[2]
    assert optimize(gain, [root], noise, variances[:, None], 0)
    z, q, after = oracle(gain, root, variances, noise)
    assert after < before
    assert_allclose(q[variances > 0], z[variances > 0], 2e-3)
    assert np.all(q < 1.002 * z)


@given(seeds, orientations)
def test_every_source_kept_gains_more_than_its_penalty(seed, d):
    gain, root, _, noise = problem(seed, d)
    variances = np.zeros(30)
    optimize(gain, [root], noise, variances[:, None], 1)
    cost = oracle(gain, root, variances, noise)[2]
    assert variances.any()
    for i in np.flatnonzero(variances):
        assert oracle(gain, root, variances * (np.arange(30) != i), noise)[2] > cost + 1


@given(seeds, orientations)
def test_segments_share_a_penalty_and_keep_their_own_variances(seed, d):
    gain, root, _, noise = problem(seed, d)
    alone, together = np.zeros((30, 1)), np.zeros((30, 3))
    optimize(gain, [root], noise, alone, 1)
    optimize(gain, [root, 0 * root, root], noise, together, 2)
    assert_allclose(together, alone * [1, 0, 1], 1e-6)


@given(seeds)
def test_vbfa_sweep_is_the_papers_equations(seed):
    rng = np.random.default_rng(seed)
    data, loadings, noise = rng.normal(size=(8, 40)), rng.normal(size=(8, 3)), rng.uniform(1, 2, 8)
    posterior = FactorPosterior(loadings, noise, 40)
    precision = loadings.T / noise @ loadings + 8 * np.array(posterior.uncertainty) + np.eye(3)
    factors = np.linalg.solve(precision, loadings.T / noise @ data)
    psi = factors @ factors.T + 40 * np.linalg.inv(precision) + np.diag(posterior.alpha)
    loadings = data @ factors.T @ np.linalg.inv(psi)
    noise = np.diag(data @ data.T - loadings @ factors @ data.T) / 40
    alpha = 1 / np.diag(loadings.T / noise @ loadings / 8 + np.linalg.inv(psi))
    posterior.iterate(F(data @ data.T / 40), 40, np.zeros(8), 1, 0)
    assert_allclose(posterior.loadings, loadings, atol=1e-10)
    assert_allclose(posterior.noise, noise)
    assert_allclose(posterior.alpha, alpha)


def test_a_failed_factorisation_is_an_exception():
    gain, root, variances, noise = problem(0, 1)
    with pytest.raises(np.linalg.LinAlgError):
        iterate(Model(root, -1e6 * noise), gain, variances, 1, 0.5)


@pytest.mark.parametrize("loop", ["champagne", "vbfa"])
def test_loops_release_the_gil_and_stop_for_ctrl_c(loop, request):
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # background jobs ignore it
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    gain, root, variances, noise = problem(0, 1, m=40, rank=40)
    timer = threading.Timer(0.05, _thread.interrupt_main)  # a Python thread: it needs the GIL
    with pytest.raises(KeyboardInterrupt):
        timer.start()
        if loop == "champagne":
            iterate(Model(root, noise), gain, variances, 10**8, 0.5)
        else:
            posterior = FactorPosterior(gain, np.ones(40), 50)
            posterior.iterate(F(root @ root.T), 50, np.full(40, 1e-6), 10**8, -np.inf)


@given(seeds, st.integers(1, 150))
def test_the_whitener_is_the_inverse_of_the_cholesky_factor(seed, m):
    data = np.random.default_rng(seed).standard_normal((m, 2 * m)) * np.logspace(0, 3, m)[:, None]
    cov = data @ data.T
    assert_allclose(whitener_of(cov) @ np.linalg.cholesky(cov), np.eye(m), atol=1e-9)
    assert np.array_equal(cov, data @ data.T)


@given(seeds, orientations, st.sampled_from([1, 5, 12]))
def test_gram_matrices_and_sketches_agree_with_the_statistics(seed, d, rank):
    gain, root, variances, noise = problem(seed, d, rank=rank)
    basis = np.linalg.qr(gain[:, :7])[0]
    gain = F(basis @ basis.T @ gain)
    model = Model(root, noise)
    place(model, gain, variances)
    expected = oracle(gain, root, variances, noise)[:2]
    grams = np.empty((gain.shape[1], gain.shape[1], 2), order="F")
    gram_matrices(model, gain, grams[..., 0], grams[..., 1])
    assert_allclose(grams.diagonal().reshape(2, -1, d).sum(axis=2), expected)
    assert_allclose(grams, grams.transpose(1, 0, 2))
    fields = (gain.T @ basis).reshape(-1, d, 7).astype(np.float32)
    sketched = Segment(model, 1, 1).sketched(basis).statistics(fields)
    assert_allclose(sketched, expected, rtol=1e-4, atol=1e-7)
