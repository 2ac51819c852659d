"""One score for each event: the log odds that it is a spike, as a weighted sum of the evidence.

The weights are a logistic regression's; the manual says on what.
"""

from collections.abc import Collection

import numpy as np

from .._utils.types import Array
from ._events import Reason

# Each piece of evidence: its weight, its value in a typical spike, and the reason that it gives.
OWN = {
    "size": (3.4, 2.9, Reason.TOO_SMALL),
    "slow_wave": (1.2, -0.5, Reason.TOO_SMALL),
    "before": (-1.7, -2.2, Reason.NOT_ISOLATED),
    "busy": (-1.0, 0.0, Reason.NOT_ISOLATED),
    "step": (-9.7, 0.0, Reason.NOT_POINTED),
    "slope": (-3.3, 0.0, Reason.NOT_POINTED),
    "narrow": (-19.1, 0.0, Reason.NOT_POINTED),
    "abrupt": (-3.0, 0.0, Reason.NOT_POINTED),
    "alone": (-2.0, 0.0, Reason.LOOSE_CONTACT),
    "pop": (-12.0, 0.0, Reason.LOOSE_CONTACT),
    "everywhere": (-6.8, 0.0, Reason.EVERYWHERE),
    "eyes": (-15.0, 0.0, Reason.EYE_MOVEMENT),
}
# These count as far as the event belongs to a component. Its match then speaks for its size.
SHARED = {
    "match": (5.7, 0.9, Reason.TOO_SMALL),
    "size": (-5.0, 2.6, Reason.TOO_SMALL),
    "dwarfed": (-10.0, 0.0, Reason.TOO_SMALL),
    "kin": (1.8, -0.4, Reason.TOO_SMALL),
    "flank": (-4.6, -1.7, Reason.NOT_ISOLATED),
    "before": (1.5, -1.9, Reason.NOT_ISOLATED),
    "rhythm": (-2.8, -1.8, Reason.NOT_ISOLATED),
    "asymmetry": (-7.3, 0.2, Reason.NOT_POINTED),
}
TYPICAL = 1.5  # the log odds of that spike on its own ...
MEMBER = 7.5  # ... and what a typical component adds

ALLOWANCES = ("not_isolated", "everywhere", "not_pointed", "loose_contact", "eye_movement")


def score(evidence: dict[str, Array], heeded: Collection[str]) -> tuple[Array, Array]:
    """Each event's probability of being a spike, and the reason that speaks most against it."""
    terms = np.zeros((len(Reason), len(evidence["size"])))
    support = evidence.get("support", 0.0)
    for table, share in ((OWN, 1.0), (SHARED, support)):
        for name, (weight, typical, reason) in table.items():
            terms[reason] += share * weight * (evidence.get(name, typical) - typical)
    is_pop = terms[Reason.LOOSE_CONTACT] < -1  # its shape is then the contact's fault too
    terms[Reason.LOOSE_CONTACT] += is_pop * terms[Reason.NOT_POINTED]
    terms[Reason.NOT_POINTED] *= ~is_pop
    for name in set(ALLOWANCES) - set(heeded):
        terms[Reason[name.upper()]] = terms[Reason[name.upper()]].clip(0)
    odds = TYPICAL + MEMBER * support + terms.sum(axis=0)
    terms[Reason.TOO_SMALL] = -1.0  # the reason, unless another weighs more
    return (1 + np.tanh(odds / 2)) / 2, terms.argmin(axis=0)
