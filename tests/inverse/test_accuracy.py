"""What the solvers recover from simulated MEG and EEG."""

import mne
import numpy as np
import pytest
from numpy.testing import assert_allclose

import mne_bayes_inverse as mbi

pytestmark = pytest.mark.focal


@pytest.mark.parametrize("picks", ["meg", "eeg"])
@pytest.mark.parametrize("seed", range(3))
def test_a_lone_source_comes_back_with_its_amplitude_and_direction(
    make, simulate, forward, picks, seed
):
    sim = simulate(picks, n_sources=1, rng=seed)
    stc = make(sim.evoked, forward, sim.noise_cov).apply(sim.evoked, pick_ori="vector")
    found, true = stc.data.sum(axis=0), sim.moments[0]
    assert_allclose(np.linalg.norm(found), np.linalg.norm(true), 0.15)
    assert np.sum(found * true) > 0.95 * np.linalg.norm(found) * np.linalg.norm(true)


def test_snc_finds_correlated_sources_under_an_artifact_that_defeats_nlc(simulate, forward, error):
    errors = []
    for seed in range(7):
        sim = simulate(
            "meg", n_sources=4, correlation=0.99, n_artifacts=10, artifact_db=20, rng=seed
        )
        with mne.use_log_level("error"):
            snc, nlc = (make(sim.evoked, forward) for make in (mbi.make_snc, mbi.make_nlc))
        assert snc.n_factors == 10
        errors.append([error(fit.apply(sim.evoked), sim, forward) for fit in (snc, nlc)])
    snc_error, nlc_error = np.median(errors, axis=0)
    assert snc_error < 1 and nlc_error > 10


def test_an_artifact_seldom_leaks_into_correlated_time_courses(simulate, forward):
    errors = []
    for seed in range(12):
        sim = simulate(
            "meg", n_sources=4, correlation=0.99, n_artifacts=10, artifact_db=20, rng=seed
        )
        miss = mbi.apply_snc(sim.evoked, forward, pick_ori="normal").data - sim.stc.data
        errors.append(np.linalg.norm(miss) / np.linalg.norm(sim.stc.data))
    assert np.mean(np.less(errors, 0.4)) >= 0.75


def test_a_baseline_without_the_artifact_does_no_harm(simulate, forward, error):
    sim = simulate("meg", n_artifacts=3)
    assert error(mbi.apply_snc(sim.evoked, forward, sim.noise_cov), sim, forward) < 1


@pytest.mark.parametrize("snr_db", [20, 200])
@pytest.mark.parametrize("miscalibration", [0, 0.03])
def test_strong_sources_are_not_mistaken_for_noise(
    make, simulate, forward, error, snr_db, miscalibration
):
    sim = simulate("meg", snr_db=snr_db)
    sim.evoked.data *= 1 + miscalibration * np.random.default_rng(0).standard_normal((306, 1))
    assert error(make(sim.evoked, forward, sim.noise_cov).apply(sim.evoked), sim, forward) < 2


@pytest.mark.parametrize("n_artifacts", [0, 5])
def test_noise_alone_gives_a_tentative_source_and_says_so(simulate, forward, n_artifacts):
    sim = simulate("meg", snr_db=-80, n_artifacts=n_artifacts, artifact_db=90)
    with pytest.warns(RuntimeWarning, match="no significant response"):
        fit = mbi.make_snc(sim.evoked, forward)
    assert (fit.n_sources, fit.n_factors) == (1, n_artifacts)
    assert fit.explained_variance < 0.05 and "tentative" in repr(fit)
    assert fit.plot(sim.evoked, show=False).axes


def test_the_papers_alternation_finds_a_lone_source(simulate, forward, error):
    sim = simulate(n_sources=1, snr_db=15)
    fit = mbi.make_snc(sim.evoked, forward, loose=0, noise_update="residual")
    assert fit.converged
    assert error(fit.apply(sim.evoked), sim, forward) < 10


def test_a_fit_that_has_not_converged_warns(make, sim, forward):
    with pytest.warns(RuntimeWarning, match="not converged after 1 iter"):
        assert not make(sim.evoked, forward, sim.noise_cov, max_iter=1).converged


def test_95_percent_intervals_cover_the_truth(make, simulate, forward):
    covered = []
    for seed in range(5):
        sim = simulate(snr_db=3, rng=seed)
        fit, true = make(sim.evoked, forward, sim.noise_cov), sim.stc.data.any(axis=1)
        true &= fit.posterior_std().data[:, 0] > 0  # intervals take the location as known
        miss = fit.apply(sim.evoked, pick_ori="normal").data - sim.stc.data
        covered.append(np.abs(miss[true]) < 1.96 * fit.posterior_std(pick_ori="normal").data[true])
    assert 0.9 < np.vstack(covered).mean() < 0.999


@pytest.mark.filterwarnings("ignore:.*tentative")
def test_with_the_forward_model_intervals_cover_sources_that_were_missed(simulate, forward):
    covered, sizes = [], []
    for seed in range(10):
        sim = simulate("eeg", n_sources=3, snr_db=-3, correlation=0.9, rng=seed)
        fit = mbi.make_snc(sim.evoked, forward)
        missed = np.setdiff1d(np.flatnonzero(sim.stc.data.any(axis=1)), fit.active)
        deviations = fit.posterior_std(forward, pick_ori="normal").data
        assert_allclose(
            deviations[fit.active], fit.posterior_std(pick_ori="normal").data[fit.active]
        )
        covered += list(np.abs(sim.stc.data[missed]) < 1.96 * deviations[missed])
        sizes += list(deviations[missed, 0] / sim.stc.data[missed].std(axis=1))
    assert len(covered) >= 5 and np.mean(covered) > 0.75 and np.median(sizes) < 2


@pytest.mark.parametrize("picks", ["mag", "meg", "eeg"])
@pytest.mark.parametrize("n_times", [1, 2, 4])
def test_a_few_samples_never_become_factors(simulate, forward, picks, n_times):
    sim = simulate(picks, n_sources=1, snr_db=20)
    strongest = np.argsort(np.abs(sim.moments[0, 0]))[-n_times:]
    fit = mbi.make_snc(mne.EvokedArray(sim.evoked.data[:, strongest], sim.evoked.info), forward)
    assert fit.significant and fit.n_factors == 0 and sim.errors(fit.positions) < 0.01
