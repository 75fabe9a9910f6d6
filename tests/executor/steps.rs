//! Each kind of step, on a live root.

use serde_json::json;
use swc_lab::Lab;

use crate::support::{BOOTSTRAP, Bundle, apply_inside, debian, hand_over, shell};

const KEY: &str = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl ada";
const SLEEPER: &str = "[Service]\nExecStart=sleep infinity\n[Install]\nWantedBy=multi-user.target\n";

#[test]
fn users_get_groups_keys_and_files_and_lose_what_an_update_drops() {
    let Some(lab) = Lab::new() else { return };
    let node = debian(&lab);
    let base =
        Bundle::new().step("agent", json!({"user": {"name": "agent", "system": true, "home": "/var/lib/agent"}})).step(
            "data",
            json!({"directory": {"path": "/srv/data", "mode": "2750", "owner": {"user": "agent", "group": "adm"}}}),
        );
    let ada = json!({"user": {"name": "ada", "uid": 1500, "groups": ["sudo", "fresh"], "ssh-keys": [KEY]}});
    apply_inside(&node, &base.clone().step("ada", ada), "").ok();
    let facts = "id -u ada; id -Gn ada; getent shadow ada | cut -d: -f2; getent passwd agent | cut -d: -f7
        stat -c '%a %U %G' /srv/data /var/lib/agent /home/ada/.ssh /home/ada/.ssh/authorized_keys; swc-boot verify";
    let expected = "1500\nada sudo fresh\n*\n/bin/false\n2750 agent adm\n700 agent agent\n700 ada ada\n600 ada ada\n";
    assert_eq!(node.offline(facts).ok(), expected);

    node.offline("echo 'ssh-rsa OTHER' >>/home/ada/.ssh/authorized_keys").ok();
    apply_inside(&node, &base.step("ada", json!({"user": {"name": "ada", "groups": ["fresh"]}})), "--update").ok();
    assert_eq!(node.offline("id -Gn ada; cat /home/ada/.ssh/authorized_keys").ok(), "ada fresh\nssh-rsa OTHER\n");
}

#[test]
fn commands_retry_recover_and_fail_as_they_are_told() {
    let Some(lab) = Lab::new() else { return };
    let node = debian(&lab);
    let sh = |script: &str| json!(["sh", "-c", script]);
    let third_time = sh("echo try >>/log; test $(grep -c try /log) = 3");
    let bundle = Bundle::new()
        .step("flaky", json!({"exec": {"command": third_time, "recover": sh("echo recover >>/log"), "retries": 2}}))
        .step("needless", json!({"exec": {"command": sh("echo needless >>/log"), "unless": ["true"]}}))
        .step("optional", json!({"exec": {"command": ["/no/such/program"], "optional": true}}))
        .step("daemon", shell("sleep 600 &"))
        .step_in("main", json!({"name": "always", "repeat": "always", "do": shell("echo always >>/log")}))
        .run("broken", "test -e /mended || { echo it is broken >&2; exit 7; }");
    apply_inside(&node, &bundle, "").exits(3).says("main: broken: `sh` exited with status 7").says("it is broken");
    node.offline("swc-boot status").exits(3).says("main: broken: failed").says("it is broken");
    assert!(!node.exists("/var/lib/swc/done"));

    node.offline("touch /mended; swc-boot apply && swc-boot status").ok();
    assert_eq!(node.read("/log"), "try\nrecover\ntry\nrecover\ntry\nalways\nalways\n");
    let snapshot = "find /var/lib/swc /etc/swc -printf '%p %C@\\n'";
    assert_eq!(node.offline(&format!("diff <({snapshot}) <(swc-boot apply; {snapshot})")).ok(), "");
}

#[test]
fn a_command_that_waits_is_given_up_by_hand_without_flooding() {
    let Some(lab) = Lab::new() else { return };
    let wait = json!({"exec": {"command": ["sh", "-c", "echo no answer at $(date +%N); false"], "forever": true}});
    let ran = apply_inside(&debian(&lab), &Bundle::new().step("join", wait), "--patience 2").exits(1).says("gave up");
    assert_eq!(ran.stderr.matches("waiting:").count(), 1, "{ran}");
}

