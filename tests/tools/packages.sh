#!/bin/sh
# usage: packages.sh GROUP...
# Installs what is missing from those groups of packages.txt, on Debian 12. Elsewhere packages have
# other names, so it only says which are needed, and lets the caller go on.
set -eu

wanted=$(awk -v groups=" $* " 'index(groups, " " $1 " ") { for (i = 2; i <= NF; i++) print $i }' \
    "$(dirname "$0")/packages.txt")

missing=
for package in $wanted; do
    dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null | grep -qx installed ||
        missing="$missing $package"
done
[ -n "$missing" ] || exit 0

if ! grep -qsx 'VERSION_CODENAME=bookworm' /etc/os-release; then
    echo "This is not Debian 12, so nothing is installed for you." >&2
    echo "Make sure that you have your system's form of:$missing" >&2
    exit 0
fi

as_root=
if [ "$(id -u)" != 0 ]; then
    if ! command -v sudo >/dev/null; then
        echo "Packages are missing, and so is sudo. As root, run: apt-get install$missing" >&2
        exit 1
    fi
    as_root=sudo
fi

echo "Installing:$missing"
# One broken third-party source fails the update, yet Debian's own lists are fetched.
$as_root apt-get -qq update || true
# Java's installer needs this folder, which slim images leave out.
$as_root mkdir -p /usr/share/man/man1
# shellcheck disable=SC2086 # one word a package
$as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends \
    -o Dpkg::Use-Pty=0 -o DPkg::Lock::Timeout=120 $missing >/dev/null
