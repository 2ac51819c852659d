"""A FreeSurfer subject made of what nilearn and MNE ship: an MRI, a cortex, a skull and a scalp."""

from importlib.resources import files
from pathlib import Path

import mne
import numpy as np

from .._utils.types import Array

FSAVERAGE = Path(str(files("mne"))) / "data" / "fsaverage"
LEAST_THICKNESS = 8.0  # mm, of skull and scalp together


def write_subject(folder: Path) -> None:
    """Write what MNE needs for forward models, MNI coordinates and plots."""
    for name in ("mri/transforms", "surf", "bem"):
        (folder / name).mkdir(parents=True)
    _write_mri(folder / "mri")
    _write_cortex(folder)
    _write_head(folder)


def _write_mri(folder: Path) -> None:
    """The MNI152 brain in 2 mm voxels, on FreeSurfer's grid around the origin."""
    from nibabel.freesurfer.mghformat import MGHImage
    from nilearn.datasets import load_mni152_template
    from nilearn.image import resample_img

    affine = np.array([[-2.0, 0, 0, 128], [0, 0, 2, -128], [0, -2, 0, 128], [0, 0, 0, 1]])
    image = resample_img(load_mni152_template(), affine, (128, 128, 128), "linear").get_fdata()
    MGHImage((255 * image / image.max()).astype(np.uint8), affine).to_filename(folder / "T1.mgz")
    identity = "1 0 0 0\n0 1 0 0\n0 0 1 0;"
    text = f"MNI Transform File\n\nTransform_Type = Linear;\nLinear_Transform =\n{identity}\n"
    (folder / "transforms" / "talairach.xfm").write_text(text, encoding="ascii")


def _write_cortex(folder: Path) -> None:
    from nibabel.freesurfer.io import write_morph_data
    from nilearn.datasets import load_fsaverage, load_fsaverage_data

    meshes = load_fsaverage("fsaverage5")
    names = {"white": "white_matter", "sphere.reg": "sphere"}
    for hemi, side in (("lh", "left"), ("rh", "right")):
        for name in ("white", "pial", "inflated", "sphere", "sphere.reg"):
            mesh = meshes[names.get(name, name)].parts[side]
            mne.write_surface(folder / "surf" / f"{hemi}.{name}", mesh.coordinates, mesh.faces)
        curvature = load_fsaverage_data("fsaverage5", data_type="curvature").data.parts[side]
        write_morph_data(folder / "surf" / f"{hemi}.curv", curvature)


def _write_head(folder: Path) -> None:
    (skull,) = mne.read_bem_surfaces(FSAVERAGE / "fsaverage-inner_skull-bem.fif")
    (scalp,) = mne.read_bem_surfaces(FSAVERAGE / "fsaverage-head.fif")
    inner = 1e3 * skull["rr"]
    outward = _to_scalp(inner, 1e3 * scalp["rr"])
    for name, share in (("inner_skull", 0), ("outer_skull", 0.5), ("outer_skin", 1)):
        mne.write_surface(folder / "bem" / f"{name}.surf", inner + share * outward, skull["tris"])


def _to_scalp(skull: Array, scalp: Array) -> Array:
    """The step from each point of the inner skull, away from its centre, to the scalp."""
    centre = skull.mean(axis=0)
    radii = np.linalg.norm(skull - centre, axis=1)
    directions = (skull - centre) / radii[:, None]
    thickness = np.maximum(radii_towards(directions, scalp - centre) - radii, LEAST_THICKNESS)
    return thickness[:, None] * directions


def radii_towards(directions: Array, surface: Array) -> Array:
    """The distance from the origin to the points of a surface around it, in these directions."""
    radii = np.linalg.norm(surface, axis=1)
    weights = np.exp(200 * (directions @ (surface / radii[:, None]).T - 1))
    return weights @ radii / weights.sum(axis=1)
