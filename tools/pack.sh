#!/usr/bin/env bash
# Builds this machine's archive and wheel into dist, and runs each one's jobs. Needs Rust and Python 3.11 or later.
set -euo pipefail
cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p dist

environment() {
    python -m venv "$work/$1"
    if [ -d "$work/$1/Scripts" ]; then echo "$work/$1/Scripts"; else echo "$work/$1/bin"; fi
}

try_program() {
    for job in denoise upscale deblur; do
        "$1" "$job" tests/golden/input.png "$work/$job.jpg" --overwrite
    done
}

builder=$(environment builder)
"$builder/python" -m pip install --quiet maturin
"$builder/maturin" build --release --locked --out "$work/wheel"
user=$(environment user)
"$user/python" -m pip install --quiet "$work"/wheel/*.whl
try_program "$user/d4r"
"$user/python" -c "import doctest, d4r; assert doctest.testmod(d4r) == (0, 3)"
cp "$work"/wheel/*.whl dist

name=d4r-$("$user/d4r" --version | cut -d ' ' -f 2)-$(rustc --print host-tuple)
cargo install --locked --path . --no-track --root "$work/staged"
mv "$work/staged/bin" "$work/$name"
cp README.md CHANGELOG.md LICENSE-* "$work/$name"
if [ "${OS:-}" = Windows_NT ]; then archive=$name.zip kind=zipfile; else archive=$name.tar.gz kind=tarfile; fi
(cd "$work" && python -m "$kind" -c "$archive" "$name" && python -m "$kind" -e "$archive" unpacked)
try_program "$work/unpacked/$name/d4r"
cp "$work/$archive" dist
