//! What is refused before any machine starts.

use std::fs;
use std::process::Command;

use swc_lab::{Run, need};

use crate::{ONE_HOST, Stage};

#[test]
fn a_missing_qemu_is_named_with_its_package() {
    for missing in [&format!("qemu-system-{}", std::env::consts::ARCH), "qemu-img"] {
        let stage = Stage::new(ONE_HOST);
        fs::remove_file(stage.project.path(&format!("bin/{missing}"))).unwrap();
        let ran = stage.command(&["--image", "disk.raw"]).env("PATH", stage.project.path("bin")).run();
        ran.exits(1).says(&format!("{missing} is not on PATH")).says("qemu-utils");
        stage.assert_nothing_is_left();
    }
}

#[test]
fn an_unreadable_image_is_named_with_the_reason() {
    let stage = Stage::new(ONE_HOST);
    stage.project.write("empty", "").write("packed", b"\xfd7zXZ\0...").write("page", "<html>".repeat(200));
    Command::new("mkfifo").arg(stage.project.path("pipe")).run().ok();
    for (image, reason) in [
        ("absent", "cannot read the image absent: No such file"),
        ("bin", "cannot read the image bin: it is not a file"),
        ("pipe", "cannot read the image pipe: it is not a file"),
        ("empty", "cannot read the image empty: it has only 0 bytes"),
        ("packed", "unpack it first, with `xz -d`"),
        ("page", "the image page has no partition table"),
    ] {
        stage.command(&["--image", image, "--keep", "kept"]).run().exits(1).says(reason);
    }
    stage.assert_nothing_is_left();
    assert!(stage.machines().is_empty() && !stage.project.path("kept").exists());
}

#[test]
fn the_real_qemu_img_refuses_a_damaged_image_and_takes_any_name() {
    let Some(qemu_img) = need::program("qemu-img", "qemu-utils") else { return };
    let stage = Stage::new(ONE_HOST);
    let project = &stage.project;
    fs::remove_file(project.path("bin/qemu-img")).unwrap();
    std::os::unix::fs::symlink(&qemu_img, project.path("bin/qemu-img")).unwrap();
    let name = "nbd:a, b=c.qcow2";
    let mut convert = Command::new(&qemu_img);
    convert.args(["convert", "-O", "qcow2"]).args([project.path("disk.raw"), project.path(name)]).run().ok();
    let whole = project.bytes(name);
    project.write("damaged", [&whole[..8], &[0xff; 1000]].concat());

    stage.command(&["--image", "damaged"]).run().exits(1).says("cannot read the image damaged: qemu-img");
    stage.healthy(&["a"]).command(&["--image", name, "--emulate", "--keep", "kept, here"]).run().exits(0);
    let info = Command::new(qemu_img).arg("info").arg(project.path("kept, here/a/system.qcow2")).run();
    info.exits(0).says(&format!("backing file: {}", project.path(name).display())).says("virtual size: 20 GiB");
    assert_eq!(project.bytes(name), whole);
}

#[test]
fn wrong_usage_exits_2() {
    let stage = Stage::new(
        "secrets:\n  token: {file: /run/token}\n  key: {build: true}\nfacts:\n  zone: {file: /run/zone}\n\
         nodes:\n  a: {arch: x86_64}\n  b: {os: flatcar}\n  c: {arch: aarch64}\n",
    );
    stage.project.write("empty", "\n");
    for (arguments, message) in [
        ("", "--image"),
        ("--image debain=disk.raw", "unknown os `debain`, expected one of `debian`"),
        ("--image debian=disk.raw --node b", "there is no image for b, whose os is flatcar"),
        ("--image disk.raw --node a --node b", "cannot be both debian, for a, and flatcar, for b"),
        ("--image disk.raw --node a --node c", "cannot be both x86_64, for a, and aarch64, for c"),
        ("--image disk.raw --image disk.raw", "is a second image"),
        ("--image disk.raw --node z", "the manifest has no node `z`"),
        ("--image disk.raw --node a --shell=b", "`--shell` names b, which is not started"),
        ("--image disk.raw --timeout 0", "a number of seconds above 0"),
        ("--image disk.raw --timeout soon", "such as 10m"),
        ("--image disk.raw --format sarif", "possible values: human, json, github"),
        ("--image disk.raw --fact zome=x", "did you mean `zone`?"),
        ("--image disk.raw --fact z:zone=x", "given for `z`, which is not started"),
        ("--image disk.raw --secret a:key=disk.raw", "all nodes share it"),
        ("--image disk.raw --secret token=empty", "is empty"),
        ("--image disk.raw --secret token=hunter2", "must not be on a command line"),
        ("--image disk.raw --secret hunter2", "lacks a `=`"),
    ] {
        let ran = stage.command(&arguments.split_whitespace().collect::<Vec<_>>()).run().exits(2).says(message);
        assert!(!ran.output().contains("hunter2"), "{ran}");
    }
    assert!(stage.machines().is_empty());
}

#[test]
fn nothing_starts_when_it_could_not_work() {
    let stage = Stage::new(ONE_HOST);
    stage.try_with(&["--keep", "bin"]).exits(1).says("bin is not empty");
    stage.try_with(&["--memory", "4000000000"]).exits(1).says("start fewer with `--node`");
    stage.try_with(&["--secrets", "absent"]).exits(1).says("the secrets folder absent does not exist");
    stage.try_with(&["--serve", "absent"]).exits(1).says("cannot read absent");
    stage.project.replace("cluster.yaml", "{}", "{adresses: []}");
    stage.try_with(&[]).exits(1).says("did you mean `addresses`?");
    let diagnostics = swc_lab::Diagnostic::parse(stage.try_with(&["--format", "json"]));
    assert_eq!(swc_lab::codes(&diagnostics), ["key-unknown"]);
    assert!(stage.machines().is_empty());
}
