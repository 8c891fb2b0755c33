"""Measures the test of sampled text: the tokens that each fault takes to show, and the false alarms.

python benchmarks/real_models.py [RUNS]

GPT-2 writes 32 texts of 128 tokens, with distilgpt2 as its drafter. At each position, the exact law of each
faulty sampler is worked out, as if it were a verified draft. A run draws tokens at random among the
positions. Each run has a control of its own: 32 of the texts, drawn with replacement, as GPT-2 in bfloat16
sees them. The laws take some CPU minutes, and are kept in the cache.
"""

import sys
from collections.abc import Iterator

import numpy as np
import torch
from scipy import sparse
from torch import Tensor
from torch.nn.functional import one_hot, pad
from torch.overrides import TorchFunctionMode

from draftaudit import storage
from draftaudit.models.loading import load_model, load_tokenizer
from draftaudit.models.rollouts import Rollout, Sampling
from draftaudit.real import betting
from draftaudit.real.betting import BETS
from draftaudit.real.calibration import ALPHA_SHARE, Control, quantisation_drift
from draftaudit.real.laws import TIE, Rows, normalised
from draftaudit.real.ledger import allowed_by
from draftaudit.real.results import ALPHA
from draftaudit.real.scoring import Scores, lookup_drafts, own_drift, slices

TARGET, DRAFT = "openai-community/gpt2", "distilbert/distilgpt2"
SAMPLINGS = (Sampling(), Sampling(temperature=0.7, top_k=20, top_p=0.95))
TEXTS, LENGTH, PROMPT, LISTED = 32, 128, 6, 20
SERIES = 64  # of seeded texts, the last of which are written
MOST_TOKENS, HEALTHY_TOKENS, HEALTHY_RUNS = 2**17, 100_000, 400
HEALTHY = ("correct", "bfloat16")
UNSURE = 2 ** len(
    BETS
)  # the outcome of a token that isn't judged. Any other has a bit for each bet that it hit


class SumsInFloat32(TorchFunctionMode):
    """Multiplies bfloat16 matrices as a GPU does. Many CPUs would take twenty times as long by themselves."""

    def __torch_function__(self, function, types, arguments=(), keywords=None):
        if function not in (torch.addmm, torch.nn.functional.linear):
            return function(*arguments, **keywords or {})
        return function(*(one if one is None else one.float() for one in arguments)).to(arguments[0].dtype)


def processed(logits: Tensor, sampling: Sampling) -> Tensor:
    """Return the law as transformers computes it, which keeps all the tokens of a tie."""
    p = (logits.float() / sampling.temperature).softmax(1)
    if not sampling.cuts:
        return p
    top = p.topk(sampling.top_k).values
    kept = (top.cumsum(1) - top < sampling.top_p * top.sum(1, keepdim=True)).sum(1, keepdim=True)
    return normalised(p * (p >= top.gather(1, kept - 1)))


def samplers(
    p: Tensor, q: Tensor, lookup: Tensor, top_five: Tensor, earlier: Tensor
) -> Iterator[tuple[str, Tensor]]:
    """Yield the law of one verified position, under each fault. `lookup` is 0 where it has no draft."""

    def verified(accepted: Tensor, residual: Tensor) -> Tensor:
        return accepted + (1 - accepted.sum(1, keepdim=True)).clamp(min=0) * normalised(residual)

    for drafter, drafts in (("distilgpt2", q), ("n-gram", lookup)):
        rightly, residual = p.minimum(drafts), (p - drafts).clamp(min=0)
        yield f"Accept the top 5, {drafter}", verified(drafts.where(top_five, rightly), residual)
        yield f"Resample from p, {drafter}", verified(rightly, p)
        yield f"Accept with 1.1 p, {drafter}", verified(drafts.minimum(1.1 * p), residual)
    best = one_hot(q.argmax(1), q.shape[1])
    yield (
        "Argmax drafts, softmax q",
        verified(best * (p / q.amax(1, keepdim=True)).clamp(max=1), (p - q).clamp(min=0)),
    )
    yield "A stale row, 1 in 500", p.lerp(earlier, 1 / 500)


