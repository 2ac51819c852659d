"""Hierarchical Bayes: its mathematics, what a prior does, and the paper's measures."""

import mne
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import integrate, stats
from scipy.special import gammaln

import mne_bayes_inverse as mbi
from mne_bayes_inverse.solvers import Moments
from mne_bayes_inverse.solvers._hierarchical import hyperprior


@pytest.fixture(scope="module")
def forward(head):
    """The template as a person's own cortex, which it is in a simulation: its normals are right."""
    return mne.convert_forward_solution(head.forward, force_fixed=True)


def small_problem(seed, n=30, n_orient=1, m=8, n_times=40):
    rng = np.random.default_rng(seed)
    gain = rng.standard_normal((n, n_orient, m))
    data = np.outer(gain[0, 0], rng.standard_normal(n_times)) + rng.standard_normal((m, n_times))
    return gain, data, rng.uniform(0.01, 0.1, n)


@given(st.integers(0, 999), st.sampled_from([1, 3]), st.sampled_from([0.02, 0.5]))
def test_the_optimum_is_a_fixed_point_of_variational_em_in_source_space(seed, n_orient, confidence):
    gain, data, prior = small_problem(seed, n_orient=n_orient)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(hyperprior, "ROUND_TOL", 1e-10)
        optimum = hyperprior.optimize(gain, Moments.from_blocks([data]), prior, confidence)
    lead, variances = gain.reshape(-1, 8).T, optimum.variances.repeat(n_orient)
    spread = np.linalg.inv(lead.T @ lead + np.diag(1 / variances))
    currents = spread @ lead.T @ data
    power = np.mean(currents**2, axis=1)
    level = (np.sum((data - lead @ currents) ** 2) / 40 + np.sum(power / variances)) / 8
    learned = (power / level + np.diag(spread)).reshape(-1, n_orient).mean(axis=1)
    assert_allclose(optimum.level, level, 1e-3)
    assert_allclose(optimum.variances, confidence * prior + (1 - confidence) * learned, 3e-3)


def test_the_free_energy_lies_just_below_the_evidence_found_by_quadrature():
    gain, data, prior = small_problem(0, n=1, m=3, n_times=12)
    optimum = hyperprior.optimize(gain, Moments.from_blocks([data]), prior, 0.5)

    def joint(variance):
        cov = np.eye(3) + variance * gain[0].T @ gain[0]
        misfit = np.sum(data * np.linalg.solve(cov, data))
        likelihood = gammaln(18) - 18 * np.log(np.pi * misfit) - 6 * np.linalg.slogdet(cov)[1]
        density = stats.invgamma.logpdf(variance, 6, scale=6 * prior[0])
        return np.exp(likelihood + density - optimum.free_energy)

    gap = np.log(integrate.quad(joint, 0, 20, points=[0.1, 1])[0])
    assert 0 < gap < 1
    assert optimum.evidence == pytest.approx(optimum.free_energy + gap, abs=0.5)


def test_full_confidence_without_smoothing_is_mnes_minimum_norm(simulate, forward):
    sim = simulate("eeg")
    sim.evoked.pick(range(0, 70, 2)).set_eeg_reference(projection=True)
    inputs = (sim.evoked, forward, sim.noise_cov)
    fit = mbi.make_hierarchical_bayes(*inputs, confidence=1, smoothing=0, preset="paper")
    inverse = mne.minimum_norm.make_inverse_operator(
        sim.evoked.info, forward, fit.noise_cov, fixed=True, depth=None
    )
    lambda2 = inverse["source_cov"]["data"][0] / fit.variances.data[0, 0]
    expected = mne.minimum_norm.apply_inverse(sim.evoked, inverse, lambda2, "MNE").data
    assert np.linalg.norm(fit.apply(sim.evoked).data - expected) < 0.02 * np.linalg.norm(expected)


@pytest.fixture
def sim(simulate):
    return simulate("meg", n_sources=3, snr_db=-5, n_times=200)


def blobs(forward, positions):
    gaps = np.linalg.norm(forward["source_rr"][:, None] - positions, axis=-1)
    return 0.5 ** ((gaps.min(axis=1) / 0.005) ** 2)


