import sys
import types
from dataclasses import replace
from pathlib import Path

import pytest
import torch

from draftaudit.engines.reference import Reference
from draftaudit.errors import Unsupported
from draftaudit.rounds import Outcome
from draftaudit.verifiers.conformance import check_adapter
from draftaudit.verifiers.loading import adapter_class, adapter_names, driver_of

ROOT = Path(__file__).parents[2]
SOURCES = {
    "function": {"path": ROOT / "examples/my_kernel.py"},
    "vllm-plugin": {"package": "vllm==0.23.0", "plugin": str(ROOT / "tests/verifiers/vllm_idle")},
}


# tests/engines starts a server for the adapter that needs one.
@pytest.mark.parametrize(
    "name", [name for name in adapter_names() if name != "openai-server" and driver_of(name).name != "loop"]
)
@pytest.mark.slow
@pytest.mark.network
def test_every_adapter_conforms(name):
    adapter = adapter_class(name)
    release = {"package": adapter.verified[-1]} if adapter.verified and adapter.takes == "tree" else {}
    assert check_adapter({"adapter": name, **SOURCES.get(name, release)}, "native")


def reversed_answer(inner, round):
    return Outcome(*(part.flip(0) for part in inner.verify(round)))


def narrow_answer(inner, round):
    return Outcome(*(part.int() for part in inner.verify(round)))


def scribbling(inner, round):
    outcome = inner.verify(round)
    round.target_logits.zero_()
    return outcome


def seeded_by_place(inner, round):
    seeds = torch.arange(len(round.requests.seed))
    return inner.verify(round._replace(requests=round.requests._replace(seed=seeds)))


def refusing(inner, round):
    raise Unsupported("no")


@pytest.mark.parametrize(
    ("verify", "complaint"),
    [
        (reversed_answer, "plain, with q: it returned .* where only .* is possible"),
        (narrow_answer, "isn't int64"),
        (scribbling, "changed a tensor of the round"),
        (seeded_by_place, "depend on the rest of the batch"),
        (refusing, "supports no mode"),
    ],
)
def test_a_faulty_plugin_does_not_conform(monkeypatch, verify, complaint):
    class Faulty(Reference):
        def start(self, setup):
            inner = super().start(replace(setup, careful=False))
            return types.SimpleNamespace(
                traits=inner.traits, draft=inner.draft, verify=lambda round: verify(inner, round)
            )

    monkeypatch.setitem(sys.modules, "faulty", types.SimpleNamespace(Faulty=Faulty, __name__="faulty"))
    with pytest.raises(AssertionError, match=complaint):
        check_adapter({"adapter": "faulty:Faulty"}, "native")


ENGINE = """
import torch

def verify(p, q, drafts):
    at = lambda table: table[:, : drafts.shape[1]].gather(2, drafts[..., None])[..., 0]
    accepted = (torch.rand(drafts.shape) * at(q) < at(p)).cumprod(1).sum(1, keepdim=True)
    residual = (p - torch.nn.functional.pad(q, (0, 0, 0, 1))).clamp(min=0)
    last = residual[torch.arange(len(p)), accepted[:, 0]].multinomial(1)
    tokens = torch.nn.functional.pad(drafts, (0, 1)).scatter(1, accepted, last)
    return tokens.masked_fill(torch.arange(p.shape[1]) > accepted, -1)
"""


def test_the_adapter_in_the_docs_conforms(tmp_path, monkeypatch):
    page = (ROOT / "docs/adapters.md").read_text()
    (tmp_path / "my_adapter.py").write_text(page.split("```python\n")[1].split("```")[0])
    (tmp_path / "myengine").mkdir()
    (tmp_path / "myengine/verify.py").write_text(ENGINE)
    monkeypatch.syspath_prepend(tmp_path)
    assert "plain, with q" in check_adapter({"adapter": "my_adapter:MyEngine", "path": tmp_path}, "native")
