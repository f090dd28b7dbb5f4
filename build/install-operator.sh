#!/bin/sh
# Builds Kuadrant's DNS Operator and the lab's record builder into DIR, and copies the CRDs to DIR/crds.
set -eu

mkdir -p "$1/crds"
dir=$(cd "$1" && pwd)
cd "$(dirname "$0")/../test/tools/operator"

echo "Building the DNS Operator (a few minutes the first time)"
go mod download github.com/kuadrant/dns-operator
install -m 644 "$(go list -m -f '{{.Dir}}' github.com/kuadrant/dns-operator)"/config/crd/bases/*.yaml "$dir/crds"
# Most of it is API clients that the lab hardly runs, and optimising them takes minutes.
set --
for unhurried in github.com/aws github.com/Azure google.golang.org k8s.io/api k8s.io/client-go; do
	set -- "$@" "-gcflags=$unhurried/...=-N -l -dwarf=false"
done
# -v names each package. A line for every 100 shows that the build is alive.
rm -f "$dir/dns-operator"
go build "$@" -v -o "$dir/dns-operator" github.com/kuadrant/dns-operator/cmd 2>&1 |
	awk '/^go: downloading/ { next } /[ :]/ { print; next } ++n % 100 == 0 { print "  " n " packages compiled"; fflush() }'
test -x "$dir/dns-operator"
go build "$@" -o "$dir/build-endpoints" ./build-endpoints
