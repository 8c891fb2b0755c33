"""Tells what a `vllm serve` line makes of verification: the runner, the method, the drafts and the window."""

import re
import shlex
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from draftaudit.engines.vllm import SHAPING, Vllm, VllmV1, looks_drafts_up, samples_drafts
from draftaudit.engines.vllm.launch_state import (
    served_loop,
    speculative_switches,
    speculator_for,
    switches_as_flags,
)
from draftaudit.engines.vllm.platform import check_config
from draftaudit.engines.vllm.settings import is_harmless
from draftaudit.errors import InputError, SourceError, Unsupported
from draftaudit.loop.launching import EngineParser, parse_by_engine, read_servers, unresolved
from draftaudit.sources import unpacking
from draftaudit.sources.source import Source
from draftaudit.verifiers import deployment
from draftaudit.verifiers.deployment import Deployment, Launch, ParsedSettings, ServingPath, size
from draftaudit.verifiers.engine_text import EngineText
from draftaudit.verifiers.launch_line import Program, Server
from draftaudit.verifiers.requests import shaping_fields
from draftaudit.verifiers.served_model import ModelFiles, read_model

_RUNNER = "VLLM_USE_V2_MODEL_RUNNER"
_SAMPLERS = r"^v1/(worker/gpu/)?(sample|spec_decode|watermarking)/|^model_executor/layers/logits_processor"
_RUNNERS = r"^v1/(worker/gpu[_/]model_runner|core/sched/\w*scheduler)\.py"
_SHORT_FLAGS = {"spec_method": "method", "spec_tokens": "num_speculative_tokens", "spec_model": "model"}
_ONLY_IN_V2 = ("block", "strict", "probabilistic")
_ENVIRONMENT = {"VLLM_PLUGINS": "driverless", "VLLM_HOST_IP": "127.0.0.1", "VLLM_LOGGING_LEVEL": "ERROR"}
_FROM_THE_MODEL = (
    *("repetition_penalty", "presence_penalty", "frequency_penalty"),
    *("temperature", "top_k", "top_p", "min_p"),
)
_VARYING = ("enable_adaptive_verification", "num_speculative_tokens_per_batch_size")
_KNOWN = Path(__file__).with_suffix(".yaml")


def program(source: Source) -> Program:
    name = source.spelt("vllm")
    pattern = rf"{name} (serve|run)|\S*\bapi_server(\.py)?"
    return Program(f"{name} serve", pattern, f"{name}-openai", (f"{name.upper()}_",))


def read_launch(source: Source, line: str) -> Launch:
    text = EngineText(unpacking.code_of(source).root / source.spelt("vllm"), _SAMPLERS, _RUNNERS)
    return read_servers(line, program(source), partial(_read_server, source, text))


