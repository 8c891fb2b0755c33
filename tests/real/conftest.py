import contextlib
import json

import pytest

from draftaudit import read_report
from draftaudit.cli import main
from tests.real.made_up_server import serving

PROMPTS = [
    "zebra secret one",
    "two lazy dogs",
    "a third prompt",
    "the fourth",
    "five boxing",
    "six",
    "seven up",
    "eight",
]


@pytest.fixture
def serve():
    """Starts a made-up server. Keywords are those of `Engine`."""
    with contextlib.ExitStack() as stack:
        yield lambda **settings: stack.enter_context(serving(**settings))


@pytest.fixture
def live(tmp_path):
    """Runs `live` on a few prompts, and returns its report."""
    (tmp_path / "prompts.txt").write_text("\n".join(PROMPTS))

    def run(on, off, *flags, request=None, out="out"):
        words = ["live", on.url, "--prompts", str(tmp_path / "prompts.txt"), "--out", str(tmp_path / out)]
        words += ["--without", off.url] if off else []
        words += ["--request", json.dumps(request)] if request else []
        code = main([*words, "--max-tokens", "32", *flags])
        report = read_report(tmp_path / out)
        assert code == report.exit_code
        return report

    return run
