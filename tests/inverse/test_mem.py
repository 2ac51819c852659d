"""What MEM recovers from simulated patches, and what its fit tells."""

import mne
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mne_bayes_inverse as mbi
from mne_bayes_inverse._data.prepare import DataOptions, prepare
from mne_bayes_inverse.solvers import whiten


@pytest.fixture(scope="module")
def forward(head):
    """The template as a person's own cortex, which it is in a simulation: its normals are right."""
    return mne.convert_forward_solution(head.forward, force_fixed=True)


@pytest.fixture
def patch(simulate):
    return simulate("meg", n_sources=1, area=15, n_times=50)


def power(stc):
    return np.sum(stc.data**2, axis=1)


def dice(stc, truth):
    found, true = power(stc) > 0.3**2 * power(stc).max(), truth.data.any(axis=1)
    return 2 * np.sum(found & true) / (found.sum() + true.sum())


@pytest.mark.parametrize("picks", ["mag", "eeg"])
@pytest.mark.parametrize("area", [5, 25])
def test_the_extent_and_the_current_of_a_patch_come_back(simulate, forward, picks, area):
    results = []
    for seed in range(9):
        sim = simulate(picks, n_sources=1, area=area, n_times=50, rng=seed)
        fit = mbi.make_mem(sim.evoked, forward, sim.noise_cov)
        stc, peak = fit.apply(sim.evoked), np.abs(sim.stc.data).sum(axis=0).argmax()
        current = stc.data[:, peak].sum() / sim.stc.data[:, peak].sum()
        results.append([dice(stc, sim.stc), fit.active_area(sim.evoked)[peak] / area, current])
    assert_allclose(np.median(results, axis=0), 1, atol=0.3)


def test_each_iteration_improves_on_the_classic_recipe(simulate, forward):
    sims = [simulate("mag", n_sources=1, area=10, n_times=50, rng=seed) for seed in range(5)]
    classic, refit, reparcel = (
        np.mean([dice(s.evoked.apply_mem(forward, s.noise_cov, method=m), s.stc) for s in sims])
        for m in ("classic", "refit", "reparcel")
    )
    assert 0.3 < classic < refit < reparcel


@pytest.mark.parametrize("method", ["classic", "refit", "reparcel"])
def test_the_scale_of_the_covariance_does_not_matter(patch, forward, method):
    expected, true = patch.evoked.make_mem(forward, patch.noise_cov, method=method), patch.noise_cov
    wrong = mne.Covariance(1e4 * true.data, true.ch_names, [], [], true["nfree"])
    fit = patch.evoked.make_mem(forward, wrong, method=method)
    ours, theirs = (each.apply(patch.evoked).data for each in (fit, expected))
    assert_allclose(ours, theirs, atol=1e-3 * np.abs(theirs).max())
    assert_allclose(np.trace(fit.noise_cov.data), np.trace(true.data), 0.15)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("lowpass", [None, 60])
def test_noise_alone_gives_a_diffuse_map_and_says_so(simulate, forward, seed, lowpass):
    sim = simulate("meg", snr_db=-80, n_times=300, rng=seed)
    evoked = sim.evoked.filter(None, lowpass) if lowpass else sim.evoked
    with pytest.warns(RuntimeWarning, match="Nothing in the data looks more like a source"):
        fit = mbi.make_mem(evoked, forward, sim.noise_cov)
    assert not fit.significant and "only noise" in repr(fit)
    assert fit.probabilities(evoked).max() < 0.7
    shares = np.sort(power(fit.apply(evoked)))
    assert shares[-40:].sum() < 0.5 * shares.sum()


