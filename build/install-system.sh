#!/bin/sh
# Installs the Debian packages that `make test-system` needs. Run it as root.
set -eu

missing=
for package in iproute2 unbound prometheus buildah ca-certificates chromium fonts-dejavu-core; do
	dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || missing="$missing $package"
done
[ -n "$missing" ] || exit 0

echo "Installing$missing"
apt-get update -qq
# shellcheck disable=SC2086 # the list is meant to be split
DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing >/dev/null
