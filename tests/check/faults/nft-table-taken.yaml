# error[nft-table-taken] at line 8: this table is generated
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    firewall:
      tables:
        inet swc-firewall: ''
# fix: ["inet swc-firewall", "inet mine"]
