#!/bin/sh
# One attempt to bring this node into the cluster. swc-boot sets its variables, and repeats it until it succeeds.
set -euf
PATH=/usr/bin:$PATH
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
  (cd /etc/kubernetes 2>/dev/null && rm -f kubelet.conf bootstrap-kubelet.conf admin.conf super-admin.conf controller-manager.conf scheduler.conf manifests/etcd.yaml manifests/kube-apiserver.yaml manifests/kube-controller-manager.yaml manifests/kube-scheduler.yaml) || :
  for name in apiserver apiserver-kubelet-client apiserver-etcd-client front-proxy-client etcd/server etcd/peer etcd/healthcheck-client; do rm -f "$PKI/$name.crt" "$PKI/$name.key"; done
}

restore() { (umask "$1"; printf %s "$3" >"$PKI/$2.new"); mv "$PKI/$2.new" "$PKI/$2"; }

restore_authorities() {
  mkdir -p "$PKI/etcd"
  restore 022 ca.crt "$CA_CRT"
  restore 077 ca.key "$CA_KEY"
  restore 022 front-proxy-ca.crt "$FRONT_PROXY_CA_CRT"
  restore 077 front-proxy-ca.key "$FRONT_PROXY_CA_KEY"
  restore 022 etcd/ca.crt "$ETCD_CA_CRT"
  restore 077 etcd/ca.key "$ETCD_CA_KEY"
  restore 022 sa.pub "$SA_PUB"
  restore 077 sa.key "$SA_KEY"
  unset CA_CRT CA_KEY FRONT_PROXY_CA_CRT FRONT_PROXY_CA_KEY ETCD_CA_CRT ETCD_CA_KEY SA_PUB SA_KEY
}

found_cluster() {
  if [ -e $mark ]; then
    clean
    # etcd's data stays, since other nodes may have joined. But an etcd that was killed before it stored anything may
    # never elect itself.
    grep -rqs kube-system "$ETCD_DATA/member" || [ $? != 1 ] || rm -rf "$ETCD_DATA/member"
  fi
  begin init
  kubeadm init --config /etc/swc/node/kubeadm-init.yaml --skip-token-print
  finish
}

# A node that has joined, by any means, is never touched.
[ -e $mark ] || [ ! -s $etc/kubelet.conf ] || exit 0
restore_authorities
found_cluster
