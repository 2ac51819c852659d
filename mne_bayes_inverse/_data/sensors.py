"""The sensor space of a fit: its channels, their scale, and the dimensions that the data lack."""

from dataclasses import dataclass
from itertools import compress
from typing import Literal

import mne
import numpy as np
from scipy import linalg

from .._utils.checks import check_count, check_option
from .._utils.log import listing, logger
from .._utils.types import Array
from ..solvers import Moments
from .channels import check_referential, check_same_meg, type_scales
from .names import find_rows, rows_of
from .recording import INTRACRANIAL
from .subspace import (
    ICA,
    ROUNDING,
    average_reference,
    check_same_maxwell,
    maxwell_basis,
    maxwell_record,
    projector_vectors,
    removed_by_ica,
    silent_directions,
)

type Rank = Literal["info", "full"] | dict[str, int] | None

KINDS = {"meg": ("mag", "grad"), "mag": ("mag",), "grad": ("grad",), "eeg": ("eeg",)} | {
    kind: (kind,) for kind in INTRACRANIAL
}
LEAST_RANK = 3


@dataclass(frozen=True, eq=False)
class Sensors:
    """Solvers see data multiplied by `scale`, with the columns of `lacking` projected out.

    Those are an orthonormal basis of the null space that projectors, the average reference, Maxwell
    filtering and ICA leave in the data.
    """

    info: mne.Info
    scale: Array
    lacking: Array

    @property
    def names(self) -> list[str]:
        """The channels, in the order of all arrays."""
        return list(self.info["ch_names"])

    @property
    def rank(self) -> int:
        """The number of dimensions left."""
        return len(self.scale) - len(self.lacking.T)

    @property
    def operator(self) -> Array:
        """The matrix from data to what the solver sees."""
        return self.project(np.diag(self.scale))

    def project(self, scaled: Array) -> Array:
        """Remove the lacking directions from the columns."""
        return np.asarray(scaled - self.lacking @ (self.lacking.T @ scaled))

    def project_cov(self, scaled_cov: Array) -> Array:
        """Remove the lacking directions from both sides of a covariance."""
        return self.project(self.project(scaled_cov).T)

    def without(self, directions: Array) -> Sensors:
        """The same sensors, lacking these scaled directions too."""
        rest = self.project(directions / np.linalg.norm(directions, axis=0))
        patterns, sizes, _ = linalg.svd(rest, full_matrices=False)
        return Sensors(self.info, self.scale, np.hstack([self.lacking, patterns[:, sizes > 1e-2]]))

    def to_covariance(self, scaled_cov: Array, n_samples: int) -> mne.Covariance:
        """A covariance in the solver's units as one in MNE's."""
        data = self.project_cov(scaled_cov) / self.scale / self.scale[:, None]
        projs = self.info.copy()["projs"] + average_reference(self.info)
        projs = list({(p["desc"], *p["data"]["col_names"]): p for p in projs}.values())
        return mne.Covariance((data + data.T) / 2, self.names, [], projs, max(n_samples - 1, 1))

    def check_matches(self, info: mne.Info) -> None:
        """Refuse data that were recorded or processed unlike those of the fit."""
        good = [name for name in info["ch_names"] if name not in info["bads"]]
        missing = list(compress(self.names, find_rows(self.names, good) < 0))
        if missing:
            raise ValueError(
                f"The fit uses channels that are bad or missing in the data: {listing(missing)}. "
                "Fit again without them."
            )
        check_referential(info, self.names)
        if len(mne.pick_types(self.info, meg=True)):
            check_same_meg(info, self.info, "fit")
            check_same_maxwell(info, self.info, "fit")
        applied = projector_vectors([p for p in info["projs"] if p["active"]], self.names)
        if self.without(self.scale[:, None] * applied).rank < self.rank:
            raise ValueError("The data have projectors that the fit lacks. Fit again with them.")


def make_sensors(
    info: mne.Info,
    names: list[str],
    sizes: Array,
    extra_projs: list[mne.Projection],
    ica: ICA | None,
) -> Sensors:
    """Scale each channel type by the typical size of its rows in `sizes`, and apply projectors."""
    picked = mne.pick_info(info, rows_of(names, info["ch_names"]), verbose="error")
    vectors = projector_vectors([*info["projs"], *extra_projs], names)
    reference = projector_vectors(average_reference(picked), names)
    power = np.mean((sizes - reference @ (reference.T @ sizes)) ** 2, axis=1)
    scale = type_scales(np.array(picked.get_channel_types()), power)
    sensors = Sensors(picked, scale, reference).without(scale[:, None] * vectors)
    return sensors if ica is None else sensors.without(removed_by_ica(ica, names, scale))


