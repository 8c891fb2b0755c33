"""What `live` says of made-up servers, each with a known fault or with none."""

import html
import json
import re
import shlex

import pytest
import requests

from draftaudit.cli import main
from draftaudit.real import live_sampling
from tests.real.made_up_server import TARGET

QUICK = ("--tolerance", "0.2")


def codes(report):
    """Return the code of each finding that didn't pass."""
    findings = (finding for case in report.cases for finding in case.checks.values())
    return {finding.code for finding in findings if finding.status in ("fail", "inconclusive")}


def outputs(folder):
    return {file.name: file.read_text(errors="replace") for file in folder.rglob("*") if file.is_file()}


@pytest.mark.parametrize("dialect", ["vllm", "sglang", "llama", "plain"])
def test_a_healthy_pair_passes_although_near_ties_flip(serve, live, dialect):
    on, off = (serve(dialect=dialect, noise=0.04, speculates=speculates) for speculates in (True, False))
    report = live(on, off, "--tolerance", "0.35", request={"temperature": 0.8, "top_k": 10, "max_tokens": 12})
    assert (report.exit_code, codes(report)) == (0, set())
    greedy = report.cases[0].checks["greedy"].greedy
    assert greedy.differing and greedy.largest_gap < greedy.band < 1 and 0 < greedy.hidden < 0.5
    assert greedy.batch == (None if dialect == "plain" else 4)
    bodies = [body.get("sampling_params", body) for _, body, _ in on.seen if body]
    seeds = [body.get("seed", body.get("sampling_seed", -1)) for body in bodies if body.get("top_k") == 10]
    assert seeds.count(-1) == len(seeds) / 2 == len(set(seeds)) - 1


@pytest.mark.parametrize("dialect", ["vllm", "sglang", "llama", "plain"])
def test_accepting_wrong_drafts_fails_at_the_first_wrong_token(serve, live, dialect):
    on = serve(dialect=dialect, fault="accepts wrong drafts")
    report = live(on, serve(dialect=dialect, speculates=False), "--case", "greedy")
    finding = report.cases[0].checks["greedy"]
    assert (report.exit_code, finding.code, finding.facts["replays"]) == (1, "greedy.corrupt-token", 1)
    assert finding.facts["token"] > 1


def test_the_replay_gives_the_corrupt_token_and_only_the_page_has_the_text(serve, live, tmp_path, capsys):
    report = live(
        serve(fault="accepts wrong drafts"), serve(speculates=False), *QUICK, request={"prompt": "zebra"}
    )
    files = outputs(tmp_path / "out") | {"terminal": str(capsys.readouterr())}
    assert [name for name, content in files.items() if "zebra" in content] == ["report.html"]

    _, url, *_, body = shlex.split(html.unescape(re.search(r">(curl .*)</pre>", files["report.html"])[1]))
    assert not any(
        str(json.loads(body)["prompt"])[1:-1] in files[name] for name in files.keys() - {"report.html"}
    )
    with requests.Session() as session:
        session.trust_env = False
        text = json.loads(body)["prompt"] + session.post(url, data=body).json()["choices"][0]["token_ids"]
    start = len(json.loads(body)["prompt"])
    wrong = [n for n in range(start, len(text)) if text[n] != TARGET[text[n - 1], text[n - 2]].argmax()]
    assert wrong[0] - start + 1 == report.cases[0].checks["greedy"].facts["token"]


def test_a_wrong_residual_shows_only_in_sampled_text(serve, live):
    on, off = serve(fault="resamples p"), serve(speculates=False)
    report = live(on, off, "--case", "sampled", "--tolerance", "0.04", request={"temperature": 1})
    assert (report.exit_code, codes(report)) == (1, {"sampled.drift"})


