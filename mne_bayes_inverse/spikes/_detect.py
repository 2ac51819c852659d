"""The call that users make."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Literal

import mne
import numpy as np
from numpy.typing import ArrayLike

from .._data.recording import Continuous
from .._utils.checks import check_number, check_option, check_type
from .._utils.docstrings import documented
from .._utils.log import listing, logger
from .._utils.threads import single_threaded_blas
from ..solvers import check_nmf, nmf
from ._events import Events
from ._learn import learn_classic, learn_marked, learn_matched
from ._matched.components import Component
from ._result import Spikes
from ._review import UNKNOWN, check_times, events_at, read_marks
from ._scan import Scanner
from ._score import ALLOWANCES
from ._search import loose_contacts, search
from ._signal.montage import Reference, make_montage
from ._signal.stream import Stream, as_searchable
from ._timeline import make_timeline


@documented
def detect_spikes(
    inst: Continuous,
    *,
    sensitivity: float = 0.5,
    picks: Any = None,
    reference: Reference = "auto",
    method: Literal["matched", "classic"] = "matched",
    rank: int | Sequence[int] | None = None,
    sparseness: float | None = None,
    n_restarts: int | None = None,
    allow: str | Collection[str] = (),
    rng: int | np.random.Generator = 0,
    chunk_duration: float | None = None,
    n_jobs: int | None = None,
    verbose: bool | str | int | None = None,
) -> Spikes:
    r"""Find interictal spikes, group them by their channels, and tell them from artifacts.

    Spikes, or interictal epileptiform discharges (IEDs), raise the line length
    :math:`V_{ct} = \sum_{\tau \approx t} |x_{c,\tau} - x_{c,\tau-1}|` of the channels :math:`c`
    that they involve. Non-negative matrix factorisation (NMF) finds those that recur on the same
    channels (Baud et al., 2018):

    .. math:: \min_{W \ge 0,\, H \ge 0} \lVert V - W H \rVert_F^2 .

    The columns of :math:`W` are basis functions, and the rows of :math:`H` their activation
    functions. The result has no clinical validation.

    Parameters
    ----------
    inst : Raw | Epochs
        sEEG, ECoG, DBS, scalp EEG or MEG, at 100 Hz or more. It need not be filtered or preloaded.
        Projectors are applied, and bad channels and ``BAD`` spans are left out.
    sensitivity : float
        From 0 to 1. An event is a spike if its probability exceeds ``1 - sensitivity``. The classic
        method has its own thresholds.
    picks : str | list | slice | None
        The channels to search, as in MNE. None is all brain channels, without those of type EEG
        whose names say that they are ECG, EOG, triggers or the like.
    reference : "auto" | "average" | "bipolar" | None
        ``"auto"`` gives scalp EEG of 16 or more electrodes the average reference, and leaves all
        else as recorded, as None does. ``"bipolar"`` pairs neighbouring contacts by name, and
        gives scalp EEG the longitudinal montage.
    method : "matched" | "classic"
        ``"matched"`` gives each peak of the whitened signal a probability, and factorises the
        likely ones. A component's matched filter then adds evidence.
        ``"classic"`` is the published method, after
        the recipe of the spidet package. It is slower and less accurate.
    rank : int | sequence of int | None
        The rank of the NMF, or several for consensus clustering to choose from. None is up to 10,
        of which duplicates merge, or 2 to 5 for the classic method.
    sparseness : float | None
        The sparseness of each basis function, from 0 (even) to 1 (one channel). None is free.
    n_restarts : int | None
        The random starts of the NMF. None is 8, or 20 for the classic method.
    allow : str | list of str
        Evidence against a spike to ignore: ``"not_isolated"``, ``"everywhere"``, ``"not_pointed"``,
        ``"loose_contact"`` or ``"eye_movement"``. The classic method has none.
    rng : int | numpy.random.Generator
        The seed.
    {streaming}
    {verbose}

    Returns
    -------
    spikes : Spikes
        The spikes, their components, and the rejected candidates.

    References
    ----------
    - Baud MO, Kleen JK, Anumanchipalli GK, Hamilton LS, Tan YL, Knowlton R, Chang EF (2018).
      Unsupervised learning of spatiotemporal interictal discharges in focal epilepsy.
      Neurosurgery 83(4).
    """
    inst = as_searchable(inst, chunk_duration)
    check_number("sensitivity", sensitivity, 0, 1)
    check_option("reference", reference, ("auto", "average", "bipolar", None))
    check_option("method", method, ("matched", "classic"))
    allowed = [allow] if isinstance(allow, str) else list(allow)
    for gate in allowed:
        check_option("allow", gate, ALLOWANCES)
    classic = method == "classic"
    n_restarts = (20 if classic else 8) if n_restarts is None else n_restarts
    check_nmf(1 if rank is None else rank, sparseness, n_restarts)
    rng = np.random.default_rng(rng)
    factorize = partial(nmf, sparseness=sparseness, n_restarts=n_restarts, rng=rng)
    with mne.use_log_level(verbose), single_threaded_blas():
        montage = make_montage(inst, picks, reference)
        gates = [gate for gate in ALLOWANCES if gate not in allowed]
        scanner = Scanner(Stream(inst, montage, chunk_duration), n_jobs)
        learn = learn_classic if classic else learn_matched
        components, consensus = learn(scanner, factorize, rank, gates, int(rng.integers(1 << 32)))
        events, usable = search(scanner, method, components, gates, sensitivity)
        if not classic:
            events, components = _by_frequency(events, components)
        spikes = Spikes(
            method,
            montage.names,
            components,
            consensus,
            loose_contacts(events, montage.names),
            montage.contacts,
            montage.reference,
            gates,
            sensitivity,
            events,
            make_timeline(scanner.stream, usable),
        )._with_rates()
        if spikes.loose_contacts:
            logger.info(f"Loose contacts: {listing(spikes.loose_contacts)}")
        logger.info(f"Found {spikes.summary}")
    return spikes


@documented
def mark_spikes(
    inst: Continuous,
    times: ArrayLike | None = None,
    *,
    picks: Any = None,
    reference: Reference = "auto",
    verbose: bool | str | int | None = None,
) -> Spikes:
    """Start from your own marks: group them into components, with all that a detection has.

    The result's ``apply`` then searches any recording, with these components as evidence.

    Parameters
    ----------
    inst : Raw | Epochs
        The recording.
    times : array-like | None
        The spikes in seconds from the first sample. Each moves to the sharpest peak within 47 ms.
        None takes a Raw's annotations that are called ``spike``.
    picks : str | list | slice | None
        The channels, as in :func:`detect_spikes`.
    reference : "auto" | "average" | "bipolar" | None
        Likewise.
    {verbose}

    Returns
    -------
    spikes : Spikes
        The marked spikes.
    """
    inst = as_searchable(inst, None)
    check_option("reference", reference, ("auto", "average", "bipolar", None))
    if times is None:
        check_type("Without times, inst", inst, mne.io.BaseRaw, "a Raw")
        times = read_marks(inst.annotations)[0] - inst.first_time
    if not np.size(times):
        raise ValueError("There is no mark. Pass times, or annotate the Raw with 'spike'.")
    with mne.use_log_level(verbose), single_threaded_blas():
        montage = make_montage(inst, picks, reference)
        stream = Stream(inst, montage, None)
        marks = np.unique(check_times(times, stream.length / stream.rate))
        scanner = Scanner(stream, None)
        components, consensus = learn_marked(scanner, partial(nmf, n_restarts=8, rng=0), marks)
        usable = search(scanner, "matched", components, list(ALLOWANCES), 0.5)[1]
        unknown, snap = np.full(len(marks), UNKNOWN), np.ones(len(marks), bool)
        events = Events.join(events_at(stream, marks, unknown, snap, components))
        events, components = _by_frequency(events, components)
    channels = montage.contacts, montage.reference
    timeline = make_timeline(stream, usable)
    return Spikes(
        "matched",
        montage.names,
        components,
        consensus,
        [],
        *channels,
        list(ALLOWANCES),
        0.5,
        events,
        timeline,
    )._with_rates()


def _by_frequency(events: Events, components: list[Component]) -> tuple[Events, list[Component]]:
    """Number the components that have spikes, the most frequent first."""
    counts = np.bincount(events.labels[events.reasons == 0] + 1, minlength=len(components) + 1)[1:]
    order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    numbers = np.full(len(components) + 1, -1, np.int16)
    numbers[order] = range(len(order))
    return replace(events, labels=numbers[events.labels]), [components[each] for each in order]
