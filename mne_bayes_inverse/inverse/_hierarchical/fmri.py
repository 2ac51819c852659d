"""fMRI maps, in a volume or on a surface, as one value for each source."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import mne
import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from ..._data.estimate import Estimate
from ..._data.mesh import surface_cells
from ..._data.sources import Sources, make_sources
from ..._utils.checks import check_number, check_option
from ..._utils.docstrings import documented
from ..._utils.files import PathLike
from ..._utils.log import warn
from ..._utils.memory import check_memory
from ..._utils.types import Array
from ...solvers import FWHM

BLUR = 5.0  # mm, the full width at half maximum over which voxels are averaged
LIFT = 1.25e-3  # m from the white surface to the middle of the grey matter
NEAR = 15.0  # mm; activity further from every source is outside the source space
FSAVERAGE = (10242, 40962, 163842)  # vertices; each mesh starts with those of the one before


@documented
def fmri_prior(
    image: Any,
    forward: mne.Forward,
    *,
    space: Literal["mni", "subject"],
    threshold: float = 0.0,
    subject: str | None = None,
    subjects_dir: PathLike | None = None,
) -> Estimate:
    """Map an fMRI statistic onto the sources, for :func:`apply_hierarchical_bayes`.

    Parameters
    ----------
    image : path-like | nibabel.spatialimages.SpatialImage | pair of them | SurfaceImage
        One NIfTI or MGZ volume, or the left and the right hemisphere's GIFTI maps. Negative values
        count as 0, and NaN as not measured.
    forward : Forward
        The forward model, on any source space.
    space : "mni" | "subject"
        The frame of the image, which its header cannot tell. ``"subject"`` is the scanner frame of
        the subject's ``T1.mgz``, or the subject's own mesh. ``"mni"`` is MNI space, or for surface
        maps the mesh of fsaverage, fsaverage6 or fsaverage5.
    threshold : float
        Lower values count as 0. For a t-map, about 3.1 is the paper's p < 0.001.
    subject : str | None
        The FreeSurfer subject. None is that of the forward model.
    subjects_dir : path-like | None
        The FreeSurfer folder. None is MNE's ``SUBJECTS_DIR``.

    Returns
    -------
    prior : SourceEstimate
        The mean of the map around each source, as an estimate with one sample.

    References
    ----------
    {yoshioka}
    """
    check_option("space", space, ("mni", "subject"))
    check_number("threshold", threshold)
    sources = make_sources(forward, "auto")
    sources.check_subject("subject", subject)

    def folder() -> Path:
        if (name := subject or sources.subject) is None:
            raise ValueError("The forward model names no subject. Pass subject.")
        return Path(mne.utils.get_subjects_dir(subjects_dir, raise_error=True), name)

    if hasattr(getattr(image, "data", None), "parts"):  # nilearn's SurfaceImage
        image = [image.data.parts[side] for side in ("left", "right")]
    if isinstance(image, list | tuple):
        maps = _read_surfaces(image, threshold)
        maps = _from_fsaverage(maps, folder()) if space == "mni" else maps
        values = _from_surfaces(maps, forward, folder)
    else:
        data, affine = _read_volume(image, threshold)
        values = _from_volume(data, affine, _positions(sources, forward, space, folder()))
    if not values.any():
        raise ValueError("The map misses the brain: it is zero at every source.")
    return sources.to_map(values)


def _thresholded(data: Array, threshold: float) -> Array:
    """The map with 0 under the threshold, and NaN where it is not finite."""
    data = np.where(np.isfinite(data), data, np.nan)
    if not (data > threshold).any():
        raise ValueError(f"The map is empty: no value lies above {threshold:g}.")
    return np.where(data <= threshold, 0, data)


def _read_volume(image: Any, threshold: float) -> tuple[Array, Array]:
    image = load_volume(image)
    if image.shape[3:] not in ((), (1,), (1, 1)):
        raise ValueError(
            f"The image has shape {image.shape}, but a prior is one volume. "
            "Choose one with nilearn.image.index_img."
        )
    check_memory(3 * np.prod(image.shape, dtype=int), "Resample the image.")
    data = np.asarray(image.dataobj, np.float32).reshape(image.shape[:3])
    return _thresholded(data, threshold), image.affine


def load_volume(image: Any) -> Any:
    """Open a volume image, and require that it knows where its voxels are."""
    from nibabel.analyze import AnalyzeImage
    from nibabel.filebasedimages import ImageFileError
    from nibabel.loadsave import load
    from nibabel.nifti1 import Nifti1Pair
    from nibabel.spatialimages import SpatialImage

    if isinstance(image, str | os.PathLike):
        try:
            image = load(Path(image).expanduser())
        except ImageFileError as error:
            raise ValueError(f"{image} is not an image that nibabel reads.") from error
    if not isinstance(image, SpatialImage) or len(image.shape) < 3 or 1 in image.shape[:3]:
        raise TypeError(
            f"image must be a volume, or a pair of surface maps (left, right); got {image!r:.60}."
        )
    if isinstance(image, AnalyzeImage) and not isinstance(image, Nifti1Pair):
        raise ValueError("An Analyze image does not say which side is left. Convert it to NIfTI.")
    codes = [image.header[f"{f}form_code"] for f in "sq" if isinstance(image, Nifti1Pair)]
    if image.affine is None or (codes and not any(codes)):
        raise ValueError("The image has no affine, so its voxels could be anywhere.")
    return image


def _positions(sources: Sources, forward: mne.Forward, space: str, folder: Path) -> Array:
    """The sources in the image's frame, in mm."""
    from nibabel.freesurfer.mghformat import MGHImage

    on_cortex = [each["type"] == "surf" for each in forward["src"]]
    lifts = LIFT * np.repeat(on_cortex, [len(each) for each in sources.vertices])
    points = _in_mri(sources.positions + lifts[:, None] * sources.normals, forward)
    if space == "mni":
        to_mni = mne.read_talxfm(folder.name, folder.parent, verbose=False)
        return 1e3 * mne.transforms.apply_trans(to_mni, points)
    header: Any = MGHImage.from_filename(folder / "mri" / "T1.mgz").header
    to_scanner = header.get_vox2ras() @ np.linalg.inv(header.get_vox2ras_tkr())
    return mne.transforms.apply_trans(to_scanner, 1e3 * points)


