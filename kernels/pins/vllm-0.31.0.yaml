# Written by `draftaudit pin vllm==0.31.0`.
version: 1
verifiers:
  vllm-0.31.0:
    adapter: vllm
    package: vllm==0.31.0
    sha256:
      vllm/config/compilation.py: 9e005aee4e8d74b23636312e9c9be796d8fc3b43ce483937cf3795fcbcaf18e5
      vllm/config/model.py: e33d28deab39c42b1c209116296dcb6e98c6da8b4e42ee0dbca0e8bf098c534c
      vllm/config/speculative.py: 88cec427b52bb1cb56842f9034a4d49a915d05302b92b0249227feaf4d81f3e1
      vllm/envs.py: 1d7101800f67b803a700fbf7489292cf1f0022b570085166ad407e6b1513dc15
      vllm/model_executor/warmup/jit_warmup.py: a5fade0712c9032e8ed5f61454e39782fc69035be8a4ab8ec4fca4dfa25acfd0
      vllm/model_executor/warmup/jit_warmup_triton_helper.py: 265072f9598d831314f744a038ba18a163bcbcda5ad5a9e97234dc2654c7dd33
      vllm/sampling_params.py: 3c37c655a0a60851e3d96d946eb10d1cbb347dee6cd143f38a7fc18c6f66dd8b
      vllm/utils/gpu_sync_debug.py: d4a5bee4c7615755d193cac8435728b06631a7a60514b4d0d3afe14b92b72a67
      vllm/utils/math_utils.py: 65f73de5632a6929e8240f1c79e2e0c1ef57ee29c44d5d6de2ad66b72f26bcb6
      vllm/v1/outputs.py: a4c73e7125781c339d42bdb7f8fdd3324a489742a4588d8c1b1638aa335fd138
      vllm/v1/sample/ops/topk_topp_sampler.py: c5c7de950e4e1380c97328057aa6a39c86e734c8b2de35beffa9695b705fbba3
      vllm/v1/sample/ops/topk_topp_triton.py: c19c0af6a55c72dcb845ca531586faacc987711fc7bf3c5288cc498f923752f4
      vllm/v1/spec_decode/utils.py: df1bef2705fd55604d027820f3be1699425eb9bade3dcfb36df075ab1bdf9d33
      vllm/v1/watermarking/gpu_sampler.py: 254eb43b8e12e8f877ca3ade731b16bb799214612d725f9aaea844cb6a348a52
      vllm/v1/watermarking/prfs/base.py: 1228cc2d7245c4df4e0ef13b922655f5c22d659f6839f29c02fc43ed909c2072
      vllm/v1/watermarking/prfs/philox.py: 9468a4bb045008d4507ae5757da1fdcccd2730b9328ebf8ff909d89109bc8620
      vllm/v1/worker/gpu/input_batch.py: 96163c486368f2cf0e539fe68eaa06f4df3ac814da8f7a92af2b04242e01bc6d
      vllm/v1/worker/gpu/sample/bad_words.py: 85c2f1a4a34eac0f1784cd75bd9ed317e1ef3b82a953c07de02a548a48b4aad4
      vllm/v1/worker/gpu/sample/gumbel.py: f24793dbc02d196cb458148b42fb73b7663de55e7e6ded660ea51065b7143853
      vllm/v1/worker/gpu/sample/logit_bias.py: 39dc683f5dc58ee7a266702b1ddcd1e1e1f44457d5ff689a88bae3401305f5c2
      vllm/v1/worker/gpu/sample/logits_processor/interface.py: 4172bdc4d3b736cb6670323f84aa8eb310567cd4f288c6ea4ab29e4bb6c9bcdd
      vllm/v1/worker/gpu/sample/logprob.py: ac58bfedaa325ae29e7b652063455239c7354a2af4751396930d5670f890ce2d
      vllm/v1/worker/gpu/sample/min_p.py: 4cb5e2f45e1ced6f9685283a7a5c8cfd7204d9a249822e866cfff756c7f04f62
      vllm/v1/worker/gpu/sample/output.py: 436e2eb1d29faade2af25a3f7c27af5f2ef6314f79d006f65adc8c20fe946b9e
      vllm/v1/worker/gpu/sample/penalties.py: a9171ecb6d291cb195efd77af41caa97fe44a687669b6583d9e3ead08e8374fa
      vllm/v1/worker/gpu/sample/sampler.py: ddbcdab46010bf38a5fab9b9b6a2deed2ec5e883ebfe81e83f6d22f41e546771
      vllm/v1/worker/gpu/sample/states.py: 7dbccea6fb6e24830dafb447a43f93fd0539f33ef02f1b5bf7c2547234cbffa3
      vllm/v1/worker/gpu/sample/thinking_budget.py: 89d4255450c1659c6d3f49dbfc0e8af5035904cdd98e3e8fc0a1bd21650203d0
      vllm/v1/worker/gpu/sample/trace_replay.py: d2a7d3b3b55379efabe4740a4b7f14030126dc11be36f6ea974164ce42316a50
      vllm/v1/worker/gpu/sample/watermark.py: b66e64f8ef2a5910ad086899565b4972614a30990f0d1edfb60ab96628de5473
      vllm/v1/worker/gpu/spec_decode/dflash2/speculator.py: f9f5b5d2623e09fb9f16d4a2e1353c7014d6a01939563e511d9f3eeec7c8163d
      vllm/v1/worker/gpu/spec_decode/dspark/speculator.py: 8b43305c582d728beeaaaaeb81e2cf22688a4fd1e9eaa7710f0e4a8d82a8a0cd
      vllm/v1/worker/gpu/spec_decode/rejection_sampler.py: b682782f05f43b21f4ad1f995e37b6288d782b0dd4e3ba66db0919f5c5a9ae29
      vllm/v1/worker/gpu/spec_decode/rejection_sampler_utils.py: d9f29ad1ce4fe40a078a78b21d73fab97bbbe018775acb480c0ad14dea0c5c35
      vllm/v1/worker/gpu/spec_decode/speculator.py: da3b576318cfdc136579a3dc40254f416f4ccacbfd3c2149c74ff1c7c95825ce
      vllm/v1/worker/gpu/states.py: 8c899b8ef63d95f450876d3f01e56772f9534938a95383a46659fddf85573fa3
      vllm/v1/worker/gpu/structured_outputs.py: 18a10532db7e66b55e334acacd1fd989ad6361adf31dd0de9a9a65e23db25951
  vllm-v1-0.31.0:
    adapter: vllm-v1
    package: vllm==0.31.0
    sha256:
      vllm/_custom_ops.py: 0232f889f5645c0e17bd368e480dc84a7e711e7436183653684803575b91076b
      vllm/config/model.py: e33d28deab39c42b1c209116296dcb6e98c6da8b4e42ee0dbca0e8bf098c534c
      vllm/config/speculative.py: 88cec427b52bb1cb56842f9034a4d49a915d05302b92b0249227feaf4d81f3e1
      vllm/envs.py: 1d7101800f67b803a700fbf7489292cf1f0022b570085166ad407e6b1513dc15
      vllm/model_executor/layers/utils.py: 514076151e2a81b461e362087f6520120befea511c1ecc4cd375fbfff9fa7e37
      vllm/model_executor/warmup/jit_warmup.py: a5fade0712c9032e8ed5f61454e39782fc69035be8a4ab8ec4fca4dfa25acfd0
      vllm/model_executor/warmup/jit_warmup_triton_helper.py: 265072f9598d831314f744a038ba18a163bcbcda5ad5a9e97234dc2654c7dd33
      vllm/platforms/__init__.py: 1cb18cae8c7ad58f9f8c052d5fad11ab0bec68f2fac01b6912235e9615635de5
      vllm/platforms/interface.py: 6f5f0f7f304a3899c50a3a558eecd07f66675910befbfa251bc9779ee05a7775
      vllm/sampling_params.py: 3c37c655a0a60851e3d96d946eb10d1cbb347dee6cd143f38a7fc18c6f66dd8b
      vllm/utils/gpu_sync_debug.py: d4a5bee4c7615755d193cac8435728b06631a7a60514b4d0d3afe14b92b72a67
      vllm/utils/math_utils.py: 65f73de5632a6929e8240f1c79e2e0c1ef57ee29c44d5d6de2ad66b72f26bcb6
      vllm/utils/torch_utils.py: 31e8a695f7efa52584ce20cc33edfb643b70c28ce83d273feb34326c61ab631c
      vllm/v1/outputs.py: a4c73e7125781c339d42bdb7f8fdd3324a489742a4588d8c1b1638aa335fd138
      vllm/v1/sample/logits_processor/builtin.py: dd563972a8dc6a068b43fe9048790db4d76f41e6e86b896b7f26692bf4455029
      vllm/v1/sample/logits_processor/interface.py: e150de82592133038999da5c8f0a9b3d2abfceecffa2ff19ea61bba89c41fdd9
      vllm/v1/sample/metadata.py: 6582cfe1a240c7ddb975f0ef6dd7dcd28dcf0fc7670394390250013977aa7ffd
      vllm/v1/sample/ops/bad_words.py: 0b1d0a9b13b92ddcae2c83393c07a34c0f107813725700dee794caa7fe7f3b12
      vllm/v1/sample/ops/logprobs.py: af8996ac5e1ef60e1f981594ce1c1a23d67f2bac0a69ff4aea4d12303b910b78
      vllm/v1/sample/ops/penalties.py: e3600a716e76348d198194f4fd18c91cd45b4a3b4b47b4980a379e337f0bff03
      vllm/v1/sample/ops/topk_topp_sampler.py: c5c7de950e4e1380c97328057aa6a39c86e734c8b2de35beffa9695b705fbba3
      vllm/v1/sample/ops/topk_topp_triton.py: c19c0af6a55c72dcb845ca531586faacc987711fc7bf3c5288cc498f923752f4
      vllm/v1/sample/rejection_sampler.py: 9acaefa7ff3ff02649adf3a2edc4a7281d0089c23566fe5ff140c5f820d88ac4
      vllm/v1/sample/sampler.py: d299305528479ff505b416b759db208fcf08ca6e86cc1f7cfc38be85bbd0e844
      vllm/v1/spec_decode/llm_base_proposer.py: 5793b956de30b63ff56a81b730af30bab6ebb6cf45914b2638ed58d67c9bceff
      vllm/v1/spec_decode/metadata.py: a6696487b3c8823c119f601de81504341bdefefe95bafe673c1f570ab2028da8
      vllm/v1/spec_decode/utils.py: df1bef2705fd55604d027820f3be1699425eb9bade3dcfb36df075ab1bdf9d33
  vllm-engine-0.31.0:
    adapter: vllm-engine
    package: vllm==0.31.0
    sha256:
      vllm-0.31.0.dist-info/RECORD: 42b2205c6fa3ede3ad329ec24a4f0ce5358534c47ffc73c0d67d7e844c929d2d
