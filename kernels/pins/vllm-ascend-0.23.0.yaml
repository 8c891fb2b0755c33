# A plug-in, which the adapter vllm-plugin lays over its engine. The RECORD has the hash of each of its files.
version: 1
verifiers:
  vllm-ascend-0.23.0:
    adapter: vllm-plugin
    package: vllm-ascend==0.23.0
    sha256:
      vllm_ascend-0.23.0.dist-info/RECORD: c71ee11eb7e3872f9ac6fc18c0004517377ac4e0ed8ec430926a0565bf84feca
