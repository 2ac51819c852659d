"""Passes over the segments of a recording, which stay in memory if they are few."""

from collections.abc import Callable, Iterable

from .._utils.log import progress
from .._utils.threads import single_threaded_blas
from ._candidates import Candidates, find_candidates
from ._signal.segment import Segment, read_segment, segment_spans
from ._signal.stream import Stream

Loaded = tuple[Segment, Candidates]

HELD = 1 << 25  # samples of all channels, which take 270 MB with their z-scores


class Scanner:
    """Call functions on each segment with its candidates, in order."""

    def __init__(self, stream: Stream, gates: list[str], n_jobs: int | None) -> None:
        self.stream = stream
        self.gates = gates
        self.n_jobs = n_jobs
        self.spans = segment_spans(stream)
        self.held: list[Loaded] = []

    def scan[R](
        self, function: Callable[[Segment, Candidates], R], title: str, *, again: bool
    ) -> Iterable[R]:
        """Yield the function's result for each segment. `again` says that another pass follows."""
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


def _visit[R](
    function: Callable[[Segment, Candidates], R],
    stream: Stream,
    span: tuple[int, int],
    gates: list[str],
    hold: bool,
) -> tuple[R, list[Loaded]]:
    with single_threaded_blas():
        segment = read_segment(stream, span)
        found = find_candidates(segment, gates)
        return function(segment, found), [(segment, found)] if hold else []
