# warning[mount-hides] at line 7: the folder is made first; suggest mounts
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    directories: {/srv/cache/app: {}}
    units: {srv-cache.mount: {content: "[Mount]\nWhat=tmpfs\nWhere=/srv/cache\nType=tmpfs\n[Install]\nWantedBy=local-fs.target\n"}}
# fix: ["directories: {/srv/cache/app: {}}", "files: {/etc/tmpfiles.d/app.conf: {content: \"d /srv/cache/app\\n\"}}"]
