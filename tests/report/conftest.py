from pathlib import Path

import pytest

from draftaudit.report.files import read_report
from draftaudit.report.model import LeftOut
from draftaudit.report.omissions import with_omissions


@pytest.fixture(scope="session")
def stored():
    return Path(__file__).with_name("version-1")


@pytest.fixture(scope="session")
def report(stored):
    """A real run with each outcome in it, and one case left out."""
    left = LeftOut(name="penalties", mode="standard verification", reason="it has no penalties")
    return with_omissions(read_report(stored).model_copy(update={"left_out": (left,)}))


@pytest.fixture(scope="session")
def cases(report):
    return {case.name: case for case in report.cases}
