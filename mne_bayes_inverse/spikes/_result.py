"""The spikes of a recording, and the detector that found them."""

import copy
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal

import mne
import numpy as np

from .._data.names import rows_of
from .._data.recording import Continuous
from .._utils.checks import check_count, check_number, check_type
from .._utils.docstrings import documented
from .._utils.files import PathLike
from .._utils.log import listing, warn
from .._utils.types import Array
from ..solvers import Consensus
from ._average import average_around
from ._events import Events, Reason
from ._export import event_frame, write_events
from ._matched.components import Component
from ._scan import Scanner
from ._search import loose_contacts, search
from ._signal.montage import make_montage
from ._signal.stream import Stream, as_searchable
from ._timeline import Timeline, make_timeline

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class Spikes:
    """The result of :func:`detect_spikes`.

    Attributes
    ----------
    method : str
        ``"matched"`` or ``"classic"``.
    ch_names : list of str
        The channels that were searched, or their bipolar pairs.
    components : list of Component
        The components, with their classifications.
    consensus : list of Consensus
        The agreement of NMF's restarts, for each rank that was tried.
    loose_contacts : list of str
        The channels with electrode pops. Only what they show alone counts against an event.
    sensitivity : float
        As it was asked for.
    """

    method: str
    ch_names: list[str]
    components: list[Component]
    consensus: list[Consensus]
    loose_contacts: list[str]
    contacts: list[str]
    reference: str | None
    gates: list[str]
    sensitivity: float
    events: Events
    timeline: Timeline

    def __len__(self) -> int:
        return len(self.times)

    def __repr__(self) -> str:
        return f"<Spikes | {self.summary}>"

    @property
    def summary(self) -> str:
        """The numbers of spikes, minutes, channels and components, in one line."""
        return (
            f"{len(self)} spikes in {self.timeline.minutes:.3g} min on "
            f"{len(self.ch_names)} channels; {sum(each.is_spike for each in self.components)} of "
            f"{len(self.components)} components are spikes"
        )

    @property
    def times(self) -> Array:
        """The peaks, in seconds from the first sample. Epochs count as laid end to end."""
        return self._select().times

    @property
    def labels(self) -> Array:
        """Each spike's component, or -1 for a large spike in no component."""
        return self._select().labels.astype(int)

    @property
    def channels(self) -> list[list[str]]:
        """The channels that each spike involves, the largest first."""
        events = self._select()
        return [[self.ch_names[row] for row in rows] for rows in events.split(events.channels)]

    @property
    def lags(self) -> list[Array]:
        """The time of each spike's peak on those channels, in seconds after its time."""
        events = self._select()
        return events.split(events.lags.astype(float))

    @property
    def annotations(self) -> mne.Annotations:
        """The peaks for ``set_annotations``, described as ``spike/0`` and so on, or ``spike``."""
        texts = [f"spike/{label}" if label >= 0 else "spike" for label in self.labels]
        return self.timeline.annotations(self.times, texts)

    @property
    def rejected(self) -> "pd.DataFrame":
        """The candidates that are no spikes, as in :meth:`to_data_frame`, with their reason."""
        return event_frame(self._select(spikes=False), self.ch_names, self.timeline)

    def to_data_frame(self) -> "pd.DataFrame":
        """Make a table of the spikes.

        Returns
        -------
        frame : pandas.DataFrame
            The columns are ``time``, ``duration`` (classic method only), ``component``, ``score``,
            ``channel``, ``channels`` and ``lags``; for Epochs also ``epoch`` and ``epoch_time``.
        """
        return event_frame(self._select(), self.ch_names, self.timeline).drop(columns="reason")

    @documented
    def apply(
        self,
        inst: Continuous,
        *,
        chunk_duration: float | None = None,
        n_jobs: int | None = None,
        verbose: bool | str | int | None = None,
    ) -> Spikes:
        """Search other data for the same components, with their thresholds and classifications.

        Parameters
        ----------
        inst : Raw | Epochs
            Data from the same electrodes or sensors, in any order and at any rate. Some may be
            bad or missing.
        {streaming}
        {verbose}

        Returns
        -------
        spikes : Spikes
            The spikes of these data.
        """
        with mne.use_log_level(verbose):
            inst = as_searchable(inst, chunk_duration)
            present = set(inst.ch_names) - set(inst.info["bads"])
            good = [name for name in self.contacts if name in present]
            lacking = listing(name for name in self.contacts if name not in good)
            if len(good) <= len(self.contacts) / 2:
                raise ValueError(f"Half or more of the channels are bad or missing: {lacking}.")
            if len(good) < len(self.contacts):
                warn(f"Searching without these bad or missing channels: {lacking}.")
            picks = rows_of(good, inst.ch_names)  # MNE cannot pick by a name that ends in NUL
            montage = make_montage(inst, picks, self.reference).conform(self.ch_names)
            scanner = Scanner(Stream(inst, montage, chunk_duration), n_jobs)
            components = copy.deepcopy(self.components)
            events, usable = search(scanner, self.method, components, self.gates, self.sensitivity)
            return replace(
                self,
                components=components,
                loose_contacts=loose_contacts(events, self.ch_names),
                events=events,
                timeline=make_timeline(scanner.stream, usable),
            )._with_rates()

    def mark_bad(self, raw: mne.io.BaseRaw, *, before: float = 0.1, after: float = 0.4) -> Any:
        """Mark the spikes as ``BAD_spike``, so that MNE leaves them out.

        Parameters
        ----------
        raw : Raw
            The recording in which they were found. It may since have been filtered or resampled.
        before, after : float
            The seconds to mark on either side of each peak.

        Returns
        -------
        raw : Raw
            A copy, with its own annotations and the new ones.
        """
        check_type("raw", raw, mne.io.BaseRaw, "a Raw")
        check_number("before", before)
        check_number("after", after)
        self.timeline.check_same(raw)
        end = raw.n_times / raw.info["sfreq"]
        starts, stops = (np.clip(self.times + shift, 0, end) for shift in (-before, after))
        marked = raw.copy()
        marked.annotations.append(starts + raw.first_time, stops - starts, "BAD_spike")
        return marked

    @documented
    def average(
        self,
        inst: Continuous,
        component: int | None = None,
        *,
        tmin: float = -0.2,
        tmax: float = 0.3,
        verbose: bool | str | int | None = None,
    ) -> mne.Evoked:
        """Average the spikes of a component, for :func:`apply_mem` or any other solver.

        Parameters
        ----------
        inst : Raw | Epochs
            The data in which they were found. They may since have been filtered or resampled.
        component : int | None
            Its number, whatever its classification. None is the most frequent one among the spikes.
        tmin, tmax : float
            The window around the peak, in s. The first half of the time before the peak is the
            baseline. Spikes whose window meets an edge or a ``BAD`` span are left out.
        {verbose}

        Returns
        -------
        evoked : Evoked
            The average on the data's own channels and reference, with the peak at time 0.
        """
        inst = as_searchable(inst, None)
        check_number("tmin", tmin, -60, 0)
        check_number("tmax", tmax, 0, 60)
        with mne.use_log_level(verbose):
            if isinstance(inst, mne.BaseEpochs):
                inst = inst.copy().drop_bad()
            self.timeline.check_same(inst)
            if component is None and len(self):
                component = int(np.bincount(self.labels + 1).argmax() - 1)
            elif component is not None:
                check_count("component", component, -1)
            events = self.events
            times = events.times[(events.labels == component) & (events.reasons == 0)]
            evoked = average_around(inst, times, self.contacts, tmin, tmax)
        evoked.comment = f"spike/{component}"
        return evoked

    def save(self, fname: PathLike, *, overwrite: bool = False) -> None:
        """Save it as HDF5, for :func:`read_fit`.

        The file holds the recording's date, from which :attr:`annotations` count.

        Parameters
        ----------
        fname : path-like
            The file, such as ``"sub-01-spikes.h5"``. It appears only once it is complete.
        overwrite : bool
            Whether an existing file may be replaced.
        """
        from .._io import write_fit  # a layer above, so only once it is asked for

        write_fit(self, fname, overwrite)

    def save_events(self, fname: PathLike, *, overwrite: bool = False) -> None:
        """Save the spikes as a BIDS events table, with its JSON sidecar.

        Parameters
        ----------
        fname : path-like
            The table, such as ``"sub-01_task-sleep_events.tsv"``.
        overwrite : bool
            Whether existing files may be replaced.
        """
        write_events(self.to_data_frame(), self.timeline, fname, overwrite)

    def plot(
        self,
        kind: Literal["components", "activations", "rate", "consensus"] = "components",
        *,
        show: bool = True,
    ) -> "Figure":
        """Show the detection.

        Parameters
        ----------
        kind : "components" | "activations" | "rate" | "consensus"
            The components' channels and waveforms; their activations with thresholds; the spikes
            per minute over time; or NMF's consensus matrices.
        show : bool
            Whether to open the figure.

        Returns
        -------
        fig : matplotlib.figure.Figure
            The figure.
        """
        from ..viz import plot_spikes  # a layer above, so only once it is asked for

        return plot_spikes(self, kind, show=show)

    def _select(self, spikes: bool = True) -> Events:
        """The spikes under the present classifications, or the other events."""
        is_spike = np.array([*(each.is_spike for each in self.components), True], bool)
        events = self.events.rejecting(~is_spike[self.events.labels], Reason.REJECTED_COMPONENT)
        return events.take(np.flatnonzero((events.reasons == 0) == spikes))

    def _with_rates(self) -> Spikes:
        labels = self.events.labels[self.events.reasons == 0]
        for label, component in enumerate(self.components):
            component.rate = float(np.sum(labels == label) / self.timeline.minutes)
        return self
