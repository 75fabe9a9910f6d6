#!/bin/sh
# Starts the agent that reboots for updates, once this node has joined.
set -eu
marker=/var/lib/swc/may-update
agent=locksmithd.service
has_joined() { /opt/bin/swc-boot status && timeout 30 kubectl --kubeconfig /etc/kubernetes/admin.conf get --raw /readyz; }
until [ -e "$marker" ] || has_joined >/dev/null 2>&1; do sleep 10; done
touch "$marker"
# The image may have disabled or masked it.
[ -z "$(systemctl show -P WantedBy "$agent")" ] || systemctl start --no-block "$agent" || true
