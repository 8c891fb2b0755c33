"""`record` on real models, and the replay of rows against verifiers whose faults are known."""

from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file

from draftaudit.cases.recorded import open_rows
from draftaudit.cases.sampling import ORDER, Parameters
from draftaudit.cli import main
from draftaudit.cli.record import read_prompts
from draftaudit.errors import InputError
from draftaudit.report.files import read_report
from draftaudit.toy.recorded import doubt
from tests.suites import subject, suite

TARGET, DRAFT = "openai-community/gpt2", "distilbert/distilgpt2"


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def replay(*cases, samples=64, **defaults):
    target = {"kind": "recorded", "path": "rows.safetensors", "samples": samples}
    usual = {"target": target, "proposal": {"kind": "recorded"}, "verifier": subject("stateful")}
    return suite(*cases, **usual | {"paired": False} | defaults)


@pytest.mark.slow
@pytest.mark.network
def test_recorded_rows_are_the_models_own_and_can_be_replayed(audited):
    from transformers import AutoModelForCausalLM, AutoTokenizer

    prompts = ["The weather this weekend", "One, two, three,"]
    Path("prompts.jsonl").write_bytes(f'\ufeff"{prompts[0]}"\r\n\r\n{{"prompt": "{prompts[1]}"}}'.encode())
    flags = ["--target", TARGET, "--draft", DRAFT, "--tokens", "3", "--out", "rows.safetensors"]
    assert main(["record", "prompts.jsonl", *flags]) == 0
    rows = load_file("rows.safetensors")
    assert rows["prompt"].tolist() == [0, 0, 0, 1, 1, 1]
    ids = torch.tensor(
        [AutoTokenizer.from_pretrained(TARGET)(prompts[1]).input_ids + rows["tokens"][3:5].tolist()]
    )
    for role, name in {"target": TARGET, "draft": DRAFT}.items():
        with torch.no_grad():
            in_one_pass = AutoModelForCausalLM.from_pretrained(name)(ids).logits[0, -3:]
        assert torch.allclose(rows[f"{role}_logits"][3:], in_one_pass, atol=1e-3)

    [case] = audited(replay({"top_k": 50}, samples=8, window=1, length=2, trials=64, tolerance=0.9)).cases
    assert not case.failures and (case.checks["rows"].status, case.checks["rows"].rows.positions) == (
        "pass",
        6,
    )


@pytest.mark.slow
def test_the_figures_are_those_of_a_known_fault(audited):
    """A verifier that accepts every draft emits q, which differs from p by 0.4 in 5 rows of 100."""
    p = torch.tensor([0.6, 0.3, 0.1]).repeat(100, 1)
    q = p.clone()
    q[40:90:10] = torch.tensor([0.2, 0.3, 0.5])
    save_file({"target_probs": p, "draft_probs": q}, "rows.safetensors")
    lenient = {"verifier": subject("stateful", ("* q_draft <", "* 0 <"))}
    greedy = {"proposal": {"kind": "recorded", "greedy": True}}
    sound, biased, fixed = audited(replay({}, lenient, greedy, samples=2000, window=2, length=2)).cases
    assert (sound.verdict, fixed.verdict, fixed.mode) == (
        "pass",
        "pass",
        "standard verification, fixed drafts",
    )
    figures = biased.checks["rows"].rows
    assert biased.failures == ["rows"]  # the case's own trials see only the first rows
    assert (figures.positions, figures.affected) == (100, 5) and figures.worst_row in range(40, 90, 10)
    assert figures.mean_bias == pytest.approx(0.02, abs=0.002)


def test_a_bias_too_small_for_any_row_shows_over_all_of_them(audited):
    p, q = (torch.tensor(row).repeat(256, 1) for row in ([0.6, 0.4], [0.5, 0.5]))
    save_file({"target_probs": p, "draft_probs": q}, "rows.safetensors")
    [case] = audited(replay({"verifier": subject("stateful", ("* q_draft <", "* 0 <"))}, length=2)).cases
    rows = case.checks["rows"]
    assert (rows.status, rows.rows.affected) == ("fail", 0) and "over all rows" in rows.reason


@pytest.mark.slow
@pytest.mark.network
def test_logprobs_measure_a_dropped_token_from_two_samples(audited):
    """In a batch of over 64 rows, vLLM's top-p drops the last of tokens that it should all keep."""
    p = torch.tensor([0.7, 0.2, 0.1]).repeat(64, 1)
    p[50] = torch.tensor([0.5, 0.3, 0.2])
    save_file({"target_probs": p, "draft_probs": p.clone()}, "rows.safetensors")
    case = {
        "verifier": {"adapter": "vllm", "package": "vllm==0.35.0"},
        "top_p": 0.85,
        "logprobs": "processed",
    }
    figures = audited(replay(case, samples=2, window=1, length=1)).cases[0].checks["rows"].rows
    assert (figures.affected, figures.worst_row) == (1, 50)
    assert figures.largest_bias == pytest.approx(0.2, abs=1e-4)


