"""Defines the plan of a run, and reads and writes it as plan.json."""

import hashlib
import json
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from draftaudit.cases.parsing.document import Place
from draftaudit.cases.schema import Case
from draftaudit.checks.finding import Record
from draftaudit.omissions import Omission
from draftaudit.storage import write_atomically

FILE = "plan.json"
_SHARED_PARTS = ("verifier", "target", "proposal")
"""Many cases share these, and they can be large, so plan.json lists each once and cases give its index."""


class PlannedCase(Record):
    """Holds one case, with everything about it that is settled before it runs."""

    case: Case
    """The case as it runs: sized, and with its git sources named by commit."""
    place: Place
    fingerprint: str
    """A hash of the case. Saved counts are taken up only by a case that has the same."""
    seed: int
    alpha: float
    """The case's share of the run's chance of a false alarm."""
    driver: str
    """The name of the driver that gets trials out of the engine."""
    reference: Literal["exact-law", "recorded-rows", "teacher-forced"]
    """What the trials are compared with."""
    device: str
    """The backend that runs the kernels."""
    omissions: tuple[Omission, ...] = ()
    """How the planner has weakened or replaced this case."""
    rerun: str = Field("", exclude=True)
    """The shell command that repeats the case. It may quote the user's text, so plan.json doesn't hold it."""


class ResolvedSource(Record):
    """Holds a source of code that the run audits. Every worker loads exactly this."""

    package: str | None
    """NAME==VERSION, or git+URL@COMMIT."""
    path: Path | None
    plugin: str | None


class Plan(Record):
    """Records what a run will do, and what it is already known not to do."""

    version: Literal[1] = 1
    suite: str
    alpha: float
    seed: int
    sources: dict[str, ResolvedSource]
    """The sources of the cases, by the names that the user gave them."""
    cases: tuple[PlannedCase, ...]
    unselected: tuple[str, ...] = ()
    """The names of the suite's other cases."""
    omissions: tuple[Omission, ...] = ()
    notes: tuple[str, ...] = ()


def save_plan(plan: Plan, out: Path) -> str:
    """Write the plan into the folder `out`, and return the file's SHA-256."""
    indices: dict[Any, int] = {}
    cases = []
    for planned in plan.cases:
        parts = {role: getattr(planned.case, role) for role in _SHARED_PARTS}
        if planned.driver == "outside":  # a server's options may hold a secret
            parts["verifier"] = parts["verifier"].model_copy(update={"options": {}})
        case = planned.case.model_dump(mode="json", exclude_defaults=True, exclude=set(parts))
        case |= {role: indices.setdefault(part, len(indices)) for role, part in parts.items()}
        case["window"] = planned.case.window.model_dump(mode="json")
        cases.append(planned.model_dump(mode="json", exclude={"case"}) | {"case": case})
    data = plan.model_dump(mode="json", exclude={"cases"})
    data |= {"cases": cases, "parts": [part.model_dump(mode="json", exclude_unset=True) for part in indices]}
    content = json.dumps(data).encode()
    write_atomically(out / FILE, content)
    return hashlib.sha256(content).hexdigest()


def read_plan(out: Path, sha256: str | None) -> Plan | None:
    """Return the plan in the folder `out`, or None unless it is there and has this hash."""
    try:
        content = (out / FILE).read_bytes()
    except OSError:
        return None
    if hashlib.sha256(content).hexdigest() != sha256:
        return None
    data = json.loads(content)
    for planned in data["cases"]:
        planned["case"] |= {role: data["parts"][planned["case"][role]] for role in _SHARED_PARTS}
    return Plan.model_validate(data)
