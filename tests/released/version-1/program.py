"""Uses every name that the docs of version 1 call stable. Run it from a copy of this folder."""

import subprocess
import sys
import tempfile
from pathlib import Path

import torch

import draftaudit
from draftaudit import (
    AuditError,
    CaseResult,
    Finding,
    InputError,
    Report,
    read_report,
    run_case,
    run_suite,
)
from draftaudit.cases.fields import Part
from draftaudit.drafters.context import Cache
from draftaudit.drafters.dspark import Calibration, DSpark, DSparkConfig, schedule
from draftaudit.drafters.flashmap import DraftVocabulary, FlashMap, NoiseBank
from draftaudit.drafters.layers import TargetWeights
from draftaudit.errors import Unsupported
from draftaudit.rounds import (
    Drafts,
    Draw,
    Outcome,
    Proposal,
    Requests,
    Round,
    Sampling,
    Window,
    WindowPolicy,
)
from draftaudit.verifiers import standins
from draftaudit.verifiers.base import BaseAdapter
from draftaudit.verifiers.conformance import check_adapter
from draftaudit.verifiers.protocol import Generated, WholeEngine
from draftaudit.verifiers.shared import apply_sampling, left_alone, parameters_in_use
from draftaudit.verifiers.traits import Setup, Traits


class Thorough(BaseAdapter):
    """An adapter that makes every documented call on its source."""

    class Options(Part):
        reverse: bool = False

    markers = ("myengine/verify.py",)
    verified = ("myengine==1.4.0",)
    variants = {"reversed": {"reverse": True}}

    def __init__(self, source, options):
        super().__init__(source, options)
        assert source.has("myengine/verify.py") and "def verify" in source.read("myengine/verify.py")
        source.stand_in("myengine.config", DEBUG=False)
        source.excerpt("myengine.verify", "verify")
        source.follow(Thorough)
        self.function = source.require("myengine.verify", "verify", "p", "q", "drafts")

    def start(self, setup: Setup):
        if setup.method != "standard" or setup.ragged or setup.engine_noise or not setup.has_q:
            raise Unsupported("a fixed window of sampled drafts")
        if any(kind.temperature == 0 for kind in setup.mix):
            raise Unsupported("no greedy mode")
        self.setup = setup
        self.traits = Traits(keyed=False, applied_by=dict.fromkeys(parameters_in_use(setup), "draftaudit"))
        return self

    def verify(self, round: Round) -> Outcome:
        assert isinstance(round.requests, Requests) and isinstance(round.window, Window)
        assert isinstance(round.requests.sampling, Sampling) and round.requests.history().ndim == 2
        batch = standins.Given("batch", temperature=round.requests.sampling.temperature[:, None, None])
        offers = {
            "p": apply_sampling(round).softmax(-1),
            "q": (round.draft_logits / batch.temperature).softmax(-1),
            "drafts": round.draft_tokens.clone(),
            "unused": None,
        }
        with left_alone(self.setup, offers):
            tokens = standins.by_name(self.function, offers)()
        return Outcome(tokens, (tokens != -1).sum(1))


class Outside(BaseAdapter):
    """A whole engine, which samples a target of order 1."""

    takes = "nothing"

    def describe(self, case):
        return Traits(keyed=False)

    def generate(self, case, seeds):
        rows, noise = torch.tensor(case.target.rows), torch.Generator().manual_seed(seeds[0] % 2**32)
        assert case.mix[0].temperature == case.temperature[0] == 1 and not case.penalised
        tokens = [torch.full((len(seeds),), case.prompt.token)]
        for _ in range(case.length):
            tokens.append(torch.multinomial(rows[tokens[-1]], 1, generator=noise)[:, 0])
        return Generated(torch.stack(tokens[1:], 1), 2 * len(seeds), len(seeds), None)


class Flat(Proposal):
    """A plug-in proposal."""

    def __init__(self, case, target, slots):
        self.shape = case.window.max, case.vocabulary_size

    def propose(self, requests: Requests, draw: Draw, noise: torch.Generator) -> Drafts:
        logits = torch.zeros(len(requests.last), *self.shape)
        return Drafts(torch.stack([draw(row, step) for step, row in enumerate(logits.unbind(1))], 1), logits)


def command(*words):
    return subprocess.run(
        [sys.executable, "-m", "draftaudit", *map(str, words)], capture_output=True
    ).returncode


def audits(scratch):
    report = run_suite(
        "plug-ins.yaml",
        cases=["thorough", "outside"],
        trials=4000,
        seed=1,
        backend="native",
        workers=1,
        time_limit=600,
        out=scratch,
        resume=False,
    )
    assert isinstance(report, Report) and report.ok and report.exit_code == 0, report
    assert read_report(scratch / "report.json") == report
    case = run_case("suite.yaml", "control", trials=4000, seed=1, backend="native", workers=1)
    assert isinstance(case, CaseResult) and isinstance(case.checks["law"], Finding)
    assert (case.verdict, case.as_expected, case.checks["law"].status) == ("fail", True, "fail")
    try:
        run_suite("absent.yaml")
    except AuditError as error:
        assert isinstance(error, InputError)
    else:
        raise AssertionError("a missing suite was accepted")
    assert "plain, with q" in check_adapter({"adapter": "my_adapter:MyEngine", "path": "."})
    assert issubclass(Outside, WholeEngine) and hasattr(WindowPolicy, "cut") and draftaudit.__version__


def drafters(scratch):
    for kind in ("dspark", "flashmap"):
        assert command("fit", "plug-ins.yaml", "--case", kind, "--steps", 2, "--out", scratch / kind) == 0
    slots, last, lengths = torch.arange(2), torch.tensor([0, 1]), torch.tensor([3, 2])

    def prepared(model):
        config = model.config
        cache = Cache(model, slots=2, capacity=16)
        cache.commit(slots, torch.randn(2, 3, model.fc.in_features), lengths - 1)
        embedding, head = torch.randn(2, config.vocab_size, config.hidden_size)
        return cache, embedding, TargetWeights(embedding, head)

    model = DSpark.load(scratch / "dspark").to("cpu")
    cache, _, target = prepared(model)
    block = model.draft(cache.read(slots), last, target, lambda logits, step: logits.argmax(-1))
    assert block.tokens.shape == block.logits.shape[:2] == (2, 2)
    assert all(map(callable, (DSpark.score, DSparkConfig.parse, Calibration.fit))) and schedule.__doc__

    model = FlashMap.load(scratch / "flashmap").to("cpu")
    cache, embedding, target = prepared(model)
    vocabulary = DraftVocabulary.load(scratch / "flashmap", 2, model.config.vocab_size, "cpu")
    banked = NoiseBank(embedding, model.config.grid(2)).draw((2, model.config.block_size))
    for state in (model.start(requests=2, target=target, jumps=2), banked):
        logits = vocabulary.spread(model.draft(cache.read(slots), last, target, state, vocabulary))
        assert (len(logits), logits.shape[-1]) == (2, 3)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        audits(Path(folder))
        drafters(Path(folder))
        assert command("validate", "suite.yaml") == 0
        assert command("compare", "finished", "finished/report.json") == 0
        assert command("absent.yaml", "--out", folder) == 2
