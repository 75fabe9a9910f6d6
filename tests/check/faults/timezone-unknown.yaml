# error[value-invalid] at line 6: no such zone; suggest Europe/Berlin
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    timezone: Europe/Berlim
# fix: ["Berlim", "Berlin"]
