"""What a fit knows beyond the estimate, and the covariance from VBFA."""

import tracemalloc

import mne
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mne_bayes_inverse as mbi

pytestmark = pytest.mark.focal


def relative_error(value, expected):
    return np.linalg.norm(value - expected) / np.linalg.norm(expected)


@pytest.fixture(scope="module")
def scene(simulate, forward):
    """A recording with two artifacts, the same without them, and its fit."""
    dirty, quiet = (simulate(n_artifacts=count) for count in (2, 0))
    return dirty, quiet, mbi.make_snc(dirty.evoked, forward)


def test_factors_are_the_artifacts(scene):
    dirty, quiet, fit = scene
    artifacts = fit.factor_patterns.data @ fit.factor_time_courses(dirty.evoked)
    assert fit.n_factors == 2
    assert relative_error(artifacts, dirty.evoked.data - quiet.evoked.data) < 0.05
    assert_allclose(fit.clean(dirty.evoked).data, dirty.evoked.data - artifacts, atol=1e-22)
    assert relative_error(fit.clean(dirty.evoked).data, quiet.evoked.data) < 0.15


def test_residual_is_the_data_less_the_forward_model_of_the_estimate(scene, forward):
    dirty, _, fit = scene
    gain = mne.pick_channels_forward(forward, fit.ch_names)["sol"]["data"]
    fields = gain @ fit.apply(dirty.evoked, pick_ori="vector").data.reshape(gain.shape[1], -1)
    residual = fit.residual(dirty.evoked).data
    assert relative_error(residual, dirty.evoked.data - fields) < 1e-5
    assert_allclose(fit.explained_variance, 1 - np.sum(residual**2) / np.sum(dirty.evoked.data**2))


def test_sensor_results_take_epochs_and_raw_in_any_channel_order(scene, tmp_path):
    dirty, _, fit = scene
    expected = fit.clean(dirty.evoked).data[::-1]
    evoked = dirty.evoked.copy().reorder_channels(fit.ch_names[::-1])
    mne.io.RawArray(evoked.data, evoked.info).save(tmp_path / "raw.fif", fmt="double")
    raw = mne.io.read_raw(tmp_path / "raw.fif")
    epochs = mne.make_fixed_length_epochs(raw, 0.2)
    assert_allclose(fit.clean(raw).get_data(), expected, atol=1e-20)
    assert_allclose(np.hstack(fit.clean(epochs).get_data()), expected, atol=1e-20)
    assert fit.factor_time_courses(epochs).shape == (2, 2, 200)
    assert not raw.preload and not epochs.preload


def test_dipoles_are_the_sources(scene, tmp_path):
    dirty, _, fit = scene
    dipoles = fit.to_dipoles(dirty.evoked)
    assert len(dipoles) == 2
    assert np.sum(dipoles[0].amplitude ** 2) >= np.sum(dipoles[1].amplitude ** 2)
    for dipole in dipoles:
        (true,) = np.flatnonzero(np.linalg.norm(dirty.positions - dipole.pos[0], axis=1) < 1e-6)
        assert relative_error(dipole.amplitude * dipole.ori.T, dirty.moments[true]) < 0.4
    residual = np.sum(fit.residual(dirty.evoked).data ** 2, axis=0)
    assert_allclose(dipole.gof, 100 - 100 * residual / np.sum(dirty.evoked.data**2, axis=0))
    dipole.save(tmp_path / "source.dip")


@pytest.mark.parametrize("picks", ["mag", "eeg"])
@pytest.mark.parametrize("size", [3, 200])
@pytest.mark.parametrize("make", [mbi.make_snc, mbi.make_nlc])
def test_sensor_noise_points_to_an_unmarked_bad_channel(
    simulate, forward, error, make, picks, size
):
    sim = simulate(picks)
    sim.evoked.data[9] += size * sim.evoked.data.std() * np.random.default_rng(0).normal(size=400)
    fit = make(sim.evoked, forward)
    noise = np.array(list(fit.sensor_noise.values()))
    assert noise[9] > 3 * np.delete(noise, 9).max()
    assert error(fit.apply(sim.evoked), sim, forward) < 2


def test_posterior_std_forms_agree(scene):
    fit = scene[2]
    assert_allclose(fit.posterior_std().data, fit.posterior_std(pick_ori="vector").magnitude().data)
    assert np.all(fit.posterior_std(pick_ori="normal").data <= fit.posterior_std().data)


@pytest.mark.parametrize("source", ["snc", "nlc", "vbfa"])
def test_covariances_whiten_the_noise_and_serve_mnes_solvers(simulate, forward, source, tmp_path):
    sim = simulate(["mag", "eeg"], n_times=2000)
    evoked = sim.evoked.set_eeg_reference(projection=True)
    noise = evoked.copy()
    noise.data -= simulate(["mag", "eeg"], n_times=2000, snr_db=300).evoked.data
    evoked.nave = noise.nave = 50
    if source == "vbfa":
        cov = mbi.compute_vbfa_covariance(noise)
    else:
        cov = getattr(mbi, f"make_{source}")(evoked, forward).noise_cov
    cov.save(tmp_path / "noise-cov.fif")
    cov = mne.read_cov(tmp_path / "noise-cov.fif")
    assert_allclose(np.mean(mne.whiten_evoked(noise, cov).data ** 2), 1, 0.15)
    inverse = mne.minimum_norm.make_inverse_operator(evoked.info, forward, cov)
    stc = mne.minimum_norm.apply_inverse(evoked.crop(0, 0.3), inverse, method="sLORETA")
    assert sim.errors(forward["source_rr"][[stc.data.mean(axis=1).argmax()]]).min() < 0.015


def test_vbfa_beats_the_sample_covariance_on_a_short_baseline(simulate):
    sim = simulate(snr_db=-60)
    precision = np.linalg.inv(sim.noise_cov.data)
    cov = mbi.compute_vbfa_covariance(sim.evoked, tmax=0.059)
    assert cov["nfree"] == 59
    assert_array_equal(cov.ch_names, sim.evoked.ch_names)
    assert np.linalg.eigvals(precision @ cov.data).real.min() > 0.1  # the sample's is singular


def test_vbfa_takes_raw_and_epochs(simulate):
    evoked = simulate(snr_db=-60).evoked
    expected = mbi.compute_vbfa_covariance(evoked).data
    raw = mne.io.RawArray(evoked.data, evoked.info)
    for inst in (raw, mne.make_fixed_length_epochs(raw, 0.1)):
        assert relative_error(mbi.compute_vbfa_covariance(inst).data, expected) < 0.05


def test_vbfa_reports_trouble(sim):
    with pytest.warns(RuntimeWarning, match="not converged after 2 sweeps"):
        mbi.compute_vbfa_covariance(sim.evoked, max_iter=2)
    with pytest.raises(ValueError, match="at least two samples"):
        mbi.compute_vbfa_covariance(sim.evoked, tmax=0)


def test_label_time_courses_are_held_only_once(sim, head):
    raw = mne.io.RawArray(np.tile(sim.evoked.data, 250), sim.evoked.info)
    labels = [mne.Label([v], hemi="lh") for v in head.forward["src"][0]["vertno"][:200]]
    fit = mbi.make_snc(sim.evoked, head.forward)
    tracemalloc.start()
    courses = fit.extract_label_time_course(raw, labels, head.forward["src"])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.3 * courses.nbytes
