"""The contract with MNE, for every solver: source spaces, orientations and estimates."""

import pickle

import mne
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

CLASSES = {
    "surface": (mne.SourceEstimate, mne.VectorSourceEstimate),
    "volume": (mne.VolSourceEstimate, mne.VolVectorSourceEstimate),
    "discrete": (mne.VolSourceEstimate, mne.VolVectorSourceEstimate),
    "mixed": (mne.MixedSourceEstimate, mne.MixedVectorSourceEstimate),
}


@pytest.mark.parametrize("kind", CLASSES)
def test_every_source_space_gives_mnes_class_over_all_its_vertices(
    make, simulate, spaces, error, kind, tmp_path
):
    forward = spaces[kind]
    sim = simulate(forward=forward, snr_db=20)
    evoked = sim.evoked.shift_time(-0.1)
    fit = make(evoked, forward, sim.noise_cov)
    for pick_ori, cls in zip((None, "vector"), CLASSES[kind], strict=True):
        stc = fit.apply(evoked, pick_ori=pick_ori)
        assert isinstance(stc, cls)
        assert stc.subject == "fsaverage5"
        assert_allclose(stc.times, evoked.times, atol=1e-12)
        for vertices, space in zip(stc.vertices, forward["src"], strict=True):
            assert_array_equal(vertices, space["vertno"])
        assert error(stc, sim, forward) < 5
        assert not (stc - stc).data.any()
        assert_array_equal(pickle.loads(pickle.dumps(stc)).data, stc.data)
        stc.save(tmp_path / "result-stc.h5", ftype="h5", overwrite=True)
        assert_array_equal(mne.read_source_estimate(tmp_path / "result-stc.h5").data, stc.data)


@pytest.mark.parametrize("loose", [0, 0.2, 1])
def test_orientations_agree_with_each_other_and_the_truth(method, make, sim, forward, error, loose):
    fit = make(sim.evoked, forward, sim.noise_cov, loose=loose)
    plain, normal, vector = (fit.apply(sim.evoked, pick_ori=o) for o in (None, "normal", "vector"))
    assert error(vector, sim, forward) < 3
    assert_allclose(
        normal.data, vector.project("normal", forward["src"])[0].data, atol=1e-6 * normal.data.max()
    )
    assert_allclose(
        plain.data, vector.magnitude().data if loose else normal.data, atol=1e-6 * normal.data.max()
    )
    near = np.linalg.norm(forward["source_rr"] - sim.positions[:, None], axis=-1) < 0.015
    agreement = np.corrcoef(*((near @ each.data).ravel() for each in (normal, sim.stc)))[0, 1]
    assert agreement > 0.9 or method == "snc_scan"  # whose neighbours repeat, not share, a source


@pytest.mark.parametrize("patches", [False, True])
@pytest.mark.parametrize(("options", "loose"), [({}, 0.2), ({"force_fixed": True}, 0)])
@pytest.mark.front_end
def test_converting_the_forward_changes_nothing(make, sim, forward, patches, options, loose):
    if patches:
        forward = forward.copy()
        mne.add_source_space_distances(forward["src"], dist_limit=0)
    converted = mne.convert_forward_solution(forward, surf_ori=True, **options)
    expected = make(sim.evoked, forward, sim.noise_cov, loose=loose)
    fit = make(sim.evoked, converted, sim.noise_cov, loose=loose or "auto")
    ours, theirs = (each.apply(sim.evoked, pick_ori="vector").data for each in (fit, expected))
    assert np.linalg.norm(ours - theirs) < 1e-2 * np.linalg.norm(theirs)


def test_impossible_orientations_are_refused(make, sim, spaces):
    fixed = mne.convert_forward_solution(spaces["surface"], force_fixed=True)
    with pytest.raises(ValueError, match="this one is fixed"):
        make(sim.evoked, fixed, sim.noise_cov, loose=0.2)
    with pytest.raises(ValueError, match="loose must be 1 for them"):
        make(sim.evoked, spaces["mixed"], sim.noise_cov, loose=0.2)
    with pytest.raises(ValueError, match="needs a value for the forward model's 'volume'"):
        make(sim.evoked, spaces["mixed"], sim.noise_cov, loose={"surface": 0.2})
    fit = make(sim.evoked, spaces["mixed"], sim.noise_cov, loose={"surface": 0, "volume": 1})
    with pytest.raises(ValueError, match="needs normals"):
        fit.apply(sim.evoked, pick_ori="normal")


