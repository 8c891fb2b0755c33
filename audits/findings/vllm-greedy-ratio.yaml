# A greedy request's drafts are put to the ratio test, so tokens other than the argmax get through.
version: 1
include: [../../toys/markov.yaml]
defaults: {target: sticky, proposal: contrary, window: 2, temperature: 0, trials: 5000}
cases:
  - {name: affected, verifier: {adapter: vllm, package: vllm==0.18.0}, expect: {fail: [law]}}
  - {name: fixed, verifier: {adapter: vllm, package: vllm==0.19.0}}
