version: 1
include: ["builtin:toys/markov"]
defaults: {verifier: {adapter: reference}, target: sticky, proposal: contrary, window: 2, length: 2, tolerance: 0.1}
cases:
  - {name: thorough, verifier: {adapter: "program:Thorough", path: ., options: {reverse: true}}, proposal: {kind: "program:Flat"}}
  - {name: outside, verifier: {adapter: "program:Outside"}}
  - {name: dspark, proposal: {kind: dspark}}
  - {name: flashmap, proposal: {kind: flashmap, draft_vocab_size: 2}}
