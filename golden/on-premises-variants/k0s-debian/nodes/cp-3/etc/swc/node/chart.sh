#!/bin/sh
# Installs or upgrades one chart. Each control plane runs this, and swc-boot repeats it until it succeeds.
set -euf
name=$1 namespace=$2 archive=$3 values=$4 node=$5
helm=/opt/helm/helm
prefix=swc
export KUBECONFIG=/var/lib/k0s/pki/admin.conf
# helm and kubectl keep caches there.
HOME=/run/$prefix-chart-$name
mkdir -p "$HOME"
export HOME

fail() { echo "$*" >&2; exit 1; }
ask() { /usr/local/bin/k0s kubectl --kubeconfig /var/lib/k0s/pki/admin.conf --request-timeout 20s "$@"; }

# Other users see this on helm's command line, so it is salted with what only the API tells.
salt=$(ask get namespace kube-system -o 'jsonpath={.metadata.uid}')
edition="$prefix $({ echo "$salt"; cat "$archive" "$values"; } | sha256sum | cut -c-32)"
is_installed() {
  "$helm" history "$name" -n "$namespace" --max 1 -o json 2>/dev/null | grep '"status":"deployed"' | grep -qF "$edition"
}
! is_installed || exit 0

# Control planes take turns. The holder changes the lock every few seconds, so one that stays the same has no holder.
lock=$prefix-chart-$name
read_lock() { ask -n kube-system get configmap "$lock" --ignore-not-found -o 'jsonpath={.metadata.resourceVersion} {.metadata.annotations.holder}'; }
write_lock() { ask -n kube-system annotate --overwrite configmap "$lock" "$@" >/dev/null; }
[ -n "$(read_lock)" ] || ask -n kube-system create configmap "$lock" >/dev/null
seen=$(read_lock)
holder=${seen#* }
if [ -n "$holder" ] && [ "$holder" != "$node" ]; then
  for _ in $(seq 6); do
    sleep 5
    ! is_installed || exit 0
    [ "$(read_lock)" = "$seen" ] || fail "$holder is installing $name"
  done
fi
write_lock --resource-version "${seen%% *}" "holder=$node"
(while sleep 5 && kill -0 $$; do write_lock "beat=$(date +%s)" || :; done) >/dev/null 2>&1 &
trap 'kill $!; write_lock holder- || :' EXIT
! is_installed || exit 0

# A run that was killed has left its revision pending, and helm would refuse to go on.
ask -n "$namespace" delete secrets -l "owner=helm,name=$name,status in (pending-install,pending-upgrade,pending-rollback)" >/dev/null
# A chart's notes may hold its values. Nothing waits for pods, since no node is Ready before its CNI is there.
"$helm" upgrade --install "$name" "$archive" -n "$namespace" --create-namespace -f "$values" --description "$edition" >/dev/null