def _read_server(source: Source, text: EngineText, server: Server) -> Deployment | None:
    if not server.words:
        return None
    guessed = ParsedSettings.as_written(server.words)
    models = {name: read_model(name, revision) for name, revision in _models(guessed.given)}
    configs = {name: files.config for name, files in models.items() if files}
    parser = EngineParser(f"{__package__}.loop.parsing", program(source).prefixes, _ENVIRONMENT)
    parsed = parse_by_engine(source, text, parser, server, configs)
    given, known = parsed.given, deployment.catalogue(_KNOWN)
    doubts = [*unresolved(parsed, source.label), *deployment.doubted(given | server.environment, known, text)]
    written = _of_a_speculator(given) | parsed.mapping("speculative_config")
    written |= {field: given[flag] for flag, field in _SHORT_FLAGS.items() if flag in given}
    if not written:
        return None
    architecture, unknown = deployment.served_architecture(*_models(given)[-1])
    paths, settings, substitutions, repeated = [], [], [], dict[str, Any]()
    for resolved in _readings(source, server, parsed):
        config = {name: value for name, value in (written | resolved).items() if value is not None}
        fields, unread = _for_the_verifier(source, written, config)
        speculator, others = deployment.state_speculator(speculator_for(config), architecture)
        first, *more = _paths(config, fields, given)
        first = first._replace(loop=served_loop(speculator, config, fields, given))
        paths += [path for path in (first, *more) if path not in paths]
        substitutions += others
        settings += _described(config)
        doubts += unread
        repeated |= {name: config[name] for name in ("method", *_VARYING) if config.get(name)} | fields
        repeated |= speculative_switches(config)
    runners, notes = {path.adapter for path in paths}, []
    if len(runners) > 1:
        notes.append(f"The runner depends on the model, so both are audited. {_RUNNER}=1 or 0 chooses one.")
    if "use_fp64_gumbel" in given:
        settings.append("use_fp64_gumbel")
    if "model" in written:
        repeated["model"] = deployment.shown_name(written["model"])
    if "num_speculative_tokens" not in written:
        doubts.append("the draft model chooses the window, and wasn't read. Add num_speculative_tokens.")
    model, defaults = _model(given), _defaults(parsed)
    if defaults is None and not unknown:
        doubts.append("the generation_config.json of --generation-config can't be read. Name its folder.")
    return Deployment(
        paths=paths,
        settings=sorted(dict.fromkeys(settings), key=lambda setting: "model runner" not in setting),
        doubts=doubts + unknown,
        notes=notes,
        defaults={"chat": _overridden(parsed, defaults or {})},
        dtype=deployment.logits_dtype(given.get("dtype"), model and model.dtype(), "bfloat16"),
        logprobs=str(given.get("logprobs_mode", "raw_logprobs")).removesuffix("_logprobs"),
        line=_repeated(source, parsed, repeated, runners),
        model=architecture,
        substitutions=substitutions,
    )


def _model_name(given: dict[str, Any]) -> str:
    return str(given.get("hf_config_path") or given.get("model_tag") or given.get("model") or "")


def _models(given: dict[str, Any]) -> list[tuple[str, str | None]]:
    """Return the name and revision of the line's model, and then of its target if it is a speculator."""
    named = _model_name(given), given.get("revision") and str(given["revision"])
    match (files := read_model(*named)) and files.config:
        case {"speculators_config": {"verifier": {"name_or_path": str(target)}}}:
            return [named, (target, None)]
    return [named]


def _model(given: dict[str, Any]) -> ModelFiles | None:
    return read_model(*_models(given)[-1])


def _of_a_speculator(given: dict[str, Any]) -> dict[str, Any]:
    """Return the speculative fields that follow from the line's model, if it is a speculator's checkpoint."""
    match (files := read_model(*_models(given)[0])) and files.config:
        case {
            "speculators_model_type": str(method),
            "speculators_config": {"proposal_methods": [{"speculative_tokens": window}, *_]},
        }:
            return {"method": method, "num_speculative_tokens": window}
    return {}


def _defaults(parsed: ParsedSettings) -> dict[str, Any] | None:
    """Return the sampling fields of the generation config that the line chooses, or None if it is unread."""
    chosen = str(parsed.given.get("generation_config", "auto"))
    if chosen == "vllm":
        return {}
    files = _model(parsed.given) if chosen == "auto" else read_model(chosen)
    return (
        {name: files.generation[name] for name in _FROM_THE_MODEL if name in files.generation}
        if files
        else None
    )


def _overridden(parsed: ParsedSettings, defaults: dict[str, Any]) -> dict[str, Any]:
    """Lay the line's own defaults over these. The engine ignores any other key of a generation config."""
    chosen = parsed.mapping("override_generation_config")
    return defaults | {name: chosen[name] for name in _FROM_THE_MODEL if name in chosen}


def _repeated(source: Source, parsed: ParsedSettings, speculative: dict[str, Any], runners: set[str]) -> str:
    given = parsed.given
    flags = {name: given.get(name) for name in ("dtype", "revision", "logprobs_mode", "use_fp64_gumbel")}
    if "generation_config" in given:
        flags["generation_config"] = deployment.shown_name(given["generation_config"])
    flags["override_generation_config"] = shaping_fields(_overridden(parsed, {}))
    flags = {"speculative_config": speculative} | flags | switches_as_flags(given)
    has_a_choice = Vllm.recognises(source) and VllmV1.recognises(source)
    variables = {_RUNNER: str(int("vllm" in runners))} if has_a_choice and len(runners) == 1 else {}
    start = f"{program(source).usual} {shlex.quote(deployment.shown_name(_model_name(given)))}"
    return deployment.written_line(start, flags, variables)


