# Written by `draftaudit pin transformers==5.27.1`.
version: 1
verifiers:
  transformers-5.27.1:
    adapter: transformers
    package: transformers==5.27.1
    sha256:
      transformers/generation/utils.py: be73709c567e5ef1ff4cba55ae28ea49f702316c124926390f1bb3500ae6cde9
