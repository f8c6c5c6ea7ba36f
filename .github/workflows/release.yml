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

  vulkan:
    needs: build
    runs-on: ubuntu-24.04
    container: node:20-bookworm
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/actions/set-up
      - uses: actions/download-artifact@v4
        with:
          name: linux-x64-vulkan
      - name: Install the Vulkan loader, and the module as it is packed
        run: |
          apt-get update && apt-get install --yes --no-install-recommends libvulkan1
          mkdir -p prebuilds/linux-x64/gpu
          tar -xzf breeze-tts-linux-x64-vulkan-*.tgz -C prebuilds/linux-x64/gpu --strip-components=1 package/libbreeze-ggml-vulkan.so
      - run: npm run test:platforms -- vulkan gpu-memory

  build:
    name: ${{ matrix.package }}
    strategy:
      fail-fast: false
      matrix:
        # The GPU modules for Linux are built on systems whose own glibc is the floor.
        include:
          - { package: linux-x64, runner: ubuntu-24.04 }
          - { package: linux-arm64, runner: ubuntu-24.04-arm }
          - { package: darwin-arm64, runner: macos-15, gpu: metal }
          - { package: darwin-x64, runner: macos-15-intel, gpu: metal }
          - { package: win32-x64, runner: windows-2022 }
          - { package: linux-x64-cuda, runner: ubuntu-24.04, gpu: cuda, container: 'nvidia/cuda:13.0.0-devel-rockylinux8' }
          - { package: linux-x64-vulkan, runner: ubuntu-24.04, gpu: vulkan, container: quay.io/pypa/manylinux_2_28_x86_64 }
          - { package: win32-x64-cuda, runner: windows-2022, gpu: cuda }
          - { package: win32-x64-vulkan, runner: windows-2022, gpu: vulkan }
    runs-on: ${{ matrix.runner }}
    container: ${{ matrix.container }}
    env:
      GGML_CPU_VARIANTS: all
      GPU: ${{ matrix.gpu }}
      ADDON: ${{ !matrix.gpu || matrix.gpu == 'metal' }}
    steps:
      - uses: actions/checkout@v4
      - name: Install a compiler for CUDA on Linux
        if: matrix.package == 'linux-x64-cuda'
        run: |
          dnf install -y cmake gcc-toolset-13-gcc-c++
          echo /opt/rh/gcc-toolset-13/root/usr/bin >> "$GITHUB_PATH"
      - name: Install CUDA on Windows
        if: matrix.package == 'win32-x64-cuda'
        uses: Jimver/cuda-toolkit@v0.2.27
        with:
          cuda: 13.0.0
      - uses: ./.github/actions/set-up
      - name: Install the Vulkan SDK, and show it to CMake
        if: matrix.gpu == 'vulkan'
        run: |
          sdk="$PWD/target/tools/vulkan"
          micromamba create --yes --prefix "$sdk" --channel conda-forge \
            shaderc=2026.3 glslang=16.2 libvulkan-headers libvulkan-loader spirv-headers
          if [ "$RUNNER_OS" = Windows ]; then sdk="$(cygpath -m "$sdk")/Library"; fi
          echo "CMAKE_PREFIX_PATH=$sdk" >> "$GITHUB_ENV"
          echo "$sdk/bin" >> "$GITHUB_PATH"
      - run: npm ci --ignore-scripts

      - name: Build the addon
        if: env.ADDON == 'true'
        run: npm run ${{ runner.os == 'Linux' && 'build:portable' || 'build' }}
      - name: Build the GPU module
        if: matrix.gpu
        run: npm run build:gpu -- "$GPU"
      - name: Check the GPU module's glibc floor
        if: matrix.gpu && runner.os == 'Linux'
        run: npm run build:portable -- --check-only

      - name: Pack
        run: |
          npm pkg set repository.type=git "repository.url=git+$GITHUB_SERVER_URL/$GITHUB_REPOSITORY.git"
          npm run package -- tarballs
      - name: Install the tarballs and speak
        if: env.ADDON == 'true'
        run: |
          tarballs=("$PWD"/tarballs/*.tgz)
          cd "$(mktemp -d)"
          npm init --yes
          npm install --offline "${tarballs[@]}"
          npx --no breeze-tts say 'Hello there.' --device cpu --timings
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.package }}
          path: |
            tarballs/breeze-tts-${{ matrix.package }}-[0-9]*.tgz
            ${{ matrix.package == 'linux-x64' && 'tarballs/breeze-tts-[0-9]*.tgz' || '' }}
          if-no-files-found: error

  publish:
    if: github.ref_type == 'tag'
    needs: [test, build, vulkan]
    runs-on: ubuntu-24.04
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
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
          for tarball in breeze-tts-[a-z]*.tgz "breeze-tts-$version.tgz"; do
            # A rerun after a failure skips what is already there.
            if ! npm view "${tarball%"-$version.tgz"}@$version" version > /dev/null 2>&1; then
              npm publish "./$tarball" --provenance --access public
            fi
          done
