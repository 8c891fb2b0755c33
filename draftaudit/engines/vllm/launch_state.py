"""Tells how vLLM's own loop is booted to cache, schedule and speculate as a `vllm serve` line does."""

import re
from typing import Any

from draftaudit.engines.vllm.loop import RUNNER
from draftaudit.verifiers.deployment import ServedLoop

_SPECULATORS = {"draft_model": "draft-model", "eagle": "eagle", "eagle3": "eagle3"}
_SPECULATORS |= dict.fromkeys(("ngram", "ngram_gpu"), "ngram")
_OF_STATE = re.compile(
    r".*(prefix_cach|mamba|ssm|chunked_prefill|hybrid_kv|kv_sharing|sliding|swa_|schedul|cascade).*"
    r"|enforce_eager"
)
_NOT_A_CHOICE = re.compile(r".*(_cls|_backend|_algo|_dtype|stochastic_rounding)")
"""Of the flags on state, these name code that doesn't run here, or add rounding that the reference lacks."""
_OF_THE_DRAFTER = ("disable_padded_drafter_batch", "disable_eagle_block_drop", "enforce_eager")


def speculator_for(config: dict[str, Any]) -> str | None:
    """Return the loop's name for the method of a `speculative_config`, if it has a shrunk drafter."""
    method = str(config.get("method"))
    return "mtp" if method.endswith("mtp") else _SPECULATORS.get(method)


def served_loop(
    speculator: str, config: dict[str, Any], fields: dict[str, Any], given: dict[str, Any]
) -> ServedLoop:
    """Return the boot for one reading of a line. `fields` are those of `config` that the verifier reads."""
    settings = _switches(given)
    for name in ("enable_prefix_caching", "async_scheduling"):  # as the engine chose them for the real model
        settings[name] = config.get(name, settings.get(name))
    engine = {
        "speculator": speculator,
        "prefix_cache": settings.pop("enable_prefix_caching"),
        "scheduling": {True: "async", False: "sync", None: "default"}[settings.pop("async_scheduling")],
        "graphs": False if settings.pop("enforce_eager", False) else None,
    }
    if settings.get("enable_chunked_prefill") is False:
        engine["token_budget"] = 512  # so that a whole context fits in a step
    speculative = fields | speculative_switches(config)
    if schedule := config.get("num_speculative_tokens_per_batch_size"):
        speculative["num_speculative_tokens_per_batch_size"] = _for_few_slots(schedule)
    if config.get("method") == "ngram_gpu":
        speculative["method"] = "ngram_gpu"
    settings |= {RUNNER: config["v2"], "speculative_config": speculative}
    return ServedLoop("vllm-engine", engine | {"settings": settings})


def speculative_switches(config: dict[str, Any]) -> dict[str, bool]:
    return {name: True for name in _OF_THE_DRAFTER if config.get(name)}


def switches_as_flags(given: dict[str, Any]) -> dict[str, Any]:
    """Return the line's switches on state as flags to write, where one that is off begins with `no_`."""
    switches = _switches(given).items()
    return {name if value else f"no_{name}": value or True for name, value in switches}


def _switches(given: dict[str, Any]) -> dict[str, Any]:
    """Return the line's flags that choose how to cache and schedule. Sizes don't suit a shrunk model."""
    switches = {}
    for name, value in given.items():
        if name.startswith("no_") and value is True:  # only the engine's own parser turns these round
            name, value = name.removeprefix("no_"), False
        is_a_choice = isinstance(value, bool) or (isinstance(value, str) and value.isidentifier())
        if is_a_choice and _OF_STATE.fullmatch(name) and not _NOT_A_CHOICE.fullmatch(name):
            switches[name] = value
    return switches


def _for_few_slots(schedule: list[list[int]]) -> list[list[int]]:
    """Give each window of a schedule by batch size a range that a handful of requests can reach."""
    return [[2 * place + 1, 2 * place + 2, window] for place, (*_, window) in enumerate(schedule)]
