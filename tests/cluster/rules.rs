//! The Kubernetes rules. In each manifest, a line that ends in `# CODE` must get that diagnostic, and no other line any.

use serde_json::Value;
use swc_lab::project;

const KUBEADM: &str = "kubernetes:\n  distribution: kubeadm\n  version: 1.34.3\n  install: image\n";
const PLANE: &str = "nodes:\n  cp-1: {role: control-plane, addresses: [192.0.2.1]}\n";
const TOKEN: &str = "secrets: {token: {file: /etc/token}}\nnetwork: {mesh: none}\n";

#[track_caller]
fn assert_marked(body: &str) -> String {
    let manifest = format!("apiVersion: swc/v1\nname: demo\n{body}");
    let marks = manifest.lines().zip(1..).filter_map(|(line, number)| Some((number, line.split_once("  # ")?.1)));
    let ran = project!().write("cluster.yaml", &manifest).swc_gen(&["check", "cluster.yaml", "--format", "json"]);
    let answer: Value = serde_json::from_str(&ran.stdout).unwrap_or_else(|_| panic!("{ran}"));
    let found = answer["diagnostics"].as_array().unwrap().iter();
    let found: Vec<_> = found.map(|it| (it["line"].as_u64().unwrap(), it["code"].as_str().unwrap())).collect();
    assert_eq!(found, marks.collect::<Vec<_>>(), "\n{manifest}\n{ran}");
    ran.stdout
}

/// `KUBEADM`, with a mark on the key `kubernetes`.
fn marked(code: &str) -> String {
    KUBEADM.replacen('\n', &format!("  # {code}\n"), 1)
}

fn planes(each: &[(&str, &str)]) -> String {
    let line = |(at, (more, mark)): (usize, &(&str, &str))| {
        format!("  cp-{at}: {{role: control-plane, addresses: [192.0.2.{}], {more}}}{mark}\n", at + 1)
    };
    format!("nodes:\n{}", each.iter().enumerate().map(line).collect::<String>())
}

#[test]
fn one_control_plane_founds_the_cluster_and_all_find_it() {
    let (founder, other) = (("init: true", ""), ("", ""));
    let behind = |endpoint: &str, each: &[(&str, &str)]| format!("{KUBEADM}  endpoint: {endpoint}\n{}", planes(each));
    for body in [
        behind("api.example.org", &[founder, other, other]),
        behind("api.example.org\n  founded: true", &[other, other, other]),
        behind("api.example.org", &[founder, ("", "  # control-planes-even")]),
        behind("api.example.org", &[("", "  # init-missing"), other, other]),
        behind("api.example.org", &[("init: false", "  # init-missing")]),
        behind("api.example.org", &[founder, other, ("init: true", "  # init-twice")]),
        behind("192.0.2.2:6443  # endpoint-fragile", &[founder, other, other]),
        behind("10.96.0.1:443  # range-holds-node", &[other]),
        behind("api.example.org:https  # value-invalid", &[founder, other, other]),
        format!("{}{}", marked("endpoint-missing"), planes(&[founder, other, other])),
        format!("{}nodes: {{a: {{addresses: [192.0.2.1]}}}}", marked("no-control-plane")),
        format!("{KUBEADM}nodes: {{a: {{addresses: [192.0.2.1], role: master}}}}  # value-invalid"),
        format!(
            "{KUBEADM}network: {{mesh: none}}\nnodes:\n  a: {{role: control-plane, addresses: [192.0.2.300]}}  # value-invalid\n  b: {{}}"
        ),
        format!("{KUBEADM}{PLANE}  a: {{addresses: [192.0.2.2], init: true}}  # init-misplaced"),
        format!("{KUBEADM}network: {{mesh: none}}\nnodes: {{a: {{role: control-plane, addresses: auto}}}}"),
        format!(
            "{}network: {{mesh: none}}\nnodes: {{a: {{role: control-plane}}, b: {{}}}}",
            marked("endpoint-missing")
        ),
        format!(
            "{KUBEADM}  endpoint: a.example.org\nnetwork: {{mesh: none}}\npools: {{a: {{elastic: true, role: control-plane}}}}  # init-missing"
        ),
    ] {
        assert_marked(&body);
    }
}

