//! Clusters with no cloud around them: a virtual address, a private registry, and charts.

use std::net::{SocketAddr, TcpStream};
use std::time::{Duration, Instant};

use swc_lab::kube::{self, helm};
use swc_lab::{Ca, HOST, Image, Lab, Node, Project, Server, project, sha256, wait_until};

use crate::recovery::identity;
use crate::support::{assert_finished, compile, compiled, get, machine, manifest, provision, wait_done};

const FLOATING: &str = "192.0.2.5";

#[test]
#[ignore = "slow: cargo xtask cluster --all"]
fn a_virtual_address_outlives_its_holder() {
    let Some(lab) = kube::lab() else { return };
    let files = Server::http((HOST, 8080));
    let Some(program) = helm::serve_program(&files, "3.19.0") else { return };
    let chart = helm::serve_chart(&files, "shop", "{apiVersion: v1, kind: ConfigMap, metadata: {name: shop}}");
    let project = compiled(&manifest(&format!(
        r#"  virtualIp: {{address: {FLOATING}}}
  apiNames: [api.example.org]
  helm: {program}
  manifests: {{shop: {{chart: {{{chart}}}}}}}
defaults:
  firewall: {{inbound: drop, api: {{from: ["2001:db8::1"]}}}}
nodes:
  cp1: {{role: control-plane, addresses: [192.0.2.10], init: true}}
  cp2: {{role: control-plane, addresses: [192.0.2.11]}}
  cp3: {{role: control-plane, addresses: [192.0.2.12]}}
  w1: {{addresses: [192.0.2.13]}}
"#
    )));
    let [mut cp1, mut cp2, mut cp3, mut w1] = ["cp1", "cp2", "cp3", "w1"].map(|name| machine(&lab, &project, name));
    let holds = |node: &Node| node.sh("ip -o address").contains(&format!(" {FLOATING}/32 "));
    for node in [&mut w1, &mut cp3, &mut cp2] {
        node.start();
        node.wait_for("journalctl -u swc-kubeadm | grep 'is not ready'");
        assert!(!holds(node));
    }
    cp1.start();
    [&cp1, &cp2, &cp3, &w1].into_iter().for_each(wait_done);
    kube::assert_healthy(&cp1, &[&cp1, &cp2, &cp3, &w1]);
    assert_finished(&[&cp1, &cp2, &cp3, &w1]);
    assert_eq!([&cp1, &cp2, &cp3].map(holds), [true, false, false]);
    assert_eq!(get(&cp1, "secrets -l owner=helm")["items"].as_array().unwrap().len(), 1);
    assert_eq!(get(&cp1, "node cp1")["status"]["addresses"][0]["address"], "192.0.2.10");

    let reaches = |address: SocketAddr| TcpStream::connect_timeout(&address, Duration::from_secs(2)).is_ok();
    let from_outside = [format!("{FLOATING}:6443"), "192.0.2.11:6443".into(), "[2001:db8::11]:6443".into()];
    assert_eq!(from_outside.map(|address| reaches(address.parse().unwrap())), [false, false, true]);

    let ask = format!(
        "curl -fsS -m 1 --cacert /etc/kubernetes/pki/ca.crt --resolve api.example.org:6443:{FLOATING} \
         https://api.example.org:6443/readyz"
    );
    w1.wait_for(&ask);
    let cluster = identity(&cp2);
    cp1.wipe();
    let killed = Instant::now();
    while !w1.run(&ask).success() {
        assert!(killed.elapsed() < Duration::from_secs(15), "the API has not come back");
    }
    eprintln!("the API answered again after {:.1?}", killed.elapsed());

    provision(&cp1, &project, "nodes/cp1");
    cp1.start();
    wait_done(&cp1);
    kube::assert_healthy(&cp1, &[&cp1, &cp2, &cp3, &w1]);
    assert_finished(&[&cp1]);
    assert_eq!(identity(&cp1), cluster);
    assert_eq!([&cp1, &cp2, &cp3].map(holds).iter().filter(|holds| **holds).count(), 1);
}

