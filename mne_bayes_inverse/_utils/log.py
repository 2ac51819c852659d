"""Logging, warnings and progress bars, all of which follow MNE's log level."""

import logging
from collections.abc import Iterable

import mne
from tqdm.auto import tqdm

logger = logging.getLogger("mne.bayes_inverse")


def warn(message: str) -> None:
    """Warn at the line of the user's code that called us."""
    mne.utils.warn(message, ignore_namespaces=("mne", "mne_bayes_inverse"))


def progress[T](items: Iterable[T], description: str, total: int | None = None) -> Iterable[T]:
    """Show a bar over the items, once they have taken a second."""
    quiet = not logger.isEnabledFor(logging.INFO)
    bar: Iterable[T] = tqdm(items, description, total, leave=False, delay=1, disable=quiet)
    return bar


def listing(names: Iterable[str], most: int = 6) -> str:
    """The first few names, for a message."""
    names = list(names)
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(repr(str(name)) for name in names[:most]) + rest if names else "none"


def counted(count: float, noun: str) -> str:
    """A number with its noun, in the plural if need be."""
    return f"{count:g} {noun}{'' if count == 1 else 's'}"
