"""Reads a launch line as `vllm serve` does. Only vLLM's own process imports this."""

import copy
import dataclasses
import re
from argparse import Namespace
from collections.abc import Sequence
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from torch import nn

from draftaudit.engines.vllm import SHAPING
from draftaudit.engines.vllm.loop import platform
from draftaudit.loop import launching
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
    """Stands for every architecture, where the line's own model can't be used."""

    supports_pp = supports_lora = True
    make_empty_intermediate_tensors = embed_input_ids = compute_logits = lambda *arguments: None

    def __init__(self, vllm_config: object, prefix: str = "") -> None: ...

    def forward(self, input_ids: object, positions: object, intermediate_tensors: object = None) -> None: ...


def load(words: Sequence[str], configs: launching.Configs) -> ParsedSettings:
    platform.stand_in()
    import vllm
    from vllm.utils.argparse_utils import FlexibleArgumentParser

    root = Path(vllm.__file__).parent
    home = next(f for f in sorted(root.rglob("cli_args.py")) if "def make_arg_parser" in f.read_text())
    module = import_module(".".join(home.relative_to(root.parent).with_suffix("").parts))
    parser = module.make_arg_parser(FlexibleArgumentParser())
    plain, (parsed, unknown) = parser.parse_args([]), launching.parse_words(parser, words)
    given = launching.differences(parsed, plain)

    vars(parsed).update({name: vars(plain)[name] for name in given if _OF_THE_MODEL.fullmatch(name)})
    target = configs.get(name := getattr(parsed, "model_tag", None) or parsed.model)
    if target and "speculators_config" in target:
        target = configs.get(_unwrap_speculator(parsed, name, target))
        given["speculative_config"] = dict(parsed.speculative_config)
    return launching.first_resolved(
        given | unknown,
        partial(_with_real_model, parsed, target) if target else None,
        partial(_with_stand_ins, parsed),
    )


def _unwrap_speculator(parsed: Namespace, name: str, config: dict[str, Any]) -> str:
    """Have the engine read a speculator's checkpoint into the arguments, and return its target's name."""
    from vllm.transformers_utils.config import maybe_override_with_speculators

    folder, written = launching.model_folder(name, config), parsed.speculative_config
    target, _, fields = maybe_override_with_speculators(folder, None, False, None, written)
    parsed.speculative_config = fields | {"model": name}
    return target


def _with_real_model(parsed: Namespace, target: dict[str, Any]) -> dict[str, Any]:
    """Resolve the line with the engine's own class for the model, which says what state it keeps."""
    from draftaudit.engines.vllm.loop import shrunk

    shrunk.stand_in()
    return _resolved(parsed, target, is_real=True)


def _with_stand_ins(parsed: Namespace) -> list[dict[str, Any]]:
    from vllm.model_executor.models import registry

    registry._LazyRegisteredModel.inspect_model_cls = lambda _: registry._ModelInfo.from_model_cls(_AnyModel)
    configs = (launching.stand_in_config(architecture, kind, **more) for architecture, kind, more in _TARGETS)
    return [_resolved(parsed, config, is_real=False) for config in configs]


def _resolved(parsed: Namespace, target: dict[str, Any], is_real: bool) -> dict[str, Any]:
    """Return the runner and the speculative fields that the engine settles on for a model of this config."""
    import vllm

    parsed = copy.deepcopy(parsed)
    parsed.model = launching.model_folder("target", target)
    parsed.skip_tokenizer_init, parsed.distributed_executor_backend = True, "mp"
    written = parsed.speculative_config = parsed.speculative_config or {}
    for name in filter(_OF_THE_MODEL.fullmatch, list(written)):
        del written[name]
    method = str(written.get("method") or getattr(parsed, "spec_method", None))
    name = written.get("model") or vars(parsed).pop("spec_model", None)
    has_own_head = is_real and method.endswith("mtp") and not name
    if not has_own_head and ((name and name != "ngram") or method.endswith(tuple(_DRAFTS))):
        draft, extras = _DRAFTS.get(method.rpartition("_")[2], (_TARGETS[0][0], {}))
        text = target.get("text_config", target)
        sizes = {key: text[key] for key in ("vocab_size", "hidden_size") if key in text}
        stand_in = launching.stand_in_config(draft, "llama", **extras | sizes)
        written["model"] = launching.model_folder(name or "draft", stand_in)
    parsed.speculative_config = written or None
    named = {"method", *SHAPING, *written} - {"model"}
    config = vllm.AsyncEngineArgs.from_cli_args(parsed).create_engine_config()
    chooser = config if hasattr(config, "use_v2_model_runner") else None
    v2 = chooser.use_v2_model_runner if chooser else getattr(vllm.envs, "VLLM_USE_V2_MODEL_RUNNER", None)
    runner = {} if v2 is None else {"v2": v2}
    if is_real:
        runner["enable_prefix_caching"] = config.cache_config.enable_prefix_caching
        runner["async_scheduling"] = getattr(config.scheduler_config, "async_scheduling", None)
    if not (speculative := config.speculative_config):
        return runner
    values = {field.name: getattr(speculative, field.name, None) for field in dataclasses.fields(speculative)}
    values = {
        name: value for name, value in values.items() if isinstance(value, int | float | str | list | None)
    }
    derived = [
        field.name
        for field in dataclasses.fields(speculative)
        if field.name in values.keys() - {"model"}
        and values[field.name] != getattr(field.default, "default", field.default)
    ]
    return (
        {name: values[name] for name in (*named, *derived) if name in values} | runner | {"derived": derived}
    )
