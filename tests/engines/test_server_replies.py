"""What becomes of each kind of reply, from a made-up server on loopback."""

import json
import math
import random
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from draftaudit.cases.parts import VerifierSpec
from draftaudit.errors import AuditError, InputError
from draftaudit.verifiers import loading
from tests.suites import suite

DRAFTED = {"timings": {"draft_n": 3, "draft_n_accepted": 1}}


def completion(text, **more):
    return 200, json.dumps({"choices": [{"text": text}]} | more)


def fair(body):
    """Independent tosses of a coin, as the letters a and b."""
    return "".join(random.Random(body["seed"]).choices("ab", k=body["max_tokens"]))


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        pages = {"/v1/models": json.dumps({"data": [{"id": name} for name in self.server.models]})}
        page = (pages | {"/metrics": self.server.metrics()}).get(self.path)
        self.answer(200 if page else 404, page or "")

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.seen.append((body, self.headers))
        if reply := self.server.reply(body):
            self.answer(*reply)

    def answer(self, status, text):
        self.send_response(status)
        self.send_header("Location", "/v1/models")
        self.send_header("Retry-After", "0")
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.models, server.seen, server.metrics = ["toy"], [], lambda: ""
        server.reply = lambda body: completion(fair(body), **DRAFTED)
        server.ending = threading.Event()
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.ending.set()
        server.shutdown()


def adapter(url, **options):
    return loading.load(VerifierSpec(adapter="openai-server", options={"url": url, **options})).adapter


def audit_of(server, audited, keys=""):
    (case,) = audited(f"""
        version: 1
        cases:
          - name: served
            verifier: {{adapter: openai-server, options: {{url: "{server.url}"}}}}
            target: {{rows: [[0.5, 0.5], [0.5, 0.5]]}}
            proposal: {{kind: fixed, next: [0, 0]}}
            window: 2
            length: 1
            trials: 256
            tolerance: 0.3
            {keys}
    """).cases
    return case


def test_the_same_tokens_pass_with_proof_of_drafts_and_are_inconclusive_without(server, audited):
    case = audit_of(server, audited)
    assert (case.verdict, case.mode) == ("pass", "verification as set on the server")
    server.reply = lambda body: completion(fair(body))
    case = audit_of(server, audited)
    assert case.verdict == "inconclusive"
    assert "draft" in case.checks["law"].reason


@pytest.mark.parametrize(
    ("own", "other", "code"),
    [
        (math.log(0.5), math.log(0.5), None),
        (0, math.log(0.5), "logprobs.value"),
        (math.log(0.5), -1, "logprobs.list"),
    ],
)
def test_logprobs_are_checked(server, audited, own, other, code):
    def reply(body):
        text = fair(body)
        lists = [{"a": other, "b": math.log(0.5)} for _ in text]
        logprobs = {"tokens": list(text), "token_logprobs": [own] * len(text), "top_logprobs": lists}
        return 200, json.dumps({"choices": [{"text": text, "logprobs": logprobs}]} | DRAFTED)

    server.reply = reply
    finding = audit_of(server, audited, "logprobs: raw\n            top_logprobs: 2").checks["logprobs"]
    assert (finding.status, finding.code) == ("fail" if code else "pass", code)


@pytest.mark.parametrize("status", [429, 503])
def test_a_busy_server_is_asked_again_but_not_for_ever(server, make_case, status):
    server.reply = lambda body: (status, "") if len(server.seen) < 4 else completion("cabbac")
    assert adapter(server.url).generate(make_case(), [1]).tokens.tolist() == [[2, 0, 1, 1]]
    server.seen.clear()
    server.reply = lambda body: (status, "")
    with pytest.raises(AuditError) as raised:
        adapter(server.url).generate(make_case(), [1])
    assert (raised.value.facts, len(server.seen)) == ({"status": status}, 7)


def test_one_dropped_connection_is_no_error(server, make_case):
    server.reply = lambda body: completion("cabbac") if len(server.seen) > 1 else None
    assert adapter(server.url).generate(make_case(), [1]).tokens.tolist() == [[2, 0, 1, 1]]


def test_one_short_reply_ends_the_case_as_an_error(server, audited):
    server.reply = lambda body: completion(
        "a" if len(server.seen) in range(50, 55) else fair(body), **DRAFTED
    )
    case = audit_of(server, audited)
    assert (case.verdict, case.trials) == ("error", 0)


@pytest.mark.parametrize(
    ("reply", "complaint"),
    [
        ((500, '{"error": "out of memory"}'), "status 500: .*out of memory"),
        ((307, ""), "status 307"),
        ((200, "<html>"), "isn't JSON"),
        ((200, '{"error": {"message": "busy"}}'), "no completion: .*busy"),
        ((200, "[1]"), "no completion"),
        (completion(None), "no completion"),
        (completion("abca"), "gave 4 tokens where 6 were asked for"),
        (completion("abcabcabc"), "gave 9 tokens"),
        (completion("abcabz"), "knows only the letters abc"),
        (completion("\x1b[2J" + "x" * 10_000), r"wrote '\\x1b\[2Jx{196}\.\.\.'"),
        (None, "hung up"),
    ],
)
def test_a_bad_reply_is_an_error(server, make_case, reply, complaint):
    server.reply = lambda body: reply
    with pytest.raises(AuditError, match=complaint):
        adapter(server.url).generate(make_case(), list(range(100)))
    assert len(server.seen) < 100


