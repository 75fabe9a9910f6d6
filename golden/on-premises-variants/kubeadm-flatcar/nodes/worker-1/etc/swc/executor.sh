#!/bin/sh
# Installs the executor that this bundle pins.
set -eu
executor=/opt/bin/swc-boot
final=3
fail() { echo "swc-boot: $*" >&2; exit "$final"; }
is_pinned() { [ -f "$1" ] && [ "$(sha256sum <"$1" | cut -c-64)" = "$sum" ]; }
arch=$(uname -m)
name=swc-boot-$arch
case $arch in
x86_64) sum='<sha256 of swc-boot-x86_64>' ;;
*) fail "the bundle has no executor for this machine's architecture, $arch: pass one to swc-gen with --executor" ;;
esac
if ! is_pinned "$executor"; then
    mkdir -p "${executor%/*}"
    from=/etc/swc/executor/$name.gz
    gzip -dc "$from" >"$executor.new"
    is_pinned "$executor.new" || { rm -f "$executor.new"; fail "$from does not have the pinned SHA-256 $sum"; }
    chmod 755 "$executor.new"
    sync "$executor.new"
    mv "$executor.new" "$executor"
    ! command -v restorecon >/dev/null || restorecon "$executor" || true
fi
"$executor" --version >/dev/null || fail "$executor does not run on this $arch machine: build it static and for this architecture"
