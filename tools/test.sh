#!/bin/sh
# Runs Rust's tests, and then Python's on a module built from this checkout. Needs Rust and Python 3.11 or later.
set -eu
cd "$(dirname "$0")/.."
cargo test

environment=${D4R_TEST_PYTHON:-target/python}
[ -d "$environment" ] || python3 -m venv "$environment"
# shellcheck source=/dev/null
. "$environment/bin/activate"
pip install --quiet --requirement python/tests/requirements.txt
maturin develop --quiet --locked
# napari's tests need a display.
if command -v xvfb-run >/dev/null; then xvfb-run --auto-servernum pytest -q; else pytest -q; fi
