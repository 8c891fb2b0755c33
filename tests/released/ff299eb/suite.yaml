version: 1
include: [flashinfer-python-0.7.7.yaml, "builtin:toys/markov"]
defaults: {verifier: mine, target: sticky, proposal: contrary, window: 2, length: 2, trials: 20000, tolerance: 0.1}

verifiers:
  mine: {adapter: function, path: my_kernel.py}
  eager:
    adapter: function
    path: my_kernel.py
    patches: [{file: my_kernel.py, find: "* q < p", replace: "* q < 1.5 * p"}]

cases:
  - {name: sound, trials: 200000}
  - {name: biased, verifier: eager}
  - {name: block, method: block, optional: true}
  - name: recorded
    target: {kind: recorded, path: rows.safetensors, samples: 64}
    proposal: {kind: recorded}
    paired: false
