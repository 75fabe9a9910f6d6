//! Encrypted text that would reach a node which has nothing to open it with.

use super::{Blueprint, Compiled};
use crate::bundle::{Mode, file_name};
use crate::diagnostic::{Report, Span};
use crate::resolve::Node;
use crate::secrets::sops::ENCRYPTED_VALUE;
use crate::source::limits::CHECKED_FILE_BYTES;

crate::diagnostic::codes! {
    SECRET_CIPHERTEXT = Error "secret-ciphertext",
        "A file or secret is still encrypted, and nothing on the node decrypts it, so a program would take the \
         ciphertext for the value. Waive this where the image does.";
}

const HEADINGS: [(&str, &str); 4] = [
    ("age", "age-encryption.org/v1\n"),
    ("age", "-----BEGIN AGE ENCRYPTED FILE-----"),
    ("git-crypt", "\0GITCRYPT\0"),
    ("ansible-vault", "$ANSIBLE_VAULT;"),
];

/// The program that has encrypted the bytes.
fn encrypter(bytes: &[u8]) -> Option<&'static str> {
    let heading = HEADINGS.iter().find(|(_, heading)| bytes.trim_ascii_start().starts_with(heading.as_bytes()));
    let text = Some(bytes).filter(|it| it.len() as u64 <= CHECKED_FILE_BYTES).and_then(|it| str::from_utf8(it).ok());
    // An operator in the cluster opens a SopsSecret.
    let is_sops = |text: &str| text.contains(&format!("{ENCRYPTED_VALUE}data:")) && !text.contains("SopsSecret");
    heading.map(|(program, _)| *program).or(text.is_some_and(is_sops).then_some("sops"))
}

fn has_word(text: &str, word: &str) -> bool {
    text.split(|c: char| !c.is_ascii_alphanumeric() && c != '-').any(|each| each == word)
}

/// Whether the node names the program in anything that it installs or runs.
fn may_decrypt(node: &Node<'_>, blueprint: &Blueprint, program: &str) -> bool {
    let sections = ["run", "services", "units", "packages", "downloads", "provided", "cloudInit", "ignition"];
    let mut settings = sections.into_iter().filter_map(|section| node.tree.get(section));
    let mut commands = node.secrets.values().filter_map(|secret| secret.command.as_ref()).flat_map(|it| it.words());
    let mut scripts = blueprint.files.values().filter(|file| file.mode().bits() & 0o100 != 0);
    settings.any(|tree| tree.any(&mut |each| each.as_str().is_some_and(|text| has_word(text, program))))
        || commands.any(|word| has_word(word.as_marked(), program))
        || scripts.any(|script| has_word(&String::from_utf8_lossy(&script.content.shown()), program))
}

/// `name` is the file's on the node, or the secret's.
pub(super) fn check(
    node: &Node<'_>,
    blueprint: &Blueprint,
    name: &str,
    bytes: &[u8],
    origin: Span,
    report: &mut Report,
) {
    let Some(program) = encrypter(bytes) else { return };
    let says_so = file_name(name).split('.').skip(1).any(|part| [program, "enc", "encrypted"].contains(&part));
    if !says_so && !may_decrypt(node, blueprint, program) {
        let help =
            "declare a secret with `sops`, or with `build: true` and `encryption`, and write `${{ secrets.NAME }}`";
        report.add(
            SECRET_CIPHERTEXT,
            origin,
            format!("{name} would reach the node as {program} has encrypted it"),
            help,
        );
    }
}

pub fn check_files(Compiled { node, blueprint, .. }: &Compiled<'_>, report: &mut Report) {
    for (path, file) in &blueprint.files {
        // Kubernetes manifests have this mode.
        if node.settings.files.contains_key(path) || file.mode() == Mode::SECRET {
            check(node, blueprint, path, &file.content.shown(), file.origin, report);
        }
    }
}
