# Written by `draftaudit pin lmdeploy==0.18.0`.
version: 1
verifiers:
  lmdeploy-0.18.0:
    adapter: lmdeploy
    package: lmdeploy==0.18.0
    sha256:
      lmdeploy/pytorch/backends/base.py: a6c4c36d40350e9630eba73d8bef929e52a98b5a6838ee21f1d07fa575736361
      lmdeploy/pytorch/backends/cuda/multinomial_sampling.py: 8d5ea0e1f14a25103b84043b08a3925d1c8b7abce298d1ed7d2a9b8da1a5c4bb
      lmdeploy/pytorch/backends/cuda/rejection_sampling.py: 621c491fe87279db178f12f4f37fece29f59c8f07b1c93381d1770e484acac27
      lmdeploy/pytorch/backends/default/multinomial_sampling.py: 8f58a89a19d99534ab0e7a50428897be8dc5c7eea225a3b899a4938df00e7892
      lmdeploy/pytorch/backends/default/rejection_sampling.py: d50628ae69614373555c90b40cdc88458dce183219eb605ac31f8f6052bc43f5
      lmdeploy/pytorch/backends/multinomial_sampling.py: 320eaba30a52f83eb22156a0a041d8af555976548c284f4e89fff0fff1ac0622
      lmdeploy/pytorch/backends/rejection_sampling.py: b8289fe3f26763426632a443fc403bcd7622bbb2236bb98a36e5176864481d31
      lmdeploy/pytorch/block.py: 7dc04e84c913df42a1b18c1307b29dd9d3c7e5b6d4ad327937eda86e528ae9a3
      lmdeploy/pytorch/engine/logits_process.py: 2e3b6a1b9334ed0e9bbbc0ca3a32a728afbce9ce6750bb498b43bfb91356bf6a
      lmdeploy/pytorch/envs.py: b41f340f8048195ab044568e184a30a2849689db82b06bc79ff90b708407e7a7
      lmdeploy/pytorch/kernels/cuda/multinomial_sampling.py: ef14405a8c8b69f5a8c75fcb186511dd4d64ae882f42b32d14bbdd80ca1bd533
      lmdeploy/pytorch/kernels/cuda/rejection_sampling.py: 872303d1b321f94d259cca2bd60c6e2fb862cbaa312bd3458bfb4f7a72e12934
      lmdeploy/pytorch/messages.py: 663c32417be853455805c3e2f7960af479c857b00b4f4e0a0e0f8017e6b43c54
      lmdeploy/pytorch/nn/multinomial_sampling.py: c3733a926d8f3e4ad83dd17bcf2b1a63004580d77a51aef60d44b1858b75bbe2
      lmdeploy/pytorch/prefix_cache_state.py: 0da69e2755404ec39503b8c21b8abc2a21cd3a7b18e88a2e59cd65fbe3eaf333
      lmdeploy/pytorch/spec_decode/reject_sampler.py: 035a02ab71cbbe56000dc8f7273e313323577779e77f3f67d377d03518e1c560
      lmdeploy/pytorch/spec_decode/spec_agent.py: d4a6c0ab96ecdfa0b7c7d3c36f97657864989ad7bf2a8cf64eff5e1d9288b15b
