# Written by `draftaudit pin sglang==0.5.13`.
version: 1
verifiers:
  sglang-0.5.13:
    adapter: sglang
    package: sglang==0.5.13
    sha256:
      sglang-0.5.13.dist-info/RECORD: 3d798919752ae2836cb426307ec657c5cbfcf8c09decdfbe15c4cb9047d5584c
      sglang/srt/arg_groups/pd_disaggregation_hook.py: 66ef4fbdc5a944632fcf0cf60469b9faa307aa545c9671435c0787660a69bc1c
      sglang/srt/disaggregation/decode_schedule_batch_mixin.py: 70c4efa36fea75aa2d8c0e77ac7107c72b4b593a3433efa95ab68349a7214704
      sglang/srt/disaggregation/utils.py: 12d9c456e17e6992d861ccb595fa3f31abfa9ea166d5f67b0b8da283a478cc2f
      sglang/srt/dllm/mixin/req.py: bc9eac6bb4b8cc9d012fecffc2c9991d30ae374e75b7a53ff4168365305afd27
      sglang/srt/environ.py: 01d696ff376e4e72e30f3ce9f55fd269d22042ac599f7003e36e7cf7f50f9717
      sglang/srt/layers/dp_attention.py: 8e7ef136e33f8e814d14a0f2a38315c599f04b56dfceeb14e9f83a5f66780cc5
      sglang/srt/layers/logits_processor.py: e5d0d3a8781e74c1c7fe7508eb89d2eb198cc42bcd5e2fa4258217c756fdaf14
      sglang/srt/layers/sampler.py: 85541951e1cf50d10c54978178e403ff9d4aa6f223e629ea91965735ba882a8f
      sglang/srt/lora/lora_registry.py: 3a97e812a44b4586ffc968055c8776ae82236a1ddcd0f25c279c2715bbc22fe5
      sglang/srt/managers/schedule_batch.py: eea77dac02f593da24e953f0a0ea03237f2874d0ef27522044e8fd6397fcb874
      sglang/srt/model_executor/forward_batch_info.py: c977296f3b90be69fff5312f2b3af7699a17b20af24614b139f69888e5776516
      sglang/srt/observability/req_time_stats.py: f8029ffcb1179d5939ef02333b9a93c9d6ede4768e3b535a1e7b003c510825f1
      sglang/srt/observability/trace.py: aca664f4402d1714469939bf47d71a8b8a4614333f36c06df951274f4c4b23ef
      sglang/srt/sampling/penaltylib/__init__.py: 75ad2cf0aabb156ec1aecffdeb906058f2fbf5669d258fefc420e50a27b0c7ba
      sglang/srt/sampling/penaltylib/frequency_penalty.py: 1f17d9124d963bdc428016f856a1715743b3d803cf55de2e8fad41550e5d8a61
      sglang/srt/sampling/penaltylib/min_new_tokens.py: bd63f0aab997da6e5a90ad27c4daaa6aadbac69d325bc9ae0510297103c0d276
      sglang/srt/sampling/penaltylib/orchestrator.py: 88d9a4c04866a8b2dad0efe6f010f28f7e7dfa0e65708920f7845d760e833192
      sglang/srt/sampling/penaltylib/presence_penalty.py: f9f5d234903c1084b49905521b8e0ce9cc35a22d1c3e4c047c0cb4d189c291d7
      sglang/srt/sampling/penaltylib/repetition_penalty.py: 4f5948005615eacae25ae3f606699d1322e376a3bd4d2f54dc422be6a73bf157
      sglang/srt/sampling/sampling_batch_info.py: e7903417a4cab05294975d069555987e2720557dd9fd0b8d79a6f934f3fbb0db
      sglang/srt/sampling/sampling_params.py: 69b4aa9d6456f571796275db62606be1bcb573427dd56ec8d7e204ab8d52d52f
      sglang/srt/server_args.py: cc4f440c0987d7a6ee6868f3e41271809c5c1d3015ddcfbd6f79dc19367d5c8d
      sglang/srt/speculative/eagle_info.py: 2948d3a52dd1915f7efc9f175c8b0d65f50b803fc4028647c91564cda597e82f
      sglang/srt/speculative/eagle_info_v2.py: 06cab8bfd836465d6321cff378bf77144892c4a28d40572de0e34d8c10a24eaa
      sglang/srt/speculative/eagle_utils.py: d81c5c0113088c8cdeb3da8ff52961a5284a9313288b7fe0d416bdcf58479f3d
      sglang/srt/speculative/spec_info.py: 3a178975feaf6c8e6c6ea555859b0adbf9817223024b6967da5f74a50153adda
      sglang/srt/speculative/spec_registry.py: 968dfc0500a31744671a44aba6074f80743155457bd977161c7aacdff8db827e
      sglang/srt/speculative/spec_utils.py: 7f1d2f6527763a1471f7fd317810ef57605670af860f21d839e7834f82227cdd
      sglang/srt/utils/__init__.py: ceea07a199caadc8b0172d756baa7951af26614ebb41423fd3d2f449f123a5ea
      sglang/srt/utils/async_probe.py: 75867f506cc98fb8664d200105569cf878f08754c41ed73ef4f9e251f3c97c6c
      sglang/srt/utils/common.py: 885b475939fc467c380b9ad8bdd0be662a2886440977c998626300d4ed78c305
      sglang/srt/utils/runai_utils.py: fa0f6349a489b86ff61b7ab976ee583616e8e65b60b12cbe540b719d2522a2c8
