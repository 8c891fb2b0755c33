"""Groups a run's failed cases by their cause, and names the causes that are known."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import NamedTuple

from draftaudit.cases.conditions import MODES, Condition, is_speculator, speculator_condition
from draftaudit.cases.engine import NO_SPECULATOR
from draftaudit.checks.finding import Counterexample, Finding
from draftaudit.errors import InputError
from draftaudit.report.model import SPECULATION_OFF, CaseResult, Fault, RecognisedFault
from draftaudit.verifiers.base import BaseAdapter
from draftaudit.verifiers.known_faults import KnownFault, Sign, known_faults
from draftaudit.verifiers.loading import adapter_class

_IN_PLAIN_TRIALS = {"wrong-token": ("law",), "wrong-logprobs": ("law", "logprobs")}


class _Suspect(NamedTuple):
    """Pairs a failed case with its known fault and the line that a check blames."""

    case: CaseResult
    known: KnownFault | None
    line: Hashable | None
    """The line of the verifier that a check blames."""
    example: Counterexample | None = None
    """If the case was shrunk, `case` is as this shows it."""


def faults_in(cases: Iterable[CaseResult]) -> tuple[Fault, ...]:
    """Group the failed cases into faults. Those that nobody knows of come first, and then the unfixed."""
    sources: dict[tuple, list[_Suspect]] = defaultdict(list)
    passed = defaultdict(list)
    for case in cases:
        if case.verdict == "pass":
            passed[case.verifier.label].append(set(case.conditions))
        if case.verdict == "fail" and not case.expected_failures:
            sources[case.verifier.label, case.contradicted] += _suspects(case)
    faults = (
        _fault(group, passed[label])
        for (label, _), suspects in sources.items()
        for group in _grouped(suspects)
    )
    return tuple(sorted(faults, key=_urgency))


def _urgency(fault: Fault) -> tuple[bool, bool, bool, int]:
    known = fault.recognised
    return fault.in_baseline, bool(known), bool(known and known.fixed_in), -len(fault.cases)


def is_of_kind(example: Counterexample, kind: Counterexample) -> bool:
    """Return whether the fault behind `kind` would explain this counterexample too."""
    # Shrinking leaves the speculator, the method and the drafts as they were, so those tell nothing.
    features = {name for name in kind.conditions if name not in MODES and not is_speculator(name)}
    has_them = features <= set(example.conditions) and set(kind.needs) <= set(example.needs)
    only_with_speculation = kind.without_speculation and example.without_speculation is False
    return example.code == kind.code and has_them and not only_with_speculation


def _suspects(case: CaseResult) -> Iterator[_Suspect]:
    """Yield a suspect for each of the case's counterexamples, or for the case itself if it has none.

    A case with generated traffic has nearly every feature, so only its counterexamples tell faults apart.
    """
    shrunk = (name for name in case.telling_failures if case.findings[name].counterexamples)
    examples = [example for name in shrunk for example in case.findings[name].counterexamples or ()]
    yield from (_suspect(case.as_shrunk(example))._replace(example=example) for example in examples)
    if not examples:
        yield _suspect(case)


def _suspect(case: CaseResult) -> _Suspect:
    candidates = (fault for fault in known_faults() if fault.name in case.verifier.known_code)
    known = next((fault for fault in candidates if fault.sign and _shows(case, fault.sign)), None)
    lines = (case.findings[name].source for name in case.telling_failures)
    return _Suspect(case, known, next(filter(None, lines), None))


def _shows(case: CaseResult, sign: Sign) -> bool:
    failed = (name for name in case.telling_failures if _checks_like(name, case) & set(sign.checks))
    examples = (example for finding in case.findings.values() for example in finding.counterexamples or ())
    present = {*case.conditions, *(need for example in examples for need in example.needs)}
    return (
        all(set(either) & present for either in sign.conditions)
        and not set(sign.unless) & set(case.conditions)
        and any(_matches(case.findings[name], sign) for name in failed)
        and [cause.law for cause in case.causes if cause.change in sign.cured_by] != ["fail"]
    )


def _checks_like(name: str, case: CaseResult) -> set[str]:
    """Return a failed check's name. For a counterexample, add the checks that plain trials would fail."""
    finding = case.findings[name]
    if not finding.counterexamples:
        return {name.rpartition("/")[2]}
    family, _, kind = str(finding.code).partition(".")
    return {name, family, *_IN_PLAIN_TRIALS.get(kind, ())}


def _matches(finding: Finding, sign: Sign) -> bool:
    has_facts = all(fnmatchcase(str(finding.facts.get(name)), value) for name, value in sign.facts.items())
    return has_facts and (not sign.findings or finding.code in sign.findings)