def written(sampling: Sampling) -> tuple[Tensor, Tensor]:
    """Return the texts, and the target's logits from each prompt's last token on."""
    target, tokenizer = load_model(TARGET, "float32"), load_tokenizer(TARGET)
    lines = (storage.DATA / "examples" / "prompts.txt").read_text().splitlines()
    prompts = [ids[:PROMPT] for ids in tokenizer(lines)["input_ids"] if len(ids) >= PROMPT]
    texts, random = torch.tensor((prompts * SERIES)[SERIES - TEXTS : SERIES]), np.random.default_rng(0)
    output = target(texts, use_cache=True)
    logits = torch.empty(TEXTS, LENGTH + 1, output.logits.shape[2])
    logits[:, 0] = output.logits[:, -2]
    for position in range(1, LENGTH + 1):
        logits[:, position] = output.logits[:, -1]
        chances = processed(logits[:, position], sampling).double().cumsum(1)
        tokens = torch.searchsorted(
            chances, torch.tensor(random.random((SERIES, 1))[-TEXTS:]) * chances[:, -1:]
        )
        texts = torch.cat((texts, tokens), 1)
        cache = "cache" if "cache" in output else "past_key_values"  # its name in older releases
        output = target(tokens, use_cache=True, **{cache: output[cache]})
    return texts, logits


@torch.no_grad()
def work_out(sampling: Sampling) -> dict[str, np.ndarray]:
    """Return each position's outcomes, with each sampler's chance of them, and what a control tells."""
    models, kept = (load_model(DRAFT, "float32"), load_model(TARGET, "bfloat16")), {}
    noise = torch.Generator().manual_seed(0)
    for number, (text, logits) in enumerate(zip(*written(sampling), strict=True)):
        with SumsInFloat32():
            drafts, rounded = (model(text[None, :-1]).logits[0, PROMPT - 1 :].float() for model in models)
        rollout = Rollout(text[:PROMPT].tolist(), text[PROMPT:].tolist(), sampling)
        (bets,) = slices(rollout, [Rows(logits[1:].log_softmax(1))], [Rows(drafts.log_softmax(1))], TIE)
        mass, engine, own = bets.mass(bets.p), processed(rounded, sampling), rounded.log_softmax(1)

        place = torch.arange(LENGTH), torch.multinomial(engine, 1, generator=noise)[:, 0]
        lists = [
            dict(zip(ids.tolist(), top.tolist(), strict=True))
            for top, ids in zip(*own.topk(LISTED), strict=True)
        ]
        control = rollout._replace(logprobs=own[place].tolist(), top_logprobs=lists)
        listed, luck = own_drift(bets, control, slice(LENGTH), place, mass)
        whole = bets.mass(normalised(pad(engine, (0, 1)) * ~bets.law.unsure)) - mass
        found = dict(
            mass=mass, hit=bets.sets[:, *place].T, sure=~bets.law.unsure[place], listed=listed, whole=whole
        )
        found = {name: values[None] for name, values in found.items()} | {"luck": torch.tensor([luck])}

        laws = processed(logits, sampling)
        lookup = torch.arange(laws.shape[1]) == torch.tensor(lookup_drafts(text.tolist())[PROMPT:])[:, None]
        top_five = logits[1:] >= logits[1:].topk(5).values[:, -1:]
        faulty = samplers(laws[1:], processed(drafts, sampling), lookup.float(), top_five, laws[:-1])
        outcome = sum(tokens.short() << bit for bit, tokens in enumerate(bets.sets))
        outcome = outcome.masked_fill(bets.law.unsure, UNSURE)[:, :-1].long()
        chances = {
            name: torch.zeros(LENGTH, UNSURE + 1, dtype=torch.float64).scatter_add(1, outcome, law.double())
            for name, law in (*zip(HEALTHY, (laws[1:], engine), strict=True), *faulty)
        }
        position, outcome = sum(chances.values()).nonzero().T
        found |= {f"law {name}": chance[position, outcome] for name, chance in chances.items()}
        found |= {"outcome": outcome, "position": number * LENGTH + position}
        for name, values in found.items():
            kept.setdefault(name, []).append(values)
    return {name: torch.cat(parts).numpy() for name, parts in kept.items()}