def test_a_sphere_model_with_a_source_at_its_centre(make, sim, simulate, error):
    centre = np.array([0, 0, 0.04])
    src = mne.setup_volume_source_space(pos=20.0, sphere=(*centre, 0.075), exclude=0)
    sphere = mne.make_sphere_model(centre, None)
    forward = mne.make_forward_solution(sim.evoked.info, None, src, sphere)
    assert np.linalg.norm(forward["source_rr"] - centre, axis=1).min() < 1e-9
    sim = simulate(forward=forward, snr_db=20)
    stc = make(sim.evoked, forward, sim.noise_cov).apply(sim.evoked)
    assert stc.subject is None
    assert error(stc, sim, forward) < 5


@pytest.mark.parametrize("pick_ori", [None, "vector"])
@pytest.mark.currents
def test_estimates_morph(make, sim, head, pick_ori):
    stc = make(sim.evoked, head.forward, sim.noise_cov).apply(sim.evoked, pick_ori=pick_ori)
    morph = mne.compute_source_morph(
        head.forward["src"],
        subject_to=head.subject,
        spacing=[np.arange(10242)] * 2,
        subjects_dir=head.subjects_dir,
        warn=False,
    )
    morphed = morph.apply(stc)
    assert type(morphed) is type(stc)
    sizes = np.abs(morphed.data).max(axis=-1)
    assert 0 < np.mean(sizes > 0.1 * sizes.max()) < 0.05


@pytest.fixture
def labels(sim):
    """The surroundings of each true source, one of both hemispheres, and one with nothing."""
    found = []
    for hemi, vertices, data in zip(
        ("lh", "rh"), sim.stc.vertices, (sim.stc.lh_data, sim.stc.rh_data), strict=True
    ):
        active = data.any(axis=1)
        found.append(mne.Label(vertices[active | (vertices % 3 == 0)], hemi=hemi, name=hemi))
    return [*found, found[0] + found[1], mne.Label(vertices[~active][:1], hemi="rh")]


def test_label_gives_that_part_of_the_estimate(make, sim, forward, labels):
    fit = make(sim.evoked, forward, sim.noise_cov)
    for label in labels:
        stc, expected = fit.apply(sim.evoked, label=label), fit.apply(sim.evoked).in_label(label)
        assert_array_equal(stc.data, expected.data)
        assert_array_equal(np.concatenate(stc.vertices), np.concatenate(expected.vertices))
    with pytest.raises(ValueError, match="The label is of 'bert'"):
        fit.apply(sim.evoked, label=mne.Label([0], hemi="lh", subject="bert"))
    with pytest.raises(ValueError, match="holds no vertex"):
        fit.apply(sim.evoked, label=mne.Label([10**6], hemi="lh"))


@pytest.mark.parametrize("kind", ["surface", "mixed"])
def test_label_time_courses_are_mnes(method, make, sim, forward, spaces, labels, kind):
    forward = forward if kind == "surface" else spaces[kind]
    many = {"sparsity": 0.2} if method in ("snc", "nlc", "champagne") else {}
    fit = make(sim.evoked, forward, sim.noise_cov, **many)
    signed = "normal" if kind == "surface" else None
    modes = [(mode, signed) for mode in ("auto", "mean", "mean_flip", "max", "pca_flip")]
    if method == "snc_scan" and signed is None:
        del modes[0]  # its own filters
    for mode, pick_ori in [*modes, ("auto", "vector"), ("max", "vector")]:
        stc = fit.apply(sim.evoked, pick_ori=pick_ori)
        expected = mne.extract_label_time_course(stc, labels[:3], forward["src"], mode)
        ours = fit.extract_label_time_course(
            sim.evoked, labels[:3], forward["src"], mode=mode, pick_ori=pick_ori
        )
        assert expected.any()
        assert_allclose(ours, expected, atol=1e-10 * expected.max(), err_msg=mode)
