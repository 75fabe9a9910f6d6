# error[nul-character] at line 7: no file of text holds a NUL
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    files:
      /etc/a: {content: "a\0b"}
# fix: ["a\\0b", "ab"]
