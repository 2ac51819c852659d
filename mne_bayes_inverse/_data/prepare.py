"""The front end of every solver: from MNE's objects to arrays in one scaled, projected space."""

from dataclasses import dataclass
from typing import Any

import mne
import numpy as np

from .._utils.checks import check_covariance, check_type
from .._utils.types import Array
from ..solvers import Average, LeadField, Moments, moments_of
from .channels import check_same_meg, covariance_matrix, pick_channels
from .gain import gain_sample, lead_field
from .intracranial import with_pairs
from .measure import measure
from .names import rows_of
from .outside import body_fields, eye_fields
from .recording import Recording, time_window
from .sensors import Rank, Sensors, check_rank, make_sensors, reduce_rank
from .sources import LOOSE, Loose, Sources, make_sources
from .subspace import ICA, check_ica
from .units import check_units, without_outliers


@dataclass(frozen=True)
class DataOptions:
    """The options that every solver takes, on how to read its data and forward model."""

    loose: Loose = "auto"
    rank: Rank = None
    ica: ICA | None = None
    tmin: float | None = None
    tmax: float | None = None


@dataclass(frozen=True, eq=False)
class Prepared:
    """Gain, data and noise as a solver takes them. The noise is that of the data as given."""

    sensors: Sensors
    sources: Sources
    gain: LeadField
    data: Moments | Average
    eyes: Array | None
    body: Array | None
    noise_cov: Array | None
    nave: float
    window: slice

    @property
    def moments(self) -> Moments:
        """The moments of the fitted samples."""
        return moments_of(self.data)

    @property
    def layout(self) -> dict[str, Any]:
        """What the solvers take beside the gain and the data, to know what those mean."""
        return {
            "n_orient": self.sources.n_orient,
            "lacking": self.sensors.lacking,
            "eyes": self.eyes,
            "body": self.body,
        }


def prepare(
    inst: Recording,
    forward: mne.Forward,
    noise_cov: mne.Covariance | None,
    options: DataOptions,
    *,
    surface_default: float = LOOSE,
) -> Prepared:
    """Pick and check channels, find the data's subspace, and bring everything into it."""
    check_options(options.rank, options.ica)
    if noise_cov is not None:
        check_type("noise_cov", noise_cov, mne.Covariance, "a Covariance")
    sources = make_sources(forward, options.loose, surface_default)
    window = time_window(inst, options.tmin, options.tmax)
    forward = with_pairs(forward, inst.info)
    names = without_outliers(inst, pick_channels(inst.info, forward, noise_cov))
    check_units(inst, names)
    if {"mag", "grad"} & set(inst.get_channel_types(rows_of(names, inst.ch_names))):
        check_same_meg(inst.info, forward["info"], "forward model")
    measured = measure(inst, names, window)
    names = measured.names

    rows = rows_of(names, forward["sol"]["row_names"])
    sample = gain_sample(forward["sol"]["data"], rows)
    projs = noise_cov["projs"] if noise_cov else []
    sensors = make_sensors(inst.info, names, sample, projs, options.ica)
    noise = [] if noise_cov is None else [_noise_moments(noise_cov, names, sensors.scale)]
    sensors = reduce_rank(sensors, inst.info, [measured.moments, *noise], sample, options.rank)
    for channel, row in zip(sensors.info["chs"], rows, strict=True):  # for scalp maps
        if not np.linalg.norm(channel["loc"][:3]) > 0:
            channel["loc"] = forward["info"]["chs"][row]["loc"].copy()
    operator = sensors.operator
    return Prepared(
        sensors=sensors,
        sources=sources,
        gain=lead_field(forward, sensors, sources),
        data=measured.data.transform(operator),
        eyes=eye_fields(forward, sensors),
        body=body_fields(forward, sensors),
        noise_cov=noise[0].transform(operator).cov / measured.nave if noise else None,
        nave=measured.nave,
        window=window,
    )


def check_options(rank: Rank, ica: ICA | None) -> None:
    """Check the arguments that describe the data."""
    check_rank(rank)
    if ica is not None:
        check_ica(ica)


def _noise_moments(noise_cov: mne.Covariance, names: list[str], scale: Array) -> Moments:
    cov = covariance_matrix(noise_cov, names)
    check_covariance("noise_cov", cov * scale * scale[:, None], len(names))
    return Moments(np.asarray(cov, float), np.zeros(len(names)), noise_cov["nfree"], ())
