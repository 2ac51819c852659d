"""The places of an ICA's maps, and the ICA of fMRI."""

import mne
import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from nilearn.glm.first_level import compute_regressor
from numpy.testing import assert_allclose

import mne_bayes_inverse as mbi


def ica_of(sims, noise=0.1):
    """An ICA whose maps are the fields of these simulations at their peaks, plus noise."""
    info, rng = sims[0].evoked.info, np.random.default_rng(0)
    raw = mne.io.RawArray(np.hstack([sim.evoked.data for sim in sims]), info)
    ica, peaks = raw.fit_sobi(len(sims)), [np.abs(s.moments[0, 0]).argmax() for s in sims]
    maps = np.array([s.evoked.data[:, t] for s, t in zip(sims, peaks, strict=True)]).T
    maps /= ica.pre_whitener_
    maps += noise * maps.std(axis=0) * rng.standard_normal(maps.shape)
    ica.pca_components_, ica.mixing_matrix_ = maps.T, np.eye(len(sims))
    return ica, [sim.moments[..., t] for sim, t in zip(sims, peaks, strict=True)]


@pytest.mark.parametrize("picks", ["meg", "eeg", "data"])
@pytest.mark.parametrize("count", [1, 2])
def test_dipoles_have_the_right_number_places_and_currents(simulate, forward, picks, count):
    options = {"n_sources": count, "correlation": 1, "snr_db": 60, "n_times": 50}
    sims = [simulate(picks, rng=seed, **options) for seed in range(9)]
    ica, moments = ica_of(sims)
    dipoles = mbi.localize_components(ica, forward)
    assert np.mean([len(each) == count for each in dipoles]) > 0.7
    errors = [sim.errors(each.pos).max() for sim, each in zip(sims, dipoles, strict=True)]
    assert np.median(errors) < (0.01 if picks == "eeg" else 0.001)
    assert np.median([each.gof[0] for each in dipoles]) == pytest.approx(99, abs=0.5)
    if picks != "meg":  # which is blind to radial currents
        net = np.array([each.amplitude @ each.ori for each in dipoles])
        true = np.sum(moments, axis=1)
        assert np.median(np.linalg.norm(net - true, axis=1) / np.linalg.norm(true, axis=1)) < 0.15
    assert {len(each) for each in mbi.localize_components(ica, forward, max_dipoles=1)} == {1}


def test_every_solver_localises_a_map(simulate, forward, method):
    sims = [simulate(n_sources=1, snr_db=60, rng=seed) for seed in range(3)]
    ica = ica_of(sims)[0]
    options = {"noise_cov": mne.make_ad_hoc_cov(ica.info)} if method == "champagne" else None
    stcs = mbi.localize_components(
        ica, forward, picks=[2, 0], method=method, solver_options=options
    )
    for stc, sim in zip(stcs, sims[::-2], strict=True):
        assert sim.errors(forward["source_rr"][[np.abs(stc.data).argmax()]]) < 0.012
    figure = mbi.viz.plot_component_locations(ica, stcs, forward, picks=[2, 0], show=False)
    assert figure.axes[0].get_title() == "ICA002"


def test_fixed_and_volume_models_and_bad_requests(simulate, spaces):
    fixed = mne.convert_forward_solution(spaces["surface"], force_fixed=True)
    for forward in (fixed, spaces["volume"]):
        sims = [simulate(forward=forward, n_sources=1, snr_db=60, rng=seed) for seed in (0, 1)]
        ica = ica_of(sims, 0)[0]
        (dipole,) = mbi.localize_components(ica, forward, picks=1)
        assert_allclose(dipole.pos, sims[1].positions)
    figure = mbi.viz.plot_component_locations(ica, [dipole], forward, picks=1, show=False)
    assert figure.axes[0].get_title().startswith("ICA001, ")
    with pytest.raises(ValueError, match="from 0 to 1"):
        mbi.localize_components(ica, forward, picks=2)
    with pytest.raises(ValueError, match="not been fitted"):
        mbi.localize_components(mne.preprocessing.ICA(rng=0), forward)


@pytest.mark.parametrize("kind", ["spatial", "temporal"])
def test_the_task_component_of_a_run_becomes_a_prior(head, kind):
    rng, affine = np.random.default_rng(0), nib.affines.from_matvec(8 * np.eye(3), [-72, -104, -40])
    points = nib.affines.apply_affine(affine, np.moveaxis(np.indices((19, 23, 16)), 0, -1))
    events = pd.DataFrame({"onset": np.arange(10, 400, 40), "duration": 20})
    task = compute_regressor(np.c_[events, np.ones(10)].T, "spm", 2.0 * np.arange(200))[0]
    centres = np.r_[[[-50, -22, 8]], rng.uniform(-40, 40, (3, 3))]
    maps = np.exp(-np.sum((points[..., None, :] - centres) ** 2, axis=-1) / 200)
    data = 100 + 8 * maps @ np.c_[task, rng.laplace(0, 0.4, (200, 3))].T
    data += rng.standard_normal(data.shape) + np.linspace(0, 5, 200)
    data[0] = np.nan
    run = nib.Nifti1Image(data, affine)
    image = mbi.fmri_ica(run, events, t_r=2, kind=kind, n_components=4)
    assert image.extra["correlation"] > 0.9
    assert np.corrcoef(image.get_fdata().ravel(), maps[..., 0].ravel())[0, 1] > 0.8
    prior = mbi.fmri_prior(image, head.forward, space="mni", subjects_dir=head.subjects_dir)
    peak = mne.vertex_to_mni(prior.get_peak("lh")[0], 0, head.subject, head.subjects_dir)
    assert np.linalg.norm(peak - centres[0]) < 10
    half = nib.Nifti1Image((points[..., 1] < -22).astype(np.uint8), affine)
    masked = mbi.fmri_ica(run, task[:, 0], kind=kind, n_components=4, mask=half).get_fdata()
    assert masked.any() and not masked[points[..., 1] >= -22].any()
    with pytest.raises(ValueError, match="200 finite values"):
        mbi.fmri_ica(run, task[1:, 0])
    events["trial_type"] = ["tone", "flash"] * 5
    with pytest.raises(ValueError, match="trial_type must name the task among the events' 'tone'"):
        mbi.fmri_ica(run, events, t_r=2)
    pooled = mbi.fmri_ica(
        run, events, t_r=2, trial_type=["tone", "flash"], kind=kind, n_components=4
    )
    assert pooled.extra["correlation"] == image.extra["correlation"]
