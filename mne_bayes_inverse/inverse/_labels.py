"""Label time courses from the active sources alone."""

from typing import Any

import mne
import numpy as np

from .._typing import Array
from ._estimate import make_estimate
from ._recording import check_type
from ._sources import Sources


class LabelReader:
    """Learns from MNE how much each active source weighs in each label, and combines them."""

    def __init__(
        self,
        sources: Sources,
        active: Array,
        labels: Any,
        src: mne.SourceSpaces,
        mode: str,
        vector: bool,
        allow_empty: bool,
    ) -> None:
        check_type("src", src, mne.SourceSpaces, "the forward model's SourceSpaces")
        flips = sources.kind in ("surface", "mixed") and not vector
        self.mode = mode if mode != "auto" else "mean_flip" if flips else "mean"
        if "flip" in self.mode and not flips:
            raise ValueError(f"mode={mode!r} needs scalar estimates on a surface.")
        # An estimate with one active source at each "time" comes back as the weights.
        impulses = np.zeros((len(sources.positions), len(active) + 1))
        impulses[active, np.arange(len(active))] = 1
        stc = make_estimate(sources.kind, sources.subject, sources.vertices, impulses, 0, 1)

        def weigh(mode: str, allow_empty: bool | str) -> Array:
            weights = mne.extract_label_time_course(
                stc, labels, src, mode, allow_empty, verbose=False
            )
            return np.asarray(weights[:, :-1])

        self.means = weigh("mean", allow_empty)
        self.weights = weigh("mean_flip", "ignore") if "flip" in self.mode else self.means
        self.n_labels = len(self.means)
        # MNE appends the plain mean of each volume of a mixed source space.
        self.n_asked = self.n_labels - (len(src) - 2 if sources.kind == "mixed" else 0)

    def read(self, values: Array) -> Array:
        """The labels' time courses, from those of the active sources."""
        courses = np.zeros((self.n_labels, *values.shape[1:]), values.dtype)
        for index in np.flatnonzero(self.means.any(axis=1)):
            members = np.flatnonzero(self.means[index])
            weights, inside = self.weights[index, members], values[members]
            if self.mode.startswith("mean") or index >= self.n_asked:
                courses[index] = np.tensordot(weights, inside, 1)
            elif self.mode == "max":
                courses[index] = np.abs(inside).max(axis=0)
            else:
                patterns, sizes, modes = np.linalg.svd(inside, full_matrices=False)
                size = np.linalg.norm(sizes) * np.sqrt(self.means[index, members[0]])
                courses[index] = np.sign(patterns[:, 0] @ weights) * size * modes[0]
        return courses