const PASSWORD: &str = "pull\"me-4711";
const VALUE: &str = "chart-value-0815";
const MIRROR: &str = "192.0.2.30:5000";

/// A CNI that a pod installs, as real ones do.
const CNI: &str = r#"{apiVersion: v1, kind: Secret, metadata: {name: cni}, stringData: {key: {{ .Values.key | quote }} } }
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: cni}
spec:
  selector: {matchLabels: {app: cni}}
  template:
    metadata: {labels: {app: cni}}
    spec:
      hostNetwork: true
      tolerations: [{operator: Exists}]
      volumes: [{name: host, hostPath: {path: /}}]
      containers:
        - name: cni
          image: localhost/busybox:lab
          volumeMounts: [{name: host, mountPath: /host}]
          command:
            - sh
            - -ec
            - |
              mkdir -p /host/opt/cni/bin /host/etc/cni/net.d
              for name in ptp host-local loopback; do ln -sf /usr/lib/cni/$name /host/opt/cni/bin/; done
              echo '{"cniVersion": "1.0.0", "name": "pods", "plugins": [{"type": "ptp",
                "ipam": {"type": "host-local", "subnet": "{{ .Values.pods }}"}}]}' >/host/etc/cni/net.d/10.conflist
              exec sleep inf
"#;

/// Debian's docker-registry, which wants [`PASSWORD`].
fn registry(lab: &Lab, image: Image, ca: &Ca) -> Node {
    let mut node = lab.node_from(image, "registry", 30);
    let identity = ca.server(&["192.0.2.30"]);
    let settings = "version: 0.1\nstorage: {filesystem: {rootdirectory: /var/lib/docker-registry}}\n\
        http: {addr: ':5000', tls: {certificate: /etc/tls.crt, key: /etc/tls.key}}\n\
        auth: {htpasswd: {realm: lab, path: /etc/htpasswd}}\n";
    node.write("/etc/docker/registry/config.yml", settings, 0o644);
    node.write("/etc/tls.crt", identity.certificate, 0o644);
    node.write("/etc/tls.key", identity.key, 0o644);
    node.offline(&format!(
        r#"perl -e 'print "pull:", crypt(shift, q($2b$05$) . "e" x 22)' '{PASSWORD}' >/etc/htpasswd"#
    ))
    .ok();
    node.boot();
    node
}

/// The lab's busybox under another name.
fn archive_of(node: &Node, name: &str) -> Vec<u8> {
    let rename = format!("sed -i 's,{},{name},' manifest.json", kube::POD_IMAGE);
    node.offline(&format!(
        "cd $(mktemp -d) && tar -xf /usr/share/lab/images/busybox.tar && {rename} && tar -czf /root/a.tgz *"
    ))
    .ok();
    std::fs::read(node.path("/root/a.tgz")).unwrap()
}

fn assert_nowhere(secret: &str, node: &Node, project: &Project) {
    project.golden(&[]).ok();
    let seen = [
        ("the journal", node.journal("-o verbose")),
        ("the console", node.console()),
        ("the status", node.run("swc-boot status --json").output()),
        ("a log", node.sh("find /var/log -type f ! -path '*/journal/*' -exec cat {} + | tr -cd '[:print:]\\n'")),
        ("a command line", node.sh("cat /proc/[0-9]*/cmdline 2>/dev/null | tr '\\0' ' ' || true")),
        ("the golden tree", project.sh("find golden -type f -exec cat {} +").ok()),
    ];
    for (place, text) in seen {
        assert!(!text.is_empty() && !text.contains(secret), "{place} is empty, or shows {secret}");
    }
}

