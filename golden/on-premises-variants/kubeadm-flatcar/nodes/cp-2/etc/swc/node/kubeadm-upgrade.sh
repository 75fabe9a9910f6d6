#!/bin/sh
# Brings a node that has joined to the version $1, whose programs are in place. It can be cut short and run again.
set -euf
version=$1
# The version that the node was last brought to.
stamp=/var/lib/swc/kubeadm-version
# Exists during an upgrade, with a copy of each file that kubeadm rewrites in place.
work=/var/lib/swc/kubeadm-upgrade

running() { sed 's/.* image: .*:\(v1\.[^@]*\).*/\1/p;d' /etc/kubernetes/manifests/kube-apiserver.yaml; }
ask() { kubectl --kubeconfig /etc/kubernetes/admin.conf --request-timeout 10s "$@"; }
finish() { sync; echo "$version" >$stamp; rm -rf $work; exit 0; }

if [ -d $work/copy ]; then
  (cd $work/copy && find . -type f) | while read -r file; do
    [ -s "/$file" ] || cp -a "$work/copy/$file" "/$file"
  done
fi
if [ ! -s /etc/kubernetes/kubelet.conf ] || [ -e /var/lib/swc/kubeadm-unfinished ]; then finish; fi
now=$(running 2>/dev/null || :)
[ -s $stamp ] || echo "$now" >$stamp
[ "$now $(cat $stamp)" != "$version $version" ] || finish
if [ "$(kubeadm version -o short)" != "$version" ]; then
  echo "the image's kubeadm is not $version, so the node stays at $now"
  exit 0
fi

echo "upgrading from $(cat $stamp) to $version"
if [ -d $work ]; then
  # What the last attempt began may still be restarting.
  sleep 15
else
  rm -rf $work.new
  mkdir -m 700 $work.new $work.new/copy
  for file in /etc/kubernetes/kubelet.conf /etc/kubernetes/bootstrap-kubelet.conf /etc/kubernetes/admin.conf /etc/kubernetes/super-admin.conf /etc/kubernetes/controller-manager.conf /etc/kubernetes/scheduler.conf /etc/kubernetes/manifests/etcd.yaml /etc/kubernetes/manifests/kube-apiserver.yaml /etc/kubernetes/manifests/kube-controller-manager.yaml /etc/kubernetes/manifests/kube-scheduler.yaml /var/lib/kubelet/config.yaml /var/lib/kubelet/kubeadm-flags.env /etc/kubernetes/pki; do [ ! -e "$file" ] || cp -a --parents "$file" $work.new/copy; done
  sync
  mv $work.new $work
fi
systemctl start kubelet
for _ in $(seq 60); do ask get --raw /readyz >/dev/null 2>&1 && break; sleep 3; done

set -- '--ignore-preflight-errors=DirAvailable--var-lib-etcd' '--patches=/etc/swc/node/kubeadm-patches'
# The first control plane upgrades the cluster's stored settings, and keeps that part until it is done.
stored=$(ask -n kube-system get configmap kubeadm-config -o 'jsonpath={.data.ClusterConfiguration}')
echo "$stored" | grep -qxF "kubernetesVersion: $version" || touch $work/first
sync
if [ -e $work/first ]; then
  kubeadm upgrade apply "$version" --yes "$@"
else
  kubeadm upgrade node "$@"
fi
systemctl daemon-reload
systemctl restart kubelet
finish
