# A suite of version 1, and beside it the report.json that it gave. Both must always open: never edit them.
version: 1
alpha: 1e-4
defaults: {verifier: released, target: coin, proposal: zeros, window: 2, length: 3, trials: 200_000}

verifiers:
  released: {adapter: vllm, package: vllm==0.32.0}
  mispatched:
    adapter: reference
    patches: [{file: kernels.py, find: no such line, replace: ""}]

targets:
  coin: {rows: [[1/2, 1/2], [0.5, 0.5]]}

proposals:
  zeros: {kind: fixed, next: [0, 0]}
  lying: {kind: sampled, rows: [[0.7, 0.3], [0.4, 0.6]], draw_from: [[0.2, 0.8]], noise: fresh}

windows:
  ragged: {kind: varying, max: 3, dead_rows: true}

cases:
  - {name: coin-standard, temperature: 1, prompt: {token: 0, position: 37}, tolerance: 0.05}
  - {name: coin-block, method: block}
  - {name: lying-drafter, proposal: lying, window: ragged, expect: {fail: [law]}}
  - {name: sound-control, expect: {fail: [law, keys]}}
  - {name: too-few-trials, trials: 200}
  - {name: stale-patch, verifier: mispatched}
