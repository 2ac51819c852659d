"""Running a task on many recordings: here, on several cores, or on a Dask cluster."""

import argparse
import sys
from collections.abc import Callable, Generator
from concurrent.futures import BrokenExecutor
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

from ..._data.units import VOLTS
from .extras import optional
from .inputs import InputFile, find_inputs
from .jobs import Outcome, Task, run_job

Job = Callable[[InputFile], Outcome]


def add_common_options(parser: argparse.ArgumentParser) -> None:
    """Declare what every command on recordings takes."""
    add = parser.add_argument_group("recordings, results and workers").add_argument
    add("inputs", nargs="+", type=Path, metavar="INPUT", help="files, or a BIDS data set's folder")
    add("-o", "--output", type=Path, metavar="FOLDER", help="default: here, or BIDS derivatives")
    add("--overwrite", action="store_true", help="redo and replace earlier results")
    add("--bads", nargs="+", default=[], metavar="NAME", help="further bad channels")
    add("--unit", choices=list(VOLTS), help="of the file's EEG, if it is wrong or missing")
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
    input_files = find_inputs(
        options.inputs, options.output, datatypes, subjects=subjects, tasks=options.tasks
    )
    job = partial(run_job, task, overwrite=options.overwrite, verbose=options.verbose)
    if options.scheduler is None:
        outcomes = _on_cores(job, input_files, options.n_jobs)
    else:
        outcomes = _on_cluster(job, input_files, options.scheduler)
    failed = []
    with closing(outcomes):
        for count, outcome in enumerate(outcomes, 1):
            path = outcome.input_file.path
            message = outcome.message
            if outcome.failed and len(input_files) == 1:
                raise ValueError(f"{path}: {message}")
            if outcome.failed:
                failed.append(str(path))
                message = f"FAILED: {message}"
            line = f"[{count}/{len(input_files)}] {path.name}: {message}"
            print(one_line(line), file=sys.stderr if outcome.failed else sys.stdout, flush=True)
            for warning in outcome.warnings:
                print(f"  warning: {one_line(warning)}", file=sys.stderr)
    if failed:
        raise ValueError(f"{len(failed)} of {len(input_files)} failed: {', '.join(sorted(failed))}")


def _on_cores(job: Job, input_files: list[InputFile], n_jobs: int | None) -> Generator[Outcome]:
    from joblib import Parallel, delayed

    def run(batch: list[InputFile]) -> Any:
        parallel = Parallel(n_jobs, return_as="generator_unordered", batch_size=1)
        return parallel(delayed(job)(input_file) for input_file in batch)

    waiting = list(input_files)
    try:
        for outcome in run(input_files):
            waiting.remove(outcome.input_file)
            yield outcome
    except BrokenExecutor:  # a worker died, and the pool with it: find out whose fault that was
        for input_file in waiting:
            try:
                yield from run([input_file])
            except BrokenExecutor as error:
                yield _lost(input_file, error)


def _on_cluster(job: Job, input_files: list[InputFile], address: str) -> Generator[Outcome]:
    """Use Dask's own futures, since joblib's back end can wait forever for a worker that died."""
    distributed = optional("distributed", "dask")
    with distributed.Client(address, timeout=10, set_as_default=False) as client:
        futures = {
            client.submit(job, input_file, pure=False): input_file for input_file in input_files
        }
        for future in distributed.as_completed(futures, loop=client.loop):
            try:
                yield future.result()
            except Exception as error:
                yield _lost(futures[future], error)


def _lost(input_file: InputFile, error: Exception) -> Outcome:
    return Outcome(
        input_file, True, f"Its worker died, or could not run it ({type(error).__name__})."
    )
