name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  checks:
    runs-on: ubuntu-24.04  # x86_64 with a C++ compiler, as the ROS 2 wheels need
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          # scripts/test-jammy needs 3.10. The last one becomes python3, for the ROS 2 wheels.
          python-version: |
            3.10
            3.11
          cache: pip
          cache-dependency-path: scripts/locks/*.txt
      - run: .ci/run
