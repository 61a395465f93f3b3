name: CI

on:
  push:
    branches: [main]
    tags: ['v*']
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    # The tests trace processes and make namespaces.
    container:
      image: debian:12
      options: --privileged --init
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends bzip2 ca-certificates git
      - uses: actions/checkout@v5
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - uses: mamba-org/setup-micromamba@v2
      - run: .ci/run

  package:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    container:
      image: debian:12
      options: --privileged --init
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends bzip2 ca-certificates git
      - uses: actions/checkout@v5
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - uses: mamba-org/setup-micromamba@v2
      - run: scripts/package
      - run: scripts/test-packages
      - uses: actions/upload-artifact@v4
        with:
          name: packages
          path: build/meson-dist

  action:
    needs: package
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v4
        with:
          name: packages
          path: packages
      - id: files
        run: |
          cc -g -D_GNU_SOURCE examples/leaky.c -o leaky
          echo "tarball=$(echo packages/leaktrace-*-linux-"$(uname -m)".tar.gz)" >>"$GITHUB_OUTPUT"
      - id: leaks
        uses: ./
        with:
          tarball: ${{ steps.files.outputs.tarball }}
          options: --exit-code 0 --no-github
          run: ./leaky
      - name: The leak was found
        env:
          VERDICT: ${{ steps.leaks.outputs.verdict }}
          REPORT: ${{ steps.leaks.outputs.text }}
        run: |
          test "$VERDICT" = fail
          grep 'leaky\.c:[0-9]' "$REPORT"

  release:
    if: github.ref_type == 'tag'
    needs: [test, action]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: packages
      - name: Draft the release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          if [ ! -f "leaktrace-${GITHUB_REF_NAME#v}-linux-x86_64.tar.gz" ]; then
            echo "::error::The tag is not the version in meson.build, so the action would not find this release's files."
            exit 1
          fi
          sha256sum leaktrace* >SHA256SUMS
          gh release create --draft --verify-tag --generate-notes "$GITHUB_REF_NAME" leaktrace* SHA256SUMS
