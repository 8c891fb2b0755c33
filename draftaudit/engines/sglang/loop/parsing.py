"""Reads a launch line as SGLang's server does. Only SGLang's own process imports this."""

import argparse
import copy
import re
from collections.abc import Sequence
from typing import Any

from draftaudit.engines.sglang.loop import platform
from draftaudit.loop.launching import differences, refusing, stand_in_model
from draftaudit.verifiers.deployment import ParsedSettings

_SHAPING = re.compile(r"speculative_(?!.*(path|revision|backend|quantization|map|config))\w+|.*determin.*")
_TARGETS = (("LlamaForCausalLM", "llama"), ("Qwen3ForCausalLM", "qwen3"))
_BLOCKS = {"mask_token_id": 0, "target_layer_ids": [0], "markov_rank": 8}


def load(words: Sequence[str]) -> ParsedSettings:
    platform.import_engine()
    from sglang.srt.server_args import ServerArgs
    from sglang.srt.utils.server_args_config_parser import ConfigArgumentMerger

    parser = refusing(argparse.ArgumentParser())
    ServerArgs.add_cli_args(parser)
    if "--config" in words:
        words = ConfigArgumentMerger(parser).merge_config_with_args(list(words))
    plain = parser.parse_args(["--model-path", "none"])
    parsed = parser.parse_args(["--model-path", "none", *words])
    given = differences(parsed, plain)
    vars(plain).update({name: vars(parsed)[name] for name in given if _SHAPING.fullmatch(name)})
    try:
        return ParsedSettings(given, [_resolved(copy.copy(plain), *target) for target in _TARGETS])
    except Exception as error:  # the stand-ins may be to blame, and not the line
        return ParsedSettings(given, [], " ".join(str(error).split())[:200])


def _resolved(parsed: argparse.Namespace, architecture: str, model_type: str) -> dict[str, Any]:
    from sglang.srt.server_args import ServerArgs

    parsed.model_path = stand_in_model("target", architecture, model_type)
    parsed.device, parsed.attention_backend, parsed.mem_fraction_static = "cuda", "triton", 0.5
    if str(parsed.speculative_algorithm).upper() != "NGRAM":
        block = (parsed.speculative_num_draft_tokens or 8) - 1
        parsed.speculative_draft_model_path = stand_in_model(
            "draft", architecture, model_type, block_size=block, **_BLOCKS
        )
    server = ServerArgs.from_cli_args(parsed)
    server.resolve_once()
    return {name: value for name, value in server.resolved_dict().items() if _SHAPING.fullmatch(name)}
