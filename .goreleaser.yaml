version: 2
project_name: pirig

builds:
  - &build
    id: pirig
    main: ./cmd/pirig
    binary: pirig
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: [-s -w]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
  - <<: *build
    id: fakepi
    main: ./fakepi
    binary: fakepi

archives:
  - formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    files: [README.md, CHANGELOG.md, LICENSE, docs]

# CHANGELOG.md is written for users; commit subjects are not.
changelog:
  disable: true

release:
  github: {owner: pirig, name: pirig}
