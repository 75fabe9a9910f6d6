# warning[firewall-blocks-ssh] at line 6: nothing reaches port 22
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    firewall: {inbound: drop}
    users:
      ann:
        sshKeys: [ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA]
# fix: ["{inbound: drop}", "{inbound: drop, allow: {ssh: {ports: [22]}}}"]
