"""Reads a launch line as `vllm serve` does. Only vLLM's own process imports this."""

import copy
import re
from argparse import Namespace
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

from torch import nn

from draftaudit.engines.vllm import SHAPING
from draftaudit.engines.vllm.loop import platform
from draftaudit.loop.launching import differences, refusing, stand_in_model
from draftaudit.verifiers.deployment import ParsedSettings

_OF_THE_MODEL = re.compile(
    r"(\w+_)?(quantization|revision|tokenizer|parser|template|backend|plugin)(_\w+)?"
    r"|hf_\w+|(config|load)_format|generation_config|logits_processors|kv_\w+_config|trust_remote_code"
)
"""Settings that only the real model could meet, or that name code to import. They choose no runner."""
_TARGETS: tuple[tuple[str, str, dict[str, Any]], ...] = (
    ("LlamaForCausalLM", "llama", {}),
    ("Qwen3MoeForCausalLM", "qwen3_moe", {"num_experts": 64}),
)
_BLOCKS = {"mask_token_id": 0, "target_layer_ids": [0]}
_DRAFTS: dict[str, tuple[str, dict[str, Any]]] = {
    "mtp": ("MiMoForCausalLM", {"num_nextn_predict_layers": 1}),
    "dflash": ("DFlashDraftModel", {"dflash_config": _BLOCKS}),
    "dspark": ("Qwen3DSparkModel", _BLOCKS),
}


class _AnyModel(nn.Module):
    """What the engine takes every architecture for, since it would import each in a process of its own."""

    supports_pp = supports_lora = True
    make_empty_intermediate_tensors = embed_input_ids = compute_logits = lambda *arguments: None

    def __init__(self, vllm_config: object, prefix: str = "") -> None: ...

    def forward(self, input_ids: object, positions: object, intermediate_tensors: object = None) -> None: ...


def load(words: Sequence[str]) -> ParsedSettings:
    platform.stand_in()
    import vllm
    from vllm.model_executor.models import registry
    from vllm.utils.argparse_utils import FlexibleArgumentParser

    root = Path(vllm.__file__).parent
    home = next(f for f in sorted(root.rglob("cli_args.py")) if "def make_arg_parser" in f.read_text())
    module = import_module(".".join(home.relative_to(root.parent).with_suffix("").parts))
    parser = refusing(module.make_arg_parser(FlexibleArgumentParser()))
    plain, parsed = parser.parse_args([]), parser.parse_args(words)
    given = differences(parsed, plain)

    registry._LazyRegisteredModel.inspect_model_cls = lambda _: registry._ModelInfo.from_model_cls(_AnyModel)
    vars(parsed).update({name: vars(plain)[name] for name in given if _OF_THE_MODEL.fullmatch(name)})
    try:
        return ParsedSettings(given, [_resolved(copy.deepcopy(parsed), *target) for target in _TARGETS])
    except Exception as error:  # the stand-ins may be to blame, and not the line
        return ParsedSettings(given, [], " ".join(str(error).split())[:200])


def _resolved(parsed: Namespace, architecture: str, model_type: str, more: dict[str, Any]) -> dict[str, Any]:
    import vllm

    parsed.model = stand_in_model("target", architecture, model_type, **more)
    parsed.skip_tokenizer_init, parsed.distributed_executor_backend = True, "mp"
    written = parsed.speculative_config = parsed.speculative_config or {}
    for name in filter(_OF_THE_MODEL.fullmatch, list(written)):
        del written[name]
    method = str(written.get("method") or getattr(parsed, "spec_method", None))
    name = written.get("model") or vars(parsed).pop("spec_model", None)
    if (name and name != "ngram") or method.endswith(tuple(_DRAFTS)):
        draft, extras = _DRAFTS.get(method.rpartition("_")[2], (_TARGETS[0][0], {}))
        written["model"] = stand_in_model(name or "draft", draft, "llama", **extras)
    parsed.speculative_config = written or None
    config = vllm.AsyncEngineArgs.from_cli_args(parsed).create_engine_config()
    resolved = {name: getattr(config.speculative_config, name, None) for name in ("method", *SHAPING)}
    chooser = config if hasattr(config, "use_v2_model_runner") else None
    v2 = chooser.use_v2_model_runner if chooser else getattr(vllm.envs, "VLLM_USE_V2_MODEL_RUNNER", None)
    return {name: value for name, value in (resolved | {"v2": v2}).items() if value is not None}