#[test]
fn versions_and_installs_fit_the_distribution() {
    for (distribution, version, install) in [
        ("kubeadm", "v1.34.3", "image"),
        ("kubeadm", "1.34  # value-invalid", "image"),
        ("kubeadm", "1.21.14  # version-too-old", "image"),
        ("kubeadm", "1.99.0  # version-untested", "image"),
        ("k3s", "v1.36.2+k3s1", "image"),
        ("k0s", "v1.37.0+k0s.0  # version-untested", "image"),
        ("k3s", "v1.34.3+k0s.0  # value-invalid", "image"),
        ("k0s", "v1.34.3+k0s.0", "packages  # install-unavailable"),
    ] {
        assert_marked(&format!(
            "kubernetes:\n  distribution: {distribution}\n  version: {version}\n  install: {install}\n{PLANE}"
        ));
    }
    let packages = KUBEADM.replace("install: image", &format!("repository: {{keySha256: {}}}", "a".repeat(64)));
    for os in ["ubuntu", "flatcar  # install-unavailable", "rhel  # runtime-missing"] {
        assert_marked(&format!("{packages}{PLANE}defaults:\n  os: {os}\n"));
    }
    assert_marked(&format!(
        "{packages}  download: {{url: https://example.org/a}}  # kubernetes-setting-ignored\n{PLANE}"
    ));
}

#[test]
fn labels_and_taints_are_what_a_kubelet_accepts() {
    let said = assert_marked(&format!(
        r#"{KUBEADM}{PLANE}  worker-1: {{addresses: [192.0.2.2]}}
facts: {{rack: {{file: /etc/rack}}}}
secrets: {{key: {{file: /etc/key}}}}
defaults:
  labels:
    node.kubernetes.io/pool: a
    sub.kubelet.kubernetes.io/a: ""
    topology.kubernetes.io/zone: 1.30
    notkubernetes.io/a: no
    example.org/rack: r-${{{{ facts.rack }}}}
    node-role.kubernetes.io/worker: ""  # label-reserved
    sigs.k8s.io/a: b  # label-reserved
    example.org/team: data science  # label-invalid
    example.org/place: a,${{{{ facts.rack }}}}  # label-invalid
    example.org/long: {}  # label-invalid
    example.org/key: ${{{{ secrets.key }}}}  # secret-exposed
    Example.org/a: b  # value-invalid
  taints:
    example.org/a: NoExecute
    node-role.kubernetes.io/infra: ":PreferNoSchedule"
    example.org/gpu: "true:NoShedule"  # value-invalid
    example.org/b: "a b:NoSchedule"  # value-invalid
"#,
        "a".repeat(64)
    ));
    let k3s = KUBEADM.replace("kubeadm", "k3s").replace("1.34.3", "v1.34.3+k3s1");
    assert_marked(&format!(
        "{k3s}{PLANE}defaults: {{k3s: {{node-label: [node-role.kubernetes.io/a=b]}}}}  # label-reserved"
    ));
    assert!(said.contains("did you mean `NoSchedule`?") && said.contains("`data-science`"), "{said}");
    assert_marked(&format!(
        "{KUBEADM}  roleLabel: node-role.kubernetes.io/pool  # label-reserved
pools:
  a: {{title: big one}}
  b: {{title: big/one}}  # role-label-unclear
{PLANE}  worker-1: {{addresses: [192.0.2.2], pools: [a, b]}}"
    ));
}

