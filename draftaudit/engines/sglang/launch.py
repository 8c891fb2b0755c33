"""Tells what SGLang's launch line makes of verification: the verifier, the chain or tree, and the coins."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from draftaudit.errors import InputError
from draftaudit.loop.launching import EngineParser, parse_by_engine, read_servers, unresolved
from draftaudit.sources import unpacking
from draftaudit.sources.source import Source
from draftaudit.verifiers import deployment
from draftaudit.verifiers.deployment import (
    Deployment,
    Endpoint,
    Launch,
    ParsedSettings,
    ServedLoop,
    ServingPath,
    size,
)
from draftaudit.verifiers.engine_text import EngineText
from draftaudit.verifiers.launch_line import Program, Server
from draftaudit.verifiers.requests import NUMBERS, shaping_fields
from draftaudit.verifiers.served_model import ModelFiles, read_model

PROGRAM = Program("sglang serve", r"sglang serve|\S*launch_server(\.py)?", r"(?!)", ("SGLANG_", "SGL_"))
_SAMPLERS = r"^(srt|kernels/ops)/(sampling|speculative)/|^srt/layers/\w*(sampl|logits_proc|logprob)"
_RUNNERS = r"^srt/(model_executor/model_runner|managers/(tp_worker|scheduler))\.py"
_PARSER = EngineParser(f"{__package__}.loop.parsing", PROGRAM.prefixes)
_EAGLES = ("EAGLE", "EAGLE3", "NEXTN", "STANDALONE", "FROZEN_KV_MTP")
_THRESHOLDS = ("threshold_single", "threshold_acc")
_SIZES = ("num_draft_tokens", "dspark_block_size", "dflash_block_size")
_SHOWN = ("algorithm", "num_steps", "eagle_topk", "num_draft_tokens", "use_rejection_sampling")
_SHOWN_IF_SET = ("use_block_verification", *(f"accept_{name}" for name in _THRESHOLDS))
_FROM_THE_MODEL = ("repetition_penalty", "temperature", "top_k", "top_p", "min_p")
_DRAFT = "speculative_draft_model_path"
_SPECULATORS = dict(EAGLE="eagle", NEXTN="eagle", EAGLE3="eagle3", STANDALONE="draft-model", NGRAM="ngram")
_OF_STATE = re.compile(
    r"(?!.*(_backend|_dtype))(.*(radix|mamba|swa_|schedule|mixed_chunk|retract).*|page_size|disable_cuda_graph)"
)
_WINDOWS, _DETERMINISTIC = "SGLANG_RAGGED_VERIFY_MODE", "SGLANG_ENABLE_DETERMINISTIC_INFERENCE"


def read_launch(source: Source, line: str) -> Launch:
    text = EngineText(unpacking.code_of(source).root / "sglang", _SAMPLERS, _RUNNERS)
    return read_servers(line, PROGRAM, partial(_read_server, source, text))


def _read_server(source: Source, text: EngineText, server: Server) -> Deployment | None:
    words = server.words
    if words and not words[0].startswith("-"):
        words = ["--model-path", *words]
    variables = {f"SGLANG_{name.partition('_')[2]}": value for name, value in server.environment.items()}
    server = Server(words, variables)
    models = _models(ParsedSettings.as_written(words).given)
    configs = {name: files.config for name, files in models.items() if files}
    parsed = parse_by_engine(source, text, _PARSER, server, configs)
    given, known = parsed.given, deployment.catalogue(Path(__file__).with_suffix(".yaml"))
    doubts = [*unresolved(parsed, source.label), *deployment.doubted(given | variables, known, text)]
    if not given.get("speculative_algorithm"):
        return None
    revision = given.get("revision") and str(given["revision"])
    architecture, unknown = deployment.served_architecture(_model_name(given), revision)
    speculator, substitutions = deployment.state_speculator(_speculator(given), architecture)
    paths, settings = [], []
    for resolved in parsed.resolved or [given]:
        config = {name.removeprefix("speculative_"): value for name, value in resolved.items()}
        for path in _paths(config, variables):
            path = path._replace(loop=_served_loop(speculator, given))
            paths += [] if path in paths else [path]
        shown = [*_SHOWN, *(name for name in _SHOWN_IF_SET if f"speculative_{name}" in given)]
        settings += [f"speculative_{name} {config[name]}" for name in shown if config.get(name) is not None]
        if _is_deterministic(config, variables):
            settings.append("enable_deterministic_inference")
    if not paths:
        raise InputError(
            "--serve: no adapter runs the verifier of this --speculative-algorithm. "
            f"There is one for {', '.join(_EAGLES)}, NGRAM, DFLASH and DSPARK.",
            code="input.serve.algorithm",
        )
    model = _models(given).get(_model_name(given))
    notes = ["The model decides between several ways to verify, so each is audited."] if paths[1:] else []
    return Deployment(
        paths=paths,
        settings=list(dict.fromkeys(settings)),
        doubts=[*doubts, *unknown, *_of_the_draft_model(parsed)],
        notes=notes,
        defaults=_defaults(parsed, model),
        dtype=deployment.logits_dtype(given.get("dtype"), model.dtype() if model else "bfloat16", "float16"),
        logprobs="processed",
        line=_repeated(parsed, variables, known["honoured"]),
        model=architecture,
        substitutions=substitutions,
    )


def _speculator(given: dict[str, Any]) -> str | None:
    """Return the loop's name for the line's drafter, if it has a shrunk copy."""
    speculator = _SPECULATORS.get(str(given["speculative_algorithm"]).upper())
    has_own_head = given.get(_DRAFT, _model_name(given)) == _model_name(given)
    return "mtp" if speculator == "eagle" and has_own_head else speculator


def _served_loop(speculator: str, given: dict[str, Any]) -> ServedLoop:
    settings = _switches(given)
    engine = {
        "speculator": speculator,
        "prefix_cache": False if settings.pop("disable_radix_cache", False) else None,
        "scheduling": "sync" if settings.pop("disable_overlap_schedule", False) else "default",
        "graphs": False if settings.pop("disable_cuda_graph", False) else None,
    }
    return ServedLoop("sglang-engine", engine | {"settings": settings})


def _switches(given: dict[str, Any]) -> dict[str, Any]:
    """Return the line's flags that choose how to cache and schedule. Most sizes don't suit a shrunk model."""
    return {
        name: value
        for name, value in given.items()
        if _OF_STATE.fullmatch(name) and (value is True or str(value).isidentifier() or name == "page_size")
    }


def _model_name(given: dict[str, Any]) -> str:
    return str(given.get("model_path") or given.get("model") or "")


def _models(given: dict[str, Any]) -> dict[str, ModelFiles | None]:
    """Read the files of the target and of the draft model, by their names."""
    draft = given.get(_DRAFT) or given.get("speculative_draft_model")
    revisions = {str(draft or ""): "speculative_draft_model_revision", _model_name(given): "revision"}
    return {name: read_model(name, given.get(key) and str(given[key])) for name, key in revisions.items()}


def _of_the_draft_model(parsed: ParsedSettings) -> Iterator[str]:
    """Yield a doubt if the draft model's files choose the window, and couldn't be used."""
    given = parsed.given
    has_blocks = str(given["speculative_algorithm"]).upper() in ("DFLASH", "DSPARK")
    is_sized = any(f"speculative_{name}" in given for name in _SIZES)
    if (
        has_blocks
        and not is_sized
        and not (parsed.has_real_models and _models(given).get(str(given.get(_DRAFT))))
    ):
        yield "the draft model chooses the window, and couldn't be read. Add --speculative-num-draft-tokens."


def _defaults(parsed: ParsedSettings, model: ModelFiles | None) -> dict[Endpoint, dict[str, Any]]:
    """Return each endpoint's defaults.

    Only chat takes the model's. The OpenAI endpoints pass every usual field, which overrides the preferred.
    """
    preferred = parsed.mapping("preferred_sampling_params")
    unusual = {name: value for name, value in preferred.items() if name not in NUMBERS}
    uses_model = model and parsed.given.get("sampling_defaults", "model") == "model"
    generation = model.generation if model and uses_model else {}
    chat = {name: generation[name] for name in _FROM_THE_MODEL if name in generation}
    return {"chat": unusual | chat, "completions": unusual, "native": preferred}


def _repeated(parsed: ParsedSettings, variables: dict[str, str], honoured: list[str]) -> str:
    given = parsed.given
    flags = {"model_path": deployment.shown_name(_model_name(given))}
    if _DRAFT in given:
        flags[_DRAFT] = deployment.shown_name(given[_DRAFT])
    shaping = {name: value for name, value in given.items() if name in honoured}
    shaping["preferred_sampling_params"] = shaping_fields(parsed.mapping("preferred_sampling_params"))
    kept = {name: value for name, value in variables.items() if name in honoured}
    return deployment.written_line(PROGRAM.usual, flags | shaping | _switches(given), kept)


def _is_deterministic(config: dict[str, Any], variables: dict[str, str]) -> bool:
    by_variable = variables.get(_DETERMINISTIC, "").lower() in ("1", "true", "yes", "y")
    return bool(config.get("enable_deterministic_inference") or by_variable)


def _paths(config: dict[str, Any], variables: dict[str, str]) -> Iterator[ServingPath]:
    algorithm, seeded = str(config["algorithm"]).upper(), _is_deterministic(config, variables)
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
        dspark = chain._replace(adapter="sglang-dspark", options={}, own_drafts=False)
        yield dspark if variables.get(_WINDOWS, "static") == "static" else dspark._replace(varying="capped")
