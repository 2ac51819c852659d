"""A fitted reference law of MEM, and what it says of data beyond the estimate."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import mne
import numpy as np

from ..._data.estimate import Estimate
from ..._data.maps import to_labels
from ..._data.reading import trials
from ..._data.recording import Recording, n_trials, sample_window
from ..._utils.checks import check_number
from ..._utils.docstrings import documented
from ..._utils.memory import check_memory
from ..._utils.threads import blocks, single_threaded_blas
from ..._utils.types import Array, Sparse
from ...solvers import ALPHA, Band, Law, Posterior
from .._fit import Fit

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SOLVED_SAMPLES = 256  # samples solved at a time; their currents stay in cache
LEAST_EXPLAINED = 0.1  # of a sample's whitened power; an estimate that explains less has no area


@dataclass(frozen=True, eq=False)
class _Solved:
    """One band over one stretch of samples."""

    law: Law
    data: Array  # (sensors, coefficients)
    posterior: Posterior
    wavelets: Sparse | None  # (coefficients, samples), unless the samples were solved themselves
    nearest: Array  # the coefficient of each sample
    weight: float  # coefficients for each sample

    @property
    def currents(self) -> Array:
        amplitudes = self.posterior.amplitudes
        if self.wavelets is not None:
            amplitudes = amplitudes @ self.wavelets
        return self.law.factors @ amplitudes

    @property
    def powers(self) -> Array:
        """The whitened power of each sample, and of what the estimate leaves of it."""
        white = self.law.operator @ self.data
        residual = white - self.law.fields @ self.posterior.amplitudes
        return self.weight * np.sum(np.array([white, residual]) ** 2, axis=1)[:, self.nearest]


@dataclass(frozen=True, eq=False, repr=False)
class MEMFit(Fit):
    """A fit of MEM: the reference law, under which each new sample is solved.

    It comes from :func:`make_mem` or :func:`read_fit`. Wavelet MEM has a law for each band; its
    parcels are numbered through all bands, from the fastest down.

    Attributes
    ----------
    laws : list of solvers.Law
        The reference law of each band, in the scaled and projected space of ``sensors``.
    method : "reparcel" | "refit" | "classic"
        How the law was made.
    sfreq : float
        The sampling rate of the fitted data, which wavelet MEM requires of other data too.
    nave : float
        The number of trials averaged in the fitted data.
    n_samples : int
        The number of samples fitted.
    """

    laws: list[Law]
    _bands: list[Band]
    _sizes: Array
    method: str
    sfreq: float
    nave: float
    n_samples: int

    @property
    def summary(self) -> str:
        """The fit in one line."""
        bands = f" in {len(self._bands)} wavelet bands" if self._bands[0].level else ""
        return (
            f"{self.method}, {len(self.ch_names)} channels (rank {self.rank}), "
            f"{self.n_parcels} parcels{bands}{'' if self.significant else ', only noise'}"
        )

    @property
    def significant(self) -> bool:
        """Whether :attr:`p_value` is under 0.05. If not, the estimate is tentative."""
        if np.isnan(self.p_value):
            return any(law.significant for law in self.laws)
        return self.p_value < ALPHA

    @property
    def p_value(self) -> float:
        """The probability of as strong a response in noise alone; NaN in fits of release 0.1.

        For wavelets it is the least of the bands', times their number.
        """
        return float(np.minimum(len(self.laws) * np.min([law.p_value for law in self.laws]), 1))

    @property
    def bands(self) -> list[tuple[float, float]]:
        """The frequencies of each law in Hz. Without wavelets, one law has them all."""
        return [band.limits(self.sfreq) for band in self._bands]

    @property
    def n_parcels(self) -> int:
        """The number of parcels."""
        return len(self.prior_probabilities)

    @property
    def prior_probabilities(self) -> Array:
        """Each parcel's probability of being active before a sample is seen.

        The classic recipe sets it anew for each sample; this is then its mean.
        """
        return np.concatenate([law.activation for law in self.laws])

    @property
    def parcel_map(self) -> Estimate:
        """The number of each source's parcel, or -1, as an estimate with a sample for each band."""
        firsts = np.cumsum([0, *(len(law.activation) for law in self.laws)])
        numbers = np.transpose([law.parcels for law in self.laws])
        running: Array = numbers + firsts[:-1].astype(float)
        running[numbers < 0] = -1
        return self.sources.to_map(running)

    @property
    def noise_cov(self) -> mne.Covariance:
        """The single-trial noise at its fitted scale; for wavelets, summed over the bands."""
        pairs = zip(self.laws, self._bands, strict=True)
        total = np.sum([law.noise_cov / 2**band.level for law, band in pairs], axis=0)
        return self.sensors.to_covariance(self.nave * total, self.n_samples)

    def to_labels(self, src: mne.SourceSpaces) -> list[mne.Label]:
        """Give the parcels as labels.

        Parameters
        ----------
        src : SourceSpaces
            The forward model's, on a surface. For a volume, see :attr:`parcel_map`.

        Returns
        -------
        labels : list of Label
            In the order of :meth:`probabilities`, each with all the vertices around its sources.
        """
        labels: list[mne.Label] = []
        for law, (low, high) in zip(self.laws, self.bands, strict=True):
            band = f" ({low:.3g} to {high:.3g} Hz)" if self._bands[0].level else ""
            names = [f"parcel {len(labels) + k}{band}" for k in range(len(law.activation))]
            labels += to_labels(law.parcels, names, src)
        return labels

    @documented
    def probabilities(self, inst: Recording) -> Array:
        """Compute each parcel's posterior probability of being active.

        It never falls below :attr:`prior_probabilities`, where it rests while nothing happens.

        Parameters
        ----------
        {real_like_fit}

        Returns
        -------
        probabilities : ndarray, shape ([n_epochs, ]n_parcels, n_times)
            From 0 to 1.
        """
        return self._measure(
            inst,
            self.n_parcels,
            lambda bands: np.vstack([b.posterior.probabilities[:, b.nearest] for b in bands]),
        )

    @documented
    def entropy_drop(self, inst: Recording) -> Array:
        """Compute how far each sample takes us from the reference law.

        Parameters
        ----------
        {real_like_fit}

        Returns
        -------
        drop : ndarray, shape ([n_epochs, ]n_times)
            The relative entropy in nats, of sources and noise together. Noise alone gives about
            half a nat for each sensor dimension that sources can reach.
        """
        return self._measure(
            inst,
            1,
            lambda bands: np.sum(
                [b.weight * b.posterior.entropy_drop[b.nearest] for b in bands], 0
            ),
        )

    @documented
    def active_area(self, inst: Recording, *, threshold: float = 0.3) -> Array:
        """Measure the extent of the estimate at each sample.

        Parameters
        ----------
        {real_like_fit}
        threshold : float
            The share of the sample's largest current, above which a source is active.

        Returns
        -------
        area : ndarray, shape ([n_epochs, ]n_times)
            The active cortex in cm². In a source space with no cortex, the volume in cm³.
            It is 0 where the estimate explains under 10% of the sample's whitened power.
        """
        check_number("threshold", threshold, 0, 1)
        sources = self.sources
        sizes = self._sizes.copy()
        if sources.kind == "mixed":
            sizes[sum(map(len, sources.vertices[:2])) :] = 0

        def area(bands: list[_Solved]) -> Array:
            currents = np.abs(sources.orient(self.active, self._sum(bands), None))
            whole, left = np.sum([band.powers for band in bands], axis=0)
            explains = left < (1 - LEAST_EXPLAINED) * whole
            return sizes @ (currents > threshold * currents.max(axis=0)) * explains

        return self._measure(inst, 1, area)

    @documented
    def gof(self, inst: Recording) -> Array:
        """Compute the goodness of fit of the estimate's field to each sample.

        Parameters
        ----------
        {real_like_fit}

        Returns
        -------
        gof : ndarray, shape ([n_epochs, ]n_times)
            The percentage of the whitened power that is explained.
        """

        def explained(bands: list[_Solved]) -> Array:
            whole, left = np.sum([band.powers for band in bands], axis=0)
            return 100 * (whole - left) / whole.clip(1e-300)

        return self._measure(inst, 1, explained)

    @property
    def whitener(self) -> Array:
        """From the scaled sensors to dimensions of white noise."""
        return self.laws[0].operator

    def plot(self, evoked: mne.Evoked, *, show: bool = True) -> "Figure":
        """Show the estimate at its peak, the parcels' probabilities, the entropy drop and the area.

        Parameters
        ----------
        evoked : Evoked
            Real data from the sensors of the fit.
        show : bool
            Whether to open the figure.

        Returns
        -------
        fig : matplotlib.figure.Figure
            The figure.
        """
        from ...viz import plot_mem_fit  # a layer above, so only once it is asked for

        return plot_mem_fit(self, evoked, show=show)

    def check_data(self, inst: Recording) -> None:
        super().check_data(inst)
        if self._bands[0].level and not np.isclose(inst.info["sfreq"], self.sfreq):
            raise ValueError(
                f"The wavelet bands are those of data at {self.sfreq:g} Hz, but these are sampled "
                f"at {inst.info['sfreq']:g} Hz. Resample them."
            )

    def _stream(self, inst: Recording, window: slice) -> Iterator[Iterable[Array]]:
        def currents(data: Array, first: int) -> Array:
            real = self._sum(self._solve(data.real, first))
            return (
                real + 1j * self._sum(self._solve(data.imag, first))
                if np.iscomplexobj(data)
                else real
            )

        return self._map(inst, window, currents)

    def _sum(self, bands: list[_Solved]) -> Array:
        currents = sum((band.currents for band in bands[1:]), bands[0].currents)
        return np.reshape(currents, (len(self._sizes), self.sources.n_orient, -1))

    def _measure(
        self, inst: Recording, n_rows: int, measure: Callable[[list[_Solved]], Array]
    ) -> Array:
        def measured(data: Array, first: int) -> Array:
            if np.iscomplexobj(data):
                raise TypeError("Only apply takes complex data; pass their real part.")
            return measure(self._solve(data, first))

        inst = self._taken(inst)
        window = sample_window(inst, None, None)
        check_memory(2 * n_trials(inst) * n_rows * window.stop, "Crop the data first.")
        with single_threaded_blas():
            stream = self._map(inst, window, measured)
            results = [np.concatenate(list(trial), axis=-1) for trial in stream]
        return np.array(results) if isinstance(inst, mne.BaseEpochs) else results[0]

    @property
    def _margin(self) -> int:
        return max(band.margin for band in self._bands)

    def _map(
        self, inst: Recording, window: slice, function: Callable[[Array, int], Array]
    ) -> Iterator[Iterable[Array]]:
        """For each trial, the function of each stretch with its margins, and of where it starts."""
        operator = self.sensors.operator
        margins = 2 * self._margin

        def results(trial: Iterable[Array]) -> Iterator[Array]:
            first = window.start
            for block in trial:
                seen = operator @ block
                count = block.shape[1] - margins
                for part in blocks(count, SOLVED_SAMPLES):
                    yield function(seen[:, part.start : part.stop + margins], first + part.start)
                first += count

        return map(results, trials(inst, self.ch_names, window, margin=self._margin))

    def _solve(self, data: Array, first: int) -> list[_Solved]:
        count = data.shape[1] - 2 * self._margin
        solved = []
        for law, band in zip(self.laws, self._bands, strict=True):
            if not band.level:
                posterior = _solve_finite(law, data)
                solved.append(_Solved(law, data, posterior, None, np.arange(count), 1))
                continue
            wavelets, centres = band.touching(first, count)
            seen = data[:, self._margin - band.margin :][:, : wavelets.shape[1]]
            coefficients = (wavelets @ seen.T).T
            posterior = _solve_finite(law, coefficients)
            nearest = np.abs(centres[:, None] - np.arange(count)).argmin(axis=0)
            inside = wavelets[:, band.margin : band.margin + count]
            solved.append(_Solved(law, coefficients, posterior, inside, nearest, 0.5**band.level))
        return solved


def _solve_finite(law: Law, data: Array) -> Posterior:
    """Solve the samples. Those of a BAD span may be NaN, and then so is all that comes of them."""
    broken = ~np.isfinite(data).all(axis=0)
    posterior = law.solve(np.where(broken, 0, data))
    for values in (posterior.amplitudes, posterior.probabilities, posterior.entropy_drop):
        values[..., broken] = np.nan
    return posterior