#[test]
fn a_second_run_waits_for_the_first() {
    let Some(lab) = Lab::new() else { return };
    let node = debian(&lab);
    let apply = hand_over(&node, &Bundle::new().run("slow", "echo ran >>/log; until test -e /go; do sleep 0.1; done"));
    let script = format!(
        "{apply} & until test -e /log; do sleep 0.1; done
        swc-boot apply --patience 0 || swc-boot status || touch /go; swc-boot status --wait && swc-boot apply"
    );
    node.offline(&script)
        .exits(0)
        .says("another swc-boot is running")
        .says("n1 of test: running")
        .says("n1 of test: done");
    assert_eq!(node.read("/log"), "ran\n");
}

#[test]
fn selinux_labels_are_restored_for_all_that_is_written() {
    let Some(lab) = Lab::new() else { return };
    let node = debian(&lab);
    node.write("/usr/local/sbin/restorecon", "#!/bin/sh\nprintf '%s\\n' \"$@\" >>/labelled\n", 0o755);
    let mut bundle =
        Bundle::new().file("/opt/a/member", 0o644, "").render("/opt/b/rendered", "").link("/opt/link", "a");
    bundle.plan["selinux"] = true.into();
    apply_inside(&node, &bundle, "").ok();
    let labelled = node.read("/labelled");
    for path in ["/opt/a", "/opt/a/member", "/opt/b", "/opt/b/rendered", "/opt/link"] {
        assert!(labelled.lines().any(|line| line == path), "{path} is not in {labelled}");
    }
}

#[test]
fn only_a_blank_device_is_formatted() {
    let Some(lab) = Lab::new() else { return };
    let node = debian(&lab);
    let prepare = "truncate -s 320M /blank /blank-xfs /xfs; truncate -s 8M /kept /table /noise; mkdir /seed; echo mine >/seed/file
        mkfs.ext4 -q -d /seed /kept; mkfs.xfs -q /xfs; echo ,, | sfdisk -q /table; tar -c /etc/passwd | dd of=/noise conv=notrunc";
    node.offline(prepare).ok();
    let format = |device: &str, format: &str| {
        let bundle = Bundle::new().step("disk", json!({"filesystem": {"device": device, "format": format}}));
        apply_inside(&node, &bundle, "--update --patience 0")
    };
    let sums = || node.offline("cksum /kept /table /noise /xfs").ok();
    let before = sums();
    format("/kept", "ext4").ok();
    format("/xfs", "ext4").exits(3).says("/xfs holds xfs, not ext4");
    format("/table", "ext4").exits(3).says("/table holds a partition table (dos)");
    format("/noise", "ext4").exits(3).says("/noise holds data of no known kind");
    format("/absent", "ext4").exits(1).says("/absent is not there yet");
    assert_eq!(sums(), before);
    format("/blank", "ext4").ok();
    format("/blank-xfs", "xfs").ok();
    assert_eq!(node.offline("blkid -p -o value -s TYPE /blank /blank-xfs").ok(), "ext4\nxfs\n");
}

#[test]
fn an_interrupted_format_is_done_again_but_never_on_another_disk() {
    let Some(lab) = Lab::new() else { return };
    let node = debian(&lab);
    let cut = "#!/bin/sh\n/usr/sbin/mkfs.ext4 \"$@\"; test \"$1\" = -V || { rm \"$0\"; kill -9 $PPID; }\n";
    node.write("/usr/local/sbin/mkfs.ext4", cut, 0o755);
    node.offline("truncate -s 8M /one /other; mkfs.xfs -q -d file,name=/other,size=320m; ln -s /one /disk").ok();
    let bundle = Bundle::new().step("disk", json!({"filesystem": {"device": "/disk", "format": "ext4"}}));
    assert!(!apply_inside(&node, &bundle, "; exit $?").success());
    node.offline("ln -sf /other /disk; swc-boot apply").exits(3).says("holds xfs");
    node.offline("ln -sf /one /disk; swc-boot apply").exits(0).says("formatted /disk");
}

