# Written by `draftaudit pin transformers==5.27.1`.
version: 1
verifiers:
  transformers-5.27.1:
    adapter: transformers
    package: transformers==5.27.1
    sha256:
      transformers-5.27.1.dist-info/RECORD: 61c7bc87e98798f2b518c8a2adc6c76142297cb4eb41c9f3982094cd350acb74
      transformers/generation/utils.py: be73709c567e5ef1ff4cba55ae28ea49f702316c124926390f1bb3500ae6cde9
