# The tests use pinned releases, so a new release never breaks them. This says when one doesn't fit.
name: Newest releases

on:
  schedule:
    - cron: "17 4 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        engine: [vllm, sglang, lmdeploy, flashinfer-python, transformers]
    env:
      ENGINE: ${{ matrix.engine }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
          cache: pip
      - run: pip install .
      # Status 1 is a finding about the engine. Status 3, or a substitute for its verifier, is ours to mend.
      - name: Audit the newest release
        run: |
          version=$(pip index versions --json "$ENGINE" | jq -r .latest)
          draftaudit check "$ENGINE==$version" --out reports/newest || [ $? -eq 1 ]
          jq -e '[.cases[] | select(.error)] + [.omissions[] | select(.cause == "failed" or
            (.cause == "substituted" and .kind != "layer"))] | length == 0' reports/newest/report.json
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: ${{ matrix.engine }}
          path: reports/newest