def check_rank(rank: Rank) -> None:
    """Require one of MNE's forms of `rank`."""
    if not isinstance(rank, dict):
        check_option("rank", rank, (None, "info", "full"))
        return
    for kind, value in rank.items():
        check_option("A key of rank", kind, tuple(KINDS))
        check_count(f"rank[{kind!r}]", value)


def reduce_rank(
    sensors: Sensors, info: mne.Info, moments: list[Moments], gain: Array | None, rank: Rank
) -> Sensors:
    """Add the dimensions lost to Maxwell filtering, ICA or interpolation to those lacking.

    `moments` holds the data's, then perhaps the noise's; `gain` is a sample of the lead field.
    """
    types = np.array(sensors.info.get_channel_types())
    for kind in ("meg", "eeg", *INTRACRANIAL) if rank != "full" else ():
        rows = np.flatnonzero(np.isin(types, KINDS[kind]))
        if not len(rows):
            continue
        found = None if rank == "info" else _measured_loss(sensors, rows, moments[0], gain)
        if found is None and kind == "meg" and maxwell_record(info):
            basis = maxwell_basis(info, [sensors.names[row] for row in rows])
            basis = _projected(sensors, rows, sensors.scale[rows, None] * basis)
            found = linalg.null_space((basis / np.linalg.norm(basis, axis=0)).T, rcond=1e-6)
        if found is None and rank != "info" and len(moments) > 1:
            found = _measured_loss(sensors, rows, moments[1], gain)
        if found is not None:
            sensors = sensors.without(np.eye(len(types))[:, rows] @ found)
    for kind, value in rank.items() if isinstance(rank, dict) else ():
        sensors = _cut_to_rank(sensors, np.isin(types, KINDS[kind]), moments[0], kind, value)
    if sensors.rank < LEAST_RANK:
        raise ValueError(
            f"After projection the data have rank {sensors.rank}, from {len(types)} channels. "
            f"At least {LEAST_RANK} dimensions are needed."
        )
    logger.info(f"Using {len(types)} channels, of rank {sensors.rank}")
    return sensors


def _projected(sensors: Sensors, rows: Array, scaled: Array) -> Array:
    return np.asarray(scaled - sensors.lacking[rows] @ (sensors.lacking[rows].T @ scaled))


def _rank_of(sensors: Sensors, rows: Array) -> int:
    return round(float(np.sum(1 - np.sum(sensors.lacking[rows] ** 2, axis=1))))


def _seen_cov(sensors: Sensors, rows: Array, moments: Moments) -> Array:
    # ICA puts the mean back, which would hide one of the dimensions that it removed.
    centred = moments.cov - np.outer(moments.mean, moments.mean)
    scaled = centred * sensors.scale * sensors.scale[:, None]
    return np.asarray(sensors.project_cov(scaled)[rows][:, rows])


def _measured_loss(
    sensors: Sensors, rows: Array, moments: Moments, gain: Array | None
) -> Array | None:
    """The silent directions on these rows, or None if the moments cannot tell."""
    expected = _rank_of(sensors, rows)
    found = silent_directions(_seen_cov(sensors, rows, moments), moments.n_samples, expected)
    if found is None:
        return None
    silent: Array = linalg.orth(found)
    rank = len(rows) - silent.shape[1]
    if 2 * rank >= expected:
        return silent
    # Simulations without noise have low rank too, but their span misses much of the lead field.
    if gain is None or rank < 20:
        return None
    seen = _projected(sensors, rows, sensors.scale[rows, None] * gain[rows])
    return silent if np.sum((silent.T @ seen) ** 2) < 0.1 * np.sum(seen**2) else None


def _cut_to_rank(sensors: Sensors, rows: Array, moments: Moments, kind: str, rank: int) -> Sensors:
    """Keep the data's strongest `rank` directions on these rows."""
    if rank >= _rank_of(sensors, rows):
        return sensors
    values, vectors = linalg.eigh(_seen_cov(sensors, rows, moments))
    if values[-rank] < ROUNDING * values[-1]:
        raise ValueError(
            f"rank asks for {rank} {kind} dimensions, but the samples span too few to choose "
            "them. Fit a longer window, pass the ICA as ica, or leave rank at None."
        )
    return sensors.without(np.eye(len(rows))[:, rows] @ vectors[:, :-rank])