class Simulation:
    def __init__(self, sampling: Sampling) -> None:
        file = storage.cache_folder("benchmarks") / f"real-models {sampling.words}.npz"
        if not file.exists():
            np.savez(file, **work_out(sampling))
        self._data = data = dict(np.load(file))
        self._sampling, self._random = sampling, np.random.default_rng(1)
        self.faults = [name[4:] for name in data if name.startswith("law ") and name[4:] not in HEALTHY]
        hit = data["outcome"][:, None] >> np.arange(len(BETS)) & 1
        judged = data["outcome"][:, None] != UNSURE
        gains = betting.log_gains((hit - data["mass"].reshape(-1, len(BETS))[data["position"]]) * judged)
        self._table = np.hstack((gains, judged)).astype(np.float32)
        drafted = np.char.startswith(list(BETS), "draft")
        played = np.array(list(BETS)) != "unlisted"
        self._weights, self._undrafted = betting.log_weights(played), betting.log_weights(played & ~drafted)
        self._undrafted[drafted[betting.BET]] = -np.inf  # the table has these bets, which a user wouldn't

    def run(self, sampler: str, most: int) -> dict[str, float]:
        """Return the token at which each test alarms. They look whenever the tokens have grown by 4%."""
        exact, anything = np.zeros((2, len(BETS))), quantisation_drift(self._sampling) * np.array([[-1], [1]])
        tests = {
            "exact": (exact, self._weights, ALPHA),
            "whole law": (self._control("whole"), self._weights, ALPHA * (1 - ALPHA_SHARE)),
            f"{LISTED} logprobs": (self._control("listed"), self._weights, ALPHA * (1 - ALPHA_SHARE)),
            "exact, no drafter": (exact, self._undrafted, ALPHA),
            "no control": (exact + anything, self._weights, ALPHA),
        }
        chances = self._data[f"law {sampler}"].cumsum()
        looks = np.unique(np.geomspace(1, most, int(np.log(most) / 0.04)).round().astype(int))
        drawn = np.searchsorted(chances, self._random.random(most) * chances[-1])
        steps = sparse.csr_array((np.ones(most, np.float32), drawn, [0, *looks]), (len(looks), len(chances)))
        sums = (steps @ self._table).cumsum(0, dtype=float)
        could_alarm = sums[:, :-1].max(1) >= -np.log(ALPHA)  # the evidence is at most the greatest wealth
        looks, sums, alarms = looks[could_alarm], sums[could_alarm], {}
        for name, (allowed, weights, alpha) in tests.items():
            evidence = betting.log_evidence(sums[:, :-1], sums[:, -1, None, None] * allowed, weights)
            alarms[name] = min(looks[evidence >= -np.log(alpha)], default=np.inf)
        return alarms

    def _control(self, kind: str) -> np.ndarray:
        control, data = Control(), self._data
        for text in self._random.integers(TEXTS, size=TEXTS):
            mass, hit, drift = (data[name][text][data["sure"][text]] for name in ("mass", "hit", kind))
            luck = data["luck"][text] if kind == "listed" else float(self._sampling.cuts)
            control.add(Scores(mass, hit, 0, 0, drift.astype(float), luck))
        return allowed_by(control.drift(ALPHA * ALPHA_SHARE))


def main(runs: int = 50) -> None:
    for sampling in SAMPLINGS:
        simulation = Simulation(sampling)
        print(f"\nWith {sampling.words}: tokens for 80% power in {runs} runs, and alarms in {HEALTHY_RUNS}")
        for number, name in enumerate((*simulation.faults, *HEALTHY)):
            if name in HEALTHY:
                alarms = [simulation.run(name, HEALTHY_TOKENS) for _ in range(HEALTHY_RUNS)]
                cells = [sum(run[test] < np.inf for run in alarms) for test in alarms[0]]
            else:
                alarms = [simulation.run(name, MOST_TOKENS) for _ in range(runs)]
                cells = [
                    np.quantile([run[test] for run in alarms], 0.8, method="inverted_cdf")
                    for test in alarms[0]
                ]
            if not number:
                print(f"{'':32}", *(f"{test:>18}" for test in alarms[0]))
            print(
                f"{name:32}",
                *(f"{'-' if cell == np.inf else f'{cell:,.0f}':>18}" for cell in cells),
                flush=True,
            )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
