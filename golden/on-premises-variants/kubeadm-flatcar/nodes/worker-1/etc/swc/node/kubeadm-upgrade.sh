#!/bin/sh
# Brings a node that has joined to the version $1, whose programs are in place. It can be cut short and run again.
set -euf
version=$1
# The version that the node was last brought to.
stamp=/var/lib/swc/kubeadm-version
# Exists during an upgrade, with a copy of each file that kubeadm rewrites in place.
work=/var/lib/swc/kubeadm-upgrade

running() { sh -c '"/proc/$(systemctl show -p MainPID --value kubelet)/exe" --version | cut -d" " -f2'; }
ask() { kubectl --kubeconfig /etc/kubernetes/kubelet.conf --request-timeout 10s "$@"; }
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
  for file in /etc/kubernetes/kubelet.conf /etc/kubernetes/bootstrap-kubelet.conf /etc/kubernetes/pki/ca.crt /var/lib/kubelet/config.yaml /var/lib/kubelet/kubeadm-flags.env; do [ ! -e "$file" ] || cp -a --parents "$file" $work.new/copy; done
  sync
  mv $work.new $work
fi
systemctl start kubelet
for _ in $(seq 60); do ask get --raw /readyz >/dev/null 2>&1 && break; sleep 3; done

set -- '--patches=/etc/swc/node/kubeadm-patches'
kubeadm upgrade node "$@"
systemctl daemon-reload
systemctl restart kubelet
finish
