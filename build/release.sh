#!/bin/sh
# Writes an archive for each platform, and their checksums, to DIR. A platform is OS/ARCH, or ARCH for Linux.
# Linux gets both programs in a .tar.gz. Other systems get the command line in a .zip.
set -eu

[ $# -ge 3 ] || { echo "usage: release.sh DIR VERSION [OS/]ARCH..." >&2; exit 2; }
mkdir -p "$1"
dir=$(cd "$1" && pwd)
version=$2
shift 2
cd "$(dirname "$0")/.."

os_of() {
	case $1 in
	*/*) echo "${1%/*}" ;;
	*) echo linux ;;
	esac
}

# This is checked first, because the builds take minutes.
for platform; do
	if [ "$(os_of "$platform")" != linux ] && ! command -v zip >/dev/null; then
		echo "The archive for $platform needs zip. Install it, or run \`make release CLIENTS=\`." >&2
		exit 1
	fi
done

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

# build PACKAGE FILE builds a program for $os and $arch.
build() {
	CGO_ENABLED=0 GOOS=$os GOARCH=$arch go build -trimpath -ldflags "-s -w -X main.version=$version" -o "$2" "$1"
}

# add_manual DIR copies the README there, with all that its links lead to.
# A symbolic link becomes a copy of its target, because Windows unpacks no such links.
add_manual() {
	mkdir -p "$1"
	tar --dereference --hard-dereference -cf "$stage/manual.tar" LICENSE README.md CHANGELOG.md docs deploy plugin/*/README.md
	tar -xf "$stage/manual.tar" -C "$1"
}

for platform; do
	os=$(os_of "$platform")
	arch=${platform#*/}
	if [ "$os" = linux ]; then
		name=coredns-activegroups_${version}_linux_$arch
		echo "Building $name"
		add_manual "$stage/$name"
		build ./coredns "$stage/$name/coredns"
		build ./cmd/kubectl-activegroups "$stage/$name/kubectl-activegroups"
		tar -C "$stage" --owner=0 --group=0 --sort=name -czf "$dir/$name.tar.gz" "$name"
	else
		name=kubectl-activegroups_${version}_${os}_$arch
		suffix=
		[ "$os" != windows ] || suffix=.exe
		echo "Building $name"
		add_manual "$stage/$name"
		build ./cmd/kubectl-activegroups "$stage/$name/kubectl-activegroups$suffix"
		# zip would add to an archive that is already there.
		rm -f "$dir/$name.zip"
		(cd "$stage" && zip -q -r -X "$dir/$name.zip" "$name")
	fi
done

cd "$dir"
sha256sum -- *-activegroups_"$version"_* >SHA256SUMS
