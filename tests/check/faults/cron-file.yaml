# warning[file-part-ignored] at line 9: cron ignores a file whose last line has no line end
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    packages: {cron: true}
    files:
      /etc/cron.d/trim:
        content: "15 3 * * * root /usr/sbin/fstrim -a"
# fix: ["fstrim -a\"", "fstrim -a\\n\""]
