# A draftaudit suite. `draftaudit validate FILE` checks it, and `draftaudit FILE` runs it.
version: 1

verifiers:
  # The code to audit. Other forms, with paths relative to this file:
  #   {adapter: function, path: my_kernel.py, options: {function: verify}}
  #   {adapter: vllm, path: ../my-fork}
  #   {adapter: vllm, package: vllm==0.35.0}
  mine: <verifier>

# The cases that `check` runs, with those of an engine's own loop. A mode that the verifier doesn't have is
# left out, and the report says so.
include:
  - {file: "builtin:battery", verifier: mine, prefix: battery/, set: <settings>}

targets:
  # rows[a][b] is the chance that token b follows token a.
  weather: {rows: [[0.6, 0.3, 0.1], [1/3, 1/3, 1/3], [0.1, 0.2, 0.7]]}

proposals:
  guess:
    kind: sampled
    rows: &guess [[0.1, 0.1, 0.8], [0.8, 0.1, 0.1], [0.1, 0.8, 0.1]]
  liar: {kind: sampled, rows: *guess, draw_from: [[0.4, 0.4, 0.2]]}

defaults: {verifier: mine, target: weather, window: 3, tolerance: 0.02, optional: true}

cases:
  - {name: fixed-drafts, proposal: {kind: fixed, next: [1, 2, 2]}}
  - {name: sampled-drafts, proposal: guess, temperature: [0.7, 1]}
  # A negative control: these drafts don't follow the q that the verifier is told, and the audit must notice.
  - {name: lying-drafter, proposal: liar, expect: {fail: [drafts]}}
