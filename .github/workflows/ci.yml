name: CI

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  all:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
          cache: pip
      - uses: mamba-org/setup-micromamba@v2
      # The tests audit broken kernels on purpose, which shouldn't annotate the pull request.
      - run: env -u GITHUB_ACTIONS -u GITHUB_STEP_SUMMARY .ci/run
