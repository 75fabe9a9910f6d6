# error[boot-value-unreachable] at line 5: the proxy's password comes from a download, which needs the proxy
apiVersion: swc/v1
name: demo
secrets:
  password: {command: [/usr/local/bin/get-secret]}
nodes:
  host-1:
    proxy: {http: 'http://u:${{ secrets.password }}@192.0.2.1:3128'}
    downloads: {/usr/local/bin/get-secret: {url: "https://192.0.2.1:8080/get-secret", sha256: cb243c8cdd43e315ebe35aefe7c4e22b963df788984c5909faf54551b0a4fe5b}}
