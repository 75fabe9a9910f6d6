# error[unit-incomplete] at line 7: a service needs a command
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    units:
      a.service: {content: "[Unit]\nDescription=Nothing\n"}
# fix: ["Nothing\\n", "Nothing\\n[Service]\\nExecStart=/usr/bin/true\\n"]
