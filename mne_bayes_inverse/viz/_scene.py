"""The cortex in three dimensions, with each source's dipole and its 95% region."""

from typing import Any

import mne
import numpy as np

from .._data.recording import Recording
from .._template.atlas import Brain
from .._utils.checks import check_type
from .._utils.docstrings import documented
from .._utils.files import PathLike
from ..inverse import Fit

ARROW = 30.0  # mm, the length of the strongest dipole


@documented
def plot_sources_3d(
    fit: Fit,
    inst: Recording,
    forward: mne.Forward,
    *,
    tmin: float | None = None,
    tmax: float | None = None,
    subjects_dir: PathLike | None = None,
    show: bool = True,
) -> Any:
    """Draw the rows of ``fit.to_data_frame`` in a translucent cortex, with PyVista and without Qt.

    Parameters
    ----------
    fit : ChampagneFit | ScanFit | MEMFit | HierarchicalFit
        The fit.
    {listed}
    {subjects_dir}
    show : bool
        Whether to open a window. If not, ``plotter.screenshot("sources.png")`` saves a picture.

    Returns
    -------
    plotter : pyvista.Plotter
        The scene, in the millimetres of the subject's surfaces. Each arrow is a source's current at
        its peak, and each ball holds 95% of its location's probability.
    """
    import pyvista
    from matplotlib.colors import to_rgb

    check_type("fit", fit, Fit, "a fit")
    brain = Brain.of(forward, subjects_dir)
    listed = fit.list_sources(inst, forward, tmin=tmin, tmax=tmax)
    plotter: Any = pyvista.Plotter(off_screen=not show)
    for hemi in ("lh", "rh"):
        points, faces = mne.read_surface(brain.folder / "surf" / f"{hemi}.pial", verbose=False)
        cortex = pyvista.PolyData.from_regular_faces(points, faces.astype(int))
        plotter.add_mesh(cortex, color="lightgrey", opacity=0.25, smooth_shading=True, name=hemi)
    centres = brain.in_mri(fit.sources.positions[listed.locations])
    moments = listed.peak_moments @ brain.head_to_mri[:3, :3].T
    moments *= ARROW / np.linalg.norm(moments, axis=1).max()
    for index, (centre, moment, radius) in enumerate(
        zip(centres, moments, listed.radii, strict=True)
    ):
        colour = to_rgb(f"C{index}")
        arrow = pyvista.Arrow(start=centre, direction=moment, scale=float(np.linalg.norm(moment)))
        plotter.add_mesh(arrow, color=colour, name=f"dipole {index + 1}")
        ball = pyvista.Sphere(radius=radius, center=centre)
        plotter.add_mesh(
            ball, color=colour, opacity=0.3, smooth_shading=True, name=f"region {index + 1}"
        )
    plotter.view_vector((-1, 0.4, 0.5), viewup=(0, 0, 1))
    if show:
        plotter.show()
    return plotter
