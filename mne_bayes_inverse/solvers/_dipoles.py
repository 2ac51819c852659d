"""One or two dipoles for each of many maps, by exhaustive scans of the source grid."""

from dataclasses import dataclass

import numpy as np

from .._utils.threads import blocks, thread_map
from .._utils.types import Array

SILENT = 0.15  # of a location's strongest field: weaker directions, as radial ones in MEG, go
HEAD_MODEL_ERROR = 0.01  # the share of a map's power that no head model is trusted to explain
MOST_DIMENSIONS = 40  # that a residual counts as, since it is smooth across dense sensors
OVERLAP = 0.02  # keeps two dipoles from cancelling each other
MOST_SCANS = 12
STARTS = np.array([0, 30, 100, 300])  # places in the ranking of single dipoles


@dataclass(frozen=True, eq=False)
class DipoleFit:
    """Locations, their currents (dipoles, n_orient), and the share of the power they explain."""

    locations: Array
    currents: Array
    explained: float


def fit_dipoles(gain: Array, maps: Array, rank: int, most: int) -> list[DipoleFit]:
    """Fit gain (locations, n_orient, sensors) to maps (maps, sensors) of that rank."""
    values, vectors = np.linalg.eigh(gain @ gain.mT)
    seen = values > SILENT**2 * values[:, -1:]
    to_currents = vectors * (seen / np.sqrt(np.where(seen, values, 1)))[:, None]
    bases = np.ascontiguousarray(np.moveaxis(to_currents.mT @ gain, 1, 0))
    sizes = np.linalg.norm(maps, axis=1, keepdims=True)
    units = (maps / sizes).astype(np.float32)

    def fit(index: int, locations: Array) -> DipoleFit:
        fields = np.vstack([bases[:, each] for each in locations], dtype=float)
        weights = np.linalg.lstsq(fields.T, units[index], rcond=1e-3)[0]
        currents = to_currents[locations] @ weights.reshape(len(locations), -1, 1) * sizes[index]
        return DipoleFit(locations, currents[..., 0], float(np.sum((weights @ fields) ** 2)))

    singles = np.sum((bases @ units.T) ** 2, axis=0)
    fits = [fit(index, best) for index, best in enumerate(singles.argmax(axis=0)[:, None])]
    # A second dipole must raise the likelihood by the penalty of its place and its currents.
    dimensions = min(rank, MOST_DIMENSIONS)
    penalty = np.log(len(gain)) + len(bases) / 2 * np.log(dimensions)
    ratio = np.exp(2 * penalty / dimensions)
    errors = np.array([1 - each.explained + HEAD_MODEL_ERROR for each in fits])
    doubtful = np.flatnonzero((errors > ratio * HEAD_MODEL_ERROR) & (most > 1)).tolist()
    # Alternation ends in local optima, so it also starts from locations that fit less well.
    starts = np.argsort(-singles[:, doubtful], axis=0)[STARTS[len(gain) > STARTS]].T
    targets = np.repeat(units[doubtful], starts.shape[1], axis=0)
    parts = blocks(len(targets), 32)
    found = thread_map(lambda part: _alternate(bases, targets[part], starts.ravel()[part]), parts)
    tried = np.vstack([np.empty((0, 2), int), *found]).reshape(*starts.shape, 2)
    for index, pairs in zip(doubtful, tried, strict=True):
        best = max((fit(index, pair) for pair in pairs), key=lambda each: each.explained)
        if errors[index] > ratio * (1 - best.explained + HEAD_MODEL_ERROR):
            fits[index] = best
    return fits


def _alternate(bases: Array, maps: Array, first: Array) -> Array:
    """Hold one dipole and scan for the other, in turn, until neither moves."""
    pairs = np.c_[first, np.full(len(maps), -1)]
    moving = np.arange(len(maps))
    for scan in range(MOST_SCANS):
        held = scan % 2
        free = 1 - scan % 2
        best = _scan(bases, maps[moving], pairs[moving, held])
        moved = best != pairs[moving, free]
        pairs[moving, free] = best
        if not len(moving := moving[moved]):
            break
    return np.asarray(pairs)


def _scan(bases: Array, maps: Array, held: Array) -> Array:
    """The location that explains most of what each held one leaves."""
    fixed = bases[:, held]
    width = len(bases)
    rest = maps - np.sum(fixed * np.vecdot(fixed, maps)[..., None], axis=0)
    products = np.vstack([rest, *fixed]) @ bases.mT
    products = products.reshape(width, width + 1, len(maps), -1)
    fits = products[:, 0]
    shared = products[:, 1:]
    # b' G^-1 b by elimination, with G the Gram matrix of each basis after projection.
    gram = -np.einsum("ikml,jkml->ijml", shared, shared)
    gram[range(width), range(width)] += 1 + OVERLAP**2
    gained = np.zeros_like(fits[0])
    for i in range(width):
        gained += fits[i] ** 2 / gram[i, i]
        factors = gram[i + 1 :, i] / gram[i, i]
        fits[i + 1 :] -= factors * fits[i]
        gram[i + 1 :, i + 1 :] -= factors[:, None] * gram[i, i + 1 :]
    return gained.argmax(axis=1)
