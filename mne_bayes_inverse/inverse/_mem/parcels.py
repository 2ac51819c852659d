"""The first two steps of MEM on their own: prelocalisation scores, and parcels grown from them."""

import mne

from ..._data.estimate import Estimate
from ..._data.maps import Map, read_map, to_labels
from ..._data.mesh import make_mesh
from ..._data.prepare import DataOptions, prepare
from ..._data.recording import Recording
from ..._data.sensors import Rank
from ..._data.sources import Loose, make_sources
from ..._data.subspace import ICA
from ..._utils.checks import check_number
from ..._utils.docstrings import documented
from ..._utils.threads import single_threaded_blas
from ..._utils.types import Verbose
from ...solvers import WIDEST, Geometry, msp, signal_components, whiten
from ...solvers import grow_parcels as grow


@documented
def compute_msp(
    inst: Recording,
    forward: mne.Forward,
    noise_cov: mne.Covariance | None = None,
    *,
    loose: Loose = "auto",
    rank: Rank = None,
    ica: ICA | None = None,
    tmin: float | None = None,
    tmax: float | None = None,
    verbose: Verbose = None,
) -> Estimate:
    """Score each source by multivariate source prelocalisation (MSP; Mattout et al. 2005).

    A score is the squared correlation of the source's field with the data's source-like
    components, summed over those.

    Parameters
    ----------
    {data_and_model}
    {unscaled_cov}
    {distributed_options}
    {verbose}

    Returns
    -------
    scores : SourceEstimate
        An estimate with one sample, from 0 to 1.

    References
    ----------
    {mattout}
    {lapalme}
    """
    options = DataOptions(loose, rank, ica, tmin, tmax)
    with mne.use_log_level(verbose), single_threaded_blas():
        data = prepare(inst, forward, noise_cov, options, surface_default=0)
        white = whiten(
            data.gain,
            data.data,
            data.noise_cov,
            data.sources.n_orient,
            data.sensors.lacking,
            data.eyes,
            data.body,
        )
        components = signal_components(white, white.gram(white.depth_weights(0.5)))
        return data.sources.to_map(msp(white, components.patterns).sum(axis=1).clip(0, 1))


@documented
def grow_parcels(
    scores: Map, forward: mne.Forward, *, parcel_size: float = 25.0
) -> list[mne.Label]:
    """Cut the cortex into parcels around the peaks of a map (data-driven clustering).

    By falling score, each source that is still free takes all free sources within reach along
    the cortex. Slivers join their nearest parcel.

    Parameters
    ----------
    scores : SourceEstimate | array-like, shape (n_sources,)
        One map, such as that of :func:`compute_msp`.
    forward : Forward
        The forward model, on a surface.
    parcel_size : float
        The reach in mm.

    Returns
    -------
    parcels : list of Label
        From the best seed down. Each holds all the vertices around its sources.

    References
    ----------
    {lapalme}
    """
    check_number("parcel_size", parcel_size, 0, WIDEST)
    values = read_map("scores", scores, make_sources(forward, "auto"))
    parcels = grow(Geometry(make_mesh(forward["src"]).edges), values, parcel_size)
    return to_labels(parcels, [f"parcel {k}" for k in range(parcels.max() + 1)], forward["src"])
