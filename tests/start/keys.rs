//! `init --ssh-key`.

use crate::user::{PUBLIC_KEY, User};

const PRIVATE_BODY: &str = "b3BlbnNzaC1rZXktdjEAAAAABG5vbmU";

/// The node's plan, as `swc-gen init --ssh-key` with this file leads to it.
fn plan_with(file: &[u8]) -> String {
    let user = User::new();
    user.home.write("key.pub", file);
    user.start("--ssh-key ~/key.pub");
    user.sh("swc-gen inspect out/nodes/host-1 /etc/swc/plan.json").ok()
}

#[test]
fn a_key_file_means_the_same_however_it_was_saved() {
    let clean = plan_with(format!("{PUBLIC_KEY}\n").as_bytes());
    assert!(clean.contains(PUBLIC_KEY), "{clean}");
    let utf16: Vec<u8> = format!("\u{feff}{PUBLIC_KEY}\r\n").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let untidy = format!("\u{feff}# laptop\r\n\r\n  {PUBLIC_KEY} \r\n\u{feff}{PUBLIC_KEY}");
    for file in [&utf16, untidy.as_bytes()] {
        assert_eq!(plan_with(file), clean);
    }
}

#[test]
fn options_and_comments_stay_text() {
    let line = format!(r#"from="192.0.2.*" {PUBLIC_KEY}: #'é' \n ${{{{ node.name }}}} {{{{ x }}}}"#);
    let plan = plan_with(format!("{line}\n{PUBLIC_KEY}\n").as_bytes());
    for key in [&line, PUBLIC_KEY] {
        assert!(plan.contains(&serde_json::to_string(key).unwrap()), "{key}\n{plan}");
    }
}

#[test]
fn anything_else_is_refused_and_never_shown() {
    let user = User::new();
    let private = format!("-----BEGIN OPENSSH PRIVATE KEY-----\n{PRIVATE_BODY}\n-----END OPENSSH PRIVATE KEY-----\n");
    user.home.write(".ssh/id_ed25519", &private).write("both", format!("{PUBLIC_KEY}\n{private}"));
    user.home.write("putty", format!("PuTTY-User-Key-File-3: ssh-ed25519\r\n{PRIVATE_BODY}\r\n"));
    user.home.write("ssh2", "---- BEGIN SSH2 PUBLIC KEY ----\n").write("empty", "\n").write("binary", [0xff, 0xd8]);
    user.home.write("other", format!("{PUBLIC_KEY}\n{PRIVATE_BODY}\n")).write("cut", &PUBLIC_KEY[..40]);
    for (file, said) in [
        ("~/.ssh/id_ed25519", "id_ed25519.pub"),
        ("~/both", "is a private key"),
        ("~/putty", "is a private key"),
        (r#""$(cat ~/.ssh/id_ed25519)""#, "takes the name of a file"),
        (r#""$(cat ~/.ssh/id_ed25519.pub)""#, "takes the name of a file"),
        ("~/ssh2", "ssh-keygen -i"),
        ("~/empty", "holds no key"),
        ("~/binary", "is not UTF-8"),
        ("~/other", "other:2:"),
        ("~/cut", "cut short"),
        ("~/absent", "cannot read"),
        ("~/.ssh", "cannot read"),
        ("/dev/zero", "too large"),
    ] {
        let ran = user.sh(&format!("swc-gen init --ssh-key {file}")).exits(1).says(said);
        assert!(!(ran.stdout + &ran.stderr).contains(PRIVATE_BODY), "{file}");
        assert_eq!(user.sh("ls -A").ok().trim(), "", "{file}");
    }
}
