"""Maximum entropy on the mean, on MNE's objects."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import mne
import numpy as np
from mne.io import BaseRaw
from numpy.typing import ArrayLike

from ... import solvers
from ..._data.estimate import Estimate
from ..._data.intake import Fittable, as_fittable
from ..._data.maps import Labels, Map, as_labels, label_numbers, read_map
from ..._data.mesh import make_mesh
from ..._data.prepare import DataOptions, Prepared, prepare
from ..._data.reading import trials
from ..._data.recording import Recording
from ..._data.sensors import Rank
from ..._data.sources import Loose, PickOri, Sources
from ..._data.subspace import ICA
from ..._utils.docstrings import documented
from ..._utils.log import logger, warn
from ..._utils.threads import single_threaded_blas
from ..._utils.types import Array, Verbose
from ...solvers import Band, Geometry, Method, choose_bands, choose_method
from .._fit import Estimates
from .._request import Label, Request
from .fit import MEMFit


@documented
def make_mem(
    inst: Fittable,
    forward: mne.Forward,
    noise_cov: mne.Covariance | None = None,
    *,
    loose: Loose = "auto",
    rank: Rank = None,
    ica: ICA | None = None,
    tmin: float | None = None,
    tmax: float | None = None,
    method: Method = "auto",
    parcels: Labels | Estimate | ArrayLike | None = None,
    prior: Map | None = None,
    parcel_size: float | None = None,
    smoothing: float | None = None,
    depth: float = 0.5,
    wavelet: bool = False,
    fmin: float | None = None,
    fmax: float | None = None,
    verbose: Verbose = None,
) -> MEMFit:
    """Fit maximum entropy on the mean (MEM): where sources are, and how far they extend.

    {mem_model}

    Parameters
    ----------
    {data_and_model}
    {unscaled_cov}
    {distributed_options}
    {mem_options}
    {verbose}

    Returns
    -------
    fit : MEMFit
        The fit. It warns if nothing in the data looks like a source.

    References
    ----------
    {amblard}
    {lapalme}
    """
    method = choose_method(method, parcels is not None)
    if not wavelet and (fmin, fmax) != (None, None):
        raise ValueError("fmin and fmax choose the bands of wavelet MEM: pass wavelet=True too.")
    inst = as_fittable(inst)
    options = DataOptions(loose, rank, ica, tmin, tmax)
    with mne.use_log_level(verbose), single_threaded_blas():
        data = prepare(inst, forward, noise_cov, options, surface_default=0)
        sfreq = inst.info["sfreq"]
        n_times = data.window.stop - data.window.start
        bands = choose_bands(n_times, sfreq, fmin, fmax) if wavelet else [Band()]
        numbers, probabilities = _read_law(parcels, prior, data.sources)
        mesh = make_mesh(forward["src"])
        solve = partial(
            solvers.mem,
            data.gain,
            edges=Geometry(mesh.edges),
            noise_cov=data.noise_cov,
            n_orient=data.sources.n_orient,
            lacking=data.sensors.lacking,
            eyes=data.eyes,
            body=data.body,
            modes=data.sources.modes,
            method=method,
            parcels=numbers,
            prior=probabilities,
            parcel_size=parcel_size,
            smoothing=smoothing,
            depth=depth,
        )
        laws = [
            solve(
                _moments(inst, data, band) if band.level else data.data,
                samples=_samples(inst, data, band),
            )
            for band in bands
        ]
        fit = MEMFit(
            data.sensors,
            data.sources,
            laws,
            bands,
            mesh.sizes.copy(),
            method,
            sfreq,
            data.nave,
            data.moments.n_samples,
        )
        _report(fit)
    return fit


@documented
def apply_mem(
    inst: Fittable,
    forward: mne.Forward,
    noise_cov: mne.Covariance | None = None,
    *,
    loose: Loose = "auto",
    rank: Rank = None,
    ica: ICA | None = None,
    tmin: float | None = None,
    tmax: float | None = None,
    method: Method = "auto",
    parcels: Labels | Estimate | ArrayLike | None = None,
    prior: Map | None = None,
    parcel_size: float | None = None,
    smoothing: float | None = None,
    depth: float = 0.5,
    wavelet: bool = False,
    fmin: float | None = None,
    fmax: float | None = None,
    pick_ori: PickOri = None,
    label: Label = None,
    start: int | None = None,
    stop: int | None = None,
    return_generator: bool = False,
    verbose: Verbose = None,
) -> Estimates:
    """Localise sources and their extent with MEM: ``make_mem(...).apply(inst)``.

    {mem_model}

    Parameters
    ----------
    {data_and_model}
    {unscaled_cov}
    {distributed_options}
    {mem_options}
    {apply_options}
    {verbose}

    Returns
    -------
    {estimates}

    References
    ----------
    {amblard}
    {lapalme}
    """
    request = Request(pick_ori, label, start, stop, return_generator)
    inst = request.check(inst, forward, loose)
    fit = make_mem(
        inst,
        forward,
        noise_cov,
        loose=loose,
        rank=rank,
        ica=ica,
        tmin=tmin,
        tmax=tmax,
        method=method,
        parcels=parcels,
        prior=prior,
        parcel_size=parcel_size,
        smoothing=smoothing,
        depth=depth,
        wavelet=wavelet,
        fmin=fmin,
        fmax=fmax,
        verbose=verbose,
    )
    return request.apply(fit, inst, verbose)


def _report(fit: MEMFit) -> None:
    logger.info(f"Made a reference law of {fit.n_parcels} parcels")
    if not fit.significant:
        warn(
            "Nothing in the data looks more like a source than like noise "
            f"(p = {fit.p_value:.2g}), so the estimate is tentative. A brief response is easier "
            "to detect in a window around it: see tmin and tmax."
        )


def _read_law(parcels: Any, prior: Any, sources: Sources) -> tuple[Array | None, Array | None]:
    """The user's parcels and probabilities, as one number for each location."""
    if (labels := as_labels(parcels)) is not None:
        parcels = label_numbers(labels, sources)
        if isinstance(prior, list | tuple | np.ndarray) and np.shape(prior) == (len(labels),):
            prior = prior if as_labels(prior) else np.r_[prior, 0][parcels]
    elif parcels is not None:
        parcels = read_map("parcels", parcels, sources, missing=-1)
    return parcels, None if prior is None else read_map("prior", prior, sources)


def _coefficients(inst: Recording, data: Prepared, band: Band) -> Iterator[Array]:
    """A band's wavelet coefficients, or without wavelets the samples, in blocks."""
    stream = trials(inst, data.sensors.names, data.window, skip_bad_spans=True)
    return (band.coefficients(block) for trial in stream for block in trial if block.size)


def _moments(inst: Recording, data: Prepared, band: Band) -> solvers.Moments:
    blocks = _coefficients(inst, data, band)
    moments = solvers.Moments.from_blocks(blocks, center=isinstance(inst, BaseRaw))
    return moments.transform(data.sensors.operator)


def _samples(inst: Recording, data: Prepared, band: Band) -> Iterator[Array]:
    """The coefficients as the solver sees them. They are read only if it asks for them."""
    for block in _coefficients(inst, data, band):
        if block.size:
            offset = block.mean(axis=1, keepdims=True) if isinstance(inst, BaseRaw) else 0
            yield data.sensors.operator @ (block - offset)
