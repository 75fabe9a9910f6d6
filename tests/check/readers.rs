//! The rules over other programs' files, beside those programs.
//!
//! Each file in `readers/` has one case on a line: `+ TEXT` if the program takes it, and `- TEXT` if it refuses or skips
//! some of it. ` ¦ ` is a line end. The labels are model-labelled, and the programs confirm each.

use std::fmt::Write;

use fastrand::Rng;
use serde_json::json;
use swc_lab::{Diagnostic, HEAD, Image, Lab, Node, Project, assert_none, kube, project, workspace};

use crate::faults::faults;
use crate::generated::control_plane;
use crate::host;
use crate::limits::capped_check;
use crate::mutants::{mutate, setting};

struct Reader {
    cases: &'static str,
    path: &'static str,
    /// Succeeds if the program takes the file at `$FILE`.
    asking: &'static str,
}

/// Waits until a daemon that logs to /tmp/log has said `$1`, or has exited.
const STARTS: &str = r#"starts() {
    local words=$1; shift; : >/tmp/log
    "$@" >>/tmp/log 2>&1 & daemon=$!
    trap 'kill -KILL $daemon 2>/dev/null; wait; tail -n 3 /tmp/log' EXIT
    until grep -q "$words" /tmp/log; do kill -0 $daemon || return 1; sleep 0.1; done
}
kubelet_starts() {
    printf '%s\n' 'apiVersion: kubelet.config.k8s.io/v1beta1' 'kind: KubeletConfiguration' \
        'authentication: {webhook: {enabled: false}}' 'authorization: {mode: AlwaysAllow}' | cat - "$1" >/tmp/kubelet.yaml
    shift; rm -rf /var/lib/kubelet/*
    starts 'Started kubelet' kubelet --config /tmp/kubelet.yaml "$@" && ! grep -q 'strict decoding error' /tmp/log
}"#;

const OF_HOSTS: &[Reader] = &[
    Reader { cases: "sudoers", path: "/etc/sudoers.d/case", asking: "visudo -cf $FILE" },
    Reader { cases: "sshd", path: "/etc/ssh/sshd_config.d/10-case.conf", asking: "mkdir -p /run/sshd; sshd -t" },
    Reader { cases: "nft", path: "/etc/nftables.conf", asking: "nft -cf $FILE" },
    Reader { cases: "wireguard", path: "/etc/wireguard/wg7.conf", asking: "wg-quick up wg7 && wg-quick down wg7" },
    Reader { cases: "apt-list", path: "/etc/apt/sources.list.d/case.list", asking: "apt-get indextargets" },
    Reader { cases: "apt-sources", path: "/etc/apt/sources.list.d/case.sources", asking: "apt-get indextargets" },
    Reader { cases: "apt-conf", path: "/etc/apt/apt.conf.d/90case", asking: "apt-config dump" },
    Reader {
        cases: "modprobe",
        path: "/etc/modprobe.d/case.conf",
        asking: "! modprobe -c 2>&1 | grep 'ignoring bad line'",
    },
    Reader {
        cases: "netplan",
        path: "/etc/netplan/60-case.yaml",
        asking: "r=$(mktemp -d); install -Dm600 $FILE $r$FILE; /usr/libexec/netplan/generate --root-dir $r",
    },
];

/// The path of the cases that are the setting `kubelet`.
const RAW_KUBELET: &str = "/tmp/raw-kubelet.yaml";

/// containerd comes last, since its cases stop the one that the kubelet talks to.
const OF_CLUSTERS: &[Reader] = &[
    Reader { cases: "kubelet", path: RAW_KUBELET, asking: "kubelet_starts $FILE" },
    Reader {
        cases: "kubelet-flags",
        path: "/etc/default/kubelet",
        asking: ". $FILE; kubelet_starts /dev/null $KUBELET_EXTRA_ARGS",
    },
    Reader {
        cases: "containerd",
        path: "/etc/containerd/config.toml",
        asking: "systemctl stop containerd; starts 'successfully booted' containerd &&
            ctr plugins ls | grep -E 'grpc.v1 +cri .* ok'",
    },
];

impl Reader {
    /// Each text, and whether it is a good one.
    fn cases(&self) -> Vec<(String, bool)> {
        let table =
            std::fs::read_to_string(workspace().join(format!("tests/check/readers/{}.txt", self.cases))).unwrap();
        table.lines().map(|line| (line[2..].replace(" ¦ ", "\n") + "\n", line.starts_with('+'))).collect()
    }

    fn settings(&self, text: &str) -> String {
        match self.path {
            RAW_KUBELET => format!("kubelet:\n  {}", text.replace('\n', "\n  ")),
            path => format!("files: {}", json!({path: {"content": text, "mode": "0600"}})),
        }
    }

    fn disagreements_of_rules(&self, project: fn(&str) -> Project) -> Vec<String> {
        let differs = |(text, is_good): (String, bool)| {
            let found = project(&self.settings(&text)).diagnostics();
            // A key in the manifest is a fault of another kind.
            let found: Vec<_> = found.iter().filter(|it| it.code != "secret-inline").map(Diagnostic::text).collect();
            (found.is_empty() != is_good).then(|| format!("{}: {text:?} draws {found:?}", self.cases))
        };
        self.cases().into_iter().filter_map(differs).collect()
    }

    fn disagreements_of_program(&self, node: &Node) -> Vec<String> {
        let script =
            format!("{STARTS}\nFILE={}; mkdir -p ${{FILE%/*}}; umask 077; cat >$FILE\n{}", self.path, self.asking);
        let differs = |(text, is_good): (String, bool)| {
            let ran = node.run_with(&script, &text);
            (ran.success() != is_good)
                .then(|| format!("{}: {text:?} gives {:?}: {}", self.cases, ran.code, ran.output()))
        };
        let found = self.cases().into_iter().filter_map(differs).collect();
        node.sh(&format!("rm {}", self.path));
        found
    }
}

#[test]
fn the_rules_pass_the_good_cases_and_report_the_bad() {
    let of_hosts = OF_HOSTS.iter().flat_map(|reader| reader.disagreements_of_rules(host));
    assert_none(of_hosts.chain(OF_CLUSTERS.iter().flat_map(|reader| reader.disagreements_of_rules(control_plane))));
}

#[test]
fn a_hosts_programs_take_the_good_cases_and_refuse_the_bad() {
    let Some(lab) = Image::with_packages(&["netplan.io"]).and_then(Lab::with_image) else { return };
    let mut node = lab.node("reader");
    node.boot();
    node.sh("ssh-keygen -A");
    assert_none(OF_HOSTS.iter().flat_map(|reader| reader.disagreements_of_program(&node)));
}

#[test]
fn the_kubelet_and_containerd_start_with_the_good_cases_alone() {
    let Some(lab) = kube::lab() else { return };
    let mut node = lab.node("reader");
    node.boot();
    node.sh("systemctl stop kubelet; systemctl start containerd; /usr/lib/lab/cover-sysctls");
    assert_none(OF_CLUSTERS.iter().flat_map(|reader| reader.disagreements_of_program(&node)));
}

#[test]
fn debians_own_files_draw_no_error() {
    let Some(lab) = Lab::new() else { return };
    let node = lab.node("stock");
    // A private key in a manifest is refused, and rightly.
    let listing = node.offline("find /etc -type f ! -name 'ssh_host_*_key' -printf '%p %#m\\n'").ok();
    let entry = |(path, mode): (&str, &str)| (path.to_owned(), json!({"source": node.path(path), "mode": mode}));
    let files: serde_json::Map<_, _> = listing.lines().filter_map(|line| line.split_once(' ')).map(entry).collect();
    assert!(files.len() > 200 && files.contains_key("/etc/ssh/sshd_config"));
    let found = host(&format!("files: {}", json!(files))).diagnostics();
    println!("{} files draw {:#?}", files.len(), found.iter().map(Diagnostic::text).collect::<Vec<_>>());
    assert_none(found.iter().filter(|each| each.is_error()).map(Diagnostic::text));
}

/// A sound text for each format that no program here can be asked about.
const OTHER_FORMATS: &[(&str, &str)] = &[
    (
        "/etc/containerd/certs.d/a/hosts.toml",
        "server = \"https://a\"\n[host.\"https://b\"]\ncapabilities = [\"pull\"]\n",
    ),
    ("/etc/crictl.yaml", "runtime-endpoint: unix:///run/a.sock\ntimeout: 5\n"),
    ("/etc/docker/daemon.json", "{\n\"registry-mirrors\": [\"https://a\"],\n\"log-opts\": {\"max-size\": \"1m\"}\n}\n"),
    ("/etc/cni/net.d/99-a.conflist", "{\"cniVersion\": \"1.0.0\",\n\"plugins\": [{\"type\": \"bridge\"}]}\n"),
    ("/etc/rancher/k3s/config.yaml.d/a.yaml", "kubelet-arg: [max-pods=200]\nnode-label:\n- a=b\n"),
    (
        "/etc/rancher/k3s/registries.yaml",
        "mirrors:\n  a:\n    endpoint: [\"https://b\"]\nconfigs:\n  b: {tls: {ca_file: /a}}\n",
    ),
    (
        "/var/lib/k0s/manifests/a/a.yaml",
        "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\ndata: {a: YQ==}\n---\na: 1\n",
    ),
    (
        "/etc/kubernetes/manifests/a.yaml",
        "apiVersion: v1\nkind: Pod\nmetadata: {name: a}\nspec:\n  containers: [{name: a}]\n",
    ),
    (
        "/var/lib/kubelet/config.yaml",
        "kind: KubeletConfiguration\nmaxPods: 10\nevictionHard: {memory.available: 1Gi}\n",
    ),
    ("/etc/systemd/network/a.network", "[Match]\nName=a\n[Network]\nAddress=192.0.2.1/24\nDNS=192.0.2.2 \\\n ::1\n"),
    ("/etc/systemd/network/a.netdev", "[NetDev]\nName=a\nKind=vlan\n[VLAN]\nId=3\n"),
    ("/etc/systemd/network/a.network.d/a.conf", "[Route]\nGateway=192.0.2.1\n"),
    (
        "/etc/NetworkManager/system-connections/a",
        "[connection]\ntype=ethernet\n[ipv4]\nmethod=manual\naddress1=192.0.2.1/24\n",
    ),
    ("/etc/resolv.conf", "nameserver 192.0.2.1\nsearch a b\n"),
    ("/etc/systemd/resolved.conf", "[Resolve]\nDNS=192.0.2.1\nDomains=~.\n"),
    ("/etc/nftables.d/a.nft", "chain a {\n tcp dport { 1, 2 } accept comment \"a\"\n}\n"),
    ("/etc/sysctl.d/a.conf", "net.ipv4.ip_forward = 1\n-net/ipv4/conf/*/rp_filter=0\n"),
    ("/etc/modules-load.d/a.conf", "overlay\nbr_netfilter\n"),
    ("/etc/cron.d/a", "MAILTO=a\n*/5 1-3 * jan mon root date +\\%F\n@daily root true\n"),
    ("/etc/fstab", "UUID=a / ext4 defaults 0 1\n/dev/b /srv xfs noexec,nofail\n/swap none swap sw 0 0\n"),
    ("/etc/apt/preferences.d/a", "Package: *\nPin: release a=b\nPin-Priority: 100\n"),
];

