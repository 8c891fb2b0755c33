# Written by `draftaudit pin flashinfer-python==0.7.6.post1`.
version: 1
verifiers:
  flashinfer-0.7.6.post1:
    adapter: flashinfer
    package: flashinfer-python==0.7.6.post1
    sha256:
      flashinfer/compilation_context.py: 1d9b022ca949568dfa9c9ad29be6b345fe5c831b7c01761888f3be829ec77bf4
      flashinfer/data/csrc/renorm.cu: 06cc6aa68dbf102333dbc4995473a58468cf765ac5cde0834d481219d6d79340
      flashinfer/data/csrc/sampling.cu: 41df79df3c8a3ed6a07101c599977d413e9c9e2df555d977ca83f714cc04361c
      flashinfer/data/csrc/sampling_utils.h: 1873fd580978a857bb2aea14341d7fb9b4cff9ea2fa84fa4e5527833714011bc
      flashinfer/data/csrc/tvm_ffi_utils.h: d07494e507f49ae64d11f6fed7c342dc2c90e46fe90dd016ff586ca830172826
      flashinfer/data/include/flashinfer/air_top_p.cuh: 57dd960870116fc984172afe99555597dfcbb812d1d7fa4e063e6d674a72eccf
      flashinfer/data/include/flashinfer/allocator.h: 3d80e3d3d29b1ae41218eb1167ca0059f923a9ccd69de79905d7f37df7cb2109
      flashinfer/data/include/flashinfer/exception.h: 83126766f5b3ef24586eca68bcd3ebe45b1f8b1c5952fb55940421618175f271
      flashinfer/data/include/flashinfer/layout.cuh: f000e64b9c718b0659fff1acf3c3fa0c2cdf5c75862cede645b16014bfa7aa2b
      flashinfer/data/include/flashinfer/math.cuh: 3f5b94b1d7589cedd4ac389d958510343bf2c976e11bcaf567cb2b64d7ae30f5
      flashinfer/data/include/flashinfer/sampling.cuh: a38cfe68310f5d13920ac01f2acd6c6d9d6dd6fad282fc342f2dcad15fb96dd1
      flashinfer/data/include/flashinfer/topk.cuh: b5c985e4ee7ca90b7b02ef7ef745c89adcd7db8ef36b5a4d104e6c709c1ccf68
      flashinfer/data/include/flashinfer/topk_common.cuh: 4ed389d1535ab2e1b759eddca9fac3c46346b47711be2b72bbb1b99b21524f2d
      flashinfer/data/include/flashinfer/utils.cuh: 2d086ca15fffe652cefa6f9e64228f64b1b4b3387a3cb64e1ed0c66754c43b35
      flashinfer/data/include/flashinfer/vec_dtypes.cuh: bca1ed936c2a34195058fdfa3bd1922e98b92bc82213e995be5b0ffc615a2a3d
      flashinfer/jit/cake_blackwell_softmax.py: bf24a993ad0070f3169a7499023c7c5aa2c12265d48cec6cc21980257ad3a818
      flashinfer/jit/core.py: 8eb0c4378d17ceb9647b9e52e9701387f4095cea9df25371e4d6719cc547b962
      flashinfer/jit/env.py: eb8f8f9930578e1ed106f4cfc34bccef9a487fbd6825c0574c0a6857018d9130
      flashinfer/sampling.py: cfe5f00fbc9e386c0532dd139840422fc5e6043bc1bd5f61ef77f5d8fb97ce8c
      flashinfer/topk.py: e0baa67d49d15180c676fdbdb6aa4328413afd6a4cb3a80772bccc49e17bd756
      flashinfer/trace/template.py: 18b51ca49dcb2788997bc25ea8bfc0b1b738b0321d9dd253a8598fd80f2793f2
      flashinfer/trace/templates/sampling.py: e0d025221ee39314ca703c41038b31eeded9e8fec53713c0bd13a2af27a6ed21
      flashinfer/utils.py: 45cabc13db47ded5ebf79e288450be2df8e9048d795a009bcf9434b461b4e155
      flashinfer_python-0.7.6.post1.dist-info/RECORD: d477d387c95d1a92a7dc70fe7a422b184ff78b0b4f97ad6f330f18795c0b19bf
