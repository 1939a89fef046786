#!/bin/sh
# Compiles the runner, and archives the classes that its two programs load for a typical suite.
set -e
bin=$1 framework=$2
set -- -XX:+UseSerialGC -XX:-UsePerfData -XX:TieredStopAtLevel=1 -Xmx256m
"$bin/javac" -J-XX:+UseSerialGC -J-XX:TieredStopAtLevel=1 -J-Xmx256m -XDstringConcat=inline -nowarn \
    -encoding UTF-8 -cp "$framework" -d classes Build.java Channel.java Run.java

mkdir .gavel
echo SampleTest.java >.gavel/suite
: >.gavel/solution
"$bin/java" "$@" -XX:DumpLoadedClassList=Build.list -cp "$framework:classes" gavel.Build "$framework"
"$bin/java" "$@" -XX:DumpLoadedClassList=Run.list --add-opens=java.base/java.io=ALL-UNNAMED \
    -cp "$framework:classes:.gavel/classes" gavel.Run rehearsal
for program in Build Run; do
    # The archives only save time, so a JVM that cannot make them goes without.
    "$bin/java" "$@" -Xshare:dump -XX:SharedClassListFile=$program.list -XX:SharedArchiveFile=$program.jsa \
        -cp "$framework" >/dev/null || true
done
rm -r .gavel ./*.list
