# Tests the systems that .ci/run only emulates or cross-compiles for.
name: ci

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    name: ${{ matrix.system }}
    strategy:
      fail-fast: false
      matrix:
        include:
          - system: windows
            command: .ci/windows
          - system: macos
            command: go test ./...
    runs-on: ${{ matrix.system }}-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - uses: actions/setup-node@v6
        with:
          node-version: 26
      - name: Test
        shell: bash
        run: ${{ matrix.command }}
