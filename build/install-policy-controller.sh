#!/bin/sh
# Builds Kuadrant's policy controller into DIR, and copies the CRDs that it needs to DIR/policy-crds.
set -eu

mkdir -p "$1/policy-crds"
dir=$(cd "$1" && pwd)
cd "$(dirname "$0")/../test/tools/policies"

go mod download github.com/kuadrant/kuadrant-operator sigs.k8s.io/gateway-api
source_of() { go list -m -f '{{.Dir}}' "$1"; }
install -m 644 "$(source_of github.com/kuadrant/kuadrant-operator)"/config/crd/bases/kuadrant.io_*.yaml \
	"$(source_of sigs.k8s.io/gateway-api)"/config/crd/standard/gateway.networking.k8s.io_*.yaml "$dir/policy-crds"
echo "Building Kuadrant's policy controller (a minute or two the first time)"
../../../build/build-controller.sh "$dir/policy-controller" github.com/kuadrant/kuadrant-operator/cmd
