# Written by `draftaudit pin vllm==0.13.0`.
version: 1
verifiers:
  vllm-v1-0.13.0:
    adapter: vllm-v1
    package: vllm==0.13.0
    sha256:
      vllm-0.13.0.dist-info/RECORD: 2b4940598824e52cf04a8fbded29c2d83969049dac02478c00ab19f355010c2b
      vllm/_custom_ops.py: d38c40df665cdbe2b9147822c16e33fa2f7b525552fb343fa9dd6dedcc7ed036
      vllm/config/speculative.py: e7306d97183a041d315978444914449d5dafffc7df126f59009574ddab145284
      vllm/envs.py: a749ba3ee88b088e6ed4c68ad3aa4b334e1fd45ee36d42b2eff62f6d7e65916c
      vllm/model_executor/layers/utils.py: 148dc3aaf6403e30dc9844a0890bf9307583c31f0dc3fc7f9d69847a19dea6b7
      vllm/platforms/__init__.py: f4c26df3bad5c481407a80e2280416a0cb093a10fc9e8132519d5251a9095afa
      vllm/platforms/cuda.py: 776685465577dddafc6f07916a91a321b55eb166b653be6d059720bbde9a08ed
      vllm/platforms/interface.py: df095b4cb512fa87c851b1539b36467c47ebfa5e4c9b8ac368f737b96efb6d69
      vllm/utils/platform_utils.py: 5796e7b2ff52fc819426d972aa1206d0d9fe06576c130aea0c0bd14e04a9fd06
      vllm/utils/torch_utils.py: 0371c5470e44ae0f666843a0c6d2779c628f1d2d696bf7861a1d59df9e8eae0e
      vllm/v1/outputs.py: 9da37c1f2e6ed64b758493a47373283e50b4820f2473db11fd4513d4660cf6ec
      vllm/v1/sample/metadata.py: 8cb78eb8426e58126181ccbd4c12f681f8c58f60da24b5a4fb33d70115046ec2
      vllm/v1/sample/ops/bad_words.py: cf9ef79db8e2087bb5c0242f9d44856874bba6f8239dce719f30c9a7336fdf15
      vllm/v1/sample/ops/logprobs.py: 92b76a3eefb36500a1b716ecb1dbc842d9b8f65e0472451396324d552c597e39
      vllm/v1/sample/ops/penalties.py: 38eae4301f28dec1446d88e70aaf1fbd36d3d0411d2fb667d94d44b9fe380a33
      vllm/v1/sample/ops/topk_topp_sampler.py: 526f8c1ecfffca2c6d67404c3ac6f2824a02ffe1f709e6abfd5109bcb168b4fc
      vllm/v1/sample/rejection_sampler.py: 0b5343aa0f53968e10035e36c26858bb3e9e5a5aa6dda0ae50ac2f88b0a3d834
      vllm/v1/sample/sampler.py: 1f448e18966f5c8727a1247b9e91d8ebe8ffb63bd3891dae5c0e6b7aef1c015b
      vllm/v1/spec_decode/eagle.py: 8ec5fd7b8754cfdaba5e673be4ece75437b573f9dc90eedd51951877f6f4ff0f
      vllm/v1/spec_decode/metadata.py: a6696487b3c8823c119f601de81504341bdefefe95bafe673c1f570ab2028da8
