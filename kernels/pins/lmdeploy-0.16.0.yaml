# Written by `draftaudit pin lmdeploy==0.16.0`.
version: 1
verifiers:
  lmdeploy-0.16.0:
    adapter: lmdeploy
    package: lmdeploy==0.16.0
    sha256:
      lmdeploy/pytorch/backends/__init__.py: 41180735133b9e2644351ab36833dfd634c51c7182e014462659800ede1bb4ee
      lmdeploy/pytorch/backends/base.py: 19f66cf5ac04eae312d8f8722257da8ac8ee63b761378911699bf8545a324477
      lmdeploy/pytorch/backends/cuda/multinomial_sampling.py: 8962d2c8562f74861e4a87acdef4f7750596a611b864ac6f30a8056a5defb012
      lmdeploy/pytorch/backends/default/multinomial_sampling.py: 204374deb7dd10214e6c43d0716e4c1fa72f0c7c0b7bab56e2031eb8dfa50ff2
      lmdeploy/pytorch/backends/multinomial_sampling.py: 4998c1db8f6b5c01e22f37e5c176f0a95c47630d37324851eda5b699b1d3049c
      lmdeploy/pytorch/block.py: 7dc04e84c913df42a1b18c1307b29dd9d3c7e5b6d4ad327937eda86e528ae9a3
      lmdeploy/pytorch/engine/logits_process.py: 6184f360b0d6abf00a7b4ee00a76b6a359932ec2424dbdb95b50b59f54d88add
      lmdeploy/pytorch/envs.py: f048205b632a0468eca990c9d3fc36c6ecb237a064ab5edc9ab0390593d75793
      lmdeploy/pytorch/kernels/cuda/multinomial_sampling.py: ef14405a8c8b69f5a8c75fcb186511dd4d64ae882f42b32d14bbdd80ca1bd533
      lmdeploy/pytorch/messages.py: 0351337ba5be56d3354f8cfa76bfe5452aee9514dc3aeb1549d39ab15d0cb3c8
      lmdeploy/pytorch/nn/multinomial_sampling.py: 69226ae2a438e5d406223c262dab68506833f7cd10d32cf9aa96203decfecff0
      lmdeploy/pytorch/prefix_cache_state.py: 0da69e2755404ec39503b8c21b8abc2a21cd3a7b18e88a2e59cd65fbe3eaf333
      lmdeploy/pytorch/spec_decode/reject_sampler.py: 5673a267313b0fb09fd5fe7b010035197a785f05ea0c543041a3407af604e3d7
      lmdeploy/pytorch/spec_decode/spec_agent.py: 72b9c00faf749f26835676bf8547fa839e63995e7da8d714a7865287a85a97ed
