"""What any of MNE's ICA objects holds, in the units of the data."""

from typing import Any

import numpy as np

from .._data.subspace import ICA, check_ica
from .._utils.types import Array


def pick_components(ica: ICA, picks: Any) -> Array:
    """The numbers of the components asked for, or of all."""
    check_ica(ica)
    chosen = np.arange(ica.n_components_) if picks is None else np.atleast_1d(picks)
    if not chosen.size:
        return np.empty(0, int)
    if chosen.dtype.kind not in "iu" or not np.isin(chosen, range(ica.n_components_)).all():
        raise ValueError(
            f"Components are whole numbers from 0 to {ica.n_components_ - 1}, got {picks!r}."
        )
    return chosen


def patterns(ica: ICA) -> Array:
    """The field (channels, components) of one unit of each component."""
    return np.linalg.pinv(_whitener(ica), rcond=1e-14) @ ica.get_components()


def filters(ica: ICA) -> Array:
    """The matrix from the centred data to the components."""
    principal = ica.pca_components_[: ica.n_components_]
    return ica.unmixing_matrix_ @ principal @ _whitener(ica)


def _whitener(ica: ICA) -> Array:
    matrix: Array = ica.pre_whitener_
    return np.diag(1 / matrix[:, 0]) if matrix.shape[1] == 1 else matrix
