"""Writes audits/pairs.yaml, the part of the battery in which every pair of features meets.

python tools/make_pairs.py

A sampling parameter can hide a fault in another, and engines take shortcuts when no request of a batch uses
a feature. So no request sets more than two, and each is also tried alone. A name is made from a case's own
features, so it never comes to mean another case.
"""

import hashlib
import itertools
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import covertable
import numpy as np
import yaml
from scipy.special import softmax

from draftaudit.cases.sampling import Parameters
from draftaudit.cases.schema import Case
from draftaudit.toy.law import exact_law

Keys = dict[str, Any]
Row = dict[str, str]

FILE = Path(__file__).resolve().parent.parent / "audits" / "pairs.yaml"
MATTERS = 0.03  # the total variation by which a feature must move the exact law

# Quarters, so that half precision holds them at a large shift. The argmax chain is 1 2 1 2, with close
# runners-up, so that penalties of either sign change a greedy request.
LOGITS = np.array([[1, 4, 2, -2], [2, 3, 5, 1], [0, 4, -1, 3], [3, 1, 4, 2]]) / 4
TARGET = {"rows": softmax(LOGITS, axis=1).round(13).tolist()}
Q = [[0.1, 0.5, 0.1, 0.3], [0.1, 0.3, 0.55, 0.05], [0.3, 0.5, 0.15, 0.05], [0.1, 0.3, 0.5, 0.1]]
PROPOSALS = {
    "habit": {"kind": "fixed", "next": [1, 2, 1, 2]},
    "sampled": {"kind": "sampled", "rows": Q},
    "by-engine": {"kind": "sampled", "rows": Q, "noise": "engine"},
}
DEFAULTS = {
    "verifier": {"adapter": "reference"},
    "optional": True,
    "calls": 16,
    "studies": "new-paths",
    "window": 3,
    "length": 4,
    "logit_shift": 2,
}

# Each sampling parameter, in each of its signs.
PARAMETERS: dict[str, Keys] = {
    "top-k": {"top_k": 3},
    "top-p": {"top_p": 0.62},
    "min-p": {"min_p": 0.42},
    "repetition-up": {"repetition_penalty": 2.9},
    "repetition-down": {"repetition_penalty": 0.35},
    "presence-up": {"presence_penalty": 0.83},
    "presence-down": {"presence_penalty": -0.83},
    "frequency-up": {"frequency_penalty": 0.61},
    "frequency-down": {"frequency_penalty": -0.61},
    "bias-up": {"logit_bias": {0: 1.37, 3: 0.19}},
    "bias-down": {"logit_bias": {2: -1.37}},
    "allowed": {"allowed_tokens": [0, 2, 3]},
    "bad-words": {"bad_words": [[2, 1], [1, 2, 3], [0, 0, 1]]},
    "grammar": {"grammar": [{0: 0, 1: 1, 2: 1}, {0: 1, 2: 1, 3: 0}]},
    "stop": {"stop_tokens": [2], "min_tokens": 2},
}
# The rest. Each first choice is the one that every engine has.
FEATURES: dict[str, dict[str, Keys]] = {
    "method": {"standard": {}, "block": {"method": "block"}},
    "drafts": {name: {"proposal": f"looping-{name}"} for name in PROPOSALS},
    "window": {
        "fixed": {},
        "ragged": {"window": {"kind": "varying", "min": 0, "max": 3}},
        "dead-rows": {"window": {"kind": "varying", "min": 0, "max": 3, "dead_rows": True}},
    },
    "temperature": {"1": {}, "0.7": {"temperature": 0.7}, "greedy": {"temperature": 0}},
    "dtype": {
        "float32": {},
        "float16": {"dtype": "float16", "logit_shift": 400},
        "bfloat16": {"dtype": "bfloat16", "logit_shift": 48},
    },
    "layout": {"contiguous": {}, "sliced": {"logit_padding": 3}},
    "vocabulary": {"toy": {}, "odd": {"vocabulary": {"size": 61}}, "tiled": {"vocabulary": {"size": 8200}}},
    "batch": {"large": {"batch": 250}, "small": {"batch": 14}},
    "seeding": {"seeded": {}, "unseeded": {"seeds": "none"}, "reseeded": {"seeds": "each-round"}},
    "logprobs": {"none": {}, "raw": {"logprobs": "raw"}, "processed": {"logprobs": "processed"}},
    "company": {"alone": {}, "shared": {}},
}
QUICK = {
    f"pairs-{name}"
    for name in (
        *("presence-up-c6f6", "bias-up-817d", "presence-down-a1fd", "repetition-up-cb2f", "stop-130f"),
        *("allowed-ce03", "frequency-down-1ca1", "min-p-62e7", "repetition-down-732e", "bad-words-6d8d"),
        *("grammar-8f94", "top-p-2b42", "top-k-d1d9", "bare-4946", "bare-3550", "bare-ff23"),
        *("grammar-d599", "bad-words-9dcc", "stop-7e70", "frequency-down-0ca5", "repetition-up-427a"),
        *("top-k-with-min-p", "penalties-with-penalties", "penalties-with-bias", "bare-660d"),
    )
}
"""The cases that `--quick` runs. docs/battery.md says how they were chosen."""
PLAIN: Row = {feature: next(iter(choices)) for feature, choices in FEATURES.items()}


