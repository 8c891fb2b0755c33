# vLLM's kernel as forks change it: q arrives as float32 probabilities over the whole vocabulary, already
# tempered, in place of raw draft logits. Each of the three places that read q takes its logarithm.
version: 1
verifiers:
  vllm-probabilities:
    adapter: vllm
    package: vllm==0.35.0
    options: {q: probabilities}
    patches:
      - file: &kernels vllm/v1/worker/gpu/spec_decode/rejection_sampler_utils.py
        find: "/ temp\n        )\n        draft_lse ="
        replace: ")\n        draft_logit = tl.where(mask, tl.log(draft_logit), float('-inf'))\n        draft_lse ="
      - file: *kernels
        find: "/ temp\n            )\n            draft_max,"
        replace: ")\n            draft_logits = tl.where(mask, tl.log(draft_logits), float('-inf'))\n            draft_max,"
      - file: *kernels
        find: "/ temp\n        )\n        target_lse ="
        replace: ")\n        draft_logits = tl.where(mask, tl.log(draft_logits), float('-inf'))\n        target_lse ="
