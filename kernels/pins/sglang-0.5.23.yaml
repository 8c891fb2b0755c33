# Written by `draftaudit pin sglang==0.5.23`.
version: 1
verifiers:
  sglang-0.5.23:
    adapter: sglang
    package: sglang==0.5.23
    sha256:
      sglang/kernels/jit/csrc/ngram_corpus/ngram.cpp: b7300b2911647871022f10a49cdd37736f84778bf96736234bec51a307c1a8f0
      sglang/kernels/jit/csrc/ngram_corpus/ngram.h: 6f0d5387ad103989b306029a9471b205b5f8ef198c68686afa430d5c22f93f4a
      sglang/kernels/jit/csrc/ngram_corpus/ngram_corpus_ffi.cpp: a2d4a93da60bdf3c6c36c439a8afaa70bf6ff3de6ba24558177348376c7e580e
      sglang/kernels/jit/csrc/ngram_corpus/param.h: 659ba17b9f053a8aac36d8d3ffe30e87e781cebffe6ff9554adad8681913b112
      sglang/kernels/jit/csrc/ngram_corpus/queue.h: 682d35035db7c33fd84d576b8a5d352abeb24ed422b04de5aae180d8d7586b53
      sglang/kernels/jit/csrc/ngram_corpus/result.cpp: 9964b88c15f50bd3fc27fffa94d097858a5b63b3cdda2076b66bc6c85aec7fcb
      sglang/kernels/jit/csrc/ngram_corpus/result.h: 31c1ea27a2f569853351176ff340879b26dac89dd05b26e1e0548f6ac5992eee
      sglang/kernels/jit/csrc/ngram_corpus/suffix_automaton.cpp: 368f4ea6dcd5500324097171cd1b9e0cb7a0879bee227c7cc5236c7ab525fcdb
      sglang/kernels/jit/csrc/ngram_corpus/suffix_automaton.h: acc2a2f5c9b3f89546062f283910b56cd59c3be6c0cf29c35f53da38d82f76ca
      sglang/kernels/jit/csrc/ngram_corpus/trie.cpp: 371ac7f5fdf9d6c55ff894a5ae668d7168257257fb484bf661f4bf0cb65ddb68
      sglang/kernels/jit/csrc/ngram_corpus/trie.h: 4e72052b2c6070a923b8124f4a4d61d4424e20aad5d7190ad10c83ef564847de
      sglang/kernels/jit/csrc/speculative/sampling.cuh: 44e8763d748352c43ccc04aa186d5755a321dc266ce761dde093dbe8c30cb903
      sglang/kernels/jit/csrc/speculative/tree.cuh: 61c635695d25d6f7664dc96e978d6c87fa71bd5f2755afc56cf5d7e34586d7cd
      sglang/kernels/jit/include/sgl_kernel/bits.h: 5bab56d2578d151d3224994eeeae0abb939c26a1ac1e84205a1c942dab9cd605
      sglang/kernels/jit/include/sgl_kernel/ffi.h: 1697906c2a24cb94dec36e3cd0d6ef79e87a5c22967aca926d12f39472942d47
      sglang/kernels/jit/include/sgl_kernel/runtime.cuh: 1f989a2dee7a32ab519eeb49adf407c5e4054195faa77aa92ce4211343973213
      sglang/kernels/jit/include/sgl_kernel/source_location.h: 300026cbeeabe03b10b0c46b70e2e85b19a743cbe9ff462faa1dff4268cf806e
      sglang/kernels/jit/include/sgl_kernel/speculative/eagle.cuh: 3ecebf712701d0f9bc9500cfa54b11e149f7e729e4c1593ac5d3de5e74b2f06c
      sglang/kernels/jit/include/sgl_kernel/speculative/ngram.cuh: 1fc0eea1eed7b9e09b66ea02237c36544242cbf7667d73a5ad5caf5137e0c93d
      sglang/kernels/jit/include/sgl_kernel/speculative/sampling.cuh: 5dc446636f189325f4c6f5588ebe02f77c50d3e8dc453f6d13f79d7abd2e6e7d
      sglang/kernels/jit/include/sgl_kernel/tensor.h: c66eba28e0f7661711947309c12014d2e880025c7d91ff8a7ac544d4ece60ce2
      sglang/kernels/jit/include/sgl_kernel/utils.cuh: 18b0bb2e27dccc20d7509e8b6b6c16e2b57a5ce98be648865fb75059be8a13db
      sglang/kernels/jit/include/sgl_kernel/utils.h: fe54010a29dd4d65110bf4afe60ff91b0f37f3b9704bb5bae4f1086347d7e32d
      sglang/kernels/ops/sampling/__init__.py: 91e7e689cb43464f0ef5a296fac2a759f6723e81750db5ccd31f96dc30176e15
      sglang/kernels/ops/sampling/murmur_hash.py: e932e4a7c5ae39eadc6400cc74ef4e646eaedc8370061e52b97a2544bbb5919b
      sglang/kernels/ops/sampling/renorm_triton.py: 6039ecc6b9aaa1416e5e5f52eaa8ee28f06bca1689a8a98cd3b3c6c49fd4333e
      sglang/kernels/ops/speculative/ngram_corpus.py: 61848bb43c31193f8911dcf9cfda9e8e4871c63283d1edd96cbd0a219fd4f112
      sglang/kernels/ops/speculative/reject_sampling.py: 62caac17755082e2f89b1c81a743f55c81c31b7ff0485b7533c0267e72e9262c
      sglang/kernels/ops/speculative/row_argmax.py: 6128eaa68e3fb04144b93adcea6405588d33edf1c6548777d1e3fda424a7950d
      sglang/kernels/ops/speculative/sampling.py: ef6085e045fa91e94a78b12f79259f27f9c72e3693dbc90ae7215f8bfeab138b
      sglang/kernels/ops/speculative/spec_tree.py: 2bd4944222af9860aae0ab1c51cde21351d96a6ebee2922175368a0e18916222
      sglang/kernels/ops/speculative/tree.py: b7c967cee8727c0aaa91f9b1930fb377407f7560699d30d1957c034cc461c15c
      sglang/kernels/ops/speculative/verify_sampling.py: 4b9d30474495a8c619dec7246c09866929654814b39b9b1ea27affc2e7d65aed
      sglang/kernels/registry.py: 9d9614b4a54647fa40c66d6baf962b4a105c653239075542ce2482fcded01cea
      sglang/kernels/selector.py: b5c51a44e89b030838c52316bc6acfe46d20890c33d5f0500d9f7ec4f47a07db
      sglang/kernels/spec.py: 0ec4a061ad87965842df4d8bdccf83ecbb33ed031b6d620e9861446aca53cac4
      sglang/srt/entrypoints/engine.py: d441ebdd8d2c2c6f44d8a3ad1390bfd9563766dc2c70f620f763597a838093f4
      sglang/srt/environ.py: 967ede87488967cf87a95f8c38ccd72a3a0055a03cbdac303b38c2322b987c55
      sglang/srt/layers/logprob_processor.py: eed974e54e9eef9952ca9ac22e6f5883586dd67c0add8e2e6c52444068598e81
      sglang/srt/layers/sampler.py: b9b0c965731104a5a7a1565bc5927d1ddb6dea278f19e3beb981382c468d63e6
      sglang/srt/platforms/__init__.py: 29698ceeb7c0954bbbcadd17e1617d1258d78f389cec44e5b3e8842580a07aed
      sglang/srt/platforms/device_mixin.py: 153efc6a101261dade00e326287612da450a736d9d92df4a47217275279105b6
      sglang/srt/platforms/interface.py: 62e7b51e895613cd3ec666d12dbbad5bc06c81ffbe9b4876b5cde36bc70fe939
      sglang/srt/plugins/__init__.py: 3a975a73f1a7887e68c81ea7a2530250597ac8ae978efc0b0f70f038a99a3164
      sglang/srt/sampling/penaltylib/repetition_penalty.py: 62f88e04e5c93fe0130130b375d625dc51a210ac72aba6fe60f50fcd5526e85c
      sglang/srt/sampling/sampling_params.py: e633de54fa79d5c0f2e83b85e79d9a5c37cacf659d54026f712632c6c1b49a84
      sglang/srt/speculative/cpp_ngram/ngram_corpus.py: bb3fef5b318f74bb8bde9eb8917ea01c222739c017bd2509bf2ecb7621cff605
      sglang/srt/speculative/dflash_utils.py: 72270b7d4e01012e4b0d04b283db0f57120be37ea0c94c820056ad9a5a9a0d5a
      sglang/srt/speculative/eagle_utils.py: 0687d33b2a9f743d28cf74435f2aba068c1ddd4220546c5d631c981a9883e09c
      sglang/srt/speculative/spec_utils.py: 427bd9b723bda6a79761ff60964c01a35a781a8269d84bd26f581140deb0b27c
      sglang/srt/utils/async_probe.py: d295d33af5e0eea04646517dd28eb37913efdf1c754bf5977a1117d8c5c17852
      sglang/srt/utils/common.py: 60c3b514fcaba47dce2b1f7b74484db809c0d635ba646d94554552170cf01d73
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
  sglang-engine-0.5.23:
    adapter: sglang-engine
    package: sglang==0.5.23
    sha256:
      sglang-0.5.23.dist-info/RECORD: 76ccb05b523b35ccc8d15534ab33dbb2bb43b2b65b7f05d35cdcb95c99436e26
