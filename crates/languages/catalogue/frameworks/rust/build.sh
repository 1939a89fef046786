#!/bin/sh
# Builds a package's tests as Cargo would, into .gavel/test-1 and so on. Cargo itself would obey a
# submission's build script and settings. The exit code 3 says that the suite is at fault.
rustc=$1 runner=$2
shift 2
scratch=$(mktemp -d)

# The value of a key in the table [package], or in [lib] if it is there too.
manifest() {
    [ -f Cargo.toml ] && awk -F"[\"']" -v key="$1" '
        /^[ \t]*\[/ { is_read = /^[ \t]*\[(package|lib)\]/ }
        is_read && $1 ~ "^[ \t]*" key "[ \t]*=" { value = $2 }
        END { print value }' Cargo.toml
}

name=$(manifest name | tr - _) edition=$(manifest edition) optimize=
name=${name:-solution}
for option; do
    shift
    case $option in
        --edition=*) edition=${edition:-${option#*=}} ;;
        -O) optimize=-O ;;
        *) set -- "$@" "$option" ;;
    esac
done
edition=--edition=${edition:-2021}
set -- "$edition" -Cdebug-assertions=on -Cembed-bitcode=no "$@"

# An edition that the submission has chosen must not make the suite look broken.
usual_edition=--edition=2021
grep -qxF Cargo.toml .gavel/suite && [ -n "$(manifest edition)" ] && usual_edition=$edition

parses() {
    { printf '#![cfg(any())] ' && cat "./$1"; } |
        "$rustc" - "$2" --crate-type=lib --emit=metadata --out-dir "$scratch" 2>"$scratch/syntax"
}

put_tests_back() {
    [ ! -d "$scratch/tests" ] || mv "$scratch/tests" tests
}

# Fails, with the suite as the cause if one of its files cannot even be parsed.
fail() {
    put_tests_back
    grep '\.rs$' .gavel/suite | while read -r file; do
        if parses "$file" "$edition" || parses "$file" "$usual_edition"; then continue; fi
        awk -v file="$file" '{ sub(/<anon>/, file) } 1' "$scratch/syntax"
        exit 3
    done || exit 3
    cat "$scratch/messages"
    exit 1
}

# Compiles code that holds some of the suite. Of a hidden one, only the first line of each error is
# shown, which quotes no source.
compile_with_suite() {
    if [ -f .gavel/hidden ]; then
        "$rustc" --cap-lints=allow --error-format=short "$@" 2>"$scratch/all"
        status=$?
        awk -F: 'NR == FNR { suite["./" $0]; suite[$0]; next }
            !/^([^ ]*:[0-9]+: )?error/ { next }
            $1 in suite { sub(/^[^ ]* /, "In a hidden test: ") }
            !seen[$0]++' .gavel/suite "$scratch/all" >"$scratch/messages"
        return $status
    fi
    "$rustc" --cap-lints=allow "$@" 2>"$scratch/messages"
}

compile_solution() {
    "$rustc" "$@" 2>"$scratch/messages"
}

count=0
add_tests() {
    count=$((count + 1))
    printf '%s\n' "$1" >>.gavel/targets
    shift
    compile_with_suite --test --extern "test=$runner/libgavel.rlib" -Cstrip=debuginfo -o ".gavel/test-$count" "$@" || fail
}

root=./$(head -n 1 .gavel/solution)
for usual in src/main.rs src/lib.rs; do
    [ -f "$usual" ] && root=$usual
done
grep '\.rs$' .gavel/suite | grep -v '^tests/' >"$scratch/within"
grep -E '^tests/([^/]+|[^/]+/main)\.rs$' .gavel/suite >"$scratch/beside"

if [ -s "$scratch/beside" ]; then
    # The solution could otherwise include a test's file, and have the compiler print it.
    mv tests "$scratch/tests"
    compile=compile_solution
    [ -s "$scratch/within" ] && compile=compile_with_suite
    $compile --crate-type=rlib --crate-name="$name" $optimize -o "$scratch/lib$name.rlib" "$@" "$root" || fail
    cat "$scratch/messages"
fi
if [ ! -s "$scratch/beside" ] || tr '\n' '\0' <"$scratch/within" | xargs -0 grep -q '#\[test\]' -- /dev/null; then
    add_tests "$name" --crate-name="$name" $optimize "$@" "$root"
fi
put_tests_back
while read -r file; do
    target=${file#tests/} target=${target%.rs} target=${target%/main}
    add_tests "$target" --crate-name=tests --extern "$name=$scratch/lib$name.rlib" "$@" "$file"
done <"$scratch/beside"

grep '\.rs$' .gavel/suite | tr '\n' '\0' | xargs -0 rm -f --
