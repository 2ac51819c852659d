"""Running a task on many recordings: here, on several cores, or on a Dask cluster."""

import argparse
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from ._inputs import Source, find_sources, optional
from ._job import Outcome, Task, run_job


def add_common_options(parser: argparse.ArgumentParser) -> None:
    """Declare what every command on recordings takes."""
    add = parser.add_argument_group("recordings, results and workers").add_argument
    add("inputs", nargs="+", type=Path, metavar="INPUT", help="files, or a BIDS data set's folder")
    add("-o", "--output", type=Path, metavar="FOLDER", help="default: here, or BIDS derivatives")
    add("--overwrite", action="store_true", help="redo and replace earlier results")
    add("--bads", nargs="+", default=[], metavar="NAME", help="further bad channels")
    add("--subjects", nargs="+", metavar="LABEL", help="only these of a BIDS data set")
    add("--tasks", nargs="+", metavar="LABEL", help="only these of a BIDS data set")
    add("-j", "--n-jobs", type=int, metavar="N", help="recordings at once; -1 is one for each core")
    add("--scheduler", metavar="ADDRESS", help="send the work to this Dask scheduler")
    add("-v", "--verbose", action="store_true", help="show the log and progress bars")


def one_line(message: object) -> str:
    """A message without line breaks or control characters."""
    return " ".join("".join(c if c.isprintable() else " " for c in str(message)).split())


def absolute(pattern: str | None) -> str | None:
    """A path that workers in another folder understand too."""
    if pattern is None or pattern.startswith("{folder}"):
        return pattern
    return str(Path(pattern).expanduser().absolute())


def run_study(task: Task, options: argparse.Namespace, datatypes: list[str]) -> None:
    """Print a line for each recording, and raise an error that names those that failed."""
    subjects = options.subjects and [name.removeprefix("sub-") for name in options.subjects]
    sources = find_sources(
        options.inputs, options.output, datatypes, subjects=subjects, tasks=options.tasks
    )
    failed = []
    with _workers(options.scheduler):
        for count, outcome in enumerate(_outcomes(task, sources, options), 1):
            path, message = outcome.source.path, outcome.message
            if outcome.failed and len(sources) == 1:
                raise ValueError(f"{path}: {message}")
            line = f"[{count}/{len(sources)}] {path.name}: {'FAILED: ' * outcome.failed}{message}"
            print(one_line(line), file=sys.stderr if outcome.failed else sys.stdout, flush=True)
            for warning in outcome.warnings:
                print(f"  warning: {one_line(warning)}", file=sys.stderr)
            failed += [str(path)] * outcome.failed
    if failed:
        raise ValueError(f"{len(failed)} of {len(sources)} failed: {', '.join(sorted(failed))}")


@contextmanager
def _workers(scheduler: str | None) -> Iterator[None]:
    from joblib import parallel_config

    with ExitStack() as stack:
        if scheduler is not None:
            stack.enter_context(optional("distributed", "dask").Client(scheduler, timeout=10))
            # A cluster that is still queueing has no workers yet.
            stack.enter_context(parallel_config("dask", n_jobs=-1, wait_for_workers_timeout=0))
        yield


def _outcomes(task: Task, sources: list[Source], options: argparse.Namespace) -> Iterator[Outcome]:
    from joblib import Parallel, delayed

    def run(batch: list[Source]) -> Any:
        # With one job, joblib would work in this process, not on the cluster.
        n_jobs = max(len(batch), 2) if options.scheduler else options.n_jobs
        parallel = Parallel(n_jobs, return_as="generator_unordered", batch_size=1)
        return parallel(
            delayed(run_job)(task, s, options.overwrite, options.verbose) for s in batch
        )

    if options.n_jobs == 0:
        raise ValueError("--n-jobs must not be 0.")
    waiting = list(sources)
    try:
        for outcome in run(sources):
            waiting.remove(outcome.source)
            yield outcome
    except Exception:  # a worker died, and the pool with it: find out whose fault that was
        for source in waiting:
            try:
                yield from run([source])
            except Exception as error:
                yield Outcome(source, True, f"Its worker died ({type(error).__name__}).")
