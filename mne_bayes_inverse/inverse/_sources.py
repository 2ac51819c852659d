"""A fit as a list of sources: their places, their time courses, and where else they could be."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from .._data.sources import Sources
from .._template.atlas import Brain
from .._utils.types import Array
from ..solvers import FWHM, LEAKED, Smoother, location_posterior

if TYPE_CHECKING:
    import pandas as pd

SHARED = 0.02  # m, within which locations with one time course share a source
ALIKE = 0.7  # the least correlation of those time courses
MOST_PEAKS = 10  # of a distributed estimate ...
FAINT = 0.3  # ... that reach this share of the way from its median to its largest
LEVEL = 0.95
HEAD_ERROR = 0.003  # of the power of all sources, that errors of the head model misplace
OWN_BLUR, TEMPLATE_BLUR = 2.0, 5.0  # mm, by which they shift a source


def peaks_of(sizes: Array, positions: Array) -> list[Array]:
    """Each peak of a distributed map with the strong locations that lead up to it, itself first."""
    floor = np.median(sizes)
    strong = np.flatnonzero(sizes > floor + FAINT / 3 * (sizes.max() - floor))
    strong = strong[np.argsort(-sizes[strong], kind="stable")]
    tree = KDTree(positions[strong])
    tops = np.arange(len(strong))
    for index, point in enumerate(positions[strong]):
        tops[index] = tops[min(tree.query_ball_point(point, SHARED))]
    kept = [
        top for top in np.unique(tops) if sizes[strong[top]] > floor + FAINT * (sizes.max() - floor)
    ]
    return [strong[tops == top] for top in kept[:MOST_PEAKS]]


def shared_sources(locations: Array, courses: Array, positions: Array) -> list[Array]:
    """Merge those of a few locations that are near and alike, the strongest of each group first."""
    power = np.sum(courses**2, axis=(1, 2))
    mains = np.array([main_course(each) for each in courses])
    groups: list[list[int]] = []
    for index in np.argsort(-power):
        for group in groups:
            distance = math.dist(positions[locations[index]], positions[locations[group[0]]])
            if distance < SHARED and abs(mains[index] @ mains[group[0]]) > ALIKE:
                group.append(index)
                break
        else:
            groups.append([index])
    return [locations[group] for group in groups]


def main_course(vectors: Array) -> Array:
    """The time course along the direction of most power, at unit length."""
    course = np.linalg.eigh(vectors @ vectors.T)[1][:, -1] @ vectors
    return course / (np.linalg.norm(course) or 1)


@dataclass(frozen=True, eq=False)
class SourceList:
    """Sources in the order of their strength. `fields` and `data` are whitened."""

    sources: Sources
    groups: list[Array]
    courses: Array  # (n_sources, 3, n_times), net currents in A·m
    times: Array
    fields: Array  # (n_locations, n_orient, n_dims)
    data: Callable[[], Iterable[Array]]
    rank: int

    @property
    def locations(self) -> Array:
        """The main location of each source."""
        return np.array([group[0] for group in self.groups], int)

    @cached_property
    def probabilities(self) -> Array:
        """A column for each source, over all locations."""
        blur = TEMPLATE_BLUR if self.sources.is_template else OWN_BLUR
        mains = np.array([main_course(each) for each in self.courses])
        topographies, done = np.zeros((self.fields.shape[2], len(mains))), 0
        for block in self.data():
            topographies += block @ mains[:, done : (done := done + block.shape[1])].T
        own = np.sum(topographies**2, axis=0)
        energies = own * ((mains @ mains.T) ** 2 + LEAKED)
        errors = HEAD_ERROR * own.sum() / own.clip(1e-300)  # the others' errors reach it too
        places = self.sources.positions[self.locations]
        apart = cdist(places, places) > SHARED
        columns = [
            location_posterior(self.fields, field, self.locations[far], each[far], self.rank, error)
            for field, each, far, error in zip(topographies.T, energies, apart, errors, strict=True)
        ]
        blurred = Smoother(1e3 * self.sources.positions, FWHM * max(blur, 0.4 * self._spacing))(
            np.transpose(columns)
        )
        return blurred / blurred.sum(axis=0)

    @cached_property
    def _spacing(self) -> float:
        """In mm, the usual distance from these sources to their fourth nearest location."""
        positions = 1e3 * self.sources.positions
        distances = cdist(positions[self.locations], positions)
        return float(np.median(np.sort(distances)[:, :5][:, -1]))

    @property
    def radii(self) -> Array:
        """In mm, those of the balls around the sources that hold 95% of their probability."""
        positions, radii = 1e3 * self.sources.positions, []
        for location, weights in zip(self.locations, self.probabilities.T, strict=True):
            distances = np.linalg.norm(positions - positions[location], axis=1)
            reach = np.quantile(distances, LEVEL, weights=weights, method="inverted_cdf")
            radii.append(np.hypot(reach, self._spacing / 2))  # a location stands for its cell
        return np.array(radii)

    @property
    def peak_moments(self) -> Array:
        """Each source's net current at its peak."""
        peaks = np.linalg.norm(self.courses, axis=1).argmax(axis=1)
        return self.courses[np.arange(len(peaks)), :, peaks]

    def to_data_frame(self, brain: Brain | None, p_value: float) -> "pd.DataFrame":
        """A row for each source. Without a brain it has only head coordinates."""
        import pandas as pd

        positions = self.sources.positions[self.locations]
        sizes = np.linalg.norm(self.courses, axis=1)
        return pd.DataFrame(
            {
                **dict(
                    zip(
                        "xyz",
                        (brain.in_mni(positions) if brain else np.nan * positions).T,
                        strict=True,
                    )
                ),
                "region": brain.regions(positions) if brain else "",
                "radius_mm": self.radii,
                "peak_time": self.times[sizes.argmax(axis=1)],
                "peak_nam": 1e9 * sizes.max(axis=1),
                "p_value": p_value,
                **dict(zip(("head_x", "head_y", "head_z"), 1e3 * positions.T, strict=True)),
            }
        )
