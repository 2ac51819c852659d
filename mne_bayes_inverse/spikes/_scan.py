"""Passes over the pages of a recording, which stay in memory if they are few."""

from collections.abc import Callable, Iterable
from typing import TypeVar

from .._utils.log import progress
from .._utils.threads import single_threaded_blas
from ._candidates import Candidates, find_candidates
from ._signal.segment import Page, page_spans, read_page
from ._signal.stream import Stream

R = TypeVar("R")
Loaded = tuple[Page, Candidates]

HELD = 1 << 25  # slopes of all channels, which take 270 MB with their sizes


class Scanner:
    """Call functions on each page with its candidates, in order."""

    def __init__(self, stream: Stream, gates: list[str], n_jobs: int | None) -> None:
        self.stream, self.gates, self.n_jobs = stream, gates, n_jobs
        self.spans = page_spans(stream)
        self.held: list[Loaded] = []

    def scan(
        self, function: Callable[[Page, Candidates], R], title: str, *, again: bool
    ) -> Iterable[R]:
        """Yield the function's result for each page. `again` says that another pass follows."""
        from joblib import Parallel, delayed

        if self.held:
            yield from (function(*loaded) for loaded in progress(self.held, title))
            return
        hold = again and self.stream.length * len(self.stream.picks) <= HELD
        jobs = (
            delayed(_visit)(function, self.stream, span, self.gates, hold) for span in self.spans
        )
        results = Parallel(self.n_jobs, return_as="generator", prefer="threads")(jobs)
        for result, loaded in progress(results, title, len(self.spans)):
            self.held += loaded
            yield result


def _visit(
    function: Callable[[Page, Candidates], R],
    stream: Stream,
    span: tuple[int, int],
    gates: list[str],
    hold: bool,
) -> tuple[R, list[Loaded]]:
    with single_threaded_blas():
        page = read_page(stream, span)
        found = find_candidates(page, gates)
        return function(page, found), [(page, found)] if hold else []