def test_a_ten_times_weaker_source_is_found_as_often_as_by_the_classic_recipe(simulate, forward):
    found = {"classic": 0, "reparcel": 0}
    for seed in range(8):
        options = {"n_sources": 1, "area": 5, "n_times": 50}
        strong = simulate("mag", snr_db=15, rng=seed, **options)
        weak = simulate("mag", snr_db=200, rng=100 + seed, **options)
        evoked = strong.evoked
        evoked.data += weak.evoked.data * (0.1 * evoked.data.std() / weak.evoked.data.std())
        near, far = (
            np.linalg.norm(forward["source_rr"] - sim.positions, axis=1) for sim in (weak, strong)
        )
        for method in found:
            stc = evoked.apply_mem(forward, strong.noise_cov, method=method)
            found[method] += near[np.argmax(power(stc) * (far > 0.04))] < 0.02
    assert found["reparcel"] >= max(found["classic"], 5)


def test_the_active_parcel_is_probable_at_the_peak(patch, forward):
    fit = mbi.make_mem(patch.evoked, forward, patch.noise_cov)
    size = np.abs(patch.stc.data).sum(axis=0)
    probabilities = fit.probabilities(patch.evoked)
    at_peak = probabilities[:, size.argmax()]
    assert (
        probabilities.shape == (fit.n_parcels, 50)
        and np.median(at_peak) < 0.1 < 0.7 < at_peak.max()
    )
    inside = fit.to_labels(forward["src"])[at_peak.argmax()]
    assert power(patch.stc.in_label(inside)).sum() > 0.8 * power(patch.stc).sum()
    assert np.mean(fit.parcel_map.in_label(inside).data == at_peak.argmax()) == 1
    epochs = mne.EpochsArray(
        np.array([patch.evoked.data, 0 * patch.evoked.data]), patch.evoked.info
    )
    assert_allclose(fit.entropy_drop(epochs), [fit.entropy_drop(patch.evoked), 0 * size], atol=1e-9)
    assert fit.active_area(epochs, threshold=0)[0, size.argmax()] == pytest.approx(1330, rel=0.05)
    titles = [axes.get_title() for axes in fit.plot(patch.evoked, show=False).axes]
    assert "Entropy drop (nats)" in titles


@pytest.mark.parametrize("method", ["refit", "classic"])
def test_an_atlas_and_its_probabilities_are_kept_to(patch, head, forward, method):
    atlas = mne.random_parcellation(head.subject, 60, "both", head.subjects_dir, rng=0)
    atlas.sort(key=lambda label: power(patch.stc.in_label(label)).sum())
    inputs = (patch.evoked, forward, patch.noise_cov)
    fit = mbi.make_mem(*inputs, parcels=atlas[1:], method=method)
    stc = fit.apply(patch.evoked)
    assert fit.n_parcels == 59 and not stc.in_label(atlas[0]).data.any()
    peak = head.forward["source_rr"][power(stc).argmax()]
    assert patch.errors(peak[None]).item() < 0.025
    stc = mbi.apply_mem(*inputs, parcels=atlas, prior=[0.3] * 59 + [0], method=method)
    assert stc.data.any() and not stc.in_label(atlas[-1]).data.any()


def test_a_sample_that_the_estimate_does_not_explain_has_no_area(patch, simulate, forward):
    fit = mbi.make_mem(patch.evoked, forward, patch.noise_cov)
    noise = simulate("meg", snr_db=-80, n_times=50, rng=1).evoked
    noise.data *= 0.3 * patch.evoked.data.std() / noise.data.std()
    assert fit.apply(noise).data.any() and np.mean(fit.active_area(noise) == 0) > 0.9
    assert fit.active_area(patch.evoked).any() and fit.p_value < 0.05


def test_a_long_epoch_is_fitted_where_its_response_is(simulate, forward):
    sim = simulate("meg", n_sources=1, snr_db=200, n_times=40)
    noise = simulate("meg", snr_db=-80, n_times=1000, rng=1).evoked
    noise.data *= 0.3 * sim.evoked.data.std() / noise.data.std()
    noise.data[:, 300:340] += sim.evoked.data
    data = prepare(noise.shift_time(-0.2), forward, None, DataOptions())
    white = whiten(data.gain, data.data, None, 1, data.sensors.lacking)
    plain = data.moments.transform(white.operator)
    assert np.linalg.norm(white.moments.cov, 2) > 10 * np.linalg.norm(plain.cov, 2)


