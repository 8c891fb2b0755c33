"""Writes scripts that may show a loaded case's fault. This is the worker's part of `reproduce`."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import product

import numpy as np
from torch import Tensor

from draftaudit.cases.parts import FixedWindow, PowerProposal, TableProposal
from draftaudit.cases.sampling import in_use
from draftaudit.cases.schema import Case
from draftaudit.drivers.loaded_case import LoadedCase
from draftaudit.drivers.variants import changed, narrowed, with_parameters, with_proposal
from draftaudit.errors import ContractBreach, SourceError
from draftaudit.sources.source import Source
from draftaudit.tools.reproduce import NoReproducer
from draftaudit.tools.reproduce.calls import CallRecorder, WrittenCall
from draftaudit.tools.reproduce.counterexamples import (
    AppliedProbe,
    Counterexample,
    RecordedRound,
    draft_rows,
    find_counterexamples,
    shows_alone,
    target_rows,
)
from draftaudit.tools.reproduce.expressions import Bracketed, import_lines, laid_out, prefixed
from draftaudit.tools.reproduce.literals import Inexpressible
from draftaudit.tools.reproduce.outcomes import MOST_TRIALS
from draftaudit.tools.reproduce.script import Script, StandIn, docstring

_INTERPRETED_CALLS = 600  # a few minutes
_PROBES = {
    "forced-draws": "with torch's uniforms at one end of their range",
    "zero-q": "with a draft that its own q rules out",
    "nan-row": "with a row of q that is NaN",
    "empty-row": "with a row of draft logits that is all -inf",
}


def draft_scripts(
    loaded: LoadedCase, probes: Sequence[str | None], seed: int
) -> tuple[list[Script], dict[str, bytes]]:
    """Return scripts, the shortest first, and the engine's files for them unless those are in a folder.

    `probes` are those that failed, and None for the case itself.
    """
    loaded, example = _plainest(loaded, probes, seed)
    recorder = CallRecorder(loaded)
    recorded, source = recorder.record(example), loaded.engine.source
    stand_ins = list(_stand_ins(source, recorder))
    is_slow = bool(loaded.backend.launched) and example.calls > _INTERPRETED_CALLS
    scripts = [
        Script(calls[0].function, _values(loaded, example, calls, recorder.mentioned), stand_ins, is_slow)
        for calls in recorded
    ]
    modules = [*source.stand_ins, *(path.removesuffix(".py").replace("/", ".") for path in source.files)]
    return scripts, {} if source.root else files_of(loaded, modules)


def files_of(loaded: LoadedCase, modules: Sequence[str]) -> dict[str, bytes]:
    """Return the files that Python reads to import these modules."""
    parts = [module.split(".") for module in modules]
    stems = {"/".join(names[: depth + 1]) for names in parts for depth in range(len(names))}
    source, paths = loaded.engine.source, (stem + end for stem in stems for end in (".py", "/__init__.py"))
    return {path: source.original(path) for path in paths if source.has(path)}


def _plainest(
    loaded: LoadedCase, probes: Sequence[str | None], seed: int
) -> tuple[LoadedCase, Counterexample]:
    """Return the counterexample that takes the fewest calls, under the first probe that has one."""
    searches = [(probe, 1) for probe in probes if probe is None or probe in _PROBES]
    if None in probes:
        searches.append((None, 8))
    for probe, effort in searches:
        places = 1 if probe is None else 2 if probe == "forced-draws" else min(2, loaded.case.window.max)
        found = []
        for variant, place in product(map(loaded.with_case, _simplified(loaded.case)), range(places)):
            with suppress(ContractBreach):
                examples = find_counterexamples(variant, AppliedProbe(probe, place), seed, effort)
                found += [(variant, example) for example in examples]
        for variant, example in sorted(found, key=lambda pair: (pair[1].calls, pair[1].expected > 0))[:3]:
            if example.calls > _INTERPRETED_CALLS or shows_alone(variant, example, seed):
                return variant, example
        if found:
            raise NoReproducer("the fault shows in a large batch, and not in a script's one request")
    if None not in probes:
        raise NoReproducer(
            "under a probe a script can only look for a forbidden token, with no kernel's own random words "
            "forced, and none came"
        )
    raise NoReproducer(
        f"no two rounds of one request, with its drafts given, show the fault within {MOST_TRIALS:,} trials. "
        "It may be too small, or need a GPU, a large vocabulary, other requests or the engine's draft sampler"
    )


def _simplified(case: Case) -> Iterator[Case]:
    """Yield a case for each kind of request, with few tokens and drafts that owe nothing to the engine."""
    case = changed(
        narrowed(case), vocabulary=None, seeds="each-round" if case.seeds == "each-round" else "random"
    )
    if not isinstance(case.proposal, TableProposal):
        case = with_proposal(case, PowerProposal(kind="power", power=0.3))
    elif case.engine_noise:
        case = changed(case, proposal=case.proposal.model_copy(update={"noise": "fresh"}))
    if getattr(case.window, "capped", False) or case.group > 1:
        case = changed(case, window=FixedWindow(max=case.window.max))
    return (with_parameters(case, kind) for kind in case.mix)


def _stand_ins(source: Source, recorder: CallRecorder) -> Iterator[StandIn]:
    """Write the adapter's stand-ins. Where one can't be written, the engine's own definition runs."""
    for module, attributes in source.stand_ins.items():
        for name, value in attributes.items():
            writer = replace(recorder.writer(), late=True)
            with suppress(Inexpressible, SourceError):
                expression = writer.write(value)
                if named := re.fullmatch(r'resolve_name\(("[^"]+")\)', text := laid_out(expression)):
                    expression = Bracketed("Later(", ["resolve_name", named[1]], ")")
                elif "resolve_name(" in text and not text.startswith("lambda"):
                    expression = Bracketed("Later(", [prefixed("lambda: ", expression)], ")")
                yield StandIn(module, name, prefixed(f"{json.dumps(name)}: ", expression), writer.imports)