#[test]
fn units_are_linked_as_systemctl_links_them_and_restart_only_for_their_own_files() {
    let Some(lab) = Lab::new() else { return };
    let mut node = debian(&lab);
    node.write("/usr/lib/systemd/system/stock.service", SLEEPER, 0o644);
    node.write("/usr/lib/systemd/system/noisy.service", SLEEPER, 0o644);
    node.write("/usr/lib/systemd/system/old.service", SLEEPER, 0o644);
    node.boot();
    node.sh("systemctl enable --now stock noisy old");
    let pid = |unit: &str| node.sh(&format!("systemctl show -P MainPID {unit}"));
    let stock = pid("stock");
    let wanted = ["app.service", "calm.service", "each@one.service"];
    let units = json!({"units": {
        "mask": ["noisy.service"], "disable": ["old.service", "absent.service"], "enable": wanted, "start": wanted,
        "wait": true, "restart": {"app.service": ["/etc/app.conf"], "stock.service": []},
    }});
    let bundle = Bundle::new()
        .unit(
            "app.service",
            &format!("{SLEEPER}Alias=other.service\nAlso=app.timer\nRequiredBy=a.target \\\n b.target\n"),
        )
        .unit("app.timer", "[Timer]\nOnCalendar=daily\n[Install]\nWantedBy=timers.target\n")
        .unit("calm.service", SLEEPER)
        .unit("each@.service", SLEEPER)
        .unit("stock.service.d/more.conf", "[Service]\nEnvironment=A=1\n")
        .file("/etc/app.conf", 0o644, "1")
        .step("units", units);
    node.sh(hand_over(&node, &bundle));
    assert_ne!(pid("stock"), stock);
    assert_eq!([pid("noisy"), pid("old")], ["0", "0"]);
    assert_eq!(node.run("systemctl is-enabled noisy old").stdout, "masked\ndisabled\n");
    let links = "find /etc/systemd/system -type l -printf '%p %l\\n' | sort";
    let own = node.sh(links);
    assert_eq!(node.sh(&format!("systemctl -q reenable {}; {links}", wanted.join(" "))), own);

    let before = ["app", "calm", "stock"].map(pid);
    node.sh(&format!("{} --update", hand_over(&node, &bundle.file("/etc/app.conf", 0o644, "2"))));
    let after = ["app", "calm", "stock"].map(pid);
    assert_eq!([0, 1, 2].map(|at| before[at] == after[at]), [false, true, true]);

    node.sh(&format!("{} --update", hand_over(&node, &Bundle::new())));
    assert_eq!(node.sh("systemctl show -P ActiveState app each@one stock"), "inactive\n\ninactive\n\nactive");
    assert_eq!(
        node.sh("find /etc/systemd/system -xtype l -lname '/etc/*' -o -name noisy.service -lname /dev/null"),
        ""
    );
}

#[test]
fn a_unit_waits_without_failing_and_an_update_reaches_it() {
    let Some(lab) = Lab::new() else { return };
    let mut node = debian(&lab);
    let bundle = |source: &str, text: &str| {
        Bundle::new()
            .booting(BOOTSTRAP, "apply")
            .booting("side.service", "task side")
            .hole("late", json!({"source": {"file": source}}))
            .template("/etc/side", text)
            .step_in("side", json!({"name": "write", "do": {"render": {"path": "/etc/side", "mode": "0644"}}}))
            .step_in("side", json!({"name": "join", "repeat": "never", "do": shell("echo joined >>/log")}))
    };
    node.unpack(bundle("/never", "${{ late }}").pack());
    node.boot();
    node.wait_for("{ swc-boot status; true; } | grep 'side: write: waiting: late: /never does not exist yet'");
    assert!(node.console().contains("/never does not exist yet"));

    node.write("/there", "1", 0o644);
    node.sh(&format!("{} --update; swc-boot status --wait", hand_over(&node, &bundle("/there", "${{ late }}"))));
    assert_eq!(node.read("/etc/side"), "1");
    node.sh(&format!("{} --update; swc-boot status --wait", hand_over(&node, &bundle("/there", "${{ late }}2"))));
    assert_eq!(node.read("/etc/side"), "12");
    node.remove("/there");
    node.reboot();
    node.settle();
    assert_eq!(node.sh("swc-boot status --wait >/dev/null; swc-boot verify; cat /log"), "joined");
    node.assert_no_faults();
}

#[test]
fn a_unit_that_is_started_again_after_a_final_fault_does_not_try_at_once() {
    let Some(lab) = Lab::new() else { return };
    let node = debian(&lab);
    let apply = hand_over(&node, &Bundle::new().run("broken", "echo tried >>/log; false"));
    node.offline(&format!("export INVOCATION_ID=1; {apply}; timeout 1 swc-boot apply; swc-boot status")).exits(3);
    assert_eq!(node.read("/log"), "tried\n");
}
