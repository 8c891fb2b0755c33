"""Reads from reports/ledger.yaml the faults that were traced to an engine, and how each is recognised."""

from functools import cache, lru_cache
from typing import Annotated

from packaging.specifiers import SpecifierSet
from pydantic import AfterValidator, BeforeValidator, Field, TypeAdapter, field_validator

from draftaudit import storage
from draftaudit.cases.conditions import known_condition
from draftaudit.cases.fields import Part, listed
from draftaudit.cases.parsing.document import read_document
from draftaudit.cases.schema import Probe
from draftaudit.registry import CheckName
from draftaudit.sources.source import Source

LEDGER = storage.DATA / "reports" / "ledger.yaml"
OneOrMore = Annotated[tuple[str, ...], BeforeValidator(listed)]
UpstreamReport = Annotated[str, Field(pattern=r"^[\w.-]+/[\w.-]+#\d+$")]
"""An issue or a pull request on GitHub, as OWNER/REPOSITORY#NUMBER."""
ConditionName = Annotated[str, AfterValidator(known_condition)]


class Sighting(Part):
    """Says where the ledger expects a fault.

    It names a failure that a run found, and never changes a verdict.
    """

    adapter: str
    releases: str = ""
    """A range such as ">=0.25,<0.33". By default, all releases."""
    cases: tuple[str, ...]
    checks: tuple[CheckName | Probe, ...]

    @field_validator("releases")
    @classmethod
    def _parses(cls, text: str) -> str:
        return str(SpecifierSet(text))


class FaultyCode(Part):
    """Text that a file has, or lacks, in every release with the fault."""

    file: str
    """The end of its path, so that a renamed package has it too. A checkout's own loop needs all of it."""
    has: str = ""
    lacks: str | None = None

    def is_in(self, source: Source) -> bool:
        """Return whether a file that has been loaded has this code. Spaces and line breaks don't count."""
        texts = (_packed(source.read(path)) for path in list(source.files) if path.endswith(self.file))
        return any(
            _packed(self.has) in text and not (self.lacks and _packed(self.lacks) in text) for text in texts
        )


class Sign(Part):
    """Holds the evidence by which a failed case is taken for this fault, whatever its source is called."""

    code: tuple[FaultyCode, ...]
    """The source must have one of these."""
    conditions: tuple[Annotated[tuple[ConditionName, ...], BeforeValidator(listed)], ...] = ()
    """The case must have all of these. Of a list within the list, one is enough."""
    unless: tuple[ConditionName, ...] = ()
    """Conditions that it must lack."""
    checks: tuple[CheckName | Probe, ...] = ("law", "paired", "calls")
    """One of these must fail."""
    findings: OneOrMore = ()
    """If any are given, the failed check's finding must have one of these codes."""
    facts: dict[str, str] = {}
    """That finding must have these facts. A value may have the wildcard `*`."""
    cured_by: OneOrMore = ()
    """If the search for a cause tried just one of these changes, the bias must have gone away."""


class KnownFault(Part):
    """Holds an entry of the ledger."""

    name: str
    what: str
    line: str
    """The package, release, file and line upstream."""
    confirmed: str
    """How our adapter and the native backend were ruled out."""
    fixed_in: str | None = None
    avoid: str | None = None
    """The setting that avoids it, as in "set X to Y"."""
    suite: str = ""
    """The file in audits/findings that reproduces it, if a case can."""
    reachable: str = "Not established."
    """Whether a deployment that speculates with the engine's default settings can meet it."""
    without_speculation: bool = False
    """Whether the engine has it with speculation off too."""
    when: str | None = None
    """Ends the sentence that announces it, as in "when X happens". By default, the sign's conditions do."""
    upstream: Annotated[tuple[UpstreamReport, ...], BeforeValidator(listed)] = ()
    sign: Sign | None = None
    seen: tuple[Sighting, ...] = ()

    @property
    def package(self) -> str:
        return self.line.split()[0]

    @property
    def by_default(self) -> bool:
        return self.reachable.startswith("Yes")


@cache
def known_faults() -> tuple[KnownFault, ...]:
    return TypeAdapter(tuple[KnownFault, ...]).validate_python(read_document(LEDGER)["faults"])


def files_with_signs() -> set[str]:
    return {code.file for fault in known_faults() if fault.sign for code in fault.sign.code}


def faults_with_code_in(source: Source) -> tuple[str, ...]:
    """Name the faults whose code the source has. That proves nothing, as the fix may lie elsewhere."""
    signed = ((fault.name, fault.sign) for fault in known_faults() if fault.sign)
    return tuple(name for name, sign in signed if any(code.is_in(source) for code in sign.code))


@lru_cache(maxsize=256)
def _packed(text: str) -> str:
    return "".join(text.split())
