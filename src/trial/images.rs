//! The user's disk images: which node boots which, and the overlays that keep them unchanged.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::str::FromStr;

use serde::Deserialize;

use crate::bundle::{Arch, Invalid};
use crate::manifest::Os;
use crate::resolve::Node;

/// Cloud images are made to grow into a larger disk.
const ROOM_TO_GROW: u64 = 20 << 30;
const SECTOR: usize = 512;
const BOOT_CODE_BYTES: usize = 440;
const PACKED: [(&[u8], &str); 5] = [
    (b"\xfd7zXZ\0", "xz -d"),
    (b"BZh", "bunzip2"),
    (b"\x1f\x8b", "gunzip"),
    (b"\x28\xb5\x2f\xfd", "zstd -d"),
    (b"PK\x03\x04", "unzip"),
];

/// `--image [OS=]FILE`.
#[derive(Clone)]
pub struct Choice {
    os: Option<Os>,
    path: PathBuf,
}

impl FromStr for Choice {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let whole = Self { os: None, path: text.into() };
        let Some((name, path)) = text.split_once('=') else { return Ok(whole) };
        match serde_json::from_value(name.into()) {
            Ok(os) => Ok(Self { os: Some(os), path: path.into() }),
            Err(_) if name.contains('/') || whole.path.exists() => Ok(whole),
            Err(error) => Err(error.to_string().replace("variant", "os")),
        }
    }
}

/// A node without `arch` is taken to be like this machine.
pub fn arch_of(node: &Node<'_>) -> Arch {
    node.settings.arch.map_or(own_arch().unwrap_or(Arch::X86_64), |arch| arch.value)
}

pub fn own_arch() -> Option<Arch> {
    Arch::ALL.into_iter().find(|arch| arch.to_string() == std::env::consts::ARCH)
}

