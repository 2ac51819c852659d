"""Logging and warnings, which follow MNE's log level."""

import logging
from collections.abc import Iterable

import mne

logger = logging.getLogger("mne.bayes_inverse")


def warn(message: str) -> None:
    """Warn at the line of the user's code that called us."""
    mne.utils.warn(message, ignore_namespaces=("mne", "mne_bayes_inverse"))


def listing(names: Iterable[str], most: int = 6) -> str:
    """The first few names, for a message."""
    names = list(names)
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(repr(str(name)) for name in names[:most]) + rest if names else "none"


def counted(count: float, noun: str) -> str:
    """A number with its noun, in the plural if need be."""
    return f"{count:g} {noun}{'' if count == 1 else 's'}"
