//! The commands of "First cluster" and of the README's first screen.
//!
//! `swc-gen` is real. Hypervisors and the cloud are scripts that note what each machine is given.

use swc_lab::workspace;

use crate::user::{User, printed_commands};

/// Each appends `ADDRESS FILE` to `~/machines`, or `MAC ADDRESS` to `~/leases`.
const PROGRAMS: [(&str, &str); 8] = [
    ("sudo", r#"exec "${@//\/var\/lib\/libvirt\/images/$HOME}""#),
    ("curl", r#"[[ $* == *--config* ]] && exec cat; [[ $* =~ -o\ ([^ ]+) ]] && echo disk >"${BASH_REMATCH[1]}""#),
    ("virsh", r#"[[ $* =~ mac=.([0-9a-f:]+).\ ip=.([0-9.]+) ]] && echo "${BASH_REMATCH[*]:1}" >>~/leases"#),
    (
        "virt-install",
        r#"[[ $* =~ backing_store=([^ ,]+).*\ ([^ ]+),device=cdrom.*mac=([0-9a-f:]+) ]]
        test -s "${BASH_REMATCH[1]}"
        echo "$(grep "^${BASH_REMATCH[3]} " ~/leases | cut -d' ' -f2) ${BASH_REMATCH[2]}" >>~/machines"#,
    ),
    (
        "aws",
        r#"[[ $* =~ --private-ip-address\ ([0-9.]+).*fileb://([^ ]+) ]] &&
            echo "${BASH_REMATCH[1]} $PWD/${BASH_REMATCH[2]}" >>~/machines
        echo "answer-to-$2""#,
    ),
    ("scp", r#"cp "$1" ~/"${2##*/}""#),
    ("ssh", r#"echo "$*" >>~/remote"#),
    ("kubectl", r#"grep server: "$2""#),
];

/// The `sh` blocks under these headings of the guide.
fn script(headings: &[&str]) -> String {
    let page = std::fs::read_to_string(workspace().join("docs/first-cluster.md")).unwrap();
    let sections = headings.iter().map(|heading| {
        page.split("\n## ").flat_map(|part| part.split("\n### ")).find(|part| part.starts_with(heading)).expect(heading)
    });
    sections.flat_map(|section| section.split("```")).filter_map(|block| block.strip_prefix("sh\n")).collect()
}

/// Runs the script, and asserts that its `swc-gen` commands after `init` are those that `init` prints.
fn follow(user: &User, script: &str) -> String {
    for (name, body) in PROGRAMS {
        user.program(name, body);
    }
    let ran = user.sh(script).exits(0);
    assert!(!ran.stderr.contains("warning") && !ran.stderr.contains("note:"), "{ran}");
    let printed: Vec<String> = printed_commands(&ran).into_iter().take_while(|it| it.starts_with("swc-gen ")).collect();
    let uncommented = script.lines().map(|line| line.split(" #").next().unwrap().trim_end());
    let written: Vec<&str> = uncommented.filter(|line| line.starts_with("swc-gen ")).skip(1).collect();
    assert_eq!(written, printed);
    ran.stdout
}

/// Each machine's address, with the name in the file that it was given.
fn machines(user: &User) -> Vec<String> {
    let names = "while read -r address file; do echo $address $(swc-gen inspect $file /etc/hostname); done <~/machines";
    user.sh(names).ok().lines().map(str::to_owned).collect()
}

#[test]
fn on_libvirt() {
    let user = User::new();
    let output = follow(&user, &script(&["On your own hypervisor", "libvirt", "Use the cluster"]));
    assert_eq!(machines(&user), ["192.168.122.10 control-1", "192.168.122.11 worker-1"]);
    assert!(output.contains("https://192.168.122.10:6443"), "{output}");
}

#[test]
fn on_proxmox() {
    let user = User::new();
    follow(&user, &script(&["On your own hypervisor", "Proxmox"]));
    for name in ["control-1", "worker-1"] {
        assert_eq!(user.sh(&format!("swc-gen inspect ~/{name}.iso /etc/hostname")).ok().trim(), name);
        assert!(user.home.read("remote").contains(&format!("local:iso/{name}.iso,media=cdrom")));
    }
}

#[test]
fn on_aws() {
    let user = User::with_release();
    follow(&user, &script(&["On AWS"]));
    assert_eq!(machines(&user), ["172.31.0.10 control-1", "172.31.0.11 worker-1"]);
    let remote = user.home.read("remote");
    assert!(remote.starts_with("ops@answer-to-describe-instances ") && remote.ends_with("get nodes\n"), "{remote}");
}

#[test]
fn the_readme() {
    let readme = std::fs::read_to_string(workspace().join("README.md")).unwrap();
    let user = User::new();
    user.program("cargo", "");
    let output = follow(&user, readme.split("```").find_map(|block| block.strip_prefix("sh\n")).unwrap());
    assert!(output.contains("https://192.168.122.10:6443"), "{output}");
}
