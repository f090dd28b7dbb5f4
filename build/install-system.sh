#!/bin/sh
# Installs the Debian packages that `make test-release`, `make test-system` and `make bench` need, but for dnsperf. Run it as root.
set -eu

missing=
for package in iproute2 nftables unbound bind9 bind9-dnsutils knot knot-resolver postgresql prometheus buildah ca-certificates chromium fonts-dejavu-core git zip unzip; do
	dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || missing="$missing $package"
done
[ -n "$missing" ] || exit 0

echo "Installing$missing"
# The tests start their own servers. This file tells Debian's packages not to start theirs.
policy=/usr/sbin/policy-rc.d
if [ ! -e "$policy" ]; then
	trap 'rm -f "$policy"' EXIT
	trap 'exit 1' HUP INT TERM
	printf '#!/bin/sh\nexit 101\n' >"$policy"
	chmod +x "$policy"
fi
apt-get update -qq
# shellcheck disable=SC2086 # the list is meant to be split
DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing >/dev/null
