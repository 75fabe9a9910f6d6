# error[choice-unclear] at line 7: a file needs its content from somewhere
apiVersion: swc/v1
name: demo
nodes:
  host-1:
    files:
      /etc/a: {mode: '0600'}
# fix: ["{mode:", "{content: hello, mode:"]
