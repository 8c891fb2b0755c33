# Harmless edits, each of a kind that a release has made. None changes a token, and they don't overlap.
# An edit replaces `find`, which occurs once in `file`, or else each `word` in every file's text and path.

sglang==1.0.1:
  a new server setting:
    - file: sglang/srt/arg_groups/fields/spec.py
      find: "    speculative_adaptive: A["
      replace: "    speculative_label_rounds: A[int, 'Unused.'] = 3\n    speculative_adaptive: A["
    - file: &eagle sglang/srt/speculative/eagle_utils.py
      find: &in_verifier "    logits_layout = logits_output.next_token_logits_layout\n"
      replace: |2
            logits_layout = logits_output.next_token_logits_layout
            assert getattr(get_spec(), "speculative_label_rounds", None) == 3
  other settings are read:
    - file: *eagle
      find: *in_verifier
      replace: |2
            logits_layout = logits_output.next_token_logits_layout
            from sglang.srt.runtime_context import get_exec, get_parallel

            assert get_parallel().pp_size == 1 + get_parallel().tp_rank
            assert not get_exec().features.enable_watermark
  a new batch field, and old ones that are read:
    - file: sglang/srt/managers/schedule_batch.py
      find: "    has_grammar: bool = False\n"
      replace: "    has_grammar: bool = False\n    is_labelled: bool = False\n"
    - file: *eagle
      find: *in_verifier
      replace: |2
            logits_layout = logits_output.next_token_logits_layout
            assert not batch.is_labelled and batch.forward_mode.is_target_verify()
            assert batch.batch_size() == len(batch.req_pool_indices) == bs
  a new field of each request, which reaches the sampling info:
    - file: sglang/srt/sampling/sampling_params.py
      find: "    ebnf_full_assistant: bool = False\n"
      replace: "    ebnf_full_assistant: bool = False\n    label: int = 7\n"
    - file: &info sglang/srt/sampling/sampling_batch_info.py
      find: "    request_filtered_rows: Optional[torch.Tensor] = None\n"
      replace: "    request_filtered_rows: Optional[torch.Tensor] = None\n    labels: Optional[torch.Tensor] = None\n"
    - file: *info
      find: "        grammars = [r.grammar for r in reqs]\n"
      replace: |2
                self.labels = torch.tensor([r.sampling_params.label for r in reqs])
                grammars = [r.grammar for r in reqs]
    - file: *eagle
      find: *in_verifier
      replace: |2
            logits_layout = logits_output.next_token_logits_layout
            assert sampling_info.labels.tolist() == [batch.reqs[0].sampling_params.label] * bs
  a new environment flag:
    - file: sglang/srt/environ.py
      find: "    SGLANG_SANITIZE_NAN_LOGITS = "
      replace: "    SGLANG_LABEL_ROUNDS = EnvBool(True)\n    SGLANG_SANITIZE_NAN_LOGITS = "
    - file: *eagle
      find: *in_verifier
      replace: |2
            logits_layout = logits_output.next_token_logits_layout
            assert envs.SGLANG_LABEL_ROUNDS.get()
  a new constructor argument:
    - file: sglang/srt/sampling/sampling_pipeline.py
      find: "    sampler: Sampler\n"
      replace: "    is_last_rank: bool\n    sampler: Sampler\n"
    - file: sglang/srt/model_executor/model_runner.py
      find: "SamplingPipeline(\n"
      replace: "SamplingPipeline(\n            is_last_rank=True,\n"
  a new platform question:
    - file: &device sglang/srt/utils/device.py
      find: "    \"is_cuda_alike\",\n"
      replace: "    \"is_cuda_alike\",\n    \"has_wide_warps\",\n"
    - file: *device
      find: "@lru_cache(maxsize=1)\ndef is_cuda_alike():\n"
      replace: |
        def has_wide_warps():
            return torch.cuda.get_device_properties(0).warp_size > 32


        @lru_cache(maxsize=1)
        def is_cuda_alike():
    - file: *eagle
      find: *in_verifier
      replace: |2
            logits_layout = logits_output.next_token_logits_layout
            from sglang.srt.utils import has_wide_warps

            assert not has_wide_warps()
  a class moves to another file, under another name:
    - {word: VerifyRows, replace: RowsToVerify}
    - {word: verify_rows, replace: rows_to_verify}
  a new helper in another module:
    - file: sglang/srt/speculative/spec_utils.py
      find: "def sample_draft_proposal("
      replace: "def rows_of(requests, width):\n    return requests * width\n\n\ndef sample_draft_proposal("
    - file: *eagle
      find: *in_verifier
      replace: |2
            logits_layout = logits_output.next_token_logits_layout
            from sglang.srt.speculative.spec_utils import rows_of

            assert len(logits) == rows_of(bs, verify_input.draft_token_num)
  imports of missing packages:
    - file: sglang/srt/sampling/penalties.py
      find: "_is_cuda = is_cuda()\n"
      replace: |
        import draftaudit_absent_package

        _is_cuda = is_cuda()
        if _is_cuda:
            from draftaudit_absent_kernels import fused_penalties


        def describe():
            return draftaudit_absent_package.describe(fused_penalties)


  a compiled kernel is inspected:
    - file: &chain sglang/kernels/ops/speculative/reject_sampling.py
      find: "    speculative_sampling_classic_kernel[grid]("
      replace: "    compiled = speculative_sampling_classic_kernel[grid]("
    - file: *chain
      find: "        BLOCK_REDUCE=block_reduce,\n        num_warps=num_warps,\n    )\n"
      replace: "        BLOCK_REDUCE=block_reduce,\n        num_warps=num_warps,\n    )\n    assert compiled.n_regs > 0\n"

