# Written by `draftaudit pin lmdeploy==0.18.0`.
version: 1
verifiers:
  lmdeploy-0.18.0:
    adapter: lmdeploy
    package: lmdeploy==0.18.0
    sha256:
      lmdeploy-0.18.0.dist-info/RECORD: 178561f9ee24b3128de009d9a77300497e39ca6ee641e383ebfd862c0f8e2321
      lmdeploy/messages.py: 1957d62219f3ac4aeeaa45da46b89a3db1b46c9159e7ec6187ba9722e4bd3b7d
      lmdeploy/pytorch/backends/base.py: a6c4c36d40350e9630eba73d8bef929e52a98b5a6838ee21f1d07fa575736361
      lmdeploy/pytorch/backends/communicator.py: 920be5870777b7df9da1a7b0ff763cd0da1c0f1e49b457e487928878dd98be5a
      lmdeploy/pytorch/backends/cuda/multinomial_sampling.py: 8d5ea0e1f14a25103b84043b08a3925d1c8b7abce298d1ed7d2a9b8da1a5c4bb
      lmdeploy/pytorch/backends/cuda/rejection_sampling.py: 621c491fe87279db178f12f4f37fece29f59c8f07b1c93381d1770e484acac27
      lmdeploy/pytorch/backends/default/multinomial_sampling.py: 8f58a89a19d99534ab0e7a50428897be8dc5c7eea225a3b899a4938df00e7892
      lmdeploy/pytorch/backends/default/rejection_sampling.py: d50628ae69614373555c90b40cdc88458dce183219eb605ac31f8f6052bc43f5
      lmdeploy/pytorch/backends/multinomial_sampling.py: 320eaba30a52f83eb22156a0a041d8af555976548c284f4e89fff0fff1ac0622
      lmdeploy/pytorch/backends/rejection_sampling.py: b8289fe3f26763426632a443fc403bcd7622bbb2236bb98a36e5176864481d31
      lmdeploy/pytorch/block.py: 7dc04e84c913df42a1b18c1307b29dd9d3c7e5b6d4ad327937eda86e528ae9a3
      lmdeploy/pytorch/config.py: 131bb0c0d03fa2c9504b1768c91c0febfe128d7a163799df8cbdde63915518a9
      lmdeploy/pytorch/disagg/config.py: 2800b7a7afe400d880a597981ff5e26968a99211180f53a86c3f0928dbf635e2
      lmdeploy/pytorch/distributed.py: f64585c2e65476ae300e2872415a22f8a1191f26c62a04e23d8e538ee82af403
      lmdeploy/pytorch/engine/logits_process.py: 2e3b6a1b9334ed0e9bbbc0ca3a32a728afbce9ce6750bb498b43bfb91356bf6a
      lmdeploy/pytorch/engine/model_agent/agent.py: 99fb1968a3fb086d99eb018e352b1db4df2c5900a2b7fc461438da585f406913
      lmdeploy/pytorch/envs.py: b41f340f8048195ab044568e184a30a2849689db82b06bc79ff90b708407e7a7
      lmdeploy/pytorch/kernels/cuda/multinomial_sampling.py: ef14405a8c8b69f5a8c75fcb186511dd4d64ae882f42b32d14bbdd80ca1bd533
      lmdeploy/pytorch/kernels/cuda/rejection_sampling.py: 872303d1b321f94d259cca2bd60c6e2fb862cbaa312bd3458bfb4f7a72e12934
      lmdeploy/pytorch/messages.py: 663c32417be853455805c3e2f7960af479c857b00b4f4e0a0e0f8017e6b43c54
      lmdeploy/pytorch/model_inputs.py: aa79af39746ebe20f4756cfa23c2c0c1a74d65f1429c444204d9621f0ad7af8b
      lmdeploy/pytorch/nn/multinomial_sampling.py: c3733a926d8f3e4ad83dd17bcf2b1a63004580d77a51aef60d44b1858b75bbe2
      lmdeploy/pytorch/prefix_cache_state.py: 0da69e2755404ec39503b8c21b8abc2a21cd3a7b18e88a2e59cd65fbe3eaf333
      lmdeploy/pytorch/spec_decode/base.py: 8f69f78821671906161d524c90d9d85bbd19408fe3891330c7aa34a946c2681b
      lmdeploy/pytorch/spec_decode/guided_spec_helper.py: 12c52c4f05646f006b3aed1d07bf66cf2ab7fe572c3cdac5468906cbbc3ff7ef
      lmdeploy/pytorch/spec_decode/reject_sampler.py: 035a02ab71cbbe56000dc8f7273e313323577779e77f3f67d377d03518e1c560
      lmdeploy/pytorch/spec_decode/spec_agent.py: d4a6c0ab96ecdfa0b7c7d3c36f97657864989ad7bf2a8cf64eff5e1d9288b15b
      lmdeploy/pytorch/strategies/ar/model_agent.py: 5dd38ce048f2d7a1d28ae6d6df79aeef3705798ce41376ed368c6d065ebfa73f
      lmdeploy/pytorch/strategies/ar_spec/model_agent.py: cf84f07246c1ba988e528c10f6ddbae6152740c8eaaf45ffd943cb01e82ba158
      lmdeploy/pytorch/strategies/base/model_agent.py: 3834bd60eeb7649b8694f9ce5fd405934d9777791cb57a4fe6e01a3ec0ecbe28
      lmdeploy/pytorch/utils.py: a33e987dd88f5158a3bb9dc10233c9b790f50f2e288ca57c2864c79601602f5d
