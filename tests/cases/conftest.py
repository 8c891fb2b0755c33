import textwrap

import pytest

from draftaudit.cases.load import load_suite
from draftaudit.errors import InputError

PARTS = """\
defaults: {verifier: {adapter: reference}, target: coin, proposal: zeros, window: 2}
targets: {coin: {rows: [[0.5, 0.5], [0.5, 0.5]]}}
proposals: {zeros: {kind: fixed, next: [0, 0]}}
"""


class Folder:
    """Writes suites into a temporary folder, and loads them."""

    def __init__(self, path):
        self.path = path

    def write(self, content, name="suite.yaml"):
        file = self.path / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content if isinstance(content, bytes) else textwrap.dedent(content).encode())
        return file

    def load(self, content):
        return load_suite(self.write(content))

    def with_parts(self, content):
        """Three lines that give a case all its parts, then `content` from line 4."""
        return PARTS + textwrap.dedent(content)

    def with_case(self, keys):
        """A suite of one case, named `it`, whose `keys` start on line 6."""
        return self.with_parts("cases:\n  - name: it\n" + textwrap.indent(keys, "    "))

    def case(self, keys):
        return self.load(self.with_case(keys)).cases[0]

    def refusal(self, content):
        with pytest.raises(InputError) as caught:
            self.load(content)
        return str(caught.value).replace(f"{self.path}/", "")


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    """Hypothesis needs it to outlive a test. Each load rewrites the files that it reads."""
    return Folder(tmp_path_factory.mktemp("my suites").resolve())
