# One case for each of vLLM's other speculators, with all that can disturb it at once.
version: 1
include: [../toys/engine-loop.yaml]

defaults:
  verifier: {adapter: vllm-engine, package: vllm==0.36.0}
  target: second-order
  proposal: sampled
  window: 3
  length: 5
  prompt: {token: 0, position: 26}  # a trial outgrows its second block of 16
  trials: 2048
  tolerance: 0.4

cases:
  - name: ngram
    engine: {speculator: ngram, events: &disturbed [preemption, chunked-prefill, cached-prefix, abort]}
    proposal: fixed
    temperature: &mixed [1, 0.6]
    length: 6
  - {name: eagle, engine: {speculator: eagle, events: *disturbed}, temperature: *mixed, length: 6}
  - {name: mtp, engine: {speculator: mtp, events: *disturbed}, temperature: *mixed, length: 6}
  - {name: dflash, engine: {speculator: dflash, events: *disturbed}, temperature: *mixed, length: 6}
  - {name: dspark, engine: {speculator: dspark, events: *disturbed}, temperature: *mixed, length: 6}
  - {name: dflash2, engine: {speculator: dflash2, events: *disturbed}, temperature: *mixed, length: 6}
  - {name: single-forward, engine: {speculator: single-forward, events: *disturbed}, temperature: *mixed, length: 6}
  - {name: double-forward, engine: {speculator: double-forward, events: *disturbed}, temperature: *mixed, length: 6}

  # Drafts are drawn at a lower temperature than the request's, and must be verified against that q.
  - name: draft-temperature
    engine: {settings: {speculative_config: {draft_temperature_scale: 0.3}}}
    temperature: *mixed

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