@pytest.mark.parametrize(
    ("p", "cut", "tokens", "mass"),
    [
        ([0.5, 0.3, 0.2], {"top_k": 2}, [], 0),
        ([0.5, 0.2, 0.2, 0.1], {"top_k": 2}, [1, 2], 0.4 / 0.7),
        ([0.5, 0.3, 0.2], {"top_p": 0.8}, [2], 0.25),
        ([0.5, 0.3, 0.2], {"top_p": 0.7}, [], 0),
        ([0.5, 0.3, 0.2], {"min_p": 0.6}, [1], 0.6),
        ([0.4, 0.4, 0.2], {"temperature": 0}, [0, 1], 1),
    ],
)
def test_only_the_tokens_at_a_tie_are_in_doubt(p, cut, tokens, mass):
    found = doubt(np.log(p), Parameters(**cut), ORDER)
    assert np.flatnonzero(found.tokens).tolist() == tokens and found.mass == pytest.approx(mass)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16, torch.float64])
def test_a_dump_is_read_as_torch_wrote_it(dtype):
    logits = torch.tensor([[1.5, -0.3, -torch.inf], [0.1, 7, 2]], dtype=dtype)
    save_file({"more": torch.ones(3), "target_logits": logits}, "rows.safetensors")
    file = open_rows(Path("rows.safetensors").absolute())
    assert [file.logits("target", row).tolist() for row in (0, 1)] == logits.tolist()


@pytest.mark.parametrize(
    ("tensors", "case", "message"),
    [
        (None, {}, "isn't a safetensors file"),
        ({"p": [[1.0, 0]]}, {}, "must have one tensor named target_logits"),
        ({"target_logits": [[1.0, 0]], "draft_logits": [[1.0, 0, 2]]}, {}, "the same for the target and"),
        ({"target_logits": [[1.0, 0]]}, {}, "Record them with --draft"),
        ({"target_probs": [[2.0, 1]], "draft_logits": [[1.0, 0]]}, {}, "row 0 of target_probs isn't a"),
        (
            {"target_logits": [[torch.nan, 1]], "draft_logits": [[1.0, 0]]},
            {},
            "row 0 of target_logits has NaN",
        ),
        ({"target_logits": [[1.0, 1]], "draft_logits": [[1.0, 0]]}, {"top_k": 1}, "a tie in every row"),
        (
            {"target_logits": [[1.0, 0]], "draft_logits": [[1.0, 0]]},
            {"presence_penalty": 1},
            "Remove penalties",
        ),
    ],
)
def test_bad_rows_are_refused_before_anything_runs(audited, tensors, case, message):
    Path("rows.safetensors").write_text("p,q")
    if tensors:
        save_file({name: torch.tensor(rows) for name, rows in tensors.items()}, "rows.safetensors")
    with pytest.raises(InputError, match=message):
        audited(replay(case))


@pytest.mark.parametrize(
    ("name", "content", "code", "place"),
    [
        ("a.txt", b"\n", "input.empty", "a.txt"),
        ("a.txt", b"\xff", "input.encoding", "a.txt"),
        ("a.txt", "one".encode("utf-16-le"), "input.encoding", "a.txt"),
        ("a.txt", b'[\n {\n  "prompt": "one"}]', "input.format", "a.txt"),
        ("a.csv", b"prompt\none", "input.format", "a.csv"),
        ("a.jsonl", b'"a"\n{}', "input.format", "a.jsonl:2"),
        ("a.json", b'"a"\n"b"', "input.format", "line 2"),
        ("a.json", b'["a", 1]', "input.format", "item 2"),
    ],
)
def test_bad_prompts_are_refused_with_their_place(name, content, code, place):
    Path(name).write_bytes(content)
    with pytest.raises(InputError, match=place) as refusal:
        read_prompts(Path(name))
    assert refusal.value.code == code


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "\ufeffone\r\n\r\n[two]\r\n"),
        ("a.JSON", '[\n {"prompt": "one"},\n "[two]"\n]'),
        ("a.ndjson", '{"prompt": "one"}\n"[two]"'),
        ("a.jsonl.txt", '"one"\r"[two]"'),
    ],
)
def test_prompts_are_read_in_the_format_that_the_name_gives(name, content):
    Path(name).write_bytes(content.encode())
    assert list(read_prompts(Path(name)).values()) == ["one", "[two]"]


@pytest.mark.parametrize("read", [read_prompts, read_report])
def test_a_huge_file_is_refused_unread(read):
    with Path("huge.json").open("wb") as sparse:
        sparse.truncate(2**33)
    with pytest.raises(InputError) as refusal:
        read(Path("huge.json"))
    assert refusal.value.code == "input.too-large"
