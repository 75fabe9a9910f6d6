# error[value-invalid] at line 7: this is no PEM
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    trust:
      site: {content: MIIB}
# fix: ["trust:\n      site: {content: MIIB}", "trust: {}"]
