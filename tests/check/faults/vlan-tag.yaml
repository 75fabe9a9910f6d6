# error[value-invalid] at line 8: tags end at 4094
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    interfaces:
      lan:
        vlan: {id: 4095, link: eno1}
# fix: ["4095", "409"]