/// Each node's image, in order. A failure is one of usage.
pub fn assign<'a>(choices: &'a [Choice], nodes: &[&Node<'_>]) -> Result<Vec<&'a Path>, Invalid> {
    for (at, choice) in choices.iter().enumerate() {
        if choices[..at].iter().any(|earlier| earlier.os == choice.os) {
            let which = choice.os.map_or("no os".to_owned(), |os| format!("`{}`", os.profile().name));
            let cause = format!("{} is a second image that names {which}", choice.path.display());
            return Err(Invalid::new(cause, "give one `--image OS=FILE` for each os"));
        }
    }
    let mut assigned: Vec<&Choice> = Vec::new();
    for node in nodes {
        let name = &node.member.name;
        let os = node.system().name;
        let own = choices.iter().find(|choice| choice.os.is_some_and(|named| named.profile().name == os));
        let Some(choice) = own.or(choices.iter().find(|choice| choice.os.is_none())) else {
            let fix = format!("add `--image {os}=FILE`, or choose other nodes with `--node`");
            return Err(Invalid::new(format!("there is no image for {name}, whose os is {os}"), fix));
        };
        if let Some((other, _)) = nodes.iter().zip(&assigned).find(|(_, earlier)| earlier.os == choice.os) {
            let clash = |own: &str, others: &str| {
                let path = choice.path.display();
                format!("{path} cannot be both {others}, for {}, and {own}, for {name}", other.member.name)
            };
            if other.system().name != os {
                let fix = format!("name each image's os: `--image {}=FILE --image {os}=FILE`", other.system().name);
                return Err(Invalid::new(clash(os, other.system().name), fix));
            }
            if arch_of(other) != arch_of(node) {
                let cause = clash(&arch_of(node).to_string(), &arch_of(other).to_string());
                return Err(Invalid::new(cause, "try one architecture at a time, with `--node`"));
            }
        }
        assigned.push(choice);
    }
    Ok(assigned.into_iter().map(|choice| &*choice.path).collect())
}

/// Refuses what is plainly no disk image, without the help of QEMU.
pub fn check_readable(path: &Path) -> Result<(), Invalid> {
    let shown = path.display();
    let unreadable = |why: String| {
        let fix = "give `--image` a disk image that you may read, such as a vendor's qcow2 cloud image";
        Invalid::new(format!("cannot read the image {shown}: {why}"), fix)
    };
    // Opening a pipe would wait for its writer.
    let kind = path.metadata().map_err(|error| unreadable(error.to_string()))?.file_type();
    if !kind.is_file() && !std::os::unix::fs::FileTypeExt::is_block_device(&kind) {
        return Err(unreadable("it is not a file".into()));
    }
    let mut start = Vec::new();
    let read = File::open(path).and_then(|file| file.take(SECTOR as u64).read_to_end(&mut start));
    read.map_err(|error| unreadable(error.to_string()))?;
    if let Some((_, tool)) = PACKED.iter().find(|(magic, _)| start.starts_with(magic)) {
        return Err(Invalid::new(
            format!("the image {shown} is compressed"),
            format!("unpack it first, with `{tool}`"),
        ));
    }
    if start.len() < SECTOR {
        return Err(unreadable(format!("it has only {} bytes", start.len())));
    }
    Ok(())
}

#[derive(Clone)]
pub struct Image {
    /// Absolute, so that QEMU cannot take its start for a protocol.
    path: PathBuf,
    format: String,
    size: u64,
    /// Whether its first sector has code for a BIOS.
    pub has_boot_code: bool,
}

impl Image {
    /// Writes only in `scratch`.
    pub fn inspect(given: &Path, scratch: &Path) -> Result<Self, Invalid> {
        #[derive(Deserialize)]
        #[serde(rename_all = "kebab-case")]
        struct Info {
            format: String,
            virtual_size: u64,
        }

        let unusable = |why: String| {
            let fix = "check that the download is complete, and that no running machine uses the file";
            Invalid::new(format!("cannot read the image {}: {why}", given.display()), fix)
        };
        let path = given.canonicalize().map_err(|error| unusable(error.to_string()))?;
        let info = run(qemu_img(scratch).args(["info", "--output=json"]).arg(&path)).map_err(unusable)?;
        let Info { format, virtual_size } =
            serde_json::from_slice(&info).map_err(|error| unusable(error.to_string()))?;

        let mut input = std::ffi::OsString::from("if=");
        input.push(&path);
        run(qemu_img(scratch).args(["dd", "-f", &format, "bs=512", "count=1", "of=sector"]).arg(input))
            .map_err(unusable)?;
        let sector = std::fs::read(scratch.join("sector")).map_err(|error| unusable(error.to_string()))?;
        std::fs::remove_file(scratch.join("sector")).ok();
        if sector.len() != SECTOR || !sector.ends_with(&[0x55, 0xaa]) {
            let cause = format!("the image {} has no partition table, so it cannot boot", given.display());
            return Err(Invalid::new(cause, "give `--image` a whole disk, such as a vendor's qcow2 cloud image"));
        }
        let has_boot_code = sector[..BOOT_CODE_BYTES].iter().any(|byte| *byte != 0);
        Ok(Self { path, format, size: virtual_size, has_boot_code })
    }

    /// Makes `name` in `folder`, to take every write.
    pub fn overlay(&self, folder: &Path, name: &str) -> Result<(), Invalid> {
        let mut create = qemu_img(folder);
        create.args(["create", "-q", "-f", "qcow2", "-F", &self.format, "-b"]).arg(&self.path);
        run(create.arg(name).arg(self.size.saturating_add(ROOM_TO_GROW).to_string())).map(drop).map_err(|why| {
            let cause = format!("cannot make an overlay of {} in {}: {why}", self.path.display(), folder.display());
            Invalid::new(cause, super::folder::NO_ROOM)
        })
    }
}

fn qemu_img(folder: &Path) -> Command {
    let mut command = Command::new(super::qemu::IMAGE_TOOL);
    command.current_dir(folder);
    command
}

fn run(command: &mut Command) -> Result<Vec<u8>, String> {
    let output = command.output().map_err(|error| format!("cannot run qemu-img: {error}"))?;
    let complaint = String::from_utf8_lossy(&output.stderr).trim().replace('\n', "; ");
    if output.status.success() { Ok(output.stdout) } else { Err(complaint) }
}