#[test]
fn mutated_files_of_each_format_never_crash_or_hang() {
    let mut rng = Rng::with_seed(setting("SWC_SEED", 1));
    let mut texts: Vec<(&str, Vec<String>)> =
        OTHER_FORMATS.iter().map(|(path, text)| (*path, vec![(*text).to_owned()])).collect();
    for reader in OF_HOSTS.iter().chain(OF_CLUSTERS).filter(|reader| reader.path != RAW_KUBELET) {
        texts.push((reader.path, reader.cases().into_iter().map(|(text, _)| text).collect()));
    }
    let faults = faults();
    let others: Vec<&str> =
        faults.iter().flat_map(|fault| fault.text.lines()).filter(|it| !it.contains("${{")).collect();
    for distribution in ["kubeadm, version: 1.34.3", "k3s, version: 1.34.3+k3s1"] {
        let mut manifest = format!(
            "{HEAD}kubernetes: {{distribution: {distribution}, install: image}}
nodes:\n  cp: {{role: control-plane, addresses: [192.0.2.10]}}\n"
        );
        let project = project!();
        for number in 0..setting("SWC_MUTANTS", 640).min(1000) / 4 {
            let mut files = serde_json::Map::new();
            for (index, (path, texts)) in texts.iter().enumerate() {
                let (text, separator) = (rng.choice(texts).unwrap(), rng.choice(["=", ": ", " "]).unwrap());
                let source = format!("{number}/{index}");
                project.write(&source, mutate(&mut rng, &format!("{text}\n"), separator, &others));
                files.insert((*path).to_owned(), json!({"source": source}));
            }
            writeln!(manifest, "  n{number}: {{addresses: [192.0.3.{}], files: {}}}", number + 1, json!(files))
                .unwrap();
        }
        let found = Diagnostic::parse(capped_check(project.write("cluster.yaml", manifest)));
        // The files were reached, and were not all turned away by one early fault.
        let reached = |path: &&str| found.iter().any(|each| each.message.contains(*path));
        let missed: Vec<&str> = texts.iter().map(|(path, _)| *path).filter(|path| !reached(path)).collect();
        assert!(missed.is_empty(), "{missed:?}");
    }
}
