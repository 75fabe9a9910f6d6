#!/bin/sh
# Adds a route to the pods of every node but this one. A route that fails does not stop the others.
list=/etc/swc/node/pod-routes
protocol=115
grep -vxF -e '10.244.4.0/24 via 192.0.2.11' -e '' "$list" |
    sed "s/.*/route replace & proto $protocol/" |
    ip -force -batch - && exit
echo "A route to another node's pods failed. 'mesh: routes' needs all nodes on one link; otherwise use 'mesh: wireguard'." >&2
exit 1
