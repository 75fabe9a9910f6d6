//! A change of `kubernetes.version` on a running k3s or k0s worker, whose API server is real.

use swc_lab::{ApiServer, Carrier, HEAD, HOST, Lab, Node, Project, Server, executor, project, sha256};

/// What a test must know of a distribution.
struct Kind {
    name: &'static str,
    build: &'static str,
    /// The argument that asks for the version, and what comes before the tag in the answer.
    asked: (&'static str, &'static str),
    /// How the program goes on to run.
    idle: &'static str,
    kubeconfig: &'static str,
}

const KINDS: [Kind; 2] = [
    Kind {
        name: "k3s",
        build: "+k3s1",
        asked: ("--version", "k3s version "),
        idle: "systemd-notify --ready --exec ';' sleep inf",
        kubeconfig: "/var/lib/rancher/k3s/agent/kubelet.kubeconfig",
    },
    Kind {
        name: "k0s",
        build: "+k0s.0",
        asked: ("version", ""),
        idle: "sleep inf",
        kubeconfig: "/var/lib/k0s/kubelet.conf",
    },
];

const UPDATE: &str = "swc-boot apply /root/next.tar.gz --update";

impl Kind {
    /// A program that notes each start.
    fn program(&self, version: &str) -> String {
        let Self { build, asked: (argument, before), idle, .. } = self;
        format!(
            "#!/bin/sh\ncase $1 in\n{argument}) echo {before}v{version}{build} ;;\nkubectl) shift; exec /opt/kubectl \"$@\" ;;\n\
             agent | worker) echo {version} >>/starts; exec {idle} ;;\n*) exit 1 ;;\nesac\n"
        )
    }

    /// The bundle of `version`, whose download is the program of `release`.
    fn compile(&self, server: &Server, version: &str, release: &str, more: &str) -> Project {
        let Self { name, build, .. } = self;
        let program = self.program(release);
        let url = server.file(&format!("/{name}-{version}"), &program);
        let project = project!(format!(
            "{HEAD}kubernetes:\n  distribution: {name}\n  version: v{version}{build}\n  endpoint: 192.0.2.1\n  \
             download: {{url: '{url}', sha256: {}}}\n  join: {{token: '${{{{ secrets.t }}}}'}}\n{more}\
             secrets: {{t: {{file: /etc/token}}}}\nnodes: {{{name}: {{}}}}\n",
            sha256(&program)
        ));
        project.bundle(&[]);
        project
    }
}

/// Makes the Node Ready at this version, as its kubelet would.
fn report(api: &ApiServer, node: &Node, version: &str) {
    let status = format!(
        r#"{{"status": {{"conditions": [{{"type": "Ready", "status": "True"}}], "nodeInfo": {{"kubeletVersion": "v{version}"}}}}}}"#
    );
    api.apply(&format!("{{apiVersion: v1, kind: Node, metadata: {{name: {}}}}}", node.name()));
    api.kubectl(&["patch", "node", node.name(), "--subresource=status", "--type=merge", "-p", &status]).ok();
}

#[test]
fn a_worker_takes_the_next_release_and_refuses_any_other() {
    let Some(lab) = Lab::new() else { return };
    let Some(api) = ApiServer::new((HOST, 6443)) else { return };
    let server = Server::http((HOST, 8080));
    for kind in KINDS {
        let mut node = lab.node(kind.name);
        let folder = format!("out/nodes/{}", kind.name);
        node.install_executor(executor!());
        node.install(api.kubectl_path(), "/opt/kubectl");
        node.write("/etc/token", "token", 0o600);
        node.write(kind.kubeconfig, api.kubeconfig("admin", "system:masters"), 0o600);
        node.provision(Carrier::Tar, kind.compile(&server, "1.33.4", "1.33.4", "").path(&folder));
        node.boot();
        node.wait_for("swc-boot status && grep 1.33.4 /starts");
        let offer = |version: &str, release: &str, more: &str| {
            let bundle = kind.compile(&server, version, release, more).bytes(&format!("{folder}/bundle.tar.gz"));
            node.write("/root/next.tar.gz", bundle, 0o600);
        };
        let refused = |command: &str, cause: &str| {
            let state = format!("cat /var/lib/swc/received /starts /usr/local/bin/{}; ls /var/lib/swc", kind.name);
            let before = (node.sh(&state), server.hits("/*"));
            node.run(command).exits(3).says("the update has not begun").says(cause);
            node.run(&format!("{command} --dry-run")).exits(3).says(cause);
            assert_eq!((node.sh(&state), server.hits("/*")), before);
        };
        for (version, release, cause) in [
            ("1.33.1", "1.33.1", "from v1.33.4 to v1.33.1: it is a downgrade"),
            ("1.35.0", "1.35.0", "it skips a minor version"),
            ("1.34.3", "1.33.4", "the old version's hash"),
        ] {
            offer(version, release, "");
            refused(UPDATE, cause);
        }

        // The API server is 1.34.3.
        report(&api, &node, "1.33.4");
        offer("1.34.3", "1.34.3", "");
        node.sh(UPDATE);
        node.wait_for("{ swc-boot status --healthy; true; } | grep 'still runs v1.33.4'");
        report(&api, &node, "1.34.3");
        node.sh("swc-boot status --healthy");
        assert_eq!(node.read("/starts"), "1.33.4\n1.34.3\n");
        refused("swc-boot rollback", "restore a backup");
        offer("1.35.0", "1.35.0", "");
        refused(UPDATE, "an API server still runs v1.34.3");
        node.sh(&format!("sed -i s/:6443/:6444/ {}", kind.kubeconfig));
        node.run(&format!("{UPDATE} --patience 0")).exits(1).says("the API server does not answer");

        // A patch release needs no API server, and can be taken back.
        offer("1.34.4", "1.34.4", "");
        node.sh(UPDATE);
        node.wait_for("tail -1 /starts | grep 1.34.4");
        node.sh("swc-boot rollback");
        node.wait_for("tail -1 /starts | grep 1.34.3");

        // Another tool upgrades the node.
        let path = format!("/usr/local/bin/{}", kind.name);
        node.write(&path, kind.program("1.34.9"), 0o755);
        offer("1.34.3", "1.34.3", "defaults: {files: {/etc/motd: {content: hello}}}\n");
        refused(UPDATE, "upgrades: external");
        refused("swc-boot apply --update", "upgrades: external");
        let hits = server.hits("/*");
        for version in ["1.34.3", "1.36.0"] {
            offer(version, version, "  upgrades: external\n");
            assert_eq!(node.sh(&format!("{UPDATE} && swc-boot apply --update && swc-boot verify")), "");
            assert_eq!((node.read(&path), server.hits("/*")), (kind.program("1.34.9"), hits));
        }

        offer("1.33.4", "1.33.4", "");
        refused(UPDATE, "from v1.34.9 to v1.33.4");
        node.sh(&format!("{UPDATE} --any-version"));
        node.wait_for("tail -1 /starts | grep 1.33.4");
    }
}
