"""Progress bars, which follow MNE's log level."""

import logging
from collections.abc import Iterable

from tqdm.auto import tqdm


def progress[T](items: Iterable[T], description: str, total: int | None = None) -> Iterable[T]:
    """Show a bar over the items, once they have taken a second."""
    quiet = not logging.getLogger("mne.bayes_inverse").isEnabledFor(logging.INFO)
    bar: Iterable[T] = tqdm(items, description, total, leave=False, delay=1, disable=quiet)
    return bar
