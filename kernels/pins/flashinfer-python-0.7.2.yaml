# Written by `draftaudit pin flashinfer-python==0.7.2`.
version: 1
verifiers:
  flashinfer-0.7.2:
    adapter: flashinfer
    package: flashinfer-python==0.7.2
    sha256:
      flashinfer/compilation_context.py: fe5cc925654f06193f821fe61df523a7f86d29f2b51f395bb710ce5d4efae5cf
      flashinfer/data/csrc/renorm.cu: 06cc6aa68dbf102333dbc4995473a58468cf765ac5cde0834d481219d6d79340
      flashinfer/data/csrc/sampling.cu: 41df79df3c8a3ed6a07101c599977d413e9c9e2df555d977ca83f714cc04361c
      flashinfer/data/csrc/sampling_utils.h: 1873fd580978a857bb2aea14341d7fb9b4cff9ea2fa84fa4e5527833714011bc
      flashinfer/data/csrc/tvm_ffi_utils.h: d13c5f9c2692436f8d31d4ce949625d0b66a5fee10f7ae810d3d04baa5a6fa5f
      flashinfer/data/include/flashinfer/air_top_p.cuh: e41572fbb55a214fc0b4dfb077f8e8e127fe61bf69b4d4b53ac092f6b80e22bc
      flashinfer/data/include/flashinfer/allocator.h: 3d80e3d3d29b1ae41218eb1167ca0059f923a9ccd69de79905d7f37df7cb2109
      flashinfer/data/include/flashinfer/exception.h: 83126766f5b3ef24586eca68bcd3ebe45b1f8b1c5952fb55940421618175f271
      flashinfer/data/include/flashinfer/layout.cuh: f000e64b9c718b0659fff1acf3c3fa0c2cdf5c75862cede645b16014bfa7aa2b
      flashinfer/data/include/flashinfer/math.cuh: 905bd156f57a1667e30be4a890906a628dbe414a650ce51c900c0bb1a65a135f
      flashinfer/data/include/flashinfer/sampling.cuh: 28d40dfdbfe07d7c0ddf9ca6464c2f24ef9bbb7e2b732283e6c24ccd7a8e7f9a
      flashinfer/data/include/flashinfer/topk.cuh: 7ca7db449d7d9560f04c34de60fe3e4567a7aca192ed8cced7dfbba39798d762
      flashinfer/data/include/flashinfer/topk_common.cuh: 4ed389d1535ab2e1b759eddca9fac3c46346b47711be2b72bbb1b99b21524f2d
      flashinfer/data/include/flashinfer/utils.cuh: 7252218a8a7bd890213484a7b1567dbde47aa7f87641738e1c6d34b9e32205f6
      flashinfer/data/include/flashinfer/vec_dtypes.cuh: ced77dd54852bf097882e26d7c3db16554671b7fef6732e221640a007dfb10a0
      flashinfer/jit/cake_blackwell_softmax.py: 4208c0665426c314f347331b46d16ad30664ac5db6539cba79a0118c76e9d4c9
      flashinfer/jit/core.py: f56ff6bf9561834362303d4c5b7a80018466babbfdf2f8f73775b1af0746b687
      flashinfer/jit/env.py: 8ce58446848e90cdbf524368e8681899a4cef6255873970e518f714dd4e1501f
      flashinfer/sampling.py: ce794984221a9909499799d5723cd49867339ff7405bac9de98af0f70711c6d3
      flashinfer/trace/template.py: 5ffb08838be0c2cb10f83f9cb3e761f1c5c7d64123d52f019244f8ffaf4bbf8c
      flashinfer/trace/templates/sampling.py: 79b68c3fbe7ebc0b36d638add226d0b4947874f264f20155537b19a2ae801983
      flashinfer/utils.py: abc97f7494cecc485395aeecd87d15e05ea518cf3d6ab1cc8c7e96fcdec3ad4d