def _values(
    loaded: LoadedCase, example: Counterexample, calls: list[WrittenCall], mentioned: set[str]
) -> dict[str, object]:
    case, source, test = loaded.case, loaded.engine.source, example.test
    [kind] = case.mix
    settings = ", ".join(f"{name} {getattr(kind, name)}" for name in in_use([kind]))
    circumstances = [case.mode, settings, _PROBES.get(example.probe.name or "")]
    outcomes = [list(round.tokens) for round in example.rounds]
    code = "\n".join(source.read(path) for path in list(source.files) if path.endswith(".py"))
    functions = {name for name in re.findall(r"(?:libdevice|tldevice)\.(\w+)\(", code) if hasattr(np, name)}
    allowed = f"{test.low} to {test.high}" if test.high else "0"
    return {
        "summary": docstring(
            f"Shows a fault of {source.label} in {'; '.join(filter(None, circumstances))}.",
            f"It calls {calls[0].function} on one request, with the arguments that draftaudit recorded "
            f"for the case `{case.name}`. It needs torch, NumPy, Triton and the engine's files, without "
            "the engine's other dependencies. It runs on a GPU if there is one, and otherwise on the CPU.",
            "The exit code is 1 if the fault shows, 0 if it doesn't, and 2 if the script couldn't run.",
        ),
        "rounds": [
            {
                "description": docstring(*_described(loaded, round, number), indent=4),
                "imports": import_lines(call.imports),
                "call": laid_out(prefixed("answer = ", call.expression), 4).removeprefix("answer = "),
                "reading": call.reading,
            }
            for number, (round, call) in enumerate(zip(example.rounds, calls, strict=True))
        ],
        "event": " and ".join(
            f"round_{number}(seed) == {tokens}" for number, tokens in enumerate(outcomes, 1)
        ),
        "event_in_words": " and ".join(f"round {n} commits {tokens}" for n, tokens in enumerate(outcomes, 1)),
        "expected": f"{example.expected:.1%} of trials, {allowed} of {test.trials}",
        "test": test,
        "trials": test.trials,
        "uniform": f"top={example.probe.place > 0}" if example.probe.name == "forced-draws" else None,
        "mentioned": mentioned,
        "has_kernels": bool(loaded.backend.launched),
        "libdevice": sorted(functions) and json.dumps(sorted(functions)),
        "packages": json.dumps(sorted({re.split(r"[/.]", path)[0] for path in source.files} - {""})),
        "root": source.root and ascii(str(source.root)),
    }


def _described(loaded: LoadedCase, round: RecordedRound, number: int) -> Iterator[str]:
    def rounded(rows: Tensor) -> list[list[float]]:
        return [[float(f"{value:.3g}") for value in row] for row in rows.tolist()]

    opening = "The same request's next round" if number else "The request's first round"
    yield f"{opening}, with the drafts {list(round.drafts[: round.depth])}."
    yield f"p, after the sampling parameters: {rounded(target_rows(loaded, round))}"
    if round.q_logits is not None:
        yield f"q: {rounded(draft_rows(loaded, round))}"
