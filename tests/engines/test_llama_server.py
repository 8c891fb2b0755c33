"""Audits a real llama-server, started on loopback with the command that `export` prints."""

import contextlib
import io
import shlex

import pytest

from draftaudit.cli import main
from draftaudit.verifiers.conformance import check_adapter
from tests.llama import llama_server

pytestmark = [pytest.mark.slow, pytest.mark.network]

STICKY = """
  target: {rows: [[0.5, 0.3, 0.2], [0.2, 0.5, 0.3], [0.3, 0.2, 0.5]]}
  proposal: {kind: fixed, next: [0, 2, 2]}
"""
CYCLE = """
  target: {rows: [[0, 1, 0], [0, 0, 1], [1, 0, 0]]}
  proposal: {kind: fixed, next: [1, 2, 1]}
"""


def suite(toy, url, keys="", body="{}"):
    return f"""
version: 1
defaults:
  verifier: {{adapter: openai-server, options: {{url: "{url}", body: {body}}}}}
  window: 2
  length: 2
  prompt: {{position: 1}}
  {toy}
cases:
  - {{name: served, {keys}}}
"""


@contextlib.contextmanager
def serving(toy, folder):
    (folder / "suite.yaml").write_text(suite(toy, "http://127.0.0.1"))
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        assert main(["export", str(folder / "suite.yaml"), "--out", str(folder), "--format", "gguf"]) == 0
    (command,) = (line for line in printed.getvalue().splitlines() if "llama-server" in line)
    with llama_server(shlex.split(command), folder) as url:
        yield url


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    with serving(STICKY, tmp_path_factory.mktemp("llama")) as url:
        yield url


def test_it_passes(audited, url):
    (case,) = audited(
        suite(STICKY, url, "trials: 1024, tolerance: 0.15, temperature: 0.7, min_p: 0.35")
    ).cases
    assert (case.verdict, case.trials) == ("pass", 1024)


def test_a_server_that_truncates_unasked_fails(audited, url):
    (case,) = audited(suite(STICKY, url, "trials: 256", body="{top_k: 2}")).cases
    assert case.checks["law"].status == "fail"


def test_its_placeholders_for_logprobs_fail(audited, url):
    (case,) = audited(suite(STICKY, url, "trials: 128, logprobs: raw, top_logprobs: 2")).cases
    assert case.checks["logprobs"].code == "logprobs.value"


def test_the_export_of_another_case_is_an_error_and_no_fault(audited, url):
    (case,) = audited(suite(CYCLE, url, "trials: 256")).cases
    assert case.verdict == "error"
    assert "serves another target" in case.model_dump_json()


def test_the_adapter_conforms(tmp_path):
    with serving(CYCLE, tmp_path) as url:
        assert check_adapter({"adapter": "openai-server", "options": {"url": url}}) == ["whole engine"]
