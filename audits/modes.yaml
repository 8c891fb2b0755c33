# The first part of the standard battery: each mode of verification, with one thing after another in its way.
#
# A name reads METHOD-DRAFTS-WHAT. Many engines have one method, one kind of draft or only a fixed window, so
# every sampling parameter meets each method and each kind of draft under a fixed window. What an engine may
# lack (a padded cache, min-p, dead rows, a draft sampler) is never the only way to reach something else.
version: 1

defaults:
  verifier: {adapter: reference}
  optional: true
  target: rugged
  window: 3
  length: 6
  # A fast verifier's first chunk goes far below this bound. A slow one stops as soon as it gets there.
  tolerance: 0.05
  # Where pairing applies, it stops a case sooner. The plain modes go without, and have about 65,000 counted trials.
  paired_tolerance: 0.003
  studies: new-paths
  calls: 16  # of each case. A fault that strikes whole calls has thousands of chances in the battery

targets:
  # Every row differs, has no ties, and forbids one token. The argmax chain visits every token.
  rugged:
    rows:
      - [0, 0.42, 0.27, 0.11, 0.20]
      - [0.08, 0.17, 0.45, 0, 0.30]
      - [0.26, 0, 0.14, 0.38, 0.22]
      - [0.31, 0.12, 0, 0.07, 0.50]
      - [0.55, 0.24, 0.06, 0.15, 0]
  # It all but agrees with `habit`. Rounds reach the end of a long window, and rejections are so rare that a
  # slight error in the acceptance test changes their number by much.
  steady:
    rows:
      - [0.004, 0.990, 0.003, 0.002, 0.001]
      - [0.02, 0.01, 0.93, 0.01, 0.03]
      - [0.002, 0.001, 0.003, 0.990, 0.004]
      - [0.004, 0.002, 0.985, 0.001, 0.008]
      - [0.75, 0.12, 0.02, 0.04, 0.07]
  # On a wide vocabulary, its mass and every residual's are split evenly between the tiles.
  halves: {rows: [[0.3, 0.2, 0.3, 0.2]]}
  # The fifth row has no equals, but is nearly flat.
  equals:
    rows:
      - [0.2, 0.35, 0.04, 0.2, 0.01, 0.2]
      - [0.3, 0.07, 0.3, 0.02, 0.3, 0.01]
      - [0.03, 0.11, 0.06, 0.11, 0.58, 0.11]
      - [0.24, 0.23, 0.24, 0.05, 0.23, 0.01]
      - [0.13, 0.2, 0.16, 0.19, 0.14, 0.18]
      - [0.07, 0.26, 0.19, 0.19, 0.03, 0.26]
  # Only a low temperature tells these tokens apart, and only a high one or a strong bias reaches those.
  close: {rows: [[0.195, 0.203, 0.2, 0.205, 0.197]]}
  remote: {rows: [[0.98, 0.0199, 0.0000999, 0.0000000999, 0.0000000001]]}
  # A frequency penalty of 2 makes the second token likely after some six of the first.
  repeating: {rows: [[0.99999, 0.00001]]}
  second-order: {kind: random, tokens: 4, order: 2, seed: 1, concentration: 2}
  long-tail: {kind: zipf, tokens: 2500, exponent: 1}

