name: CI
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          # The compatibility checks build the first release from its commit.
          fetch-depth: 0
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - uses: mamba-org/setup-micromamba@v2
      # Docker's containerd conflicts with the one that the tests install.
      - run: sudo apt-get remove -y containerd.io
      - run: sudo --preserve-env env "PATH=$PATH" .ci/run
