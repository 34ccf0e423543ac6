#!/bin/sh
# usage: install-packages.sh PACKAGE...
# Installs those that are missing, with apt-get. If none is, it needs neither root nor the network.
set -eu

if ! command -v apt-get >/dev/null; then
    echo "This is not Debian or Ubuntu. Install your system's equals of: $*" >&2
    exit 1
fi

for package; do
    shift
    dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null | grep -qx installed || set -- "$@" "$package"
done
[ $# -gt 0 ] || exit 0

apt_get() {
    set -- env DEBIAN_FRONTEND=noninteractive apt-get -q -o DPkg::Lock::Timeout=300 "$@"
    [ "$(id -u)" = 0 ] || set -- sudo "$@"
    "$@"
}

echo "Installing $*"
apt_get update || echo "Some package lists are out of date; trying those at hand." >&2
apt_get install -y --no-install-recommends "$@"
