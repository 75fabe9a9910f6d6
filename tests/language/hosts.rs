//! What host settings become on each system, and the mistakes in them that are caught.

use swc_lab::Run;

use super::{assert_finds, golden, manifest};

const HASH: &str = "ca978112ca1bbdcafac231b39a23dc4da786eff8147c4e72b9807785afee48bb";

#[test]
fn each_system_gets_its_carrier_program_folder_and_labels() {
    for (os, carrier, executor, selinux) in [
        ("debian", "user-data", "/usr/local/bin", false),
        ("ubuntu", "user-data", "/usr/local/bin", false),
        ("rhel", "user-data", "/usr/local/bin", true),
        ("fedora-coreos", "config.ign", "/usr/local/bin", true),
        ("flatcar", "config.ign", "/opt/bin", false),
    ] {
        let project = manifest(&format!("\nnodes: {{a: {{os: {os}}}}}\n"));
        let unit = golden(&project, &[])("a/etc/systemd/system/swc-node-bootstrap.service");
        assert!(unit.contains(&format!("ExecStart={executor}/swc-boot apply\n")), "{unit}");
        project.swc_gen(&["bundle", "cluster.yaml"]).exits(0);
        assert!(project.path(&format!("out/nodes/a/{carrier}")).exists(), "{os}");
        let plan = project.swc_gen(&["inspect", "out/nodes/a/bundle.tar.gz", "/etc/swc/plan.json"]).ok();
        assert_eq!(plan.contains("selinux"), selinux, "{os}");
    }
}

