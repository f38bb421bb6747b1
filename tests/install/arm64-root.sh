#!/bin/sh
# usage: arm64-root.sh FOLDER
# Unpacks the arm64 form of the libraries that the unit tests link. It uses this machine's apt
# sources with lists of its own, so it needs no root and changes nothing outside FOLDER.
set -eu

mkdir -p "$1/apt/lists/partial" "$1/apt/archives/partial"
root=$(realpath "$1")
libraries=$(grep '^build ' "$(dirname "$0")/../tools/packages.txt" | tr ' ' '\n' | grep -e '-dev$')

apt_get() {
    apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o APT::Sandbox::User="$(id -un)" \
        -o Dir::State="$root/apt" -o Dir::State::status=/dev/null -o Dir::Cache="$root/apt" \
        -o Acquire::Languages=none "$@"
}

# One broken third-party source fails the update, yet Debian's own lists are fetched.
apt_get update || true
# shellcheck disable=SC2086 # one word a package
apt_get install --download-only --no-install-recommends $libraries check
for package in "$root"/apt/archives/*.deb; do dpkg-deb --extract "$package" "$root"; done
rm -rf "$root/apt"

# An absolute link would lead to this machine's files.
find "$root" -lname '/*' | while read -r link; do ln -sfn "$root$(readlink "$link")" "$link"; done
