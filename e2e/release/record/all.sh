#!/bin/sh
# Records every trace again. It needs strace, the six programs, and Flask, requests and IPython.
set -eu
cd "$(dirname "$0")"
traces=$PWD/../traces
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
go build -o "$work/record" .
cd "$work"

home() { dirname "$(dirname "$(readlink -f "$(command -v "$1")")")"; }
record() {
	name=$1
	shift
	./record "$@" >"$traces/$name.gz"
}

python=$(python3 -c 'import sys; print(sys.executable)')
imports='import flask, requests, IPython'
"$python" -c "$imports" # A release has its bytecode.
record python -root "python=$(home "$python")" -- "$python" -c "$imports" &

printf '#include <%s>\n' algorithm chrono fstream iostream map memory thread vector >main.cc
echo 'int main() { std::cout << 1; }' >>main.cc
record cxx -root include=/usr/include -root gcc=/usr/lib/gcc -- g++ -c main.cc &

printf 'package main\nimport "fmt"\nfunc main() { fmt.Println() }\n' >main.go
record go -root "go=$(go env GOROOT)" -- env GOCACHE="$work/cache" CGO_ENABLED=0 go build main.go &

record jvm -root "jdk=$(home java)" -root "maven=$(home mvn)" -root jars=/usr/share/java -- mvn --offline --version &

echo '{}' >package.json
record npm -root "npm=$(home npm)" -- npm ls --offline --no-update-notifier &

record perl -root share=/usr/share/perl -root "lib=$(dirname "$(perl -MConfig -e 'print $Config{archlib}')")" -- \
	perl -MTest::More -MPod::Man -MFile::Temp -MArchive::Tar -MJSON::PP -MMath::BigFloat -e 1 &
wait
