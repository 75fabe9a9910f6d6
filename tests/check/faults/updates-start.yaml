# error[value-invalid] at line 7: no such time of day; suggest 23:59
apiVersion: swc/v1
name: t
nodes:
  host-1:
    updates:
      start: "24:00"
# fix: ["\"24:00\"", "\"00:00\""]
