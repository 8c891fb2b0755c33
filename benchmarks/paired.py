"""Measures what pairing costs and gains, on one core. Times are CPU times, and each ratio is from one run.

python benchmarks/paired.py [narrow] [wide] [cuts] [floors] [faults] [--scale SHARE_OF_THE_TRIALS]
"""

import argparse
import resource
import time
from collections import defaultdict
from functools import cache, partial

from known_bias import case_of, judged

from draftaudit.backends import open_backend
from draftaudit.checks.law import bias_bound
from draftaudit.checks.paired.pairing import pair
from draftaudit.checks.paired.role_search import find_roles
from draftaudit.drivers.base import open_driver
from draftaudit.drivers.chunks import plan_chunks
from draftaudit.drivers.tally import Tally
from draftaudit.execution.jobs import settle_in
from draftaudit.verifiers import loading

ALPHA = 1e-4
VLLM = {"adapter": "vllm", "package": "vllm==0.35.0"}
SGLANG = {"adapter": "sglang", "package": "sglang==1.0.1"}
NARROW = {"kind": "random", "tokens": 8, "order": 1, "seed": 1, "concentration": 1}
WIDE = {"kind": "zipf", "tokens": 151936, "exponent": 1.1}
UTILS, GUMBEL = (
    "vllm/v1/worker/gpu/spec_decode/rejection_sampler_utils.py",
    "vllm/v1/worker/gpu/sample/gumbel.py",
)
TEST = "accepted = target_logprob > tl.log(u) + draft_logprob"
UNPAIRED_EVERY = 6  # chunks, so that both speeds see the same machine

backend = cache(partial(open_backend, "native"))


class Audit:
    def __init__(self, trials, verifier=VLLM, **keys):
        case = case_of(
            verifier=verifier, proposal={"kind": "power", "power": 0.6}, window=3, trials=trials, **keys
        )
        with backend().running():
            self.driver = open_driver(case, loading.load(case.verifier, None), backend())
        self.plan, self.tally = plan_chunks(case, 0), Tally()
        self.watches = [partial(pair, plan=find_roles(self.driver.loaded))]
        self.seconds, self.trials = defaultdict(float), defaultdict(int)
        self.driver.count(self.plan.chunk(0)._replace(number=1), (), self.watches)  # compiles

    def play(self, number, paired=True):
        chunk, start = self.plan.chunk(number)._replace(number=1), time.process_time()
        tally = self.driver.count(chunk, (), self.watches if paired else ())
        self.seconds[paired] += time.process_time() - start
        self.trials[paired] += chunk.trials
        self.tally += tally if paired else Tally()

    def speed(self, paired):
        return self.trials[paired] / self.seconds[paired]


def measure(name, trials, **keys):
    audit, peaks = Audit(trials, **keys), []
    for number in range(audit.plan.chunks):
        audit.play(number)
        if number % UNPAIRED_EVERY == 0:
            audit.play(number, paired=False)
        peaks.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
    loaded, found = audit.driver.loaded, judged(audit.driver, audit.tally, ALPHA)
    counted = bias_bound(audit.tally, loaded.target.law, loaded.layout, ALPHA).value
    # The bound from counts falls with the root of the trials, and the paired one with the trials, or slower.
    by_counts = trials * (counted / 1e-4) ** 2 / audit.speed(False)
    saving = f"{by_counts / (audit.seconds[True] * max(found.bound / 1e-4, 1 / audit.plan.chunks)):,.0f}"
    margin = f"{found.divergence.margin:.1g}" if found.divergence else ""
    cells = [name, f"{found.diverged:,} / {trials:,}", margin, f"{audit.seconds[True]:.0f}"]
    cells += [f"{found.bound:.2g}", f"{counted:.2g}", f"{audit.speed(True) / audit.speed(False):.0%}"]
    cells += [saving if found.bound < 1e-4 else "", f"{peaks[-1] / peaks[len(peaks) // 10]:.2f}"]
    print(f"| {' | '.join(cells)} |", flush=True)


def catch(name, file, find, replace):
    """Run until pairing catches a fault. It judges after each chunk, with alpha divided for 1,000 looks."""
    audit = Audit(
        10**7, {**VLLM, "patches": [{"file": file, "find": find, "replace": replace}]}, target=NARROW
    )
    for number in range(audit.plan.chunks):
        audit.play(number)
        if (found := judged(audit.driver, audit.tally, ALPHA / 1000)).status == "fail":
            break
    outcome = "fails" if found.status == "fail" else "isn't caught"
    print(
        f"{name} {outcome} after {audit.seconds[True]:.1f} s: {found.diverged:,} of {found.trials:,} diverged"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["narrow", "wide", "cuts", "floors", "faults"])
    parser.add_argument("--scale", type=float, default=1)
    options = parser.parse_args()
    settle_in("native", 0)
    tables = {
        "narrow": [(f"8 tokens, {m}", 8e6, dict(target=NARROW, method=m)) for m in ("standard", "block")],
        "wide": [(f"151,936 tokens, {m}", 5000, dict(target=WIDE, method=m)) for m in ("standard", "block")],
        "cuts": [("151,936 tokens, top-k and top-p", 200, dict(target=WIDE, top_k=50, top_p=0.9))],
        "floors": [
            ("8 tokens, logits near 100", 1e6, dict(target=NARROW, logit_shift=100)),
            ("SGLang, 8 tokens", 2e6, dict(verifier=SGLANG, target=NARROW)),
            ("SGLang, 4,096 tokens", 20000, dict(verifier=SGLANG, target=WIDE | {"tokens": 4096})),
            ("SGLang, 151,936 tokens", 1000, dict(verifier=SGLANG, target=WIDE)),
        ],
    }
    print(
        "| Case | Diverged / trials | Widest margin | CPU s | Paired bound | Bound from counts | Speed "
        f"| Less time to 1e-4 | Memory, 10 times the trials |\n|---|{'--:|' * 8}"
    )
    for part in options.parts:
        for name, trials, keys in tables.get(part, ()):
            measure(name, int(trials * options.scale), **keys)
    if "faults" in options.parts:
        catch("A test lenient by 1e-4", UTILS, TEST, TEST.replace(" >", " + 1e-4 >"))
        for find, replace in (
            ("1.0 / 4.0", "1.0 * 4.0"),
            ("1.0 / 3.0", "1.0"),
            ("3.0 + value *", "3.0 + value /"),
        ):
            catch(f"`{find}` changed to `{replace}`", GUMBEL, find, replace)


if __name__ == "__main__":
    main()