def _grouped(suspects: Sequence[_Suspect]) -> list[list[_Suspect]]:
    """Group cases by their known fault or source line, each group's simplest first.

    A failure that has neither is grouped with a failing case that uses fewer features.
    """
    groups: dict[Hashable, list[_Suspect]] = defaultdict(list)
    keys: list[tuple[_Suspect, Hashable]] = []
    for suspect in sorted(suspects, key=_intricacy):
        case = suspect.case
        own = suspect.known.name if suspect.known else suspect.line
        simpler = next((key for other, key in keys if _accounts_for(other, suspect)), None)
        cure = next((cause.change for cause in case.causes if cause.law == "pass"), None)
        key = own or simpler or suspect.example or (case.verifier.adapter, cure, _only_probes(case))
        keys.append((suspect, key))
        groups[key].append(suspect)
    return list(groups.values())


def _intricacy(suspect: _Suspect) -> tuple[bool, int, bool]:
    """Return a key that sorts simple cases first."""
    encloses = _adapter(suspect.case).driver.encloses_verifier
    return encloses, len(suspect.case.conditions), not (suspect.known or suspect.line)


def _accounts_for(earlier: _Suspect, suspect: _Suspect) -> bool:
    """Return whether the fault of an earlier, simpler case would make this case fail too."""
    simpler, case, example = earlier.case, suspect.case, suspect.example
    if example and earlier.example:
        return is_of_kind(example, earlier.example)
    # A fault of the sampler alone needs none of the engine's settings, and can't end a reply wrongly.
    if example and (set(example.needs) - {"speculation"} or example.code.startswith("contract.")):
        return False
    alike = simpler.verifier.adapter == case.verifier.adapter or _adapter(case).driver.encloses_verifier
    return alike and set(simpler.conditions) <= set(case.conditions) and not _only_probes(simpler)


def _only_probes(case: CaseResult) -> bool:
    return all(name.startswith("probes") for name in case.telling_failures)


def _adapter(case: CaseResult) -> type[BaseAdapter]:
    with suppress(InputError):  # the machine that merges shards may lack a plug-in
        return adapter_class(case.verifier.adapter)
    return BaseAdapter


def _telling(shared: list[str], passed: Sequence[set[str]]) -> list[str]:
    """Leave out the usual method and kind of drafts, unless a case that is like these but for that passed."""
    features = set(shared) - MODES
    alike = [conditions for conditions in passed if features <= conditions]
    usual = Condition.STANDARD, Condition.SAMPLED_DRAFTS, Condition.FIXED_DRAFTS
    return [name for name in shared if name not in usual or any(name not in other for other in alike)]


def _without_speculation(group: Sequence[_Suspect]) -> bool | None:
    """Return whether the fault shows with speculation off. A rerun or the ledger may tell."""
    first = group[0]
    if first.known and first.known.without_speculation:
        return True
    if first.example and first.example.without_speculation is not None:
        return first.example.without_speculation
    reruns = {cause.law for cause in first.case.causes if cause.change == SPECULATION_OFF}
    if "fail" in reruns:
        return True
    return False if "pass" in reruns or first.known else None


def _fault(group: Sequence[_Suspect], passed: Sequence[set[str]]) -> Fault:
    first, cases = group[0], [suspect.case for suspect in group]
    shared = [name for name in first.case.conditions if all(name in case.conditions for case in cases)]
    if first.example:  # it was shrinking that switched speculation off
        shared = [name for name in shared if name != speculator_condition(NO_SPECULATOR)]
    if "logprobs" in first.case.telling_failures:  # that they were asked for goes without saying
        shared = [name for name in shared if name != Condition.LOGPROBS]
    cures = {cause.change for cause in first.case.causes if cause.law == "pass"}
    if needed := [name for name in shared if f"no {name}" in cures]:
        shared = [name for name in shared if name in needed or name in MODES]
    terms, recognised = _adapter(first.case).terms, None
    choices: Sequence[Sequence[str]] = [[name] for name in _telling(shared, passed)]
    if first.known and first.known.sign:
        choices = first.known.sign.conditions or choices
        facts = first.known.model_dump(include=set(RecognisedFault.model_fields))
        recognised = RecognisedFault(**facts, cases=len({one.case.name for one in group if one.known}))
    return Fault(
        label=first.case.verifier.label,
        conditions=tuple(" or ".join(terms.get(name, name) for name in either) for either in choices),
        cases=tuple(dict.fromkeys(case.name for case in cases)),
        counterexample=first.example,
        in_baseline=not first.case.contradicted,
        recognised=recognised,
        without_speculation=_without_speculation(group),
    )
