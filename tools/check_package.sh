#!/bin/sh
# Checks the crate as its users get it: the package alone must compile.
#
#     tools/check_package.sh BIN
#
# BIN holds the cargo and rustc of Cargo.toml's `rust-version`.
set -eu
oldest=$(cd "$1" && pwd)
cd "$(dirname "$0")/.."
work=$PWD/target/oldest

cargo package --quiet --locked --allow-dirty --no-verify --target-dir "$work"
# Outside the repository, so that nothing of it is found. Fresh times (-m) make Cargo look at the files again.
unpacked=$(mktemp -d)
trap 'rm -rf "$unpacked"' EXIT
tar -xmzf "$work"/package/d4r-*.crate --strip-components 1 -C "$unpacked"
rm "$work"/package/d4r-*.crate
cd "$unpacked"
PATH="$oldest:$PATH" CARGO_TARGET_DIR="$work" cargo check --locked
