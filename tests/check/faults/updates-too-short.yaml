# error[value-invalid] at line 8: a window that Zincati could miss; suggest 15 to 1439
apiVersion: swc/v1
name: t
nodes:
  host-1:
    updates:
      start: "03:00"
      minutes: 2
