#!/bin/sh
# Writes an archive for each architecture, and their checksums, to DIR.
set -eu

[ $# -ge 3 ] || { echo "usage: release.sh DIR VERSION ARCH..." >&2; exit 2; }
mkdir -p "$1"
dir=$(cd "$1" && pwd)
version=$2
shift 2
cd "$(dirname "$0")/.."
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

for arch; do
	name=coredns-activegroups_${version}_linux_$arch
	echo "Building $name"
	mkdir "$stage/$name"
	CGO_ENABLED=0 GOOS=linux GOARCH=$arch go build -trimpath -ldflags "-s -w -X main.version=$version" -o "$stage/$name/" ./coredns ./cmd/kubectl-activegroups
	cp LICENSE README.md "$stage/$name"
	tar -C "$stage" --owner=0 --group=0 --sort=name -czf "$dir/$name.tar.gz" "$name"
done
cd "$dir"
sha256sum coredns-activegroups_"$version"_linux_*.tar.gz >SHA256SUMS
