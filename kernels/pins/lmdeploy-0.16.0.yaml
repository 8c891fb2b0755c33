# Written by `draftaudit pin lmdeploy==0.16.0`.
version: 1
verifiers:
  lmdeploy-0.16.0:
    adapter: lmdeploy
    package: lmdeploy==0.16.0
    sha256:
      lmdeploy-0.16.0.dist-info/RECORD: 2ab44271f9365838d71a024b9d2bab5efb06dd9976ea0b5acfa8ad8f5f1c787b
      lmdeploy/messages.py: 311de86fb7cc9f4645f0442037ed734f11087387c321ca63b32030b4287deb44
      lmdeploy/pytorch/backends/__init__.py: 41180735133b9e2644351ab36833dfd634c51c7182e014462659800ede1bb4ee
      lmdeploy/pytorch/backends/base.py: 19f66cf5ac04eae312d8f8722257da8ac8ee63b761378911699bf8545a324477
      lmdeploy/pytorch/backends/cuda/multinomial_sampling.py: 8962d2c8562f74861e4a87acdef4f7750596a611b864ac6f30a8056a5defb012
      lmdeploy/pytorch/backends/default/multinomial_sampling.py: 204374deb7dd10214e6c43d0716e4c1fa72f0c7c0b7bab56e2031eb8dfa50ff2
      lmdeploy/pytorch/backends/multinomial_sampling.py: 4998c1db8f6b5c01e22f37e5c176f0a95c47630d37324851eda5b699b1d3049c
      lmdeploy/pytorch/block.py: 7dc04e84c913df42a1b18c1307b29dd9d3c7e5b6d4ad327937eda86e528ae9a3
      lmdeploy/pytorch/config.py: 2907b9e0d55d4512abcded852ee86a4afb8ae0437824001c1dfba4d33c874e92
      lmdeploy/pytorch/disagg/config.py: 2800b7a7afe400d880a597981ff5e26968a99211180f53a86c3f0928dbf635e2
      lmdeploy/pytorch/distributed.py: 52237f1735524635b15ca475169af17e025440430d0b28a0f5813e0a6fb5f5bf
      lmdeploy/pytorch/engine/logits_process.py: 6184f360b0d6abf00a7b4ee00a76b6a359932ec2424dbdb95b50b59f54d88add
      lmdeploy/pytorch/engine/model_agent/agent.py: 4e7d2c8a077d0824dacb054cb5deadfbb40c12dc3f05ca953401a0855f22dde2
      lmdeploy/pytorch/envs.py: f048205b632a0468eca990c9d3fc36c6ecb237a064ab5edc9ab0390593d75793
      lmdeploy/pytorch/kernels/cuda/multinomial_sampling.py: ef14405a8c8b69f5a8c75fcb186511dd4d64ae882f42b32d14bbdd80ca1bd533
      lmdeploy/pytorch/messages.py: 0351337ba5be56d3354f8cfa76bfe5452aee9514dc3aeb1549d39ab15d0cb3c8
      lmdeploy/pytorch/model_inputs.py: 0af440d988012f90cc001c9a5246cccffc613e7052867a158fb473f4e53e0fdd
      lmdeploy/pytorch/nn/multinomial_sampling.py: 69226ae2a438e5d406223c262dab68506833f7cd10d32cf9aa96203decfecff0
      lmdeploy/pytorch/prefix_cache_state.py: 0da69e2755404ec39503b8c21b8abc2a21cd3a7b18e88a2e59cd65fbe3eaf333
      lmdeploy/pytorch/spec_decode/base.py: a10f8964205b633cc6d69f61617aa57434997f9aeb434418968120750dee65bb
      lmdeploy/pytorch/spec_decode/guided_spec_helper.py: 83cf8efeb1c49b6e287663aa46df508d0e625f842813f17281a9358e8e212094
      lmdeploy/pytorch/spec_decode/reject_sampler.py: 5673a267313b0fb09fd5fe7b010035197a785f05ea0c543041a3407af604e3d7
      lmdeploy/pytorch/spec_decode/spec_agent.py: 72b9c00faf749f26835676bf8547fa839e63995e7da8d714a7865287a85a97ed
      lmdeploy/pytorch/strategies/ar/model_agent.py: 5dd38ce048f2d7a1d28ae6d6df79aeef3705798ce41376ed368c6d065ebfa73f
      lmdeploy/pytorch/strategies/ar_spec/model_agent.py: 8353d86f42fe82cd07f31f93fe30026dc0e8eb811f2185e00526410d2231d365
      lmdeploy/pytorch/strategies/base/model_agent.py: 3834bd60eeb7649b8694f9ce5fd405934d9777791cb57a4fe6e01a3ec0ecbe28
      lmdeploy/pytorch/utils.py: a33e987dd88f5158a3bb9dc10233c9b790f50f2e288ca57c2864c79601602f5d
