//! `cloudInit` and `ignition`.

use swc_lab::{Carrier, Lab, executor};

use crate::{boot_to_the_end, demo, swc_gen};

const BOTH: &str = r#"
nodes:
  a:
    cloudInit:
      timezone: Etc/UTC
      write_files:
        - {path: /etc/raw, content: 1.30, permissions: 640}
      runcmd:
        - [sh, -c, 'echo "$0" >/etc/ran', 15]
    ignition:
      storage:
        files:
          - {path: /etc/raw, mode: 0640, contents: {source: "data:,1.30"}}
      systemd:
        units:
          - name: raw.service
            enabled: true
            contents: |
              [Service]
              Type=oneshot
              ExecStart=/bin/sh -c 'echo 15 >/etc/ran'
              [Install]
              WantedBy=multi-user.target
          - name: multi-user.target
            dropins: [{name: 50-raw.conf, contents: "[Unit]\nWants=raw.service\n"}]
"#;

#[test]
fn raw_settings_take_effect_beside_the_bundle() {
    let Some(lab) = Lab::new() else { return };
    let project = demo(BOTH);
    let ran = swc_gen(&project, "bundle cluster.yaml --emit cloud-init,ignition").exits(0);
    assert!(!ran.output().contains("warning"), "{ran}");
    for (name, carrier) in [("cloud", Carrier::CloudInit), ("ignition", Carrier::Ignition)] {
        let mut node = lab.node(name);
        node.install_executor(executor!());
        node.provision(carrier, project.path("out/nodes/a"));
        boot_to_the_end(&mut node);
        assert_eq!(node.sh("stat -c %a /etc/raw; cat /etc/ran /etc/raw"), "640\n15\n1.30", "{name}");
    }
}

#[test]
fn reviewers_see_them_and_an_unused_one_warns() {
    let project = demo(BOTH);
    swc_gen(&project, "check cluster.yaml").exits(0).says("warning[carrier-unused]: `ignition` has no effect");
    swc_gen(&project, "golden cluster.yaml golden").ok();
    let index = project.read("golden/nodes/a/INDEX");
    assert!(
        index.contains("cloud-init | timezone: \"Etc/UTC\"\n") && index.contains("name: \"raw.service\""),
        "{index}"
    );
}

#[test]
fn a_mistake_is_an_error_at_its_line() {
    for (setting, says) in [
        ("cloudInit: {run_cmd: [ls]}", "did you mean `runcmd`"),
        ("cloudInit: {manage_etc_hosts: true}", "carrier-collision"),
        ("cloudInit: {hostname: b}", "carrier-collision"),
        ("cloudInit: {preserve_hostname: false}", "carrier-collision"),
        ("cloudInit: {write_files: [{path: /etc/./own}]}", "carrier-collision"),
        ("cloudInit: {write_files: [{path: /etc/own/below}]}", "carrier-collision"),
        ("cloudInit: {write_files: [{path: /etc/swc/plan.json}]}", "carrier-collision"),
        ("cloudInit: {write_files: [{content: x}]}", "has no `path`"),
        ("cloudInit: {write_files: [{path: /a, permission: 0600}]}", "did you mean `permissions`"),
        ("cloudInit: {write_files: [{path: /a, permissions: rw}]}", "not a file mode"),
        ("cloudInit: {runcmd: {a: b}}", "is a list"),
        ("cloudInit: {runcmd: [echo a: b]}", "quote a command"),
        ("cloudInit: {password: '${{ secrets.key }}'}", "`secrets.key` is filled in by the executor"),
        ("ignition: {storage: {file: []}}", "did you mean `files`"),
        ("ignition: {storage: {files: [{path: /etc/own}]}}", "carrier-collision"),
        ("ignition: {storage: {links: [{path: /etc, target: /x}]}}", "carrier-collision"),
        ("ignition: {storage: {files: [{path: a}]}}", "not absolute"),
        ("ignition: {storage: {files: [{path: /a}, {path: /a}]}}", "listed twice"),
        ("ignition: {storage: {files: [{path: /a, mode: 644}]}}", "such as 0644"),
        ("ignition: {storage: {links: [{path: /a}]}}", "needs `target`"),
        ("ignition: {systemd: {units: [{name: swc-node-bootstrap.service, mask: true}]}}", "carrier-collision"),
        ("ignition: {ignition: {version: 3.5.0}}", "version 3.3.0"),
        ("ignition: {ignition: {config: {replace: {source: 'data:,'}}}}", "discard the whole bundle"),
        ("ignition: {passwd: {users: [{name: '${{ secrets.key }}'}]}}", "filled in by the executor"),
    ] {
        let own = "    files: {/etc/own: {content: x}}";
        let project = demo(&format!("secrets: {{key: {{file: /run/key}}}}\nnodes:\n  a:\n    {setting}\n{own}\n"));
        swc_gen(&project, "bundle cluster.yaml --emit cloud-init,ignition").exits(1).says("cluster.yaml:6:").says(says);
    }
}
