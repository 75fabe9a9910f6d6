apiVersion: "v1"
kind: "Pod"
metadata:
  name: "kube-vip"
  namespace: "kube-system"
spec:
  containers:
    - args:
        - "manager"
      env:
        - name: "address"
          value: "192.0.2.5"
        - name: "cp_enable"
          value: "true"
        - name: "cp_namespace"
          value: "kube-system"
        - name: "port"
          value: "6443"
        - name: "vip_arp"
          value: "true"
        - name: "vip_interface"
          value: "nodes"
        - name: "vip_leaderelection"
          value: "true"
        - name: "vip_leaseduration"
          value: "10"
        - name: "vip_nodename"
          value: "cp-1"
        - name: "vip_renewdeadline"
          value: "6"
        - name: "vip_retryperiod"
          value: "1"
        - name: "vip_subnet"
          value: "32"
      image: "ghcr.io/kube-vip/kube-vip:v1.2.3"
      imagePullPolicy: "IfNotPresent"
      name: "kube-vip"
      securityContext:
        capabilities:
          add:
            - "NET_ADMIN"
            - "NET_RAW"
          drop:
            - "ALL"
      volumeMounts:
        - mountPath: "/etc/kubernetes/admin.conf"
          name: "kubeconfig"
          readOnly: true
  hostAliases:
    - hostnames:
        - "kubernetes"
      ip: "127.0.0.1"
  hostNetwork: true
  priorityClassName: "system-node-critical"
  volumes:
    - hostPath:
        path: "/etc/rancher/k3s/k3s.yaml"
        type: "File"
      name: "kubeconfig"