def test_a_map_is_followed_where_right_and_overruled_where_wrong(sim, forward, error):
    right, false = blobs(forward, sim.positions), blobs(forward, forward["source_rr"][50::200])
    priors = {
        "right": right,
        "false": right + false / 2,
        "missed": blobs(forward, sim.positions[1:]),
        "wrong": false,
    }
    inputs = (sim.evoked, forward, sim.noise_cov)
    fits = {name: mbi.make_hierarchical_bayes(*inputs, prior=p) for name, p in priors.items()}
    errors = [error(fit.apply(sim.evoked), sim, forward) for fit in fits.values()]
    np.testing.assert_array_less(errors[:3], 3)
    assert fits["right"].evidence > fits["missed"].evidence > fits["wrong"].evidence
    rigid = mbi.apply_hierarchical_bayes(*inputs, prior=priors["missed"], confidence=1)
    assert error(rigid, sim, forward) > 15
    auto = mbi.make_hierarchical_bayes(*inputs, prior=priors["wrong"], confidence="auto")
    assert auto.confidence < 0.1 and auto.evidence >= fits["wrong"].evidence


def test_a_map_that_misses_a_source_does_no_worse_than_no_map(simulate, forward):
    scores, found = np.zeros((2, 2, 20))
    for seed in range(20):
        sim = simulate(n_sources=3, snr_db=-7, n_times=200, rng=seed)
        gaps = np.linalg.norm(forward["source_rr"][:, None] - sim.positions, axis=-1)
        for row, prior in enumerate([blobs(forward, sim.positions[1:]), None]):
            stc = mbi.apply_hierarchical_bayes(sim.evoked, forward, sim.noise_cov, prior=prior)
            scores[row, seed] = mbi.metrics.score_sources(stc, sim.stc, forward).aggregate
            elsewhere = np.sum(stc.data**2, axis=1) * (gaps[:, 1:].min(axis=1) > 0.025)
            found[row, seed] = gaps[elsewhere.argmax(), 0] < 0.015
    assert scores[0].mean() >= scores[1].mean()
    assert found[0].mean() >= found[1].mean() - 0.1  # the missed source itself


def test_a_template_cortex_is_loose_and_a_persons_own_fixed(simulate, head):
    sim, own = simulate(), head.forward.copy()
    for space in own["src"]:
        space["subject_his_id"] = "bert"
    for make in (mbi.make_hierarchical_bayes, mbi.make_mem):
        fits = [make(sim.evoked, each, sim.noise_cov) for each in (head.forward, own)]
        assert [fit.sources.n_orient for fit in fits] == [3, 1]


def test_every_form_of_a_prior_gives_the_same_fit(sim, forward):
    inside = sim.stc.data.any(axis=1)
    sides = zip(sim.stc.vertices, np.split(inside, [len(sim.stc.lh_vertno)]), "lr", strict=True)
    labels = [mne.Label(vertices[mask], hemi=f"{side}h") for vertices, mask, side in sides]
    stc = mne.SourceEstimate(np.ones(3), [each.vertices for each in labels], 0, 1)
    evidences = [
        sim.evoked.make_hierarchical_bayes(forward, sim.noise_cov, prior=prior).evidence
        for prior in (inside, 7 * inside - 2, labels, stc, lambda tmin, tmax: labels)
    ]
    assert_allclose(evidences, evidences[0])


def test_the_papers_preset_counts_samples_and_takes_its_size_from_the_noise(sim, forward):
    prior = blobs(forward, sim.positions)
    options = {"noise_cov": sim.noise_cov, "preset": "paper"}
    mapped, blind = (
        sim.evoked.make_hierarchical_bayes(forward, prior=p, **options) for p in (prior, None)
    )
    assert_allclose([*mapped.confidence, *blind.confidence], [500 / 600, 10 / 110])
    variances = mapped.prior_variances.data
    assert_allclose(variances.max() / variances.min(), 500)
    levels = np.trace(blind.noise_cov.data) / np.trace(mapped.noise_cov.data)
    assert_allclose(blind.prior_variances.data / variances.min(), 100 * levels)
    gain = mne.convert_forward_solution(forward, force_fixed=True)["sol"]["data"][:306]
    assert 0.3 < variances.min() * np.sum(gain**2) / np.trace(sim.noise_cov.data / 2) < 5


