# error[plan-refused] at line 8: a waiver does not make the executor take the file
apiVersion: swc/v1
name: demo
waive: {path-reserved: the notes belong there}
nodes:
  host-1:
    files:
      /var/lib/swc/notes: {content: hello}
# fix: ["\nwaive: {path-reserved: the notes belong there}", ""]
# fix: ["/var/lib/swc/notes", "/var/lib/notes"]
