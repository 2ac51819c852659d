"""The few patterns in the data that look like the fields of sources."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from ..._utils.types import Array
from .._whitening import White, fit_scale
from . import constants as c

MOST_COMPONENTS = 16  # components


@dataclass(frozen=True, eq=False)
class Components:
    """Principal components of white data, each scaled so that its own noise has unit variance."""

    patterns: Array  # (n_dims, n_components)
    sizes: Array  # what each pattern is multiplied by in a typical sample
    significant: bool


def principal(white: White) -> tuple[Array, Array]:
    """The data's principal directions, and their variances from the largest down."""
    values, vectors = linalg.eigh(-white.moments.cov, driver="evd")
    count = np.sum(values < 1e-8 * values[0])
    return vectors[:, :count], -values[:count]


def signal_components(white: White, background: Array) -> Components:
    """Keep components that sources explain better than noise; all, if none is well above its noise.

    The sources are one dipole, or many of covariance `background`. Size is no guide: noise that is
    correlated in time has large components too, and a weak source is spread over many.
    """
    directions, variances = (each[..., :MOST_COMPONENTS] for each in principal(white))
    spectrum, axes = linalg.eigh(background, driver="evd")
    scale = fit_scale(spectrum, (axes.T @ directions) ** 2)
    evidence = np.maximum(scale.evidence, _focal_evidence(white, directions))
    keep = (evidence >= c.SOURCE_LIKE) | (scale.noise < c.CLEAR * scale.noise.min())
    return Components(
        patterns=(directions / np.sqrt(scale.noise))[:, keep],
        sizes=np.sqrt(variances * scale.noise)[keep],
        significant=bool(evidence.max() >= c.SOURCE_LIKE),
    )


def _focal_evidence(white: White, directions: Array) -> Array:
    """Twice the log likelihood ratio of each direction's best dipole, less the search's share."""
    n, n_orient, m = white.gain.shape
    seen = (white.gain.reshape(-1, m) @ directions.astype(np.float32)).reshape(n, n_orient, -1)
    explained = np.sum(seen**2, axis=1) / white.norms.clip(1e-9)[:, None] ** 2
    return -m * np.log1p(-explained.max(axis=0).clip(max=0.9999)) - np.log(n)
