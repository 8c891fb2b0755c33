# Written by `draftaudit pin sglang==0.5.13`.
version: 1
verifiers:
  sglang-0.5.13:
    adapter: sglang
    package: sglang==0.5.13
    sha256:
      sglang/srt/environ.py: 01d696ff376e4e72e30f3ce9f55fd269d22042ac599f7003e36e7cf7f50f9717
      sglang/srt/layers/sampler.py: 85541951e1cf50d10c54978178e403ff9d4aa6f223e629ea91965735ba882a8f
      sglang/srt/sampling/penaltylib/orchestrator.py: 88d9a4c04866a8b2dad0efe6f010f28f7e7dfa0e65708920f7845d760e833192
      sglang/srt/sampling/penaltylib/repetition_penalty.py: 4f5948005615eacae25ae3f606699d1322e376a3bd4d2f54dc422be6a73bf157
      sglang/srt/sampling/sampling_params.py: 69b4aa9d6456f571796275db62606be1bcb573427dd56ec8d7e204ab8d52d52f
      sglang/srt/speculative/eagle_info_v2.py: 06cab8bfd836465d6321cff378bf77144892c4a28d40572de0e34d8c10a24eaa
      sglang/srt/speculative/eagle_utils.py: d81c5c0113088c8cdeb3da8ff52961a5284a9313288b7fe0d416bdcf58479f3d
      sglang/srt/utils/async_probe.py: 75867f506cc98fb8664d200105569cf878f08754c41ed73ef4f9e251f3c97c6c
