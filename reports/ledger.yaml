# What `draftaudit ledger` audits, and the known faults. A run recognises a fault by its `sign`.
engines:
  vllm: vLLM, V2 model runner
  vllm-v1: vLLM, V1 model runner
  sglang: SGLang, EAGLE
  sglang-dspark: SGLang, DSpark
  transformers: transformers
  lmdeploy: lmdeploy
  flashinfer: FlashInfer, chain

modes:
  Standard: [standard-sampled, standard-fixed, standard-sampled-ragged, standard-sampled-capped, standard-sampled-unseeded]
  Block: [block-sampled, block-fixed, block-sampled-ragged]
  Engine's draft sampler: [standard-engine, block-engine]
  Temperature and cuts: [standard-sampled-temperatures, standard-fixed-top-k-top-p, standard-sampled-min-p, standard-fixed-top-p-keeps-all, standard-sampled-both-cuts, standard-fixed-both-cuts]
  Penalties: [standard-fixed-penalties, pairs-repetition-up-f504, pairs-frequency-up-704d]
  Masks and stops: [pairs-bias-up-0147, pairs-allowed-d380, pairs-bad-words-d343, pairs-grammar-adfd, pairs-stop-316c, standard-fixed-min-tokens]
  Logprobs: [standard-sampled-raw-logprobs, standard-sampled-processed-logprobs, standard-fixed-processed-lists, standard-fixed-processed-chosen]
  A narrower q: [standard-sampled-narrow-q]
  Dead rows: [standard-sampled-dead-rows, block-fixed-dead-rows]
  Trees: [tree-static, tree-ngram-by-engine]
own_loop: [crowd, stop-strings, stop-tokens, grammar]
probed: [standard-sampled, standard-fixed, block-sampled]

