import gc
import textwrap

import pytest

from draftaudit.cases.load import load_suite
from draftaudit.cases.schema import Case
from draftaudit.execution.workers import Workers
from draftaudit.plan.options import RunOptions
from draftaudit.run.audit import audit


def pytest_collection_finish():
    """With everything imported, the collector would take a sixth of this process's time."""
    gc.freeze()
    gc.set_threshold(50_000)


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
        return audit(
            load_suite(path), RunOptions(**{"backend": "native", "diagnose": False} | options), workers
        )

    return run


@pytest.fixture(scope="session")
def make_case():
    """A case on the reference verifier, with any of its keys replaced."""
    sticky = [[0.5, 0.3, 0.2], [0.2, 0.5, 0.3], [0.3, 0.2, 0.5]]
    contrary = [[0.05, 0.15, 0.8], [0.8, 0.05, 0.15], [0.15, 0.8, 0.05]]
    usual = {"name": "case", "verifier": {"adapter": "reference"}, "target": {"rows": sticky}, "window": 3}
    return lambda **keys: Case.model_validate(
        usual | {"proposal": {"kind": "sampled", "rows": contrary}} | keys
    )
