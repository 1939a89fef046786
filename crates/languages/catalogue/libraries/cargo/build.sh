#!/bin/sh
# Compiles the crates, and writes the options with which rustc finds them once they are in $built.
set -eu

# Cargo starts this script in place of the compiler of the empty program that depends on them all.
if [ -n "${RECORD_IN:-}" ]; then
    printf '%s\n' "$@" >"$RECORD_IN"
    exec "$@"
fi

export RUSTC="$1"
libraries=$2 built=$3 box=$PWD
chmod +x build.sh
mkdir crates ~/project ~/project/.cargo
cd ~/project
cp -r "$libraries/Cargo.toml" "$libraries/Cargo.lock" "$libraries/src" .
ln -s "$libraries/vendor" vendor
printf '[source.crates-io]\nreplace-with = "vendor"\n[source.vendor]\ndirectory = "vendor"\n' >.cargo/config.toml
RECORD_IN=~/arguments RUSTC_WORKSPACE_WRAPPER="$box/build.sh" "${RUSTC%/*}/cargo" build --release --offline --quiet --jobs 2

find target \( -name 'lib*.rlib' -o -name 'lib*.so' \) -exec cp {} "$box/crates" \;
{
    echo "-Ldependency=$built/crates"
    grep -E '^[A-Za-z0-9_]+=/.*\.(rlib|so)$' ~/arguments | while read -r crate; do
        echo "--extern=${crate%%=*}=$built/crates/${crate##*/}"
    done
} >"$box/options"
