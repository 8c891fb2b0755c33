"""How a run is to be made."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple


class Shard(NamedTuple):
    number: int  # from 1
    of: int

    def __str__(self) -> str:
        return f"{self.number}/{self.of}"


WHOLE = Shard(1, 1)
TIME_LIMIT = 120.0
_WORKER_BYTES = 10**9


@dataclass(frozen=True, kw_only=True)
class Options:
    """The flags of the command line, under the same names."""

    out: Path | None = None
    """Where counts are saved. With None, nothing is written."""
    matching: tuple[str, ...] = ()
    cases: tuple[str, ...] = ()
    trials: int | Literal["auto"] | None = None
    seed: int = 0
    backend: str = "auto"
    time_limit: float = TIME_LIMIT
    diagnose: bool = True
    resume: bool = False
    shard: Shard | None = None
    ray: str | None = None
    command: tuple[str, ...] = ()
    """The words that run this suite, to begin the command that reruns a case."""


def usable_cores() -> int:
    """How many workers this process can keep busy and hold in memory, within its container's limits too."""
    cores = len(os.sched_getaffinity(0))
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    with suppress(OSError, ValueError):  # no such file, or no limit in it
        quota, period = Path("/sys/fs/cgroup/cpu.max").read_text().split()
        cores = min(cores, round(int(quota) / int(period)))
    with suppress(OSError, ValueError):
        memory = min(memory, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return max(1, min(cores, memory // _WORKER_BYTES))
