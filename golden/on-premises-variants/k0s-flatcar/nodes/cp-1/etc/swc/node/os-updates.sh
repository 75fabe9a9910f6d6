#!/bin/sh
# Starts the agent that reboots for updates, once this node has joined.
set -eu
marker=/var/lib/swc/may-update
agent=locksmithd.service
has_joined() { /opt/bin/swc-boot status && timeout 30 /opt/bin/k0s kubectl --kubeconfig /var/lib/k0s/pki/admin.conf get --raw /readyz; }
until [ -e "$marker" ] || has_joined >/dev/null 2>&1; do sleep 10; done
touch "$marker"
# The image may have disabled or masked it.
[ -z "$(systemctl show -P WantedBy "$agent")" ] || systemctl start --no-block "$agent" || true
