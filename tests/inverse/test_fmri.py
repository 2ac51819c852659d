"""fMRI maps land on the right sources, in every frame and format."""

import shutil

import mne
import nibabel as nib
import numpy as np
import pytest
from nilearn.datasets import load_sample_motor_activation_image
from numpy.testing import assert_allclose

import mne_bayes_inverse as mbi

TO_MNI = nib.affines.from_matvec(np.diag([1.1, 1.05, 0.95]), (12, -20, 8))  # from the scanner
CENTRE = np.array([25.0, -18, 11])  # of the MRI, in the scanner
TURN = mne.transforms.rotation(0.3, -0.2, 0.5)[:3, :3]
AXES = {"plain": 3 * np.eye(3), "flipped": np.diag([-3, 3, 4]), "oblique": 3 * TURN[:, [2, 0, 1]]}


@pytest.fixture(scope="module")
def subjects_dir(head, tmp_path_factory):
    """The template subject, whose surface, scanner and MNI frames all differ."""
    folder = tmp_path_factory.mktemp("subjects") / head.subject
    shutil.copytree(head.subjects_dir / head.subject, folder, ignore=shutil.ignore_patterns("bem"))
    t1 = nib.load(folder / "mri" / "T1.mgz")
    affine = mne.transforms.translation(*CENTRE) @ t1.affine
    nib.MGHImage(np.asarray(t1.dataobj), affine).to_filename(folder / "mri" / "T1.mgz")
    rows = "\n".join(" ".join(map(str, row)) for row in TO_MNI[:3])
    text = f"MNI Transform File\n\nTransform_Type = Linear;\nLinear_Transform =\n{rows};\n"
    (folder / "mri" / "transforms" / "talairach.xfm").write_text(text)
    return folder.parent


def surface_ras(forward):
    to_mri = np.linalg.inv(forward["mri_head_t"]["trans"])
    return 1e3 * nib.affines.apply_affine(to_mri, forward["source_rr"])


def blob(place, axes=AXES["plain"]):
    affine = nib.affines.from_matvec(axes, place - axes @ [10, 14, 17])
    voxels = nib.affines.apply_affine(affine, np.moveaxis(np.indices((40, 40, 40)), 0, -1))
    return 8 * 0.5 ** ((np.linalg.norm(voxels - place, axis=-1) / 5) ** 2), affine


@pytest.mark.parametrize("axes", AXES)
@pytest.mark.parametrize("space", ["subject", "mni"])
@pytest.mark.parametrize("kind", ["surface", "volume", "mixed"])
def test_a_blob_lands_on_its_source(spaces, subjects_dir, kind, space, axes, tmp_path):
    place = surface_ras(spaces[kind])[100] + CENTRE
    place = nib.affines.apply_affine(TO_MNI, place) if space == "mni" else place
    data, affine = blob(place, AXES[axes])
    path = tmp_path / ("t.mgz" if axes == "flipped" else "t map.nii.gz")
    nib.save(nib.Nifti1Image(data.astype(np.float32), affine), path)
    prior = mbi.fmri_prior(path, spaces[kind], space=space, subjects_dir=subjects_dir)
    assert prior.data.argmax() == 100 and 4 < prior.data.max() < 8


def test_nan_negative_values_and_a_fourth_axis(forward, subjects_dir):
    data, affine = blob(surface_ras(forward)[100] + CENTRE)

    def mapped(data):
        image = nib.Nifti1Image(data, affine)
        return mbi.fmri_prior(image, forward, space="subject", subjects_dir=subjects_dir).data

    data[data < 1] = 0
    assert_allclose(mapped(np.where(data, data, -20)[..., None]), mapped(data))
    masked = mapped(np.where(data, data, np.nan))
    assert masked.argmax() == 100 and np.isfinite(masked).all()
    with pytest.raises(ValueError, match="map is empty"):
        mapped(-data)
    with pytest.raises(ValueError, match="a prior is one volume"):
        mapped(np.stack([data, data], axis=-1))
    affine[:3, 3] += 200
    with pytest.raises(ValueError, match="misses the brain"):
        mapped(data)
    affine = None
    with pytest.raises(ValueError, match="no affine"):
        mapped(data)


def test_a_real_motor_map_lands_on_the_right_hand_area(head):
    image, where = load_sample_motor_activation_image(), {"subjects_dir": head.subjects_dir}
    prior = mbi.fmri_prior(image, head.forward, space="mni", threshold=3.1, **where)
    top = prior.data[:, 0] > 0.8 * prior.data.max()
    assert_allclose(surface_ras(head.forward)[top].mean(axis=0), [39, -24, 52], atol=8)
    assert prior.lh_data.max() < 3.1


@pytest.mark.parametrize(("space", "size"), [("subject", 10242), ("mni", 10242), ("mni", 40962)])
@pytest.mark.parametrize("kind", ["surface", "volume", "mixed"])
def test_surface_maps_land_near_their_vertices(spaces, subjects_dir, kind, space, size, tmp_path):
    white = mne.read_surface(subjects_dir / "fsaverage5" / "surf" / "rh.white")[0]
    right = np.zeros(size, np.float32)
    right[:10242] = np.linalg.norm(white - white[0], axis=1) < 8
    pair = [nib.GiftiImage(darrays=[nib.gifti.GiftiDataArray(x)]) for x in (0 * right, right)]
    nib.save(pair[1], path := tmp_path / "rh.func.gii")
    prior = mbi.fmri_prior([pair[0], path], spaces[kind], space=space, subjects_dir=subjects_dir)
    assert np.linalg.norm(surface_ras(spaces[kind])[prior.data.argmax()] - white[0]) < 15


@pytest.mark.parametrize(
    ("image", "space", "message"),
    [
        ([np.ones(32492)] * 2, "mni", "must be on fsaverage"),
        ([np.ones(40962)] * 2, "subject", "the subject's mesh has 10242"),
        ([np.ones(10242)], "mni", r"a pair \(left, right\)"),
        (np.ones((3, 3, 3)), "mni", "image must be a volume"),
        (__file__, "mni", "not an image"),
        ("t.nii", "talairach", "space must be one of"),
    ],
)
def test_bad_maps_are_named(forward, subjects_dir, image, space, message):
    with pytest.raises((TypeError, ValueError), match=message):
        mbi.fmri_prior(image, forward, space=space, subjects_dir=subjects_dir)


def test_analyze_is_refused_and_giftis_tags_are_heeded(forward, subjects_dir):
    where = {"forward": forward, "space": "mni", "subjects_dir": subjects_dir}
    with pytest.raises(ValueError, match="Analyze"):
        mbi.fmri_prior(nib.AnalyzeImage(*blob(np.zeros(3))), **where)
    left, right = (
        nib.GiftiImage(
            meta=nib.gifti.GiftiMetaData(AnatomicalStructurePrimary=f"Cortex{side}"),
            darrays=[nib.gifti.GiftiDataArray(np.full(10242, value, np.float32))],
        )
        for side, value in (("Left", 1), ("Right", 0))
    )
    prior = mbi.fmri_prior([right, left], **where)
    assert prior.lh_data.all() and not prior.rh_data.any()
    with pytest.raises(ValueError, match="both surface maps are of the left"):
        mbi.fmri_prior([left, left], **where)
