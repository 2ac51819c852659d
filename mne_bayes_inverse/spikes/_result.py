"""The spikes of a recording, and the detector that found them."""

import copy
from dataclasses import dataclass, replace
from itertools import compress
from typing import TYPE_CHECKING, Any, Literal

import mne
import numpy as np
from numpy.typing import ArrayLike

from .._data.intake import as_continuous
from .._data.names import find_rows
from .._data.recording import Continuous
from .._data.units import check_units
from .._utils.checks import check_count, check_number, check_type
from .._utils.docstrings import documented
from .._utils.files import PathLike
from .._utils.log import counted, listing, warn
from .._utils.types import Array
from ..solvers import Consensus
from ._average import end_to_end, epochs_around
from ._events import Events, Reason
from ._export import event_frame, write_events
from ._matched.components import Component
from ._rates import rate_table
from ._review import (
    SAME_EVENT,
    UNKNOWN,
    UNMOVED,
    check_times,
    events_at,
    matching,
    read_marks,
    relabelled,
)
from ._scan import Scanner
from ._search import loose_contacts, search
from ._signal.montage import make_montage
from ._signal.stream import Stream, as_searchable
from ._sources import MOST_SPIKES, WINDOW, SpikeSource, find_source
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
            f"{counted(len(self), 'spike')} in {self.timeline.minutes:.3g} min on "
            f"{len(self.ch_names)} channels; {sum(each.is_spike for each in self.components)} of "
            f"{len(self.components)} components are spikes"
        )

    @property
    def times(self) -> Array:
        """The peaks, in seconds from the first sample. Epochs count as laid end to end."""
        return self._select().times

    @property
    def labels(self) -> Array:
        """Each spike's component, or -1 for a spike in no component."""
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

    @property
    def doubtful(self) -> "pd.DataFrame":
        """The events of a probability from 0.2 to 0.8, accepted or not, the most doubtful first."""
        events = self._judged()
        doubt = np.abs(events.scores - 0.5)
        rows = np.argsort(doubt)[: np.sum(doubt < 0.3) * (self.method == "matched")]
        return event_frame(events.take(rows), self.ch_names, self.timeline)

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
            scanner = Scanner(self._stream(inst, chunk_duration), n_jobs)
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
            Its number, whatever its classification. None is the most frequent one. Spikes in no
            component are never pooled.
        tmin, tmax : float
            The window around the peak, in s. The first half of the time before the peak is the
            baseline. Spikes whose window meets an edge or a ``BAD`` span are left out.
        {verbose}

        Returns
        -------
        evoked : Evoked
            The average on the data's own channels and reference, with the peak at time 0.
        """
        check_number("tmin", tmin, -60, 0)
        check_number("tmax", tmax, 0, 60)
        with mne.use_log_level(verbose):
            inst = self._same(inst)
            if component is None:
                labels = self.labels[self.labels >= 0]
                component = int(np.bincount(labels).argmax()) if len(labels) else -1
            self._check_component(component)
            times = self.events.times[
                (self.events.labels == component) & (self.events.reasons == 0)
            ]
            if component < 0 and len(times) > 1:
                raise ValueError(
                    f"The {len(times)} spikes in no component are unrelated. Drop all but one, or "
                    "pass those that belong together to mark_spikes."
                )
            if not len(epochs := epochs_around(inst, times, self.contacts, tmin, tmax)):
                raise ValueError(
                    "The window of every spike meets an edge or a BAD span. Shorten it."
                )
            evoked = epochs.average("all")
        evoked.comment = f"spike/{component}"
        return evoked

    @documented
    def localize(
        self,
        inst: Continuous,
        forward: mne.Forward,
        *,
        n_resamples: int = 19,
        solver_options: dict[str, Any] | None = None,
        verbose: bool | str | int | None = None,
    ) -> list[SpikeSource]:
        """Take each component to its generator, with MEM.

        Parameters
        ----------
        inst : Raw | Epochs
            The data in which the spikes were found.
        forward : Forward
            Their forward model.
        n_resamples : int
            The resampled averages that are fitted. The range of 19 is a 90% interval.
        solver_options : dict | None
            For :func:`make_mem`, such as ``noise_cov`` or ``loose``.
        {verbose}

        Returns
        -------
        sources : list of SpikeSource
            One for each component that has spikes, from up to 100 of them. A lone spike in no
            component has one too. Spikes at an edge or a BAD span are left out, with a warning if
            that leaves none.
        """
        check_count("n_resamples", n_resamples, 0)
        with mne.use_log_level(verbose):
            check_units(inst := self._same(inst), self.contacts)  # an average could hide it
            inst = end_to_end(inst)
            sources = []
            for label, count in zip(*np.unique(self.labels, return_counts=True), strict=True):
                if label < 0 and len(self) > 1:
                    continue
                times = self.times[self.labels == label][:: -(-count // MOST_SPIKES)]
                if len(epochs := epochs_around(inst, times, self.contacts, *WINDOW)):
                    options = solver_options or {}
                    sources.append(find_source(int(label), epochs, forward, n_resamples, options))
                else:
                    warn(
                        f"Component {label} is not localised: none of its spikes has good data "
                        f"for {-WINDOW[0]} s before it and {WINDOW[1]} s after."
                    )
        return sources

    def rates(self, raw: mne.io.BaseRaw | None = None) -> "pd.DataFrame":
        """Count the spikes of each channel, overall and in each stage of sleep.

        Parameters
        ----------
        raw : Raw | None
            The recording, whose annotations such as ``"Sleep stage 2"``, ``"N3"`` or ``"REM"`` give
            the stages.

        Returns
        -------
        frame : pandas.DataFrame
            A row for each ``stage`` (first ``"all"``) and ``channel``: the ``minutes`` searched,
            the ``spikes`` that involve the channel and those ``per_minute``, how often it is the
            ``largest``, and how often it ``leads`` all others by 2 ms or more.
        """
        if raw is not None:
            check_type("raw", raw, mne.io.BaseRaw, "a Raw")
            raw = self._same(raw)
        return rate_table(self._select(), self.ch_names, self.timeline, raw)

    def drop(self, rows: ArrayLike) -> Spikes:
        """Reject some spikes.

        Parameters
        ----------
        rows : int | array-like of int or bool
            Their places in :attr:`times` and in the table.

        Returns
        -------
        spikes : Spikes
            A copy, which lists them under :attr:`rejected` as ``reviewed``.
        """
        dropped = np.isin(np.arange(len(self.events.times)), self._rows()[np.atleast_1d(rows)])
        return self._with_events([self.events.rejecting(dropped, Reason.REVIEWED)])

    def reassign(self, rows: ArrayLike, component: int) -> Spikes:
        """Give some spikes to another component.

        Parameters
        ----------
        rows : int | array-like of int or bool
            Their places in :attr:`times` and in the table.
        component : int
            Its number, or -1 for none.

        Returns
        -------
        spikes : Spikes
            A copy.
        """
        self._check_component(component)
        rows = self._rows()[np.atleast_1d(rows)]
        return self._with_events([relabelled(self.events, rows, component)])

    def add(self, inst: Continuous, times: ArrayLike, component: int | None = None) -> Spikes:
        """Add spikes, each at the sharpest peak within 47 ms. A rejected one is accepted.

        Parameters
        ----------
        inst : Raw | Epochs
            The data in which the spikes were found.
        times : float | array-like
            In seconds from the first sample.
        component : int | None
            Theirs, or -1 for none. None chooses by their channels.

        Returns
        -------
        spikes : Spikes
            A copy, in which they have a score of 1.
        """
        if component is not None:
            self._check_component(component)
        return self._added(inst, times, UNKNOWN if component is None else component, True)

    def move(self, inst: Continuous, rows: ArrayLike, times: ArrayLike) -> Spikes:
        """Put some spikes at exactly these times.

        Parameters
        ----------
        inst : Raw | Epochs
            The data in which they were found.
        rows : int | array-like of int or bool
            Their places in :attr:`times` and in the table.
        times : float | array-like
            One for each, in seconds from the first sample.

        Returns
        -------
        spikes : Spikes
            A copy.
        """
        moved = self._rows()[np.atleast_1d(rows)]
        if np.size(times) != len(moved):
            raise ValueError(f"There are {len(moved)} rows, but {np.size(times)} times.")
        rest = self.events.take(np.delete(np.arange(len(self.events.times)), moved))
        return self._with_events([rest])._added(inst, times, self.events.labels[moved], False)

    def review(self, raw: mne.io.BaseRaw) -> Spikes:
        """Take over the annotations that were edited in MNE's browser.

        Parameters
        ----------
        raw : Raw
            The recording, with an annotation ``spike`` or ``spike/0`` and so on for every spike
            that is to stay. One that was drawn as a span goes to the sharpest peak at its middle.

        Returns
        -------
        spikes : Spikes
            A copy that holds just these. Unchanged ones keep their scores and channels.
        """
        check_type("raw", raw, mne.io.BaseRaw, "a Raw")
        times, labels, is_span = read_marks(self._same(raw).annotations)
        for label in set(labels) - {UNKNOWN}:
            self._check_component(label)
        rows = self._rows()
        marks, kept = matching(times - raw.first_time, self.times, UNMOVED)
        named = labels[marks] != UNKNOWN
        events = relabelled(self.events, rows[kept[named]], labels[marks[named]])
        dropped = np.isin(np.arange(len(events.times)), np.delete(rows, kept))
        rest = self._with_events([events.rejecting(dropped, Reason.REVIEWED)])
        new = np.delete(np.arange(len(times)), marks)
        return rest._added(raw, times[new] - raw.first_time, labels[new], is_span[new])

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

    def _stream(self, inst: Continuous, chunk_duration: float | None = None) -> Stream:
        """Data on the channels that were searched."""
        rows = find_rows(self.contacts, inst.ch_names)
        is_good = np.array(
            [row >= 0 and inst.ch_names[row] not in inst.info["bads"] for row in rows]
        )
        lacking = listing(compress(self.contacts, ~is_good))
        if is_good.sum() <= len(rows) / 2:
            raise ValueError(f"Half or more of the channels are bad or missing: {lacking}.")
        if not is_good.all():
            warn(f"Searching without these bad or missing channels: {lacking}.")
        montage = make_montage(inst, rows[is_good], self.reference).conform(self.ch_names)
        return Stream(inst, montage, chunk_duration)

    def _same(self, inst: Continuous) -> Continuous:
        """The data in which the spikes were found, taken in."""
        inst = as_continuous(inst)
        if isinstance(inst, mne.BaseEpochs):
            inst = inst.copy().drop_bad(verbose=False)
        self.timeline.check_same(inst)
        return inst

    def _check_component(self, component: int) -> None:
        check_count("component", component, -1)
        if component >= len(self.components):
            raise ValueError(
                f"There is no component {component}, only {len(self.components)} from 0."
            )

    def _added(self, inst: Continuous, times: Any, labels: Any, snap: Any) -> Spikes:
        """With these spikes, in place of any events at the same times."""
        stream = self._stream(self._same(inst))
        times = check_times(times, stream.length / stream.rate)
        _, labels, snap = np.broadcast_arrays(times, labels, snap)
        if not (parts := events_at(stream, times, labels, snap, self.components)):
            return self
        new = Events.join(parts)
        new = new.take(np.flatnonzero(np.diff(new.times, prepend=-1) > UNMOVED))
        replaced = matching(self.events.times, new.times, SAME_EVENT)[0]
        rest = self.events.take(np.delete(np.arange(len(self.events.times)), replaced))
        return self._with_events([rest, new])

    def _with_events(self, parts: list[Events]) -> Spikes:
        components = [copy.copy(each) for each in self.components]
        return replace(self, components=components, events=Events.join(parts))._with_rates()

    def _judged(self) -> Events:
        """All events, under the components' present classifications."""
        is_spike = np.array([*(each.is_spike for each in self.components), True], bool)
        return self.events.rejecting(~is_spike[self.events.labels], Reason.REJECTED_COMPONENT)

    def _rows(self) -> Array:
        return np.flatnonzero(self._judged().reasons == 0)

    def _select(self, spikes: bool = True) -> Events:
        """The spikes, or the other events."""
        events = self._judged()
        return events.take(np.flatnonzero((events.reasons == 0) == spikes))

    def _with_rates(self) -> Spikes:
        labels = self.events.labels[self.events.reasons == 0]
        for label, component in enumerate(self.components):
            component.rate = float(np.sum(labels == label) / self.timeline.minutes)
        return self
