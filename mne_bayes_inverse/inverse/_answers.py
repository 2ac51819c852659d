"""What any fit says of its sources, given the forward model: where, how surely and how strong."""

from typing import TYPE_CHECKING

import mne
import numpy as np

from .._data.estimate import Estimate
from .._data.gain import gain_for
from .._data.names import rows_of
from .._data.reading import good_windows, mapped_copy, trials
from .._data.recording import Recording, time_axis, time_window
from .._utils.memory import check_memory
from .._utils.types import Array
from ._sources import SourceList, peaks_of, shared_sources

if TYPE_CHECKING:
    from ._fit import Fit

HARDLY_SEEN = 0.1  # of the strongest direction; along weaker ones a misfit is a large current


def list_sources(
    fit: "Fit", inst: Recording, forward: mne.Forward, tmin: float | None, tmax: float | None
) -> SourceList:
    """The sources of an Evoked or a Raw, between these times."""
    window = time_window(inst, tmin, tmax)
    windows = good_windows(inst, window)
    sizes = fit.rms(inst, start=window.start, stop=window.stop).data[:, 0]
    if not sizes.any():
        raise ValueError("The fit holds no source.")
    positions, whitener = fit.sources.positions, fit.whitener
    if len(fit.active) < len(sizes):
        active = fit.active[sizes[fit.active] > 0]
        groups = shared_sources(
            active, _net_currents(fit, inst, windows, list(active[:, None])), positions
        )
    else:
        groups = peaks_of(sizes, positions)
    gain = gain_for(forward, fit.sensors, fit.sources)
    fields = (gain.T @ whitener.T.astype(np.float32)).reshape(len(sizes), -1, len(whitener))
    operator = whitener @ fit.sensors.operator

    def data() -> list[Array]:
        return [
            operator @ block.real
            for part in windows
            for trial in trials(inst, fit.ch_names, part)
            for block in trial
        ]

    samples = np.concatenate([np.arange(part.start, part.stop) for part in windows])
    check_memory(
        len(samples) * (len(whitener) + 3 * len(groups)), "Ask for less with tmin and tmax."
    )
    if fit.unit == "nAm":
        courses = _net_currents(fit, inst, windows, groups)
    else:
        courses = _dipole_moments(fields[[group[0] for group in groups]], np.hstack(data()))
    order = (
        np.argsort(-np.sum(courses**2, axis=(1, 2)))
        if fit.unit == "nAm"
        else np.arange(len(groups))
    )
    times = time_axis(inst)[0] + samples / inst.info["sfreq"]
    rank = min(fit.rank, len(whitener))
    return SourceList(
        fit.sources, [groups[i] for i in order], courses[order], times, fields, data, rank
    )


def explained(fit: "Fit", evoked: mne.Evoked, forward: mne.Forward) -> mne.Evoked:
    """The fields of the estimate, or of dipoles at the peaks of a scan."""
    if fit.unit == "nAm":
        locations = fit.active
        stc: Estimate = fit.apply(evoked, pick_ori="vector")
        currents = stc.data[locations]
    else:
        listed = list_sources(fit, evoked, forward, None, None)
        locations, currents = listed.locations, listed.courses
    gain = gain_for(forward, fit.sensors, fit.sources).T
    gain = gain.reshape(len(fit.sources.positions), -1, gain.shape[1])[locations]
    if gain.shape[1] == 1:
        currents = (
            fit.sources.normals[locations, None] @ currents[:, -3:]
            if currents.shape[1] == 3
            else currents
        )
    fields = np.tensordot(gain, currents, ([0, 1], [0, 1])) / fit.sensors.scale[:, None]
    out = mapped_copy(evoked, fit.ch_names, lambda _: fields)
    return out.pick(rows_of(fit.ch_names, out.ch_names))


def _net_currents(fit: "Fit", inst: Recording, windows: list[slice], groups: list[Array]) -> Array:
    """The sum of each group's currents, as vectors."""
    members = np.sort(np.concatenate(groups))
    sums = np.array([np.isin(members, group) for group in groups], float)
    kept = np.searchsorted(fit.active, members)
    parts = []
    for window in windows:
        vectors = fit._orienter(inst, window, kept, "vector")
        for trial in fit._stream(inst, window):
            parts += [np.tensordot(sums, vectors(block).real, 1) for block in trial]
    return np.concatenate(parts, axis=-1)


def _dipole_moments(fields: Array, data: Array) -> Array:
    """Those that explain the data best, without the directions that the sensors hardly see."""
    sizes = np.linalg.norm(fields, axis=(1, 2), keepdims=True).astype(float)
    gain = (fields / sizes).reshape(-1, len(data)).T
    return (np.linalg.pinv(gain, rtol=HARDLY_SEEN) @ data).reshape(*fields.shape[:2], -1) / sizes
