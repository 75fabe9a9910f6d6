use serde_json::json;
use swc_lab::{Node, kube};

/// Makes a node ready for kubeadm by hand, with pods in 10.244.`index`.0/24.
fn prepare(node: &mut Node, index: u8) {
    let ipam =
        json!({"type": "host-local", "subnet": format!("10.244.{index}.0/24"), "routes": [{"dst": "0.0.0.0/0"}]});
    let bridge = json!({"type": "bridge", "isGateway": true, "hairpinMode": true, "ipam": ipam});
    let conflist = json!({"cniVersion": "1.0.0", "name": "pods", "plugins": [bridge]});
    node.write("/etc/cni/net.d/10-pods.conflist", conflist.to_string(), 0o644);
    node.write("/etc/hostname", node.name(), 0o644);
    node.write("/etc/sysctl.d/pods.conf", "net.ipv4.ip_forward=1\nnet.bridge.bridge-nf-call-iptables=1\n", 0o644);
    let pause =
        node.offline(&format!("kubeadm config images list --kubernetes-version {} | grep /pause:", kube::VERSION));
    let cri = r#"plugins."io.containerd.grpc.v1.cri""#;
    let settings = format!("[{cri}]\nsandbox_image = {:?}\n[{cri}.cni]\nbin_dir = '/usr/lib/cni'", pause.ok().trim());
    node.write("/etc/containerd/config.toml", format!("version = 2\n{settings}\n"), 0o644);
    node.may_retry("kubelet.service");
    node.start();
}

#[test]
#[ignore = "slow: cargo xtask cluster --all"]
fn a_cluster_made_by_hand_passes_the_probes() {
    let Some(lab) = kube::lab() else { return };
    let (mut cp1, mut w1) = (lab.node("cp1"), lab.node("w1"));
    prepare(&mut cp1, 0);
    prepare(&mut w1, 1);
    let config = format!(
        "apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\nkubernetesVersion: v{}\n---\n\
         apiVersion: kubeproxy.config.k8s.io/v1alpha1\nkind: KubeProxyConfiguration\nmode: nftables\n",
        kube::VERSION
    );
    cp1.write("/root/kubeadm.yaml", config, 0o600);
    cp1.wait_booted();
    cp1.sh("ip route add 10.244.1.0/24 via 192.0.2.11; kubeadm init --config /root/kubeadm.yaml");
    w1.wait_booted();
    w1.sh("ip route add 10.244.0.0/24 via 192.0.2.10");
    w1.sh(&cp1.sh("kubeadm token create --print-join-command"));
    kube::assert_healthy(&cp1, &[&cp1, &w1]);
    cp1.assert_no_faults();
    w1.assert_no_faults();
}
