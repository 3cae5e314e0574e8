#!/bin/sh
# Checks the crate as its users get it: the package alone must compile, and have all of the released API.
#
#     tools/check_package.sh BIN
#
# BIN holds the cargo, rustc and rustdoc of Cargo.toml's `rust-version`.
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
(
    cd "$unpacked"
    # Rustdoc's JSON is not stable yet, hence the last of these.
    export PATH="$oldest:$PATH" CARGO_TARGET_DIR="$work" RUSTC_BOOTSTRAP=d4r
    cargo check --locked
    cargo rustdoc --locked --lib -- -Z unstable-options --output-format json
)

cargo run --quiet --locked --manifest-path tools/api/Cargo.toml --target-dir target/api "$work/doc/d4r.json" \
    >"$work/api.txt"
if grep -vxFf "$work/api.txt" tools/api/released.txt; then
    echo "error: these released items have changed or gone" >&2
    exit 1
fi
