//! A cluster of two nodes, made without the product.

use serde_json::json;

use super::VERSION;
use crate::Node;

/// Makes a node ready for kubeadm by hand, with pods in 10.244.`index`.0/24.
pub fn prepare(node: &mut Node, index: u8) {
    let ipam =
        json!({"type": "host-local", "subnet": format!("10.244.{index}.0/24"), "routes": [{"dst": "0.0.0.0/0"}]});
    let bridge = json!({"type": "bridge", "isGateway": true, "hairpinMode": true, "ipam": ipam});
    let conflist = json!({"cniVersion": "1.0.0", "name": "pods", "plugins": [bridge]});
    node.write("/etc/cni/net.d/10-pods.conflist", conflist.to_string(), 0o644);
    node.write("/etc/hostname", node.name(), 0o644);
    // Otherwise kubeadm waits for a name server that the lab does not have.
    node.write("/etc/hosts", format!("127.0.0.1 localhost\n127.0.1.1 {}\n", node.name()), 0o644);
    node.write("/etc/sysctl.d/pods.conf", "net.ipv4.ip_forward=1\nnet.bridge.bridge-nf-call-iptables=1\n", 0o644);
    let pause = node.offline(&format!("kubeadm config images list --kubernetes-version {VERSION} | grep /pause:"));
    let cri = r#"plugins."io.containerd.grpc.v1.cri""#;
    let settings = format!("[{cri}]\nsandbox_image = {:?}\n[{cri}.cni]\nbin_dir = '/usr/lib/cni'", pause.ok().trim());
    node.write("/etc/containerd/config.toml", format!("version = 2\n{settings}\n"), 0o644);
    node.may_retry("kubelet.service");
}

/// For nodes that were prepared as 0 and 1, and have booted.
pub fn found_and_join(control_plane: &Node, worker: &Node) {
    let config = format!(
        "apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\nkubernetesVersion: v{VERSION}\n---\n\
         apiVersion: kubeproxy.config.k8s.io/v1alpha1\nkind: KubeProxyConfiguration\nmode: nftables\n"
    );
    control_plane.write("/root/kubeadm.yaml", config, 0o600);
    control_plane.sh("ip route add 10.244.1.0/24 via 192.0.2.11; kubeadm init --config /root/kubeadm.yaml");
    worker.sh("ip route add 10.244.0.0/24 via 192.0.2.10");
    worker.sh(&control_plane.sh("kubeadm token create --print-join-command"));
}
