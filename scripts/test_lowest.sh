#!/usr/bin/env bash
# Run the tests that lean most on libraries, at the lowest versions that pyproject.toml allows, and on conda-forge's
# newest Python, which is built without some of the system's calls. It needs micromamba.
set -euo pipefail
cd "$(dirname "$0")/.."

micromamba create --yes --quiet --prefix "$PWD/.venv-lowest" --channel conda-forge python pip
export PATH="$PWD/.venv-lowest/bin:$PATH"
pip install --quiet uv
uv pip install --quiet --compile-bytecode --python .venv-lowest \
  --only-binary :all: --no-binary jupyter-orion --resolution lowest-direct --editable .
pip install --quiet "anthropic[bedrock,vertex]" playwright pytest pytest-asyncio pytest-timeout pytest-xdist requests
pytest --numprocesses=auto --maxprocesses=4 tests/test_{examples,http,providers,warm_kernels}.py
