# error[expression-invalid] at line 7: the sum has no second term
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    files:
      /etc/a: {content: '${{ 1 + }}'}
# fix: ["1 +", "1 + 1"]
