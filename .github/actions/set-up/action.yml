name: Set up
description: Installs Node, Rust and micromamba
runs:
  using: composite
  steps:
    - uses: actions/setup-node@v4
      with:
        node-version: 20
    - uses: dtolnay/rust-toolchain@master
      with:
        toolchain: '1.95'
        components: clippy, rustfmt
    - uses: mamba-org/setup-micromamba@v2
      with:
        init-shell: none
