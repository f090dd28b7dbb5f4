#!/bin/sh
# Builds PACKAGE, from the module in the working directory, as FILE. It is for the lab's controllers, whose
# modules have the same versions of what they share, so that the second finds most of its packages compiled.
set -eu

file=$1 package=$2
# Most of them is API clients that the lab hardly runs, and optimising those takes minutes.
set --
for unhurried in github.com/aws github.com/Azure github.com/envoyproxy istio.io google.golang.org k8s.io/api k8s.io/client-go; do
	set -- "$@" "-gcflags=$unhurried/...=-N -l -dwarf=false"
done
# -v names each package. A line for every 100 shows that the build is alive.
rm -f "$file"
go build "$@" -v -o "$file" "$package" 2>&1 |
	awk '/^go: downloading/ { next } /[ :]/ { print; next } ++n % 100 == 0 { print "  " n " packages compiled"; fflush() }'
test -x "$file"