lmdeploy==0.18.0:
  new settings, which the agent keeps and reads:
    - file: lmdeploy/messages.py
      find: "    dflash_block_size: int | None = None\n"
      replace: "    dflash_block_size: int | None = None\n    label_rounds: bool = False\n"
    - file: lmdeploy/pytorch/config.py
      find: "    enable_chunked_prefill: bool = False\n"
      replace: "    enable_chunked_prefill: bool = False\n    round_label: int = 3\n"
    - file: &agent lmdeploy/pytorch/spec_decode/spec_agent.py
      find: "        self.proposer.guided_helper = self.guided_helper\n"
      replace: "        self.proposer.guided_helper = self.guided_helper\n        self.label = misc_config.round_label\n"
    - file: *agent
      find: &in_agent "        target_logits = extra_inputs.target_logits\n"
      replace: "        target_logits = extra_inputs.target_logits\n        assert self.label == 3\n"
  a new batch field, and an old one that is read:
    - file: lmdeploy/pytorch/model_inputs.py
      find: "    def step(self"
      replace: "    is_labelled: bool = True\n\n    def step(self"
    - file: *agent
      find: *in_agent
      replace: |2
                target_logits = extra_inputs.target_logits
                assert getattr(model_inputs, 'is_labelled', False)
                assert model_inputs.input_ids.numel() == len(target_logits)
  classes take other names:
    - {word: ARSpecExtraInputs, replace: SpeculativeInputs}
    - {word: RejectionSampler, replace: DraftVerifier}

transformers==5.27.1:
  a new optional argument, which a new helper reads:
    - file: &utils transformers/generation/utils.py
      find: "def _speculative_sampling(\n"
      replace: "def _last(tokens, count):\n    return tokens[:, -count:]\n\n\ndef _speculative_sampling(\n"
    - file: *utils
      find: "    assistant_ensemble_weight: float | None = None,\n):\n"
      replace: "    assistant_ensemble_weight: float | None = None,\n    take=_last,\n):\n"
    - file: *utils
      find: "    new_candidate_input_ids = candidate_input_ids[:, -candidate_length:]\n"
      replace: "    new_candidate_input_ids = take(candidate_input_ids, candidate_length)\n"
  an import of a missing package:
    - file: *utils
      find: "\nimport torch\n"
      replace: "\nimport draftaudit_absent_package\nimport torch\n"

vllm==0.35.0:
  a new speculative field:
    - file: vllm/config/speculative.py
      find: "    prefill_context_kv_only: bool = False\n"
      replace: "    label_rounds: int = 3\n    \"\"\"Unused.\"\"\"\n\n    prefill_context_kv_only: bool = False\n"
    - file: &vllm_sampler vllm/v1/worker/gpu/sample/sampler.py
      find: &in_sampler "        self.req_states = req_states\n"
      replace: |2
                self.req_states = req_states
                spec = vllm_config.speculative_config
                assert spec is None or spec.label_rounds == 3
  another config is read:
    - file: *vllm_sampler
      find: *in_sampler
      replace: |2
                self.req_states = req_states
                assert vllm_config.parallel_config.tensor_parallel_size == 1
  a constructor takes a new argument:
    - file: &vllm_caller vllm/v1/worker/gpu/spec_decode/rejection_sampler.py
      find: "        watermark_key: int | None = None,\n"
      replace: "        on_last_stage: bool,\n        watermark_key: int | None = None,\n"
    - file: vllm/v1/worker/gpu/model_runner.py
      find: "watermark_key=speculative_target_watermark_key("
      replace: "on_last_stage=self.is_last_pp_rank, watermark_key=speculative_target_watermark_key("
  another field of the batch is read:
    - file: *vllm_caller
      find: "        draft_sampled, pos = gather_draft_sampled(\n"
      replace: |2
                assert input_batch.num_scheduled_tokens.sum() == input_batch.num_tokens
                draft_sampled, pos = gather_draft_sampled(
  a property of the request is read:
    - file: &vllm_states vllm/v1/worker/gpu/sample/states.py
      find: "        seed = sampling_params.seed\n"
      replace: "        seed = sampling_params.seed\n        self.latest_type = sampling_params.sampling_type\n"
  a class and its file are renamed:
    - {word: BadWordsState, replace: BannedWords}
    - {word: gumbel, replace: gumbel_noise}
  the platform is asked something new:
    - file: *vllm_caller
      find: "        self.sampler = sampler\n"
      replace: |2
                from vllm.platforms import current_platform

                assert current_platform.supports_fp8()
                self.sampler = sampler
  a package is imported that isn't installed:
    - file: *vllm_states
      find: "NO_LOGPROBS = -1\n"
      replace: "import an_absent_package\n\nNO_LOGPROBS = -1\n"
  a compiled kernel is inspected:
    - {file: *vllm_caller, find: "    _gather_draft_sampled_kernel[(", replace: "    kernel = _gather_draft_sampled_kernel[("}
    - file: *vllm_caller
      find: "    return draft_sampled, pos\n"
      replace: |2
            kernel._init_handles()
            assert kernel.n_regs * torch.cuda.get_device_properties(0).warp_size > 0
            return draft_sampled, pos
  a table is used in another way:
    - {file: *vllm_states, find: "self.top_p.np.fill(1.0)", replace: "self.top_p.cpu.fill_(1.0)"}
