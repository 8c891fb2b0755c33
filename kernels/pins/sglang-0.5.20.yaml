# Written by `draftaudit pin sglang==0.5.20`.
version: 1
verifiers:
  sglang-0.5.20:
    adapter: sglang
    package: sglang==0.5.20
    sha256:
      sglang/kernels/ops/sampling/murmur_hash.py: e932e4a7c5ae39eadc6400cc74ef4e646eaedc8370061e52b97a2544bbb5919b
      sglang/kernels/ops/sampling/renorm_triton.py: 6039ecc6b9aaa1416e5e5f52eaa8ee28f06bca1689a8a98cd3b3c6c49fd4333e
      sglang/kernels/ops/speculative/reject_sampling.py: c1e1b66aba3f0a0668fab32ae46152d5fd36a23defdfe5a6b27a6380e227e1a3
      sglang/kernels/ops/speculative/spec_tree.py: 8b3dde69be73a7982cd8ea8bb8b39dc3b39b412bcb6fce6f5fa4ae8cc6418f52
      sglang/srt/environ.py: c57c6ea499a47ed0bc80b299d2a6b224662bccb290af9083838b2b40aaa2adc0
      sglang/srt/layers/logprob_processor.py: 4857665d9286660bd6b5dd3b4c605ee638be0e6d7a0bbfeca7d2e16bda80aa75
      sglang/srt/layers/sampler.py: 7fbd8ee623b472d0b11a31854e123229fb984fd11ffdd87a7724c44a57178d92
      sglang/srt/sampling/penaltylib/repetition_penalty.py: 4f5948005615eacae25ae3f606699d1322e376a3bd4d2f54dc422be6a73bf157
      sglang/srt/sampling/sampling_params.py: 7295f275a1a286ae5a4414bcedd1d48a3a9824a0c2a5c915e091ed06b6f74730
      sglang/srt/speculative/eagle_utils.py: a822bb76c1a5d41fd305a67e2c0385e9b555025c1b54e9819d21b59e4c93fbce
      sglang/srt/speculative/spec_utils.py: f7b6db9995357dd99a221b763a642fda1a26b5ec21bc33cb7e350f2a5bcd6343
      sglang/srt/utils/async_probe.py: 2039885b9b4958b2a9fad89106138751615a7906df22a67ea11277be1b133c95
  sglang-dspark-0.5.20:
    adapter: sglang-dspark
    package: sglang==0.5.20
    sha256:
      sglang/kernels/ops/sampling/renorm_triton.py: 6039ecc6b9aaa1416e5e5f52eaa8ee28f06bca1689a8a98cd3b3c6c49fd4333e
      sglang/kernels/ops/speculative/dspark/dispatch.py: 8baa09b85ad97aae209b55f40271bdd4168a2b889247dd5aaa6a7dd1e0d1772d
      sglang/kernels/ops/speculative/dspark/dspark_accept.py: e233e4793b2e2a55f4aee846c24af93b21ffd5ff9ae3754c211490600b489c68
      sglang/kernels/ops/speculative/dspark/dspark_verify_window.py: 31503049871b4b49d8e5df2c4da4f77dcb1ba6b9e972cce09ed9418d32e93b05
      sglang/kernels/ops/speculative/reject_sampling.py: c1e1b66aba3f0a0668fab32ae46152d5fd36a23defdfe5a6b27a6380e227e1a3
      sglang/srt/environ.py: c57c6ea499a47ed0bc80b299d2a6b224662bccb290af9083838b2b40aaa2adc0
      sglang/srt/layers/logprob_processor.py: 4857665d9286660bd6b5dd3b4c605ee638be0e6d7a0bbfeca7d2e16bda80aa75
      sglang/srt/layers/sampler.py: 7fbd8ee623b472d0b11a31854e123229fb984fd11ffdd87a7724c44a57178d92
      sglang/srt/sampling/sampling_params.py: 7295f275a1a286ae5a4414bcedd1d48a3a9824a0c2a5c915e091ed06b6f74730
      sglang/srt/speculative/dflash_utils.py: fcb7bdb17a9fbcd25c94081454d11a779699de9c773dbc70d56c76cac1960fc5
      sglang/srt/speculative/dspark_components/dspark_verify.py: d54cbb097966d52b5b9328250994745a7c2477a44848228910db073d93e4473e
      sglang/srt/utils/invariants.py: 05a8c4a2a7b5aa57e9099c177000b026b84f3916f2c3f0fec51ed0aefdb5d928
  sglang-engine-0.5.20:
    adapter: sglang-engine
    package: sglang==0.5.20
    sha256:
      sglang-0.5.20.dist-info/RECORD: 49311998ac99ed88f4ab82a9f573b8c7590cfb4501f935a68f479e1c6474d1fa