def test_windows_follow_sources_in_turn_with_their_own_maps(simulate, forward, error):
    first, second = (simulate("meg", n_sources=1, n_times=200, rng=seed) for seed in (0, 1))
    evoked = mne.EvokedArray(np.c_[first.evoked.data, second.evoked.data], first.evoked.info, -0.2)

    def prior(tmin, tmax):
        return blobs(forward, first.positions) if tmax < 0 else None

    fit = evoked.make_hierarchical_bayes(forward, first.noise_cov, prior=prior, window=0.12)
    assert_allclose(fit.windows[[0, 1, -1]], [[-0.2, -0.081], [-0.14, -0.021], [0.08, 0.199]])
    contrasts = fit.prior_variances.data.max(axis=0) / np.median(fit.prior_variances.data, axis=0)
    assert contrasts[0] > 10 * contrasts[-1]
    stc = fit.apply(evoked)
    for sim, span, window in ((first, (None, -0.001), 0), (second, (0, None), -1)):
        assert error(stc.copy().crop(*span), sim, forward) < 5
        assert fit.variances.data[:, window].argmax() == sim.stc.data.any(axis=1).argmax()
    assert_allclose(fit.apply(evoked, start=90, stop=310).data, stc.data[:, 90:310], atol=1e-18)
    assert fit.apply(evoked.copy().shift_time(9)).data.any(axis=0).all()
    assert fit.gof(evoked).max() > 80
    raw = mne.io.RawArray(evoked.data, evoked.info, first_samp=777)
    fit = raw.make_hierarchical_bayes(forward, first.noise_cov, window=0.12)
    assert_allclose(fit.windows[0], [0, 0.119])
    assert error(fit.apply(raw, start=200), second, forward) < 5
    assert len(fit.plot(show=False).axes) == 8


def test_the_search_finds_each_areas_place_and_peak(sim, forward):
    for pick_ori in (None, "vector"):
        stc = sim.evoked.apply_hierarchical_bayes(forward, sim.noise_cov, pick_ori=pick_ori)
        roi = mbi.metrics.find_roi(stc, forward, tmin=0.05)
        true = sim.stc.data[roi.sources[0]]
        assert sim.errors(roi.position[None]).min() == 0
        assert np.corrcoef(roi.course, true)[0, 1] > 0.9
        assert roi.time >= 0.05 and roi.tmax - roi.tmin == pytest.approx(0.02)
    other = mne.Label(stc.vertices[0][:1], hemi="lh")
    assert mbi.metrics.find_roi(stc, forward, label=other).sources[0] == 0


def test_the_measures_are_the_papers():
    ours, theirs = (
        mne.SourceEstimate(np.array(values, float), [np.arange(4), []], 0, 1)
        for values in ([[3, -3], [4, 4], [0.1, 0], [0, 0]], [2, 0, 0, 0])
    )
    assert mbi.metrics.correlation(ours, theirs) == pytest.approx(0.6, 1e-3)
    assert mbi.metrics.hamming(ours, theirs) == pytest.approx(2 / 3)
    assert mbi.metrics.cgof([3, 3], [3, 4]) == pytest.approx(96)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"confidence": 0}, "confidence must be a finite number"),
        ({"confidence": "high"}, "confidence, unless a number"),
        ({"magnification": 0.5}, "magnification must be"),
        ({"preset": "vbmeg"}, "preset must be one of"),
        ({"prior": -np.ones(2052)}, "prior is empty"),
        ({"step": 0.1}, "pass window too"),
        ({"window": 0.05, "step": 0.1}, "step must be"),
    ],
)
def test_bad_arguments_are_named(sim, forward, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        mbi.make_hierarchical_bayes(sim.evoked, forward, sim.noise_cov, **options)
