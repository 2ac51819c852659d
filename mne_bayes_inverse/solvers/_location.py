"""Where a source could be: a posterior over locations, from a scan of its own topography."""

import numpy as np

from .._core.champagne import whitener_of
from .._utils.types import Array

CAUTION = 4.0  # times the misfit per dimension, since real noise lies mostly where sources do
LEAKED = 0.03  # of another source's energy, that may follow this one's time course by chance
UNSEEN_DIRECTION = 1e-3  # the share of a location's gain under which a direction fades out


def location_posterior(
    fields: Array, topography: Array, others: Array, energies: Array, rank: int, head_error: float
) -> Array:
    """The probability of each location, p ∝ exp(s / T), with s the power that it explains.

    `fields` is the gain (locations, n_orient, dims) and `topography` the data along the source's
    time course, both whitened. The `others` make fields of these energies along that course.
    """
    cov = np.eye(len(topography))
    for field, energy in zip(fields[others].astype(float), energies, strict=True):
        cov += energy / max(np.sum(field**2), 1e-300) * field.T @ field
    whitener = whitener_of(cov)
    white = whitener @ topography
    seen = (fields.reshape(-1, len(cov)) @ whitener.T.astype(fields.dtype)).reshape(fields.shape)
    grams = (seen @ seen.mT).astype(float)
    sizes = np.trace(grams, axis1=1, axis2=2)
    ridges = UNSEEN_DIRECTION * sizes + 1e-9 * np.median(sizes)
    products = (seen @ white.astype(fields.dtype)).astype(float)[..., None]
    moments = np.linalg.solve(grams + ridges[:, None, None] * np.eye(grams.shape[1]), products)
    explained = np.sum(moments * products, axis=(1, 2))
    misfit = max(white @ white - explained.max(), 0) / max(rank - 3, 1)
    temperature = CAUTION * misfit + head_error * explained.max() + 1e-300
    posterior = np.exp((explained - explained.max()) / temperature)
    return posterior / posterior.sum()
