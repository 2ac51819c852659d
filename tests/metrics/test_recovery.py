"""The measures of the SNC paper."""

import mne
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyriemann.geometry.distance import distance_riemann

import mne_bayes_inverse as mbi
from mne_bayes_inverse.metrics import geodesic_distance, score_sources


def test_scores_count_hits_false_alarms_and_time_courses(sim, forward):
    perfect = score_sources(-sim.stc, sim.stc, forward)
    assert (perfect.aggregate, perfect.false_rate, perfect.precision) == pytest.approx((1, 0, 1))
    stc, (first, second) = sim.stc.copy(), np.flatnonzero(sim.stc.data.any(axis=1))
    far = np.linalg.norm(forward["source_rr"][:, None] - sim.positions, axis=-1).min(1).argmax()
    stc.data[[first, second, far]] = stc.data[[second, far, first]]
    score = score_sources(stc, sim.stc, forward)
    assert (score.hit_rate, score.correlation, score.precision) == pytest.approx((0.5,) * 3, 0.01)
    assert score.false_rate == 1 / (forward["nsource"] - 20)
    assert score.aggregate == pytest.approx((0.75 + 0.25) / 2, abs=1e-3)
    assert score_sources(0 * stc, sim.stc, forward).aggregate == 0.25
    left = mne.Label(forward["src"][0]["vertno"], hemi="lh")
    share = np.mean(np.array([first, second]) < len(left))
    assert score_sources(sim.stc.in_label(left), sim.stc, forward).hit_rate == share


@given(st.integers(0, 1000), st.integers(2, 8))
def test_the_geodesic_distance_is_riemannian_and_ignores_units_and_projections(seed, size):
    rng = np.random.default_rng(seed)
    a, b = (np.cov(rng.standard_normal((size, 30))) for _ in range(2))
    mixing = rng.standard_normal((size + 2, size)) * 10.0 ** rng.integers(-14, 0, (size + 2, 1))
    mixed = geodesic_distance(mixing @ a @ mixing.T, mixing @ b @ mixing.T)
    assert mixed == pytest.approx(distance_riemann(a, b), rel=1e-4)


def test_snc_recovers_sources_and_noise_under_the_papers_protocol(simulate, forward):
    sim = simulate("meg", n_sources=5, correlation=0.99, n_noise_factors=40, snr_db=3, n_times=480)
    snc, nlc = (make(sim.evoked, forward) for make in (mbi.make_snc, mbi.make_nlc))
    assert score_sources(snc.apply(sim.evoked, pick_ori="normal"), sim.stc, forward).aggregate > 0.9
    ours, theirs = (geodesic_distance(fit.noise_cov, sim.noise_cov) for fit in (snc, nlc))
    assert ours < theirs / 2
