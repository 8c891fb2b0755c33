from functools import cache

import pytest

from draftaudit.cases.parts import VerifierSpec
from draftaudit.verifiers import loading


@pytest.fixture(scope="session")
def loaded():
    """Gives a release's adapter and source, loaded once for each set of options."""

    @cache
    def load(adapter, package, **options):
        return loading.load(VerifierSpec(adapter=adapter, package=package, options=options))

    return load
