"""SOBI, SEONS and JADE, and what can be done with any ICA."""

import mne
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from pyriemann.geometry.ajd import rjd, uwedge
from scipy.signal import lfilter
from scipy.stats import kurtosis

import mne_bayes_inverse as mbi
from mne_bayes_inverse._data.reading import good_segments
from mne_bayes_inverse.separation._ica import filters, patterns
from mne_bayes_inverse.solvers import joint_diagonalize
from mne_bayes_inverse.solvers._bss import cumulant_matrices, lagged_covariances


def amari(product):
    size, product = len(product), np.abs(product)
    excess = [np.sum(product / product.max(axis=a, keepdims=True)) - size for a in (0, 1)]
    return sum(excess) / (2 * size * (size - 1))


def mixture(kind, seed=0, size=20, n_times=20_000):
    """Sources of unit variance, mixed by a matrix of condition 5."""
    rng = np.random.default_rng(seed)
    sources = rng.standard_normal((size, n_times))
    if kind in ("rhythms", "noisy"):
        for row, frequency in zip(sources, np.linspace(3, 40, size), strict=True):
            row[:] = lfilter([1], [1, -1.9 * np.cos(2 * np.pi * frequency / 250), 0.95**2], row)
    elif kind == "laplacian":
        sources = rng.laplace(size=sources.shape)
    else:
        sources *= np.repeat(rng.uniform(0.2, 2, (size, 20)), n_times // 20, axis=1)
    left, _, right = np.linalg.svd(rng.standard_normal((size, size)))
    mixing = 1e-6 * left * np.linspace(1, 5, size) @ right
    data = mixing @ (sources / sources.std(axis=1, keepdims=True))
    if kind == "noisy":
        data += data.std() * 10 ** (-5 / 20) * rng.standard_normal(data.shape)
    names = mne.channels.make_standard_montage("biosemi64").ch_names[::3][:size]
    info = mne.create_info(names, 250, "eeg").set_montage("biosemi64")
    return mne.io.RawArray(data, info), mixing


@pytest.mark.parametrize(
    ("kind", "method", "options", "bound"),
    [
        ("rhythms", "sobi", {}, 0.015),
        ("noisy", "sobi", {"robust": True}, 0.02),
        ("changing", "seons", {}, 0.015),
        ("laplacian", "jade", {}, 0.02),
    ],
)
@pytest.mark.parametrize("seed", [0, 1])
def test_each_method_separates_its_kind_of_sources(kind, method, options, bound, seed):
    raw, mixing = mixture(kind, seed)
    ica = getattr(raw, f"fit_{method}")(**options)
    assert amari(filters(ica) @ mixing) < bound
    assert_allclose(ica.get_sources(raw).get_data().std(axis=1), 1, atol=1e-3)
    assert np.all(np.diff(np.linalg.norm(ica.get_components(), axis=0)) <= 0)


def test_the_diagonaliser_agrees_with_pyriemann():
    raw, mixing = mixture("noisy", size=8)
    white = filters(raw.fit_jade())
    matrices = lagged_covariances([white @ raw.get_data()], range(1, 51))
    assert amari(joint_diagonalize(matrices, tol=1e-10)[0] @ rjd(matrices)[0]) < 1e-3
    ours = amari(filters(raw.fit_sobi(robust=True)) @ mixing)
    assert ours < 1.5 * amari(uwedge(matrices)[0] @ white @ mixing)


@given(st.integers(0, 1000), st.integers(1, 9), st.integers(1, 6))
def test_commuting_matrices_become_diagonal(seed, size, count):
    rng = np.random.default_rng(seed)
    axes = np.linalg.qr(rng.standard_normal((size, size)))[0]
    matrices = axes * rng.choice([-1, 1], (count, 1, size)) @ axes.T
    rotation = joint_diagonalize(matrices, tol=1e-10)[0]
    assert_allclose(rotation @ rotation.T, np.eye(size), atol=1e-12)
    assert_allclose(rotation @ matrices @ rotation.T * (1 - np.eye(size)), 0, atol=1e-3)


def test_cumulants_of_independent_sources_are_their_kurtosis():
    data = np.random.default_rng(0).uniform(-(3**0.5), 3**0.5, (2, 200_000))
    expected = [np.diag([-1.2, 0]), np.zeros((2, 2)), np.diag([0, -1.2])]
    assert_allclose(cumulant_matrices([data]), expected, atol=0.03)


def test_no_lag_crosses_a_bad_span_or_an_edge():
    data = np.r_[np.ones(100), np.full(50, np.nan), -np.ones(100), np.ones(30)][None]
    raw = mne.io.RawArray(data, mne.create_info(1, 100, "eeg"), first_samp=77)
    raw.set_annotations(mne.Annotations([1, 1.1, 2.5], [0.5, 0.1, 0], ["BAD", "BAD", "EDGE"]))
    segments = good_segments(raw, ["0"])
    assert [each.shape[1] for each in segments] == [100, 100, 30]
    assert_allclose(lagged_covariances(segments, [1, 20, 60, 100]), np.ones((3, 1, 1)))


@pytest.mark.parametrize("method", ["sobi", "seons", "jade"])
def test_the_result_is_an_ordinary_ica_on_epochs_of_reduced_rank(method, tmp_path):
    raw = mixture("rhythms", n_times=4000)[0].set_eeg_reference()
    raw.info["bads"] = ["Fp1"]
    raw.interpolate_bads()[:] = raw[:][0] + 1e-4
    epochs = mne.make_fixed_length_epochs(raw, 1)
    ica = getattr(mbi, f"fit_{method}")(epochs)
    assert (ica.n_components_, ica.n_samples_, ica.current_fit) == (19, 4000, "epochs")
    assert_allclose(ica.get_sources(raw).get_data().mean(axis=1), 0, atol=1e-6)
    assert_allclose(ica.apply(raw.copy()).get_data(), raw.get_data(), atol=1e-15)
    ica.exclude = [0]
    ica.save(tmp_path / "a-ica.fif")
    again = mne.preprocessing.read_ica(tmp_path / "a-ica.fif")
    assert again.method == method and method in repr(again)
    assert_allclose(again.apply(raw.copy())[:][0], ica.apply(raw.copy())[:][0], atol=1e-15)
    assert len(again.plot_components(range(2), show=False).axes) == 2
    with pytest.raises(ValueError, match="rank 19: too low for 20"):
        getattr(mbi, f"fit_{method}")(epochs, 20)


def test_mne_finds_the_blink_among_mixed_sensors(simulate):
    evoked = simulate("data", n_times=8000, snr_db=0).evoked.pick(range(0, 376, 4))
    blink = np.exp(-(((evoked.times % 1.3 - 0.5) / 0.08) ** 2))
    raw = mne.io.RawArray(evoked.data + 30 * np.outer(evoked.data[:, 9], blink), evoked.info)
    raw.add_channels([mne.io.RawArray(blink[None], mne.create_info(["EOG"], 1000, "eog"))], True)
    ica = raw.fit_sobi(20)
    found, scores = ica.find_bads_eog(raw, verbose="error")
    assert "EOG" not in ica.ch_names and abs(scores[found[0]]) > 0.95


@pytest.mark.parametrize(
    ("method", "options", "message"),
    [
        ("jade", {}, "JADE takes up to 80 components, not 90"),
        ("sobi", {"lags": [0.1, 5]}, "shorter than the data's 4 s"),
        ("sobi", {"lags": -1}, "lag in seconds"),
        ("seons", {"n_blocks": 500}, "too few for 500 blocks"),
        ("sobi", {"picks": [0]}, "two or more channels"),
    ],
)
def test_impossible_requests_are_refused(method, options, message):
    data = np.random.default_rng(0).standard_normal((90, 1000))
    with pytest.raises(ValueError, match=message):
        getattr(mne.io.RawArray(data, mne.create_info(90, 250, "eeg")), f"fit_{method}")(**options)


@pytest.fixture(params=[False, True], ids=["scaled", "whitened"])
def transient(request):
    """A source that is active 5% of the time among others, and MNE's own ICA of them."""
    raw, mixing = mixture("laplacian", size=4)
    rng = np.random.default_rng(1)
    sources = np.linalg.solve(mixing, raw.get_data())
    clean = (rng.random(raw.n_times) < 0.05) * rng.normal(0, 20**0.5, raw.n_times)
    clean[:2000] = 0
    sources[0] = clean + rng.normal(0, 0.5, raw.n_times)
    raw[:] = mixing @ sources
    cov = mne.Covariance(0.25 * mixing @ mixing.T, raw.ch_names, [], [], 1000)
    ica = mne.preprocessing.ICA(noise_cov=cov if request.param else None, rng=0)
    ica.fit(raw, verbose="error")
    return raw, ica, cov, mixing, clean


def test_ordering_by_kurtosis_keeps_the_cleaning(transient):
    raw, ica, *_ = transient
    ica.unmixing_matrix_, ica.mixing_matrix_ = (
        ica.unmixing_matrix_[::-1],
        ica.mixing_matrix_[:, ::-1],
    )
    ica.exclude, ica.labels_ = [1], {"eog": [1]}
    ordered = mbi.order_by_kurtosis(ica, raw)
    assert np.all(np.diff(kurtosis(ordered.get_sources(raw)[:][0], axis=1)) < 0)
    assert ordered.labels_["eog"] == ordered.exclude and ica.exclude == [1]
    assert_allclose(ordered.apply(raw.copy())[:][0], ica.apply(raw.copy())[:][0], atol=1e-15)
    assert_allclose(filters(ica) @ patterns(ica), np.eye(4), atol=1e-9)


@pytest.mark.parametrize("noise", ["noise_cov", "baseline", None])
def test_shrinkage_gains_nine_decibels_on_a_transient(transient, noise):
    raw, ica, cov, mixing, clean = transient
    ica, before = mbi.order_by_kurtosis(ica, raw), raw.get_data()
    options = {noise: {"noise_cov": cov, "baseline": (0, 7.9)}[noise]} if noise else {}
    shrunk = mbi.shrink_components(ica, raw, 0, **options)
    assert np.mean((np.linalg.solve(mixing, shrunk[:][0])[0] - clean) ** 2) < 0.25 / 8
    assert_array_equal(raw.get_data(), before)
    assert_allclose(mbi.shrink_components(ica, raw, []).get_data(), before, atol=1e-15)
    ica.exclude = [3]
    epochs = mbi.shrink_components(ica, mne.make_fixed_length_epochs(raw, 80), 0, **options)
    assert_allclose(epochs.get_data()[0], ica.apply(shrunk)[:][0], atol=1e-12)


@pytest.mark.parametrize("size", [1, 8, 19])
def test_cumulants_are_those_of_the_definition(size):
    data = np.random.default_rng(size).laplace(size=(size, 300)).astype(np.float32)
    eye = np.eye(size)
    gaussian = sum(np.einsum(f"{each}->ijkl", eye, eye) for each in ("ij,kl", "ik,jl", "il,jk"))
    tensor = np.einsum("it,jt,kt,lt->ijkl", data, data, data, data) / 300 - gaussian
    rows, columns = np.triu_indices(size)
    expected = tensor[rows, columns] * np.where(rows == columns, 1, np.sqrt(2))[:, None, None]
    assert_allclose(cumulant_matrices([data]), expected, atol=1e-3)
