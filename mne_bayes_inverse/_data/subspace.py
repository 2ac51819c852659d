"""The directions in sensor space that processing has taken out of the data.

They come as the columns of a matrix, which may have none.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, ForwardRef

import mne
import numpy as np
from mne.io.constants import FIFF
from scipy import linalg

from .._utils.checks import check_type
from .._utils.types import Array
from ..solvers import pivoted_root
from .names import find_rows, rows_of, split_pair
from .recording import INTRACRANIAL

if TYPE_CHECKING:
    from mne.preprocessing import ICA as ICA
else:  # importing it would double the time that importing this package takes
    ICA = ForwardRef("mne.preprocessing.ICA")

ROUNDING = 1e-10  # variances below this share of the largest are the rounding of 32-bit files
CLIFF = 1e3  # lost dimensions lie this far below the rest; filtering in time makes only a slope
MAG_SCALE = 100.0  # the weight of magnetometers in MaxFilter and MNE, which they do not record
MOST_CHANNELS = 0.9  # of those that a Maxwell filter used; fewer would make another filter


def projector_vectors(projs: Sequence[mne.Projection], names: list[str]) -> Array:
    """An orthonormal basis of the projection vectors on these channels, as MNE builds it."""
    parts = [np.zeros((len(names), 0))]
    for proj in projs:
        rows = find_rows(proj["data"]["col_names"], names)
        parts.append(np.zeros((len(names), proj["data"]["nrow"])))
        parts[-1][rows[rows >= 0]] = proj["data"]["data"][:, rows >= 0].T
    vectors = np.hstack(parts)
    norms = np.linalg.norm(vectors, axis=0)
    return linalg.orth(vectors[:, norms > 0] / norms[norms > 0], rcond=1e-2)


def average_reference(info: mne.Info) -> list[mne.Projection]:
    """The projectors that make all common references the same, one for each type of electrode."""
    projs = []
    for kind in ("eeg", *INTRACRANIAL):
        names = [info["ch_names"][pick] for pick in mne.pick_types(info, **{kind: True})]
        if names := [name for name in names if kind == "eeg" or not split_pair(name)]:
            vector = np.full((1, len(names)), len(names) ** -0.5)
            data = {"nrow": 1, "ncol": len(names), "row_names": None, "col_names": names}
            desc, code = f"Average {kind.upper()} reference", FIFF.FIFFV_PROJ_ITEM_EEG_AVREF
            projs.append(
                mne.Projection(data=data | {"data": vector}, desc=desc, kind=code, active=True)
            )
    return projs


def check_ica(ica: ICA) -> None:
    """Require a fitted ICA."""
    check_type("ica", ica, mne.preprocessing.ICA, "an ICA")
    if ica.current_fit == "unfitted":
        raise ValueError("The ICA has not been fitted.")


def removed_by_ica(ica: ICA, names: list[str], scale: Array) -> Array:
    """The patterns along which `ica.apply` changes data, in scaled units."""
    used = np.flatnonzero(find_rows(names, ica.ch_names) >= 0).tolist()
    if not used:
        raise ValueError("The ICA and the data have no good channel in common.")
    rows = rows_of([names[i] for i in used], ica.ch_names)
    probe = np.zeros((len(ica.ch_names), len(used) + 1))
    probe[rows, np.arange(len(used))] = 1 / scale[used]
    cleaned = ica.apply(mne.EvokedArray(probe.copy(), ica.info, verbose=False), verbose=False).data
    change = np.zeros((len(names), len(used)))
    change[used] = scale[used, None] * (cleaned - cleaned[:, -1:] - probe)[rows, :-1]
    patterns, sizes, _ = linalg.svd(change, full_matrices=False)
    return patterns[:, sizes > 1e-2]


def maxwell_record(info: mne.Info) -> dict[str, Array] | None:
    """The settings of the Maxwell filter that the data went through, if any."""
    records = (step.get("max_info", {}).get("sss_info", {}) for step in info["proc_history"])
    return next((record for record in records if "in_order" in record), None)


def check_same_maxwell(info: mne.Info, other: mne.Info, owner: str) -> None:
    """Refuse MEG data that did not pass through the same Maxwell filter as another's."""
    ours, theirs = maxwell_record(info), maxwell_record(other)
    if (ours is None) != (theirs is None):
        state = "not Maxwell-filtered" if ours is None else "Maxwell-filtered"
        raise ValueError(f"The data are {state}, unlike those of the {owner}.")
    if ours and theirs:
        keys = ("in_order", "out_order", "origin")
        if not all(np.allclose(ours[key], theirs[key], atol=0.005) for key in keys):
            raise ValueError(
                f"The data's Maxwell filter has another order or origin than that of the {owner}."
            )


