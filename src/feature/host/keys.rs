//! Keeps users' SSH keys where a file of the manifest, or the system, would replace them.

use std::collections::BTreeMap;

use crate::blueprint::{Builder, Content, File};
use crate::bundle::{AbsPath, Mode, Owner, Template};
use crate::resolve::Node;

pub(super) fn keys_file(node: &Node<'_>, user: &str) -> String {
    node.real_path(&format!("{}/.ssh/authorized_keys", node.home_of(user)))
}

pub(super) fn lower(b: &mut Builder<'_>) {
    let node = b.node;
    let mut written_keys = BTreeMap::<_, Vec<_>>::new();
    for file in node.settings.files.iter().filter(|(path, _)| path.ends_with("/authorized_keys")) {
        written_keys.entry(node.real_path(file.0)).or_default().push(file);
    }
    for (name, user) in node.settings.users.iter().filter(|(_, user)| !user.ssh_keys.is_empty()) {
        let keys: Vec<&str> = user.ssh_keys.iter().map(|key| key.trim()).collect();
        let owner = Some(name.to_string()).filter(|name| name != "root");
        for (path, written) in written_keys.get(&keys_file(node, name)).into_iter().flatten() {
            let Some(file) = b.out.files.get_mut(&path.value) else { continue };
            file.content = with_lines(&file.content, &keys);
            // sshd reads the file as the user.
            if written.owner.is_none() {
                file.owner.user.clone_from(&owner);
            }
            file.mode.get_or_insert(Mode::SECRET);
        }
        let default_user = &node.system().default_user;
        if let Some(folder) = default_user.keys_folder.filter(|_| *name.value == *default_user.name) {
            let path = AbsPath::known(format!("{}/{folder}/{}", node.home_of(name), node.cluster.prefix()));
            let file = File::new(keys.join("\n") + "\n", name.span).with_mode(Mode::SECRET);
            b.out.files.entry(path).or_insert(File { owner: Owner { user: owner.clone(), group: owner }, ..file });
        }
    }
}

/// `content`, followed by those of `lines` that it lacks.
fn with_lines(content: &Content, lines: &[&str]) -> Content {
    let shown = content.shown();
    let text = String::from_utf8_lossy(&shown);
    let mut template = match content {
        Content::Bytes(bytes) => Template::literal(bytes),
        Content::Holed(template) => template.clone(),
    };
    if !text.is_empty() && !text.ends_with('\n') {
        template.push_literal("\n");
    }
    for line in lines.iter().filter(|line| !text.lines().any(|own| own.trim() == **line)) {
        template.push_literal(format!("{line}\n"));
    }
    template.into()
}
