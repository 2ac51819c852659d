"""From a fit to a table and its figures: places, names, and how sure they are."""

import shutil

import mne
import nibabel as nib
import numpy as np
import pytest
from numpy.testing import assert_allclose

import mne_bayes_inverse as mbi
from mne_bayes_inverse.simulation import template_head

HEAD = ["head_x", "head_y", "head_z"]


def test_every_solver_lists_its_sources(method, make, simulate, head):
    sim = simulate(snr_db=15, correlation=0)
    fit = make(sim.evoked, head.forward, sim.noise_cov)
    table = fit.to_data_frame(sim.evoked, head.forward)[:2]
    distances = np.linalg.norm(table[HEAD].to_numpy()[:, None] - 1e3 * sim.positions, axis=-1)
    assert sorted(distances.argmin(axis=1)) == [0, 1] and np.all(
        distances.min(axis=1) <= table["radius_mm"]
    )
    sizes = 1e9 * np.linalg.norm(sim.moments, axis=1)[distances.argmin(axis=1)]
    assert_allclose(table["peak_nam"], sizes.max(axis=1), 0.9 if method == "snc_scan" else 0.5)
    at_peaks = sizes[[0, 1], np.round(1e3 * table["peak_time"]).astype(int)]
    assert np.all(at_peaks > 0.8 * sizes.max(axis=1)) and np.all(table["p_value"] < 0.05)
    mni = mne.head_to_mni(table[HEAD] / 1e3, head.subject, head.trans, head.subjects_dir)
    assert_allclose(table[["x", "y", "z"]], mni, atol=0.01)
    assert_allclose(fit.location_probability(sim.evoked, head.forward).data.sum(axis=0), 1)
    rest = sim.evoked.data - fit.predict(sim.evoked, head.forward).data
    assert np.sum(rest**2) < 0.15 * np.sum(sim.evoked.data**2)


def test_the_region_holds_sources_off_the_grid_and_grows_with_the_noise(simulate, forward):
    fine = template_head("eeg", spacing="oct6").forward
    held, radii = [], {10: [], -8: []}
    for snr_db, seed in ((snr_db, seed) for snr_db in radii for seed in range(10)):
        sim = simulate("eeg", fine, n_sources=1, snr_db=snr_db, n_times=30, rng=seed)
        with mne.use_log_level("error"):
            row = mbi.make_snc(sim.evoked, forward).to_data_frame(sim.evoked, forward).iloc[0]
        held.append(
            np.linalg.norm(row[HEAD].to_numpy(float) - 1e3 * sim.positions[0]) <= row["radius_mm"]
        )
        radii[snr_db].append(row["radius_mm"])
    assert np.mean(held) >= 0.85 and np.median(radii[10]) < min(np.median(radii[-8]), 22)


def test_regions_come_from_the_subjects_atlas_or_else_the_templates(sim, head, tmp_path):
    labels = mbi.template_labels()
    assert len(labels) == 68
    heschl = next(label for label in labels if label.name == "transversetemporal-lh")
    assert np.linalg.norm(1e3 * heschl.pos.mean(axis=0) - [-44, -23, 7]) < 6
    forward = head.forward.copy()
    for space in forward["src"]:
        space["subject_his_id"] = "own"
    fit = mbi.make_snc(sim.evoked, forward)
    assert fit.to_data_frame(sim.evoked, forward)["x"].isna().all()
    with pytest.raises(ValueError, match="has no own/mri"):
        fit.to_data_frame(sim.evoked, forward, subjects_dir=tmp_path)
    shutil.copytree(
        head.subjects_dir / head.subject, tmp_path / "own", ignore=shutil.ignore_patterns("bem")
    )
    borrowed = fit.to_data_frame(sim.evoked, forward, subjects_dir=tmp_path)["region"]
    assert set(borrowed) <= {label.name for label in labels}
    (tmp_path / "own" / "label").mkdir()
    for hemi in ("lh", "rh"):
        path = tmp_path / "own" / "label" / f"{hemi}.aparc.annot"
        nib.freesurfer.write_annot(path, np.zeros(10242, int), np.array([[1, 2, 3, 0]]), ["all"])
    own = fit.to_data_frame(sim.evoked, forward, subjects_dir=tmp_path)["region"]
    assert list(own) == [f"all{name[-3:]}" for name in borrowed]


def test_raw_and_epochs_have_tables_too(sim, forward):
    fit = mbi.make_snc(sim.evoked, forward)
    expected = fit.to_data_frame(sim.evoked, forward)
    raw = mne.io.RawArray(sim.evoked.data, sim.evoked.info)
    for inst in (raw, mne.EpochsArray(sim.evoked.data[None], sim.evoked.info)):
        assert_allclose(fit.to_data_frame(inst, forward)[HEAD], expected[HEAD])


def test_estimates_become_volumes_and_morph_to_fsaverage(simulate, head):
    sim = simulate(n_sources=1)
    image = mbi.viz.to_nifti(sim.stc, head.forward)
    centre = nib.affines.apply_affine(image.affine, np.argwhere(image.get_fdata()).mean(axis=0))
    assert_allclose(
        centre,
        mne.head_to_mni(sim.positions, head.subject, head.trans, head.subjects_dir)[0],
        atol=1,
    )
    assert image.get_fdata().max() == pytest.approx(30e-9)
    for kind in ("slices", "glass"):
        assert (
            mbi.viz.plot_volume(sim.stc, head.forward, kind=kind, show=False).axes[-1].get_ylabel()
            == "Current (nAm)"
        )
    morphed = mbi.morph_to_fsaverage(sim.stc)
    assert morphed.subject == "fsaverage" and len(morphed.data) == 20484
    assert_allclose(morphed.data.max(), sim.stc.data.max())


def test_the_scene_has_a_dipole_and_a_region_for_each_source(sim, forward):
    fit = mbi.make_snc(sim.evoked, forward)
    table = fit.to_data_frame(sim.evoked, forward)
    plotter = mbi.viz.plot_sources_3d(fit, sim.evoked, forward, show=False)
    for number, row in table.iterrows():
        ball = plotter.actors[f"region {number + 1}"]
        assert_allclose(ball.center, row[["x", "y", "z"]].to_numpy(float), atol=0.5)
        assert f"dipole {number + 1}" in plotter.actors
    plotter.close()


def coloured(figure):
    """The numbers of warm and of cold pixels, without the colour bar."""
    figure.canvas.draw()
    image = np.asarray(figure.canvas.buffer_rgba()).astype(int)
    warmth = (image[..., 0] - image[..., 2])[:, : int(0.88 * image.shape[1])]
    return np.sum(warmth > 60), np.sum(warmth < -60)


def test_the_cortex_shows_signs_times_and_thresholds_and_hides_no_source(head):
    vertices = [space["vertno"] for space in head.forward["src"]]
    stc = mne.SourceEstimate(np.zeros((head.forward["nsource"], 2)), vertices, 0, 0.1, head.subject)

    def draw(**options):
        return coloured(mbi.viz.plot_cortex({"": stc}, head.subjects_dir, show=False, **options))

    for source in head.forward["source_rr"].argmin(axis=0):
        stc.data[:] = 0
        stc.data[source] = 2e-8, -1e-8
        assert draw(time=0)[0] > 30
    assert draw(time=0.1)[0] == 0 < draw(time=0.1, outlines=mbi.template_labels()[:3])[1]
    assert draw(reduce="mean", threshold=6e-9) == (0, 0)
