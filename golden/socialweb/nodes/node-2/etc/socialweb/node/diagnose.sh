#!/bin/sh
# Tells the console what containerd makes of the pod network, until it is ready or two minutes have passed.
program=/usr/local/bin/k3s
kubelet=socialweb-k3s-agent.service
for attempt in 1 2 3 4 5 6; do
    [ "$attempt" = 1 ] || sleep 20
    info=$(timeout 15 "$program" crictl info 2>&1)
    if printf %s "$info" | tr -d ' \t\n' | tr '{' '\n' | grep '"type":"NetworkReady"' | grep -q '"status":true'; then
        echo "The pod network is ready."
        exit 0
    fi
    echo "The pod network is not ready (attempt $attempt of 6)."
    printf '%s\n' "$info" | grep -iE 'cni|NetworkReady|error|fatal' | head -n 12
    ls -l /etc/cni/net.d /opt/cni/bin 2>&1
done
echo "See: journalctl -u $kubelet, and swc-boot status."
