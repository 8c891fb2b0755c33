# Written by `draftaudit pin vllm==0.30.0`.
version: 1
verifiers:
  vllm-0.30.0:
    adapter: vllm
    package: vllm==0.30.0
    sha256:
      vllm/config/compilation.py: c9cec5c7200e8e559810ec8c30113ad61dab6780f9f7fb3c116bd0d9b5a43065
      vllm/config/model.py: f4168b67cc93ce72ff2a6d4c66974223e32fd0f1fab4c05e44bd68a275e18d69
      vllm/config/speculative.py: 9c642a87264339c0dbc1d0b57330572149df0f9d5e16c6893b9895e50a619e19
      vllm/envs.py: fbd370b2f56ff798d373e85705c9e044ccae893ef974f2800eec4ef6f2b4fb7f
      vllm/model_executor/warmup/jit_warmup.py: a5fade0712c9032e8ed5f61454e39782fc69035be8a4ab8ec4fca4dfa25acfd0
      vllm/model_executor/warmup/jit_warmup_triton_helper.py: 5f521c52cd12453653826b8377ecdf508862209384cb62e30832d3c313cf4aca
      vllm/sampling_params.py: f21efc98bf8ce8aab88eb67adb4207285e509a167d976e14d3e2e8282e024bea
      vllm/utils/gpu_sync_debug.py: d4a5bee4c7615755d193cac8435728b06631a7a60514b4d0d3afe14b92b72a67
      vllm/utils/math_utils.py: 23d9d5af62ee43dc55fd647822265f5e20b813bf89e5510130065932c7868fa6
      vllm/v1/outputs.py: 65ab7698bbdea1d53502ef8df3689bec860521ab6e2fab3c7bff63151be039b1
      vllm/v1/sample/ops/topk_topp_sampler.py: 13ea4359832bc914492330958ec4f5ac140f408b8f410cc05c6eaf7ddcd70be4
      vllm/v1/sample/ops/topk_topp_triton.py: 0b5fc337058e22bc28a8530ccec904d6ccd89b9548b02955c657ac429b1669d2
      vllm/v1/spec_decode/utils.py: 318067397e6827153b484953b4f245e64b0a04308cfe05fa6760418b83a15ed8
      vllm/v1/watermarking/gpu_sampler.py: 3df731bce028cf25225a0aeb4653431934c0ae74b4a11e52dcca9822fa735da8
      vllm/v1/watermarking/prfs/base.py: 1228cc2d7245c4df4e0ef13b922655f5c22d659f6839f29c02fc43ed909c2072
      vllm/v1/watermarking/prfs/philox.py: 9468a4bb045008d4507ae5757da1fdcccd2730b9328ebf8ff909d89109bc8620
      vllm/v1/worker/gpu/input_batch.py: d5dd956eb319bd69dd9e762047833d81ad40b21fce619fcb2133759e73620694
      vllm/v1/worker/gpu/sample/bad_words.py: 8d3cbd5613398260314d94739d8ee0e1ac0c22abf2f960f541d3c0d4e39d360b
      vllm/v1/worker/gpu/sample/gumbel.py: 3ec1df510bdad13e8b0a457b5b67c98affdf6e57369e56cb471246cc8f40dd34
      vllm/v1/worker/gpu/sample/logit_bias.py: 9e80a3fe6f3c7474723408cfff52183f4585fdeedd9c2312843ee98d0b12724c
      vllm/v1/worker/gpu/sample/logprob.py: f47479a818192acb6b297c79fa67a3b2f9820e3492a394d5adda777e9b7c832e
      vllm/v1/worker/gpu/sample/min_p.py: 4cb5e2f45e1ced6f9685283a7a5c8cfd7204d9a249822e866cfff756c7f04f62
      vllm/v1/worker/gpu/sample/output.py: d6e298c0f197d487a8faaf7200f500fa83df1d7a4bbf4339cadd6a18008f7f9c
      vllm/v1/worker/gpu/sample/penalties.py: 46c29434caf5f415129ef4a9bb2b8d4f62d2765596e3e07f73ad2b198c7def1b
      vllm/v1/worker/gpu/sample/sampler.py: 832c9945d201a1e730ff9b4b52076aa83bd4a5064e1e4cfea952cf84d4a8d1f0
      vllm/v1/worker/gpu/sample/states.py: 4e3671f93695ba5a48fad7d2d13beb231ac8741034904ed5a15d9f7b9b86662e
      vllm/v1/worker/gpu/sample/thinking_budget.py: 020513e1d3406f367de6ad995a95055008fd0c28f2873647e8283c9870e22404
      vllm/v1/worker/gpu/sample/trace_replay.py: d2a7d3b3b55379efabe4740a4b7f14030126dc11be36f6ea974164ce42316a50
      vllm/v1/worker/gpu/sample/watermark.py: a3581458169dab9153eb09fd67218e0ee5585406537a9de80ad528ae62b030c0
      vllm/v1/worker/gpu/spec_decode/dspark/speculator.py: dcf4abdedbd2bddd0d76be198ccf5b4e467c46f645038c35fcab821491a35b03
      vllm/v1/worker/gpu/spec_decode/rejection_sampler.py: 030db5bfca162cc1f305112f299de5d6d61c59d3ed0807fee46575441ca4086d
      vllm/v1/worker/gpu/spec_decode/rejection_sampler_utils.py: 214b61fa0abe88573beb779872c035b3954e5651a85bd438d99ee5905d3a62ec
      vllm/v1/worker/gpu/spec_decode/speculator.py: 3a1ab15bf8b20918852eb835fe9755046e99dcbac6ba6ca3d414949fc8bc695a
      vllm/v1/worker/gpu/states.py: 99418f5df43ca612ded72609fee011620b065b2cab2f249ccb387096bf4ae71a
      vllm/v1/worker/gpu/structured_outputs.py: 18a10532db7e66b55e334acacd1fd989ad6361adf31dd0de9a9a65e23db25951
  vllm-v1-0.30.0:
    adapter: vllm-v1
    package: vllm==0.30.0
    sha256:
      vllm/_custom_ops.py: 236af80568375bc41ed7f0fa28067e29efd5c77a6cf49f24d796312fa3870e43
      vllm/config/model.py: f4168b67cc93ce72ff2a6d4c66974223e32fd0f1fab4c05e44bd68a275e18d69
      vllm/config/speculative.py: 9c642a87264339c0dbc1d0b57330572149df0f9d5e16c6893b9895e50a619e19
      vllm/envs.py: fbd370b2f56ff798d373e85705c9e044ccae893ef974f2800eec4ef6f2b4fb7f
      vllm/model_executor/layers/utils.py: 88dee156d427709feb8a560f61eba8e0ebfd1dc10885978ccdce3a952c6afb10
      vllm/model_executor/warmup/jit_warmup.py: a5fade0712c9032e8ed5f61454e39782fc69035be8a4ab8ec4fca4dfa25acfd0
      vllm/model_executor/warmup/jit_warmup_triton_helper.py: 5f521c52cd12453653826b8377ecdf508862209384cb62e30832d3c313cf4aca
      vllm/platforms/__init__.py: 12c5a4df6a59b078d12240c91eced342a7bc8fc216a5e20438f6f5acc7e5564b
      vllm/platforms/interface.py: e5e73c668d8710e5f5fe72c3bf5e1d8cb3875ceaa31dbd910f5c92fb4a42355c
      vllm/sampling_params.py: f21efc98bf8ce8aab88eb67adb4207285e509a167d976e14d3e2e8282e024bea
      vllm/utils/gpu_sync_debug.py: d4a5bee4c7615755d193cac8435728b06631a7a60514b4d0d3afe14b92b72a67
      vllm/utils/math_utils.py: 23d9d5af62ee43dc55fd647822265f5e20b813bf89e5510130065932c7868fa6
      vllm/utils/torch_utils.py: 6dc04c5be3efb1379f80f23edae0d53f741b6d3d80e6d4d05774fbc9f4e82752
      vllm/v1/outputs.py: 65ab7698bbdea1d53502ef8df3689bec860521ab6e2fab3c7bff63151be039b1
      vllm/v1/sample/logits_processor/builtin.py: 6105816ece77e5b1dbee0d07abc90ce039d650bac2ddb85c93280c48b00f2ebe
      vllm/v1/sample/logits_processor/interface.py: 171dfc6ef9b5b53128e8eaecc4bdf1de413a706d64bf5be686048f583c66eee1
      vllm/v1/sample/metadata.py: 6582cfe1a240c7ddb975f0ef6dd7dcd28dcf0fc7670394390250013977aa7ffd
      vllm/v1/sample/ops/bad_words.py: 0b1d0a9b13b92ddcae2c83393c07a34c0f107813725700dee794caa7fe7f3b12
      vllm/v1/sample/ops/logprobs.py: b286f69012a6758bfe9250038b0697294dbffe0d32c6906f284c39f75ee48be3
      vllm/v1/sample/ops/penalties.py: 4debfcf247b3887478d2b9ec98f108756bbed2805462777ef6b56f3bdf4ce682
      vllm/v1/sample/ops/topk_topp_sampler.py: 13ea4359832bc914492330958ec4f5ac140f408b8f410cc05c6eaf7ddcd70be4
      vllm/v1/sample/ops/topk_topp_triton.py: 0b5fc337058e22bc28a8530ccec904d6ccd89b9548b02955c657ac429b1669d2
      vllm/v1/sample/rejection_sampler.py: 0bb9d224887ccb1355e16199005cc23a4afc6fa75156eca419851b7247d99750
      vllm/v1/sample/sampler.py: f95805b2c6d06218c724826aa5f881a606e8d0a534a566aee7c85948520dd216
      vllm/v1/spec_decode/llm_base_proposer.py: 5bd11c41f0a8cf1272b5880d9878043f876bee6c7e04fb781e613f92930b15ab
      vllm/v1/spec_decode/metadata.py: a6696487b3c8823c119f601de81504341bdefefe95bafe673c1f570ab2028da8
      vllm/v1/spec_decode/utils.py: 318067397e6827153b484953b4f245e64b0a04308cfe05fa6760418b83a15ed8
  vllm-engine-0.30.0:
    adapter: vllm-engine
    package: vllm==0.30.0
    sha256:
      vllm-0.30.0.dist-info/RECORD: 98c60262010a2fe2759540bd49bd260712f1a2275eb5c4a55d67b2751abe5630
