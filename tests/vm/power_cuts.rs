//! QEMU is killed during the first boot. Each test has a new machine, whose next boot must end complete.

use std::thread;
use std::time::Duration;

use swc_lab::vm::{self, LIMIT, Vm};
use swc_lab::{HOST, Response, Server, sha256, wait_within};

use crate::{LAN, blank_disk, compile, expect, expect_complete, image, machine};

/// `moment` returns when the power is to be cut. Until then, the server stalls the path `stalled`.
fn cut_power_when(stalled: &str, moment: impl Fn(&Vm, &Server)) {
    let Some(lab) = vm::lab() else { return };
    let payload = "0123456789abcdef".repeat(1 << 18);
    let project = compile(&format!(
        r#"nodes:
  a:
    interfaces: {{{LAN}}}
    mounts: {{/data: {{device: /dev/disk/by-id/virtio-data}}}}
    users: {{app: {{}}}}
    files:
      /etc/app.conf: {{content: by the carrier}}
      /data/app.conf: {{content: by the executor, owner: app}}
    downloads: {{/data/payload: {{url: "http://{HOST}:8080/payload", sha256: {}}}}}
    run:
      count: {{command: [sh, -c, "echo once >>/data/count"]}}
      call: {{command: [curl, -fsS, "http://{HOST}:8080/call"]}}
    services: {{app: {{command: [/usr/bin/tail, -f, /data/app.conf], user: app}}}}"#,
        sha256(&payload)
    ));
    let server = Server::http((HOST, 8080));
    let serve = |stalled: &str| {
        for (path, body) in [("/payload", &*payload), ("/call", "answer")] {
            let response = Response::new(200, body);
            server.script(
                path,
                vec![if path == stalled { response.stall_after(body.len() as u64 / 2) } else { response }],
            );
        }
    };
    let mut machine = machine(&lab, &image(&lab), &project);
    machine.attach("data", &blank_disk(&lab, "data"));
    serve(stalled);
    machine.start();
    moment(&machine, &server);
    machine.cut_power();
    println!("\n  power cut after: {}", machine.console().trim_end().lines().last().unwrap_or_default());

    serve("");
    println!("  restarted itself: {}", boot_after_a_cut(&mut machine));
    expect_complete(&machine);
    expect(&machine, "cat /etc/app.conf; echo; cat /data/app.conf", "by the carrier\nby the executor");
    expect(&machine, "sha256sum </data/payload | cut -c-64", &sha256(&payload));
    expect(&machine, "ls -A /data | xargs; cat /data/count", "app.conf count lost+found payload\nonce");
    expect(&machine, "hostname; systemctl is-active app", "a\nactive");
    machine.assert_no_faults();
}

/// Tells whether the machine restarted itself, as it does once if the cut has damaged cloud-init's records.
fn boot_after_a_cut(machine: &mut Vm) -> bool {
    machine.start();
    wait_within(LIMIT, "the boot's end", || match machine.console() {
        console if console.contains("Reached target cloud-init.target") => Ok(false),
        console if console.contains("reboot: Restarting system") => {
            assert!(console.contains("JSONDecodeError"), "{console}");
            machine.cut_power();
            machine.boot();
            Ok(true)
        }
        _ => Err(String::new()),
    })
}

fn cut_power_at_console(text: &str) {
    cut_power_when("/payload", |machine, _| machine.wait_for_console(text));
}

fn cut_power_during_request(path: &str) {
    cut_power_when(path, |_, server| {
        wait_within(LIMIT, "the request", || (server.hits(path) > 0).then_some(()).ok_or_else(String::new));
        // Time for part of the answer to reach the machine's disk.
        thread::sleep(Duration::from_secs(3));
    });
}

#[test]
#[ignore = "cargo xtask vm"]
fn as_cloud_init_sets_up_the_network() {
    cut_power_at_console("running 'init' at");
}

#[test]
#[ignore = "cargo xtask vm"]
fn after_cloud_init_wrote_the_files() {
    cut_power_at_console("running 'modules:final'");
}

#[test]
#[ignore = "cargo xtask vm"]
fn as_the_disk_is_formatted() {
    cut_power_when("/payload", |machine, _| {
        machine.sh("until read -ra io </sys/block/vdb/stat && ((io[4] > 0)); do sleep 0.1; done");
    });
}

#[test]
#[ignore = "cargo xtask vm"]
fn in_the_middle_of_a_download() {
    cut_power_during_request("/payload");
}

#[test]
#[ignore = "cargo xtask vm"]
fn in_the_middle_of_a_command() {
    cut_power_during_request("/call");
}

#[test]
#[ignore = "cargo xtask vm"]
fn just_after_the_executor_has_finished() {
    cut_power_when("", |machine, _| machine.wait_for_console("Finished swc-node-bootstrap"));
}

/// What a cut just after cloud-init's local stage leaves now and then, made by hand.
#[test]
#[ignore = "cargo xtask vm"]
fn before_cloud_init_has_synced_its_network_settings() {
    let Some(lab) = vm::lab() else { return };
    let server = Server::http((HOST, 8080));
    server.script("/call", vec![Response::new(200, "answer")]);
    let call = format!("call: {{command: [curl, -fsS, 'http://{HOST}:8080/call']}}");
    let project = compile(&format!("nodes:\n  a:\n    interfaces: {{{LAN}}}\n    run: {{{call}}}"));
    let image = image(&lab);
    for path in [
        "/var/lib/cloud/data/instance-id",
        "/var/lib/cloud/instances/a.vm/network-config.json",
        "/etc/netplan/50-cloud-init.yaml",
    ] {
        image.write(path, "", 0o600);
    }
    let mut machine = machine(&lab, &image, &project);
    assert!(boot_after_a_cut(&mut machine));
    expect_complete(&machine);
    assert_eq!(server.hits("/call"), 1);
    machine.assert_no_faults();
}
