# Written by `draftaudit pin vllm==0.11.0`.
version: 1
verifiers:
  vllm-v1-0.11.0:
    adapter: vllm-v1
    package: vllm==0.11.0
    sha256:
      vllm-0.11.0.dist-info/RECORD: 3a166234519915523303fcc647e0a5cac13eed114b5b0a5a925bee02b2c16a54
      vllm/_custom_ops.py: 8ce080429d7f1cd30d55b590e3ba5bb7ed6421c0fbf6668bcd45114e3d3f0e9f
      vllm/config/speculative.py: dc025a9d3002e80737046b1efdbc4a70a5f0bc5d119104b3117c13ec033a87ed
      vllm/envs.py: a70016521a542d7bfa4884c0f9c3efc74df8cd030f5971a58774a87ab35d3803
      vllm/model_executor/layers/utils.py: 7102fb0fa39dcf3beef4f7030737be4399d2ea5bf3dd671235e220305cfa086b
      vllm/platforms/cuda.py: 7123a2fbdc64712832979a14b6a3766c3ea415b226909f771e02167e39a5f34f
      vllm/platforms/interface.py: ff142312173c173dae20a8303cd10f9c29fa255862396655b6888d2fdb73fae5
      vllm/utils/__init__.py: 15644926d0877d9b11694fc03629717a7a47d6f995afdef141746ed385cd4ce4
      vllm/v1/outputs.py: b859de3c3e057d5c38ce050b35b2bb5b222a4050dbd83f43c3cd1f3b15018124
      vllm/v1/sample/metadata.py: 1fa5a3e469cbfefc45aaafff34c6284ccd811056f67e7b07069b89e360fcc223
      vllm/v1/sample/ops/bad_words.py: 24e9eb257ab6443e39700edc99e3d7da4b518c183fd6e250b0fa8273481fd95c
      vllm/v1/sample/ops/logprobs.py: 139a4a95abdb94d2f69fd08d86874bdf8fc5e220156970387fa49f4525b377dc
      vllm/v1/sample/ops/penalties.py: 07721972bbcf0719768f34d5625221dd3cb6552239cb8083ea17b5077365931f
      vllm/v1/sample/ops/topk_topp_sampler.py: 536ed05e4cbf2eef8817d57c04fd0e424441f4b05ee5282cf072722d2592b203
      vllm/v1/sample/rejection_sampler.py: 56e829ec3ced510804e8d68b3f86f59dbc616d8aff48544e6ecc39833cbdac8c
      vllm/v1/sample/sampler.py: 3720fbfd59c1f064a62b8e0489ec0436468188b69f8b8eb84d2d62eba31f3912
      vllm/v1/spec_decode/eagle.py: a2857fd3a3a6c261892b3b25655b513428399a0d3a763d77fcbd52d7105b6ebf
      vllm/v1/spec_decode/metadata.py: 237ac3e705722ece480fd2e720ddc4e61cb496ee447adcf90c6731b2d40c791d
      vllm/v1/worker/gpu_input_batch.py: ae4c75dbee6a6d768ce79a1bf1f148aa2590cabd510d0e01e486fad845393abd
