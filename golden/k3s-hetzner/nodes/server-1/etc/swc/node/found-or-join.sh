#!/bin/sh
# Chooses the flag that founds the cluster, or the one that joins it.
set -eu
ca=/var/lib/rancher/k3s/server/tls/server-ca.crt
choice=/etc/swc/node/found-or-join.env

record() { echo "FOUND_OR_JOIN=$1" >"$choice"; sync "$choice"; exit 0; }

# A peer with a certificate from the cluster's CA proves that the cluster exists.
join_if_up() {
    if curl -qsg --noproxy '*' --max-time 10 --cacert "$ca" -o /dev/null "https://$1/ping"; then
        echo "$1 answers, so this node joins"
        record "$2"
    fi
}

join_if_up api.edge.example.org:6443 '--server=https://api.edge.example.org:6443'
join_if_up 10.0.1.12:6443 '--server=https://10.0.1.12:6443'
join_if_up 10.0.1.13:6443 '--server=https://10.0.1.13:6443'
record --cluster-init
