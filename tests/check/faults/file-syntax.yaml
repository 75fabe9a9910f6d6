# error[file-invalid] at line 11: a comma before the closing brace is not JSON, so dockerd does not start
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    files:
      /etc/docker/daemon.json:
        content: |
          {
            "log-driver": "journald",
          }
# fix: ["\"journald\",", "\"journald\""]
