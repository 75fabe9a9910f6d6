# error[unit-cycle] at line 12: ssh.service follows the network, which follows sysinit.target
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    units:
      ssh.service:
        dropIns:
          10-a.conf: |
    
            [Unit]
            Before=sysinit.target
