# When a round completes two stop strings, SGLang stops at the one that the request lists first, though the other came
# earlier: srt/managers/req.py:1379 in 1.0.1. The reply then holds a stop string, and what followed it.
version: 1
include: [../../toys/engine-loop.yaml]
defaults:
  verifier: {adapter: sglang-engine, package: sglang==1.0.1}
  target: second-order
  proposal: sampled
  window: 3
  length: 5
  prompt: {token: 0, position: 5}
  engine: {stop_strings: &both [[2, 1], [0, 0, 1]], events: stop-string-in-round}
  trials: 1024
  tolerance: 0.4
cases:
  - {name: affected, expect: {fail: [contract]}}
  - {name: one-string, engine: {stop_strings: [[0, 0, 1]], events: stop-string-in-round}}
  - {name: without-speculation, engine: {speculator: none, stop_strings: *both}}
  - name: earliest-first
    verifier:
      adapter: sglang-engine
      package: sglang==1.0.1
      patches:
        - file: sglang/srt/managers/req.py
          find: "self.sampling_params.stop_strs:\n                    if stop_str in tail_str:"
          replace: "sorted(self.sampling_params.stop_strs, key=lambda s: tail_str.find(s) + len(s)):\n                    if stop_str in tail_str:"
