//! What `bundle` says of the executor that nodes will get.

use std::env::consts::ARCH;

use swc_lab::{HEAD, elf, executor};

use crate::user::User;

fn with_manifest(user: User, rest: &str) -> User {
    user.home.write("work/cluster.yaml", format!("{HEAD}{rest}"));
    user
}

#[test]
fn relying_on_the_image_unsaid_is_noted_on_any_platform() {
    for (rest, notes) in [
        ("nodes: {a: {}, b: {}}", 1),
        ("nodes: {a: {platform: aws}}", 1),
        ("nodes: {a: {}}\ndelivery: {executor: image}", 0),
        ("nodes: {a: {}}\ndelivery: {executor: embed}", 0),
    ] {
        let ran = with_manifest(User::new(), rest).sh("swc-gen bundle").exits(0);
        assert_eq!(ran.stderr.matches("note: these nodes need swc-boot in their image").count(), notes, "{ran}");
    }
    let ran = with_manifest(User::new(), "nodes: {a: {}}").sh("swc-gen bundle --format json").exits(0);
    assert!(swc_lab::Diagnostic::parse(ran).is_empty());
}

/// The executor under test, as if it had been linked against glibc 2.`minor`.
fn linked_against(minor: u32) -> Vec<u8> {
    let mut bytes = std::fs::read(executor!()).unwrap();
    // The names of versions lie in the first segment.
    for at in 0..1 << 16 {
        if bytes[at..].starts_with(b"GLIBC_2.") && bytes[at + 9].is_ascii_digit() && bytes[at + 10] == 0 {
            bytes[at + 8..at + 10].copy_from_slice(minor.to_string().as_bytes());
        }
    }
    bytes
}

#[test]
fn only_nodes_whose_system_lacks_the_c_library_are_warned_of() {
    let nodes = "nodes:\n  a: {os: debian}\n  b: {os: ubuntu}\n  c: {os: rhel}\n";
    let user = with_manifest(User::new(), &format!("delivery: {{executor: download, baseUrl: 'http://h'}}\n{nodes}"));
    user.home.write("bin/swc-boot", linked_against(34));
    assert!(!user.sh("swc-gen bundle").exits(0).stderr.contains("warning"));

    user.home.write("bin/swc-boot", linked_against(36));
    let ran = user.sh("swc-gen bundle").exits(0).says("2 warnings").says("on b").says("on c");
    ran.says("needs glibc 2.36, and Ubuntu 22.04 has 2.35").says("needs glibc 2.36, and RHEL 9 has 2.34");
    user.sh("swc-gen image --node c").exits(0).says("warning: the executor needs glibc 2.36");

    user.home.write("bin/swc-boot", elf::dynamic(b"/nix/store/glibc/lib/ld-linux-x86-64.so.2"));
    user.sh("swc-gen bundle").exits(0).says("3 warnings").says("needs the loader \"/nix/store/");
}

#[test]
fn a_node_of_another_architecture_is_named_until_its_executor_is_there() {
    let user = with_manifest(User::new(), "delivery: {executor: embed}\nnodes: {a: {}, pi: {arch: aarch64}}");
    user.sh("swc-gen bundle").exits(1).says("no executor for aarch64").says("on pi");
    user.sh("mv ~/bin/swc-boot ~/bin/swc-boot-x86_64").ok();
    user.home.write("bin/swc-boot-aarch64", elf::header(elf::AARCH64));
    user.sh("swc-gen bundle && swc-gen inspect out/nodes/pi").exits(0).says("swc-boot-aarch64.gz");
}

#[test]
fn a_build_without_a_release_says_what_to_do_and_reviews_as_any_other() {
    let rest = "delivery: {executor: release}\nnodes: {a: {platform: aws}}";
    let (source, released) = (with_manifest(User::new(), rest), with_manifest(User::with_release(), rest));
    source.sh("swc-gen bundle").exits(1).says("error[executor-missing]").says("`delivery.executor: download`");
    source.sh("test ! -e out && swc-gen check --deny-warnings").exits(0).says("built from source");
    let tree = "swc-gen golden golden && cat golden/nodes/a/INDEX golden/nodes/a/etc/swc/executor.sh";
    assert_eq!(source.sh(tree).ok(), released.sh(tree).ok());

    released.sh("swc-gen bundle --executor ~/absent").exits(0).says("--executor was not used");
    released.sh("test ! -e out/downloads && swc-gen inspect out/nodes/a /etc/swc/executor.sh").exits(0).says(ARCH);
}

#[test]
fn a_released_compiler_with_no_executor_to_embed_starts_from_its_release() {
    let user = User::with_release();
    user.start("");
    assert_eq!(user.manifest()["delivery"]["executor"], "release");
}
