"""Label time courses from the active sources alone."""

from collections.abc import Iterable
from typing import Any

import mne
import numpy as np

from .._data.estimate import Estimate
from .._data.sources import Sources
from .._utils.checks import check_type
from .._utils.threads import blocks
from .._utils.types import Array

IMPULSES = 2048  # sources weighed at a time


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
        self.is_auto = mode == "auto"
        self.mode = mode if mode != "auto" else "mean_flip" if flips else "mean"
        if "flip" in self.mode and not flips:
            raise ValueError(f"mode={mode!r} needs scalar estimates on a surface.")

        def weigh(mode: str, allow_empty: bool | str) -> Array:
            # An estimate with one active source at each "time" comes back as the weights.
            weights = []
            for part in blocks(len(active), IMPULSES) or [slice(0, 0)]:
                impulses = np.zeros((len(sources.positions), part.stop - part.start + 1))
                impulses[active[part], np.arange(part.stop - part.start)] = 1
                stc = sources.to_map(impulses)
                read = mne.extract_label_time_course(
                    stc, labels, src, mode, allow_empty, verbose=False
                )
                weights.append(read[:, :-1])
                allow_empty = "ignore"  # said once
            return np.hstack(weights)

        means = weigh("mean", allow_empty)
        weights = weigh("mean_flip", "ignore") if "flip" in self.mode else means
        self.members = np.flatnonzero(means.any(axis=0))
        self.means, self.weights = means[:, self.members], weights[:, self.members]
        self.live = np.flatnonzero(means.any(axis=1))  # the others stay untouched zeros
        self.n_labels = len(means)
        self.needs_all_times = self.mode == "pca_flip"
        self.sources, self.rows, self.atlas = sources, active[self.members], (labels, src)
        # MNE appends the plain mean of each volume of a mixed source space.
        self.n_asked = self.n_labels - (len(src) - 2 if sources.kind == "mixed" else 0)

    def read(self, values: Iterable[Array]) -> Iterable[Array]:
        """Blocks of the `live` labels' time courses, from those of the `members`."""
        if self.needs_all_times:
            values = [np.concatenate(list(values), axis=-1)]
        if self.mode == "max" and self.sources.kind == "volume":
            return self._largest_voxel(values)
        return map(self._combine, values)

    def _largest_voxel(self, values: Iterable[Array]) -> Iterable[Array]:
        """MNE takes the maximum only after it has interpolated to the atlas's voxels."""

        def whole(block: Array) -> Estimate:
            data = np.zeros((len(self.sources.positions), block[0].size), block.dtype)
            data[self.rows] = block.reshape(len(block), -1)
            return self.sources.to_map(data)

        for block in values:
            if not len(block):
                yield block
                continue
            read = mne.extract_label_time_course(
                whole(block), *self.atlas, "max", "ignore", verbose=False
            )
            yield read[self.live].reshape(-1, *block.shape[1:])

    def _combine(self, values: Array) -> Array:
        courses = np.zeros((len(self.live), *values.shape[1:]), values.dtype)
        for row, index in enumerate(self.live):
            members = np.flatnonzero(self.means[index])
            weights = self.weights[index, members]
            inside = values[members]
            if self.mode.startswith("mean") or index >= self.n_asked:
                courses[row] = np.tensordot(weights, inside, 1)
            elif self.mode == "max":
                courses[row] = np.abs(inside).max(axis=0)
            else:
                patterns, sizes, modes = np.linalg.svd(inside, full_matrices=False)
                size = np.linalg.norm(sizes) * np.sqrt(self.means[index, members[0]])
                courses[row] = np.sign(patterns[:, 0] @ weights) * size * modes[0]
        return courses
