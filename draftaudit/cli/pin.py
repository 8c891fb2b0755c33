"""Write a pin: the SHA-256 of each file of a release that its audits load.

The pin is a suite file that names one verifier for each adapter that fits. Include it in a suite.
"""

import argparse
from pathlib import Path

from draftaudit import storage
from draftaudit.errors import InputError
from draftaudit.sources import pins
from draftaudit.sources.source import Source
from draftaudit.verifiers import detect, loading


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("releases", nargs="+", metavar="PACKAGE==VERSION")
    parser.add_argument(
        "--out", type=Path, default=Path(), metavar="DIR", help="where to write (default: here)"
    )
    parser.add_argument("--adapter", help="pin for this adapter alone (default: every one that fits)")


def run(arguments: argparse.Namespace) -> int:
    from draftaudit.backends.pretend_gpu import pretending_gpu  # it imports torch

    for release in [pins.release(text) for text in arguments.releases]:
        specs = detect.detect(str(release), arguments.adapter)
        with pretending_gpu():
            hashes = {spec.adapter: _hashes(loading.load(spec).source) for spec in specs}
        file = arguments.out / pins.file_name(release)
        try:
            storage.write_atomically(file, pins.render(release, hashes))
        except OSError as error:
            raise InputError(f"Can't write {file}: {error.strerror}. Choose another `--out`.") from error
        names = ", ".join(pins.verifier_name(adapter, release) for adapter in hashes)
        print(f"{file}: {len({path for files in hashes.values() for path in files})} files, as {names}")
    return 0


def _hashes(source: Source) -> dict[str, str]:
    """Return the hashes of the loaded files, and of the wheel's RECORD, which covers all the others."""
    return source.files | ({source.record: source.digest(source.record)} if source.record else {})
