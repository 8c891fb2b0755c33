# Written by `draftaudit pin sglang==1.0.1`.
version: 1
verifiers:
  sglang-1.0.1:
    adapter: sglang
    package: sglang==1.0.1
    sha256:
      sglang/kernels/jit/utils/__init__.py: 34dda1febe13cad6c50becccc64a79b019b51b76665aa8968c9bfc17c20dec7a
      sglang/kernels/jit/utils/common.py: d4eeb9cae786213c0f1c20df6d3bef0a48d36d385feae79a17c9956fce46a035
      sglang/kernels/kernel_api_logging.py: d3cfbaa939422f47b84b96a8878a98b178a7182a79656440c08938804517c4f7
      sglang/kernels/ops/sampling/__init__.py: dd5e39c053fc8ae869caa32584b83055c2ed142e8a923ea7a12715cfea539cce
      sglang/kernels/ops/sampling/murmur_hash.py: e932e4a7c5ae39eadc6400cc74ef4e646eaedc8370061e52b97a2544bbb5919b
      sglang/kernels/ops/sampling/renorm_triton.py: 4503a8302796d54b763dd0dc8678299745bbdd1abc0e63ceb30f32d77e5197f5
      sglang/kernels/ops/speculative/reject_sampling.py: 393acb3de0f47d0db0d47307b843d5723f97ed17f1b894f5c4d7ea53e22a8162
      sglang/kernels/ops/speculative/row_argmax.py: ef2b7b6c7f1a3a80d1e5003af10920bb7e74fb70bc7f1083072e7ae259c7b81d
      sglang/kernels/ops/speculative/simulated_accept.py: 3af7f6922273dce68db236c36605e889431bb6cc946b4259bce4b4f051b1d009
      sglang/kernels/ops/speculative/spec_tree.py: 8794ddda0fc4d810452e49b8fc12783b5a710fd56871e9033bbbe910eaab507f
      sglang/kernels/ops/speculative/target_only_sampling.py: cd03c148df6e27950ddb90f8de2904c4bff8a4bf034828ce296ed4e56e05f035
      sglang/kernels/ops/speculative/tree.py: b7c967cee8727c0aaa91f9b1930fb377407f7560699d30d1957c034cc461c15c
      sglang/kernels/ops/speculative/verify_sampling.py: 9ed2ec005d0f27e3166280c8d0ab25b242d134eb06e744c8bc8e86abbfdf31fd
      sglang/kernels/plugin_kernels/nvidia/spec.py: 6e2ac77513acc71b708410b6b40f9d7215a19f5de36e83d6e1145c50aaedb168
      sglang/kernels/registry.py: 738deb8b444345192b85a6a98545ac8ea0abbc3defde813ff4e0f1dd08f13094
      sglang/kernels/selector.py: 589db3278ccfdfcdf4fa6dd994e13d8f644c922c2e8068202350533094c5a238
      sglang/kernels/spec.py: abad18591397f4d121eaba5f1f2035fb28692b9d71dff5bf165dbdd8aec013a5
      sglang/srt/environ.py: 0510db70e888507a533852a1dc7a10dd69cbe4bde89edd842e929579ea87ab2f
      sglang/srt/layers/sampling_renorm.py: afd86ced9f5f25ace9e8a760f012a6eb354e2f3137937eb4631edcddc025b156
      sglang/srt/platforms/__init__.py: ceeeeb94d7d261926e87e5801fc12bc9295a1ded50543f928392909c0d1b2fcc
      sglang/srt/platforms/cpu.py: 94b748f7082be66bc48ed5f9c60ae9354adf15d3cd8015b74e51692c0eb73ed3
      sglang/srt/platforms/cuda.py: 95947d4fc4443772fbe3772df9ba1f3cdbc52c550159009d651ca28c510612e8
      sglang/srt/platforms/device_mixin.py: aa156c1e9210a8d03fe7721bc898034943b901b29915e4ddbfe92e7254a71c48
      sglang/srt/platforms/interface.py: 8b474d34cd2b102bc9b8f97f2ed1439760f697864c9219c08945912357f5ffb4
      sglang/srt/platforms/sail.py: c6b5677cae5e8e538f9f598bd16f835ff568b6d33407bfb161658c55d086bead
      sglang/srt/plugins/__init__.py: 3a975a73f1a7887e68c81ea7a2530250597ac8ae978efc0b0f70f038a99a3164
      sglang/srt/sampling/sampling_batch_info.py: 5e7153788d835c1669cfabad1eac89b054e3712bb2618080573da84726463382
      sglang/srt/sampling/sampling_params.py: ba81b11abc54a1ef39ed3dfca253640c1c9d83a1ef9fc909dc9cdda259ce4acc
      sglang/srt/speculative/eagle_utils.py: 625a4debc6ddd336a436af3001b02384d19113518976ea888ad0acee46438732
      sglang/srt/speculative/sharded_verify.py: 1f0507e4b6094615ac51c04fb825c77872adc356924cc85561dc396f2f48da42
      sglang/srt/speculative/spec_utils.py: 73f9432cfbf3574ce92979cdd65d96577a2eb8608996fa4118a2e441413e9934
      sglang/srt/utils/async_probe.py: 43dd7a9deb9726f69e6976049a5cf7f0311087126e7f41e2c9bc03d31ebdb543
  sglang-dspark-1.0.1:
    adapter: sglang-dspark
    package: sglang==1.0.1
    sha256:
      sglang/kernels/jit/utils/__init__.py: 34dda1febe13cad6c50becccc64a79b019b51b76665aa8968c9bfc17c20dec7a
      sglang/kernels/jit/utils/common.py: d4eeb9cae786213c0f1c20df6d3bef0a48d36d385feae79a17c9956fce46a035
      sglang/kernels/kernel_api_logging.py: d3cfbaa939422f47b84b96a8878a98b178a7182a79656440c08938804517c4f7
      sglang/kernels/ops/sampling/__init__.py: dd5e39c053fc8ae869caa32584b83055c2ed142e8a923ea7a12715cfea539cce
      sglang/kernels/ops/sampling/renorm_triton.py: 4503a8302796d54b763dd0dc8678299745bbdd1abc0e63ceb30f32d77e5197f5
      sglang/kernels/ops/sampling/topk.py: db7f592541574d211e4fa94622ddc6c653ffb24235aa8c2d4ea63260f4d63d3a
      sglang/kernels/ops/speculative/dflash.py: 4b1e2eeed02c1d69dc280e42b5fff92f81676931a79b944ed7a32913ddac1a64
      sglang/kernels/ops/speculative/dflash_simulated_accept.py: 3cb2fd402f3183aac033ec05d6e29b62dcf328d8a85ca9893dc655ec355f285f
      sglang/kernels/ops/speculative/dspark/blockwise_rejection.py: c5a47f8676a9451f98f307f0eb397cc515728ec3f5031630eb2dc865adbe9090
      sglang/kernels/ops/speculative/dspark/dispatch.py: 8baa09b85ad97aae209b55f40271bdd4168a2b889247dd5aaa6a7dd1e0d1772d
      sglang/kernels/ops/speculative/dspark/dspark_accept.py: 4f416178052e134005b8b60587dfb4191a2b2dcfcd63cae02584f3e1d9ce6b39
      sglang/kernels/ops/speculative/dspark/dspark_verify_window.py: a549b3ac1741a8b5a250a0e5c2c8372275877d1a6da912ff275e804c39321671
      sglang/kernels/ops/speculative/dspark/markov_sample.py: 1cae905a0df807bf4032515a30575804073a65515c3e654a2c48f72d6ae716f8
      sglang/kernels/ops/speculative/dspark/sharded_accept_hip.py: 058a5bbd3469a95fb0f46c5fc343e6ebbd51da4859720d1b62e6f4d10b938226
      sglang/kernels/ops/speculative/reject_sampling.py: 393acb3de0f47d0db0d47307b843d5723f97ed17f1b894f5c4d7ea53e22a8162
      sglang/kernels/ops/speculative/verify_sampling.py: 9ed2ec005d0f27e3166280c8d0ab25b242d134eb06e744c8bc8e86abbfdf31fd
      sglang/kernels/spec.py: abad18591397f4d121eaba5f1f2035fb28692b9d71dff5bf165dbdd8aec013a5
      sglang/srt/environ.py: 0510db70e888507a533852a1dc7a10dd69cbe4bde89edd842e929579ea87ab2f
      sglang/srt/layers/sampler.py: 230cb7e4687e9afbaf2bca7d0791996933edc70c926ec0d5eee430ad3e67e230
      sglang/srt/layers/sampling_renorm.py: afd86ced9f5f25ace9e8a760f012a6eb354e2f3137937eb4631edcddc025b156
      sglang/srt/sampling/sampling_batch_info.py: 5e7153788d835c1669cfabad1eac89b054e3712bb2618080573da84726463382
      sglang/srt/sampling/sampling_params.py: ba81b11abc54a1ef39ed3dfca253640c1c9d83a1ef9fc909dc9cdda259ce4acc
      sglang/srt/speculative/dflash_utils.py: f9a9ad013e5885a821a9817396eb7957c5cd78878cc9201e626a940cc016eedd
      sglang/srt/speculative/dspark_components/dspark_verify.py: 03d93f56853ff8c783c41652a0710e30f983b124f5950b5c09fce46540f81f4e
      sglang/srt/utils/invariants.py: b867ecc75db6bb1ff510c69c155e44248e8f9b295439ace053c8fc514b4ede88