proposals:
  # Against `rugged`: the argmax, but for one forbidden draft.
  habit: {kind: fixed, next: [1, 2, 3, 2, 0]}
  # Against `rugged`: it has zeros, drafts forbidden tokens, and leaves two tokens or more in every residual.
  skewed: &skewed
    kind: sampled
    rows: &q
      - [0.05, 0.60, 0.10, 0, 0.25]
      - [0.35, 0.05, 0.25, 0.20, 0.15]
      - [0.10, 0.05, 0.03, 0.70, 0.12]
      - [0, 0.04, 0.06, 0.10, 0.80]
      - [0.28, 0.45, 0.20, 0.02, 0.05]
  skewed-by-engine: {<<: *skewed, noise: engine}
  # It never drafts the last token, which `rugged` makes likely.
  short-sighted: &short
    kind: sampled
    rows: [[0.05, 0.60, 0.10, 0.25, 0], [0.45, 0.05, 0.30, 0.20, 0], [0.10, 0.05, 0.15, 0.70, 0], [0.15, 0.45, 0.30, 0.10, 0], [0.28, 0.45, 0.22, 0.05, 0]]
  flatter: {kind: power, power: 0.6}
  sharper: {kind: power, power: 1.3}
  # Trees, with the q of `skewed`.
  static-tree: &tree {kind: tree, rows: *q, branching: [3, 1, 1]}
  beam: {kind: beam, rows: *q, width: 2, depth: 4}
  trie: &trie {kind: ngram, corpus: [[0, 1, 2, 3, 4, 0, 2, 3, 1, 4], [1, 2, 4, 1, 0, 4, 0]]}

windows:
  ragged: {kind: varying, min: 0, max: 5}
  dead-rows: {kind: varying, min: 0, max: 4, dead_rows: true}
  holes: {kind: varying, min: 0, max: 4, dead_rows: true, holes: true}
  scant: {kind: varying, min: 0, max: 2}
  capped: {kind: varying, min: 0, max: 4, capped: true}

