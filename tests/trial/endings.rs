//! Time limits, signals, and machines that die.

use std::fs::File;
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use swc_lab::{Run, wait_until};

use crate::{ONE_HOST, Stage, answer, is_running, status};

const SILENT: &str = "exec sleep 600";
const WAITER: &str = "secrets:\n  token: {file: /run/token}\nnodes:\n  a:\n    files:\n      \
    /etc/app: {content: '${{ secrets.token }}'}\n";

#[test]
fn a_silent_node_times_out_with_the_end_of_its_console() {
    let stage = Stage::new("nodes:\n  a: {}\n  b: {}\n");
    let console: String = (1..=50).map(|line| format!("\x1b[32mline {line}\x1b[0m\r\n")).collect();
    stage.healthy(&["a"]).set("b", "start", SILENT).set("b", "console", console);
    let ran = stage
        .try_with(&["--timeout", "5", "--reboot"])
        .exits(1)
        .says("a: healthy in")
        .says("no time was left")
        .says("  | line 49\n  | line 50\n");
    assert!(!ran.output().contains("line 1\n"));
    ran.says(&format!("b: failed: timed out after 5s: the node has not answered ({})", stage.place("b: {}")));
}

#[test]
fn an_endless_wait_ends_with_its_step_and_cause() {
    let stage = Stage::new(WAITER);
    let waiting = status("waiting", Some(("write /etc/app", "secrets.token: /run/token does not exist yet")), &[]);
    stage.set("a", "look", answer("status", &waiting)).set("a", "snapshot", format!("{waiting:#}"));
    for (flag, lead) in [("--timeout", "timed out after 4s"), ("--patience", "nothing has changed for 4s")] {
        stage
            .try_with(&[flag, "4s"])
            .exits(1)
            .says("a: 1 of 2 steps done; waiting at `write /etc/app`: secrets.token: /run/token does not exist yet")
            .says(&format!("a: failed: {lead}: the step `write /etc/app` is waiting: secrets.token: /run/token does"))
            .says(&format!("--> {}:", stage.place("/etc/app")))
            .says(&format!("::: {}:", stage.place("token: {")));
    }
}

#[test]
fn patience_lasts_while_another_node_works() {
    let stage = Stage::new("nodes:\n  a: {}\n  b: {}\n");
    stage.set("a", "look", answer("status", &status("waiting", Some(("join", "no answer")), &[])));
    stage.healthy(&["b"]).set("b", "start", r#"sleep 8; cp "$node.look" "$STAGE/a.new"; mv "$STAGE"/a.{new,look}"#);
    stage.try_with(&["--patience", "4"]).exits(0).says("waiting at `join`");
}

#[test]
fn a_command_that_never_ends_times_out() {
    let stage = Stage::new(ONE_HOST);
    let command = "while kill -0 $PPID; do sleep 1; done";
    stage.healthy(&["a"]).try_with(&["--timeout", "5", "--run", command]).exits(1).says("is still running");
}

#[test]
fn a_dead_machine_ends_the_wait_at_once() {
    for (start, console, cause) in [
        ("echo 'no such device' >&2; exit 1", "", "QEMU has ended (exit status: 1): no such device"),
        ("exit 0", "", "the machine has powered off"),
        (SILENT, "Kernel panic - not syncing: no init", "the kernel has panicked"),
        (SILENT, "No bootable device.", "the BIOS finds nothing to boot"),
    ] {
        let stage = Stage::new(ONE_HOST);
        stage.set("a", "start", start).set("a", "console", console);
        stage.try_with(&["--timeout", "100"]).exits(1).says(&format!("a: failed: {cause}"));
    }
}

#[test]
fn a_signal_leaves_no_process_and_no_file() {
    for signal in [Signal::INT, Signal::TERM, Signal::HUP, Signal::KILL] {
        let stage = Stage::new("nodes:\n  a: {}\n  b: {}\n");
        stage.set("a", "start", SILENT).set("b", "look", "booting");
        let mut trial = stage.command(&["--image", "disk.raw", "--emulate"]).stderr(Stdio::null()).spawn().unwrap();
        wait_until("both machines to start", || stage.machines().len() == 2);
        let sent = Instant::now();
        kill_process(Pid::from_child(&trial), signal).unwrap();
        assert_eq!(trial.wait().unwrap().signal(), Some(signal.as_raw()));
        assert!(sent.elapsed() < Duration::from_secs(20));
        if signal == Signal::KILL {
            wait_until("the machines to end", || !stage.machines().iter().any(|pid| is_running(pid)));
        } else {
            stage.assert_nothing_is_left();
        }
    }
}

#[test]
fn kvm_is_used_only_where_a_boot_shows_that_it_works() {
    let stage = Stage::new(ONE_HOST);
    stage.healthy(&["a"]);
    let boot = |probe: &str, accelerator: &str| {
        stage.project.write("stage/probe", probe);
        let ran = stage.command(&["--image", "disk.raw"]).run().exits(0);
        stage.assert_nothing_is_left();
        assert!(stage.recorded("a", "arguments").contains(&format!("-accel\n{accelerator}\n")), "{ran}");
        ran
    };
    if File::options().read(true).write(true).open("/dev/kvm").is_err() {
        boot("", "tcg").says("without KVM (/dev/kvm: ").says("minutes rather than seconds");
        return;
    }
    // With the device there, the probe's outcome decides. The stand-in never opens it.
    boot("", "tcg").says("a short boot had not ended").says("minutes rather than seconds");
    boot("KVM internal error. Suberror: 1\n", "tcg").says("a short boot failed: KVM internal error");
    assert!(!boot("No bootable device", "kvm").output().contains("emulated"));
    stage.set("a", "start", r#"[[ $* != *kvm* ]] || { echo 'KVM internal error' >&2; exec sleep 600; }"#);
    boot("No bootable device", "tcg").says("it failed in a boot, so they start again");
}
