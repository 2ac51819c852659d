"""What every fitted solver does: turn data from its sensors into source estimates."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import mne
import numpy as np

from .._data.estimate import Estimate, make_estimate
from .._data.intake import Fittable, as_fittable, as_recording
from .._data.prepare import DataOptions, prepare
from .._data.reading import good_windows
from .._data.recording import Recording, sample_window, time_axis
from .._data.sensors import Sensors
from .._data.sources import PickOri, Sources
from .._data.units import check_units
from .._template.atlas import Brain
from .._utils.checks import check_option, check_type
from .._utils.docstrings import documented
from .._utils.files import PathLike
from .._utils.memory import check_memory
from .._utils.threads import single_threaded_blas
from .._utils.types import Array, Verbose
from ..solvers import snc
from ._answers import explained, list_sources
from ._labels import LabelReader
from ._request import Label, Request, n_values
from ._sources import SourceList

if TYPE_CHECKING:
    import pandas as pd

type Estimates = Estimate | list[Estimate] | Iterator[Estimate]
type LabelMode = Literal["auto", "mean", "mean_flip", "max", "pca_flip"]

NO_DATA = "No data are left: every epoch or time span is marked bad."


@dataclass(frozen=True, eq=False, repr=False)
class Fit(ABC):
    """A solver fitted to data, which applies to any data from the same sensors."""

    sensors: Sensors
    """The sensor space that the solver saw: channels, their scale, and directions projected out."""
    sources: Sources
    """The source space: locations in head coordinates, and the directions of their currents."""

    unit: ClassVar[str] = "nAm"
    """The unit in which figures and tables show the estimates."""

    def __repr__(self) -> str:
        return f"<{type(self).__name__} | {self.summary}>"

    @property
    @abstractmethod
    def summary(self) -> str:
        """The fit in one line."""

    @property
    @abstractmethod
    def whitener(self) -> Array:
        """From the scaled sensors to dimensions of white noise."""

    @property
    def ch_names(self) -> list[str]:
        """The channels that the fit uses."""
        return self.sensors.names

    @property
    def info(self) -> mne.Info:
        """The measurement info of those channels."""
        return self.sensors.info.copy()

    @property
    def rank(self) -> int:
        """The number of sensor dimensions that the fit uses."""
        return self.sensors.rank

    @property
    def active(self) -> Array:
        """The locations whose currents can differ from zero."""
        return np.arange(len(self.sources.positions))

    @abstractmethod
    def _stream(self, inst: Recording, window: slice) -> Iterator[Iterable[Array]]:
        """For each trial, its blocks for `_orienter`: currents (locations, n_orient, times)."""

    @documented
    def apply(
        self,
        inst: Fittable,
        *,
        pick_ori: PickOri = None,
        label: Label = None,
        start: int | None = None,
        stop: int | None = None,
        return_generator: bool = False,
        verbose: Verbose = None,
    ) -> Estimates:
        """Estimate the sources of data.

        Parameters
        ----------
        {insts_like_fit}
        {apply_options}
        {verbose}

        Returns
        -------
        {estimates}
        """
        with mne.use_log_level(verbose):
            inst = self._taken(inst)
            request = Request(pick_ori, label, start, stop, return_generator)
            masks, window = request.select(inst, self.sources)
            stcs = self.estimates(inst, masks, window, pick_ori, verbose)
            if not isinstance(inst, mne.BaseEpochs):
                return next(stcs)
            return stcs if return_generator else list(stcs)

    @documented
    def extract_label_time_course(
        self,
        inst: Fittable,
        labels: Any,
        src: mne.SourceSpaces,
        *,
        mode: LabelMode = "auto",
        pick_ori: PickOri = None,
        allow_empty: bool = False,
        start: int | None = None,
        stop: int | None = None,
        verbose: Verbose = None,
    ) -> Array:
        """Compute label time courses without ever holding all sources at all times.

        The result is that of :func:`mne.extract_label_time_course` on the estimate. A scan with
        the default ``mode`` and ``pick_ori`` gives each label's own signed filter instead.

        Parameters
        ----------
        {insts_like_fit}
        labels : Label | BiHemiLabel | list | path-like | tuple
            Labels, or a volume atlas, as :func:`mne.extract_label_time_course` takes them.
        src : SourceSpaces
            The forward model's, ``forward["src"]``.
        mode : "auto" | "mean" | "mean_flip" | "max" | "pca_flip"
            How the sources of a label are combined, as in MNE.
        {pick_ori}
        allow_empty : bool
            Whether a label without a vertex of the source space gives zeros or an error.
        {start_stop}
        {verbose}

        Returns
        -------
        courses : ndarray, shape ([n_epochs, ]n_labels, [3, ]n_times)
            The time courses in A·m, or a scan's in units of the noise.
        """
        with mne.use_log_level(verbose), single_threaded_blas():
            inst = self._taken(inst)
            self.sources.check_pick_ori(pick_ori)
            check_option("mode", mode, ("auto", "mean", "mean_flip", "max", "pca_flip"))
            window = sample_window(inst, start, stop)
            vector = pick_ori == "vector"
            reader = LabelReader(self.sources, self.active, labels, src, mode, vector, allow_empty)
            held = len(reader.members) if reader.needs_all_times else 0
            check_memory(
                n_values(inst, reader.n_labels + held, window, pick_ori),
                "Ask for a part of the time with start and stop.",
            )
            read = self._label_reading(inst, window, reader, pick_ori)
            courses = [
                _fill(read(trial), reader.n_labels, reader.live, window)
                for trial in self._stream(inst, window)
            ]
        return np.array(courses) if isinstance(inst, mne.BaseEpochs) else courses[0]

    @documented
    def rms(
        self,
        inst: Fittable,
        *,
        start: int | None = None,
        stop: int | None = None,
        verbose: Verbose = None,
    ) -> Estimate:
        """Map the root mean square of the currents, without holding all sources at all times.

        Parameters
        ----------
        {insts_like_fit}
        {start_stop}
        {verbose}

        Returns
        -------
        stc : SourceEstimate
            One sample, over all epochs, or all of a Raw outside its ``BAD`` spans.
        """
        with mne.use_log_level(verbose), single_threaded_blas():
            inst = self._taken(inst)
            if not (windows := good_windows(inst, sample_window(inst, start, stop))):
                raise ValueError(NO_DATA)
            products = self._products(inst, windows, np.arange(len(self.active)))
        vectors = self.sources.readout(self.active, "vector")
        power = np.zeros(len(self.sources.positions))
        power[self.active] = np.sum(vectors @ products * vectors, axis=(1, 2)).clip(0)
        return self.sources.to_map(np.sqrt(self._mapped_power(power)))

    @documented
    def to_data_frame(
        self,
        inst: Recording,
        forward: mne.Forward,
        *,
        tmin: float | None = None,
        tmax: float | None = None,
        subjects_dir: PathLike | None = None,
    ) -> "pd.DataFrame":
        """Make a table of the sources, the strongest first.

        Neighbours that share a source are merged. A distributed estimate has a row for each peak.

        Parameters
        ----------
        {listed}
        {subjects_dir}

        Returns
        -------
        frame : pandas.DataFrame
            ``x``, ``y`` and ``z`` in MNI millimetres; the ``region``; the ``radius_mm`` of the ball
            that holds 95% of :meth:`location_probability`; the ``peak_time`` in s and ``peak_nam``
            of the net current; the ``p_value`` of "no response" in the data as a whole; and
            ``head_x``, ``head_y`` and ``head_z`` in mm. If the subject's folder is not given, only
            these last are known.
        """
        brain = Brain.find(forward, subjects_dir)
        listed = self.list_sources(inst, forward, tmin=tmin, tmax=tmax)
        with single_threaded_blas():
            if np.isnan(p_value := getattr(self, "p_value", np.nan)):
                with warnings.catch_warnings(action="ignore"), mne.use_log_level("error"):
                    data = prepare(
                        as_recording(inst), forward, None, DataOptions(tmin=tmin, tmax=tmax)
                    )
                p_value = snc(data.gain, data.data, **data.layout).p_value
            return listed.to_data_frame(brain, p_value)

    @documented
    def location_probability(
        self,
        inst: Recording,
        forward: mne.Forward,
        *,
        tmin: float | None = None,
        tmax: float | None = None,
    ) -> Estimate:
        """Compute where each source could be, allowing for noise and for errors of the head model.

        Parameters
        ----------
        {listed}

        Returns
        -------
        stc : SourceEstimate
            A sample for each row of :meth:`to_data_frame`, which adds up to 1 over the locations.
            It takes the source to exist, and to be focal.
        """
        listed = self.list_sources(inst, forward, tmin=tmin, tmax=tmax)
        with single_threaded_blas():
            return self.sources.to_map(listed.probabilities)

    @documented
    def list_sources(
        self,
        inst: Recording,
        forward: mne.Forward,
        *,
        tmin: float | None = None,
        tmax: float | None = None,
    ) -> SourceList:
        """Find the sources behind :meth:`to_data_frame`, with their time courses.

        Parameters
        ----------
        {listed}

        Returns
        -------
        sources : object
            It has each source's main ``locations``, as rows of an estimate, and the ``courses`` of
            their net currents, of shape (n_sources, 3, n_times), at the ``times``.
        """
        inst = self._taken(as_recording(inst))
        average = inst.copy().average("all") if isinstance(inst, mne.BaseEpochs) else inst
        with single_threaded_blas():
            return list_sources(self, average, forward, tmin, tmax)

    def predict(self, evoked: mne.Evoked, forward: mne.Forward) -> mne.Evoked:
        """Compute what the sources explain of an average. A scan's are dipoles at its peaks.

        Parameters
        ----------
        evoked : Evoked
            Real data from the sensors of the fit.
        forward : Forward
            The model that was fitted.

        Returns
        -------
        evoked : Evoked
            The sources' fields on the channels of the fit, EEG with the average reference.
        """
        check_type("evoked", evoked, mne.Evoked, "an Evoked")
        with single_threaded_blas():
            return explained(self, self._taken(evoked), forward)

    def save(self, fname: PathLike, *, overwrite: bool = False) -> None:
        """Save it as HDF5, for :func:`read_fit`.

        Parameters
        ----------
        fname : path-like
            The file, such as ``"sub-01-snc.h5"``. It appears only once it is complete.
        overwrite : bool
            Whether an existing file may be replaced.
        """
        from .._io import write_fit  # a layer above, so only once it is asked for

        write_fit(self, fname, overwrite)

    @documented
    def check_data(self, inst: Recording) -> None:
        """Raise an error if the fit does not apply to these data.

        Parameters
        ----------
        {inst_like_fit}
        """
        inst = as_recording(inst)
        self.sensors.check_matches(inst.info)
        check_units(inst, self.ch_names)

    def _taken(self, inst: Fittable) -> Recording:
        """The data as the fit reads them, once it is known to apply."""
        self.check_data(inst := as_fittable(inst))
        return inst

    @documented
    def estimates(
        self,
        inst: Recording,
        masks: list[Array],
        window: slice,
        pick_ori: PickOri,
        verbose: Verbose,
    ) -> Iterator[Estimate]:
        """Make the estimates one trial at a time, without the checks of :meth:`apply`.

        Parameters
        ----------
        {inst_like_fit}
        masks : list of ndarray of bool
            For each source space, the vertices to return.
        window : slice
            The samples to return.
        {pick_ori}
        {verbose}

        Returns
        -------
        stcs : generator of SourceEstimate
            One for each epoch, or a single one.
        """
        sources = self.sources
        tstep = 1 / inst.info["sfreq"]
        tmin = time_axis(inst)[0] + window.start * tstep
        vertices = [each[mask] for each, mask in zip(sources.vertices, masks, strict=True)]
        wanted = np.concatenate(masks)
        kept = np.flatnonzero(wanted[self.active])
        rows = np.cumsum(wanted)[self.active[kept]] - 1
        with mne.use_log_level(verbose), single_threaded_blas():
            values = self._orienter(inst, window, kept, pick_ori)
        remaining = self._stream(inst, window)
        while True:
            with mne.use_log_level(verbose), single_threaded_blas():  # not held across the yield
                if (trial := next(remaining, None)) is None:
                    return
                data = _fill(map(values, trial), int(wanted.sum()), rows, window)
            yield make_estimate(sources.kind, sources.subject, vertices, data, tmin, tstep)

    def _orienter(
        self, inst: Recording, window: slice, kept: Array, pick_ori: PickOri
    ) -> Callable[[Array], Array]:
        """The map from a block of currents to an estimate's values, for `kept` active sources."""
        sources = self.sources
        locations = self.active[kept]
        if pick_ori != "max-power" or sources.n_orient == 1:
            return lambda block: sources.orient(locations, _rows(block, kept), pick_ori)
        readout = self._readout(inst, window, kept, pick_ori)
        return lambda block: (readout @ _rows(block, kept))[:, 0]

    def _readout(self, inst: Recording, window: slice, kept: Array, pick_ori: PickOri) -> Array:
        """Matrices from the currents of `kept` active sources to their signed values."""
        locations = self.active[kept]
        if pick_ori != "max-power":
            return self.sources.readout(locations, pick_ori)
        products = self._products(inst, good_windows(inst, window) or [window], kept)
        return self.sources.strongest_readout(locations, products)

    def _label_reading(
        self, inst: Recording, window: slice, reader: LabelReader, pick_ori: PickOri
    ) -> Callable[[Iterable[Array]], Iterable[Array]]:
        """The map from a trial's blocks to those of the labels that have a time course."""
        values = self._orienter(inst, window, reader.members, pick_ori)
        return lambda trial: reader.read(map(values, trial))

    def _mapped_power(self, power: Array) -> Array:
        """The power of each location, as unsigned estimates show it."""
        return power

    def _products(self, inst: Recording, windows: list[slice], kept: Array) -> Array:
        """The mean outer product of the currents of each of `kept` active sources."""
        return self._mean_product(inst, windows, lambda block: _rows(block, kept))

    def _mean_product(
        self, inst: Recording, windows: list[slice], pick: Callable[[Array], Array]
    ) -> Array:
        total, count = np.zeros(()), 0
        for window in windows:
            for trial in self._stream(inst, window):
                for values in map(pick, trial):
                    total = total + (values @ values.conj().mT).real
                    count += values.shape[-1]
        if not count:
            raise ValueError(NO_DATA)
        return total / count


def _rows(block: Array, kept: Array) -> Array:
    """Some rows, in order, without a copy if they are all."""
    return block if len(kept) == len(block) else block[kept]


def _fill(blocks: Iterable[Array], n_rows: int, rows: Array, window: slice) -> Array:
    """An array of zeros, with the blocks side by side in `rows`."""
    done = 0
    for block in blocks:
        if len(block) == n_rows and block.shape[-1] == window.stop - window.start:
            return block
        if not done:
            out = np.zeros((n_rows, *block.shape[1:-1], window.stop - window.start), block.dtype)
        out[rows, ..., done : done + block.shape[-1]] = block
        done += block.shape[-1]
    return out


def percent_explained(data: Array, residual: Array) -> Array:
    """The goodness of fit to each sample."""
    power, misfit = (np.sum(np.abs(each) ** 2, axis=0) for each in (data, residual))
    return 100 * (power - misfit) / power.clip(np.finfo(float).tiny)