def keys_of(row: Row) -> Keys:
    """A case's keys. A request with the row's parameter comes first, then perhaps one without it."""
    keys = {
        key: value for feature, choices in FEATURES.items() for key, value in choices[row[feature]].items()
    }
    own = PARAMETERS.get(row.get("parameter", ""), {})
    if "repetition_penalty" in own:  # it scales logits, so at a large shift it would leave nothing to chance
        keys.pop("logit_shift", None)
    kinds = [own, {}] if own and row["company"] == "shared" else [own]
    trials = 96 if row["temperature"] == "greedy" else 2000 if row["batch"] == "large" else 500
    if row["vocabulary"] == "tiled":
        trials = min(trials, 300)
    return keys | mixed(kinds) | budget(trials, len(kinds))


def mixed(kinds: list[Keys]) -> Keys:
    if len(kinds) == 1:
        return kinds[0]
    off = Parameters._field_defaults | {"logit_bias": {}}
    return {
        key: [kind.get(key, off[key]) for kind in kinds] for key in dict.fromkeys(itertools.chain(*kinds))
    }


def budget(trials: int, kinds: int) -> Keys:
    """A tolerance that so many trials of each kind reach with room to spare, and one for pairing."""
    tolerance = round(min(0.55, 10 / trials**0.5), 2)
    return {"max_trials": trials * kinds, "tolerance": tolerance, "paired_tolerance": round(tolerance / 3, 2)}


def matters(keys: Keys, feature: Keys) -> bool:
    """Whether the law of the case's first kind of request changes when that feature is switched off."""

    def law(keys: Keys) -> np.ndarray:
        written = (
            DEFAULTS
            | keys
            | {"name": "pair", "target": TARGET, "proposal": PROPOSALS["habit"], "vocabulary": None}
        )
        return exact_law(Case.model_validate(written))[1].sequences(0, 4)

    return abs(law(keys) - law({key: keys[key] for key in keys.keys() - feature})).sum() / 2 >= MATTERS


def counts(row: Row) -> bool:
    """Only the temperature and the parameters bear on the law. The other features must leave it as it is."""
    in_law = PARAMETERS.get(row.get("parameter", "")), FEATURES["temperature"][row["temperature"]]
    return all(matters(keys_of(row), feature) for feature in in_law if feature)


def rows() -> list[Row]:
    """A greedy request hides most faults of sampling, so the other pairs never depend on one."""
    factors = {feature: list(choices) for feature, choices in FEATURES.items()} | {
        "temperature": ["1", "0.7"]
    }
    plainest = [PLAIN | {"parameter": parameter} for parameter in PARAMETERS]
    # The schema refuses raw logprobs with a grammar.
    differs = [
        {"operator": "ne", "left": f, "value": v} for f, v in (("parameter", "grammar"), ("logprobs", "raw"))
    ]
    valid = [{"operator": "or", "conditions": differs}]
    sampled = covertable.make(factors | {"parameter": list(PARAMETERS)}, presets=plainest, constraints=valid)
    # With no parameter at all, an engine hands its kernels the very logits that it was given.
    bare = [
        PLAIN | row
        for row in covertable.make({f: factors[f] for f in factors if f not in ("temperature", "company")})
    ]
    greedy = [{"temperature": "greedy", "parameter": parameter} for parameter in PARAMETERS]
    greedy = [row | own for own, row in zip(greedy, itertools.cycle(bare)) if counts(PLAIN | own)]
    greedy = [row | {"logprobs": "processed"} if row["parameter"] == "grammar" else row for row in greedy]
    greedy = [row | {"company": "shared"} if number % 3 == 2 else row for number, row in enumerate(greedy)]
    return [*sampled, *bare, *greedy]


def parameter_pairs() -> dict[str, list[tuple[str, str]]]:
    """By the case whose batch they share. An engine that lacks one parameter then loses few pairs."""

    def family(name: str) -> str:
        return (
            "penalties"
            if "penalty" in next(iter(PARAMETERS[name]))
            else name.removesuffix("-up").removesuffix("-down")
        )

    masks, groups = ("bias", "allowed", "bad-words", "grammar", "stop"), defaultdict(list)
    for pair in itertools.combinations(PARAMETERS, 2):
        first, second = (PARAMETERS[name] for name in pair)
        if first.keys() != second.keys() and all(matters(first | second, one) for one in (first, second)):
            one, other = map(family, pair)
            names = [name if name not in masks or one == "penalties" else "masks" for name in (one, other)]
            groups["-with-".join(names)].append(pair)
    return groups


def cases() -> Iterator[Keys]:
    for row in rows():
        digest = hashlib.sha256(repr(sorted(row.items())).encode()).hexdigest()[:4]
        adapts = {} if PLAIN.items() <= row.items() else {"adapt": True}
        yield {"name": f"pairs-{row.get('parameter', 'bare')}-{digest}"} | keys_of(row) | adapts
    for name, pairs in parameter_pairs().items():
        kinds = mixed([PARAMETERS[first] | PARAMETERS[second] for first, second in pairs])
        yield (
            {"name": f"pairs-{name}", "proposal": "looping-sampled", "batch": 500, "adapt": True}
            | kinds
            | budget(1500, len(pairs))
        )


class _WithoutAnchors(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True


def text() -> str:
    def flow(value: object) -> str:
        return yaml.dump(
            value, Dumper=_WithoutAnchors, default_flow_style=True, sort_keys=False, width=9999
        ).strip()

    lines = [
        "# Written by tools/make_pairs.py. The standard battery includes it.",
        "version: 1",
        f"defaults: {flow(DEFAULTS | {'target': 'looping'})}",
        f"targets:\n  looping: {flow(TARGET)}",
        "proposals:",
        *(f"  looping-{name}: {flow(proposal)}" for name, proposal in PROPOSALS.items()),
        "cases:",
        *(f"  - {flow(case | ({'quick': True} if case['name'] in QUICK else {}))}" for case in cases()),
    ]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    FILE.write_text(text())
