"""The adapters of SGLang, lmdeploy and transformers survive harmless edits, and still see harmful ones."""

import json
import re
import shutil
from pathlib import Path

import pytest
import yaml

from draftaudit.sources import unpacking
from draftaudit.sources.cache import CachedWheel
from draftaudit.sources.trees import Release

pytestmark = [pytest.mark.slow, pytest.mark.network]
REFACTORS = yaml.safe_load(Path(__file__).with_name("refactors.yaml").read_text())


def refactor(folder, package):
    for name, edits in REFACTORS[package].items():
        for edit in edits:
            if "word" in edit:
                assert rename(folder, edit["word"], edit["replace"]), name
                continue
            text = (folder / edit["file"]).read_text()
            assert text.count(edit["find"]) == 1, name
            (folder / edit["file"]).write_text(text.replace(edit["find"], edit["replace"]))


def rename(folder, word, replacement):
    changed = 0
    for file in list(folder.rglob("*.py")):
        if word in (text := file.read_text()):
            changed += file.write_text(re.sub(rf"\b{word}\b", replacement, text))
        if file.stem == word:
            file.rename(file.with_stem(replacement))
    return changed


def refactored_copy(package, folder):
    shutil.copytree(unpacking.unpack_release(Release.parse(package)).root, folder)
    refactor(folder, package)


def suite(verifier, harm, toys="markov", **case):
    """The same case on the refactored source, and with a harmful edit on top."""
    cases = [
        {"name": "harmless", "verifier": verifier},
        {"name": "harmful", "verifier": verifier | {"patches": [harm]}},
    ]
    return json.dumps({"version": 1, "include": [f"builtin:toys/{toys}"], "defaults": case, "cases": cases})


def outcomes(report):
    return [(case.verdict, case.verifier.adapter, case.error) for case in report.cases]


def new_settings(report):
    return " ".join(
        one.what for one in report.omissions if (one.kind, one.cause) == ("setting", "unsupported")
    )


@pytest.fixture(scope="module")
def sglang(tmp_path_factory):
    folder = tmp_path_factory.mktemp("refactored") / "checkout"
    refactored_copy("sglang==1.0.1", folder)
    yield str(folder)
    shutil.rmtree(folder)


ACCEPTS_TOO_OFTEN = {
    "file": "sglang/kernels/ops/speculative/reject_sampling.py",
    "find": "            if q_is_prob & (coin * q < p):",
    "replace": "            if q_is_prob & (0.1 * coin * q < p):",
}
SMALL = {
    "target": "sticky",
    "proposal": "contrary",
    "window": 3,
    "length": 3,
    "trials": 4096,
    "tolerance": 0.5,
}


@pytest.mark.parametrize("adapter", ["sglang", "sglang-dspark"])
def test_sglangs_fast_adapters(audited, sglang, adapter):
    report = audited(suite({"adapter": adapter, "path": sglang}, ACCEPTS_TOO_OFTEN, **SMALL))
    assert outcomes(report) == [("pass", adapter, None), ("fail", adapter, None)]
    assert {"label", "speculative_label_rounds"} <= set(re.findall(r"\w+", new_settings(report)))


def test_sglangs_own_loop(audited, sglang):
    case = SMALL | {
        "trials": 256,
        "tolerance": 0.9,
        "engine": {"speculator": "eagle"},
        "prompt": {"position": 5},
    }
    report = audited(suite({"adapter": "sglang-engine", "path": sglang}, ACCEPTS_TOO_OFTEN, **case))
    assert outcomes(report) == [("pass", "sglang-engine", None), ("fail", "sglang-engine", None)]


def test_lmdeploy(audited, tmp_path):
    refactored_copy("lmdeploy==0.18.0", tmp_path / "checkout")
    harm = {
        "file": "lmdeploy/pytorch/kernels/cuda/rejection_sampling.py",
        "find": "(vocab_offset != draft_token_id)",
        "replace": "(vocab_offset >= 0)",
    }
    report = audited(
        suite({"adapter": "lmdeploy", "path": "checkout"}, harm, **SMALL | {"proposal": "habit"})
    )
    assert outcomes(report) == [("pass", "lmdeploy", None), ("fail", "lmdeploy", None)]
    assert "label_rounds" in new_settings(report)


def test_transformers(audited, tmp_path):
    package, path = "transformers==5.27.1", "transformers/generation/utils.py"
    file = tmp_path / "checkout" / path
    file.parent.mkdir(parents=True)
    file.write_bytes(CachedWheel(Release.parse(package)).read(path))
    refactor(tmp_path / "checkout", package)
    harm = {"file": path, "find": "(p_n_plus_1 - q_n_plus_1)", "replace": "p_n_plus_1"}
    report = audited(suite({"adapter": "transformers", "path": "checkout"}, harm, **SMALL | {"trials": 1024}))
    assert outcomes(report) == [("pass", "transformers", None), ("fail", "transformers", None)]
