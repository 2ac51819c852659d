"""What a user asks of ``apply``, checked before any work is done."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import mne

from .._data.intake import Fittable, as_fittable
from .._data.recording import Recording, n_trials, sample_window
from .._data.sources import Loose, PickOri, Sources, make_sources
from .._utils.memory import check_memory
from .._utils.types import Array, Verbose

if TYPE_CHECKING:
    from ._fit import Estimates, Fit

type Label = mne.Label | mne.BiHemiLabel | None


@dataclass(frozen=True)
class Request:
    """The options of ``Fit.apply``."""

    pick_ori: PickOri
    label: Label
    start: int | None
    stop: int | None
    return_generator: bool

    def check(self, inst: Fittable, forward: mne.Forward, loose: Loose) -> Recording:
        """Refuse, before a fit starts, what it could not give. Return the data as one recording."""
        inst = as_fittable(inst)
        self.select(inst, make_sources(forward, loose))
        return inst

    def select(self, inst: Recording, sources: Sources) -> tuple[list[Array], slice]:
        """Check the options, and return the vertices and samples that they select."""
        sources.check_pick_ori(self.pick_ori)
        masks = sources.in_label(self.label)
        window = sample_window(inst, self.start, self.stop)
        if self.return_generator and not isinstance(inst, mne.BaseEpochs):
            raise ValueError(
                "return_generator is for Epochs and lists; other data give one estimate."
            )
        size = n_values(inst, sum(int(mask.sum()) for mask in masks), window, self.pick_ori)
        way_out = "Ask for less with label, start and stop, or use fit.extract_label_time_course."
        if self.return_generator:
            size //= max(n_trials(inst), 1)
        elif isinstance(inst, mne.BaseEpochs):
            way_out = f"Take one epoch at a time with return_generator=True. {way_out}"
        check_memory(size, way_out)
        return masks, window

    def apply(self, fit: "Fit", inst: Recording, verbose: Verbose) -> "Estimates":
        """Apply a fit with these options."""
        return fit.apply(
            inst,
            pick_ori=self.pick_ori,
            label=self.label,
            start=self.start,
            stop=self.stop,
            return_generator=self.return_generator,
            verbose=verbose,
        )


def n_values(inst: Recording, n_rows: int, window: slice, pick_ori: PickOri) -> int:
    """The numbers in the estimates of all trials."""
    return int(
        n_trials(inst) * n_rows * (3 if pick_ori == "vector" else 1) * (window.stop - window.start)
    )
