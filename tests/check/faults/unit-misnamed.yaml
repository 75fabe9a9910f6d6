# error[unit-misnamed] at line 11: a mount unit is named after its path
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    units:
      data.mount:
        content: |
          [Mount]
          What=tmpfs
          Where=/srv/data
# fix: ["data.mount", "srv-data.mount"]
