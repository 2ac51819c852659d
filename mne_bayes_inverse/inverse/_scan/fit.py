"""A fitted scan: a filter for every location, and one for any region."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import mne
import numpy as np
from mne.io import BaseRaw

from ..._data.intake import as_continuous
from ..._data.reading import trials
from ..._data.recording import Continuous, Recording
from ..._data.sources import PickOri
from ..._utils.threads import blocks, thread_map
from ..._utils.types import Array
from ...solvers import Scan, Smoother
from .._fit import Fit
from .._labels import LabelReader

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SAMPLES = 1024  # filtered at a time
LOCATIONS = 256  # likewise, so that their outputs stay in the cache


@dataclass(frozen=True, eq=False, repr=False)
class ScanFit(Fit):
    """A scan: a linear filter for every location, in units of its noise.

    It comes from :func:`make_snc_scan` or :func:`read_fit`. The unit is the noise of the data that
    were fitted: of one trial for Epochs, and of the mean ``nave`` for a list of conditions.

    Attributes
    ----------
    solution : solvers.Scan
        The array solver's result, in the scaled and projected space of ``sensors``.
    smoothing : float
        The full width at half maximum, in mm, over which the power of unsigned maps is averaged.
    nave : float
        The number of trials averaged in the fitted data.
    n_samples : int
        The number of samples fitted.
    """

    solution: Scan
    smoothing: float
    nave: float
    n_samples: int

    unit: ClassVar[str] = "noise = 1"

    @property
    def summary(self) -> str:
        """The fit in one line."""
        return (
            f"snc_scan, {len(self.ch_names)} channels (rank {self.rank}), "
            f"{len(self.active)} locations, smoothed over {self.smoothing:g} mm"
        )

    @property
    def whitener(self) -> Array:
        """From the scaled sensors to dimensions of white noise."""
        return self.solution.whitener

    def compute_label_psd(
        self, inst: Continuous, labels: Any, src: mne.SourceSpaces, **options: Any
    ) -> Any:
        """Compute the spectra of the labels' time courses.

        Parameters
        ----------
        inst : Epochs | Raw
            Data from the sensors of the fit. ``BAD`` spans are left out by Welch's method.
        labels : Label | BiHemiLabel | list | path-like | tuple
            Labels, or a volume atlas, as :func:`mne.extract_label_time_course` takes them.
        src : SourceSpaces
            The forward model's, ``forward["src"]``.
        options : dict
            Those of :meth:`mne.io.Raw.compute_psd`, such as ``fmin``, ``fmax`` and ``n_fft``.

        Returns
        -------
        spectrum : mne.time_frequency.Spectrum | mne.time_frequency.EpochsSpectrum
            With a channel of type ``misc`` for each label, in noise power per Hz.
        """
        inst = as_continuous(inst)
        courses = self.extract_label_time_course(inst, labels, src)
        info = mne.create_info(_names(labels, courses.shape[-2]), inst.info["sfreq"])
        if isinstance(inst, BaseRaw):
            marks = inst.annotations
            marks = mne.Annotations(
                marks.onset - inst.first_time, marks.duration, marks.description
            )
            holder = mne.io.RawArray(courses, info, verbose=False).set_annotations(marks)
        else:
            holder = mne.EpochsArray(courses, info, tmin=inst.tmin, verbose=False)
        return holder.compute_psd(**{"picks": "all"} | options)

    def plot(self, evoked: mne.Evoked | None = None, *, show: bool = True) -> "Figure":
        """Show the map and its peaks on one page.

        Parameters
        ----------
        evoked : Evoked | None
            If given, the map is of these data, and its peaks' time courses are shown too.
        show : bool
            Whether to open the figure.

        Returns
        -------
        fig : matplotlib.figure.Figure
            The figure.
        """
        from ...viz import plot_scan_fit  # a layer above, so only once it is asked for

        return plot_scan_fit(self, evoked, show=show)

    @cached_property
    def _smoother(self) -> Smoother:
        return Smoother(1e3 * self.sources.positions, self.smoothing)

    @cached_property
    def _whitener(self) -> Array:
        return self.solution.whitener @ self.sensors.operator

    def _stream(self, inst: Recording, window: slice) -> Iterator[Iterable[Array]]:
        """Blocks of whitened data, so that only the filters that are wanted need be applied."""
        for trial in trials(inst, self.ch_names, window):
            yield (
                self._whitener @ block[:, part]
                for block in trial
                for part in blocks(block.shape[1], SAMPLES)
            )

    def _orienter(
        self, inst: Recording, window: slice, kept: Array, pick_ori: PickOri
    ) -> Callable[[Array], Array]:
        if pick_ori is None and self.sources.n_orient > 1:
            return lambda block: np.sqrt(self._smoother(self._power(block))[kept], dtype=float)
        kernel = self._readout(inst, window, kept, pick_ori) @ self.solution.filters[kept]
        shape = kernel.shape[: 1 + (pick_ori == "vector")]
        return lambda block: (kernel.reshape(-1, len(block)) @ block).reshape(
            *shape, block.shape[1]
        )

    def _power(self, block: Array) -> Array:
        """Each location's power at each time, before smoothing."""
        if np.iscomplexobj(block):
            return self._power(block.real) + self._power(block.imag)
        filters = self.solution.filters
        block = block.astype(np.float32)
        power = np.empty((len(filters), block.shape[1]), np.float32)

        def fill(part: slice) -> None:
            out = filters[part].reshape(-1, len(block)) @ block
            out = out.reshape(-1, filters.shape[1], block.shape[1])
            np.einsum("lot,lot->lt", out, out, out=power[part])

        thread_map(fill, blocks(len(filters), LOCATIONS))
        return power

    def _products(self, inst: Recording, windows: list[slice], kept: Array) -> Array:
        cov = self._mean_product(inst, windows, lambda block: block)
        filters = self.solution.filters[kept].astype(float)
        return (filters.reshape(-1, len(cov)) @ cov).reshape(filters.shape) @ filters.mT

    def _mapped_power(self, power: Array) -> Array:
        return self._smoother(power) if self.sources.n_orient > 1 else power

    def _label_reading(
        self, inst: Recording, window: slice, reader: LabelReader, pick_ori: PickOri
    ) -> Callable[[Iterable[Array]], Iterable[Array]]:
        if pick_ori is not None or not reader.is_auto:
            return super()._label_reading(inst, window, reader, pick_ori)
        kernel = np.zeros((len(reader.live), len(self._whitener)))
        for row, shares in zip(kernel, reader.means[reader.live], strict=True):
            inside = reader.members[shares > 0]
            normals = self.sources.readout(inside, "normal")
            row[:] = self.solution.region_filter(inside, normals[:, 0], shares[shares > 0])
        return lambda trial: (kernel @ block for block in trial)


def _names(labels: Any, count: int) -> list[str]:
    """The labels' own names if those tell them apart, or else their numbers."""
    items = labels if isinstance(labels, list | tuple) else [labels]
    names = [getattr(item, "name", None) or "" for item in items]
    return names if len(set(names) - {""}) == len(names) == count else list(map(str, range(count)))
