import textwrap

import pytest

from draftaudit.audit.options import Options
from draftaudit.audit.run import audit
from draftaudit.audit.workers import Workers
from draftaudit.cases.load import load_suite


@pytest.fixture(scope="session")
def workers():
    """One worker serves all the tests, which spares each of them the import of torch."""
    with Workers(1) as pool:
        yield pool


@pytest.fixture
def audited(workers, tmp_path):
    """Runs the text of a suite, from `tmp_path`, and returns its report. Keywords are `Options`."""

    def run(text, **options):
        path = tmp_path / "suite.yaml"
        path.write_text(textwrap.dedent(text))
        return audit(load_suite(path), Options(**{"backend": "native", "diagnose": False} | options), workers)

    return run
