name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  test:
    uses: ./.github/workflows/ci.yml

  build:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    container: rust:1.94-bookworm
    steps:
      - uses: actions/checkout@v4
      - run: rustup target add x86_64-unknown-linux-musl aarch64-unknown-linux-musl
      - name: Build the executors, then a compiler that holds their URL and hashes
        run: cargo xtask dist
        env:
          SWC_RELEASE_URL: ${{ github.server_url }}/${{ github.repository }}/releases/download/${{ github.ref_name }}
      - run: git config --global safe.directory "$PWD" && cargo xtask install-check
      - name: Check that the tag is the package's version
        run: test "$(target/dist/swc-gen --version)" = "swc-gen ${GITHUB_REF_NAME#v}"
      - uses: actions/upload-artifact@v4
        with:
          name: dist
          path: |
            target/dist/swc-*
            target/dist/man.tar.gz
            target/dist/SHA256SUMS

  publish:
    needs: [test, build]
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: dist
      - run: sha256sum --check SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes ./*
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
