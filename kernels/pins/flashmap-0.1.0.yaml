# A plug-in, which the adapter sglang-engine lays over its engine. The RECORD has the hash of each of its files.
version: 1
verifiers:
  flashmap-0.1.0:
    adapter: sglang-engine
    package: flashmap==0.1.0
    sha256:
      flashmap-0.1.0.dist-info/RECORD: 903c49e6d24fda044689b32032cf6767b38c189494cdee02d6b3c74b13c6f6fe
