"""`live` on real llama-servers, which have distilgpt2 in 8 bits."""

import json
import re
from pathlib import Path

import pytest
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file

from draftaudit import read_report
from draftaudit.cli import main
from tests.llama import llama_server, require_llama

pytestmark = [pytest.mark.slow, pytest.mark.network]

NAME = "distilbert/distilgpt2"
NGRAMS = ["--spec-type", "ngram-simple", "--spec-ngram-simple-size-n", "2", "--spec-ngram-simple-size-m", "3"]


def write_gguf(path):
    import gguf

    tokenizer = json.loads(Path(hf_hub_download(NAME, "tokenizer.json")).read_bytes())["model"]
    sizes = {"block_count": 6, "embedding_length": 768, "feed_forward_length": 3072, "head_count": 12}
    writer, eight_bits = gguf.GGUFWriter(path, "gpt2"), gguf.GGMLQuantizationType.Q8_0
    for key, value in (
        sizes | {"context_length": 1024, "layer_norm_eps": 1e-5, "tokenizer_model": "gpt2"}
    ).items():
        getattr(writer, f"add_{key}")(value)
    writer.add_tokenizer_pre("gpt-2")
    writer.add_token_list(sorted(tokenizer["vocab"], key=tokenizer["vocab"].get))
    writer.add_token_merges(
        [pair if isinstance(pair, str) else " ".join(pair) for pair in tokenizer["merges"]]
    )
    writer.add_eos_token_id(50256)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.GPT2, 6)
    for name, weight in load_file(hf_hub_download(NAME, "model.safetensors")).items():
        if re.search(r"\.attn\.(masked_)?bias", name):
            continue
        key = names.get_name(name.removeprefix("transformer."), (".weight", ".bias"))
        if weight.ndim == 1 or "wpe" in name:
            writer.add_tensor(key, weight)
        else:  # GPT-2's layers keep their matrices transposed
            rows = weight.T.copy() if ".h." in name else weight
            writer.add_tensor(key, gguf.quantize(rows, eight_bits), raw_dtype=eight_bits)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def test_its_text_is_right_and_its_logprobs_are_placeholders(tmp_path):
    """That is llama.cpp#27972. A release that mends it will pass `logprobs`."""
    require_llama()
    write_gguf(model := tmp_path / "model.gguf")
    (prompts := tmp_path / "prompts.txt").write_text("red, green, blue, red, green, blue, red,\n")
    command = ["llama-server", "-m", str(model), "--host", "127.0.0.1", "--offline", "-c", "256", "-np", "1"]
    with llama_server([*command, *NGRAMS], tmp_path) as on, llama_server(command, tmp_path) as off:
        words = ["live", on, "--without", off, "--prompts", str(prompts), "--out", str(tmp_path / "out")]
        request = json.dumps({"temperature": 0.7, "top_k": 10, "max_tokens": 3})
        assert main([*words, "--max-tokens", "9", "--request", request, "--tokens", "16"]) == 1
    greedy, client, sampled = read_report(tmp_path / "out").cases
    assert (greedy.verdict, greedy.checks["greedy"].greedy.batch) == ("pass", 4)
    assert (client.failures, client.checks["logprobs"].code) == (["logprobs"], "logprobs.placeholder")
    assert {
        client.checks[name].status for name in ("max-tokens", "stop-strings", "stream", "speculation")
    } == {"pass"}
    assert sampled.checks["sampled"].code == "sampled.too-few-tokens"