@pytest.mark.parametrize(
    ("fault", "expected"),
    [
        ("past limit", {"max-tokens.differs", "stream.differs", "ending.late"}),
        ("past stop string", {"stop-strings.differs", "stream.differs"}),
        ("past stop token", {"stop-tokens.differs"}),
        ("past end", {"ending.late"}),
        ("stream loses the end", {"stream.differs"}),
        ("placeholders", {"logprobs.placeholder"}),
        ("shifted logprobs", {"logprobs.value"}),
        ("one seed", {"unseeded.same"}),
        ("crowd", {"crowd.corrupt-token"}),
        ("tag in the answer", {"reasoning.tag"}),
        ("answer in the reasoning", {"reasoning.moved"}),
        ("clipped answer", {"reasoning.clipped"}),
        ("", set()),
    ],
)
def test_each_fault_that_a_client_sees_has_its_own_code(serve, live, fault, expected):
    report = live(serve(fault=fault, thinks=True), serve(speculates=False, thinks=True), "--case", "client")
    assert (report.exit_code, codes(report)) == (int(bool(fault)), expected)


def test_a_quirk_that_both_servers_have_is_no_fault_of_speculation(serve, live):
    on, off = (
        serve(fault="tag in the answer", thinks=True, speculates=speculates) for speculates in (True, False)
    )
    assert live(on, off, "--case", "client").exit_code != 1


def test_one_server_is_enough_to_find_a_fault_or_to_pass(serve, live):
    assert "greedy.corrupt-token" in codes(
        live(serve(fault="accepts wrong drafts"), None, "--case", "greedy")
    )
    report = live(serve(noise=0.04), None, *QUICK)
    assert report.exit_code == 0 and ("check", "substituted") in {
        (one.kind, one.cause) for one in report.omissions
    }


def test_no_proof_of_speculation_is_no_pass(serve, live):
    report = live(serve(speculates=False), serve(speculates=False), "--case", "greedy")
    assert (report.exit_code, codes(report)) == (3, {"speculation.unproven"})


def test_a_field_that_cannot_be_applied_is_no_pass(serve, live):
    report = live(
        serve(), serve(speculates=False), "--case", "sampled", *QUICK, request={"presence_penalty": 1}
    )
    assert (report.exit_code, codes(report), report.omissions[0].cause) == (3, set(), "failed")


def test_a_reference_that_speculates_is_refused(serve, tmp_path):
    assert (
        main(["live", serve().url, "--without", serve().url, "--max-tokens", "8", "--out", str(tmp_path)])
        == 2
    )


def test_a_key_goes_only_to_its_server_and_an_error_repeats_neither_it_nor_a_prompt(
    serve, live, tmp_path, monkeypatch, capsys
):
    monkeypatch.setenv("MADE_UP_KEY", "sesame")
    on, off = serve(key="sesame", fault="echoes an error"), serve(speculates=False)
    report = live(on, off, "--api-key-variable", "MADE_UP_KEY")
    assert (report.exit_code, report.cases[0].error_facts) == (3, {"status": 400})
    assert {key for *_, key in off.seen} == {None}
    assert main(["live", on.url, "--api-key-variable", "sk-sesame", "--out", str(tmp_path / "other")]) == 2
    monkeypatch.setenv("MADE_UP_KEY", "not-sesame")
    assert main(["live", on.url, "--api-key-variable", "MADE_UP_KEY", "--out", str(tmp_path / "other")]) == 2
    with pytest.raises(SystemExit):
        main(["live", on.url.replace("//", "//me:sesame@"), "--out", str(tmp_path / "other")])
    files = outputs(tmp_path / "out") | {"terminal": str(capsys.readouterr())}
    assert not any("sesame" in content for content in files.values())
    assert [name for name, content in files.items() if "zebra" in content] == ["report.html"]


def test_an_interrupted_run_goes_on_from_its_tokens(serve, live, tmp_path, monkeypatch):
    on, off, knows = serve(), serve(speculates=False), live_sampling.Sampler._knows
    flags = ("--case", "sampled", "--tolerance", "0.15")

    def interrupted(self, state):
        if state.test.read >= 8:
            raise KeyboardInterrupt
        return knows(self, state)

    with monkeypatch.context() as patch, pytest.raises(Exception, match=r"report\.json"):
        patch.setattr(live_sampling.Sampler, "_knows", interrupted)
        live(on, off, *flags, request={"top_k": 9})
    report = live(on, off, *flags, "--resume", request={"top_k": 9})
    asked = [sum(bool(body) and body.get("top_k") == 9 for _, body, _ in server.seen) for server in (on, off)]
    assert report.exit_code == 0 and asked == [report.cases[-1].trials, 32] and asked[0] > 8
