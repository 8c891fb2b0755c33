"""The common part of the engine-loop adapters, with no engine."""

import base64
import functools
import hashlib
import os
import pickle
import signal
import sys
import zipfile
from contextlib import nullcontext
from types import SimpleNamespace

import pytest
import torch

from draftaudit.cases.consistency import check_case
from draftaudit.cases.load import load_suite
from draftaudit.cases.parsing.mistakes import Mistake
from draftaudit.drivers.chunks import Chunk
from draftaudit.drivers.loaded_case import LoadedCase
from draftaudit.drivers.replies import ReplyReader
from draftaudit.drivers.workloads import workload_of
from draftaudit.errors import AuditError, SourceError
from draftaudit.execution import workers
from draftaudit.loop import blanks, confinement, toy
from draftaudit.loop.messages import BootSettings, Question, Reply
from draftaudit.loop.processes import EngineHost
from draftaudit.plan.suites import battery
from draftaudit.sources import unpacking, whole_engine
from draftaudit.sources.source import Origin, Source
from draftaudit.sources.trees import Folder, Release
from draftaudit.sources.unpacking import EngineCode
from draftaudit.verifiers import loading


@pytest.fixture
def reader(make_case):
    def make(**keys):
        case = make_case(**keys)
        return ReplyReader(LoadedCase(case, loading.load(case.verifier), None, device="cpu"))

    return make


THOUGHT = {"thinking_markers": [[0], [2]], "thinking_budget": 1}


def spelt(*tokens):
    return "".join(map(toy.letter, tokens))


@pytest.mark.parametrize(
    ("keys", "reply", "breaches", "events"),
    [
        ({}, Reply([0, 1, 2, 0], [1, 3]), [], []),
        ({}, Reply([0, 1, 2, 0], [1, 4]), [], ["length-in-round"]),
        ({}, Reply([0, 1, 2, 0, 1], [1, 4]), ["contract.past-length"], ["length-in-round"]),
        ({}, Reply([0, 1, 2], [1, 2]), ["contract.ends-early"], []),
        ({}, Reply([0, 31, 2, 0], [1, 3]), ["contract.wrong-context"], []),
        ({"stop_tokens": [2]}, Reply([0, 2], [1, 3]), [], ["stop-in-round"]),
        ({"stop_tokens": [2]}, Reply([0, 2, 1], [1, 2]), ["contract.past-stop"], ["stop-in-round"]),
        ({"stop_tokens": [2], "min_tokens": 2}, Reply([0, 1, 2], [1, 2]), [], ["min-tokens-in-round"]),
        (THOUGHT, Reply([1, 2, 1, 1], [2, 2], prompt=[0]), [], ["budget-in-round"]),
        (THOUGHT, Reply([1, 2, 1, 1], [1, 3], prompt=[0]), [], []),
        ({"engine": {"stop_strings": [[1, 2]]}}, Reply([0, 1, 2], [1, 2], spelt(0)), [], []),
        (
            {"engine": {"stop_strings": [[2], [1]]}},
            Reply([0, 1, 2], [1, 2], spelt(0, 1)),
            ["contract.past-stop-string", "contract.wrong-text"],
            ["stop-string-in-round"],
        ),
    ],
)
def test_a_reply_must_end_where_it_should(reader, keys, reply, breaches, events):
    reading = reader(**keys)
    assert reading.tokens([reply], seed=0).shape == (1, 4)
    found = reading.breach(0)
    assert ([found.code, *dict(found.facts).values()] if found else []) == breaches
    assert list(+reading.events) == events


def test_a_trial_that_met_a_stop_string_goes_on_by_the_law(reader):
    replies = [Reply([0, 1], [1, 1])] * 20_000
    tokens = reader(engine={"stop_strings": [[1]]}).tokens(replies, seed=0)
    assert (torch.bincount(tokens[:, 2]) / 20_000).tolist() == pytest.approx([0.2, 0.5, 0.3], abs=0.015)


def test_greedy_replies_are_compared_with_the_plain_ones(reader):
    reading, one, other = reader(temperature=[1, 0]), Reply([0], [1]), Reply([1], [1])
    reading.compare_greedy([one, one], [other, one])
    assert not reading.breach(0)
    reading.compare_greedy([one, one], [one, other])
    assert reading.breach(0).code == "contract.differs-from-plain"