def maxwell_basis(info: mne.Info, names: list[str]) -> Array:
    """The internal multipole fields that the Maxwell filter kept, on these MEG channels."""
    return _multipoles(info, names)[0]


def maxwell_filter(info: mne.Info, names: list[str]) -> Array | None:
    """The data's Maxwell filter as a matrix on these channels, or None if they cannot rebuild it.

    The filter fits external fields too, and drops them. So it is no orthogonal projection, and
    changes what it keeps of a source that is too shallow for its internal fields.
    """
    record = maxwell_record(info)
    types = np.array(info.get_channel_types(rows_of(names, info["ch_names"])))
    meg = np.flatnonzero(np.isin(types, ("mag", "grad")))
    if record is None or len(meg) < MOST_CHANNELS * record.get("nchan", np.inf):
        return None
    inner, outer = _multipoles(info, [names[row] for row in meg])
    weights = np.where(types[meg] == "mag", MAG_SCALE, 1)
    basis = weights[:, None] * np.hstack([inner, outer])
    norms = np.linalg.norm(basis, axis=0)
    amplitudes = linalg.pinv(basis / norms) * weights / norms[:, None]
    matrix = np.eye(len(names))
    matrix[np.ix_(meg, meg)] = inner @ amplitudes[: inner.shape[1]]
    return matrix


def _multipoles(info: mne.Info, names: list[str]) -> tuple[Array, Array]:
    """The internal and the external fields that the Maxwell filter fitted."""
    record = maxwell_record(info)
    assert record is not None
    meg = mne.pick_info(info, mne.pick_types(info, meg=True, ref_meg=False, exclude=[]))
    meg["proc_history"].clear()
    meg["projs"].clear()
    meg["bads"] = []
    inner, outer = int(record["in_order"]), int(record["out_order"])
    basis, _, moments, _ = mne.preprocessing.compute_maxwell_basis(
        meg,
        origin=record["origin"],
        int_order=inner,
        ext_order=outer,
        coord_frame="head" if record["frame"] == FIFF.FIFFV_COORD_HEAD else "meg",
        regularize=None,
        bad_condition="ignore",
        mag_scale=1.0,
        verbose="error",
    )
    n_inner = inner * (inner + 2)
    columns = np.array(_flagged_columns(inner) + [n_inner + c for c in _flagged_columns(outer)])
    flagged: Array = columns[np.asarray(record["components"][: len(columns)], bool)]
    kept = np.isin(moments, flagged)
    basis = basis[rows_of(names, meg["ch_names"])]
    return basis[:, kept & (moments < n_inner)], basis[:, kept & (moments >= n_inner)]


def _flagged_columns(order: int) -> list[int]:
    """The record's flags run m = 0, 1, -1, 2, ... within each degree; the columns run -l to l."""
    return [
        degree**2 + degree + m - 1
        for degree in range(1, order + 1)
        for m in sorted(range(-degree, degree + 1), key=lambda m: (abs(m), -m))
    ]


def silent_directions(cov: Array, n_samples: float, expected_rank: int) -> Array | None:
    """The directions without variance, or None if the samples are too few or too alike to tell."""
    largest = np.diag(cov).max()
    if n_samples < 2 or largest <= 0:
        return None
    deviations = np.sqrt(np.diag(cov).clip(ROUNDING**2 * largest))
    correlation = cov / deviations / deviations[:, None]
    rough_rank = pivoted_root(correlation, 100 * ROUNDING).shape[1]
    if rough_rank >= expected_rank:
        return np.zeros((len(cov), 0))
    if rough_rank > 0.9 * (n_samples - 2):
        return None
    values, vectors = linalg.eigh(correlation)
    values = values.clip(1e-15 * values[-1])
    drops = np.where(values[:-1] < ROUNDING * values[-1], values[1:] / values[:-1], 0)
    known = len(cov) - expected_rank
    cliffs = known + np.flatnonzero(drops[known:] > CLIFF)
    return vectors[:, : cliffs[-1] + 1] / deviations[:, None] if len(cliffs) else None
