# Copy this to .github/workflows/, and name your own adapter and baseline.
name: pi conformance
on: [push, pull_request]
permissions:
  contents: read
jobs:
  conform:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 26
      - uses: actions/setup-go@v6
        with:
          go-version: stable
          cache: false
      - run: go install github.com/pirig/pirig/cmd/pirig@latest
      - run: pirig conform --baseline known.txt --junit conform.xml --html conform.html -- node ask.mjs '{prompt}'
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: conform
          path: conform.*ml
