name: Release

on:
  push:
    tags: ["v*"]
  # All but the release itself, to try a commit before it is tagged.
  workflow_dispatch:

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
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-24.04, name: linux-x86_64 }
          - { os: ubuntu-24.04-arm, name: linux-aarch64 }
          - { os: macos-15, name: macos-aarch64 }
          - { os: macos-15-intel, name: macos-x86_64 }
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: mamba-org/setup-micromamba@v2
        if: runner.os == 'Linux'
        with:
          init-shell: none
      - name: Let the tests confine commands
        if: runner.os == 'Linux'
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: rustup toolchain install 1.95.0 --profile minimal && rustup default 1.95.0
      - run: scripts/portable cargo test --workspace --locked
        env:
          CARGO_PROFILE_DEV_DEBUG: "false"
      - run: scripts/packages dist
      - name: Install the packages from their files
        run: .ci/try-packages dist
      - name: Try the action
        uses: ./
        with:
          agent: claude
          command: |
            grep
            -q
            hook claude --entry run
            .claude/settings.local.json
      - name: Keep one copy of what every platform builds alike
        if: matrix.name != 'linux-x86_64'
        run: rm dist/callgate-[0-9]*.tgz
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.name }}
          path: dist

  plugins:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - run: tar -czf callgate-plugins.tar.gz plugins
      - uses: actions/upload-artifact@v4
        with:
          name: plugins
          path: callgate-plugins.tar.gz

  image:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - run: docker build --tag callgate .
      - run: docker run --detach --publish 127.0.0.1:7411:7411 callgate
      - run: curl --fail --retry 30 --retry-delay 1 --retry-all-errors http://127.0.0.1:7411/readyz
      - run: docker save callgate | gzip > callgate-image-x86_64.tar.gz
      - uses: actions/upload-artifact@v4
        with:
          name: image
          path: callgate-image-x86_64.tar.gz

  # It attaches the files to a release. Publishing them to npm, PyPI or a registry is left to the maintainers.
  release:
    if: github.event_name == 'push'
    needs: [audit, build, plugins, image]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: |
          sha256sum callgate-* > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --generate-notes callgate-* SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