def test_each_trial_is_asked_for_once_with_its_own_kind(make_case):
    case = make_case(temperature=[1, 0.5], engine={"n": 3, "events": "abort"})
    workload, trials = workload_of(case, Chunk(0, 0, 22, 22, seed=1), True, None)
    asked = [request for request in workload.requests if not request.abort_after]
    assert sorted(trials) == list(range(24)) and len(workload.requests) > len(asked)
    temperatures = [request.parameters.temperature for request in asked for _ in range(3)]
    assert temperatures == [(1, 0.5)[trial % 2] for trial in trials]


def test_a_toy_notices_a_block_of_another_request_and_a_wrong_position(make_case):
    workload, _ = workload_of(make_case(prompt={"token": 1}), Chunk(0, 0, 200, 200, seed=1), True, None)
    tokens = torch.tensor([request.prompt for request in workload.requests])
    positions = torch.arange(1, 39).expand(200, -1)

    def read(tokens, positions):
        return toy.read_context(tokens, positions, torch.arange(200), torch.full((200,), 37), 32)

    assert read(tokens, positions).unique(dim=0).tolist() == [[1, 1, 1, 1, 0]]
    assert read(torch.cat([tokens.roll(1, 0)[:, :16], tokens[:, 16:]], 1), positions)[:, -1].sum() > 170
    assert workload.toy.target_logits(read(tokens, positions + 1).float(), 32).argmax(1).unique() == 31


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"engine": {"stop_strings": [[3]]}}, "no token 3"),
        ({"engine": {"n": 2}, "seeds": {"step": 1}}, "neighbouring seeds"),
    ],
)
def test_a_case_with_no_one_law_is_refused(make_case, keys, words):
    with pytest.raises(Mistake, match=words):
        check_case(make_case(**keys))


def test_the_guard_allows_only_loopback_and_the_process_itself():
    """The hook is only asked: nothing is opened or sent."""
    confinement.vet("socket.connect", (None, ("127.0.0.1", 1)))
    confinement.vet("socket.bind", (None, "a-file"))
    confinement.vet("os.kill", (os.getpid(), signal.SIGTERM))
    for event, arguments in [
        ("socket.connect", (None, ("engine.invalid", 1))),
        ("socket.bind", (None, ("", 0))),
        ("socket.getaddrinfo", ("engine.invalid", 1)),
        ("os.kill", (2**31, signal.SIGQUIT)),
    ]:
        with pytest.raises(PermissionError):
            confinement.vet(event, arguments)


def test_a_blank_module_raises_once_the_engine_has_booted(monkeypatch):
    monkeypatch.setattr(sys, "meta_path", list(sys.meta_path))
    monkeypatch.setattr(blanks, "_sealed", False)
    blanks.leave_blank("left_blank")
    from left_blank.deep import decorator

    del sys.modules["left_blank"], sys.modules["left_blank.deep"]  # later tests share this process
    assert decorator(spelt) is spelt
    blanks.seal()
    with pytest.raises(SourceError, match=r"calls left_blank\.deep\.decorator"):
        decorator(spelt)


def test_files_are_checked_and_patched_and_the_folder_is_left_alone(tmp_path, monkeypatch):
    for name in ("path", "path_hooks"):
        monkeypatch.setattr(sys, name, list(getattr(sys, name)))
    for name in ("tiny_patched", "tiny_damaged"):
        (tmp_path / f"{name}.py").write_text("x = 1")
    digests = {"tiny_patched.py": hashlib.sha256(b"x = 1").hexdigest(), "tiny_damaged.py": "0" * 64}
    whole_engine.make_importable(EngineCode(tmp_path, digests, {"tiny_patched.py": b"x = 2"}))
    assert __import__("tiny_patched").x == 2
    with pytest.raises(SourceError, match="differs from its wheel"):
        __import__("tiny_damaged")
    assert len(list(tmp_path.iterdir())) == 2


def test_damaged_bytecode_is_compiled_again(tmp_path, monkeypatch):
    monkeypatch.setenv("DRAFTAUDIT_CACHE", str(tmp_path))
    whole_engine._compiled("engine.py", b"name = 'sound'")
    (entry,) = (tmp_path / "bytecode").iterdir()
    entry.write_bytes(entry.read_bytes().replace(b"sound", b"wrong"))
    assert "sound" in whole_engine._compiled("engine.py", b"name = 'sound'").co_consts


