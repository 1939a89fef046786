#!/bin/sh
# Compiles the modules into a cache, and writes a workspace in which any version of one is the installed one.
set -eu
go=$1 libraries=$2 box=$PWD

cd ~
"$go" work init
{
    echo "use \"$libraries\""
    while read -r path number; do
        echo "replace $path => \"$libraries/modules/$number\""
    done <"$libraries/index"
} >>go.work

export GOCACHE="$box/cache"
while read -r name; do
    # A module may have packages for other systems, or ones that need cgo, so one that compiles is enough.
    "$go" list -e -export -f '{{.Export}}' "$name/..." >compiled || true
    grep -q . compiled || "$go" build "$name" "$name/..."
done <"$libraries/names"

cp go.work "$box/workspace"
sed 's/ .*//; s/^/"/' "$libraries/index" >"$box/imports"
# Go writes these two, which it could not do through a link to a read-only file.
rm -f "$GOCACHE/trim.txt" "$GOCACHE/README"
find "$GOCACHE" -mindepth 1 -type d -empty -delete
