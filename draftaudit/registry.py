"""Lists the checks, adapters and backends, and finds plug-ins. Each is imported only when it is used."""

import pkgutil
import re
from collections.abc import Iterable
from importlib.metadata import EntryPoint, entry_points
from typing import Any, Literal, get_args

from draftaudit.errors import BrokenPlugin, InputError

CheckName = Literal[
    "law",
    "keys",
    "contract",
    "acceptance",
    "drafts",
    "window",
    "probes",
    "logprobs",
    "events",
    "paired",
    "calls",
    "rows",
    "scenario",
    "state",
    "seeds",
]
"""Each is the `CHECK` of the package `draftaudit.checks.NAME`. Reports list them in this order."""
CHECKS: tuple[CheckName, ...] = get_args(CheckName)

ADAPTERS = {
    "flashinfer": "draftaudit.engines.flashinfer:Flashinfer",
    "function": "draftaudit.engines.function:Function",
    "lmdeploy": "draftaudit.engines.lmdeploy:Lmdeploy",
    "openai-server": "draftaudit.engines.openai_server:OpenaiServer",
    "reference": "draftaudit.engines.reference:Reference",
    "sglang": "draftaudit.engines.sglang:Sglang",
    "sglang-dspark": "draftaudit.engines.sglang:SglangDspark",
    "sglang-engine": "draftaudit.engines.sglang.loop:SglangEngine",
    "transformers": "draftaudit.engines.transformers:Transformers",
    "transformers-engine": "draftaudit.engines.transformers.loop:TransformersEngine",
    "transformers-generate": "draftaudit.engines.transformers:TransformersGenerate",
    "vllm": "draftaudit.engines.vllm:Vllm",
    "vllm-engine": "draftaudit.engines.vllm.loop:VllmEngine",
    "vllm-plugin": "draftaudit.engines.vllm:VllmPlugin",
    "vllm-v1": "draftaudit.engines.vllm:VllmV1",
}
BACKENDS = {
    "native": "draftaudit.backends.native_backend:NativeBackend",
    "interpreter": "draftaudit.backends.interpreter:InterpreterBackend",
    "cuda": "draftaudit.backends.cuda:CudaBackend",
}

# The groups of entry points.
ADAPTER_PLUGINS = "draftaudit.adapters"
PROPOSAL_PLUGINS = "draftaudit.proposals"


def names(group: str) -> tuple[str, ...]:
    """Return the names registered in a group of entry points. No plug-in is imported."""
    return tuple(sorted({entry.name for entry in entry_points(group=group)}))


def resolve(group: str, name: str, built_in: Iterable[str] = ()) -> Any:
    """Return what `name` stands for: `module:attribute`, or an entry point of the group.

    Only that plug-in is imported, so a broken one stops nothing but its own cases. `built_in` are further
    names to offer if this one is unknown.
    """
    kind = group.rpartition(".")[2].removesuffix("s")
    targets = (
        {name}
        if ":" in name
        else {_target(entry) for entry in entry_points(group=group) if entry.name == name}
    )
    if not targets:
        known = ", ".join(sorted({*built_in, *names(group)}))
        choice = f"Choose from {known}, or write" if known else "Write"
        raise InputError(f"There is no {kind} {name!r}. {choice} MODULE:ATTRIBUTE for your own.")
    if len(targets) > 1:
        raise InputError(
            f"Several packages register the {kind} {name!r}. Write the one you mean: "
            f"{' or '.join(sorted(targets))}."
        )
    (target,) = targets
    try:
        return pkgutil.resolve_name(target)
    except (Exception, SystemExit) as error:
        origin = "" if target == name else f" ({target})"
        # A name that the suite itself misspells is bad input.
        missing = getattr(error, "name", None) in {*name.split(":"), *re.split(r"[:.]", name)}
        raise (InputError if missing and target == name else BrokenPlugin)(
            f"The {kind} {name!r}{origin} can't be imported: {type(error).__name__}: {error}"
        ) from error


def _target(entry: EntryPoint) -> str:
    return "".join(entry.value.partition("[")[0].split())
