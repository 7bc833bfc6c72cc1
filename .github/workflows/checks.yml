name: Checks

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        # These two watch the host in different ways.
        python: ["3.11", "3.12"]
    container:
      # .ci/run installs Debian's Chromium. Ubuntu's package of that name only points to a snap.
      image: python:${{ matrix.python }}-bookworm
      # Tests stop processes, and something has to reap the orphans.
      options: --init
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 20
      - run: bash .ci/run

  # What a learner's laptop has: no GPU packages, PyTorch, make or bash.
  laptop:
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest]
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      # One command a step: PowerShell reports only the last one's failure.
      - run: python -m pip install "pip>=25.1"
      - run: python -m pip install --editable . --group dev
      - run: sync-widgets doctor
      - run: python -m pytest -n auto -m "not slow"
      - name: Replay every lesson
        if: ${{ !cancelled() }}
        run: sync-widgets record --outputs-only
