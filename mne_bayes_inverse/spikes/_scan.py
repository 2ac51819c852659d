"""Passes over the segments of a recording, which stay in memory if they are few."""

from collections.abc import Callable, Iterable

from .._utils.progress import progress
from .._utils.threads import single_threaded_blas
from ._signal.segment import Segment, read_segment, segment_spans
from ._signal.stream import Stream
from ._signal.whitening import White, whiten

Loaded = tuple[Segment, White]

HELD = 1 << 25  # samples of all channels, which take 400 MB, whitened and with z-scores


class Scanner:
    """Call functions on each segment with its whitened signal, in order."""

    def __init__(self, stream: Stream, n_jobs: int | None) -> None:
        self.stream = stream
        self.n_jobs = n_jobs
        self.spans = segment_spans(stream)
        self.held: list[Loaded] = []

    def scan[R](
        self, function: Callable[[Segment, White], R], title: str, *, again: bool
    ) -> Iterable[R]:
        """Yield the function's result for each segment. `again` says that another pass follows."""
        from joblib import Parallel, delayed

        if self.held:
            yield from (function(*loaded) for loaded in progress(self.held, title))
            return
        hold = again and self.stream.length * len(self.stream.picks) <= HELD
        jobs = (delayed(_visit)(function, self.stream, span, hold) for span in self.spans)
        results = Parallel(self.n_jobs, return_as="generator", prefer="threads")(jobs)
        for result, loaded in progress(results, title, len(self.spans)):
            self.held += loaded
            yield result


def _visit[R](
    function: Callable[[Segment, White], R],
    stream: Stream,
    span: tuple[int, int],
    hold: bool,
) -> tuple[R, list[Loaded]]:
    with single_threaded_blas():
        segment = read_segment(stream, span)
        white = whiten(segment)
        return function(segment, white), [(segment, white)] if hold else []
