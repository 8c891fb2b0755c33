"""Measures how often the checks fail the reference verifier, with masks, stops, biases and logprobs.

python benchmarks/false_alarms.py [SAMPLES]
"""

import pkgutil
import sys
from collections import Counter

from draftaudit.backends import open_backend
from draftaudit.cases.load import load_suite
from draftaudit.checks.base import Bound, Counts, check_named
from draftaudit.drivers.base import open_driver
from draftaudit.drivers.chunks import Chunk
from draftaudit.drivers.variants import changed
from draftaudit.verifiers.loading import load

ALPHA, TRIALS = 0.01, 400
CHECKS = {name: check_named(name) for name in ("law", "acceptance", "contract", "logprobs")}


def main(samples: int = 1000) -> None:
    case = next(case for case in load_suite("builtin:battery").cases if case.name == "block-sampled-requests")
    case = changed(case, logprobs="processed")
    driver = open_driver(case, load(case.verifier), open_backend("native"))
    law, layout = driver.loaded.target.law, driver.loaded.layout
    collectors = [pkgutil.resolve_name(check.collector) for check in CHECKS.values() if check.collector]
    alarms: Counter[str] = Counter()
    for sample in range(samples):
        tally = driver.count(Chunk(0, 0, TRIALS, TRIALS, 2 * sample), collectors)
        counts = Counts(tally, law, layout, ("",) * layout.strata, (), Bound(0, "sequence"), 1)
        alarms.update(name for name, check in CHECKS.items() if check.judge(counts, ALPHA).status != "pass")
    print(f"{samples:,} samples of {TRIALS} trials. Alpha {ALPHA} allows {ALPHA * samples:g} alarms a check.")
    for name in CHECKS:
        print(f"{name:12}{alarms[name]:6}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
