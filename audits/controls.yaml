# Kinds of fault, most of which engines have shipped. Each is a small patch on the reference verifier, a negative
# control, and follows its twin: the same case without the patch, which must pass. docs/battery.md lists the
# kinds by number. Those that need a GPU are in gpu.yaml.
version: 1
include: [../toys/markov.yaml]
defaults: {verifier: {adapter: reference}, trials: 50000, length: 4, window: 2, calls: 128}

verifiers:
  01-uniforms-read-again:
    adapter: reference
    patches:
      - {file: kernels.py, find: "if uniform(seed, start, i,", replace: "if uniform(seed, start + i, 0,"}
  02-draft-noise-picks-replacement:
    adapter: reference
    patches:
      - {file: noise.py, find: "REPLACE = tl.constexpr(2)", replace: "REPLACE = DRAFT"}
  03-failed-uniform-picks-replacement:
    adapter: reference
    patches:
      - file: kernels.py
        find: "token = sample_residual(p_row, q_row, rejected, weight, seed, start, accepted, REPLACE, V, ONE_HOT)"
        replace: |-
          left = residual_mass(p_row, q_row, rejected, weight, V, ONE_HOT)
                  left *= uniform(seed, start, accepted, ACCEPT, 0)
                  for candidate in range(V):
                      left -= residual(p_row, q_row, rejected, weight, candidate, V, ONE_HOT)
                      token = tl.where((token == NO_TOKEN) & (left < 0), candidate, token)
  04-one-uniform-a-window:
    adapter: reference
    patches:
      - {file: kernels.py, find: "u = uniform(seed, start, i,", replace: "u = uniform(seed, start, 0,"}
  05-requests-share-a-stream:
    adapter: reference
    patches:
      - {file: kernels.py, find: "tl.load(seeds + request)", replace: "tl.load(seeds + request // 2 * 2)"}
  06-every-draft-accepted:
    adapter: reference
    patches:
      - {file: kernels.py, find: "if u < ratio(", replace: "if u < 1 + ratio("}
  07-two-chances:
    adapter: reference
    patches:
      - file: kernels.py
        find: "if u < ratio("
        replace: "if sample(p + i * V, seed, start, i, 3, V) == tl.load(drafts + i) or u < ratio("
  08-zero-accepts-forbidden-draft:
    adapter: reference
    patches:
      - {file: kernels.py, find: "if u < ratio(", replace: "if u <= ratio("}
  # Engines had 24 bits, which takes a real-size tail to show. That is in gpu.yaml.
  09-sixteen-bit-tail:
    adapter: reference
    patches:
      - {file: noise.py, find: "log1p(-u)", replace: "log1p(-tl.floor(u * 2.0**16) * 2.0**-16)"}
  10-argmax-draft-softmax-q:
    adapter: reference
    patches:
      - {file: caller.py, find: "return drafts", replace: "return q.argmax(-1)"}
  11-draft-truncated-q-not:
    adapter: reference
    patches:
      - {file: caller.py, find: "import softmax,", replace: "import top_k, softmax,"}
      - file: caller.py
        find: "drafts = torch.empty_like"
        replace: |-
          if requests.sampling.top_k is not None:
                      q = top_k(q[:, None], requests.sampling.top_k)[:, 0]
                  drafts = torch.empty_like
  12-temperature-missed-on-q:
    adapter: reference
    patches:
      - {file: caller.py, find: "else softmax(logits, temperature)", replace: "else softmax(logits, temperature.sign())"}
  12-temperature-twice-on-q:
    adapter: reference
    patches:
      - {file: caller.py, find: "else softmax(logits, temperature)", replace: "else softmax(logits, temperature**2)"}
  13-logits-read-as-probabilities:
    adapter: reference
    patches:
      - {file: caller.py, find: "else softmax(logits, temperature)", replace: "else logits.float()"}
  14-residual-subtracts-draft-only:
    adapter: reference
    patches:
      - {file: kernels.py, find: "weight * p - q, 0.0", replace: "weight * p - q * (tokens == draft), 0.0"}
  14-residual-subtracts-nothing:
    adapter: reference
    patches:
      - {file: kernels.py, find: "if accepted < depth:", replace: "if accepted > depth:"}
  15-inputs-changed-in-place:
    adapter: reference
    patches:
      - {file: sampling.py, find: "    p = softmax(logits,", replace: "    p = softmax(logits.sub_(logits.amax(-1, keepdim=True)),"}
  16-q-of-another-slot:
    adapter: reference
    patches:
      - {file: kernels.py, find: "q += tl.load(slots + request)", replace: "q += request"}
  16-q-with-another-stride:
    adapter: reference
    patches:
      - {file: caller.py, find: "q.stride(1),", replace: "setup.vocabulary,"}
  17-greedy-at-any-temperature:
    adapter: reference
    patches:
      - {file: sampling.py, find: "softmax(logits, sampling.temperature)", replace: "softmax(logits, 0 * sampling.temperature)"}
  18-truncation-skips-drafts:
    adapter: reference
    patches:
      - file: sampling.py
        find: "    return p\n"
        replace: "    return torch.cat([softmax(logits, sampling.temperature)[:, :-1], p[:, -1:]], 1)\n"
  19-penalties-miss-this-round:
    adapter: reference
    patches:
      - {file: sampling.py, find: "seen = seen | occurs(draft, vocabulary)", replace: "pass"}
  20-replacement-from-next-row:
    adapter: reference
    patches:
      - {file: kernels.py, find: "= p + accepted * V,", replace: "= p + tl.minimum(accepted + 1, depth) * V,"}
  21-block-with-token-residual:
    adapter: reference
    patches:
      - {file: kernels.py, find: "return accepted, accepted_weight", replace: "return accepted, 1.0"}
  22-replacement-in-other-rows:
    adapter: reference
    patches:
      - file: caller.py
        find: "return Outcome("
        replace: |-
          tokens[:, counts.unique() - 1] = tokens.gather(1, counts[:, None] - 1)
                  return Outcome(
  23-dead-row-as-draft:
    adapter: reference
    patches:
      - {file: caller.py, find: "round.draft_tokens.contiguous()", replace: "round.draft_tokens.clamp(min=0)"}
  24-padding-lane-wins:
    adapter: reference
    patches:
      - {file: kernels.py, find: "if tl.max(mass) > 0:", replace: "if tl.max(mass) >= 0:"}
      - {file: kernels.py, find: 'wait / mass, float("inf"))', replace: 'wait / mass, tl.where(tokens < V, float("inf"), 1e38))'}
  25-nan-q-empties-residual:
    adapter: reference
    patches:
      - {file: kernels.py, find: "other=0.0) > 0", replace: "other=0.0) != 0"}
      - {file: kernels.py, find: "if token == NO_TOKEN:", replace: "token = tl.maximum(token, 0)\n    if accepted == depth:"}
  27-q-dropped:
    adapter: reference
    patches:
      - {file: caller.py, find: "ONE_HOT=not setup.has_q", replace: "ONE_HOT=True"}
  # It stops at a draft that the proposal finds unlikely.
  28-window-looks-at-its-draft:
    adapter: reference
    patches:
      - {file: kernels.py, find: "other=0.0) > 0", replace: "other=0.0) > 0.125"}
  slightly-lenient:
    adapter: reference
    patches:
      - {file: kernels.py, find: "if u < ratio(", replace: "if u < 1.001 * ratio("}

  keeps-a-match:
    adapter: reference
    rule: match
    patches:
      - file: kernels.py
        find: "u < ratio(p + i * V, q + i * q_stride, tl.load(drafts + i), ONE_HOT)"
        replace: "sample(p + i * V, seed, start, i, REPLACE, V) == tl.load(drafts + i)"
      - {file: kernels.py, find: "if accepted < depth:", replace: "if accepted > depth:"}
  keyed-by-position:
    adapter: reference
    patches:
      - {file: noise.py, find: "start.to(tl.int32), step,", replace: "(start + step).to(tl.int32), 0,"}
  29-frequency-misses-drafts:
    adapter: reference
    patches:
      - {file: sampling.py, find: "drafts[..., None] == ids]", replace: "drafts[..., None] == ids - vocabulary]"}
  30-bias-reaches-one-row:
    adapter: reference
    patches:
      - {file: sampling.py, find: "bias * (ids >= 0))", replace: "bias * (ids >= 0) * (torch.ones_like(bias).cumsum(1) == 1))"}
  31-allowed-tokens-miss-the-last-row:
    adapter: reference
    patches:
      - {file: masks.py, find: "if sampling.allowed_tokens is not None:", replace: "if row < drafts.shape[1]:"}
  32-masks-read-the-wrong-draft:
    adapter: reference
    patches:
      - {file: masks.py, find: "drafts[:, row, None])", replace: "drafts[:, row - 1, None])"}
  33-masks-ignore-the-drafts:
    adapter: reference
    patches:
      - {file: masks.py, find: "length = length + 1", replace: "pass"}
  35-slot-keeps-its-seed:
    adapter: reference
    patches:
      - {file: caller.py, find: "!= requests.trial]", replace: "< 0]"}
  36-tie-goes-to-the-last-id:
    adapter: reference
    patches:
      - {file: sampling.py, find: "rows.argmax(-1, keepdim=True)", replace: "rows.shape[-1] - 1 - rows.flip(-1).argmax(-1, keepdim=True)"}
  37-top-p-comes-first:
    adapter: reference
    patches:
      - {file: sampling.py, find: "    if sampling.min_p is not None:", replace: "    p = top_p(p, sampling.top_p)\n    sampling = sampling._replace(top_p=None)\n    if sampling.min_p is not None:"}
  38-raw-logprobs-are-processed:
    adapter: reference
    patches:
      - {file: caller.py, find: 'if self.setup.logprobs == "raw":', replace: "if False:"}
  39-logprobs-of-the-next-row:
    adapter: reference
    patches:
      - {file: caller.py, find: "values = table.gather(", replace: "values = table.roll(-1, 1).gather("}
  53-chosen-tokens-ignored:
    adapter: reference
    patches:
      - {file: caller.py, find: "in enumerate(tops):", replace: "in ():"}
  54-target-cut-to-the-width-of-q:
    adapter: reference
    patches:
      - file: caller.py
        find: "target_probabilities(round.target_logits,"
        replace: "target_probabilities(torch.nn.functional.pad(round.target_logits[..., : setup.q_vocabulary], (0, setup.vocabulary - setup.q_vocabulary), value=-torch.inf),"
  40-logits-taken-as-contiguous:
    adapter: reference
    patches:
      - {file: sampling.py, find: "forbid(logits.float(),", replace: "forbid(logits.as_strided(logits.shape, logits.contiguous().stride()),"}
  41-no-running-sum:
    adapter: reference
    patches:
      - {file: trees.py, find: "reached += tl.load(", replace: "reached = tl.load("}
  42-new-uniform-for-each-sibling:
    adapter: reference
    patches:
      - {file: trees.py, find: "uniform(seed, start, accepted, ACCEPT, 0) <", replace: "uniform(seed, start, child, ACCEPT, 0) <"}
  43-later-siblings-stay:
    adapter: reference
    patches:
      - {file: trees.py, find: "tl.store(row + draft, 0.0)", replace: "tl.store(row + draft, 0.0, mask=reached == tl.load(row + draft))"}
  44-sum-not-reset:
    adapter: reference
    patches:
      - {file: trees.py, find: "accepted + 1, 0.0", replace: "accepted + 1, reached"}
  45-last-token-reuses-the-uniform:
    adapter: reference
    patches:
      - {file: trees.py, find: "token = sample(left + node * V, seed, start, accepted, REPLACE, V)", replace: "token = sample(left + node * V, seed, start, accepted, ACCEPT, V)"}
  46-equal-siblings-add-up:
    adapter: reference
    patches:
      - {file: trees.py, find: "reached += tl.load(row + draft)", replace: "reached += tl.load(p + node * V + draft)"}
  48-q-not-renormalised:
    adapter: reference
    patches:
      - {file: trees.py, find: "if not REPLACED:", replace: "if False:"}
  50-typical-acceptance:
    adapter: reference
    patches:
      - {file: trees.py, find: "uniform(seed, start, accepted, ACCEPT, 0) < reached", replace: "tl.load(row + draft) > 0.25"}
  51-penalties-follow-the-order:
    adapter: reference
    patches:
      - {file: sampling.py, find: "[parents[:, node], own]", replace: "[node - 1]"}

targets:
  never-zero: {rows: [[0, 1/2, 1/2]]}
  cycle: {rows: [[0, 1, 0], [0, 0, 1], [1, 0, 0]]}

proposals:
  zero: {kind: fixed, next: [0]}
  overconfident: {kind: sampled, rows: [[0.6, 0.38, 0.02]], noise: engine}
  falling: {kind: sampled, rows: [[0.5, 0.3, 0.2]], noise: engine}

cases:
  - &01 {name: 01-twin, method: block, target: coin, proposal: zero}
  - {<<: *01, name: 01-uniforms-read-again, verifier: 01-uniforms-read-again, expect: {fail: [law, keys]}}
  - &02 {name: 02-twin, target: {rows: [[0.1, 0.5, 0.4]]}, proposal: overconfident, window: 1}
  - {<<: *02, name: 02-draft-noise-picks-replacement, verifier: 02-draft-noise-picks-replacement, expect: {fail: [law]}}
  - &03 {name: 03-twin, target: {rows: [[1/2, 1/4, 1/4]]}, proposal: zero}
  - {<<: *03, name: 03-failed-uniform-picks-replacement, verifier: 03-failed-uniform-picks-replacement, expect: {fail: [law]}}
  - &04 {name: 04-twin, target: coin, proposal: zero}
  - {<<: *04, name: 04-one-uniform-a-window, verifier: 04-one-uniform-a-window, expect: {fail: [law, acceptance]}}
  - &05 {name: 05-twin, target: coin, proposal: zero}
  - {<<: *05, name: 05-requests-share-a-stream, verifier: 05-requests-share-a-stream, expect: {fail: [law, contract]}}
  - &06 {name: 06-twin, target: coin, proposal: zero}
  - {<<: *06, name: 06-every-draft-accepted, verifier: 06-every-draft-accepted, expect: {fail: [law, acceptance]}}
  - &07 {name: 07-twin, target: coin, proposal: zero}
  - {<<: *07, name: 07-two-chances, verifier: 07-two-chances, expect: {fail: [law, acceptance]}}
  - &08 {name: 08-twin, target: never-zero, proposal: zero, probes: [forced-draws]}
  - {<<: *08, name: 08-zero-accepts-forbidden-draft, verifier: 08-zero-accepts-forbidden-draft, expect: {fail: [probes]}}
  - &09 {name: 09-twin, target: {kind: zipf, tokens: 2000, exponent: 0, gap: 13}, proposal: {kind: fixed, next: [1]}, window: 1, trials: 5000}
  - {<<: *09, name: 09-sixteen-bit-tail, verifier: 09-sixteen-bit-tail, expect: {fail: [law]}}
  - &10 {name: 10-twin, target: coin, proposal: {kind: sampled, rows: [[0.6, 0.4]], noise: engine}}
  - {<<: *10, name: 10-argmax-draft-softmax-q, verifier: 10-argmax-draft-softmax-q, expect: {fail: [law, drafts]}}
  - &11 {name: 11-twin, target: {rows: [[0.45, 0.4, 0.15]]}, proposal: falling, top_k: 2}
  - {<<: *11, name: 11-draft-truncated-q-not, verifier: 11-draft-truncated-q-not, expect: {fail: [law, drafts]}}
  - &12 {name: 12-twin, target: sticky, proposal: gapped, temperature: 0.5}
  - {<<: *12, name: 12-temperature-missed-on-q, verifier: 12-temperature-missed-on-q, expect: {fail: [law]}}
  - {<<: *12, name: 12-temperature-twice-on-q, verifier: 12-temperature-twice-on-q, expect: {fail: [law]}}
  - &13 {name: 13-twin, target: sticky, proposal: contrary, logit_shift: 5}
  - {<<: *13, name: 13-logits-read-as-probabilities, verifier: 13-logits-read-as-probabilities, expect: {fail: [law]}}
  - &14 {name: 14-twin, target: {rows: [[0.2, 0.4, 0.4]]}, proposal: {kind: sampled, rows: [[0.6, 0.35, 0.05]]}}
  - {<<: *14, name: 14-residual-subtracts-draft-only, verifier: 14-residual-subtracts-draft-only, expect: {fail: [law]}}
  - {<<: *14, name: 14-residual-subtracts-nothing, verifier: 14-residual-subtracts-nothing, expect: {fail: [law]}}
  - &15 {name: 15-twin, target: sticky, proposal: habit}
  - {<<: *15, name: 15-inputs-changed-in-place, verifier: 15-inputs-changed-in-place, expect: {fail: [contract]}}
  - &16 {name: 16-twin, target: sticky, proposal: contrary, q_padding: 2}
  - {<<: *16, name: 16-q-of-another-slot, verifier: 16-q-of-another-slot, expect: {fail: [law]}}
  - {<<: *16, name: 16-q-with-another-stride, verifier: 16-q-with-another-stride, expect: {fail: [law]}}
  - &17 {name: 17-twin, target: {rows: [[0.6, 0.4]]}, proposal: zero}
  - {<<: *17, name: 17-greedy-at-any-temperature, verifier: 17-greedy-at-any-temperature, expect: {fail: [law]}}
  - &18 {name: 18-twin, target: {rows: [[0.6, 0.3, 0.1]]}, proposal: {kind: fixed, next: [2]}, min_p: 0.25}
  - {<<: *18, name: 18-truncation-skips-drafts, verifier: 18-truncation-skips-drafts, expect: {fail: [law]}}
  - &19 {name: 19-twin, target: {rows: [[1/3, 1/3, 1/3]]}, proposal: zero, presence_penalty: 20, length: 3}
  - {<<: *19, name: 19-penalties-miss-this-round, verifier: 19-penalties-miss-this-round, expect: {fail: [law]}}
  - &20 {name: 20-twin, target: cycle, proposal: zero}
  - {<<: *20, name: 20-replacement-from-next-row, verifier: 20-replacement-from-next-row, expect: {fail: [law]}}
  - &21 {name: 21-twin, method: block, target: sticky, proposal: contrary, window: 3}
  - {<<: *21, name: 21-block-with-token-residual, verifier: 21-block-with-token-residual, expect: {fail: [law]}}
  - &22 {name: 22-twin, target: sticky, proposal: habit}
  - {<<: *22, name: 22-replacement-in-other-rows, verifier: 22-replacement-in-other-rows, expect: {fail: [contract]}}
  - &23 {name: 23-twin, target: sticky, proposal: gapped, window: {kind: varying, max: 4, dead_rows: true, holes: true}}
  - {<<: *23, name: 23-dead-row-as-draft, verifier: 23-dead-row-as-draft, expect: {fail: [contract]}}
  - &24 {name: 24-twin, target: sticky, proposal: gapped-engine-noise, vocabulary: {size: 1025}, length: 8, trials: 5000, probes: [nan-row]}
  - {<<: *24, name: 24-padding-lane-wins, verifier: 24-padding-lane-wins, expect: {fail: [probes]}}
  - &25 {name: 25-twin, target: never-zero, proposal: {kind: sampled, rows: [[0.2, 0.7, 0.1]]}, probes: [nan-row]}
  - {<<: *25, name: 25-nan-q-empties-residual, verifier: 25-nan-q-empties-residual, expect: {fail: [probes]}}
  - &27 {name: 27-twin, target: sticky, proposal: gapped}
  - {<<: *27, name: 27-q-dropped, verifier: 27-q-dropped, expect: {fail: [acceptance]}}
  - &28 {name: 28-twin, target: {rows: [[0.7, 0.3]]}, proposal: {kind: sampled, rows: [[0.9, 0.1]]}}
  - {<<: *28, name: 28-window-looks-at-its-draft, verifier: 28-window-looks-at-its-draft, expect: {fail: [law]}}

  # Faults in the requests that users send.
  - &29 {name: 29-twin, target: sticky, proposal: contrary, frequency_penalty: 1}
  - {<<: *29, name: 29-frequency-misses-drafts, verifier: 29-frequency-misses-drafts, expect: {fail: [law]}}
  - &30 {name: 30-twin, target: sticky, proposal: contrary, logit_bias: {1: 2}}
  - {<<: *30, name: 30-bias-reaches-one-row, verifier: 30-bias-reaches-one-row, expect: {fail: [law]}}
  - &31 {name: 31-twin, target: sticky, proposal: gapped, allowed_tokens: [0, 2]}
  - {<<: *31, name: 31-allowed-tokens-miss-the-last-row, verifier: 31-allowed-tokens-miss-the-last-row, expect: {fail: [law]}}
  - &32 {name: 32-twin, target: sticky, proposal: contrary, bad_words: [[2, 1]]}
  - {<<: *32, name: 32-masks-read-the-wrong-draft, verifier: 32-masks-read-the-wrong-draft, expect: {fail: [law]}}
  - &33 {name: 33-twin, target: sticky, proposal: contrary, grammar: [{0: 0, 2: 1}, {1: 0, 2: 1}]}
  - {<<: *33, name: 33-masks-ignore-the-drafts, verifier: 33-masks-ignore-the-drafts, expect: {fail: [law]}}
  - &34 {name: 34-twin, target: sticky, proposal: gapped, stop_tokens: [1], min_tokens: 1}
  - {<<: *34, name: 34-min-tokens-ignores-the-drafts, verifier: 33-masks-ignore-the-drafts, expect: {fail: [law]}}
  - &35 {name: 35-twin, target: sticky, proposal: habit, seeds: none, batch: 100}
  - {<<: *35, name: 35-slot-keeps-its-seed, verifier: 35-slot-keeps-its-seed, expect: {fail: [law]}}
  - &36 {name: 36-twin, target: {rows: [[0.2, 0.4, 0.4]]}, proposal: {kind: fixed, next: [1, 2, 2]}, temperature: 0}
  - {<<: *36, name: 36-tie-goes-to-the-last-id, verifier: 36-tie-goes-to-the-last-id, expect: {fail: [contract]}}
  - &37 {name: 37-twin, target: sticky, proposal: contrary, top_k: 2, top_p: 0.6}
  - {<<: *37, name: 37-top-p-comes-first, verifier: 37-top-p-comes-first, expect: {fail: [law]}}
  - &38 {name: 38-twin, target: sticky, proposal: contrary, logprobs: raw, temperature: 0.7}
  - {<<: *38, name: 38-raw-logprobs-are-processed, verifier: 38-raw-logprobs-are-processed, expect: {fail: [logprobs]}}
  - &39 {name: 39-twin, target: sticky, proposal: contrary, logprobs: processed, top_k: 2}
  - {<<: *39, name: 39-logprobs-of-the-next-row, verifier: 39-logprobs-of-the-next-row, expect: {fail: [logprobs]}}
  - &40 {name: 40-twin, target: sticky, proposal: contrary, logit_padding: 3}
  - {<<: *40, name: 40-logits-taken-as-contiguous, verifier: 40-logits-taken-as-contiguous, expect: {fail: [law]}}
  - &52 {name: 52-twin, target: sticky, proposal: gapped, thinking_markers: [[0], [1]], thinking_budget: 1}
  - {<<: *52, name: 52-budget-ignores-the-drafts, verifier: 33-masks-ignore-the-drafts, expect: {fail: [law]}}
  - &53 {name: 53-twin, target: sticky, proposal: contrary, logprobs: raw, top_logprobs: [[2, 0], null, 1]}
  - {<<: *53, name: 53-chosen-tokens-ignored, verifier: 53-chosen-tokens-ignored, expect: {fail: [logprobs]}}
  - &54 {name: 54-twin, target: sticky, proposal: {kind: sampled, rows: [[0.7, 0.3, 0]]}, q_lacks: 1}
  - {<<: *54, name: 54-target-cut-to-the-width-of-q, verifier: 54-target-cut-to-the-width-of-q, expect: {fail: [law]}}

  # Faults of trees. The twin of the first shows that siblings may share one uniform.
  - &tree {name: 41-twin, target: &four {rows: [[0.1, 0.2, 0.3, 0.4]]}, proposal: &top {kind: tree, rows: [[0.1, 0.4, 0.3, 0.2]], branching: [2, 2]}, window: 6, length: 3}
  - {<<: *tree, name: 41-no-running-sum, verifier: 41-no-running-sum, expect: {fail: [law]}}
  - {<<: *tree, name: 42-new-uniform-for-each-sibling, verifier: 42-new-uniform-for-each-sibling, expect: {fail: [law]}}
  - {<<: *tree, name: 43-later-siblings-stay, verifier: 43-later-siblings-stay, expect: {fail: [law]}}
  - {<<: *tree, name: 44-sum-not-reset, verifier: 44-sum-not-reset, expect: {fail: [law]}}
  - {<<: *tree, name: 45-last-token-reuses-the-uniform, verifier: 45-last-token-reuses-the-uniform, expect: {fail: [law]}}
  - {<<: *tree, name: 50-typical-acceptance, verifier: 50-typical-acceptance, expect: {fail: [law]}}
  - &46 {<<: *tree, name: 46-twin, proposal: {kind: ngram, corpus: [[1, 2, 3]], padding: token-0}}
  - {<<: *46, name: 46-equal-siblings-add-up, verifier: 46-equal-siblings-add-up, expect: {fail: [law]}}
  - &48 {<<: *tree, name: 48-twin, proposal: &sampled-tree {<<: *top, rows: [[0.7, 0.15, 0.1, 0.05]], siblings: without-replacement}}
  - {<<: *48, name: 47-top-k-taken-for-samples, proposal: {<<: *sampled-tree, fault: top-not-sampled}, expect: {fail: [law]}}
  - {<<: *48, name: 48-q-not-renormalised, verifier: 48-q-not-renormalised, expect: {fail: [law]}}
  - &49 {<<: *tree, name: 49-twin, proposal: &one-level {<<: *top, branching: [1], siblings: with-replacement}, window: 1}
  - {<<: *49, name: 49-nodes-pruned-by-score, proposal: {<<: *one-level, fault: pruned-by-score}, expect: {fail: [law]}}
  - &51 {<<: *tree, name: 51-twin, presence_penalty: 1.5}
  - {<<: *51, name: 51-penalties-follow-the-order, verifier: 51-penalties-follow-the-order, expect: {fail: [law]}}

  # An acceptance ratio that is 0.1% too large, on a toy where rejections are rare.
  - &lenient {name: slightly-lenient-twin, target: {rows: [[0.98, 0.02]]}, proposal: zero, window: 8, length: 64, trials: 100000}
  - {<<: *lenient, name: slightly-lenient, verifier: slightly-lenient, expect: {fail: [law]}}

  # Often reported as biased, and correct.
  - {name: correct-keeps-a-match, verifier: keeps-a-match, target: sticky, proposal: contrary, trials: 500000}
  - {name: correct-one-hot-q, target: sticky, proposal: habit, trials: 500000}
  - {name: correct-keyed-by-position, verifier: keyed-by-position, target: sticky, proposal: gapped-engine-noise, window: 4, trials: 500000}
