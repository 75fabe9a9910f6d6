# warning[unit-crlf] at line 7: Windows line ends
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    units:
      a.service: {content: "[Service]\r\nExecStart=/usr/bin/true\r\n"}
# fix: ["[Service]\\r\\nExecStart=/usr/bin/true\\r\\n", "[Service]\\nExecStart=/usr/bin/true\\n"]
