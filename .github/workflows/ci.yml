name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  lavapipe:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - run: rustup update stable
      - uses: mamba-org/setup-micromamba@v2
      - uses: actions/setup-node@v6
        with:
          node-version: 26
      - run: .ci/run --full

  warp:
    runs-on: windows-latest
    timeout-minutes: 60
    env:
      WGPU_BACKEND: dx12
    steps:
      - uses: actions/checkout@v4
      - run: rustup update stable
      # The version that wgpu tests with. New ones have broken it before.
      - name: Put a WARP with ray queries beside the tests
        run: |
          nuget install Microsoft.Direct3D.WARP -Version 1.0.17 -ExcludeVersion -OutputDirectory $env:RUNNER_TEMP
          $warp = Get-ChildItem "$env:RUNNER_TEMP/Microsoft.Direct3D.WARP" -Recurse -Filter d3d10warp.dll |
            Where-Object { $_.Directory.Name -in 'x64', 'amd64' }
          New-Item -ItemType Directory -Force target/debug/deps
          Copy-Item $warp.FullName target/debug/deps
      - name: Fail without ray queries
        run: cargo test --locked --features static-dxc --test headless -- --ignored the_adapter_has
      - run: cargo test --locked --features static-dxc --lib --tests
