"""From the maps of an ICA to places in the brain."""

from typing import Any

import mne
import numpy as np

from .._data.names import rows_of
from .._data.prepare import DataOptions, prepare
from .._data.sources import Sources
from .._data.subspace import ICA
from .._utils.checks import check_count, check_number, check_option
from .._utils.docstrings import documented
from .._utils.progress import progress
from .._utils.threads import single_threaded_blas
from .._utils.types import Verbose
from ..inverse import MAKERS
from ..solvers import DipoleFit, fit_dipoles
from ._ica import patterns, pick_components


@documented
def localize_components(
    ica: ICA,
    forward: mne.Forward,
    *,
    picks: Any = None,
    method: str = "dipoles",
    max_dipoles: int = 2,
    solver_options: dict[str, Any] | None = None,
    verbose: Verbose = None,
) -> list[Any]:
    """Find where in the brain each component of an ICA comes from.

    Parameters
    ----------
    ica : ICA
        Any fitted ICA of MEG or EEG.
    forward : Forward
        The forward model. Dipoles lie on its locations, and point anywhere unless it is fixed.
    picks : int | list of int | None
        The components. None is all.
    method : "dipoles" | "snc" | "nlc" | "champagne" | "mem" | "hierarchical_bayes"
        Dipoles, or the solver that gives a source estimate of each map.
    max_dipoles : 1 | 2
        The most dipoles for a map. A second one is kept only if the evidence favours it.
    solver_options : dict | None
        For the solver's ``make`` function, such as ``noise_cov`` or ``loose``.
    {verbose}

    Returns
    -------
    locations : list of Dipole | list of SourceEstimate
        One for each component, in A·m for one unit of it. A Dipole has one or two entries in head
        coordinates, the stronger first, and its ``gof`` is that of both together. A low one
        means that the map is no focal brain source.
    """
    chosen = pick_components(ica, picks)
    check_option("method", method, ("dipoles", *MAKERS))
    check_count("max_dipoles", max_dipoles)
    check_number("max_dipoles", max_dipoles, 1, 2)
    if solver_options and method == "dipoles":
        raise ValueError("solver_options are for the solvers; dipoles take none.")
    if not len(chosen):
        return []
    with mne.use_log_level(verbose), single_threaded_blas():
        fields = patterns(ica)[:, chosen]
        if method != "dipoles":
            maps = (mne.EvokedArray(each[:, None], ica.info, verbose=False) for each in fields.T)
            return [
                MAKERS[method](each, forward, **solver_options or {}).apply(each)
                for each in progress(maps, "Components", len(chosen))
            ]
        evoked = mne.EvokedArray(np.c_[fields, -fields], ica.info, verbose=False)
        ready = prepare(evoked, forward, None, DataOptions(rank="info"), surface_default=1.0)
        sensors, sources = ready.sensors, ready.sources
        seen = sensors.operator @ fields[rows_of(sensors.names, ica.ch_names)]
        gain = ready.gain.unit * ready.gain.matrix.T
        gain = gain.reshape(len(sources.positions), sources.n_orient, -1)
        fits = fit_dipoles(gain, seen.T, sensors.rank, max_dipoles)
    return [_dipole(fit, sources, f"ICA{i:03d}") for i, fit in zip(chosen, fits, strict=True)]


def _dipole(fit: DipoleFit, sources: Sources, name: str) -> mne.Dipole:
    moments = sources.orient(fit.locations, fit.currents[..., None], "vector")[..., 0]
    sizes = np.linalg.norm(moments, axis=1)
    order = np.argsort(-sizes)
    count = len(sizes)
    return mne.Dipole(
        np.zeros(count),
        sources.positions[fit.locations[order]],
        sizes[order],
        (moments / sizes.clip(np.finfo(float).tiny)[:, None])[order],
        np.full(count, 100 * fit.explained),
        name,
    )
