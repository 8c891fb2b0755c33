"""What a `vllm serve` line makes of verification: the runner, the method, the drafts and the window."""

from collections.abc import Iterator
from typing import Any

from draftaudit.errors import InputError
from draftaudit.sources.source import Source
from draftaudit.verifiers.adapters.vllm import Vllm, VllmV1, samples_drafts
from draftaudit.verifiers.adapters.vllm.platform import SPECULATIVE_CONFIG, declared, methods
from draftaudit.verifiers.deployment import (
    Deployment,
    LaunchLine,
    ParsedSettings,
    ServingPath,
    logits_dtype,
    reading_notes,
    unhonoured,
)
from draftaudit.verifiers.engine_loop.launching import parse_by_engine

_RUNNER = "VLLM_USE_V2_MODEL_RUNNER"
_SHORT_FLAGS = {"spec_method": "method", "spec_tokens": "num_speculative_tokens", "spec_model": "model"}
_HONOURED = ("use_fp64_gumbel", "kv_cache_metrics_sample", "return_sampling_mask", "watermark")
_USUAL_WINDOW = 3
_ENVIRONMENT = {"VLLM_PLUGINS": "driverless", "VLLM_HOST_IP": "127.0.0.1", "VLLM_LOGGING_LEVEL": "ERROR"}


def read_launch(source: Source, line: LaunchLine) -> Deployment:
    words = line.after("vllm serve", r"\w+ (serve|run)", r"\S*api_server", r"\S*vllm-openai\S*")
    parsing = "draftaudit.verifiers.adapters.vllm_engine.parsing"
    parsed = parse_by_engine(source, parsing, line, words, "VLLM_", _ENVIRONMENT)
    given = parsed.given
    written = _mapping(given, "speculative_config")
    written |= {field: given[flag] for flag, field in _SHORT_FLAGS.items() if flag in given}
    if not written:
        raise InputError("--serve: this line doesn't speculate. It needs a --speculative-config.")
    paths, settings = [], []
    for resolved in _readings(source, line, parsed):
        config = written | resolved
        if resolved["v2"] or VllmV1.recognises(source):
            paths += [path for path in _paths(source, config, written, given) if path not in paths]
            settings += _described(config)
    variables = [
        name for name, value in line.environment.items() if name.startswith("VLLM_") and value != "0"
    ]
    doubts = list(unhonoured([*given, *variables], _HONOURED))
    doubts += ["the file of --config wasn't read."] * ("config" in given and not parsed.resolved)
    notes = reading_notes(parsed, source.label)
    if len({path.adapter for path in paths}) > 1:
        notes.append(f"The runner depends on the model, so both are audited. {_RUNNER}=1 or 0 chooses one.")
    settings += ["use_fp64_gumbel"] * ("use_fp64_gumbel" in given)
    return Deployment(
        paths=paths,
        settings=sorted(dict.fromkeys(settings), key=lambda setting: "model runner" not in setting),
        doubts=doubts,
        notes=notes,
        defaults=_mapping(given, "override_generation_config"),
        dtype=logits_dtype(given.get("dtype")),
        logprobs=given.get("logprobs_mode", "raw_logprobs").removesuffix("_logprobs"),
    )


def _mapping(given: dict[str, Any], name: str) -> dict[str, Any]:
    if not isinstance(value := given.get(name, {}), dict):
        raise InputError(f"--serve: --{name.replace('_', '-')} isn't a JSON object. Put it in single quotes.")
    return dict(value)


def _readings(source: Source, line: LaunchLine, parsed: ParsedSettings) -> Iterator[dict[str, Any]]:
    """Where the release doesn't say which runner serves, either may."""
    chosen = line.environment.get(_RUNNER)
    for resolved in parsed.resolved or [{} if chosen is None else {"v2": chosen != "0"}]:
        if not VllmV1.recognises(source) or not Vllm.recognises(source):
            yield resolved | {"v2": Vllm.recognises(source)}
        else:
            yield from ({"v2": v2} | resolved for v2 in (True, False))


def _paths(
    source: Source, config: dict[str, Any], written: dict[str, Any], given: dict[str, Any]
) -> Iterator[ServingPath]:
    """A field that the line sets goes to the verifier as it is, so that a lossy method is audited as one."""
    known = declared(source, SPECULATIVE_CONFIG, "SpeculativeConfig")
    if strays := [name for name in written if known and name not in known]:
        raise InputError(f"--serve: the --speculative-config of {source.label} has no field {strays[0]!r}.")
    fields = {name: value for name, value in written.items() if name not in ("method", "model")}
    if not config["v2"] and fields.get("rejection_sample_method") not in methods(source, VllmV1.markers[0]):
        fields.pop("rejection_sample_method", None)  # the V1 runner doesn't read it
    sampled = samples_drafts(config | {"rejection_sample_method": fields.get("rejection_sample_method")})
    if not sampled:
        fields.pop("draft_sample_method", None)  # a drafter that looks its tokens up has no q
    looks_up = any(word in str(config.get("method")) for word in ("ngram", "suffix"))
    adaptive = config.get("enable_adaptive_verification") or config.get(
        "num_speculative_tokens_per_batch_size"
    )
    path = ServingPath(
        adapter="vllm" if config["v2"] else "vllm-v1",
        options={"speculative_config": fields, "fp64_noise": bool(given.get("use_fp64_gumbel"))},
        method="block" if fields.get("rejection_sample_method") == "block" else "standard",
        drafts="sampled" if sampled else "fixed",
        window=config.get("num_speculative_tokens") or _USUAL_WINDOW,
        varying="ragged" if looks_up or adaptive else None,
        seeded_options={} if config["v2"] else {"seeded": True},
    )
    yield path
    own = {"dspark": "dspark", "dflash": "dflash2"}.get(str(config.get("method")))
    if sampled and own and config["v2"]:  # the draft's checkpoint decides whether its own sampler runs
        yield path._replace(options=path.options | {"draft_sampler": own})


def _described(config: dict[str, Any]) -> list[str]:
    shaping = ("method", "num_speculative_tokens", "rejection_sample_method", "draft_sample_method")
    runner = f"the V{1 + bool(config['v2'])} model runner"
    return [runner, *(f"{name} {config[name]}" for name in shaping if name in config)]
