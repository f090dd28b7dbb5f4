#!/bin/sh
# Builds Kuadrant's DNS Operator, its kubectl plugin and the lab's record builder into DIR, and copies the CRDs to DIR/crds.
set -eu

mkdir -p "$1/crds"
dir=$(cd "$1" && pwd)
cd "$(dirname "$0")/../test/tools/operator"

echo "Building the DNS Operator (a few minutes the first time)"
go mod download github.com/kuadrant/dns-operator
install -m 644 "$(go list -m -f '{{.Dir}}' github.com/kuadrant/dns-operator)"/config/crd/bases/*.yaml "$dir/crds"
../../../build/build-controller.sh "$dir/dns-operator" github.com/kuadrant/dns-operator/cmd
../../../build/build-controller.sh "$dir/kubectl-kuadrant_dns" github.com/kuadrant/dns-operator/cmd/plugin
../../../build/build-controller.sh "$dir/build-endpoints" ./build-endpoints
