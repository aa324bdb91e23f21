name: Platforms

on: [push, pull_request]

permissions:
  contents: read

jobs:
  readme:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: pip install uv
      - run: uv run ambiguity-fit demo
      - run: uv run ambiguity-fit simulate --model maxmin --design levy --seed 1 --out out/study
      - run: uv run ambiguity-fit fit out/study/trials.csv --model maxmin --out out/results
      - run: uv run pytest
