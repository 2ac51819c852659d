"""The scan on MNE's objects."""

from dataclasses import replace

import mne
import numpy as np

from ... import solvers
from ..._data.intake import Fittable, as_fittable
from ..._data.prepare import DataOptions, Prepared, prepare
from ..._data.sensors import Rank
from ..._data.sources import Loose, PickOri
from ..._data.subspace import ICA
from ..._utils.checks import check_number
from ..._utils.docstrings import documented
from ..._utils.log import logger
from ..._utils.threads import single_threaded_blas
from ..._utils.types import Verbose
from .._fit import Estimates
from .._request import Label, Request
from .fit import ScanFit

SMOOTHING = 18.0  # mm, about how far the same source lies apart in different people


@documented
def make_snc_scan(
    inst: Fittable,
    forward: mne.Forward,
    noise_cov: mne.Covariance | None = None,
    *,
    loose: Loose = "auto",
    rank: Rank = None,
    ica: ICA | None = None,
    tmin: float | None = None,
    tmax: float | None = None,
    smoothing: float = SMOOTHING,
    verbose: Verbose = None,
) -> ScanFit:
    """Fit a filter to every location, for maps, regions, groups and connectivity.

    {scan_model}

    Parameters
    ----------
    {data_and_model}
    {optional_cov}
    {loose}
    {data_options}
    {scan_smoothing}
    {verbose}

    Returns
    -------
    fit : ScanFit
        The filters.
    """
    check_smoothing(smoothing)
    options = DataOptions(loose, rank, ica, tmin, tmax)
    with mne.use_log_level(verbose), single_threaded_blas():
        data = prepare(as_fittable(inst), forward, noise_cov, options)
        sources = data.sources
        if sources.n_orient > 1:  # the outputs are whitened over directions, whatever the prior
            sources = replace(sources, axes=np.tile(np.eye(3), (len(sources.axes), 1, 1)))
        scan = solve(data)
        fit = ScanFit(data.sensors, sources, scan, smoothing, data.nave, data.moments.n_samples)
        logger.info(f"Made filters for {len(fit.active)} locations")
    return fit


@documented
def apply_snc_scan(
    inst: Fittable,
    forward: mne.Forward,
    noise_cov: mne.Covariance | None = None,
    *,
    loose: Loose = "auto",
    rank: Rank = None,
    ica: ICA | None = None,
    tmin: float | None = None,
    tmax: float | None = None,
    smoothing: float = SMOOTHING,
    pick_ori: PickOri = None,
    label: Label = None,
    start: int | None = None,
    stop: int | None = None,
    return_generator: bool = False,
    verbose: Verbose = None,
) -> Estimates:
    """Map every location in units of its noise: ``make_snc_scan(...).apply(inst)``.

    {scan_model}

    Parameters
    ----------
    {data_and_model}
    {optional_cov}
    {loose}
    {data_options}
    {scan_smoothing}
    {apply_options}
    {verbose}

    Returns
    -------
    stc : SourceEstimate | list of SourceEstimate | generator
        The map, in MNE's class for the source space and ``pick_ori``. Noise has a size of about 1.
        Epochs, and the conditions of a list, give one each.
    """
    request = Request(pick_ori, label, start, stop, return_generator)
    inst = request.check(inst, forward, loose)
    fit = make_snc_scan(
        inst,
        forward,
        noise_cov,
        loose=loose,
        rank=rank,
        ica=ica,
        tmin=tmin,
        tmax=tmax,
        smoothing=smoothing,
        verbose=verbose,
    )
    return request.apply(fit, inst, verbose)


def check_smoothing(smoothing: float) -> None:
    """Require a width in mm. One in metres would smooth nothing, without a word."""
    check_number("smoothing", smoothing, 0, solvers.WIDEST)
    if 0 < smoothing < 1:
        raise ValueError(f"smoothing is in mm, so {smoothing} is too small. 0 switches it off.")


def solve(data: Prepared) -> solvers.Scan:
    """The scan of prepared data."""
    return solvers.snc_scan(data.gain, data.data, data.noise_cov, **data.layout)
