# boots: what the manifest's own command does to its files is not put back, even by a mend
# holds: swc-boot apply --update; swc-boot verify; grep -qx edited /etc/t.conf; grep -qx swapped /opt/t/current/conf
apiVersion: swc/v1
name: t
nodes:
  node:
    files:
      /etc/t.conf: {content: "first\n"}
      /opt/t/current/conf: {content: "first\n"}
      /opt/t/next/conf: {content: "swapped\n"}
    run:
      edit: {command: [sh, -ec, "echo edited >/etc/t.conf; cd /opt/t; mv current old; mv next current"]}
