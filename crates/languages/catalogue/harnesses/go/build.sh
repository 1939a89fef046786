#!/bin/sh
# Builds a Go solution. `go build` can use no compiled package, so it would compile the harness each
# time. It is needed only for a request's own options, for installed modules, which come with a
# workspace, or while the standard packages are not compiled.
go=$1 root=$2 harness=$3 packages=$4
shift 4

for standard in "$packages/fmt.a" "$root"/pkg/*/fmt.a; do
    if [ $# = 0 ] && [ -z "${GOWORK:-}" ] && [ -f "$standard" ]; then
        "$go" tool compile -p main -complete -dwarf=false -I "$harness" -I "${standard%/*}" -o ~/main.a main.go harness.go || exit 1
        "$go" tool link -w -L "$harness" -L "${standard%/*}" -o main ~/main.a 2>/dev/null && exit
    fi
done

rm -f go.mod
"$go" mod init solution 2>/dev/null
printf 'require gavel v0.0.0\nreplace gavel => "%s"\n' "$harness" >>go.mod
exec "$go" build -o main "$@" main.go harness.go
