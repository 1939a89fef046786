#!/bin/sh
# Puts modules in `modules`, and writes a module that requires them all. Go runs none of their code.
set -eu
go=$1 scratch=$2
shift 2

export GOPATH="$scratch/path" GOMODCACHE="$scratch/modules" GOCACHE="$scratch/cache" GOFLAGS=-modcacherw
export GO111MODULE=on GOWORK=off GOTOOLCHAIN=local CGO_ENABLED=0
# Unless the user says otherwise, no version control program is started on a stranger's repository.
GOVCS=$("$go" env GOVCS)
export GOVCS="${GOVCS:-public:off}"

folder=$PWD
mkdir modules "$scratch/module"
cd "$scratch/module"
"$go" mod init gavel-libraries 2>/dev/null
for wanted; do
    shift
    case $wanted in
    *=*) version=${wanted#*=} && version=v${version#v} ;;
    *) version=latest ;;
    esac
    echo "${wanted%=*}" >>"$folder/names"
    query=${wanted%=*}/...@$version
    # Given several patterns whose modules are new to it, Go 1.19 looks up only the last.
    "$go" get "$query"
    set -- "$@" "$query"
done
# One module may have changed another's version. Asking for them together settles that, or names the conflict.
"$go" get "$@"

sed 's,$,/...,' "$folder/names" | xargs "$go" list -deps -e -f '{{with .Module}}{{.Path}} {{.Version}} {{.Dir}}{{end}}' >listed
sort -u listed | grep . >used
head -n 1 go.mod >"$folder/go.mod"
echo 'go 1.18' >>"$folder/go.mod"
number=0
while read -r path version source; do
    number=$((number + 1))
    copy=$folder/modules/$number
    cp -r "$source" "$copy"
    # The versions are settled, so a module keeps only its name and its version of the language.
    echo "module $path" >"$copy/go.mod"
    grep -s '^go ' "$source/go.mod" >>"$copy/go.mod" || true
    echo "require $path $version" >>"$folder/go.mod"
    echo "$path $number" >>"$folder/index"
done <used

while read -r name; do
    awk -v name="$name" 'index(name "/", $1 "/") == 1 { version = $2 } END { if (version) print name, substr(version, 2) }' used
done <"$folder/names" >"$scratch/versions"