#[test]
#[ignore = "slow: cargo xtask cluster --all"]
fn images_come_from_a_mirror_and_an_archive_and_a_chart_brings_the_cni() {
    let Some(with_registry) = Image::with_packages(&["docker-registry"]) else { return };
    let Some(lab) = kube::lab() else { return };
    let (site, of_mirror) = (Ca::new("site"), Ca::new("mirror"));
    let files = Server::https((HOST, 8443), &site);
    let Some(program) = helm::serve_program(&files, "3.19.0") else { return };
    let chart = helm::serve_chart(&files, "cni", CNI);
    let mirror = registry(&lab, with_registry, &of_mirror);
    let mut cp = lab.node("cp");
    let archive = archive_of(&cp, "example.org/carried:1");
    let project = project!(manifest(&format!(
        r#"  cloudProvider: external
  helm: {program}
  manifests:
    cni:
      chart: {{{chart}, namespace: kube-system, values: {{key: "${{{{ secrets.key }}}}", pods: "${{{{ cluster.pods[0] }}}}"}}}}
network: {{cni: external}}
secrets: {{key: {{build: true}}, pull: {{build: true}}}}
nodes:
  cp:
    role: control-plane
    addresses: [192.0.2.10]
    kubeadm: {{KubeProxyConfiguration: {{mode: nftables}}}}
    trust: {{site: {{source: site.pem}}}}
    imageArchives: {{carried: {{url: '{}', sha256: {}}}}}
    registries:
      docker.io: {{mirrors: ["https://{MIRROR}"]}}
      {MIRROR}: {{username: pull, password: "${{{{ secrets.pull }}}}", ca: {{source: mirror.pem}}}}
"#,
        files.file("/carried.tgz", &archive),
        sha256(&archive)
    )));
    project.write("site.pem", &site.certificate).write("mirror.pem", &of_mirror.certificate);
    compile(project.write("secrets/lab/key", VALUE).write("secrets/lab/pull", PASSWORD));
    provision(&cp, &project, "nodes/cp");
    cp.start();
    wait_done(&cp);
    kube::wait_until_ready(&cp, &[&cp]);
    assert!(get(&cp, "node cp")["spec"]["taints"].to_string().contains("cloudprovider.kubernetes.io/uninitialized"));

    let pushed = format!("{MIRROR}/library/mirrored:1");
    let push = format!("ctr -n lab images push --skip-verify --user 'pull:{PASSWORD}' {pushed}");
    cp.sh(&format!(
        "ctr -n lab images import /usr/share/lab/images/busybox.tar && ctr -n lab images tag {} {pushed} && {push}",
        kube::POD_IMAGE
    ));
    let anonymous =
        format!("curl -sk -o /dev/null -w '%{{http_code}}' https://{MIRROR}/v2/; ! curl -s https://{MIRROR}/");
    assert_eq!(cp.sh(&anonymous), "401");
    for (name, image) in [("hub", "mirrored:1"), ("direct", &pushed), ("carried", "example.org/carried:1")] {
        let tolerant = r#"--overrides '{"spec": {"tolerations": [{"operator": "Exists"}]}}'"#;
        wait_until("the pod to be accepted", || {
            kube::kubectl(&cp, &format!("run {name} --image {image} {tolerant} -- sleep inf")).success()
        });
        wait_until(&format!("{image} to run"), || get(&cp, &format!("pod {name}"))["status"]["phase"] == "Running");
    }
    assert!(
        mirror.journal("-u docker-registry").contains("/v2/library/mirrored/manifests/1?ns=docker.io HTTP/1.1\" 200")
    );
    cp.sh("ctr -n k8s.io images ls name==example.org/carried:1 | grep pinned=pinned");

    let key = || kube::kubectl(&cp, "-n kube-system get secret cni -o 'jsonpath={.data.key}' | base64 -d").stdout;
    assert_eq!(key(), VALUE);
    project.write("secrets/lab/key", format!("{VALUE}-renewed"));
    compile(&project);
    cp.write("/root/next.tar.gz", project.bytes("out/nodes/cp/bundle.tar.gz"), 0o600);
    cp.sh("swc-boot apply /root/next.tar.gz --update");
    wait_until("the release to be upgraded", || key().ends_with("-renewed"));
    cp.sh("swc-boot status --wait && swc-boot verify");
    assert!(cp.read(helm::CALLS).contains("upgrade --install cni"));
    [VALUE, "me-4711"].into_iter().for_each(|secret| assert_nowhere(secret, &cp, &project));
}