#[test]
fn a_repository_takes_its_package_managers_form() {
    let project = manifest(&format!(
        "
defaults:
  repositories:
    tools: {{url: https://example.org/tools, keyUrl: https://example.org/key, keySha256: {HASH}}}
nodes: {{deb: {{}}, rpm: {{os: rhel}}}}
"
    ));
    let file = golden(&project, &[]);
    let apt = "Types: deb\nURIs: https://example.org/tools\nSuites: /\nSigned-By: /etc/apt/keyrings/tools.asc\n";
    assert_eq!(file("deb/etc/apt/sources.list.d/tools.sources"), apt);
    assert!(
        file("rpm/etc/yum.repos.d/tools.repo")
            .contains("gpgcheck=1\ngpgkey=file:///etc/pki/rpm-gpg/RPM-GPG-KEY-tools\n")
    );
}

#[test]
fn no_proxy_gains_the_clusters_own_ranges_and_names() {
    let project = manifest(
        "
kubernetes: {distribution: kubeadm, version: 1.34.3, install: image, endpoint: 'api.example.org:6443'}
network: {pods: 10.42.0.0/16, services: 10.43.0.0/16}
defaults: {proxy: {http: 'http://proxy.example.org:3128', noProxy: .corp}}
nodes: {a: {role: control-plane, addresses: 192.0.2.10}}
",
    );
    let direct =
        "localhost,127.0.0.1,::1,.corp,10.42.0.0/16,10.43.0.0/16,.svc,.cluster.local,api.example.org,192.0.2.10";
    let variables = golden(&project, &[])("a/etc/swc/node/proxy.env");
    assert!(variables.contains(&format!("NO_PROXY=\"{direct}\"\n")), "{variables}");
}

#[test]
fn mistakes_are_caught_at_their_line() {
    let download = format!("{{url: https://example.org/a, sha256: {HASH}}}");
    let cases = [
        ("files: {/etc/a: {content: x, source: cluster.yaml}}".into(), "choice-unclear", "more than one"),
        ("files: {/etc/a: {mode: 600}}".into(), "choice-unclear", "none of"),
        ("files: {/etc/a: {content: x, mode: 493}}".into(), "value-invalid", "did you mean `0755`?"),
        (
            "files: {/etc/a: {content: x}, /etc/a-b: {content: x}, /etc/a/b/c: {content: x}}".into(),
            "path-conflict",
            "under /etc/a,",
        ),
        ("files: {/usr/local/bin: {content: x}}".into(), "path-conflict", "system's folders"),
        ("files: {/etc/swc/plan.json: {content: x}}".into(), "path-reserved", "executor's own"),
        ("files: {/proc/sys/vm/swappiness: {content: '1'}}".into(), "path-read-only", "use `sysctls`"),
        ("files: {/run/app.conf: {content: x}}".into(), "path-volatile", "after a reboot"),
        (r##"files: {/opt/a: {content: "#!/bin/sh\r\n"}}"##.into(), "script-crlf", "CRLF"),
        ("files: {/opt/bin/a: {content: echo, mode: 755}}".into(), "script-no-interpreter", "#!/bin/sh"),
        (format!("files: {{/opt/a: {{content: x}}}}, downloads: {{/opt/a: {download}}}"), "path-conflict", "both"),
        ("os: fedora-coreos, links: {/usr/bin/vi: nano}".into(), "path-read-only", "/usr/local/bin"),
        ("directories: {/srv/a: {owner: dploy}}, users: {deploy: {}}".into(), "owner-unknown", "`deploy`?"),
        ("users: {a: {uid: 1500}, b: {uid: 1500}}".into(), "uid-twice", "1500"),
        ("environment: {A: 'x # y'}".into(), "environment-value", "`#`"),
        ("environment: {A: '${{ secrets.key }}'}".into(), "secret-exposed", "/etc/environment"),
        ("run: {a: {command: [curl, '${{ secrets.key }}']}}".into(), "secret-exposed", "command line"),
        ("run: {a: {command: apt-get update}}".into(), "value-invalid", "[sh, -c"),
        ("run: {a: {command: [echo, x, '>', /etc/x]}}".into(), "command-shell-syntax", "`>`"),
        ("run: {a: {command: /opt/setup}}".into(), "command-missing", "provided.programs"),
        ("run: {a: {command: /opt/a}}, files: {/opt/a: {content: x}}".into(), "command-not-executable", "0644"),
        ("run: {a: {command: 'true', stage: cluster-ready}}".into(), "stage-unreachable", "after-units"),
        (
            "files: {/etc/a: {content: '${{ secrets.key }}'}}, run: {a: {command: [ssh-keygen, -f, /run/key]}}".into(),
            "boot-value-too-early",
            "run a",
        ),
        (
            "files: {/etc/a: {content: '${{ secrets.key }}'}}, services: {a: {command: [cat, /etc/a], user: daemon}}"
                .into(),
            "file-private",
            "owner: daemon",
        ),
        (
            format!("downloads: {{/opt/a: {{url: https://example.org/a.zip, sha256: {HASH}, unpack: true}}}}"),
            "archive-format",
            "tar.gz",
        ),
        (
            format!("downloads: {{/opt/bin/a: {{url: https://example.org/a.tgz, sha256: {HASH}}}}}"),
            "archive-as-program",
            "link",
        ),
        ("users: {ops: {uid: 1000}}".into(), "uid-taken", "above 1000"),
        ("users: {ops: {shell: /bin/zsh}}".into(), "shell-missing", "/bin/zsh"),
        ("sysctls: {nte.ipv4.ip_forward: 1}".into(), "sysctl-unknown", "`net`?"),
        ("proxy: {http: 'http://me:hunter2@proxy:3128'}".into(), "secret-inline", "password"),
        ("units: {swc-node-bootstrap.service: {masked: true}}".into(), "unit-contradiction", "nothing is applied"),
    ];
    for (settings, code, text) in cases {
        let settings: String = settings;
        let project = manifest(&format!("\nsecrets: {{key: {{file: /run/key}}}}\nnodes:\n  a: {{{settings}}}\n"));
        assert_finds(&project, &format!("cluster.yaml:5 {code}"), text);
        assert!(!project.check(&[]).output().contains("hunter2"));
    }
}

#[test]
fn values_that_need_each_other_are_refused() {
    let project = manifest(
        "
facts:
  a: {command: [echo, '${{ facts.a }}']}
nodes: {a: {files: {/etc/a: {content: '${{ facts.a }}'}}}}
",
    );
    assert_finds(&project, "cluster.yaml:4 boot-value-cycle", "`facts.a`");
}

#[test]
fn taking_away_what_the_cluster_needs_warns() {
    for (setting, need) in [
        ("sysctls: {net.ipv4.ip_forward: 0}", "net.ipv4.ip_forward = 1"),
        ("kernelModules: {br_netfilter: false}", "br_netfilter"),
        ("packages: {kubelet: 1.33.1}", "kubelet 1.34.3"),
    ] {
        let project = manifest(&format!(
            "
kubernetes: {{distribution: kubeadm, version: 1.34.3, repository: {{keySha256: {HASH}}}}}
nodes:
  a: {{role: control-plane, addresses: 192.0.2.10, {setting}}}
"
        ));
        assert_finds(&project, "cluster.yaml:5 need-overridden", need);
    }
}

#[test]
fn a_timers_service_does_not_start_at_boot() {
    let project = manifest(
        r#"
nodes:
  a:
    services: {backup: {command: /usr/bin/backup}}
    units: {backup.timer: {content: "[Timer]\nOnCalendar=daily\n[Install]\nWantedBy=timers.target\n"}}
"#,
    );
    assert!(golden(&project, &[])("a/INDEX").contains("start: [backup.timer]"));
}

#[test]
fn a_secret_in_a_json_file_stays_one_string() {
    let project = manifest(
        r#"
secrets: {key: {build: true}}
nodes: {a: {files: {/etc/a.json: {content: '{"key": "${{ secrets.key }}"}'}}}}
"#,
    );
    let secret = "pa\"ss\\word\n";
    project.command().args(["bundle", "cluster.yaml"]).env("SWC_SECRET_DEMO_KEY", secret).run().exits(0);
    let mut apply = std::process::Command::new(swc_lab::executor!());
    apply.args(["apply", "out/nodes/a/bundle.tar.gz", "--root", "root"]).current_dir(project.root());
    project.write("root/etc/hosts", "");
    apply.run().exits(0);
    assert_eq!(serde_json::from_str::<serde_json::Value>(&project.read("root/etc/a.json")).unwrap()["key"], secret);
}
