#!/bin/sh
# Writes a minimal Debian 12 to standard output, for `docker import`. It takes packages from where
# this machine's apt does, or from debootstrap's default if apt knows no Debian 12. Needs root.
# Images get published, so no proxy and no source with a password is written into this one.
set -eu

suite=bookworm

# Prints "URI SUITE" for each of Debian's own sources.
debian_sources() {
    # shellcheck disable=SC2016 # apt expands these
    apt-get indextargets --format '$(REPO_URI) $(CODENAME)' \
        'Origin: Debian' 'Component: main' 'Identifier: Packages' 2>/dev/null |
        grep -E " $suite(-updates|-security)?\$" | grep -v @ | sort -u
}

[ -n "$(debian_sources)" ] || apt-get -qq update >&2 || true
sources=$(debian_sources)
mirror=$(echo "$sources" | awk -v suite=$suite '$2 == suite { print $1; exit }')
case $mirror in
http://* | https://*) ;;
*) mirror= ;; # a kind of source that only apt can read
esac
eval "$(apt-config shell http_proxy Acquire::http::Proxy https_proxy Acquire::https::Proxy)"
export http_proxy https_proxy

root=$(mktemp -d /var/tmp/zcache-base.XXXXXX) # /tmp often forbids devices and programs
trap 'rm -rf --one-file-system "$root" "$root.log"' EXIT
trap 'exit 130' INT TERM
chmod 755 "$root"

mkdir -p "$root/etc/dpkg/dpkg.cfg.d"
printf '%s\n' force-unsafe-io 'path-exclude=/usr/share/locale/*' 'path-exclude=/usr/share/doc/*' \
    'path-include=/usr/share/doc/*/copyright' >"$root/etc/dpkg/dpkg.cfg.d/slim"

debootstrap --variant=minbase $suite "$root" ${mirror:+"$mirror"} >"$root.log" || {
    tail "$root.log" >&2
    exit 1
}

[ -z "$mirror" ] || echo "$sources" | sed 's/.*/deb & main/' >"$root/etc/apt/sources.list"
apt-config dump | sed -En '/^Acquire::Check-(Valid-Until|Date)/p' \
    >"$root/etc/apt/apt.conf.d/host-settings"
echo 'Acquire::Languages "none";' >"$root/etc/apt/apt.conf.d/no-languages"
printf '#!/bin/sh\nexit 101\n' >"$root/usr/sbin/policy-rc.d" # installing starts no service
chmod +x "$root/usr/sbin/policy-rc.d"
rm -rf "$root"/var/cache/apt/archives/*.deb "$root"/var/lib/apt/lists/* "$root"/usr/share/locale/*

tar -C "$root" -c .
