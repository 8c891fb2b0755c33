version: 1
include: [vllm-0.33.0.yaml, "builtin:toys/markov"]
defaults: {target: sticky, proposal: contrary, window: 2, length: 3, trials: 140000}

verifiers:
  plug-in: {adapter: "my_adapter:MyEngine", path: .}
  function: {adapter: function, path: my_kernel.py, options: {function: verify}}

cases:
  - {name: function, verifier: function, trials: 2000000, presence_penalty: [0.5, 0], repetition_penalty: [1, 1.5]}
  - {name: plug-in, verifier: plug-in, temperature: 0.7, top_k: 2}
  - {name: plug-in-block, verifier: plug-in, method: block, optional: true}
  - {name: pinned, verifier: vllm-0.33.0, method: block, window: ragged, probes: [forced-draws]}
  - {name: control, verifier: function, proposal: lying, expect: {fail: [law, drafts]}}
