"""A fitted solver of the Champagne family, and what it knows beyond the estimate."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import mne
import numpy as np

from ..._data.estimate import Estimate, make_estimate
from ..._data.gain import gain_for
from ..._data.intake import as_recording
from ..._data.reading import BLOCK, mapped_copy, trials
from ..._data.recording import Recording, n_trials, sample_window, time_axis
from ..._data.sources import PickOri
from ..._utils.checks import check_type
from ..._utils.docstrings import documented
from ..._utils.log import counted
from ..._utils.memory import check_memory
from ..._utils.threads import blocks
from ..._utils.types import Array
from ...solvers import Solution, whitener_of
from .._fit import Fit, percent_explained

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class ChampagneFit(Fit):
    """A fit of SNC, NLC or Champagne: a linear filter from sensors to a few sources.

    It comes from :func:`make_snc`, :func:`make_nlc`, :func:`make_champagne` or :func:`read_fit`.

    Attributes
    ----------
    solution : solvers.Solution
        The array solver's result, in the scaled and projected space of ``sensors``.
    method : "snc" | "nlc" | "champagne"
        The solver.
    explained_variance : float
        The share of the fitted data's power, from 0 to 1, that the sources explain. Channel types
        are scaled to equal sensitivity.
    nave : float
        The number of trials averaged in the fitted data.
    n_samples : int
        The number of samples fitted.
    """

    solution: Solution
    method: str
    explained_variance: float
    nave: float
    n_samples: int

    @property
    def summary(self) -> str:
        """The fit in one line."""
        return (
            f"{self.method}, {len(self.ch_names)} channels (rank {self.rank}), "
            f"{counted(self.n_sources, 'source' if self.significant else 'tentative source')}, "
            f"{counted(self.n_factors, 'noise factor')}, "
            f"{max(self.explained_variance, 0):.0%} explained, "
            f"{'converged' if self.converged else 'not converged'} after {self.n_iter} iterations"
        )

    @property
    def p_value(self) -> float:
        """The probability of as strong a response in noise alone. NaN in fits of release 0.1."""
        return self.solution.p_value

    @property
    def significant(self) -> bool:
        """Whether :attr:`p_value` is under 0.05. If not, the sources are tentative."""
        return self.solution.significant

    @property
    def converged(self) -> bool:
        """Whether the fit converged within ``max_iter`` iterations."""
        return self.solution.converged

    @property
    def costs(self) -> Array:
        """Twice the negative log likelihood per sample after each iteration, less a constant."""
        return self.solution.costs.copy()

    @property
    def n_iter(self) -> int:
        """The number of iterations."""
        return len(self.solution.costs)

    @property
    def n_effective(self) -> float:
        """The number of independent samples that the fitted data were worth."""
        return self.solution.n_effective

    @property
    def n_sources(self) -> int:
        """The number of sources found."""
        return len(self.active)

    @property
    def n_factors(self) -> int:
        """The number of noise factors found. Only SNC has any."""
        return int(self.solution.factors.shape[1])

    @property
    def positions(self) -> Array:
        """The sources in head coordinates, shape (n_sources, 3), in m."""
        return self.sources.positions[self.active]

    @property
    def noise_cov(self) -> mne.Covariance:
        """The single-trial covariance of all that is not a source, for MNE's solvers."""
        return self.sensors.to_covariance(self.nave * self.solution.noise_cov, self.n_samples)

    @property
    def whitener(self) -> Array:
        """From the scaled sensors to dimensions of white noise."""
        return self._whitener_of(self.solution.noise_cov)

    def _whitener_of(self, cov: Array) -> Array:
        lacking = self.sensors.lacking
        return whitener_of(self.sensors.project_cov(cov) + np.trace(cov) * lacking @ lacking.T)

    @property
    def sensor_noise(self) -> dict[str, float]:
        """For each channel, the deviation of the noise that the others cannot predict.

        It is in the channel's unit, for data like those fitted. A channel far above the others of
        its type is bad.
        """
        sensors = self.sensors
        deviations = 1 / np.linalg.norm(self.whitener, axis=0) / sensors.scale
        return dict(zip(sensors.names, deviations.tolist(), strict=True))

    @property
    def factor_patterns(self) -> mne.EvokedArray:
        """The noise factors' topographies, each at its standard deviation.

        Factor ``k`` is at the "time" of ``k`` seconds, the strongest first.
        """
        if not self.n_factors:
            raise ValueError("The fit has no noise factors.")
        picked = self.info
        info = mne.create_info(picked["ch_names"], 1.0, picked.get_channel_types())
        for channel, original in zip(info["chs"], picked["chs"], strict=True):
            channel.update(original)
        info["dev_head_t"] = picked["dev_head_t"]
        return mne.EvokedArray(self._in_units(self.solution.factors), info, comment="Noise factors")

    def factor_time_courses(self, inst: Recording) -> Array:
        """Estimate the noise factors' activity in data.

        Parameters
        ----------
        inst : Evoked | Epochs | Raw
            Data from the sensors of the fit.

        Returns
        -------
        courses : ndarray, shape ([n_epochs, ]n_factors, n_times)
            Multiples of :attr:`factor_patterns`.
        """
        inst = self._taken(as_recording(inst))
        filters = self.solution.factor_filters @ self.sensors.operator
        courses = [
            np.hstack([filters @ block for block in trial])
            for trial in trials(inst, self.ch_names, sample_window(inst, None, None))
        ]
        return np.array(courses) if isinstance(inst, mne.BaseEpochs) else courses[0]

    @documented
    def clean(self, inst: Recording) -> Recording:
        """Subtract the noise factors from data.

        Parameters
        ----------
        {inst_like_fit}

        Returns
        -------
        {sensor_result}
        """
        return self._subtract(inst, self.solution.factors @ self.solution.factor_filters)

    @documented
    def residual(self, inst: Recording) -> Recording:
        """Subtract the fields of the sources from data.

        Parameters
        ----------
        {inst_like_fit}

        Returns
        -------
        {sensor_result}
        """
        return self._subtract(inst, self.solution.projection)

    @documented
    def posterior_std(
        self, forward: mne.Forward | None = None, *, pick_ori: PickOri = None
    ) -> Estimate:
        """Compute the posterior standard deviation of the currents, which is the same at all times.

        It holds for data as noisy as those fitted.

        Parameters
        ----------
        forward : Forward | None
            The forward model of the fit. With it, a location without a source gets the size of a
            current that the noise or the sources could hide there. Without it the sources'
            locations are taken as known, and all others get zero.
        pick_ori : None | "normal" | "vector"
            The part of the current. Where None gives the norm, this is the root of the summed
            variances of the three components.

        Returns
        -------
        stc : SourceEstimate
            An estimate with one sample, in A·m.
        """
        sources = self.sources
        if pick_ori == "max-power":
            raise ValueError(
                "pick_ori='max-power' depends on data, which posterior_std does not take. "
                "Use None, whose deviation is at least that along any one orientation."
            )
        sources.check_pick_ori(pick_ori)
        n = len(sources.positions)
        hidden = np.zeros(n) if forward is None else self._hidden_variances(forward)
        covs = hidden[:, None, None] * np.eye(sources.n_orient)
        covs[self.active] = self.solution.interval_cov
        readout = sources.readout(np.arange(n), pick_ori)
        variances = np.vecdot(readout @ covs, readout).clip(0)
        variances = variances if pick_ori == "vector" else variances.sum(axis=1)
        data = np.sqrt(variances)[..., None]
        return make_estimate(sources.kind, sources.subject, sources.vertices, data, 0, 1)

    def _hidden_variances(self, forward: mne.Forward) -> Array:
        """At each location, the variance of a current whose field equals the model's in size."""
        whitener = self._whitener_of(self.solution.noise_cov + self.solution.source_cov)
        gain = gain_for(forward, self.sensors, self.sources)
        fields = (gain.T @ whitener.T).reshape(len(self.sources.positions), -1, len(whitener))
        if not mne.forward.is_fixed_orient(forward):
            fields = self.sources.axes @ fields
        with np.errstate(divide="ignore"):  # anything can hide where the sensors are blind
            return np.minimum(1 / np.sum(fields**2, axis=(1, 2)), 1) * self.sources.n_orient

    def to_dipoles(self, evoked: mne.Evoked) -> list[mne.Dipole]:
        """Give each source as a dipole with a fixed position.

        Parameters
        ----------
        evoked : Evoked
            Real data from the sensors of the fit.

        Returns
        -------
        dipoles : list of Dipole
            In head coordinates, the strongest first. Amplitude and orientation change with time.
            ``gof`` is the percentage of each sample that all the sources explain together.
        """
        check_type("evoked", evoked, mne.Evoked, "an Evoked")
        self.check_data(evoked)
        ((data,),) = trials(evoked, self.ch_names, sample_window(evoked, None, None))
        if np.iscomplexobj(data):
            raise TypeError("A Dipole cannot hold complex data; use apply.")
        moments = self.sources.orient(self.active, self._currents(data), "vector")
        amplitudes = np.linalg.norm(moments, axis=1)
        seen = self.sensors.operator @ data
        gof = percent_explained(seen, seen - self.solution.projection @ seen)
        return [
            mne.Dipole(
                evoked.times,
                np.tile(self.positions[i], (len(gof), 1)),
                amplitudes[i],
                (moments[i] / amplitudes[i].clip(np.finfo(float).tiny)).T,
                gof,
                name=f"Source {number}",
            )
            for number, i in enumerate(np.argsort(-np.sum(amplitudes**2, axis=1)), 1)
        ]

    def plot(self, evoked: mne.Evoked | None = None, *, show: bool = True) -> "Figure":
        """Show the sources, the noise factors and each sensor's noise on one page.

        Parameters
        ----------
        evoked : Evoked | None
            If given, its source and factor time courses and its residual are shown too.
        show : bool
            Whether to open the figure.

        Returns
        -------
        fig : matplotlib.figure.Figure
            The figure.
        """
        from ...viz import plot_champagne_fit  # a layer above, so only once it is asked for

        return plot_champagne_fit(self, evoked, show=show)

    @property
    def active(self) -> Array:
        """The locations that hold a source, as rows of the estimate."""
        return self.solution.active

    @cached_property
    def _kernel(self) -> Array:
        return self.solution.filters.reshape(-1, len(self.ch_names)) @ self.sensors.operator

    def _stream(self, inst: Recording, window: slice) -> Iterator[Iterable[Array]]:
        return (map(self._currents, trial) for trial in trials(inst, self.ch_names, window))

    def _currents(self, data: Array) -> Array:
        return np.reshape(
            self._kernel @ data, (self.n_sources, self.sources.n_orient, data.shape[1])
        )

    def _in_units(self, scaled: Array) -> Array:
        return self.sensors.project(scaled) / self.sensors.scale[:, None]

    def _subtract(self, inst: Recording, projection: Array) -> Recording:
        """A copy of the data, less their image under a map of the solver's sensor space."""
        inst = self._taken(as_recording(inst))
        check_memory(
            2 * n_trials(inst) * len(inst.ch_names) * time_axis(inst)[1], "Crop the data first."
        )
        matrix = self._in_units((np.eye(len(projection)) - projection) @ self.sensors.operator)

        def apply(data: Array) -> Array:
            for part in blocks(data.shape[-1], BLOCK):
                data[..., part] = matrix @ data[..., part]
            return data

        return mapped_copy(inst, self.ch_names, apply)
