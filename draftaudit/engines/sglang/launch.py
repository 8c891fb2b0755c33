"""What SGLang's launch line makes of verification: the verifier, the chain or tree, and the coins."""

from collections.abc import Iterator
from typing import Any

from draftaudit.errors import InputError
from draftaudit.loop.launching import parse_by_engine
from draftaudit.sources.source import Source
from draftaudit.verifiers.deployment import (
    Deployment,
    ServingPath,
    logits_dtype,
    reading_notes,
    size,
    unhonoured,
)
from draftaudit.verifiers.launch_line import LaunchLine

_EAGLES = ("EAGLE", "EAGLE3", "NEXTN", "STANDALONE", "FROZEN_KV_MTP")
_THRESHOLDS = ("threshold_single", "threshold_acc")
_HONOURED = (
    *(f"speculative_accept_{name}" for name in _THRESHOLDS),
    *("speculative_use_rejection_sampling", "preferred_sampling_params", "sampling_defaults"),
    "sampling_backend",  # it is for requests that don't speculate
)
_SHOWN = ("algorithm", "num_steps", "eagle_topk", "num_draft_tokens", "use_rejection_sampling")
_SHOWN_IF_SET = ("use_block_verification", *(f"accept_{name}" for name in _THRESHOLDS))


def read_launch(source: Source, line: LaunchLine) -> Deployment:
    words = line.after("sglang serve", r"\S*launch_server(\.py)?")
    if words and not words[0].startswith("-"):
        words = ["--model-path", *words]
    parsing = "draftaudit.engines.sglang.loop.parsing"
    parsed = parse_by_engine(source, parsing, line, words, "SGLANG_", {})
    given = parsed.given
    if not given.get("speculative_algorithm"):
        raise InputError("--serve: this line doesn't speculate. It needs a --speculative-algorithm.")
    paths, settings = [], []
    for resolved in parsed.resolved or [given]:
        config = {name.removeprefix("speculative_"): value for name, value in resolved.items()}
        paths += [path for path in _paths(config, line) if path not in paths]
        shown = [*_SHOWN, *(name for name in _SHOWN_IF_SET if f"speculative_{name}" in given)]
        settings += [f"speculative_{name} {config[name]}" for name in shown if config.get(name) is not None]
        settings += ["enable_deterministic_inference"] * _is_deterministic(config, line)
    variables = [name for name, value in line.environment.items() if name.startswith("SGLANG_")]
    doubts = list(unhonoured([*given, *variables], _HONOURED))
    doubts += ["the file of --config wasn't read."] * ("config" in given and not parsed.resolved)
    if not paths:
        raise InputError(
            f"--serve: no adapter runs the verifier of {given['speculative_algorithm']}. "
            f"There is one for {', '.join(_EAGLES)}, NGRAM, DFLASH and DSPARK."
        )
    notes = reading_notes(parsed, source.label)
    notes += ["The model decides between several ways to verify, so each is audited."] * (len(paths) > 1)
    defaults = parsed.mapping("preferred_sampling_params")
    return Deployment(
        paths,
        list(dict.fromkeys(settings)),
        doubts,
        notes,
        defaults,
        logits_dtype(given.get("dtype")),
        "processed",
    )


def _is_deterministic(config: dict[str, Any], line: LaunchLine) -> bool:
    variable = line.environment.get("SGLANG_ENABLE_DETERMINISTIC_INFERENCE", "").lower() in ("1", "true")
    return bool(config.get("enable_deterministic_inference") or variable)


def _paths(config: dict[str, Any], line: LaunchLine) -> Iterator[ServingPath]:
    algorithm, seeded = str(config["algorithm"]).upper(), _is_deterministic(config, line)
    depth, width = size(config, "num_steps", usual=3), size(config, "eagle_topk", usual=1)
    nodes = size(config, "num_draft_tokens", usual=12 if algorithm == "NGRAM" else depth + 1)
    blocks = bool(config.get("use_block_verification"))
    thresholds = {name: config.get(f"accept_{name}", 1.0) for name in _THRESHOLDS}
    tree = ServingPath(
        adapter="sglang",
        options={"sampler": "tree", "deterministic": seeded} | thresholds,
        method="standard",
        drafts="fixed",
        window=nodes - 1,
        takes_seeds=seeded,
    )
    chain = tree._replace(
        options={"sampler": "chain", "deterministic": seeded},
        method="block" if blocks else "standard",
        drafts="sampled",
    )
    if algorithm == "NGRAM":
        yield tree._replace(drafts="ngram")
    elif algorithm in _EAGLES and (blocks or config.get("use_rejection_sampling")):
        yield chain
    elif algorithm in _EAGLES:
        yield tree._replace(drafts="beam", tree=(width, depth)) if width > 1 else tree
    elif algorithm == "DFLASH":  # a drafter that has a selector samples, and takes the chain verifier
        yield tree._replace(options={"sampler": "dflash"} | thresholds)
        yield chain._replace(own_drafts=False)
    elif algorithm == "DSPARK":
        ragged = line.environment.get("SGLANG_RAGGED_VERIFY_MODE", "static") != "static"
        yield chain._replace(adapter="sglang-dspark", options={}, varying="capped" if ragged else None)
