//! `status --healthy` on nodes that are not, and the update that mends them.

use swc_lab::{Carrier, HEAD, Lab, Node, Project, project};

use super::{bundle, provisioned};

fn manifest(settings: &str) -> String {
    format!("{HEAD}nodes:\n  a:\n{settings}")
}

fn update(node: &Node, project: &Project, settings: &str) -> String {
    bundle(project.write("cluster.yaml", manifest(settings)));
    node.write("/root/next.tar.gz", project.bytes("out/nodes/a/bundle.tar.gz"), 0o600);
    node.sh("swc-boot apply /root/next.tar.gz --update 2>&1")
}

/// Services that fail, in three ways, unless `/etc/code` says 0.
fn services(code: u8) -> String {
    format!(
        r#"
    files: {{/etc/code: {{content: "exit {code}"}}}}
    services:
      once: {{command: [sh, /etc/code], restart: "no"}}
      nightly: {{command: [sh, /etc/code], restart: "no"}}
      looping: {{command: [sh, -c, 'sh /etc/code && exec sleep 999']}}
      graceful: {{command: [sh, -c, 'trap "exit 0" TERM; sleep 999 & wait']}}
      skipped: {{command: [/bin/false], directives: {{Unit: {{ConditionPathExists: /absent}}}}}}
    units:
      nightly.timer: {{content: "[Timer]\nOnActiveSec=12h\n"}}
    run:
      note: {{command: [touch, /run/note-{code}]}}
"#
    )
}

#[test]
fn failed_and_looping_units_are_reported_until_a_bundle_mends_them() {
    let Some(lab) = Lab::new() else { return };
    let project = project!(manifest(&services(1)));
    bundle(&project);
    let mut node = provisioned(&lab, &project, "a", Carrier::Ignition);
    node.boot();
    node.run("swc-boot status --healthy --wait")
        .exits(1)
        .says("once.service has failed (exit-code)")
        .says("looping.service keeps restarting");
    node.wait_for("journalctl -b | grep 'verdict: not healthy: .*once.service has failed'");
    let plan = node.sh("sha256sum </etc/swc/plan.json | cut -c-64");
    node.run("swc-boot status").exits(0).says("failed units: once.service").says(&format!("bundle {plan}, accepted 2"));

    // A loop alone ends the wait too, and systemd goes on past its usual five starts.
    node.sh("sed -i s/1/0/ /etc/code; systemctl restart once");
    node.wait_for("systemctl show -P ActiveState once | grep inactive");
    node.sh("sed -i s/0/1/ /etc/code; systemctl restart looping");
    let waited = node.run("swc-boot status --healthy --wait --json");
    assert!(!waited.exits(1).says("keeps restarting").stdout.contains("once.service"));
    node.wait_for("test $(systemctl show -P NRestarts looping) -gt 5");

    node.sh("systemctl start once nightly");
    node.wait_for("systemctl is-failed nightly");
    let said = update(&node, &project, &services(0));
    assert!(said.contains("run note: skipped"), "{said}");
    node.sh("test ! -e /run/note-0 && swc-boot status --healthy --wait");
    assert_eq!(node.sh("systemctl --failed --no-legend"), "");

    // It ends with status 0, as a service does that has finished its work.
    node.sh("systemctl stop graceful");
    node.run("swc-boot status --healthy --wait").exits(1).says("not healthy: graceful.service is not running");
}

#[test]
fn a_corrected_bundle_clears_the_bootstrap_unit_and_the_next_boot_says_healthy() {
    let Some(lab) = Lab::new() else { return };
    let project = project!(manifest("    run: {step: {command: [/bin/false]}}"));
    bundle(&project);
    let mut node = provisioned(&lab, &project, "a", Carrier::Ignition);
    node.boot();
    node.run("swc-boot status --healthy --wait").exits(3).says("the task main has failed at `run step`");
    node.wait_for("systemctl is-failed swc-node-bootstrap && journalctl -b | grep 'verdict: not healthy'");

    update(&node, &project, "    run: {step: {command: [/bin/true]}}");
    assert_eq!(node.sh("systemctl --failed --no-legend"), "");
    node.reboot();
    swc_lab::wait_until("the verdict", || node.console().contains("swc-boot: verdict: healthy"));

    // What a Kubernetes node's bundle carries.
    node.write("/etc/swc/health.json", r#"{"ready": ["test", "-e", "/run/ready"]}"#, 0o644);
    node.run("swc-boot status --healthy --wait --patience 1").exits(1).says("the node is not Ready");
    node.sh("(sleep 1; touch /run/ready) & swc-boot status --healthy --wait");

    // Nothing would run this task again.
    node.sh("rm /var/lib/swc/done");
    node.run("swc-boot status --healthy --wait").exits(1).says("the task main is pending");
}

#[test]
fn a_service_that_systemd_has_unloaded_is_judged_by_its_last_job() {
    let Some(lab) = Lab::new() else { return };
    let unit = |needs: &str| {
        format!(
            r#"{{content: "[Unit]\n{needs}\n[Service]\nType=oneshot\nExecStart=true\n[Install]\nWantedBy=idle.target\n"}}"#
        )
    };
    let project = project!(manifest(&format!(
        r#"
    units:
      idle.target: {{content: "[Unit]\nDescription=Never started\n"}}
      broken.service: {{content: "[Service]\nType=oneshot\nExecStart=false\n"}}
      ran.service: {}
      held.service: {}
"#,
        unit(""),
        unit(r"Requires=broken.service\nAfter=broken.service")
    )));
    bundle(&project);
    let mut node = provisioned(&lab, &project, "a", Carrier::Ignition);
    node.boot();
    let judged = node.run("swc-boot status --healthy --wait");
    assert_eq!(judged.exits(1).stdout.lines().last(), Some("not healthy: held.service is not running"));
}
