# Publishes the archives and the npm packages of a version tag.
name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  publish:
    runs-on: ubuntu-latest
    timeout-minutes: 40
    permissions:
      contents: write
      id-token: write # for npm's provenance statement
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - uses: actions/setup-node@v4
        with:
          node-version: 26
      - name: Build the npm packages
        shell: bash
        run: |
          version=$(node --print 'require("./npm/package.json").version')
          if [ "v$version" != "$GITHUB_REF_NAME" ]; then
            echo "the tag is $GITHUB_REF_NAME, but npm/package.json has version $version" >&2
            exit 1
          fi
          go run ./tools/npmpack -o "$RUNNER_TEMP/packages" -all > "$RUNNER_TEMP/tarballs"
      - uses: goreleaser/goreleaser-action@v6
        with:
          version: "~> v2"
          args: release --clean
        env:
          GITHUB_TOKEN: ${{ github.token }}
      # npmpack lists the main package last, so it is published after its platform packages.
      - name: Publish to npm
        shell: bash
        env:
          NPM_TOKEN: ${{ secrets.NPM_TOKEN }}
        run: |
          registry=$(npm config get registry)
          npm config set "${registry#https:}:_authToken" "$NPM_TOKEN"
          distribution_tag=latest
          if [[ $GITHUB_REF_NAME == *-* ]]; then distribution_tag=next; fi
          while read -r tarball; do
            npm publish "$tarball" --access public --provenance --tag "$distribution_tag"
          done < "$RUNNER_TEMP/tarballs"
