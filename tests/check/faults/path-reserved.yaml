# error[path-reserved] at line 7: the executor's plan lies there
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    files:
      /etc/swc/plan.json: {content: x}
# fix: ["/etc/swc/plan.json", "/etc/app/plan.json"]