#[test]
fn settings_that_nothing_would_read_are_reported() {
    assert_marked(&format!(
        "{KUBEADM}{PLANE}  worker-1:
    addresses: [192.0.2.2]
    schedulable: false  # kubernetes-setting-ignored
    k3s: {{node-external-ip: 198.51.100.4}}  # wrong-distribution
    k0s: null
    kubelet:
      maxPods: 60
      maxpods: 60  # kubelet-key-unknown
    kubeadm:
      ClusterConfig: {{}}  # key-unknown
      ClusterConfiguration:
        apiserver: {{}}  # kubeadm-key-unknown
        apiServer:
          certSANs: api.example.org  # value-invalid
          timeoutForControlPlane: 4m  # kubeadm-key-unknown
          extraArgs: [--v=2]  # value-invalid
      JoinConfiguration:
        timeouts: {{discovery: 10m}}
        discovery: {{tlsBootstrapToken: abcdef.0123456789abcdef}}  # join-secret-inline
        nodeRegistration: {{kubeletExtraArgs: {{v: \"${{{{ secrets.key }}}}\"}}}}  # secret-exposed
    containerd:
      plugins:
        io.containerd.cri.v1.images: {{snapshotter: zfs}}  # kubernetes-setting-ignored
secrets: {{key: {{file: /etc/key}}}}
"
    ));
    assert_marked("defaults:\n  labels: {a: b}  # wrong-distribution\nnodes: {a: {}, b: {}}");
    assert_marked(&format!(
        "{KUBEADM}network: {{mesh: none}}\n{PLANE}pools:
  a: {{elastic: true, kubelet: {{podCIDR: \"${{{{ node.podRanges[0] }}}}\"}}}}  # boot-value-misplaced"
    ));
}

#[test]
fn a_cluster_made_elsewhere_needs_a_pinned_ca_and_a_declared_token() {
    let (token, hash) = ("token: \"${{ secrets.token }}\"", format!("caHash: sha256:{}", "A".repeat(64)));
    for (join, node) in [
        (format!("{{{token}, {hash}}}"), "{}"),
        (format!("{{{token}}}  # join-incomplete"), "{}"),
        (format!("{{{token}, {hash}}}  # join-incomplete"), "{role: control-plane}"),
        (format!("{{{token}, {hash}, certificateKey: \"${{{{ secrets.token }}}}\"}}"), "{role: control-plane}"),
        (format!("{{{token}, caHash: sha256:abc}}  # value-invalid"), "{}"),
        (format!("{{token: abcdef.0123456789abcdef, {hash}}}  # join-secret-inline"), "{}"),
        (format!("{{{hash}}}  # choice-unclear"), "{}"),
    ] {
        let said =
            assert_marked(&format!("{KUBEADM}  endpoint: a.example.org\n  join: {join}\n{TOKEN}nodes: {{a: {node}}}"));
        assert!(!said.contains("0123456789abcdef"));
    }
    assert_marked(&format!("{}  join: {{{token}, {hash}}}\n{TOKEN}nodes: {{a: {{}}}}", marked("endpoint-missing")));
}

#[test]
fn manifests_are_objects_in_an_order_that_exists() {
    let object = "content: \"{apiVersion: v1, kind: Namespace, metadata: {name: a}}\"";
    assert_marked(&format!(
        "{KUBEADM}  manifests:
    a: {{{object}, after: [b]}}  # manifest-order
    b: {{{object}, after: [a]}}
    c: {{{object}, after: [missing]}}  # manifest-order
    d: {{content: app.yaml}}  # manifest-invalid
    e:
      content: |
        ---
        apiVersion: v1
        kind: Namespace
        ---
        metadata: {{kind: a}}  # manifest-invalid
    e2: {{source: cluster.yaml}}  # manifest-invalid
    f: {{url: https://example.org/f.yaml}}  # pin-missing
{PLANE}"
    ));
}

#[test]
fn raw_settings_are_readable_and_agree_with_the_rest() {
    assert_marked(&format!(
        r#"{KUBEADM}{PLANE}defaults:
  kubelet:
    imageMinimumGCAge: 1h30.5m
    syncFrequency: "0"
    shutdownGracePeriod: 30  # value-invalid
    imageMaximumGCAge: 7d  # value-invalid
    maxPods: lots  # value-invalid
    failSwapOn: no  # value-invalid
    clusterDNS: 10.96.0.10  # value-invalid
    featureGates: {{NodeLogQuery: true, KubeletPSI: "false"}}  # value-invalid
    evictionHard: {{memory.available: 100Mi, nodefs.available: 10%}}
    systemReserved:
      memory: 1Gi
      cpu: 1  # value-invalid
    cgroupDriver: cgroupfs  # cgroup-drivers-differ
  kubeadm:
    ClusterConfiguration:
      kubernetesVersion: v1.33.0  # flag-overrides
      controlPlaneEndpoint: api.example.org  # flag-overrides
      networking:
        dnsDomain: shop.local
        podSubnet: 10.1.0.0/16  # flag-overrides
        serviceSubnet: 10.2.0.0/16  # flag-overrides
"#
    ));
    let runc =
        "{plugins: {io.containerd.grpc.v1.cri: {containerd: {runtimes: {runc: {options: {SystemdCgroup: false}}}}}}}";
    for rest in ["  # cgroup-drivers-differ", "\n  kubelet: {cgroupDriver: cgroupfs}"] {
        assert_marked(&format!("{KUBEADM}{PLANE}defaults:\n  containerd: {runc}{rest}"));
    }
}
