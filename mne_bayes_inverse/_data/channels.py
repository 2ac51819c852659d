"""Which channels a fit uses."""

from collections import Counter
from collections.abc import Callable
from itertools import compress

import mne
import numpy as np
from mne.io.constants import FIFF

from .._utils.checks import MAX_SENSORS
from .._utils.log import listing, logger, warn
from .._utils.types import Array
from .intracranial import is_intracranial
from .names import find_rows, rows_of
from .recording import INTRACRANIAL

HEAD_SHIFT = 0.002  # m; a head that has moved further than this is worth a warning
LARGEST_SHIFT = 0.008  # m, beyond which the sources would be another gyrus's
STRAY = 2  # channels of a type, which are auxiliary inputs sooner than an array of sensors


def pick_channels(
    info: mne.Info, forward: mne.Forward | None, noise_cov: mne.Covariance | None
) -> list[str]:
    """The good MEG and EEG channels that the data, forward and covariance share, in data order."""
    picks = mne.pick_types(info, meg=True, eeg=True, csd=True, ref_meg=False)
    has_contacts = forward is not None and is_intracranial(forward)
    inside = mne.pick_types(info, seeg=True, ecog=True, dbs=True)
    if has_contacts or (forward is None and not len(picks)):
        picks = np.union1d(picks, inside).astype(int)
    names = [info["ch_names"][pick] for pick in picks]
    if not names:
        raise ValueError(
            "The data have no good MEG or EEG channel. For sEEG and ECoG use intracranial_forward. "
            "Hand any other lead field to mne_bayes_inverse.solvers."
        )
    if forward is not None:
        known = forward["sol"]["row_names"]
        kinds = set() if has_contacts else set(forward["info"].get_channel_types())
        names = _shared(info, names, known, "forward model", kinds)
    if noise_cov is not None:
        # A covariance has no types. Many names that the data lack may be those of any type.
        strangers = np.sum(find_rows(noise_cov.ch_names, info["ch_names"]) < 0)
        if forward is not None:
            strangers = min(strangers, np.sum(find_rows(noise_cov.ch_names, known) < 0))
        counts = Counter(info.get_channel_types(rows_of(names, info["ch_names"])))
        kinds = {kind for kind, count in counts.items() if strangers >= count / 2}
        good = [name for name in noise_cov.ch_names if name not in noise_cov["bads"]]
        names = _shared(info, names, good, "noise covariance", kinds)
    if len(names) > MAX_SENSORS:
        raise ValueError(f"The data have {len(names)} channels; the limit is {MAX_SENSORS}.")
    check_referential(info, names)
    return names


def _shared(
    info: mne.Info, names: list[str], others: list[str], owner: str, kinds: set[str]
) -> list[str]:
    """The names that the owner knows too. It has these kinds of channel, so none may get lost."""
    known = find_rows(names, others) >= 0
    types = np.array(info.get_channel_types(rows_of(names, info["ch_names"])))
    kinds = {kind for kind in kinds if np.sum(types == kind) > STRAY}
    lost = sorted(kinds - set(types[known]))
    if lost or not known.any():
        which = f"{lost[0]} " if known.any() else ""
        unmatched = list(compress(others, find_rows(others, info["ch_names"]) < 0)) or others
        raise ValueError(
            f"The data and the {owner} have no good {which}channel in common. The data have "
            f"{listing(compress(names, ~known))}; the {owner} has {listing(unmatched)}."
        )
    if not known.all():
        logger.info(
            f"Leaving out channels that the {owner} lacks: {listing(compress(names, ~known))}"
        )
    return list(compress(names, known))


def covariance_matrix(cov: mne.Covariance, names: list[str]) -> Array:
    """A covariance on these channels, as a full matrix."""
    rows = rows_of(names, cov.ch_names)
    return np.diag(cov.data[rows]) if cov["diag"] else cov.data[np.ix_(rows, rows)]


def type_scales(types: Array, power: Array, typical: Callable[[Array], float] = np.median) -> Array:
    """For each channel, the factor that gives its type a typical power of 1."""
    scale = np.ones(len(types))
    for kind in set(types):
        scale[types == kind] = (typical(power[types == kind]) or 1.0) ** -0.5
    return scale


def check_referential(info: mne.Info, names: list[str]) -> None:
    """Refuse EEG whose channels do not share one reference."""
    kinds = info.get_channel_types()
    used = {
        info["ch_names"][r]
        for r in rows_of(names, info["ch_names"])
        if kinds[r] not in INTRACRANIAL
    }
    coils = {
        FIFF.FIFFV_COIL_EEG_BIPOLAR: "bipolar",
        FIFF.FIFFV_COIL_EEG_CSD: "current source density",
    }
    for coil, kind in coils.items():
        found = [
            c["ch_name"] for c in info["chs"] if c["coil_type"] == coil and c["ch_name"] in used
        ]
        if found:
            raise ValueError(
                f"These are {kind} channels: {listing(found)}. A forward model describes "
                "potentials against one common reference, so use the data from before that step."
            )


def check_same_meg(info: mne.Info, model_info: mne.Info, owner: str) -> None:
    """Compare the compensation and head position of MEG data with those of a model."""
    grades = [each.compensation_grade or 0 for each in (info, model_info)]
    if grades[0] != grades[1]:
        raise ValueError(
            f"The data have CTF compensation grade {grades[0]}, but the {owner} has grade "
            f"{grades[1]}. Call apply_gradient_compensation({grades[1]}) on the data."
        )
    if info["dev_head_t"] is not None and model_info["dev_head_t"] is not None:
        change = info["dev_head_t"]["trans"] - model_info["dev_head_t"]["trans"]
        shift = np.linalg.norm(change[:3, 3]) + 0.1 * np.linalg.norm(change[:3, :3], 2)
        moved = (
            f"The head position of the data differs from that of the {owner}, by up to "
            f"{1e3 * shift:.0f} mm."
        )
        if shift > LARGEST_SHIFT:
            raise ValueError(
                f"{moved} Give these data a forward model and a fit of their own, or move them "
                "with maxwell_filter(destination=...)."
            )
        if shift > HEAD_SHIFT:
            warn(f"{moved} Sources will be displaced by about as much.")