def test_a_wheel_that_differs_from_its_pin_is_refused(tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "vllm-0.35.0-py3-none-any.whl", "w") as wheel:
        wheel.writestr("vllm-0.35.0.dist-info/RECORD", "vllm/__init__.py,sha256=AAAA,0\n")
    for name, value in {"DRAFTAUDIT_CACHE": tmp_path / "cache", "PIP_FIND_LINKS": tmp_path}.items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    with pytest.raises(SourceError, match="differs from its pin"):
        unpacking.unpack_release(Release("vllm", "0.35.0"))


def test_a_file_that_no_pin_lists_is_checked_against_the_pinned_record(tmp_path):
    digest = base64.urlsafe_b64encode(hashlib.sha256(b"x = 1").digest()).decode().rstrip("=")
    record = f"tiny/sound.py,sha256={digest},5\ntiny/swapped.py,sha256={digest},5\n".encode()
    files = {"tiny-1.dist-info/RECORD": record, "tiny/sound.py": b"x = 1", "tiny/swapped.py": b"x = 2"}
    for path, content in files.items():
        (tmp_path / path).parent.mkdir(exist_ok=True)
        (tmp_path / path).write_bytes(content)
    pin = {"tiny-1.dist-info/RECORD": hashlib.sha256(record).hexdigest()}
    source = Source(Origin(Folder(tmp_path), "tiny 1"), [pin])
    assert (source.read("tiny/sound.py"), source.notes) == ("x = 1", [])
    with pytest.raises(SourceError, match="differs from its pin"):
        source.read("tiny/swapped.py")


MOCK_ENGINE = """
import os
from types import SimpleNamespace

def load():
    pass

def boot(settings, folder):
    if settings.speculator == "dies once" and not os.path.exists(marker := __file__ + ".died"):
        open(marker, "w").close()
        os._exit(1)
    return SimpleNamespace(answer=lambda question: os.getppid())
"""


@pytest.mark.slow
def test_a_host_that_is_killed_or_a_boot_that_dies_is_started_again(tmp_path):
    (tmp_path / "mock_engine.py").write_text(MOCK_ENGINE)
    host = EngineHost("mock_engine", EngineCode(tmp_path, {}, {}), {}, "MOCK_")

    def ask(speculator):
        unused = dict.fromkeys(BootSettings._fields, ())
        return host.ask(BootSettings(**unused | {"speculator": speculator}), Question(()))

    try:
        first = ask("first")
        os.kill(first, signal.SIGKILL)
        os.waitid(os.P_PID, first, os.WEXITED | os.WNOWAIT)
        assert ask("second") != first
        with pytest.raises(AuditError) as caught:
            ask("dies once")
        assert caught.value.code == "loop.died"
        assert ask("dies once") > 0
    finally:
        host.stop()


def test_no_planted_fault_has_a_case_written_for_it():
    def essence(case):
        return case.model_dump(
            exclude={"name", "verifier", "expect", "trials", "tolerance", "optional", "quick"}
        )

    batteries = functools.cache(lambda verifier: list(map(essence, battery([verifier], False).cases)))
    for control in load_suite("builtin:engine-loop-controls").cases:
        assert essence(control) in batteries(control.verifier.model_copy(update={"patches": ()})), (
            control.name
        )


@pytest.mark.parametrize(("after_the_boot", "answered"), [(5, True), (7, False)])
def test_a_boot_does_not_count_against_the_time_limit(monkeypatch, after_the_boot, answered):
    """A scripted worker, on a clock of its own: each message comes so many seconds after the last."""
    script, now = [(4, True), (500, False), (after_the_boot, "answer")], [0]

    def poll(limit):
        now[0] += script[0][0]
        return script[0][0] <= limit

    monkeypatch.setattr(workers, "time", SimpleNamespace(monotonic=lambda: now[0]))
    worker = SimpleNamespace(poll=poll, recv_bytes=lambda: pickle.dumps(script.pop(0)[1]))
    with nullcontext() if answered else pytest.raises(TimeoutError):
        assert workers._receive(worker, 10) == "answer"
