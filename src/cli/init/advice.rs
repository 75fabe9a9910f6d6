//! What `init` prints: what it could not settle, and the way from the manifest to running machines.
//!
//! Only commands are indented, and each can be pasted into a shell as it is.

use std::path::Path;

use crate::blueprint::executor::{INSTEAD_OF_RELEASE, NO_RELEASE, PASS_STATIC};
use crate::emit::Carrier;
use crate::pipeline::release;
use crate::pipeline::starter::{ExecutorSource, MANIFEST_FILE, OUTPUT_FOLDER, Starter, USER};
use crate::secrets::KUBECONFIG;
use crate::source::privacy::SECRETS_FOLDER;
use crate::syntax::shell;

pub struct Advice<'a> {
    pub starter: &'a Starter,
    pub folder: &'a Path,
    /// The addresses are not the user's.
    pub has_examples: bool,
    /// One lies beside this program.
    pub has_executor: bool,
    /// The manifest has some, and they have been printed.
    pub has_errors: bool,
}

impl Advice<'_> {
    pub fn text(&self) -> String {
        let mut text = format!("Wrote {} and {}.\n", self.path(MANIFEST_FILE), self.path(".gitignore"));
        for note in self.notes() {
            text += &format!("note: {note}\n");
        }
        text += if self.has_examples {
            "\nIts addresses are examples. Replace them with those of your machines, then run:\n"
        } else if self.has_errors {
            "\nCorrect the error above, then run:\n"
        } else {
            "\nNext, run:\n"
        };
        for command in self.commands() {
            text += &format!("  {command}\n");
        }
        text + &self.booting() + &self.first_look().unwrap_or_default()
    }

    /// A path in the starter's folder, as one word for the shell.
    fn path(&self, name: &str) -> String {
        let path = self.folder.join(name);
        let path = path.strip_prefix(".").unwrap_or(&path).to_string_lossy();
        let dot = if path.starts_with('-') { "./" } else { "" };
        shell::quote(&format!("{dot}{path}")).into_owned()
    }

    fn notes(&self) -> Vec<String> {
        let starter = self.starter;
        let platform = starter.platform.profile();
        let mut notes = Vec::new();
        match starter.executor {
            ExecutorSource::Release if release::own().is_none() => {
                notes.push(format!("{NO_RELEASE}. Before `swc-gen bundle`, {INSTEAD_OF_RELEASE}."));
            }
            ExecutorSource::Embedded | ExecutorSource::PublishedAt(_) if !self.has_executor => {
                notes.push(format!(
                    "there is no swc-boot beside swc-gen. When you run `swc-gen bundle`, {PASS_STATIC}."
                ));
            }
            _ => {}
        }
        if platform.images_without_user_data.contains(&starter.os) {
            notes.push(format!(
                "the stock {} images on {} have no cloud-init, and ignore user-data. Give them the startup script.",
                starter.os.profile().title,
                platform.name
            ));
        }
        if starter.keys.is_empty() {
            notes.push("no --ssh-key was given, so the manifest lets nobody log in. Add a key under `users`.".into());
        }
        if starter.fragile_endpoint().is_some() {
            let note = "all nodes reach the API at control-1, and lose it when that is down. If you have a load \
                        balancer, set `kubernetes.endpoint` before the first boot.";
            notes.push(note.into());
        }
        if starter.machines.iter().any(|machine| machine.address.is_some_and(|address| address.subnet.is_some())) {
            let note = "a prefix length does not make an address static. Reserve each address in DHCP, or, outside a \
                        cloud, set it under `interfaces`.";
            notes.push(note.into());
        }
        notes
    }

    /// What the machines are given. Without a cloud, nothing passes user-data to cloud-init but a seed.
    fn carrier(&self) -> Carrier {
        let platform = self.starter.platform.profile();
        match Carrier::native(self.starter.os.profile()) {
            Carrier::CloudInit if !platform.is_cloud => Carrier::Iso,
            _ if platform.images_without_user_data.contains(&self.starter.os) => Carrier::StartupScript,
            native => native,
        }
    }

    fn commands(&self) -> Vec<String> {
        let (manifest, output) = match self.path(MANIFEST_FILE) {
            here if here == MANIFEST_FILE => (String::new(), String::new()),
            elsewhere => (format!(" {elsewhere}"), format!(" -o {}", self.path(OUTPUT_FOLDER))),
        };
        let mut commands = Vec::new();
        if self.starter.distribution.is_some() {
            commands.extend([format!("swc-gen lock{manifest}"), format!("swc-gen secrets{manifest}")]);
        }
        let emit = if self.carrier() == Carrier::Iso { " --emit cloud-init,iso" } else { "" };
        commands.push(format!("swc-gen bundle{manifest}{output}{emit}"));
        commands
    }

    fn booting(&self) -> String {
        let starter = self.starter;
        let mut text = String::from("\n");
        if let ExecutorSource::PublishedAt(url) = &starter.executor {
            text += &format!("Publish what {} holds at {url}\n", self.path(&format!("{OUTPUT_FOLDER}/downloads")));
        }
        let (image, given) = match self.carrier() {
            Carrier::Iso => ("cloud image", "in its CD-ROM drive"),
            Carrier::Ignition => ("image", "as its Ignition config"),
            Carrier::StartupScript => ("image", "under the metadata key `startup-script`"),
            Carrier::CloudInit | Carrier::Tar => ("image", "as its user-data"),
        };
        let arch = starter.arch.map(|arch| format!(" for {arch}")).unwrap_or_default();
        let system = starter.os.profile().title;
        text += &format!("Then boot each machine from a stock {system} {image}{arch}, with its file {given}:\n");
        for machine in &starter.machines {
            let file = self.path(&format!("{OUTPUT_FOLDER}/nodes/{}/{}", machine.name, self.carrier().file_name()));
            let address = machine.address.map(|address| format!(" at {}", address.ip)).unwrap_or_default();
            text += &format!("- {}{address}: {file}\n", machine.name);
        }
        text
    }

    fn first_look(&self) -> Option<String> {
        let starter = self.starter;
        if starter.distribution.is_some() {
            let kubeconfig = self.path(&format!("{SECRETS_FOLDER}/{}/{KUBECONFIG}", starter.name));
            return Some(format!(
                "\nOnce they are up, from a machine that reaches them:\n  kubectl --kubeconfig {kubeconfig} get nodes\n"
            ));
        }
        let status = format!("sudo {} status --healthy --wait", starter.os.profile().executor_path());
        Some(match starter.machines[0].address {
            _ if starter.keys.is_empty() => return None,
            Some(address) => format!("\nOnce they are up:\n  ssh {USER}@{} {status}\n", address.ip),
            None => format!("\nOnce it is up, log in as {USER} and run `{status}`.\n"),
        })
    }
}
