# A peer with a certificate from the cluster's CA proves that the cluster exists.
set -eu
flag="--cluster-init"
for peer in 'api.edge.example.org:6443' '10.0.1.12:6443' '10.0.1.13:6443'; do
    if curl -qsg --noproxy '*' --max-time 10 --cacert '/var/lib/rancher/k3s/server/tls/server-ca.crt' -o /dev/null "https://$peer/ping"; then
        echo "$peer answers, so this node joins"
        flag="--server=https://$peer"
        break
    fi
done
echo "FOUND_OR_JOIN=$flag" >/etc/swc/node/found-or-join.env
sync /etc/swc/node/found-or-join.env
