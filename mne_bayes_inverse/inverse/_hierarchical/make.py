"""Hierarchical Bayes, on MNE's objects."""

from collections.abc import Callable

import mne
import numpy as np
from mne.io import BaseRaw

from ... import solvers
from ..._data.intake import Fittable, as_fittable
from ..._data.maps import Map, read_map
from ..._data.mesh import make_mesh
from ..._data.prepare import DataOptions, Prepared, prepare
from ..._data.reading import trials
from ..._data.recording import Recording, time_axis
from ..._data.sensors import Rank
from ..._data.sources import Loose, PickOri, Sources
from ..._data.subspace import ICA
from ..._utils.checks import check_number
from ..._utils.docstrings import documented
from ..._utils.log import logger, warn
from ..._utils.threads import single_threaded_blas
from ..._utils.types import Array, Verbose
from ...solvers import Confidence, Geometry, Preset, check_controls
from .._fit import Estimates
from .._request import Label, Request
from .fit import HierarchicalFit

type Prior = Map | Callable[[float, float], Map | None] | None

MOST_WINDOWS = 1000


@documented
def make_hierarchical_bayes(
    inst: Fittable,
    forward: mne.Forward,
    noise_cov: mne.Covariance | None = None,
    *,
    loose: Loose = "auto",
    rank: Rank = None,
    ica: ICA | None = None,
    tmin: float | None = None,
    tmax: float | None = None,
    prior: Prior = None,
    magnification: float | None = None,
    confidence: Confidence = None,
    smoothing: float = 8.0,
    preset: Preset = "default",
    window: float | None = None,
    step: float | None = None,
    verbose: Verbose = None,
) -> HierarchicalFit:
    """Fit hierarchical Bayes: sources that profit from an fMRI map where it is right.

    {hierarchical_model}

    Parameters
    ----------
    {data_and_model}
    {unscaled_cov}
    {distributed_options}
    {hierarchical_options}
    {verbose}

    Returns
    -------
    fit : HierarchicalFit
        The fit. It warns if it has not converged.

    References
    ----------
    {yoshioka}
    """
    check_controls(magnification, confidence, smoothing, preset)
    inst = as_fittable(inst)
    options = DataOptions(loose, rank, ica, tmin, tmax)
    with mne.use_log_level(verbose), single_threaded_blas():
        data = prepare(inst, forward, noise_cov, options, surface_default=0)
        sfreq = inst.info["sfreq"]
        parts = _cut(data.window, sfreq, window, step)
        times = time_axis(inst)[0] + np.array([(p.start, p.stop - 1) for p in parts]) / sfreq
        solution = solvers.hierarchical_bayes(
            data.gain,
            data.data,
            Geometry(make_mesh(forward["src"]).edges),
            data.noise_cov,
            prior=_maps(prior, times, data.sources),
            windows=[_moments(inst, data, part) for part in parts] if len(parts) > 1 else None,
            n_orient=data.sources.n_orient,
            lacking=data.sensors.lacking,
            eyes=data.eyes,
            body=data.body,
            magnification=magnification,
            confidence=confidence,
            smoothing=smoothing,
            preset=preset,
        )
        fit = HierarchicalFit(
            data.sensors, data.sources, solution, times, data.nave, data.moments.n_samples
        )
        logger.info(f"Reached a log evidence of {fit.evidence:.1f} in {len(parts)} window(s)")
        if not fit.converged:
            warn("The fit has not converged. A higher confidence converges sooner.")
    return fit


@documented
def apply_hierarchical_bayes(
    inst: Fittable,
    forward: mne.Forward,
    noise_cov: mne.Covariance | None = None,
    *,
    loose: Loose = "auto",
    rank: Rank = None,
    ica: ICA | None = None,
    tmin: float | None = None,
    tmax: float | None = None,
    prior: Prior = None,
    magnification: float | None = None,
    confidence: Confidence = None,
    smoothing: float = 8.0,
    preset: Preset = "default",
    window: float | None = None,
    step: float | None = None,
    pick_ori: PickOri = None,
    label: Label = None,
    start: int | None = None,
    stop: int | None = None,
    return_generator: bool = False,
    verbose: Verbose = None,
) -> Estimates:
    """Localise sources under a prior map: ``make_hierarchical_bayes(...).apply(inst)``.

    {hierarchical_model}

    Parameters
    ----------
    {data_and_model}
    {unscaled_cov}
    {distributed_options}
    {hierarchical_options}
    {apply_options}
    {verbose}

    Returns
    -------
    {estimates}

    References
    ----------
    {yoshioka}
    """
    request = Request(pick_ori, label, start, stop, return_generator)
    inst = request.check(inst, forward, loose)
    fit = make_hierarchical_bayes(
        inst,
        forward,
        noise_cov,
        loose=loose,
        rank=rank,
        ica=ica,
        tmin=tmin,
        tmax=tmax,
        prior=prior,
        magnification=magnification,
        confidence=confidence,
        smoothing=smoothing,
        preset=preset,
        window=window,
        step=step,
        verbose=verbose,
    )
    return request.apply(fit, inst, verbose)


def _cut(span: slice, sfreq: float, window: float | None, step: float | None) -> list[slice]:
    """Windows of equal length that cover the span. The last is aligned to its end."""
    if window is None:
        if step is not None:
            raise ValueError("step is the time from one window to the next: pass window too.")
        return [span]
    check_number("window", window, 1 / sfreq)
    step = window / 2 if step is None else step
    check_number("step", step, 0, window)
    length = min(round(window * sfreq), span.stop - span.start)
    starts = [*range(span.start, span.stop - length, max(round(step * sfreq), 1))]
    if len(starts) >= MOST_WINDOWS:
        raise ValueError(
            f"That makes {len(starts) + 1:,} windows; the limit is {MOST_WINDOWS:,}. "
            "Choose a longer window or step, or a shorter span with tmin and tmax."
        )
    return [slice(start, start + length) for start in [*starts, span.stop - length]]


def _maps(prior: Prior, times: Array, sources: Sources) -> Array | None:
    maps = [prior(*pair) for pair in times.tolist()] if callable(prior) else [prior]
    if all(each is None for each in maps):
        return None
    nothing = np.zeros(len(sources.positions))
    return np.array([nothing if m is None else read_map("prior", m, sources) for m in maps])


def _moments(inst: Recording, data: Prepared, part: slice) -> solvers.Moments:
    """The moments of a window, or of all the data if the window is marked bad or is empty."""
    stream = trials(inst, data.sensors.names, part, skip_bad_spans=True)
    blocks = [data.sensors.operator @ block for trial in stream for block in trial if block.any()]
    if not blocks:
        return data.moments
    return solvers.Moments.from_blocks(blocks, center=isinstance(inst, BaseRaw))
