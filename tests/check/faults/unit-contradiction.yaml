# error[unit-contradiction] at line 7: nothing would be applied
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    units:
      swc-node-bootstrap.service: {masked: true}
# fix: ["swc-node-bootstrap.service", "apt-daily.timer"]
