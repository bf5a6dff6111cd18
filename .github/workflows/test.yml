name: test
on: [push, pull_request]
permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, windows-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    env:
      # Otherwise the tests that need an editor fail where it is absent.
      CI: "false"
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - if: runner.os != 'Windows'
        run: python3 -m venv .venv && .venv/bin/pip install -q -e ".[test]" && .venv/bin/pytest
      - if: runner.os == 'Windows'
        shell: cmd
        env:
          CUDA_LS_TEST_SECOND_DRIVE: ${{ runner.temp }}
        run: py -m venv .venv && .venv\Scripts\pip install -q -e ".[test]" && .venv\Scripts\pytest

  package:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - run: pip install build twine && python -m build && twine check --strict dist/*
      - run: npm ci --ignore-scripts && npm run lint && npm run package -- ../../dist/cuda-ls.vsix
        working-directory: editors/vscode
        env:
          CUDA_LS_URL: ${{ github.server_url }}/${{ github.repository }}
      - uses: actions/upload-artifact@v4
        with:
          name: dist
          path: dist/
