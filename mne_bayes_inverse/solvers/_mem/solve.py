"""Maximum entropy on the mean, on arrays."""

from collections.abc import Iterable
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from ..._utils.checks import check_matrix, check_number, check_option, check_values
from ..._utils.docstrings import documented
from ..._utils.threads import single_threaded_blas
from ..._utils.types import Array, Sparse
from .._common.average import Average
from .._common.geometry import FWHM, WIDEST, as_geometry
from .._common.lead_field import Gain
from .._common.moments import Moments
from .._common.problem import Data
from .._whitening import whiten
from . import constants as c
from .recipes import LawInputs, classic, refit, reparcel
from .reference_law import Law

type Method = Literal["auto", "reparcel", "refit", "classic"]


@documented
@single_threaded_blas()
def mem(
    gain: Gain,
    data: Data,
    edges: Sparse,
    noise_cov: ArrayLike | None = None,
    *,
    n_orient: int = 1,
    lacking: ArrayLike | None = None,
    eyes: ArrayLike | None = None,
    body: ArrayLike | None = None,
    modes: ArrayLike | None = None,
    method: Method = "auto",
    parcels: ArrayLike | None = None,
    prior: ArrayLike | None = None,
    parcel_size: float | None = None,
    smoothing: float | None = None,
    depth: float = 0.5,
    samples: Iterable[ArrayLike] | None = None,
) -> Law:
    """Make the reference law of maximum entropy on the mean (MEM).

    {mem_model}

    Parameters
    ----------
    {arrays}
    {edges}
    {scaled_cov}
    {array_layout}
    {eyes}
    modes : array-like, shape (n_locations, n_orient, n_modes) | None
        The ways in which the currents of a generator can align, such as along each location's
        normal. None gives all its locations the same current in each of their columns.
    {mem_method}
    parcels : array-like of int, shape (n_locations,) | None
        The parcel of each location, or -1 for none. None grows parcels from the data.
    prior : array-like, shape (n_locations,) | None
        Initial probabilities of being active, from 0, which rules a location out, to 1.
        None is 0.05 everywhere, or for the classic recipe the MSP scores.
    {mem_sizes}
    samples : iterable of array-like, shape (n_sensors, n_times) | None
        All the samples, in blocks, by whose peak the classic recipe is scaled. None takes them
        from ``data``, of which Moments keep only a few stretches.

    Returns
    -------
    law : Law
        The law, whose ``currents`` method gives the estimate.

    References
    ----------
    {amblard}
    {lapalme}
    """
    method = choose_method(method, parcels is not None)
    radius, width = c.CLASSIC_SIZES if method == "classic" else c.SIZES
    radius = radius if parcel_size is None else parcel_size
    width = width if smoothing is None else smoothing
    check_number("parcel_size", radius, 0, WIDEST)
    check_number("smoothing", width, 0, WIDEST)
    check_number("depth", depth, 0, 1)
    white = whiten(gain, data, noise_cov, n_orient, lacking, eyes, body)
    n = len(white.gain)
    prior = None if prior is None else check_values("prior", prior, n, 0, 1)
    given = LawInputs(white, as_geometry(edges, n), prior, radius, width / FWHM, depth)
    if not given.allowed.any():
        raise ValueError("prior is zero at every location that the sensors see.")
    if method == "reparcel":
        return reparcel(given, _check_modes(modes, n, n_orient))
    if parcels is not None:
        numbers = check_values("parcels", parcels, n, -1)
        if (numbers % 1).any():
            raise ValueError("parcels must hold whole numbers.")
        parcels = numbers.astype(int)
    if method == "refit":
        return refit(given, parcels)
    m = white.operator.shape[1]
    samples = _samples(data) if samples is None else samples
    return classic(given, parcels, (check_matrix("samples", each, rows=m) for each in samples))


def _samples(data: Data) -> Iterable[ArrayLike]:
    if isinstance(data, Average):
        return data.data[..., data.is_fitted] if data.trials is None else data.moments.segments
    return data.segments if isinstance(data, Moments) else [data]


def choose_method(method: Method, has_parcels: bool) -> Method:
    """Resolve "auto", and refuse parcels that would go unused."""
    check_option("method", method, ("auto", "reparcel", "refit", "classic"))
    if method == "reparcel" and has_parcels:
        raise ValueError("method='reparcel' draws its own parcels. Use 'refit' to keep yours.")
    return method if method != "auto" else "refit" if has_parcels else "reparcel"


def _check_modes(modes: ArrayLike | None, n: int, n_orient: int) -> Array:
    modes = np.tile(np.eye(n_orient), (n, 1, 1)) if modes is None else np.asarray(modes, float)
    if modes.ndim != 3 or modes.shape[:2] != (n, n_orient) or not 0 < np.abs(modes).sum() < np.inf:
        raise ValueError(
            f"modes must be finite, not all zero, of shape ({n}, {n_orient}, n_modes)."
        )
    return modes
