version: 1
include: ["builtin:toys/markov"]
defaults: {verifier: {adapter: "program:Mine", path: .}, target: sticky, proposal: contrary, window: 2, length: 2}
cases:
  - {name: warm, temperature: 0.7, trials: 4000, tolerance: 0.2}
  - {name: block, method: block, optional: true}
