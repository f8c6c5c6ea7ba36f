# Builds, tries and packs every package. A tag such as v1.2.3 also publishes them, with the secret NPM_TOKEN.
name: Release

on:
  push:
    tags: ['v*']
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  MACOSX_DEPLOYMENT_TARGET: '13.3'

jobs:
  test:
    runs-on: ubuntu-24.04
    container: node:20-bookworm
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/actions/set-up
      - run: apt-get update && apt-get install --yes python3-venv
      - run: .ci/run

  # The files that pass these tests are the ones that are published.
  cross:
    name: ${{ matrix.platform }}
    strategy:
      fail-fast: false
      matrix:
        include:
          - { platform: linux-x64, tests: packed hosts installers llama }
          - { platform: linux-x64-musl, tests: musl }
          - { platform: linux-arm64, tests: arm64 }
          - { platform: win32-x64, tests: windows }
    runs-on: ubuntu-24.04
    container: node:20-bookworm
    env:
      PLATFORM: ${{ matrix.platform }}
      TESTS: ${{ matrix.tests }}
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/actions/set-up
      - run: |
          apt-get update
          apt-get install --yes --no-install-recommends python3-venv wine wine64 qemu-user libstdc++6-arm64-cross
      - run: npm ci --ignore-scripts
      - run: npm run build:cross -- linux-x64 "$PLATFORM"
      - run: xargs npm run test:platforms -- --built <<< "$TESTS"
      - uses: ./.github/actions/keep-build
        with:
          platform: ${{ matrix.platform }}

  mac:
    name: ${{ matrix.platform }}
    strategy:
      fail-fast: false
      matrix:
        include:
          - { platform: darwin-arm64, runner: macos-15 }
          - { platform: darwin-x64, runner: macos-15-intel }
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/actions/set-up
      - run: npm test
      - run: GGML_CPU_VARIANTS=all npm run build -- --profile=dist
      - name: Build Metal, and show how it does on known answers
        if: matrix.platform == 'darwin-arm64'
        run: |
          npm run build:gpu -- metal
          BREEZE_LOG=1 node bin/breeze-tts.js say 'Hello there.' --timings
      - run: npm run test:platforms -- --built packed
      - uses: ./.github/actions/keep-build
        with:
          platform: ${{ matrix.platform }}

  # As an install from git builds it.
  msvc:
    runs-on: windows-2022
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/actions/set-up
      - run: npm test

  without-emulation:
    name: ${{ matrix.platform }} on ${{ matrix.runner }}
    needs: cross
    strategy:
      fail-fast: false
      matrix:
        include:
          - { platform: win32-x64, runner: windows-2022 }
          - { platform: linux-arm64, runner: ubuntu-24.04-arm }
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/actions/set-up
      - uses: actions/download-artifact@v4
        with:
          name: ${{ matrix.platform }}
      - run: tar -xf build-*.tar
      - run: npm run test:platforms -- --built packed

  gpu:
    name: ${{ matrix.platform }}-${{ matrix.backend }}
    strategy:
      fail-fast: false
      matrix:
        # Those for Linux are built on systems whose own glibc is the floor.
        include:
          - { platform: linux-x64, backend: cuda, runner: ubuntu-24.04, container: 'nvidia/cuda:13.0.0-devel-rockylinux8' }
          - { platform: linux-x64, backend: vulkan, runner: ubuntu-24.04, container: quay.io/pypa/manylinux_2_28_x86_64 }
          - { platform: win32-x64, backend: cuda, runner: windows-2022 }
          - { platform: win32-x64, backend: vulkan, runner: windows-2022 }
    runs-on: ${{ matrix.runner }}
    container: ${{ matrix.container }}
    env:
      BACKEND: ${{ matrix.backend }}
    steps:
      - uses: actions/checkout@v4
      - name: Install a compiler for CUDA on Linux
        if: matrix.backend == 'cuda' && runner.os == 'Linux'
        run: |
          dnf install -y cmake gcc-toolset-13-gcc-c++
          echo /opt/rh/gcc-toolset-13/root/usr/bin >> "$GITHUB_PATH"
      - name: Install CUDA on Windows
        if: matrix.backend == 'cuda' && runner.os == 'Windows'
        uses: Jimver/cuda-toolkit@v0.2.27
        with:
          cuda: 13.0.0
      - uses: ./.github/actions/set-up
      - name: Install the Vulkan SDK, and show it to CMake
        if: matrix.backend == 'vulkan'
        run: |
          sdk="$PWD/target/tools/vulkan"
          micromamba create --yes --prefix "$sdk" --channel conda-forge \
            shaderc=2026.3 glslang=16.2 libvulkan-headers libvulkan-loader spirv-headers
          if [ "$RUNNER_OS" = Windows ]; then sdk="$(cygpath -m "$sdk")/Library"; fi
          echo "CMAKE_PREFIX_PATH=$sdk" >> "$GITHUB_ENV"
          echo "$sdk/bin" >> "$GITHUB_PATH"
      - run: npm run build:gpu -- "$BACKEND"
      - if: runner.os == 'Linux'
        run: node scripts/glibc-floor.js prebuilds/linux-x64/gpu/*
      - uses: ./.github/actions/keep-build
        with:
          platform: ${{ matrix.platform }}
          suffix: -${{ matrix.backend }}

  vulkan:
    needs: [cross, gpu]
    runs-on: ubuntu-24.04
    container: node:20-bookworm
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/actions/set-up
      - uses: actions/download-artifact@v4
        with:
          pattern: '{linux-x64,linux-x64-vulkan}'
          merge-multiple: true
      - run: apt-get update && apt-get install --yes --no-install-recommends libvulkan1
      - run: for archive in build-*.tar; do tar -xf "$archive"; done
      - run: npm run test:platforms -- --built vulkan gpu-memory known-answers

  pack:
    needs: [cross, mac, gpu]
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/actions/set-up
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: |
          for archive in build-*.tar; do tar -xf "$archive"; done
          npm ci --ignore-scripts
          npm pkg set repository.type=git "repository.url=git+$GITHUB_SERVER_URL/$GITHUB_REPOSITORY.git"
          npm run package -- tarballs
      - uses: actions/upload-artifact@v4
        with:
          name: tarballs
          path: tarballs
          if-no-files-found: error

  publish:
    if: github.ref_type == 'tag'
    needs: [test, msvc, without-emulation, vulkan, pack]
    runs-on: ubuntu-24.04
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: tarballs
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - name: Publish the platform packages, then the one that needs them
        env:
          NPM_TOKEN: ${{ secrets.NPM_TOKEN }}
        run: |
          version=${GITHUB_REF_NAME#v}
          test -f "breeze-tts-$version.tgz" || { echo "The tag is not the package's version"; exit 1; }
          registry=$(npm config get registry)
          npm config set "${registry#https:}:_authToken=$NPM_TOKEN"
          publish() {
            name=$(tar -xzOf "$1" package/package.json | jq --raw-output .name)
            # A rerun after a failure skips what is already there.
            npm view "$name@$version" version > /dev/null 2>&1 || npm publish "./$1" --provenance --access public
          }
          for tarball in *.tgz; do
            [ "$tarball" = "breeze-tts-$version.tgz" ] || publish "$tarball"
          done
          publish "breeze-tts-$version.tgz"