def _in_mri(points: Array, forward: mne.Forward) -> Array:
    head_to_mri = mne.transforms.invert_transform(forward["mri_head_t"])
    return mne.transforms.apply_trans(head_to_mri, points)


def _from_volume(data: Array, affine: Array, points: Array) -> Array:
    """The Gaussian mean of the finite voxels around each point."""
    active = np.argwhere(data > 0)
    active = active[:: 1 + len(active) // 5000]
    places = mne.transforms.apply_trans(affine, active)
    near = KDTree(points).query(places, distance_upper_bound=NEAR)[0] < np.inf
    share = np.average(near, weights=data[tuple(active.T)])
    problem = f"{1 - share:.0%} of its activity is over {NEAR:g} mm from every source"
    if share < 0.1:
        raise ValueError(f"The map misses the brain: {problem}. Is space right?")
    if share < 0.5:
        warn(f"The map may be in another frame: {problem}. Is space right?")
    voxels = mne.transforms.apply_trans(np.linalg.inv(affine), points).T
    deviations = BLUR / FWHM / np.linalg.norm(affine[:3, :3], axis=0)
    total, weight = (
        ndimage.map_coordinates(
            ndimage.gaussian_filter(each, deviations, mode="constant", truncate=3),
            voxels,
            order=1,
            mode="grid-constant",
        )
        for each in (np.nan_to_num(data), np.isfinite(data).astype(np.float32))
    )
    return np.asarray(total / weight.clip(0.05), float)


def _read_surfaces(images: Sequence[Any], threshold: float) -> list[Array]:
    from nibabel.gifti.gifti import GiftiImage
    from nilearn.surface import load_surf_data

    images = [
        GiftiImage.from_filename(each) if str(each).lower().endswith(".gii") else each
        for each in images
    ]
    sides = [_hemisphere(each) if isinstance(each, GiftiImage) else None for each in images]
    if len(sides) == 2 and sides[0] == sides[1] is not None:
        raise ValueError(f"By their tags, both surface maps are of the {sides[0]} hemisphere.")
    if len(sides) == 2 and (sides[0] == "right" or sides[1] == "left"):
        images.reverse()
    maps = [
        np.squeeze(each.agg_data() if isinstance(each, GiftiImage) else load_surf_data(each))
        for each in images
    ]
    if len(maps) != 2 or any(each.ndim != 1 for each in maps):
        raise ValueError(
            "Surface maps must be a pair (left, right) with one value for each vertex, "
            f"got shapes {[each.shape for each in maps]}."
        )
    return np.split(_thresholded(np.concatenate(maps), threshold), [len(maps[0])])


def _hemisphere(image: Any) -> str | None:
    tags = [each.meta.get("AnatomicalStructurePrimary") for each in (image, *image.darrays)]
    return next((side.lower() for side in ("Left", "Right") if f"Cortex{side}" in tags), None)


def _from_fsaverage(maps: list[Array], folder: Path) -> list[Array]:
    """The maps on the subject's mesh, through FreeSurfer's spherical registration."""
    from nilearn.datasets import load_fsaverage

    if any(len(each) not in FSAVERAGE for each in maps):
        raise ValueError(
            f"With space='mni', a surface map must be on fsaverage, with one of {FSAVERAGE} "
            f"vertices; these have {[len(each) for each in maps]}."
        )
    spheres = load_fsaverage("fsaverage5")["sphere"].parts
    morphed = []
    for values, side in zip(maps, ("left", "right"), strict=True):
        points = mne.read_surface(folder / "surf" / f"{side[0]}h.sphere.reg", verbose=False)[0]
        morphed.append(values[KDTree(spheres[side].coordinates).query(points)[1]])
    return morphed


def _from_surfaces(maps: list[Array], forward: mne.Forward, folder: Any) -> Array:
    """The mean over the vertices that are nearest to each source."""
    parts = []
    for index, space in enumerate(forward["src"]):
        if space["type"] == "surf":
            values = maps[index]
            cells = surface_cells(space)
        else:
            paths = (folder() / "surf" / f"{hemi}.white" for hemi in ("lh", "rh"))
            cortex = np.vstack([mne.read_surface(path, verbose=False)[0] for path in paths])
            tree = KDTree(1e3 * _in_mri(space["rr"][space["vertno"]], forward))
            distances, cells = tree.query(cortex)
            values = np.concatenate(maps)
            cells = np.where(distances < NEAR, cells, -1)
        if len(values) != len(cells):
            raise ValueError(
                f"The map has {len(values)} vertices, but the subject's mesh has {len(cells)}. "
                "For a map on fsaverage, pass space='mni'."
            )
        used = (cells >= 0) & np.isfinite(values)
        n = len(space["vertno"])
        counts = np.bincount(cells[used], minlength=n)
        parts.append(np.bincount(cells[used], values[used], n) / counts.clip(1))
    return np.concatenate(parts)
