# warning[group-foreign] at line 6: Debian would make an idle group of this name; suggest sudo
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    users: {ops: {groups: [wheel]}}
# fix: ["[wheel]", "[sudo]"]
