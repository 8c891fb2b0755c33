# SGLang looks for stop strings before stop tokens: srt/managers/req.py:1504 in 1.0.1. When a round commits a stop token
# and then completes a stop string, the reply goes on to the end of the string.
version: 1
include: [../../toys/engine-loop.yaml]
defaults:
  verifier: {adapter: sglang-engine, package: sglang==1.0.1}
  target: four-tokens
  proposal: flatter
  window: 3
  length: 6
  prompt: {token: 3, position: 5}
  stop_tokens: [0]
  engine: {stop_strings: [[1]]}
  trials: 256
  tolerance: 0.9
cases:
  - {name: affected, expect: {fail: [contract]}}
  - {name: without-speculation, engine: {speculator: none, stop_strings: [[1]]}}
  - name: earliest-first
    verifier:
      adapter: sglang-engine
      package: sglang==1.0.1
      patches:
        - file: sglang/srt/managers/req.py
          find: "        if self._check_str_based_finish(new_accepted_len):\n"
          replace: |2
                    by_token = self._check_token_based_finish(new_accepted_tokens) and (self.finished_len, self.finished_reason)
                    if self._check_str_based_finish(new_accepted_len):
                        if by_token and by_token[0] < self.finished_len:
                            self.finished_len, self.finished_reason = by_token
