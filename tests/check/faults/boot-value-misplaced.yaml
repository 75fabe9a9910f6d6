# error[boot-value-misplaced] at line 9: the compiler needs the path itself
apiVersion: swc/v1
name: demo
secrets:
  key: {file: /run/key}
nodes:
  host-1:
    links:
      /etc/a: ${{ secrets.key }}
# fix: ["links:\n      /etc/a: ${{ secrets.key }}", "files:\n      /etc/a: {content: '${{ secrets.key }}'}"]
