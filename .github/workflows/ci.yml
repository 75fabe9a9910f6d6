name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    container:
      image: rust:1.94-bookworm
      # The tests make namespaces and mounts. An overlay cannot be built on the container's own, so /lab is a volume.
      options: --privileged --init --volume /lab
    env:
      SWC_LAB: /lab
    steps:
      - uses: actions/checkout@v4
        # The compatibility tests build the released executor from the history.
        with:
          fetch-depth: 0
      - run: git config --global --add safe.directory "$PWD"
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      - run: rustup component add clippy rustfmt
      - run: .ci/run
