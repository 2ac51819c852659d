"""The task-related independent component of an fMRI run."""

from typing import Any, Literal

import numpy as np

from .._utils.checks import check_count, check_number, check_option
from .._utils.docstrings import documented
from .._utils.log import listing, logger
from .._utils.memory import check_memory
from .._utils.types import Array
from ..inverse import load_volume


@documented
def fmri_ica(
    image: Any,
    design: Any,
    *,
    t_r: float | None = None,
    trial_type: str | list[str] | None = None,
    kind: Literal["spatial", "temporal"] = "spatial",
    n_components: int = 15,
    mask: Any = None,
    threshold: float = 2.0,
    rng: int | np.random.Generator = 0,
) -> Any:
    """Find the component of an fMRI run that follows the task, as a map for :func:`fmri_prior`.

    Parameters
    ----------
    image : path-like | nibabel.spatialimages.SpatialImage
        The 4-D run, after motion correction. Linear drifts are removed.
    design : array-like, shape (n_scans,) | pandas.DataFrame
        The expected response at each scan. Or events with the columns ``onset`` and ``duration``
        in s, which are convolved with the SPM haemodynamic response.
    t_r : float | None
        The time between scans in s, which events need.
    trial_type : str | list of str | None
        The events that make the task. It is needed if their ``trial_type`` column has several.
    kind : "spatial" | "temporal"
        Whether the maps or the time courses are independent. Spatial is usually better.
    n_components : int
        The number of components.
    mask : path-like | nibabel.spatialimages.SpatialImage | None
        The voxels to use. None is all that are finite and vary.
    threshold : float
        Lower z-scores become 0. They are relative to the map, and no significance levels.
    rng : int | numpy.random.Generator
        The seed of FastICA.

    Returns
    -------
    image : nibabel.nifti1.Nifti1Image
        The map in the frame of the run, positive where the signal rises with the task. Its
        ``extra`` holds the ``time_course`` and that course's ``correlation`` with the design.

    References
    ----------
    {rajapakse}
    """
    from nibabel.nifti1 import Nifti1Image
    from nilearn.image import resample_to_img
    from scipy.signal import detrend
    from sklearn.decomposition import FastICA

    check_option("kind", kind, ("spatial", "temporal"))
    check_count("n_components", n_components)
    check_number("threshold", threshold)
    image = load_volume(image)
    if len(image.shape) != 4 or image.shape[3] < n_components + 3:
        raise ValueError(
            f"The run must be 4-D with {n_components + 3} or more scans, got {image.shape}."
        )
    expected = detrend(_regressor(_of_type(design, trial_type), image.shape[3], t_r))
    check_memory(2 * int(np.prod(image.shape)), "Resample the run.")
    data = np.asarray(image.dataobj, np.float32)
    inside = np.isfinite(data).all(axis=3) & (data != data[..., :1]).any(axis=3)
    if mask is not None:
        inside &= resample_to_img(load_volume(mask), image, "nearest").get_fdata() > 0
    if inside.sum() <= n_components:
        raise ValueError(f"Only {inside.sum()} voxels vary, too few for {n_components} components.")
    voxels = detrend(data[inside])
    basis = np.linalg.eigh(voxels.T @ voxels)[1][:, -n_components:]
    reduced = (voxels @ basis).astype(float)
    ica = FastICA(
        max_iter=1000, tol=1e-3, random_state=np.random.default_rng(rng).integers(1 << 31)
    )
    if kind == "spatial":
        maps = ica.fit_transform(reduced)
        courses = basis @ ica.mixing_
    else:
        courses = ica.fit_transform(basis.astype(float))
        maps = reduced @ ica.mixing_
    correlations = np.corrcoef(expected, courses.T)[0, 1:]
    best = np.abs(correlations).argmax()
    sign = np.sign(correlations[best])
    correlation = float(abs(correlations[best]))
    logger.info(f"The best of {n_components} components correlates {correlation:.2f} with the task")
    scores = sign * (maps[:, best] - maps[:, best].mean()) / maps[:, best].std()
    volume = np.zeros(inside.shape, np.float32)
    volume[inside] = np.where(scores > threshold, scores, 0)
    extra = {"correlation": correlation, "time_course": sign * courses[:, best]}
    return Nifti1Image(volume, image.affine, extra=extra)


def _of_type(design: Any, trial_type: str | list[str] | None) -> Any:
    present = (
        design["trial_type"].unique().tolist()
        if "trial_type" in getattr(design, "columns", ())
        else []
    )
    if trial_type is None and len(present) < 2:
        return design
    wanted = [trial_type] if isinstance(trial_type, str) else trial_type
    if not wanted or not set(wanted) <= set(present):
        raise ValueError(f"trial_type must name the task among the events' {listing(present, 12)}.")
    return design[design["trial_type"].isin(wanted)]


def _regressor(design: Any, n_scans: int, t_r: float | None) -> Array:
    from nilearn.glm.first_level import compute_regressor

    if hasattr(design, "columns"):
        if not {"onset", "duration"} <= set(design.columns) or t_r is None:
            raise ValueError("Events need the columns onset and duration, and t_r.")
        check_number("t_r", t_r, 1e-3)
        events = np.array([design["onset"], design["duration"], np.ones(len(design))], float)
        design = compute_regressor(events, "spm", t_r * np.arange(n_scans))[0][:, 0]
    values = np.asarray(design, float)
    if values.shape != (n_scans,) or not np.isfinite(values).all() or not np.ptp(values):
        raise ValueError(
            f"The design must be {n_scans} finite values that vary, one for each scan."
        )
    return values