def _readings(source: Source, server: Server, parsed: ParsedSettings) -> Iterator[dict[str, Any]]:
    """Yield each way of resolving the line. Where the release doesn't say which runner serves, either may."""
    chosen = server.environment.get(_RUNNER)
    for resolved in parsed.resolved or [{"v2": chosen == "1"} if chosen in ("0", "1") else {}]:
        if not VllmV1.recognises(source) or not Vllm.recognises(source):
            yield resolved | {"v2": Vllm.recognises(source)}
        else:
            yield from ({"v2": v2} | resolved for v2 in (True, False))


def _for_the_verifier(
    source: Source, written: dict[str, Any], config: dict[str, Any]
) -> tuple[dict[str, Any], list[str]]:
    """Return the fields of `speculative_config` that the verifier gets, and the doubts on the others.

    It gets those that its own code reads, as the engine resolved them, so a lossy method is audited as one.
    """
    known, v2 = deployment.catalogue(_KNOWN), config["v2"]
    code = source.read(Vllm.markers[-1] if v2 else VllmV1.markers[0])
    changed = {*written, *config.get("derived", ())} & config.keys()
    read = {*SHAPING, *known["read_by_the_drafter"], *re.findall(r"config\.(\w+)", code)} - {
        "method",
        "model",
    }
    fields = {name: config[name] for name in sorted(changed & read)}
    unread = changed - read - {"method", *_VARYING, *known["chooses_drafts"]}
    if not samples_drafts(config):  # without a q, nothing that the drafter does can bias the output
        unread -= set(known["shapes_q"])
    doubts = [
        f"the server's speculative {name} may change what is sampled, and the audit can't honour it."
        for name in sorted(unread & written.keys())
        if not is_harmless(name)
    ]
    if (
        (method := config.get("method"))
        and method not in known["methods"]
        and not str(method).endswith("_mtp")
    ):
        doubts.append("the server's speculative method verifies in a way that --serve doesn't run.")
    method = fields.get("rejection_sample_method")
    if method and not v2 and method != "standard" and f'"{method}"' not in code:
        del fields["rejection_sample_method"]
        if method not in _ONLY_IN_V2:
            doubts.append("the V1 runner isn't seen to read the server's rejection_sample_method.")
    try:
        check_config(source, fields)
    except (SourceError, Unsupported) as error:
        raise InputError(f"--serve: {error}", code="input.serve.refused", **error.facts) from None
    return fields, doubts


def _paths(config: dict[str, Any], fields: dict[str, Any], given: dict[str, Any]) -> Iterator[ServingPath]:
    sampled = samples_drafts(config | {"rejection_sample_method": fields.get("rejection_sample_method")})
    if not sampled:
        fields.pop("draft_sample_method", None)  # a drafter that looks its tokens up has no q
    path = ServingPath(
        adapter="vllm" if config["v2"] else "vllm-v1",
        options={"speculative_config": fields, "fp64_noise": bool(given.get("use_fp64_gumbel"))},
        method="block" if fields.get("rejection_sample_method") == "block" else "standard",
        drafts="sampled" if sampled else "fixed",
        window=size(config, "num_speculative_tokens", usual=3),
        varying="ragged" if looks_drafts_up(config) or any(map(config.get, _VARYING)) else None,
        seeded_options={} if config["v2"] else {"seeded": True},
    )
    yield path
    own = {"dspark": "dspark", "dflash": "dflash2"}.get(str(config.get("method")))
    if sampled and own and config["v2"]:  # the draft's checkpoint decides whether its own sampler runs
        yield path._replace(options=path.options | {"draft_sampler": own}, optional=True)


def _described(config: dict[str, Any]) -> list[str]:
    runner = "the V2 model runner" if config["v2"] else "the V1 model runner"
    return [runner, *(f"{name} {config[name]}" for name in ("method", *SHAPING) if name in config)]
