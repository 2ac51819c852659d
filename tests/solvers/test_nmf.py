"""The mathematics of NMF, sparseness and consensus."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import nnls
from sklearn.decomposition import NMF

from mne_bayes_inverse.solvers import nmf
from mne_bayes_inverse.solvers._nmf import activate, hoyer


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    basis = np.kron(np.eye(3), np.ones((5, 1))) * rng.uniform(0.5, 1, (15, 1))
    return basis @ rng.exponential(size=(3, 200)) ** 2 + 0.1 * rng.random((15, 200))


def sparseness(x):
    root = np.sqrt(len(x))
    return (root - np.abs(x).sum(axis=0) / np.linalg.norm(x, axis=0)) / (root - 1)


@pytest.mark.parametrize("rank", [2, 3])
def test_the_loss_is_that_of_scikit_learn(data, rank):
    theirs = NMF(rank, tol=1e-9, max_iter=5000).fit(data).reconstruction_err_ ** 2
    ours = nmf(data, rank, n_iter=300)
    assert ours.loss == pytest.approx(theirs, rel=1e-5)
    assert ours.loss == pytest.approx(np.sum((data - ours.basis @ ours.activations) ** 2))
    assert_allclose(np.linalg.norm(ours.basis, axis=0), 1)


def test_the_loss_never_rises_and_runs_repeat(data):
    losses = [nmf(data, 5, n_restarts=1, n_iter=count).loss for count in range(1, 12)]
    assert np.all(np.diff(losses) <= 0)
    assert_array_equal(nmf(data, 4).basis, nmf(data, 4).basis)
    assert_allclose(nmf(1e-15 * data, 3).basis, nmf(data, 3).basis, atol=1e-6)


def test_activations_are_non_negative_least_squares(data):
    basis = nmf(data, 3).basis
    expected = [nnls(basis, column)[0] for column in data.T]
    assert_allclose(activate(basis, data).T, expected, atol=1e-8)


def test_consensus_finds_the_number_of_groups(data):
    result = nmf(data, range(2, 6), n_restarts=30)
    assert [each.rank for each in result.consensus] == [2, 3, 4, 5]
    assert_array_equal(result.consensus[1].matrix, np.kron(np.eye(3), np.ones((5, 5))))
    assert result.consensus[1].cophenetic == pytest.approx(1)
    assert result.consensus[1].area == pytest.approx(75 / 105)
    assert result.basis.shape == (15, 3)


def test_hoyer_gives_the_known_projection():
    projected = hoyer(np.array([4.0, 3, 2, 1]), 0.5)
    assert_allclose(projected / np.linalg.norm(projected), [0.85355, 0.5, 0.14645, 0], atol=1e-5)


@given(st.integers(0, 1000), st.integers(2, 30), st.floats(0.01, 1))
def test_hoyer_reaches_any_sparseness_even_with_ties(seed, size, target):
    vectors = np.random.default_rng(seed).integers(1, 5, (3, size)).astype(float)
    assert_allclose(sparseness(hoyer(vectors, target).T), target, atol=1e-3)


def test_the_basis_has_the_sparseness_asked_for(data):
    assert_allclose(sparseness(nmf(data, 3, sparseness=0.8).basis), 0.8, atol=1e-4)


@pytest.mark.parametrize(
    ("sign", "options", "message"),
    [(-1, {}, "non-negative"), (1, {"rank": []}, "rank"), (1, {"sparseness": 2}, "sparseness")],
)
def test_bad_input_is_refused(data, sign, options, message):
    with pytest.raises(ValueError, match=message):
        nmf(sign * data, **{"rank": 2} | options)
