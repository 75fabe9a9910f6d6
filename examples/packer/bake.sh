#!/bin/sh
# Bakes the archive that `swc-gen image` wrote, and seals the system.
# Usage: bake.sh ARCHIVE EXECUTOR [--root DIR], where EXECUTOR is the path of swc-boot inside the archive.
set -eu
archive=$1 executor=$2
shift 2

# Hardened images do not let programs run from /tmp.
scratch=$(mktemp -d /var/tmp/swc-bake.XXXXXX)
trap 'rm -rf "$scratch"' EXIT
tar -xzf "$archive" -C "$scratch" "${executor#/}"

"$scratch$executor" bake "$archive" "$@"
"$scratch$executor" seal "$@"
