# Written by `draftaudit pin sglang==0.5.23`.
version: 1
verifiers:
  sglang-0.5.23:
    adapter: sglang
    package: sglang==0.5.23
    sha256:
      sglang/kernels/jit/utils/__init__.py: 115c0388c11eb179750afa9c17843cf657c35b1478b0a967476d562f66d79b91
      sglang/kernels/jit/utils/common.py: 491cf8bec4102dcd9b4706c4d7202c6bd43f275be36c9f7a959cc89b156d62a3
      sglang/kernels/kernel_api_logging.py: d3cfbaa939422f47b84b96a8878a98b178a7182a79656440c08938804517c4f7
      sglang/kernels/ops/sampling/__init__.py: 91e7e689cb43464f0ef5a296fac2a759f6723e81750db5ccd31f96dc30176e15
      sglang/kernels/ops/sampling/murmur_hash.py: e932e4a7c5ae39eadc6400cc74ef4e646eaedc8370061e52b97a2544bbb5919b
      sglang/kernels/ops/sampling/renorm_triton.py: 6039ecc6b9aaa1416e5e5f52eaa8ee28f06bca1689a8a98cd3b3c6c49fd4333e
      sglang/kernels/ops/speculative/reject_sampling.py: 62caac17755082e2f89b1c81a743f55c81c31b7ff0485b7533c0267e72e9262c
      sglang/kernels/ops/speculative/row_argmax.py: 6128eaa68e3fb04144b93adcea6405588d33edf1c6548777d1e3fda424a7950d
      sglang/kernels/ops/speculative/spec_tree.py: 2bd4944222af9860aae0ab1c51cde21351d96a6ebee2922175368a0e18916222
      sglang/kernels/ops/speculative/tree.py: b7c967cee8727c0aaa91f9b1930fb377407f7560699d30d1957c034cc461c15c
      sglang/kernels/ops/speculative/verify_sampling.py: 4b9d30474495a8c619dec7246c09866929654814b39b9b1ea27affc2e7d65aed
      sglang/kernels/registry.py: 9d9614b4a54647fa40c66d6baf962b4a105c653239075542ce2482fcded01cea
      sglang/kernels/selector.py: b5c51a44e89b030838c52316bc6acfe46d20890c33d5f0500d9f7ec4f47a07db
      sglang/kernels/spec.py: 0ec4a061ad87965842df4d8bdccf83ecbb33ed031b6d620e9861446aca53cac4
      sglang/srt/environ.py: 967ede87488967cf87a95f8c38ccd72a3a0055a03cbdac303b38c2322b987c55
      sglang/srt/layers/sampler.py: b9b0c965731104a5a7a1565bc5927d1ddb6dea278f19e3beb981382c468d63e6
      sglang/srt/platforms/__init__.py: 29698ceeb7c0954bbbcadd17e1617d1258d78f389cec44e5b3e8842580a07aed
      sglang/srt/platforms/device_mixin.py: 153efc6a101261dade00e326287612da450a736d9d92df4a47217275279105b6
      sglang/srt/platforms/interface.py: 62e7b51e895613cd3ec666d12dbbad5bc06c81ffbe9b4876b5cde36bc70fe939
      sglang/srt/plugins/__init__.py: 3a975a73f1a7887e68c81ea7a2530250597ac8ae978efc0b0f70f038a99a3164
      sglang/srt/sampling/penaltylib/repetition_penalty.py: 62f88e04e5c93fe0130130b375d625dc51a210ac72aba6fe60f50fcd5526e85c
      sglang/srt/sampling/sampling_params.py: e633de54fa79d5c0f2e83b85e79d9a5c37cacf659d54026f712632c6c1b49a84
      sglang/srt/speculative/eagle_utils.py: 0687d33b2a9f743d28cf74435f2aba068c1ddd4220546c5d631c981a9883e09c
      sglang/srt/speculative/spec_utils.py: 427bd9b723bda6a79761ff60964c01a35a781a8269d84bd26f581140deb0b27c
      sglang/srt/utils/async_probe.py: d295d33af5e0eea04646517dd28eb37913efdf1c754bf5977a1117d8c5c17852
  sglang-dspark-0.5.23:
    adapter: sglang-dspark
    package: sglang==0.5.23
    sha256:
      sglang/kernels/ops/sampling/renorm_triton.py: 6039ecc6b9aaa1416e5e5f52eaa8ee28f06bca1689a8a98cd3b3c6c49fd4333e
      sglang/kernels/ops/speculative/dflash.py: b4f181c9013915cd64e93348e5d0bdaef3032f8e2826963083c682c85f0e2b8b
      sglang/kernels/ops/speculative/dspark/blockwise_rejection.py: c5a47f8676a9451f98f307f0eb397cc515728ec3f5031630eb2dc865adbe9090
      sglang/kernels/ops/speculative/dspark/dispatch.py: 8baa09b85ad97aae209b55f40271bdd4168a2b889247dd5aaa6a7dd1e0d1772d
      sglang/kernels/ops/speculative/dspark/dspark_accept.py: d5657fbab56949a9a2788039153ecf510c88efb825fdba9535b84d427a0dda99
      sglang/kernels/ops/speculative/dspark/dspark_verify_window.py: 7ef642da0ed4f850f6f25c51bf8a8cb90c3740c821e356e20afb25f58ae2551b
      sglang/kernels/ops/speculative/reject_sampling.py: 62caac17755082e2f89b1c81a743f55c81c31b7ff0485b7533c0267e72e9262c
      sglang/kernels/ops/speculative/verify_sampling.py: 4b9d30474495a8c619dec7246c09866929654814b39b9b1ea27affc2e7d65aed
      sglang/srt/environ.py: 967ede87488967cf87a95f8c38ccd72a3a0055a03cbdac303b38c2322b987c55
      sglang/srt/layers/sampler.py: b9b0c965731104a5a7a1565bc5927d1ddb6dea278f19e3beb981382c468d63e6
      sglang/srt/sampling/sampling_params.py: e633de54fa79d5c0f2e83b85e79d9a5c37cacf659d54026f712632c6c1b49a84
      sglang/srt/speculative/dflash_utils.py: 72270b7d4e01012e4b0d04b283db0f57120be37ea0c94c820056ad9a5a9a0d5a
      sglang/srt/speculative/dspark_components/dspark_verify.py: b5655b5e31fd111d3b4c2f4db958386941b3db8f62ff72aed0ebb8beb366b101
      sglang/srt/utils/invariants.py: d96dd98ca6254bd92f62b5f8296405a5cdacfac82069d171bbd1826cd54e2310
