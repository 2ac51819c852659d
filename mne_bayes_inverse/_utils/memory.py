"""Refusing work that the memory of this machine, container or cluster job cannot hold."""

import os
from collections.abc import Iterator
from pathlib import Path

import psutil

GROUPS = Path("/proc/self/cgroup")
GROUP_FILES = Path("/sys/fs/cgroup")


def check_memory(n_values: int, way_out: str) -> None:
    """Refuse a result of this many double-precision numbers if memory cannot hold it."""
    needed = 8 * int(n_values)
    free = psutil.virtual_memory().available
    if limits := [*_control_group_limits(), *_slurm_limits()]:
        free = min(free, max(min(limits) - psutil.Process().memory_info().rss, 0))
    if needed > free:
        raise MemoryError(
            f"The result would take {needed / 1e9:,.1f} GB, but {free / 1e9:,.1f} GB of memory "
            f"are free. {way_out}"
        )


def _control_group_limits() -> Iterator[int]:
    """Linux's limits on this process's groups and their parents, in versions 2 and 1."""
    for line in GROUPS.read_text().splitlines() if GROUPS.exists() else ():
        _, controller, name = line.split(":", 2)
        if file := {"": "memory.max", "memory": "memory.limit_in_bytes"}.get(controller):
            group = Path(name.lstrip("/"))
            for path in (
                GROUP_FILES / controller / each / file for each in (group, *group.parents)
            ):
                if os.access(path, os.R_OK) and (text := path.read_text().strip()).isdigit():
                    yield int(text)


def _slurm_limits() -> Iterator[int]:
    node, cpu, n_cpus = (
        int(text) if (text := os.environ.get(f"SLURM_{name}", "")).isdigit() else 0
        for name in ("MEM_PER_NODE", "MEM_PER_CPU", "CPUS_ON_NODE")
    )
    if megabytes := node or cpu * n_cpus:
        yield megabytes << 20