def test_a_late_reply_is_an_error(server, make_case):
    server.reply = lambda body: server.ending.wait() and None
    with pytest.raises(AuditError, match=r"no answer within 0\.2 seconds"):
        adapter(server.url, timeout=0.2).generate(make_case(), [1])


def test_no_server_is_an_error(make_case):
    with socket.socket() as held, pytest.raises(AuditError, match="can't be reached"):
        held.bind(("127.0.0.1", 0))
        adapter(f"http://127.0.0.1:{held.getsockname()[1]}").describe(make_case())


@pytest.mark.parametrize(
    "proof",
    [
        DRAFTED,
        {"metrics": {"speculative_decoding": {"num_draft_tokens": 3, "num_accepted_draft_tokens": 1}}},
        {"sglext": {"spec_tokens_details": {"spec_num_proposed_drafts": 3, "spec_num_correct_drafts": 1}}},
    ],
)
def test_drafts_are_read_from_replies(server, make_case, proof):
    server.reply = lambda body: completion("cabbac", **proof)
    tokens, drafted, accepted, *_ = adapter(server.url).generate(make_case(), [1, 2])
    assert (tokens.tolist(), drafted, accepted) == ([[2, 0, 1, 1]] * 2, 6, 2)


@pytest.mark.parametrize(
    ("drafts", "requests", "tokens", "proven"),
    [(3, 1, 6, (12, 6)), (0, 1, 6, (0, 0)), (3, 2, 6, (0, 0)), (3, 1, 7, (0, 0)), (3, 0, 6, (0, 0))],
    ids=[
        "alone",
        "no drafts",
        "another's requests",
        "another's unfinished request",
        "requests aren't counted",
    ],
)
def test_counters_prove_only_what_they_gain_by_our_requests(
    server, make_case, drafts, requests, tokens, proven
):
    gains = {
        "spec_decode_num_draft_tokens": 2 * drafts,
        "spec_decode_num_accepted_tokens": drafts,
        "request_success": requests,
        "generation_tokens": tokens,
    }
    server.reply = lambda body: completion(fair(body))
    server.metrics = lambda: "".join(
        f'# TYPE vllm:{name}_total counter\nvllm:{name}_total{{engine="0"}} {1e3 + gain * len(server.seen)}\n'
        for name, gain in gains.items()
    )
    assert adapter(server.url).generate(make_case(), [1, 2])[1:3] == proven


def test_each_trial_has_its_own_seed_and_parameters(server, make_case):
    engine = adapter(f"{server.url}/v1/completions", concurrency=1, body={"samplers": None, "extra": 1})
    engine.generate(make_case(temperature=[0.5, 0], top_k=[2, 0]), [-1, -(2**63), 7])
    bodies = [body for body, _ in server.seen]
    asked = [(body["seed"], body["temperature"], body["top_k"]) for body in bodies]
    assert asked == [(2**31 - 1, 0.5, 2), (0, 0, -1), (7, 0.5, 2)]
    assert (bodies[0]["prompt"], bodies[0]["model"], bodies[0]["extra"]) == ([0] * 38, "toy", 1)
    assert "samplers" not in bodies[0]


def test_one_of_several_models_must_be_named(server, make_case):
    server.models = ["one", "other"]
    with pytest.raises(AuditError, match="Name the target with the option `model`"):
        adapter(server.url).describe(make_case())
    adapter(server.url, model="other").generate(make_case(), [1])
    assert server.seen[0][0]["model"] == "other"


def test_the_key_is_sent_and_never_shown(server, make_case, monkeypatch):
    engine = adapter(server.url, api_key_variable="MADE_UP_KEY")
    with pytest.raises(AuditError, match="MADE_UP_KEY, which is unset"):
        engine.describe(make_case())
    monkeypatch.setenv("MADE_UP_KEY", "sesame")
    server.reply = lambda body: (401, "sesame is wrong")
    with pytest.raises(AuditError, match="'KEY is wrong'"):
        engine.generate(make_case(), [1])
    assert server.seen[0][1]["Authorization"] == "Bearer sesame"


def test_penalties_are_refused(server, audited):
    verifier = {"adapter": "openai-server", "options": {"url": server.url}}
    (case,) = audited(suite(verifier=verifier, presence_penalty=1)).cases
    assert case.error.endswith("has no presence_penalty") and not server.seen


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({}, "url"),
        ({"url": "127.0.0.1"}, "whole address"),
        ({"url": "http://127.0.0.1:port"}, "url"),
        ({"url": "http://me:secret@127.0.0.1"}, "no password"),
        ({"url": "http://127.0.0.1", "body": {"seed": 1}}, "sets seed itself"),
        ({"url": "http://127.0.0.1", "timeout": 0}, "timeout"),
    ],
)
def test_bad_options_are_refused_before_any_request(options, complaint):
    with pytest.raises(InputError, match=complaint):
        loading.validate(VerifierSpec(adapter="openai-server", options=options))