faults:
  - name: uniforms re-read
    what: >-
      Block verification draws a uniform for every draft, keyed by position, and all of them decide the round.
      The next round starts among those positions and reads the same uniforms again.
    fixed_in: "0.33.0"
    avoid: set rejection_sample_method to standard
    sign:
      conditions: [block verification]
      checks: [keys]
      findings: keys.reread
      facts: {caller: rejection_sampler_utils.py}
      code: [{file: spec_decode/rejection_sampler_utils.py, has: "tl_rand32(seed, pos,"}]
    reachable: "No. It needs `rejection_sample_method: block`."
    line: vllm 0.32.0, vllm/v1/worker/gpu/spec_decode/rejection_sampler_utils.py:572
    confirmed: Two direct calls of the kernels. For a fair coin, the second token is 0 in 5 trials of 12.
    suite: vllm-block-uniforms.yaml
    seen:
      - adapter: vllm
        releases: ">=0.25,<0.33"
        cases: [block-sampled, block-fixed, block-sampled-ragged, block-engine]
        checks: [law, paired, keys, acceptance]
      - {adapter: vllm, releases: ">=0.28,<0.33", cases: [block-fixed-dead-rows], checks: [law, paired, keys, acceptance]}
  - name: draft noise re-read
    what: >-
      A draft's noise is keyed by position alone, so a draft that helped to decide one round of block verification
      is drawn with the same noise in the next.
    fixed_in: "0.33.0"
    avoid: set rejection_sample_method to standard
    sign:
      conditions: [block verification, the engine's drafts]
      checks: [keys]
      findings: keys.reread
      facts: {caller: gumbel.py}
      code: [{file: sample/gumbel.py, lacks: spec_step_seed}]
    reachable: "No. It needs block verification and `draft_sample_method: probabilistic`."
    line: vllm 0.32.0, vllm/v1/worker/gpu/sample/gumbel.py:193
    confirmed: Direct calls of the draft sampler. One round's second draft is always the next round's first.
    suite: vllm-block-draft-noise.yaml
    seen:
      - {adapter: vllm, releases: ">=0.25,<0.33", cases: [block-engine], checks: [law, paired, keys]}
  - name: shared noise
    what: The noise that chose a rejected draft also chooses its replacement.
    fixed_in: "0.29.0"
    avoid: set draft_sample_method to greedy
    sign:
      conditions: [the engine's drafts]
      cured_by: fresh draft noise
      code: [{file: sample/gumbel.py, lacks: IS_DRAFTING}]
    reachable: "No. Drafts are greedy by default, and it needs sampled ones."
    line: vllm 0.28.0, vllm/v1/worker/gpu/spec_decode/speculator.py:345
    confirmed: A direct call of the draft sampler, and then of the kernels.
    suite: vllm-shared-noise.yaml
    seen:
      - {adapter: vllm, releases: "<0.29", cases: [standard-engine, block-engine], checks: [law, paired]}
  - name: greedy by ratio
    what: A greedy request's drafts are put to the ratio test, so it leaves the argmax chain.
    fixed_in: "0.19.0"
    avoid: set rejection_sample_method to strict
    sign:
      conditions: [greedy requests, sampled drafts]
      checks: [contract, scenario]
      findings: [contract.not-argmax, scenario.wrong-token]
      code: [{file: spec_decode/rejection_sampler.py, has: _probabilistic_rejection_sample_kernel, lacks: argmax}]
    reachable: "No. It needs the V2 runner with `rejection_sample_method: probabilistic`."
    line: vllm 0.18.0, vllm/v1/worker/gpu/spec_decode/rejection_sampler.py:116
    confirmed: A direct call of the kernels on the interpreter.
    suite: vllm-greedy-ratio.yaml
    seen:
      - adapter: vllm
        releases: "<0.19"
        cases: [standard-sampled-ragged, standard-sampled-temperatures, standard-engine]
        checks: [law, paired, contract, acceptance]
  - name: residual after a dead row
    what: >-
      The token after a dead row comes from max(p - q, 0), though no draft was rejected. The V2 runner was fixed
      in 0.28. The V1 runner had it until 0.34, which removed that runner.
    avoid: set draft_sample_method to greedy
    sign:
      conditions: [dead rows, sampled drafts]
      cured_by: no dead rows
      code: [{file: spec_decode/rejection_sampler_utils.py, lacks: is_valid_rejected_draft}, {file: v1/sample/rejection_sampler.py}]
    reachable: "No. It needs sampled drafts. Even then, the scheduler of 0.33 writes its -1 only after the V1 runner has read its drafts."
    line: >-
      vllm 0.27.0, vllm/v1/worker/gpu/spec_decode/rejection_sampler_utils.py:721, and
      vllm 0.33.0, vllm/v1/sample/rejection_sampler.py:1128
    fixed_in: "0.34.0"
    when: when a sampled draft is replaced by -1
    confirmed: A direct call of each runner's kernels. A token that has half of p never comes.
    suite: vllm-dead-row-residual.yaml
    seen:
      - {adapter: vllm, releases: ">=0.25,<0.28", cases: [standard-sampled-dead-rows], checks: [law, paired]}
      - {adapter: vllm-v1, releases: ">=0.25", cases: [standard-sampled-dead-rows], checks: [law, paired]}
  - name: dead row as an address
    what: Block verification takes a dead row's -1 for a token, and reads the logits at it.
    fixed_in: "0.28.0"
    avoid: set rejection_sample_method to standard
    sign:
      conditions: [block verification, dead rows]
      checks: [contract]
      findings: [contract.invalid-token, contract.out-of-bounds]
      code: [{file: spec_decode/rejection_sampler_utils.py, lacks: "if draft_token >= 0"}]
    reachable: "No. It needs block verification."
    line: vllm 0.27.0, vllm/v1/worker/gpu/spec_decode/rejection_sampler_utils.py:342
    upstream: vllm-project/vllm#50939
    when: when block verification meets a draft of -1
    confirmed: A direct call of the kernels, with bounds checks.
    suite: vllm-block-dead-rows.yaml
    seen:
      - {adapter: vllm, releases: ">=0.25,<0.28", cases: [block-fixed-dead-rows], checks: [contract]}
  - name: read past the end
    what: >-
      When the last request's window is short, block verification reads one element past the draft tokens.
    fixed_in: "0.32.0"
    avoid: set rejection_sample_method to standard
    sign:
      conditions: [block verification, windows that vary]
      checks: [contract]
      findings: contract.out-of-bounds
      facts: {tensor: "draft_sampled*"}
      code: [{file: spec_decode/rejection_sampler_utils.py, lacks: "logit_idx + 1 >= tl.num_programs"}]
    reachable: "No. It needs block verification."
    line: vllm 0.31.0, vllm/v1/worker/gpu/spec_decode/rejection_sampler_utils.py:435
    when: in block verification, when the last request has fewer drafts than the others
    confirmed: A direct call of the kernels, with bounds checks.
    suite: vllm-read-past-end.yaml
    seen:
      - {adapter: vllm, releases: ">=0.28,<0.32", cases: [block-sampled-ragged], checks: [contract]}
  - name: NaN q gives token 0
    what: A row of q that is NaN or all -inf empties the residual, and token 0 comes out even if it is forbidden.
    avoid: set draft_sample_method to greedy
    sign:
      checks: [nan-row, empty-row]
      code: [{file: spec_decode/rejection_sampler_utils.py}, {file: v1/sample/rejection_sampler.py}]
    reachable: "No. It needs sampled drafts, and a drafter that puts out NaN."
    line: >-
      vllm 0.35.0, vllm/v1/worker/gpu/spec_decode/rejection_sampler_utils.py:988, and
      vllm 0.33.0, vllm/v1/sample/rejection_sampler.py:1106
    when: when the drafter's logits are NaN or all -inf
    confirmed: A direct call of each runner's kernels on the interpreter.
    suite: vllm-nan-q.yaml
    seen:
      - {adapter: vllm, cases: [standard-sampled, block-sampled], checks: [nan-row, empty-row]}
      - {adapter: vllm-v1, cases: [standard-sampled], checks: [nan-row, empty-row]}
  - name: 0 over 0 is accepted
    what: >-
      Block verification accepts a draft that both p and q rule out, as the minimum of NaN and 0 is 0.
      A drafter that samples from its q never sends one.
    sign: {conditions: [block verification], checks: [zero-q], code: [{file: spec_decode/rejection_sampler_utils.py}]}
    reachable: "No. It needs block verification, and a draft that its own q rules out."
    line: vllm 0.35.0, vllm/v1/worker/gpu/spec_decode/rejection_sampler_utils.py:413
    confirmed: A direct call of the kernels on the interpreter.
    suite: vllm-block-zero-q.yaml
    seen:
      - {adapter: vllm, cases: [block-sampled], checks: [zero-q]}
  - name: uniform of 0
    what: The V1 runner accepts when p / q >= u, so a float64 uniform of exactly 0 accepts a forbidden draft. 0.34 removed that runner.
    sign:
      checks: [forced-draws]
      code: [{file: v1/sample/rejection_sampler.py, has: "draft_prob >= uniform_prob"}]
    reachable: "Yes, in about one draw of 2^53."
    line: vllm 0.33.0, vllm/v1/sample/rejection_sampler.py:951
    fixed_in: "0.34.0"
    confirmed: A direct call of the kernels on the interpreter.
    suite: vllm-zero-uniform.yaml
    seen:
      - {adapter: vllm-v1, cases: [standard-sampled, standard-fixed], checks: [forced-draws]}
  - name: uniform of 1
    what: >-
      About one 64-bit draw in 2^54 rounds to a uniform of 1. Its Gumbel noise is infinite, and a forbidden token
      or a padding lane can then win, depending on the order of the reduction. From 0.22 the noise is float32 by default.
    reachable: "Yes, where the V2 runner serves, in about one draw of 2^54."
    line: vllm 0.19.0, vllm/v1/worker/gpu/sample/gumbel.py:61
    fixed_in: "0.22.0"
    without_speculation: true
    confirmed: A direct call of the sampler, with its random words forced.
    suite: vllm-uniform-of-one.yaml
    seen:
      - {adapter: vllm, releases: ">=0.19,<0.22", cases: [standard-sampled], checks: [forced-draws]}
  - name: top-p drops a token
    what: >-
      Where top-p should keep every token that is still allowed, vLLM's Triton kernel can drop the least likely.
    avoid: send requests without a top_p
    sign:
      conditions: [a top_p that cuts nothing]
      cured_by: no top_p
      code: [{file: ops/topk_topp_triton.py, lacks: HIST_ITEMS}]
    reachable: "Yes, by a request with a `top_p` below 1, in a batch of over 64 rows."
    line: vllm 0.35.0, vllm/v1/sample/ops/topk_topp_triton.py:544 and 713
    fixed_in: "0.36.0"
    without_speculation: true
    when: when top_p should keep every allowed token
    confirmed: A direct call on the interpreter. A top-p of 0.85 keeps two tokens of (0.5, 0.3, 0.2).
    suite: vllm-top-p-kernel.yaml
    seen:
      - {adapter: vllm, cases: [standard-fixed-top-p-keeps-all], checks: [law, paired, acceptance, contract]}
      - {adapter: vllm-v1, cases: [standard-fixed-top-p-keeps-all], checks: [law, paired, acceptance]}
  - name: bad words miss a draft
    what: >-
      The V2 runner matches a bad word against the token before each draft, so a word that begins among the round's
      drafts gets through, and a harmless token can be banned.
    fixed_in: "0.28.0"
    avoid: send requests without bad words of several tokens
    sign:
      conditions: [bad_words]
      cured_by: no bad_words
      code: [{file: gpu/sample/bad_words.py, has: "+ spec_offset)"}]
    reachable: "Yes, where the V2 runner serves, by any request with a bad word of several tokens."
    line: vllm 0.27.0, vllm/v1/worker/gpu/sample/bad_words.py:155
    upstream: vllm-project/vllm#52311
    when: with a bad word of several tokens
    confirmed: With that one index raised by 1, the same release passes.
    suite: vllm-bad-words.yaml
    seen:
      - {adapter: vllm, releases: "<0.28", cases: [pairs-bad-words-d343], checks: [law, paired, acceptance]}
  - name: placeholder drafts accepted
    what: >-
      The scheduler pads a new request that has one token to compute with placeholder drafts, and the V2 runner verifies them as
      drafts of token 0. A grammar doesn't mask the rows after them, and a sampled drafter's q for them is stale.
    fixed_in: "0.31.0"
    avoid: send prompts of two tokens or more
    when: when a prompt of one token arrives while other requests decode
    sign:
      conditions: [one-token-prompt, [grammar, sampled drafts]]
      unless: [a recurrent state]
      checks: [scenario]
      findings: [contract.ends-early, scenario.wrong-token, scenario.wrong-logprobs]
      code: [{file: spec_decode/rejection_sampler.py, has: "draft_sampled = input_batch.input_ids[input_batch.logits_indices]"}]
    reachable: "Yes, where the V2 runner serves, by a request with a grammar whose prompt is one token."
    line: vllm 0.30.0, vllm/v1/worker/gpu/spec_decode/rejection_sampler.py:297
    upstream: vllm-project/vllm#54137
    confirmed: It is publicly reported of the first step after a remote prefill. 0.31.0 marks those drafts as placeholders, and passes the same requests.
    suite: vllm-placeholder-drafts.yaml
  - name: drafts escape the grammar
    what: >-
      With async scheduling, the scheduler fetches a request's drafts for its grammar only while an earlier step of it is in flight.
      After the request has sat out a step, the masks of its drafts allow every token.
    fixed_in: "0.35.0"
    avoid: pass --no-async-scheduling
    when: when a request with a grammar sits out a step, as it does near its limit of tokens
    sign:
      conditions: [grammar, async scheduling]
      checks: [scenario]
      findings: [scenario.wrong-token, scenario.wrong-logprobs, contract.ends-early]
      code: [{file: vllm/v1/core/sched/async_scheduler.py, has: pending_structured_output_tokens, lacks: has_structured_output_spec_decode}]
    reachable: "Yes, where the V2 runner serves, by any request with a grammar."
    line: vllm 0.34.0, vllm/v1/engine/core.py:797
    upstream: vllm-project/vllm#54437
    confirmed: By reading. 0.35.0 fetches the drafts at that line. The public report has the same open masks, with pipeline stages.
    suite: vllm-drafts-escape-grammar.yaml
  - name: placeholder as an address
    what: The V1 runner's kernel takes a placeholder draft's -1 for a token, and reads p and q at it.
    fixed_in: "0.25.0"
    when: when a draft is a placeholder
    sign:
      conditions: [grammar]
      checks: [contract, scenario]
      findings: contract.out-of-bounds
      code: [{file: vllm/v1/sample/rejection_sampler.py, has: rejection_random_sample_kernel, lacks: "if draft_token_id < 0"}]
    reachable: "Yes, where the V1 runner serves, by a request that samples and has a grammar."
    line: vllm 0.22.0, vllm/v1/sample/rejection_sampler.py:805
    upstream: vllm-project/vllm#46533
    confirmed: The public fix describes it, and 0.25.0 is the first release with its test of the id.
  - name: stop ban lifted early
    what: >-
      With async scheduling, the V1 runner counts a round's drafts as accepted before it knows, and lifts the ban on stop tokens for good
      if they would reach min_tokens. A stop token can then stand in the middle of a reply. 0.34 removed that runner.
    avoid: turn async scheduling off
    sign:
      conditions: [min_tokens]
      checks: [contract, scenario, law]
      findings: [contract.past-stop, law.forbidden-token]
      code: [{file: vllm/v1/worker/gpu_model_runner.py, has: "output_token_ids.extend([-1] * optimistic_num_accepted)"}]
    reachable: "Yes, where the V1 runner serves EAGLE or MTP, by any request with `min_tokens`."
    line: vllm 0.26.0, vllm/v1/worker/gpu_model_runner.py:1361
    fixed_in: "0.34.0"
    when: when drafts that would reach min_tokens are rejected
    confirmed: >-
      By reading. The processor drops a request once its list of tokens, placeholders included, is long enough (logits_processor/builtin.py:206).
      It goes away with sync scheduling.
  - name: one token too many before a stop
    what: The V2 runner bans stop tokens for one position more than `min_tokens` asks, with or without speculation.
    fixed_in: "0.24.0"
    sign:
      conditions: [min_tokens]
      cured_by: no min_tokens
      code: [{file: gpu/sample/logit_bias.py, has: "and pos < min_len"}]
    reachable: "Yes, where the V2 runner serves, by any request with `min_tokens`."
    line: vllm 0.23.0, vllm/v1/worker/gpu/sample/logit_bias.py:225
    without_speculation: true
    confirmed: With that one position raised by 1, as 0.24 has it, the same release passes.
    suite: vllm-min-tokens.yaml
    seen:
      - {adapter: vllm, releases: "<0.24", cases: [pairs-stop-316c, standard-fixed-min-tokens], checks: [law, paired, acceptance]}
  - name: no logprobs
    what: With sampled drafts, the V2 runner returns no logprobs.
    fixed_in: "0.19.0"
    sign:
      conditions: [logprobs, sampled drafts]
      checks: [contract]
      findings: contract.missing-logprobs
      code: [{file: spec_decode/rejection_sampler.py, has: "sampled token ids. logprobs_tensors = None"}]
    reachable: "No. It needs the V2 runner with `rejection_sample_method: probabilistic`."
    line: vllm 0.18.0, vllm/v1/worker/gpu/spec_decode/rejection_sampler.py:328
    upstream: vllm-project/vllm#37237
    confirmed: That line sets them to None, under a note that they are still to be done.
    suite: vllm-no-logprobs.yaml
    seen:
      - adapter: vllm
        releases: "<0.19"
        cases: [standard-sampled-raw-logprobs, standard-sampled-processed-logprobs]
        checks: [contract, law, paired, acceptance, drafts, logprobs]
  - name: chosen logprobs dropped
    what: While it speculates, the V2 runner ignores a request's `logprob_token_ids`. The request gets no logprobs, or those of other tokens.
    fixed_in: "0.34.0"
    avoid: ask for the likeliest tokens with `logprobs`
    sign:
      conditions: [logprobs of chosen tokens]
      checks: [contract, logprobs]
      findings: [contract.missing-logprobs, logprobs.value, logprobs.rank, logprobs.list]
      code: [{file: spec_decode/rejection_sampler.py, lacks: logprob_token_ids}]
    reachable: "Yes, by any request with `logprob_token_ids`."
    line: vllm 0.32.0, vllm/v1/worker/gpu/spec_decode/rejection_sampler.py:186
    upstream: vllm-project/vllm#44727
    when: for a request with logprob_token_ids
    confirmed: "The file never reads the field, which the plain sampler does. A comment on vLLM #44727 reports the same of a running server."
    suite: vllm-chosen-logprobs.yaml
    seen:
      - {adapter: vllm, releases: ">=0.21,<0.34", cases: [standard-fixed-processed-chosen], checks: [contract, logprobs]}
  - name: target cut to a narrower q
    what: >-
      Where the draft model's vocabulary is smaller than the target's, the verifier cuts the target's logits to the width of q.
      The target's last tokens then never come in a round that has drafts.
    fixed_in: "0.36.0"
    avoid: set draft_sample_method to greedy
    when: when the draft model's vocabulary is smaller than the target's
    sign:
      conditions: [a narrower q]
      checks: [law, paired, calls, acceptance]
      code: [{file: spec_decode/rejection_sampler_utils.py, has: "vocab_size = min(vocab_size, draft_logits.size(-1))"}]
    reachable: >-
      No. It needs `draft_sample_method: probabilistic`, and a draft head such as EAGLE's or DFlash's with a smaller `vocab_size`,
      which vLLM refuses only for `draft_model`. The cut was written for ids that are mere padding, and is harmless for those.
    line: vllm 0.35.0, vllm/v1/worker/gpu/spec_decode/rejection_sampler_utils.py:1214
    confirmed: That line is a plain minimum of the two widths. With it taken out in 0.36.0, the same cases pass.
    suite: vllm-narrow-q.yaml
    seen:
      - {adapter: vllm, releases: ">=0.25,<0.36", cases: [standard-sampled-narrow-q], checks: [law, paired, acceptance]}
  - name: read past a narrower q
    what: >-
      The drafter keeps q as wide as its own vocabulary, and the verifier reads it as wide as the target's. With a smaller draft
      vocabulary, each row of q so runs on into the next, and the last one past the end of the cache.
    fixed_in: "0.25.0"
    avoid: set draft_sample_method to greedy, or before 0.21 rejection_sample_method to strict
    when: when the draft model's vocabulary is smaller than the target's
    sign:
      conditions: [a narrower q]
      checks: [contract]
      findings: contract.out-of-bounds
      code:
        - {file: rejection_sampler_utils.py, has: "vocab_size = target_logits.shape", lacks: "draft_logits.size(-1)"}
        - {file: spec_decode/rejection_sampler.py, has: "vocab_size = target_logits.shape"}
    reachable: "No. It needs sampled drafts, and a draft head with a smaller `vocab_size`."
    line: vllm 0.24.0, vllm/v1/worker/gpu/spec_decode/rejection_sampler_utils.py:520
    confirmed: By reading. The speculator sizes its cache by the draft model's config (speculator.py:95), and 0.25.0 takes the smaller of the two widths.
    suite: vllm-read-past-narrow-q.yaml
    seen:
      - {adapter: vllm, releases: ">=0.19,<0.25", cases: [standard-sampled-narrow-q], checks: [contract, law, paired, acceptance]}
  - name: min-p ignored
    what: A request's min_p is never applied while it speculates, so tokens below the cut are emitted. From 1.0.1 the verifier applies it, but the scheduler refuses such a request.
    fixed_in: "1.0.1"
    avoid: send requests without a min_p
    sign:
      conditions: [min_p]
      findings: [law.forbidden-token, scenario.wrong-token]
      code: [{file: speculative/eagle_utils.py, lacks: min_ps}, {file: dspark/dspark_accept.py, lacks: min_p}]
    reachable: "Yes, by any request with a `min_p`."
    line: sglang 0.5.23, sglang/srt/speculative/eagle_utils.py:728 and sglang/kernels/ops/speculative/dspark/dspark_accept.py:108
    confirmed: On the interpreter, a draft that min_p forbids is accepted. Through the same adapters, 1.0.1 rejects it.
    suite: sglang-min-p.yaml
    seen:
      - {adapter: sglang, releases: "<1", cases: [standard-sampled-min-p], checks: [law, paired, acceptance]}
      - {adapter: sglang-dspark, releases: "<1", cases: [standard-sampled-min-p], checks: [law, paired, acceptance]}
  - name: relaxed penalties
    what: >-
      Every row of a round gets the penalties of its first, so a token can repeat within a round unpenalised, and the ban on
      stop tokens outlasts min_new_tokens.
    fixed_in: "1.0.1"
    sign:
      conditions: [[presence_penalty, frequency_penalty, repetition_penalty, min_tokens]]
      unless: [the dspark speculator]
      cured_by: [no presence_penalty, no frequency_penalty, no repetition_penalty, no min_tokens]
      code: [{file: speculative/eagle_utils.py, has: "repeat_interleave(sampling_info.acc_additive_penalties"}]
    reachable: "Yes, by any request with a penalty or `min_new_tokens`."
    line: sglang 0.5.23, sglang/srt/speculative/eagle_utils.py:563
    confirmed: On the interpreter, a draft repeats under a presence penalty of 100. The source calls its penalties relaxed.
    suite: sglang-penalties.yaml
    seen:
      - {adapter: sglang, releases: "<1", cases: [standard-fixed-penalties, pairs-repetition-up-f504, pairs-frequency-up-704d, pairs-stop-316c, standard-fixed-min-tokens], checks: [law, paired, acceptance]}
  - name: NaN in the next row
    what: In block verification, a q row of NaN makes the draft before it fail, which biases that token.
    avoid: leave out --speculative-use-block-verification
    sign:
      conditions: [block verification]
      checks: [nan-row, empty-row]
      code: [{file: speculative/reject_sampling.py}]
    reachable: "No. It needs `--speculative-use-block-verification`, and a drafter that puts out NaN."
    line: sglang 1.0.1, sglang/kernels/ops/speculative/reject_sampling.py:120 and 846
    confirmed: A direct call of the kernels on the interpreter.
    suite: sglang-block-nan.yaml
    seen:
      - {adapter: sglang, releases: ">=0.5.23", cases: [block-sampled], checks: [nan-row, empty-row]}
      - {adapter: sglang-dspark, releases: ">=0.5.23", cases: [block-sampled], checks: [nan-row, empty-row]}
  - name: cuts skip the drafts
    what: top_k, top_p and min_p are applied to the bonus token alone, so forbidden tokens are emitted.
    avoid: send greedy requests, or ones with no top_k, top_p or min_p
    sign:
      conditions: [[top_k, top_p, min_p]]
      findings: law.forbidden-token
      code: [{file: spec_decode/reject_sampler.py, has: "sampling(bonus_logits)"}]
    reachable: "Yes, by any sampled request with one of these cuts. `top_k` is 50 by default."
    line: lmdeploy 0.18.0, lmdeploy/pytorch/spec_decode/reject_sampler.py:49
    confirmed: A direct call of the engine's make_sampling_inputs, logits processor and sampler, with its torch operators.
    suite: lmdeploy-cuts.yaml
    seen:
      - {adapter: lmdeploy, cases: [standard-fixed-top-k-top-p, standard-sampled-min-p, standard-sampled-both-cuts, standard-fixed-both-cuts], checks: [law, paired, acceptance]}
  - name: penalty skips the drafts
    what: The repetition penalty doesn't count the round's own drafts.
    sign:
      conditions: [repetition_penalty]
      cured_by: no repetition_penalty
      code: [{file: spec_decode/spec_agent.py, has: "v.repeat_interleave(num_tokens"}]
    reachable: "Yes, by any request with a repetition penalty."
    line: lmdeploy 0.18.0, lmdeploy/pytorch/spec_decode/spec_agent.py:73
    avoid: send requests without a repetition_penalty
    confirmed: A direct call of the engine's make_sampling_inputs, logits processor and sampler, with its torch operators.
    suite: lmdeploy-penalty.yaml
    seen:
      - {adapter: lmdeploy, cases: [pairs-repetition-up-f504], checks: [law, paired, acceptance]}
  - name: forbidden token at the edges
    what: A float64 uniform of exactly 0 accepts a forbidden draft. A q row of NaN, which the engine never passes, gives token 0.
    reachable: "Yes for the uniform of 0, in about one draw of 2^53. No for the row of NaN."
    line: lmdeploy 0.18.0, lmdeploy/pytorch/kernels/cuda/rejection_sampling.py:124 and 176
    confirmed: A direct call of the kernels on the interpreter.
    suite: lmdeploy-probes.yaml
    seen:
      - {adapter: lmdeploy, cases: [standard-sampled], checks: [forced-draws, nan-row, empty-row]}
  - name: NaN q raises
    what: A row of q that is NaN or all -inf stops generation with an exception. No wrong token is emitted.
    reachable: "No, unless the assistant model puts out NaN."
    line: transformers 5.27.1, transformers/generation/utils.py:4517
    confirmed: A direct call of the function.
    suite: transformers-nan-q.yaml
    seen:
      - {adapter: transformers, cases: [standard-sampled], checks: [nan-row, empty-row]}
  - name: stop strings only at a round's end
    what: >-
      Assisted generation looks for a stop string only after a round's last token. So it misses one that an accepted draft completes,
      and goes on. With a draft model, `generate` refuses stop strings instead.
    avoid: cut the reply at its first stop string yourself
    sign:
      conditions: [stop strings]
      checks: [contract]
      findings: contract.past-stop-string
      code: [{file: transformers/generation/utils.py, has: "input_ids = torch.cat((input_ids, valid_tokens), dim=-1)"}]
    reachable: "Yes, by any call with `stop_strings` and prompt lookup, MTP or DFlash."
    line: transformers 5.27.1, transformers/generation/utils.py:4254
    when: when a stop string ends inside a round
    confirmed: A direct call of `generate` on a small Llama, in 5.15.0 and 5.27.1. It gives 1 token plainly, and 9 with prompt lookup.
    suite: transformers-stop-strings.yaml
  - name: end of text inside a block
    what: MTP and DFlash draft past an end-of-text token, and only a round's last token is tested. So the reply goes on after it.
    fixed_in: "5.16.0"
    sign:
      conditions: [stop_tokens, [the mtp speculator, the dflash speculator]]
      checks: [contract]
      findings: contract.past-stop
      code: [{file: transformers/generation/utils.py, has: "def _assisted_decoding", lacks: eos_positions}]
    reachable: "Yes, with MTP or DFlash."
    line: transformers 5.15.0, transformers/generation/utils.py:3859
    upstream: huggingface/transformers#47912
    when: when MTP or DFlash drafts the end of text
    confirmed: It is publicly reported, and 5.16.0 has the fix.
  - name: prompt taken for a stop
    what: >-
      A round without drafts tests the text so far for a stop, as if it were a draft. A prompt that ends with an end-of-text token
      or a stop string then gets an empty reply.
    fixed_in: "5.18.0"
    sign:
      conditions: [[stop_tokens, stop strings]]
      checks: [contract]
      findings: contract.ends-early
      code: [{file: transformers/generation/utils.py, has: "is_done_candidate = stopping_criteria(candidate_input_ids, None)"}]
    reachable: "Yes, by a prompt that ends with one of its stops."
    line: transformers 5.15.0, transformers/generation/utils.py:3696
    upstream: huggingface/transformers#48981
    when: when the prompt ends with a stop token or a stop string
    confirmed: A direct call of `generate` on a small Llama. In 5.15.0 it gives 2 tokens plainly, and none with prompt lookup.
  - name: top-k before top-p
    what: >-
      Both verifiers find top-p's cut in what top-k has left. The plain sampler finds it in the whole distribution, so
      speculation drops tokens that should stay.
    fixed_in: "1.0.1"
    avoid: send top_k or top_p, and not both
    sign:
      conditions: [top_k, top_p]
      cured_by: no top_k
      code: [{file: speculative/eagle_utils.py, has: "top_p_renorm_prob(target_probs"}, {file: speculative/dflash_utils.py, lacks: _adjust_top_p_for_top_k}]
    reachable: "Yes, by any request that has both `top_k` and `top_p`."
    line: sglang 0.5.20, sglang/srt/speculative/eagle_utils.py:884 and sglang/srt/speculative/dflash_utils.py:1132
    upstream: sgl-project/sglang#36173
    when: when a request has both top_k and top_p
    confirmed: On the interpreter, a draft is rejected that a direct call of the engine's plain torch sampler returns. 1.0.1 accepts it.
    suite: sglang-cut-order.yaml
    seen:
      - {adapter: sglang, releases: "<1", cases: [standard-sampled-both-cuts, standard-fixed-both-cuts], checks: [law, paired, acceptance]}
      - {adapter: sglang-dspark, releases: "<1", cases: [standard-sampled-both-cuts, standard-fixed-both-cuts], checks: [law, paired, acceptance]}
  - name: scan picks an empty lane
    what: >-
      The chain sampler takes the first lane whose running sum exceeds its coin, and doesn't mask empty lanes. A GPU's scan can round
      such a lane higher than the last token, and the largest of the 2^24 coins then picks it: an id past the vocabulary, or a forbidden
      token. At that coin it happened in 10.5% of random rows of 5 tokens, and in 10 of 10,000 rows of 151,936 under top-k 50, all
      of those inside the vocabulary. It doesn't show on a CPU.
    reachable: "Yes with DSpark, for requests that sample. EAGLE needs `--speculative-use-rejection-sampling`."
    line: sglang 1.0.1, sglang/kernels/ops/speculative/reject_sampling.py:240
    avoid: send only greedy requests
    confirmed: A direct call of the kernel on an H200. With empty lanes masked, 240 million rounds give no such token.
    suite: sglang-scan-rounding.yaml
  - name: graph writes no q
    what: >-
      The drafter's CUDA graph is captured without the buffer for q. So from the second draft on, the verifier tests a sampled draft
      against a stale q.
    fixed_in: "0.19.0"
    avoid: set rejection_sample_method to strict
    when: with CUDA graphs and two sampled drafts or more
    sign:
      conditions: [sampled drafts]
      checks: [law, scenario]
      findings: [law.bias, scenario.graphs-differ]
      code: [{file: vllm/v1/worker/gpu/spec_decode/eagle/speculator.py, has: "draft_logits_out: torch.Tensor | None = None"}]
    reachable: "No. It needs the V2 runner with `rejection_sample_method: probabilistic`."
    line: vllm 0.18.0, vllm/v1/worker/gpu/spec_decode/eagle/speculator.py:194
    confirmed: By reading. The captured call leaves `draft_logits_out` at None. The same cases pass without graphs.
  - name: padded rows write q
    what: >-
      The padded rows of a draft step's CUDA graph keep the slots of live requests, and write their logits over those requests' q.
    avoid: set `draft_sample_method` to greedy
    sign:
      conditions: [sampled drafts]
      checks: [scenario]
      findings: scenario.graphs-differ
      code:
        - {file: vllm/v1/worker/gpu/spec_decode/eagle/speculator.py, has: "self.idx_mapping[:num_reqs].copy_(", lacks: "[num_reqs:].fill_(-1)"}
        - {file: vllm/v1/worker/gpu/spec_decode/speculator.py, has: "self.idx_mapping[:num_reqs].copy_(", lacks: "[num_reqs:].fill_(-1)"}
    reachable: "No. It takes the V2 runner and probabilistic drafts."
    line: vllm 0.22.0, vllm/v1/worker/gpu/spec_decode/eagle/speculator.py:512
    fixed_in: "0.25.0"
    upstream: vllm-project/vllm#47066
    when: when a CUDA graph pads the drafter's batch
    confirmed: The public fix describes it, and 0.25.0 is the first release with its line. Without that line, 0.36.0 shows it on an H200 too.
    seen:  # a request's tokens depend on its neighbours, so its keys get no verdict. Without graphs they pass
      - {adapter: vllm, releases: "==0.20.0", cases: [vllm-engine/grammar], checks: [keys]}
  - name: bonus token can't stop
    what: >-
      The V1 runner's bonus token doesn't count the round's drafts towards min_tokens, so stop tokens stay banned there in the round
      that reaches the minimum. 0.34 removed that runner.
    sign:
      conditions: [min_tokens]
      checks: [law, paired, calls, logprobs]
      cured_by: no min_tokens
      code: [{file: v1/sample/rejection_sampler.py}]
    reachable: "Yes, where the V1 runner serves, by any request with `min_tokens`."
    line: vllm 0.33.0, vllm/v1/sample/sampler.py:464
    fixed_in: "0.34.0"
    confirmed: A direct call of the engine's processor, which frees a position as a draft's row and bans it as the bonus row.
    suite: vllm-v1-min-tokens.yaml
    seen:
      - {adapter: vllm-v1, cases: [standard-fixed-min-tokens], checks: [law, paired, acceptance]}
  - name: stop ban outlasts its minimum
    what: A request's ban on its stop tokens is copied to every row of a round, so it lasts past min_new_tokens.
    sign:
      conditions: [min_tokens]
      cured_by: no min_tokens
      code: [{file: spec_decode/spec_agent.py, has: "v.repeat_interleave(num_tokens"}]
    reachable: "Yes, by any request with `min_new_tokens`."
    line: lmdeploy 0.18.0, lmdeploy/pytorch/spec_decode/spec_agent.py:73
    avoid: send requests without min_new_tokens
    confirmed: A direct call of the engine's make_sampling_inputs, logits processor and sampler, with its torch operators.
    suite: lmdeploy-min-tokens.yaml
    seen:
      - {adapter: lmdeploy, cases: [pairs-stop-316c, standard-fixed-min-tokens], checks: [law, paired, acceptance]}
  - name: NGRAM inflates token 0
    what: >-
      NGRAM pads a short tree with children of the root that hold token 0. The tree verifier adds p(0) to its running
      sum for each copy, so a token 0 that is due 5% of the time comes 55% of the time.
    line: sglang 1.0.1, sglang/kernels/jit/csrc/ngram_corpus/result.cpp:36
    when: with NGRAM, for requests that sample
    confirmed: The engine's NgramCorpus, link kernel and sampler, called directly on a grid of 100 coins. The battery's case also fails on an H200.
    avoid: send only greedy requests, or choose another --speculative-algorithm
    sign:
      conditions: [n-gram drafts]
      cured_by: distinct siblings
      code: [{file: ngram_corpus/result.cpp, has: "token.emplace_back(0)"}]
    reachable: "Yes, with `--speculative-algorithm NGRAM`, by any request that samples."
    suite: sglang-ngram-padding.yaml
    seen:
      - {adapter: sglang, releases: ">=0.5.23", cases: [tree-ngram-by-engine], checks: [law, paired]}
  - name: last id when nothing is left
    what: If the siblings cover the support and their sum rounds to the coin or below, or the row is NaN, the tree verifier emits the last id, though it is forbidden.
    line: sglang 1.0.1, sglang/kernels/jit/include/sgl_kernel/speculative/sampling.cuh:185
    avoid: send requests without a top_k or top_p
    confirmed: A direct call of the kernel on a CPU, with the largest coin.
    reachable: "Yes, with a top-k or top-p that leaves few tokens, and one of the very largest coins."
  - name: missing parent
    what: If a selected draft's parent wasn't selected, EAGLE's tree builder reads out of bounds.
    line: sglang 1.0.1, sglang/kernels/jit/include/sgl_kernel/speculative/eagle.cuh:83 and 117
    confirmed: A direct call of build_tree_kernel_efficient on a CPU.
    reachable: "No, unless the drafter's scores are NaN."
  - name: offsets wrap
    what: From 2^32 probabilities in a batch on, a request is verified against another's rows.
    line: sglang 0.5.23, sglang/kernels/jit/include/sgl_kernel/speculative/sampling.cuh (cur_prob_offset)
    confirmed: On an H200, with 4,100 requests of 8 nodes and 131,072 tokens, the last four got the token of the first rows. In 1.0.1 they got their own.
    fixed_in: "1.0.1"
    reachable: "No. It takes 17 GB of probabilities in one batch."
  - name: draft of -1
    what: The chain verifier reads out of bounds at a draft of -1.
    line: flashinfer-python 0.7.7, flashinfer/data/include/flashinfer/sampling.cuh:2348 (1913 in 0.7.2)
    confirmed: A direct call. The CPU stops it at that line, and an H200 reports an illegal memory access.
    reachable: "No, unless the caller pads with -1."
  - name: NaN row gives no token
    what: A target row of NaN gives token -1 in 0.7.7, and whatever shared memory held in 0.7.2.
    line: flashinfer-python 0.7.7, flashinfer/data/include/flashinfer/sampling.cuh:2453
    confirmed: A direct call. 0.7.7 gives -1 on a CPU and on an H200. 0.7.2 gives the CPU's filler, -1, and 0 on an H200.
    reachable: "No. It takes NaN logits."
    seen:
      - {adapter: flashinfer, cases: [standard-sampled], checks: [nan-row, empty-row]}
  - name: tokens past a stop string
    what: >-
      A stop string that ends inside a round cuts the text, but the round's later tokens and their logprobs stay in the reply.
    fixed_in: "0.32.0"
    avoid: read the reply's text, and not its token ids
    sign:
      conditions: [stop strings]
      checks: [contract]
      findings: contract.past-stop-string
      code: [{file: vllm/v1/engine/detokenizer.py, has: check_stop_strings, lacks: "del self.token_ids["}]
    reachable: "Yes, by any request with a stop string."
    line: vllm 0.30.0, vllm/v1/engine/detokenizer.py:132
    upstream: vllm-project/vllm#47616
    when: when the string ends inside a round
    confirmed: The public report shows it on a real model. Through the same adapter, 0.32.0 drops those tokens.
    suite: vllm-past-stop-string.yaml
  - name: step without drafts
    what: >-
      After a round that accepted drafts, a step that has no drafts reads a recurrent layer's state from before them.
      Such a step comes at the end of a full context, or when a dynamic window drops to 0.
    fixed_in: "0.32.0"
    avoid: keep each prompt and its max_tokens well below max_model_len, and the window above 0
    sign:
      conditions: [a recurrent state]
      checks: [state]
      findings: state.step-without-drafts
      code: [{file: vllm/v1/attention/backends/gdn_attn.py, has: ".sum().item() == 0"}]
    reachable: "Yes, with a hybrid model such as Qwen3.5, by a request that fills the context."
    line: vllm 0.30.0, vllm/v1/attention/backends/gdn_attn.py:238
    upstream: vllm-project/vllm#56531
    when: when a hybrid model has a step without drafts
    confirmed: It is publicly reported. It goes away without speculation, and in 0.32.0, which removed that condition.
    suite: vllm-step-without-drafts.yaml
  - name: accepted counts permuted twice
    what: >-
      With async scheduling and prefix caching, the V1 runner reorders a hybrid model's counts of accepted drafts twice.
      A request then resumes from another request's count, and so from the wrong recurrent state.
    fixed_in: "0.34.0"
    avoid: pass --no-async-scheduling or --no-enable-prefix-caching
    sign:
      conditions: [a recurrent state, async scheduling, the prefix cache]
      checks: [state]
      findings: state.wrong-logprobs
      code: [{file: vllm/v1/worker/gpu_model_runner.py, has: "if self.use_async_scheduling and prev_req_id_to_index:"}]
    reachable: "Yes, with a hybrid model, prefix caching and the V1 runner, which 0.28.0 chooses for such a model."
    line: vllm 0.32.0, vllm/v1/worker/gpu_model_runner.py:2074
    upstream: [vllm-project/vllm#51571, vllm-project/vllm#53919]
    when: when a hybrid model has prefix caching and async scheduling on the V1 runner
    confirmed: It is publicly reported, and goes away without async scheduling or the cache, as the reports say. 0.34.0 has no V1 runner.
    suite: vllm-counts-permuted.yaml
  - name: padded one-token prompt
    what: >-
      A prompt of one token that arrives while others decode is padded with placeholder drafts. A recurrent layer's prefill takes
      them into its state and can't roll them back, so every later token of the reply has the wrong distribution.
    avoid: send prompts of two tokens or more
    sign:
      conditions: [a recurrent state, one-token-prompt]
      checks: [state]
      findings: state.wrong-logprobs
      code: [{file: vllm/v1/core/sched/scheduler.py, has: "and (scheduled_running_reqs"}]
    reachable: "Yes, with a hybrid model such as Qwen3.5, by a completion whose prompt is one token."
    line: vllm 0.36.0, vllm/v1/core/sched/scheduler.py:1503
    when: when a hybrid model gets a one-token prompt while other requests decode
    confirmed: >-
      On an H200, with a shrunk Qwen3.5: a late prompt of one token has logprobs off by 2.2, and the same prompt alone by 0.005.
      reports/reproducers/vllm_one_token_prompt.py compares the engine with itself.
    suite: vllm-one-token-prompt.yaml
  - name: unmasked first state
    what: >-
      A prompt of one token runs as a decode, so a recurrent layer starts from whatever an earlier request left in its block.
    fixed_in: "0.31.0"
    avoid: send prompts of two tokens or more
    without_speculation: true
    sign:
      conditions: [a recurrent state, one-token-prompt]
      checks: [state]
      findings: state.without-speculation
      code: [{file: vllm/v1/attention/backends/gdn_attn.py, lacks: no_prior_state}]
    reachable: "Yes, with a hybrid model such as Qwen3.5, by a completion whose prompt is one token."
    line: vllm 0.30.0, vllm/v1/attention/backends/gdn_attn.py:251
    when: when a hybrid model gets a one-token prompt
    confirmed: By reading. 0.31.0 runs such a prompt as a prefill, and its comment gives the recycled state as the reason.
  - name: stop string outranks a stop token
    what: >-
      A round is searched for stop strings before it is searched for stop tokens. When it holds a stop token and then a stop string,
      the reply runs past the token, to the end of the string.
    avoid: send no stop strings, since the end of text is a stop token too
    sign:
      conditions: [stop_tokens, stop strings]
      checks: [contract]
      findings: contract.past-stop
      code:
        - {file: sglang/srt/managers/req.py, has: "token and leak the stop string. if self._check_str_based_finish(new_accepted_len):"}
        - {file: sglang/srt/managers/schedule_batch.py, has: "token and leak the stop string. if self._check_str_based_finish(new_accepted_len):"}
    reachable: "Yes, by any request with a stop string."
    line: sglang 1.0.1, sglang/srt/managers/req.py:1504
    when: when a stop string follows the stop token in the same round
    confirmed: The engine's own comment gives that order, and a patch that takes the earlier of the two cures it.
    suite: sglang-stop-token-then-string.yaml
  - name: length outranks a stop
    what: >-
      A request that reaches max_new_tokens in a round isn't searched for stops. So it runs past a stop token or a stop string
      that came earlier in that round.
    fixed_in: "0.5.18"
    sign:
      conditions: [[stop_tokens, stop strings]]
      checks: [contract]
      findings: [contract.past-stop, contract.past-stop-string, contract.wrong-text]
      code: [{file: sglang/srt/managers/schedule_batch.py, has: "def update_finish_state", lacks: _cap_finished_len_at_max_new_tokens}]
    reachable: "Yes, by any request that stops within a window of its limit."
    line: sglang 0.5.17, sglang/srt/managers/schedule_batch.py:1577
    upstream: sgl-project/sglang#33758
    when: when one round holds a stop and reaches max_new_tokens
    confirmed: It is publicly reported, and 0.5.18 has the fix.
  - name: draft indices overrun
    what: >-
      With overlap, a request that has filled the context is drafted for once more. EAGLE's indices of the KV cache then outgrow
      their buffer, which has one context for each request, and a kernel writes past its end. No wrong token was seen.
    fixed_in: "1.0.1"
    sign:
      checks: [contract]
      findings: contract.out-of-bounds
      conditions: [[full-context, the eagle speculator, the eagle3 speculator, the mtp speculator]]
      code: [{file: sglang/srt/layers/attention/triton_backend.py, has: "forward_batch.batch_size, self.topk, self.max_context_len"}]
    reachable: "No. It was seen with the Triton attention backend, for a lone request without a CUDA graph."
    line: sglang 0.5.17, sglang/srt/layers/attention/triton_backend.py:1958
    when: when a request with EAGLE ends at the context's limit
    confirmed: By reading. The last round starts up to a window past the request's end, and 1.0.1 sizes the buffer for that.
  - name: later stop string wins
    what: >-
      When a round completes two stop strings, the reply ends at the one that the request lists first, though the other came earlier.
      It then holds a stop string, and what followed it.
    avoid: give each request one stop string
    sign:
      conditions: [stop strings]
      checks: [contract]
      findings: [contract.past-stop-string, contract.wrong-text]
      code:
        - {file: sglang/srt/managers/req.py, has: "in self.sampling_params.stop_strs: if stop_str in tail_str: self.finished_reason"}
        - {file: sglang/srt/managers/schedule_batch.py, has: "in self.sampling_params.stop_strs: stop_str_in_tail"}
    reachable: "Yes, by any request with two or more stop strings."
    line: sglang 1.0.1, sglang/srt/managers/req.py:1379
    when: when one round completes two stop strings
    confirmed: A direct call of the request's method, in 0.5.20, 0.5.23 and 1.0.1. With the stops d and b, a round of bcde is cut after d.
    suite: sglang-stop-order.yaml
  - name: DSPARK drops penalties
    what: >-
      The DSPARK worker asks for the scheduler's penalties by a name that they no longer have. So no penalty applies while it speculates,
      and a stop token can come before min_new_tokens.
    fixed_in: "1.0.1"
    sign:
      conditions: [[min_tokens, presence_penalty, frequency_penalty, repetition_penalty]]
      unless: [the eagle speculator, the ngram speculator, the none speculator, tree verification]
      code: [{file: sglang/srt/speculative/dflash_utils.py, has: 'getattr(sampling_info, "acc_linear_penalties", None)'}]
    reachable: "Yes, with DSPARK, by any request with a penalty or `min_new_tokens`."
    line: sglang 0.5.23, sglang/srt/speculative/dflash_utils.py:236
    upstream: [sgl-project/sglang#33493, sgl-project/sglang#28180]
    when: with DSPARK and a penalty or min_new_tokens
    confirmed: A direct call of apply_dflash_verify_logits_adjustments, in 0.5.20 and 0.5.23. It leaves a banned token's logit as it was.
    suite: sglang-dspark-penalties.yaml
    seen:
      - {adapter: sglang, releases: "<1", cases: [sglang-engine/stop-tokens], checks: [law]}
  - name: DSPARK needs overlap
    what: >-
      Without overlap, the scheduler passes pp_proxy_tensors, which the DSPARK worker doesn't take, so the first batch raises
      TypeError.
    fixed_in: "0.5.23"
    reachable: "No. It needs `--disable-overlap-schedule`."
    line: sglang 0.5.20, sglang/srt/managers/scheduler.py:4390
    upstream: sgl-project/sglang#39262
    confirmed: The worker's signature lacks that parameter, and the public report has the same error from a server.
  - name: two greedy temperatures
    what: The runner writes 0 for a greedy request and the verifier looks for -1. Beside requests that sample, it divides by 0 and emits wrong tokens.
    line: vllm 0.11.0, vllm/v1/sample/rejection_sampler.py:17 and vllm/v1/worker/gpu_input_batch.py:358
    confirmed: With the constant set to 0, as 0.11.1 has it, the same case passes.
    fixed_in: "0.11.1"
    reachable: "Yes, when greedy and sampling requests share a batch."
    sign:
      conditions: [greedy requests]
      checks: [law, paired, contract]
      code: [{file: v1/sample/sampler.py, has: "torch.where(temp < _SAMPLING_EPS, 1.0, temp)", lacks: predict_bonus_token}]
  - name: drafts skip the logits processors
    what: Penalties, allowed tokens and bad words reach only the bonus token.
    line: vllm 0.11.0, vllm/v1/worker/gpu_model_runner.py:2082
    confirmed: RejectionSampler reads none of those fields of SamplingMetadata.
    fixed_in: "0.11.1"
    reachable: "Yes, with EAGLE. The n-gram proposer doesn't draft for a request with penalties."
    sign:
      conditions: [[repetition_penalty, presence_penalty, frequency_penalty, allowed_tokens, bad_words]]
      code: [{file: v1/sample/rejection_sampler.py, has: "target_probs = compute_probs(", lacks: penalties}]
  - name: raw logprobs are tempered
    what: The raw logprobs of drafts are taken after the temperature and the bans have been applied in place.
    when: for a request with a temperature or a ban
    line: vllm 0.13.0, vllm/v1/sample/rejection_sampler.py:153 and 461
    confirmed: They are right at temperature 1, and for the bonus token. 0.14.0 copies the logits first.
    fixed_in: "0.14.0"
    reachable: "Yes, for a request with logprobs and a temperature other than 1."
    sign:
      conditions: [logprobs]
      checks: [logprobs]
      code: [{file: v1/sample/rejection_sampler.py, has: raw_target_logits, lacks: "target_logits.clone()"}]
  - name: bad words in another request's rows
    what: >-
      The V1 runner counts only the drafts of requests that have bad words. So in a mixed batch it bans a request's words in the rows of
      another, and not in its own.
    line: vllm 0.13.0, vllm/v1/sample/ops/bad_words.py:52
    confirmed: A direct call of apply_bad_words_with_drafts, which masks the first request's row for the second request's word.
    fixed_in: "0.14.0"
    when: when only some requests of a batch have bad words
    reachable: "Yes, when requests with and without bad words share a batch."
    suite: vllm-v1-bad-words-rows.yaml
    sign:
      conditions: [bad_words]
      cured_by: no bad_words
      code: [{file: v1/sample/ops/bad_words.py, has: "start_idx += num_draft_tokens[i]"}]
  - name: another request's greedy flag
    what: The greedy flags have an entry for each draft, and the kernels read them by request. Greedy requests are sampled, and others get the argmax.
    line: lmdeploy 0.16.0, lmdeploy/pytorch/spec_decode/reject_sampler.py:151
    confirmed: With one flag taken for each request, the same case passes.
    fixed_in: "0.17.0"
    reachable: "Yes, when greedy and sampling requests share a batch, with two drafts or more."
    sign:
      conditions: [greedy requests]
      checks: [law, paired, contract]
      code: [{file: spec_decode/reject_sampler.py, has: "is_greedy = (sampling_inputs.top_k == 1)"}]
  - name: product of uniforms
    what: Block verification compares the drafts' ratios with a product of uniforms, and so accepts far too many. The torch code and the Triton kernel both do.
    line: vllm-ascend 182b75e, vllm_ascend/sample/rejection_sampler.py:1561
    confirmed: The torch code, which runs no kernel, and the Triton kernel are both biased.
    avoid: leave enable_block_verify off
    reachable: "No. It needs `enable_block_verify`."
    sign:
      conditions: [block verification]
      code: [{file: sample/rejection_sampler.py, has: "torch.cumprod(uniform_token_probs"}]
  - name: read before the first request
    what: The Triton kernels load the element before an array of offsets, and then discard it.
    line: vllm-ascend 182b75e, vllm_ascend/ops/triton/reject_sample.py:111, 206, 371 and 406
    confirmed: With those loads masked, the same case passes. No Ascend device was tried.
    reachable: "Yes, though the value is never used."
    sign:
      checks: [contract]
      findings: contract.out-of-bounds
      facts: {tensor: "cu_num*", index: "-1"}
      code: [{file: ops/triton/reject_sample.py, has: "tl.where(offset == 0, 0, tl.load("}]
  - name: top-p's search stops early
    what: >-
      vLLM's Triton kernel searches for top-p's cut in 18 steps at most, and keeps too many tokens or too few where those at the cut
      are close, with or without speculation.
    avoid: send requests without a top_p
    reachable: "Yes, by a request with a `top_p` below 1, in a batch of over 64 rows."
    line: vllm 0.35.0, vllm/v1/sample/ops/topk_topp_triton.py:603, 779 and 845
    fixed_in: "0.36.0"
    without_speculation: true
    upstream: vllm-project/vllm#48927
    confirmed: A direct call on the interpreter. With 40 steps and a finer tolerance it is right, as are three rows of GPT-2 that were wrong.
    suite: vllm-top-p-search.yaml
  - name: softmax in half precision
    what: >-
      lmdeploy's sampler takes its softmax in the logits' dtype, with or without speculation. In bfloat16 that biases the bonus token of
      a toy by about 0.001.
    reachable: "Yes, wherever the model's logits are in half precision."
    line: lmdeploy 0.18.0, lmdeploy/pytorch/engine/logits_process.py:526
    without_speculation: true
    confirmed: With that one softmax in float32, the same case passes.
    suite: lmdeploy-half-softmax.yaml
