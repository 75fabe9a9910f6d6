# warning[file-mode] at line 7: sudo refuses a file that others may write
apiVersion: swc/v1
name: t
nodes:
  h:
    files:
      /etc/sudoers.d/ops: {content: "ops ALL=(ALL) NOPASSWD: ALL\n", mode: "0666"}
# fix: ["\"0666\"", "\"0440\""]
