"""A noise covariance by variational Bayesian factor analysis."""

import mne
import numpy as np

from ..._data.channels import pick_channels
from ..._data.intake import as_recording
from ..._data.measure import measure
from ..._data.prepare import check_options
from ..._data.recording import Recording, n_averaged, time_window
from ..._data.sensors import Rank, make_sensors, reduce_rank
from ..._data.subspace import ICA
from ..._data.units import without_outliers
from ..._utils.docstrings import documented
from ..._utils.log import logger, warn
from ..._utils.threads import single_threaded_blas
from ...solvers import moments_of, vbfa


@documented
def compute_vbfa_covariance(
    inst: Recording,
    *,
    tmin: float | None = None,
    tmax: float | None = None,
    rank: Rank = None,
    ica: ICA | None = None,
    max_factors: int = 64,
    max_iter: int = 2000,
    verbose: bool | str | int | None = None,
) -> mne.Covariance:
    """Estimate a noise covariance as a few factors plus each sensor's own noise.

    The result is well conditioned even from fewer samples than channels, and needs no further
    regularisation.

    {vbfa_model}

    Parameters
    ----------
    inst : Evoked | Epochs | Raw
        The noise: a baseline or an empty room. Its good MEG and EEG channels are used.
    tmin, tmax : float | None
        The window to use, in s; ``tmax=0`` takes a baseline. None is the edge of the data.
    {rank}
    {ica}
    max_factors : int
        How many factors to start from.
    max_iter : int
        The most sweeps. A fit that has not converged by then warns.
    {verbose}

    Returns
    -------
    cov : Covariance
        The noise of a single trial, so that of an Evoked is multiplied by its ``nave``. Projectors
        are applied, and EEG has the average reference.

    References
    ----------
    {nagarajan}
    """
    inst = as_recording(inst)
    check_options(rank, ica)
    with mne.use_log_level(verbose), single_threaded_blas():
        nave = n_averaged(inst)
        window = time_window(inst, tmin, tmax)
        measured = measure(
            inst, without_outliers(inst, pick_channels(inst.info, None, None)), window
        )
        names = measured.names
        moments = moments_of(measured.data)
        if moments.n_samples < 2:
            raise ValueError("A covariance needs at least two samples, but the window has one.")
        sensors = make_sensors(inst.info, names, np.hstack(moments.segments), [], ica)
        sensors = reduce_rank(sensors, inst.info, [measured.moments], None, rank)
        result = vbfa(
            moments.transform(sensors.operator), max_factors=max_factors, max_iter=max_iter
        )
        logger.info(f"Found {result.factors.shape[1]} factors in {len(result.free_energy)} sweeps")
        if not result.converged:
            warn(f"The factor analysis has not converged after {max_iter} sweeps. Raise max_iter.")
        return sensors.to_covariance(nave * result.cov, moments.n_samples)
