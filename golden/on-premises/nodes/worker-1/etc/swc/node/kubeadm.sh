#!/bin/sh
# One attempt to bring this node into the cluster. swc-boot sets its variables, and repeats it until it succeeds.
set -euf
etc=/etc/kubernetes
# Exists from the first change until the node has joined.
mark=/var/lib/swc/kubeadm-unfinished

begin() { echo "$1" >$mark; sync; }
finish() { sync; rm -f $mark; sync; exit 0; }

# Undoes an attempt. "kubeadm reset" would also remove the manifest's own files, and etcd's data.
clean() {
  systemctl stop kubelet
  for task in $(ctr -n k8s.io tasks list -q); do ctr -n k8s.io tasks kill -s KILL "$task" 2>/dev/null || :; done
  rm -rf /var/lib/kubelet/config.yaml /var/lib/kubelet/pki
  (cd /etc/kubernetes 2>/dev/null && rm -f kubelet.conf bootstrap-kubelet.conf pki/ca.crt) || :
}

fail() { echo "$*" >&2; exit 1; }
ask() { curl -gsS --connect-timeout 3 --max-time 20 "$@"; }

# Nothing secret is sent, and kubeadm checks the CA itself.
await_api() {
  case $(ask -k -o /dev/null -w '%{http_code}' "$ENDPOINT/readyz") in
    200 | 401 | 403) ;;
    *) fail "the API at $ENDPOINT is not ready" ;;
  esac
}

join_cluster() {
  begin join
  kubeadm join --config /etc/swc/node/kubeadm-join.yaml
  finish
}

has_registered() {
  [ -s /var/lib/kubelet/config.yaml ] && [ -s /var/lib/kubelet/kubeadm-flags.env ] && [ -s $etc/pki/ca.crt ] &&
    kubectl --kubeconfig $etc/kubelet.conf annotate --overwrite node "$NODE" "kubeadm.alpha.kubernetes.io/cri-socket=$SOCKET"
}

prepare_to_join() {
  await_api
  [ -e $mark ] || return 0
  # Pods may be running, so the attempt is finished and not undone.
  if has_registered >/dev/null 2>&1; then
    rm -f $etc/bootstrap-kubelet.conf
    systemctl start kubelet
    finish
  fi
  clean
}

# A node that has joined, by any means, is never touched.
[ -e $mark ] || [ ! -s $etc/kubelet.conf ] || exit 0
prepare_to_join
join_cluster
