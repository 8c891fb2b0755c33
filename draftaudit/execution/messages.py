"""Defines the messages between the main process and its workers. Nothing here imports torch."""

import hashlib
import pickle
from collections.abc import Mapping
from typing import Any, NamedTuple

from draftaudit.cases.schema import Case
from draftaudit.drivers.reach import Reach
from draftaudit.drivers.tally import Tally, View
from draftaudit.report.model import Provenance
from draftaudit.toy.law import Law
from draftaudit.verifiers.traits import Traits


class PackedCase(NamedTuple):
    """Holds a case, packed once for all its jobs.

    A worker unpacks it once too, and knows it again by its key.
    """

    key: bytes
    case: bytes
    backend: str
    run: int
    """Identifies the run. Workers may serve several, and a checkout may change between them."""
    shipped: Mapping[str, bytes] | None = None
    """The verifier's source, for a machine that has neither the checkout nor the network."""

    @classmethod
    def of(cls, case: Case, backend: str, run: int) -> "PackedCase":
        content = pickle.dumps(case)
        return cls(hashlib.sha256(content).digest(), content, backend, run)


class Machine(NamedTuple):
    """Holds the backend, the device and the software that a worker has."""

    backend: str
    device: str
    gpu_bytes: int | None
    versions: dict[str, str]


class PreparedCase(NamedTuple):
    """Records what a worker knows of a case once it has loaded it."""

    law: Law | None
    """None if the case's reference is something other than an exact law."""
    traits: Traits
    shows: frozenset[View]
    chunk_limits: dict[str, int | None]
    """The most trials that a chunk may have, by backend."""
    provenance: Provenance
    own_code: bool
    """Whether the verifier is a function of the user's, so no adapter can say how fast it is."""


class PlannedWatcher(NamedTuple):
    function: str
    """A check's `watcher`."""
    plan: object
    """What the check's preliminary study found."""


class CountedChunk(NamedTuple):
    tally: Tally
    seconds: float  # without loading and compiling
    provenance: Provenance
    reach: Reach  # of the kernels


class Examined(NamedTuple):
    """Holds a study's answer. It may be alone in loading some file, or in reaching some line of a kernel."""

    answer: Any
    files: dict[str, str]
    reach: Reach
