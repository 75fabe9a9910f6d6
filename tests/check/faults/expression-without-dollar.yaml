# warning[expression-unmarked] at line 10: `{{ vars.vip }}` names a variable of the manifest, and lands in the file as it is
apiVersion: swc/v1
name: t
vars: {vip: 192.0.2.5}
nodes:
  h:
    files:
      /etc/app.conf:
        content: |
          address {{ vars.vip }}
# fix: ["address {{", "address ${{"]
