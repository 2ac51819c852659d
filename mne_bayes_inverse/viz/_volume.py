"""Estimates as images in MNI space: on slices, in a glass brain, and for other programs."""

from typing import TYPE_CHECKING, Any, Literal

import mne
import numpy as np

from .._data.estimate import Estimate
from .._data.maps import read_map
from .._data.sources import make_sources
from .._template.atlas import Brain
from .._utils.checks import check_option
from .._utils.docstrings import documented
from .._utils.files import PathLike
from ._maps import Reduce, Scale, Time, is_sparse, map_values

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# The usual grid of 2 mm in MNI space.
SHAPE = (91, 109, 91)
AFFINE = np.array([[2.0, 0, 0, -90], [0, 2, 0, -126], [0, 0, 2, -72], [0, 0, 0, 1]])
SPOT = 6.0  # mm, the radius of a source among zeros


@documented
def to_nifti(
    stc: Estimate,
    forward: mne.Forward,
    *,
    time: Time = None,
    reduce: Reduce = "rms",
    subjects_dir: PathLike | None = None,
) -> Any:
    """Make a volume of any estimate, in MNI space with voxels of 2 mm.

    Each voxel takes the value of the nearest source. A source among zeros is a ball of 6 mm.

    Parameters
    ----------
    stc : SourceEstimate
        An estimate on any source space, in its own unit.
    forward : Forward
        Its forward model.
    {map_time}
    {subjects_dir}

    Returns
    -------
    image : nibabel.nifti1.Nifti1Image
        The volume. Save it with ``image.to_filename("sources.nii.gz")``.
    """
    from nibabel.nifti1 import Nifti1Image
    from scipy.spatial import KDTree

    brain, sources = Brain.of(forward, subjects_dir), make_sources(forward, "auto")
    part = mne.VolSourceEstimate(
        map_values(stc, time, reduce)[:, None], stc.vertices, 0, 1, stc.subject
    )
    values, points = read_map("stc", part, sources), brain.in_mni(sources.positions)
    if is_sparse(values):
        points, values, reach = points[values != 0], values[values != 0], SPOT
    else:
        reach = np.median(KDTree(points).query(points, 5)[0][:, -1])
    voxels = mne.transforms.apply_trans(AFFINE, np.indices(SHAPE).reshape(3, -1).T)
    nearest = KDTree(points).query(voxels, distance_upper_bound=reach)[1]
    image = Nifti1Image(np.r_[values, 0][nearest].reshape(SHAPE).astype(np.float32), AFFINE)
    image.set_sform(AFFINE, "mni")
    image.header.set_xyzt_units("mm")
    return image


@documented
def plot_volume(
    stc: Estimate,
    forward: mne.Forward,
    *,
    kind: Literal["slices", "glass"] = "slices",
    time: Time = None,
    reduce: Reduce = "rms",
    threshold: float | None = None,
    subjects_dir: PathLike | None = None,
    show: bool = True,
) -> "Figure":
    """Draw any estimate with nilearn, in MNI coordinates.

    Parameters
    ----------
    stc : SourceEstimate
        An estimate on any source space.
    forward : Forward
        Its forward model.
    kind : "slices" | "glass"
        Three slices of the subject's MRI through the peak, or a glass brain.
    {map_options}
    {subjects_dir}
    show : bool
        Whether to open the figure.

    Returns
    -------
    fig : matplotlib.figure.Figure
        The figure.
    """
    import matplotlib.pyplot as plt
    from nilearn import plotting
    from nilearn.image import new_img_like

    check_option("kind", kind, ("slices", "glass"))
    image = to_nifti(stc, forward, time=time, reduce=reduce, subjects_dir=subjects_dir)
    scale = Scale.of(map_values(stc, time, reduce), threshold)
    data = scale.factor * image.get_fdata()
    fig = plt.figure(figsize=(11, 3.4))
    options = {"axes": fig.add_axes((0, 0, 0.9, 1)), "colorbar": False, "cmap": scale.cmap}
    options |= {"threshold": scale.threshold, "vmin": scale.low, "vmax": scale.peak}
    if kind == "glass":
        plotting.plot_glass_brain(
            new_img_like(image, data), display_mode="lyrz", plot_abs=False, **options
        )
    else:
        peak = np.argwhere(np.abs(data) == np.abs(data).max()).mean(axis=0)
        options |= {"cut_coords": mne.transforms.apply_trans(AFFINE, peak), "black_bg": False}
        anatomy = _anatomy(Brain.of(forward, subjects_dir))
        plotting.plot_stat_map(
            new_img_like(image, data), anatomy, draw_cross=False, dim=-0.3, **options
        )
    fig.colorbar(scale.mappable, fig.add_axes((0.92, 0.15, 0.015, 0.7)), label=scale.unit)
    if show:
        plt.show()
    return fig


def _anatomy(brain: Brain) -> Any:
    """The subject's T1, moved to MNI space."""
    from nibabel.freesurfer.mghformat import MGHImage
    from nibabel.nifti1 import Nifti1Image
    from nilearn.image import resample_img

    image: Any = MGHImage.from_filename(brain.folder / "mri" / "T1.mgz")
    to_mni = brain.mri_to_mni.copy()
    to_mni[:3, 3] *= 1e3
    moved = Nifti1Image(image.get_fdata(dtype=np.float32), to_mni @ image.header.get_vox2ras_tkr())
    return resample_img(moved, AFFINE, SHAPE, "linear")