def test_a_prior_rules_out_a_hemisphere(patch, forward):
    left = mne.Label(forward["src"][0]["vertno"], hemi="lh")
    stc = mbi.apply_mem(patch.evoked, forward, patch.noise_cov, prior=left)
    assert stc.lh_data.any() and not stc.rh_data.any()


def test_scores_peak_at_the_source_and_parcels_tile_the_cortex(simulate, forward):
    sim = simulate("meg", n_sources=1)
    scores = mbi.compute_msp(sim.evoked, forward, sim.noise_cov)
    assert scores.data.argmax() == power(sim.stc).argmax() and 0.9 < scores.data.max() <= 1
    small, large = (mbi.grow_parcels(scores, forward, parcel_size=size) for size in (15, 30))
    assert len(small) > 2 * len(large) and sim.stc.in_label(large[0]).data.any()
    for hemi in ("lh", "rh"):
        vertices = np.concatenate([label.vertices for label in large if label.hemi == hemi])
        assert len(set(vertices)) == len(vertices) > 0.99 * 10242


@pytest.fixture
def rhythms(simulate):
    """Two patches, at 11 and 45 Hz."""
    evoked, truths = simulate("meg", snr_db=-80, amplitude=1e-12, n_times=1000).evoked, []
    cov = simulate("meg", snr_db=-80, amplitude=1e-12).noise_cov
    level = evoked.data.std()
    for seed, frequency in ((1, 11), (2, 45)):
        sim = simulate("meg", n_sources=1, area=10, snr_db=200, rng=seed)
        field = sim.evoked.data[:, np.abs(sim.evoked.data).sum(axis=0).argmax()]
        wave = np.sin(2 * np.pi * frequency * evoked.times)
        evoked.data += 0.5 * level * np.outer(field / field.std(), wave)
        truths.append(sim.stc)
    return evoked, cov, truths


def test_wavelet_mem_gives_the_source_of_the_chosen_band(rhythms, forward):
    evoked, cov, truths = rhythms
    for (fmin, fmax), truth in zip([(9, 13), (40, 50)], truths, strict=True):
        fit = mbi.make_mem(evoked, forward, cov, wavelet=True, fmin=fmin, fmax=fmax)
        ((low, high),) = fit.bands
        assert low < fmin < fmax < high
        assert dice(fit.apply(evoked), truth) > 0.7


@pytest.mark.filterwarnings("ignore:Nothing in the data")  # the rhythms are weak in broadband
@pytest.mark.parametrize("options", [{"wavelet": True}, {"method": "classic"}])
def test_results_survive_saving_and_any_cut(rhythms, forward, tmp_path, options):
    raw = mne.io.RawArray(rhythms[0].data, rhythms[0].info)
    fit = raw.make_mem(forward, rhythms[1], **options)
    fit.save(tmp_path / "mem.h5")
    again, whole = mbi.read_fit(tmp_path / "mem.h5"), fit.apply(raw).data
    part = again.apply(raw, start=333, stop=777).data
    assert_allclose(part, whole[:, 333:777], atol=1e-3 * whole.max())
    assert_array_equal(again.parcel_map.data, fit.parcel_map.data)
    assert len(again.to_labels(forward["src"])) == len(again.probabilities(raw))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fmin": 8}, "pass wavelet=True too"),
        ({"wavelet": True, "fmin": 600}, "is empty: the data reach 500 Hz"),
        ({"wavelet": True, "tmax": 0.005}, "at least 16 samples"),
        ({"prior": np.ones(7)}, "one value per location"),
        ({"prior": "high"}, "prior must hold real numbers"),
        ({"parcels": [mne.Label([0], hemi="lh", subject="bert")]}, "is of 'bert'"),
    ],
)
def test_bad_arguments_are_named(patch, forward, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        mbi.make_mem(patch.evoked, forward, patch.noise_cov, **options)
