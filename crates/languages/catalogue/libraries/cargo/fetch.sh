#!/bin/sh
# Puts the sources of crates in `vendor`. Their build scripts run later, in a sandbox.
set -eu
export RUSTC="$1"
scratch=$2 cargo=${1%/*}/cargo
shift 2

if [ ! -x "$cargo" ]; then
    echo "error: there is no cargo beside $RUSTC; Debian's package of it is \`cargo\`"
    exit 1
fi

# The user's settings may name a mirror. The downloads go to the scratch folder all the same.
mkdir "$scratch/home"
for name in config config.toml credentials credentials.toml; do
    settings=${CARGO_HOME:-${HOME:-}/.cargo}/$name
    if [ -f "$settings" ]; then ln -s "$settings" "$scratch/home"; fi
done
export CARGO_HOME="$scratch/home" CARGO_RESOLVER_INCOMPATIBLE_RUST_VERSIONS=fallback

crates=$(printf '%s\n' "$@" | sed 's,[/=].*,,' | sort -u)
mkdir src
echo 'fn main() {}' >src/main.rs
{
    printf '[package]\nname = "gavel-libraries"\nversion = "0.0.0"\nedition = "2021"\n[workspace]\n[dependencies]\n'
    for crate in $crates; do
        version='*' features=''
        for wanted; do
            name=${wanted%=*}
            [ "${name%/*}" = "$crate" ] || continue
            case $wanted in *=*) version="=${wanted#*=}" ;; esac
            case $name in */*) features="$features\"${name#*/}\"," ;; esac
        done
        echo "$crate = { version = \"$version\", features = [$features] }"
    done
} >Cargo.toml

"$cargo" vendor --respect-source-config vendor >/dev/null
"$cargo" tree --depth 1 --prefix none >"$scratch/tree"
sed -n 's/^\([^ ]*\) v\([^ ]*\).*/\1 \2/p' "$scratch/tree" >"$scratch/versions"
