name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  audit:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: EmbarkStudios/cargo-deny-action@v2

  build:
    strategy:
      matrix:
        include:
          - { os: ubuntu-22.04, name: linux-x86_64 }
          - { os: ubuntu-22.04-arm, name: linux-aarch64 }
          - { os: macos-15, name: macos-aarch64 }
          - { os: macos-15-intel, name: macos-x86_64 }
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.95.0 --profile minimal && rustup default 1.95.0
      - run: cargo test --workspace --locked
      - run: cargo build --profile dist --locked
      - run: tar -czf "callgate-${{ matrix.name }}.tar.gz" LICENSE README.md -C target/dist callgate
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.name }}
          path: callgate-*.tar.gz

  publish:
    needs: [audit, build]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: |
          sha256sum callgate-*.tar.gz > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --generate-notes callgate-*.tar.gz SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
