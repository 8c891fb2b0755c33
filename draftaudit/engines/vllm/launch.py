"""What a `vllm serve` line makes of verification: the runner, the method, the drafts and the window."""

from collections.abc import Iterator
from typing import Any

from draftaudit.engines.vllm import SHAPING, Vllm, VllmV1, looks_drafts_up, samples_drafts
from draftaudit.engines.vllm.platform import check_config
from draftaudit.errors import InputError, SourceError, Unsupported
from draftaudit.loop.launching import parse_by_engine
from draftaudit.sources.source import Source
from draftaudit.verifiers.deployment import (
    Deployment,
    ParsedSettings,
    ServingPath,
    logits_dtype,
    reading_notes,
    size,
    unhonoured,
)
from draftaudit.verifiers.launch_line import LaunchLine

_RUNNER = "VLLM_USE_V2_MODEL_RUNNER"
_SHORT_FLAGS = {"spec_method": "method", "spec_tokens": "num_speculative_tokens", "spec_model": "model"}
_HONOURED = ("use_fp64_gumbel", "kv_cache_metrics_sample", "return_sampling_mask", "watermark")
_ONLY_IN_V2 = ("block", "strict", "probabilistic")
_ENVIRONMENT = {"VLLM_PLUGINS": "driverless", "VLLM_HOST_IP": "127.0.0.1", "VLLM_LOGGING_LEVEL": "ERROR"}


def read_launch(source: Source, line: LaunchLine) -> Deployment:
    words = line.after("vllm serve", r"\S*api_server", r"\S*vllm-openai\S*", r"\w+ serve", r"\w+ run")
    parsing = "draftaudit.engines.vllm.loop.parsing"
    parsed = parse_by_engine(source, parsing, line, words, "VLLM_", _ENVIRONMENT)
    given = parsed.given
    written = parsed.mapping("speculative_config")
    written |= {field: given[flag] for flag, field in _SHORT_FLAGS.items() if flag in given}
    if not written:
        raise InputError("--serve: this line doesn't speculate. It needs a --speculative-config.")
    paths, settings, doubts = [], [], []
    for resolved in _readings(source, line, parsed):
        fields, unread = _for_the_verifier(source, written, resolved["v2"])
        paths += [path for path in _paths(written | resolved, fields, given) if path not in paths]
        settings += _described(written | resolved)
        doubts += unread
    variables = [
        name for name, value in line.environment.items() if name.startswith("VLLM_") and value != "0"
    ]
    doubts += unhonoured([*given, *variables], _HONOURED)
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
        defaults=parsed.mapping("override_generation_config"),
        dtype=logits_dtype(given.get("dtype")),
        logprobs=given.get("logprobs_mode", "raw_logprobs").removesuffix("_logprobs"),
    )


def _readings(source: Source, line: LaunchLine, parsed: ParsedSettings) -> Iterator[dict[str, Any]]:
    """Where the release doesn't say which runner serves, either may."""
    chosen = line.environment.get(_RUNNER)
    for resolved in parsed.resolved or [{} if chosen is None else {"v2": chosen != "0"}]:
        if not VllmV1.recognises(source) or not Vllm.recognises(source):
            yield resolved | {"v2": Vllm.recognises(source)}
        else:
            yield from ({"v2": v2} | resolved for v2 in (True, False))


def _for_the_verifier(source: Source, written: dict[str, Any], v2: bool) -> tuple[dict[str, Any], list[str]]:
    """The fields, which go to it as they are, so that a lossy method is audited as one; and the doubts."""
    caller = Vllm.markers[-1] if v2 else VllmV1.markers[0]
    fields = {name: value for name, value in written.items() if name not in ("method", "model")}
    code = source.read(caller)
    doubts = list(
        unhonoured([name for name in fields if name not in SHAPING and f"config.{name}" not in code], ())
    )
    method = fields.get("rejection_sample_method")
    if method and not v2 and method != "standard" and f'"{method}"' not in code:
        del fields["rejection_sample_method"]
        doubts += [f"the V1 runner isn't seen to read the method {method}."] * (method not in _ONLY_IN_V2)
    try:
        check_config(source, fields)
    except (SourceError, Unsupported) as error:
        raise InputError(f"--serve: {error}") from None
    return fields, doubts


def _paths(config: dict[str, Any], fields: dict[str, Any], given: dict[str, Any]) -> Iterator[ServingPath]:
    sampled = samples_drafts(config | {"rejection_sample_method": fields.get("rejection_sample_method")})
    if not sampled:
        fields.pop("draft_sample_method", None)  # a drafter that looks its tokens up has no q
    adaptive = any(map(config.get, ("enable_adaptive_verification", "num_speculative_tokens_per_batch_size")))
    path = ServingPath(
        adapter="vllm" if config["v2"] else "vllm-v1",
        options={"speculative_config": fields, "fp64_noise": bool(given.get("use_fp64_gumbel"))},
        method="block" if fields.get("rejection_sample_method") == "block" else "standard",
        drafts="sampled" if sampled else "fixed",
        window=size(config, "num_speculative_tokens", usual=3),
        varying="ragged" if looks_drafts_up(config) or adaptive else None,
        seeded_options={} if config["v2"] else {"seeded": True},
    )
    yield path
    own = {"dspark": "dspark", "dflash": "dflash2"}.get(str(config.get("method")))
    if sampled and own and config["v2"]:  # the draft's checkpoint decides whether its own sampler runs
        yield path._replace(options=path.options | {"draft_sampler": own}, optional=True)


def _described(config: dict[str, Any]) -> list[str]:
    runner = f"the V{1 + bool(config['v2'])} model runner"
    return [runner, *(f"{name} {config[name]}" for name in ("method", *SHAPING) if name in config)]
