# warning[proxy-between-nodes] at line 6: the pool's addresses are not in NO_PROXY, so the server reaches those kubelets through the proxy; set network.nodeRanges
apiVersion: swc/v1
name: demo
kubernetes: {distribution: k3s, version: v1.34.3+k3s1, install: image}
defaults:
  proxy:
    http: http://proxy.example.org:3128
pools:
  workers: {elastic: true}
nodes:
  cp-1:
    role: control-plane
    addresses: [192.0.2.10]
# fix: ["defaults:", "network: {nodeRanges: [192.0.2.0/24]}\ndefaults:"]