cases:
  # The four modes, with nothing else in the way.
  - {<<: &large {paired_tolerance: null, calls: 64, quick: true}, name: standard-sampled, proposal: skewed, probes: all}
  - {<<: *large, name: block-sampled, method: block, proposal: skewed, probes: all}
  - {<<: *large, name: standard-fixed, proposal: habit, probes: [forced-draws, replay]}
  - {<<: *large, name: block-fixed, method: block, proposal: habit, probes: [forced-draws, replay]}

  # The engine's own draft sampler, keys and q cache.
  - {<<: *large, name: standard-engine, proposal: skewed-by-engine, temperature: [1, 0.6, 0], probes: [nan-row, empty-row]}
  - {<<: *large, name: block-engine, method: block, proposal: skewed-by-engine, window: 4, temperature: [1, 1.5]}

  # Greedy alone, which often has a path of its own, and temperatures mixed in one batch.
  - {name: standard-sampled-greedy, proposal: skewed, temperature: 0, length: 12, quick: true}
  - {name: standard-fixed-greedy, proposal: habit, temperature: 0, length: 12}
  - {name: block-fixed-greedy, method: block, proposal: habit, temperature: 0, length: 12}
  - &temperatures {name: standard-sampled-temperatures, proposal: skewed, temperature: [0.5, 0, 1.7, 1, 0.1], logit_shift: 9}
  - {<<: *temperatures, name: block-sampled-temperatures, method: block, quick: true}
  - {<<: *temperatures, name: standard-fixed-temperatures, proposal: habit, window: 4, quick: true}
  - {<<: *temperatures, name: block-fixed-temperatures, method: block, proposal: habit, window: 4}

  # Truncation: each cut alone, beside a request that has none, and two at once. Engines differ in their order.
  - &cuts
    name: standard-sampled-top-k-top-p
    proposal: skewed
    temperature: [1, 0.7, 1]
    top_k: [2, 0, 0]
    top_p: [1, 0.85, 1]
  - {<<: *cuts, name: block-sampled-top-k-top-p, method: block}
  - {<<: *cuts, name: standard-fixed-top-k-top-p, proposal: habit}
  - {<<: *cuts, name: block-fixed-top-k-top-p, method: block, proposal: habit}
  - {<<: *cuts, name: standard-engine-top-k-top-p, proposal: skewed-by-engine, quick: true}
  - {name: standard-sampled-both-cuts, proposal: skewed, temperature: 1.4, top_k: 3, top_p: 0.7}
  - {name: standard-fixed-both-cuts, proposal: habit, temperature: 1.4, top_k: 3, top_p: 0.7, max_trials: 8000, tolerance: 0.2, paired_tolerance: 0.05, quick: true}
  - {name: standard-sampled-top-k, proposal: skewed, top_k: 3, window: 2}
  - {name: standard-fixed-top-p, proposal: habit, top_p: 0.78, window: 2}
  - &min-p {name: standard-sampled-min-p, proposal: skewed, temperature: [0.7, 1], min_p: [0.3, 0], logit_shift: -6}
  - {<<: *min-p, name: block-sampled-min-p, method: block}
  - {<<: *min-p, name: standard-fixed-min-p, proposal: habit, quick: true}
  - {<<: *min-p, name: block-fixed-min-p, method: block, proposal: habit}

  # A top-p that keeps every token. The cases above always drop one, so a fault at this end doesn't touch them.
  - {name: standard-fixed-top-p-keeps-all, proposal: habit, top_p: 0.99, window: 2, max_trials: 20000, tolerance: 0.15, paired_tolerance: 0.015, quick: true}

  # Cuts in a small batch, which has kernels of its own, on rows with one token too; and the usual cuts on a long tail.
  - name: standard-fixed-small-batch-cuts
    target: {rows: [[0, 0.42, 0.27, 0.11, 0.20], [0, 0, 1, 0, 0], [0.26, 0, 0.14, 0.38, 0.22], [0.31, 0.12, 0, 0.07, 0.50], [0.55, 0.24, 0.06, 0.15, 0]]}
    proposal: habit
    batch: 14
    top_k: [2, 0, 3]
    top_p: [1, 0.72, 0.57]  # a second pass of either would cut more
    length: 4
    max_trials: 1500
    quick: true
    tolerance: 0.45
    paired_tolerance: 0.1
  - &tail
    name: standard-fixed-long-tail-cuts
    target: {kind: zipf, tokens: 9000, exponent: 1.5}
    proposal: {kind: fixed, next: [0]}
    window: 1
    top_k: [20, 0, 50, 0]
    top_p: [1, 0.9, 0.85, 0.96]
    length: 4
    max_trials: 800
    tolerance: 0.6
    paired_tolerance: 0.15
    quick: true
  - {<<: *tail, name: standard-fixed-long-tail-top-k, target: {kind: zipf, tokens: 9000, exponent: 1}, top_k: [5, 64, 700, 5000], top_p: 1, quick: false}

  # Cuts that keep thousands of a real vocabulary's tokens. Each logprob shows the mass that was kept.
  - name: standard-fixed-real-size-cuts
    target: {kind: zipf, tokens: 50257, exponent: 0.8}
    proposal: {kind: fixed, next: [0]}
    window: 1
    top_k: [3000, 0, 9000]
    top_p: [1, 0.526, 1]
    length: 4
    batch: 36
    logprobs: processed
    adapt: true
    max_trials: 288
    tolerance: 0.8
    paired_tolerance: 0.8

  # Cuts that end with equal logits, as half precision often has. All the equals are needed, so engines agree.
  - &equals
    name: standard-fixed-cuts-on-equals
    target: equals
    proposal: {kind: fixed, next: [1, 0, 3, 5, 2, 4]}
    window: 2
    top_k: [4, 0, 5]
    top_p: [1, 0.85, 0.85]
    length: 4
    batch: 300
    max_trials: 6000
    tolerance: 0.25
    paired_tolerance: 0.06
  - {<<: *equals, name: standard-fixed-wide-cuts-on-equals, vocabulary: &spread {size: 8237, ids: [45, 2047, 4096, 8191, 8192, 8236]}, batch: 30, length: 3, max_trials: 900, tolerance: 0.5, paired_tolerance: 0.12}
  - {<<: *equals, name: standard-fixed-small-batch-cuts-on-equals, vocabulary: *spread, batch: 18, length: 3, max_trials: 900, tolerance: 0.5, paired_tolerance: 0.12}

  # Greedy requests whose best tokens tie. The drafts are among those, but not the lowest id, which argmax takes.
  - &ties
    name: standard-fixed-greedy-ties
    target: {rows: [[0.1, 0.3, 0.3, 0.3], [0.1, 0.1, 0.4, 0.4], [0.1, 0.1, 0.1, 0.7], [0.25, 0.25, 0.25, 0.25]]}
    proposal: {kind: fixed, next: [1, 3, 3, 2]}
    temperature: 0
    length: 12
    max_trials: 4096
    tolerance: 0.1
    quick: true
  - {<<: *ties, name: block-sampled-greedy-ties, method: block, proposal: flatter, vocabulary: {size: 16411}, max_trials: 64, tolerance: 0.5, quick: false}

  # Penalties, which must count the drafts of the same round. The shift gives logits of both signs.
  - &penalties
    name: standard-sampled-penalties
    proposal: skewed
    prompt: {token: 3}
    logit_shift: 1.5
    temperature: [0.8, 1]
    presence_penalty: [1.2, 0]
    repetition_penalty: [1, 2]
    tolerance: 0.1
    paired_tolerance: 0.01
  - {<<: *penalties, name: block-sampled-penalties, method: block}
  - {<<: *penalties, name: standard-fixed-penalties, proposal: habit, quick: true}
  - {<<: *penalties, name: block-fixed-penalties, method: block, proposal: habit}

  # A request that is admitted again, as after a preemption, with its output across the edge of a tile.
  - {name: standard-fixed-readmitted-penalties, proposal: habit, prompt: {token: 3, position: 1021}, seeds: each-round, repetition_penalty: 2, frequency_penalty: 0.7, length: 4, batch: 100, max_trials: 1000, tolerance: 0.4, paired_tolerance: 0.1, quick: true}
  - {name: standard-fixed-long-prompt-penalties, proposal: habit, prompt: {token: 3, position: 2100}, repetition_penalty: 2, length: 4, batch: 50, max_trials: 1000, tolerance: 0.4, paired_tolerance: 0.1}

  # The later parameters in each of the four modes, for a verifier that lacks the rest of pairs.yaml's features.
  - &requests
    name: standard-sampled-requests
    proposal: skewed
    length: 4
    batch: 1000
    frequency_penalty: [0.9, 0, 0, 0]
    logit_bias: [{}, {1: -1, 4: 0.8}, {}, {}]
    allowed_tokens: [[], [0, 1, 2, 4], [], []]
    bad_words: [[], [], [[1, 2], [2, 3, 4]], []]
    stop_tokens: [[], [], [2], []]
    min_tokens: [0, 0, 2, 0]
    grammar: [[], [], [], [{0: 0, 1: 1, 2: 1}, {0: 1, 2: 0, 4: 0}]]
    max_trials: 12000
    tolerance: 0.2
    paired_tolerance: 0.05
  - {<<: *requests, name: block-sampled-requests, method: block, quick: true}
  - {<<: *requests, name: standard-fixed-requests, proposal: habit, quick: true}
  - {<<: *requests, name: block-fixed-requests, method: block, proposal: habit}
  - {name: standard-fixed-min-tokens, proposal: habit, window: 1, stop_tokens: [2], min_tokens: 1, length: 4, batch: 250, max_trials: 2000, tolerance: 0.25, paired_tolerance: 0.06}

  # The ends of each parameter's range, which a shortcut may take for "off" or "greedy", or a clamp may cut off.
  - {<<: &ends {proposal: habit, window: 2, length: 4, batch: 250, max_trials: 6000, tolerance: 0.25, paired_tolerance: 0.06}, name: standard-fixed-top-k-of-one, top_k: 1}
  - {<<: *ends, name: standard-fixed-top-k-of-all, top_k: [5, 7, 3]}
  - {<<: *ends, name: standard-fixed-narrow-top-p, top_p: 0.01}
  - {<<: *ends, name: standard-fixed-min-p-of-one, min_p: 1}
  - {<<: *ends, name: standard-fixed-slight-min-p, target: {rows: [[0.972, 0.007, 0.0075, 0.0065, 0.007]]}, min_p: 0.009}
  - {<<: *ends, name: standard-fixed-cold, target: close, temperature: [0.05, 0.011]}
  - {<<: *ends, name: standard-fixed-hot, target: remote, temperature: [2, 8]}
  - {<<: *ends, name: standard-fixed-lukewarm, temperature: 0.96, batch: 1000, tolerance: 0.15, paired_tolerance: 0.015}
  - {<<: *ends, name: standard-fixed-slight-penalties, target: close, temperature: 0.05, repetition_penalty: [1.03, 1, 1], presence_penalty: [0, 0.05, 0], frequency_penalty: [0, 0, 0.05], max_trials: 9000}
  - {<<: *ends, name: standard-fixed-many-repeats, target: repeating, proposal: {kind: fixed, next: [0]}, frequency_penalty: 2, window: 8, length: 12}
  - {<<: *ends, name: standard-fixed-strong-bias, target: remote, logit_bias: [{0: -100, 1: -13, 2: 2, 3: 14, 4: 27}, {4: 100}]}
  - {<<: *ends, name: standard-fixed-one-allowed-token, target: close, allowed_tokens: [[2], [0]]}
  - {<<: *ends, name: standard-fixed-short-bad-words, bad_words: [[2], [3]]}
  - {<<: *ends, name: standard-fixed-long-bad-word, target: repeating, proposal: {kind: fixed, next: [0]}, bad_words: [[0, 0, 0, 0, 0, 0, 0]], length: 9}
  - {<<: *ends, name: standard-fixed-several-stops, stop_tokens: [4, 0, 2], min_tokens: 3, length: 5}

  # A thinking budget, whose markers may straddle a round's edge. In the last, the prompt opens the thought.
  - &thinking
    name: standard-sampled-thinking
    proposal: skewed
    thinking_markers: [[1, 2], [4, 0, 3]]
    thinking_budget: [1, 0, 3]
    length: 9
    batch: 250
    max_trials: 4500
    tolerance: 0.3
    paired_tolerance: 0.08
  - {<<: *thinking, name: block-sampled-thinking, method: block, seeds: each-round, prompt: {token: 1, position: 1021}, max_trials: 1500, tolerance: 0.45, paired_tolerance: 0.1, quick: true}
  - {<<: *thinking, name: block-fixed-thinking, method: block, proposal: habit, temperature: [0, 0.7, 1], prompt: {token: 1, position: 0}}
  - {<<: *thinking, name: standard-fixed-thinking, proposal: habit, thinking_markers: [[0], [3]], thinking_budget: 2, frequency_penalty: 0.6, length: 5, max_trials: 2000, quick: true}
  - {<<: *thinking, name: standard-fixed-thinking-at-the-start, proposal: habit, thinking_markers: [[0, 1], [4, 2, 3]], thinking_budget: 1, prompt: {token: 0, position: 0}, length: 5, max_trials: 2000}

  # Replies that are forced, beside one that isn't. They follow the drafts in places, and have forbidden tokens.
  - &forced
    name: standard-sampled-forced
    proposal: skewed
    forced_tokens: [[1, 2, 3, 3, 4, 0, 1], [], [4, 4, 0, 1, 2, 3, 2]]
    window: 2
    length: 5
    batch: 300
    max_trials: 1800
    tolerance: 0.6
    paired_tolerance: 0.1
  - {<<: *forced, name: block-sampled-forced, method: block, logprobs: raw}
  - {<<: *forced, name: standard-fixed-forced, proposal: habit, temperature: 0, quick: true}
  - {<<: *forced, name: block-fixed-forced, method: block, proposal: habit}

  # The logprobs that come with the tokens, and requests that bring no seed.
  - &logprobs {name: standard-sampled-raw-logprobs, proposal: skewed, logprobs: raw, logit_shift: 3, temperature: 0.7, length: 4, batch: 250, max_trials: 2000, tolerance: 0.25, paired_tolerance: 0.06}
  - {<<: *logprobs, name: standard-sampled-processed-logprobs, logprobs: processed, quick: true}
  - {<<: *logprobs, name: standard-sampled-unseeded, logprobs: null, seeds: none, batch: 1000, max_trials: 16384, tolerance: 0.15, paired_tolerance: 0.01, quick: true}
  - {<<: *logprobs, name: standard-fixed-unseeded, proposal: habit, logprobs: null, seeds: none, batch: 1000, max_trials: 16384, tolerance: 0.15, paired_tolerance: 0.01}

  # Requests that want different logprobs, or none. In so small a batch they meet their like and each other.
  - &lists
    name: standard-fixed-raw-lists
    proposal: habit
    logprobs: raw
    top_logprobs: [0, 0, null, 1, 5, null, null]
    temperature: 0.7
    window: 2
    length: 3
    batch: 2
    max_trials: 140
    tolerance: 0.6
    paired_tolerance: 0.15
  - {<<: *lists, name: standard-fixed-processed-lists, logprobs: processed, quick: true}
  - &chosen {<<: *lists, name: standard-fixed-raw-chosen, top_logprobs: [[3, 1, 0], 2, null, [4], 0], vocabulary: {size: 61}}
  - {<<: *chosen, name: standard-fixed-processed-chosen, logprobs: processed, quick: true}

  # Windows that vary by request, down to none. Greedy requests share the batch.
  - &ragged {name: standard-sampled-ragged, proposal: skewed, window: ragged, temperature: [0.8, 0]}
  - {<<: *ragged, name: block-sampled-ragged, method: block}
  - {<<: *ragged, name: standard-fixed-ragged, proposal: habit}
  - {<<: *ragged, name: block-fixed-ragged, method: block, proposal: habit}
  - {<<: *ragged, name: standard-sampled-dead-rows, window: dead-rows, quick: true}
  - {<<: *ragged, name: block-fixed-dead-rows, method: block, proposal: habit, window: dead-rows}
  - {<<: *ragged, name: standard-fixed-holes, proposal: habit, window: holes}
  - {<<: *ragged, name: block-sampled-holes, method: block, window: holes, quick: true}
  - {name: standard-sampled-capped, proposal: skewed, window: capped}
  - {name: block-sampled-capped, method: block, proposal: skewed, window: capped}

  # After this prompt no request has a draft, so the first step is the plain sampler's, and so is the second
  # of the forced replies.
  - &late {name: standard-sampled-late-drafts, proposal: skewed, top_k: [2, 3], window: scant, prompt: {token: 3}, length: 3, batch: 400, max_trials: 800, tolerance: 0.3, paired_tolerance: 0.1}
  - {<<: *late, name: standard-fixed-late-drafts-forced, target: close, proposal: habit, temperature: 0, top_k: 0, forced_tokens: [[0, 1, 2, 3, 3], [], [0, 4, 4, 0, 1]], logprobs: raw}

  # A second draft is always forbidden, except after a row that is nearly certain. So even a method that pardons
  # a rejection where the target is unsure and the next draft is accepted must be exact.
  - name: standard-sampled-dead-ends
    target: {rows: [[0.2, 0.1, 0.15, 0.25, 0.3], [0.3, 0.15, 0.25, 0.1, 0.2], [0, 0.5, 0.2, 0.3, 0], [0, 0.4, 0.35, 0.25, 0], [0.97, 0.02, 0.01, 0, 0]]}
    proposal: {kind: sampled, rows: [[0, 0, 0.7, 0.3, 0], [0, 0, 0.4, 0.6, 0], [0.6, 0, 0, 0, 0.4], [0.3, 0, 0, 0, 0.7], [0.4, 0.6, 0, 0, 0]]}
    temperature: [1, 0]
    window: 2
    batch: 1000
    max_trials: 4000
    tolerance: 0.2
    paired_tolerance: 0.02

  # The shortest window and long ones, far into a long text, with seeds that people choose.
  - {name: standard-sampled-one-draft, proposal: skewed, window: 1, seeds: {first: 0, step: 1}, prompt: {token: 2, position: 0}}
  - &long
    name: standard-fixed-long
    target: steady
    proposal: habit
    window: 9
    length: 700
    prompt: {token: 4, position: 16777000}
    seeds: {first: -1, step: -1}
    tolerance: 0.12
    paired_tolerance: 0.025
  - {<<: *long, name: block-fixed-long, method: block}
  - {<<: *long, name: standard-sampled-long, proposal: sharper}
  - {<<: *long, name: block-sampled-long, method: block, proposal: sharper}

  # Half precision, a target of higher order, and a q cache with wider rows than the logits.
  - {name: standard-sampled-bfloat16, target: second-order, proposal: flatter, dtype: bfloat16, logit_shift: 12, length: 8}
  - {name: block-sampled-float16, method: block, proposal: skewed, dtype: float16, logit_shift: 100}
  - {name: standard-fixed-float16, proposal: habit, dtype: float16, logit_shift: -120, quick: true}
  - {name: standard-sampled-padded-q, proposal: skewed, q_padding: 3, quick: true}
  - {name: block-engine-padded-q, method: block, proposal: skewed-by-engine, q_padding: 3, dtype: bfloat16, temperature: 0.7}

  # A draft model that lacks the target's last tokens, so that only a residual or a bonus can give them.
  - &narrow {name: standard-sampled-narrow-q, proposal: short-sighted, q_lacks: 1, length: 4, batch: 250, max_trials: 4000, tolerance: 0.2, paired_tolerance: 0.05}
  - {<<: *narrow, name: block-sampled-narrow-q, method: block, quick: true}
  - {<<: *narrow, name: standard-engine-narrow-q, proposal: {<<: *short, noise: engine}, temperature: 0.7, vocabulary: {size: 61}}

  # Small batches, for which an engine may launch other kernels.
  - {name: standard-sampled-small-batch, proposal: skewed, batch: 29, paired_tolerance: 0.02}
  - {name: block-sampled-small-batch, method: block, proposal: skewed, batch: 100, paired_tolerance: 0.01}
  - &alone {name: standard-sampled-alone, proposal: skewed, batch: 1, length: 6, tolerance: 0.35}
  - {<<: *alone, name: block-sampled-alone, method: block}

  # Vocabularies of several tiles, the last of them partial.
  - &wide
    name: standard-sampled-wide
    proposal: skewed
    vocabulary: {size: 16411, ids: [700, 1024, 8191, 8192, 16410]}
    temperature: [0.8, 0]
    logit_shift: -200  # far below whatever a padding lane may hold by mistake
    length: 6
    tolerance: 0.15
    paired_tolerance: 0.1
  - {<<: *wide, name: block-sampled-wide, method: block, temperature: 1, probes: [nan-row, empty-row]}
  - {<<: *wide, name: standard-fixed-wide, proposal: habit, logit_shift: 150}
  - {<<: *wide, name: standard-engine-wide, proposal: skewed-by-engine, temperature: 1}
  - &halves
    name: block-sampled-wide-halves
    method: block
    target: halves
    proposal: {kind: sampled, rows: [[0.02, 0.48, 0.02, 0.48]]}
    vocabulary: {size: 8200, ids: [5, 4100, 8192, 8199]}
    window: 2
    length: 6
    tolerance: 0.12
    paired_tolerance: 0.04
    quick: true
  - {<<: *halves, name: block-fixed-wide-halves, proposal: {kind: fixed, next: [2, 0, 0, 2]}, quick: false}
  - &wide-parameters
    name: standard-fixed-wide-top-k-top-p
    proposal: habit
    vocabulary: {size: 2051, ids: [45, 1023, 1024, 1500, 2050]}
    top_k: [2, 0]
    top_p: [1, 0.78]
    length: 5
    tolerance: 0.2
    paired_tolerance: 0.05
  - {<<: *wide-parameters, name: standard-fixed-wide-min-p, top_k: 0, top_p: 1, min_p: 0.35}
  - name: standard-fixed-wide-penalties
    proposal: habit
    vocabulary: {size: 8237, ids: [45, 1024, 8191, 8192, 8236]}
    prompt: {token: 4}
    repetition_penalty: 4
    length: 8
    tolerance: 0.25
    paired_tolerance: 0.06
  - {name: standard-sampled-long-tail, target: long-tail, proposal: flatter, length: 8, tolerance: 0.1, paired_tolerance: 0.03}
  - {name: block-fixed-long-tail, method: block, target: long-tail, proposal: {kind: fixed, next: [0]}, length: 8, tolerance: 0.1, paired_tolerance: 0.03}
  - &real-size {name: standard-fixed-real-size, proposal: habit, vocabulary: {size: 151936}, window: 2, tolerance: 0.3, paired_tolerance: 0.08}
  - {<<: *real-size, name: standard-sampled-real-size, proposal: skewed, tolerance: 0.4, paired_tolerance: 0.1}
  - {<<: *real-size, name: block-sampled-real-size, method: block, proposal: skewed, tolerance: 0.4, paired_tolerance: 0.1}

  # Trees. The window is the number of nodes. A vocabulary of 5 is odd, and one of 8 a multiple of vector widths.
  - &tree-case {name: tree-static, proposal: static-tree, window: 9, batch: 2000, max_trials: 20000, tolerance: 0.1, paired_tolerance: 0.01, probes: [forced-draws, replay]}
  - &tree-case-unprobed {<<: *tree-case, name: tree-beam, proposal: beam, window: 7, vocabulary: {size: 8}, probes: false}
  - {<<: *tree-case-unprobed, name: tree-single-path, proposal: {<<: *tree, branching: [1, 1, 1]}, window: 3}
  - {<<: *tree-case-unprobed, name: tree-beam-greedy, temperature: 0, length: 12, max_trials: 2000, quick: true}
  - {<<: *tree-case-unprobed, name: tree-beam-top-k-top-p, temperature: [1, 0.7, 0], top_k: [2, 0, 0], top_p: [1, 0.7, 1], quick: true}
  - {<<: *tree-case-unprobed, name: tree-beam-penalties, presence_penalty: [1.2, 0], length: 4, tolerance: 0.15, paired_tolerance: 0.015, quick: true}
  - {<<: *tree-case-unprobed, name: tree-beam-bad-words, bad_words: [[1, 2]], length: 4, max_trials: 8000, tolerance: 0.15, paired_tolerance: 0.015}
  - {<<: *tree-case-unprobed, name: tree-beam-second-order, target: second-order, proposal: {kind: beam, rows: [[0.4, 0.1, 0.3, 0.2]], width: 2, depth: 4}}
  - {<<: *tree-case-unprobed, name: tree-beam-wide, vocabulary: {size: 16411, ids: [700, 1024, 8191, 8192, 16410]}, batch: 50, length: 12, max_trials: 300, tolerance: 0.3, paired_tolerance: 0.08}
  - {<<: *tree-case-unprobed, name: tree-ngram-dead-nodes, proposal: trie, vocabulary: null, quick: true}
  - {<<: *tree-case-unprobed, name: tree-ngram-by-engine, proposal: {<<: *trie, noise: engine}, window: 11, vocabulary: null, max_trials: 8000, tolerance: 0.15, paired_tolerance: 0.015}
  - {<<: *tree-case-unprobed, name: tree-sampled-with-replacement, proposal: {<<: *tree, siblings: with-replacement}, temperature: [0.8, 0], quick: true}
  - {<<: *tree-case-unprobed, name: tree-sampled-without-replacement, proposal: {<<: *tree, siblings: without-replacement}, temperature: [0.8, 0], quick: true}
