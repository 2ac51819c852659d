"""``pick_ori="max-power"``: signed currents along one orientation for each source."""

import mne
import numpy as np
import pytest
from numpy.testing import assert_allclose

import mne_bayes_inverse as mbi


def strongest(vectors, normals, good=slice(None)):
    """Currents (trials, locations, 3, times) along the first principal axis of their good part."""
    flat = np.concatenate(list(vectors[..., good]), axis=-1)
    flat = np.concatenate([flat.real, flat.imag], axis=-1)
    axes = np.linalg.svd(flat, full_matrices=False)[0][..., 0]
    axes[np.vecdot(axes, normals) < 0] *= -1
    return np.einsum("lo,elot->elt", axes, vectors)


def assert_same(found, expected):
    assert np.abs(expected).max() > 0
    assert_allclose(found, expected, atol=1e-5 * np.abs(expected).max())


@pytest.mark.parametrize("kind", ["surface", "volume"])
def test_all_epochs_share_each_sources_orientation(make, simulate, spaces, kind):
    forward = spaces[kind]
    sims = [simulate(n_times=30, rng=seed) for seed in range(2)]
    fit = make(sims[0].evoked, forward, sims[0].noise_cov, loose=0.5 if kind == "surface" else 1)
    epochs = mne.EpochsArray([sim.evoked.data for sim in sims], sims[0].evoked.info)
    vectors = np.array([stc.data for stc in fit.apply(epochs, pick_ori="vector")])
    stcs = fit.apply(epochs, pick_ori="max-power", return_generator=True)
    assert_same([stc.data for stc in stcs], strongest(vectors, fit.sources.normals))


def test_labels_get_the_same_currents(make, sim, forward):
    fit = make(sim.evoked, forward, sim.noise_cov, loose=1)
    src = forward["src"]
    labels = [mne.Label(src[i]["vertno"], hemi=hemi) for i, hemi in enumerate(["lh", "rh"])]
    options = {"pick_ori": "max-power", "start": 10, "stop": 40}
    stc = fit.apply(sim.evoked, **options)
    parts = [fit.apply(sim.evoked, label=label, **options).data for label in labels]
    assert_same(np.vstack(parts), stc.data)
    courses = fit.extract_label_time_course(sim.evoked, labels, src, **options)
    assert_same(courses, mne.extract_label_time_course(stc, labels, src))


def test_all_blocks_of_raw_share_an_orientation_that_ignores_bad_spans(sim, spaces):
    fit = mbi.make_snc(sim.evoked, spaces["volume"])
    data = 1e-13 * np.random.default_rng(0).standard_normal((len(sim.evoked.data), 20_000))
    data[:, :500] *= 100
    raw = mne.io.RawArray(data, sim.evoked.info)
    raw.set_annotations(mne.Annotations(0, 500 / raw.info["sfreq"], "BAD_jump"))
    vectors = fit.apply(raw, pick_ori="vector").data[None, fit.active]
    expected = strongest(vectors, fit.sources.normals[fit.active], slice(500, None))
    assert_same(fit.apply(raw, pick_ori="max-power").data[fit.active], expected[0])


def test_complex_currents_keep_their_phase(sim, forward):
    fit = mbi.make_snc(sim.evoked, forward)
    analytic = sim.evoked.copy().apply_hilbert()
    expected = strongest(fit.apply(analytic, pick_ori="vector").data[None], fit.sources.normals)
    assert_same(fit.apply(analytic, pick_ori="max-power").data, expected[0])


def test_a_fixed_orientation_is_kept(sim, forward):
    fit = mbi.make_snc(sim.evoked, forward, loose=0)
    assert_same(fit.apply(sim.evoked, pick_ori="max-power").data, fit.apply(sim.evoked).data)


def test_posterior_std_refuses_it(sim, forward):
    with pytest.raises(ValueError, match="depends on data"):
        mbi.make_snc(sim.evoked, forward).posterior_std(pick_ori="max-power")
