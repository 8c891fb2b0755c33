# A top-p of 0.85 keeps all three tokens. The Triton kernel drops the least likely, with or without speculation.
version: 1
include: [../../toys/markov.yaml]
defaults: {target: sticky, proposal: habit, window: 2, top_p: 0.85, trials: 50000}
cases:
  - name: affected
    verifier: {adapter: vllm, package: vllm==0.35.0}
    expect: {fail: [law]}
  - {name: sound-in-torch, verifier: {adapter: vllm, package: vllm==0.35.0, options: {truncation: torch}}}
