# A generated scenario for each of vLLM's speculators, and cases for its further settings.
version: 1
include: [../toys/engine-loop.yaml]

defaults:
  verifier: {adapter: vllm-engine, package: vllm==0.36.0}
  target: four-tokens
  proposal: flatter
  window: 7  # the most that a scenario may draw
  length: 3
  prompt: {token: 0, position: 5}  # of the counted trials. The scenarios have prompts of every length
  trials: 256
  tolerance: 0.6
  logprobs: processed  # so that all of a scenario's requests share one boot, whether they ask for any or not
  top_logprobs: [null, null, null, 2]

cases:
  # Every release has EAGLE, so it gets the settings that bring about the most, with either scheduling.
  - name: eagle
    <<: &counted {proposal: four-sampled, length: 4, trials: 1024}  # only a count shows a draft that isn't from its q
    engine: {speculator: eagle, scenario: 101, scheduling: default, slots: 16, token_budget: 53, memory: 224, context: 64, prefix_cache: true}
    window: 3
    quick: true
  - name: eagle-sync
    engine: {speculator: eagle, scenario: 102, traffic: 1, scheduling: sync, slots: 16, memory: 192, context: 96, prefix_cache: true}
    proposal: four-fixed
  - name: thinking-budget
    engine: {speculator: eagle, scenario: 103, traffic: 1, scheduling: default, slots: 16}
    thinking_markers: [[0], [2, 1]]
  - {<<: *counted, name: draft-model, engine: {speculator: draft-model, scenario: 105, traffic: 1, slots: 32}}
  - {name: ngram, engine: {speculator: ngram, scenario: 105, traffic: 1}, proposal: four-fixed, length: 4, tolerance: 0.8}
  - {<<: *counted, name: mtp, engine: {speculator: mtp, scenario: 106, traffic: 1, slots: 32}, logprobs: raw}
  - {<<: *counted, name: dflash, engine: {speculator: dflash, scenario: 131, traffic: 1, slots: 32}}
  - {<<: *counted, name: dspark, engine: {speculator: dspark, scenario: 132, traffic: 1, slots: 32}}
  - {<<: *counted, name: dflash2, engine: {speculator: dflash2, scenario: 109, traffic: 1, slots: 32}}
  - {<<: *counted, name: single-forward, engine: {speculator: single-forward, scenario: 110, traffic: 1, slots: 32}}
  - {<<: *counted, name: double-forward, engine: {speculator: double-forward, scenario: 111, traffic: 1, slots: 32}}

  # Every other case gets the runner that the release chooses. These see to it that both run, where it has two.
  - name: v1-runner
    <<: *counted
    engine: {speculator: eagle, scenario: 112, scheduling: default, slots: 16, memory: 224, context: 64, settings: &v1 {VLLM_USE_V2_MODEL_RUNNER: 0}}
    window: 3
  - {name: v1-runner-fixed, engine: {speculator: eagle, scenario: 113, traffic: 1, scheduling: sync, settings: *v1}, proposal: four-fixed}
  - {<<: *counted, name: v2-runner, engine: {speculator: eagle, slots: 32, settings: {VLLM_USE_V2_MODEL_RUNNER: 1}}, window: 3}

  # FlashInfer samples a batch that has top-k or top-p and no seed, unless processed logprobs are wanted.
  - name: unseeded-cuts
    engine: {graphs: false, traced: true}  # no graph holds the sampler, and tracing their capture is slow
    seeds: none
    top_k: [2, 0, 3]
    top_p: [1, 0.61, 0.83]
    logprobs: raw
    window: 3
    length: 2
    trials: 768

  # A watermark draws each token with noise that its context decides. Contexts of 9 tokens all but never come
  # twice, and the tokens before the first whole context get the usual noise, so the law is the target's.
  - name: watermark
    engine:
      speculator: eagle
      graphs: false  # tracing their capture is slow
      context: 32
      traced: true
      traffic: 0
      settings:
        watermark_config: {algorithm: dual_key_gumbel, key: 42, context_width: 9, deduplicate_contexts: all}
    target: {rows: [[0.16, 0.16, 0.16, 0.16, 0.16, 0.04, 0.04, 0.04, 0.04, 0.04]]}
    proposal: {kind: sampled, rows: [[0.04, 0.04, 0.04, 0.04, 0.04, 0.16, 0.16, 0.16, 0.16, 0.16]]}
    seeds: none
    window: 1
    prompt: {token: 0, position: 5}
    length: 18
    trials: 128

  # Drafts are drawn at a lower temperature than the request's, and must be verified against that q.
  - name: draft-temperature
    engine: {settings: {speculative_config: {draft_temperature_scale: 0.3}}}
    temperature: &mixed [1, 0.6]
    window: 3
    trials: 2048
    tolerance: 0.4

  # A prefill instance runs its drafter and verifies nothing. No draft may reach its output.
  - name: prefill-skips-verification
    engine:
      speculator: eagle
      verifies: false
      settings:
        speculative_config: {prefill_skip_draft_verification: true}
        enable_prefix_caching: false
        kv_transfer_config:
          kv_connector: PrefillBenchConnector
          kv_role: kv_producer
          kv_connector_extra_config: {uncached_prompt_tokens: 255}  # so that it invents none of a prompt's state
    temperature: *mixed
    window: 3
    trials: 512
