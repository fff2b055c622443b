# Checks each day what the latest pi changes against the newest golden version.
name: compat

on:
  schedule:
    - cron: "23 5 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  latest:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - uses: actions/setup-node@v4
        with:
          node-version: 26
      # The fake must follow any change of behaviour, so that fails the job too.
      - name: Compare
        shell: bash
        run: |
          go build -o "$RUNNER_TEMP/pirig" ./cmd/pirig
          "$RUNNER_TEMP/pirig" compat --pi latest --fail-on behaviour --format markdown --write "$RUNNER_TEMP/recordings" | tee -a "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: failure()
        with:
          name: recordings
          path: ${{ runner.temp }}/recordings
