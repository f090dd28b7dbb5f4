#!/bin/sh
# Installs golangci-lint in DIR/bin.
set -eu

version=2.12.2

mkdir -p "$(dirname "$1")"
dir=$(cd "$(dirname "$1")" && pwd)/$(basename "$1")
[ ! -e "$dir/installed-$version" ] || exit 0
rm -rf "$dir"

echo "Installing golangci-lint $version"
if command -v micromamba >/dev/null; then
	micromamba create --yes --quiet --prefix "$dir" --override-channels --channel conda-forge "golangci-lint=$version"
else
	GOBIN=$dir/bin go install "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$version"
fi
touch "$dir/installed-$version"
