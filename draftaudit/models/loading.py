"""Loads a Hugging Face model or tokenizer, from a folder or from the hub. No code of theirs is run."""

from typing import Any

from draftaudit.errors import InputError


def load_model(name: str, dtype: str) -> Any:
    options = {"dtype": dtype, "use_safetensors": True, "output_loading_info": True}
    model, report = _loaded("AutoModelForCausalLM", name, **options)
    if missing := report["missing_keys"]:  # transformers would make it up
        raise InputError(f"{name} lacks the tensor {min(missing)!r}. Give a causal language model.")
    return model


def load_tokenizer(name: str) -> Any:
    return _loaded("AutoTokenizer", name)


def _loaded(kind: str, name: str, **options: Any) -> Any:
    import transformers

    try:
        return getattr(transformers, kind).from_pretrained(name, trust_remote_code=False, **options)
    except Exception as error:  # transformers, the hub's client and the readers raise all kinds
        reason = str(error).strip().partition("\n")[0].rstrip(".")
        raise InputError(
            f"Can't load {name}: {reason}. Give a name on the Hugging Face hub, or a folder that "
            "save_pretrained wrote, with safetensors weights.",
            code="input.model",
        ) from None
