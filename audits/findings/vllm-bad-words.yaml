# A bad word's first tokens are matched against the row before each draft's own, so a word that begins among the
# round's drafts gets through. This is vLLM #52311.
version: 1
include: [../../toys/markov.yaml]
defaults: {target: sticky, proposal: habit, window: 3, bad_words: [[0, 1], [1, 2, 0]], batch: 500, trials: 4000, tolerance: 0.2}
cases:
  - {name: affected, verifier: &affected {adapter: vllm, package: vllm==0.27.0}, expect: {fail: [law]}}
  - name: next-row
    verifier:
      <<: *affected
      patches: [{file: vllm/v1/worker/gpu/sample/bad_words.py, find: "+ spec_offset)", replace: "+ spec_offset + 1)"}]
  - {name: fixed, verifier: {adapter: vllm, package: vllm==0.28.0}}
