name: draftaudit

on:
  pull_request:
  push:
  workflow_dispatch:

permissions:
  contents: read

env:
  # Where pip gets draftaudit: git+URL@COMMIT, or a wheel in this repository.
  DRAFTAUDIT: <requirement>
  SUITE: <suite>
  # The failures in this report are known, and don't fail the job. Replace it with a run's report.json.
  BASELINE: <baseline>

jobs:
  audit:
    # Other branches are audited through their pull requests.
    if: github.event_name != 'push' || github.ref_name == github.event.repository.default_branch
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - name: Install, with torch's CPU build. On a runner with a GPU, write --torch-backend=auto
        run: |
          pip install uv
          uv pip install --system --torch-backend=cpu "${DRAFTAUDIT:?set it at the top of this workflow}"
      # Entries are named by their content, so an older cache is safe to start from.
      - name: Cache pinned sources and compiled kernels
        uses: actions/cache@v4
        with:
          path: ~/.cache/draftaudit
          key: draftaudit-${{ runner.os }}-${{ runner.arch }}-${{ github.sha }}
          restore-keys: draftaudit-${{ runner.os }}-${{ runner.arch }}-
      - name: Audit
        run: draftaudit run --baseline="$BASELINE" --out draftaudit-report -- "$SUITE"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: draftaudit-report
          path: draftaudit-report
