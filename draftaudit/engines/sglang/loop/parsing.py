"""Reads a launch line as SGLang's server does. Only SGLang's own process imports this."""

import argparse
import copy
import re
from collections.abc import Sequence
from functools import partial
from typing import Any

from draftaudit.engines.sglang.loop import platform
from draftaudit.loop import launching
from draftaudit.verifiers.deployment import ParsedSettings

_SHAPING = re.compile(r"speculative_(?!.*(path|revision|backend|quantization|map|config))\w+|.*determin.*")
_TARGETS = (("LlamaForCausalLM", "llama"), ("Qwen3ForCausalLM", "qwen3"))
_BLOCKS = {"mask_token_id": 0, "target_layer_ids": [0], "markov_rank": 8}


def load(words: Sequence[str], configs: launching.Configs) -> ParsedSettings:
    platform.import_engine()
    from sglang.srt.server_args import ServerArgs
    from sglang.srt.utils.server_args_config_parser import ConfigArgumentMerger

    parser = argparse.ArgumentParser()
    ServerArgs.add_cli_args(parser)
    if "--config" in words:
        words = ConfigArgumentMerger(parser).merge_config_with_args(list(words))
    plain = parser.parse_args(["--model-path", "none"])
    parsed, unknown = launching.parse_words(parser, ["--model-path", "none", *words])
    given = launching.differences(parsed, plain)
    vars(plain).update({name: vars(parsed)[name] for name in given if _SHAPING.fullmatch(name)})
    target, draft = (configs.get(name) for name in (parsed.model_path, parsed.speculative_draft_model_path))
    return launching.first_resolved(
        given | unknown,
        partial(_resolved, plain, target, draft) if target else None,
        lambda: [_resolved(plain, launching.stand_in_config(*one), None) for one in _TARGETS],
    )


def _resolved(parsed: argparse.Namespace, target: dict[str, Any], draft: Any) -> dict[str, Any]:
    from sglang.srt.server_args import ServerArgs

    parsed = copy.copy(parsed)
    parsed.model_path = launching.model_folder("target", target)
    parsed.device, parsed.attention_backend, parsed.mem_fraction_static = "cuda", "triton", 0.5
    if str(parsed.speculative_algorithm).upper() != "NGRAM":
        rows = parsed.speculative_num_draft_tokens or 8
        stand_in = target | _BLOCKS | {"block_size": rows - 1}
        parsed.speculative_draft_model_path = launching.model_folder("draft", draft or stand_in)
    server = ServerArgs.from_cli_args(parsed)
    if hasattr(server, "resolve_once"):  # earlier releases resolve in the constructor
        server.resolve_once()
    resolved = server.resolved_dict() if hasattr(server, "resolved_dict") else vars(server)
    return {name: value for name, value in resolved.items() if _SHAPING.fullmatch(name)}
