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
  ln -sf admin.conf /etc/kubernetes/kube-vip.conf
  kubeadm join --config /etc/swc/node/kubeadm-join.yaml
  finish
}

ETCD_PORT=2379
ETCD_PEER_PORT=2380

# The CA's own certificate serves as a client's.
as_etcd_client() { "$@" --cacert "$PKI/etcd/ca.crt" --cert "$PKI/etcd/ca.crt" --key "$PKI/etcd/ca.key"; }
etcd() { as_etcd_client ask "$@"; }

# Prints ID|PEER URLS|NAME for each member. kubectl, the node's only JSON parser, reads nothing but objects with a kind.
# etcd writes an ID as a string, so all 64 bits survive.
parse_members() {
  printf '{"apiVersion":"v1","kind":"Answer","etcd":%s}' "$1" | admin patch --local -f - --type merge -p '{}' \
    -o 'jsonpath={range .etcd.members[*]}{.ID}|{.peerURLs[*]}|{.name}{"\n"}{end}'
}

# A member has no name until it has started.
own_members() {
  while IFS='|' read -r id urls name; do
    case " $urls " in
      *" $own:$ETCD_PEER_PORT "*) echo "$id" ;;
      *) [ -z "$name" ] || [ "$name" != "$NODE" ] || echo "$id" ;;
    esac
  done
}

# Removes the member that an earlier attempt, or the machine that this one replaces, left behind.
leave_etcd() {
  case $ADDRESS in *:*) own="https://[$ADDRESS]" ;; *) own=https://$ADDRESS ;; esac
  for url in $(admin -n kube-system get pods -l component=etcd \
    -o 'jsonpath={.items[*].metadata.annotations.kubeadm\.kubernetes\.io/etcd\.advertise-client-urls}'); do
    [ "$url" != "$own:$ETCD_PORT" ] || continue
    answer=$(etcd -f -d '{}' "$url/v3/cluster/member/list") || continue
    members=$(parse_members "$answer")
    [ -n "$members" ] || fail "the answer of $url lists no etcd member"
    for id in $(printf '%s\n' "$members" | own_members); do
      echo "removing the stale etcd member $id"
      etcd -f -o /dev/null -d "{\"ID\":\"$id\"}" "$url/v3/cluster/member/remove"
    done
    return
  done
  fail "no other etcd member answers"
}

# The oldest data is kept, in case it is the last copy.
clear_etcd_data() {
  [ ! -e "$ETCD_DATA/member" ] || [ -e "$ETCD_DATA/removed" ] || mv "$ETCD_DATA/member" "$ETCD_DATA/removed"
  rm -rf "$ETCD_DATA/member"
}

admin() { kubectl --kubeconfig "$kubeconfig" --request-timeout 20s "$@"; }

prepare_to_join() {
  # A member that was cut off after its promotion is needed for the quorum that removes it.
  [ ! -e $mark ] || systemctl start kubelet
  await_api
  # Without the CA's key, the cluster cannot be asked.
  if [ ! -s "$PKI/ca.key" ]; then
    [ ! -e $mark ] || clean
    return
  fi
  kubeconfig=$(mktemp -p /run)
  trap 'rm -f "$kubeconfig"' EXIT
  kubeadm kubeconfig user --config /etc/swc/node/kubeadm-init.yaml --client-name swc-boot --org system:masters >"$kubeconfig"
  if [ -e $mark ]; then
    leave_etcd
    clean
  fi
  ready=$(admin get node "$NODE" --ignore-not-found -o 'jsonpath={.status.conditions[?(@.type=="Ready")].status}')
  [ "$ready" != True ] || fail "the cluster still sees a Node $NODE that is Ready"
  leave_etcd
  clear_etcd_data
}

# A node that has joined, by any means, is never touched.
[ -e $mark ] || [ ! -s $etc/kubelet.conf ] || exit 0
restore_authorities
prepare_to_join
join_cluster
