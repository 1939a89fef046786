#!/bin/sh
# Runs a build with the installed modules, if one of its files imports one and it has not brought its own.
built=${0%/*}

if [ ! -f vendor/modules.txt ] && grep -rqF -f "$built/imports" --include='*.go' .; then
    # Go must be able to write to its cache, so it gets a fresh one, with links to what is compiled.
    mkdir -p "$GOCACHE" && cp -rs "$built/cache/." "$GOCACHE"
    [ -f go.mod ] || { echo "module solution" && grep '^go ' "$built/workspace"; } >go.mod
    export GOWORK=~/go.work
    { cat "$built/workspace" && echo "use \"$PWD\""; } >"$GOWORK"
fi
exec "$@"
